//! Fits the network that gives a second opinion from a text's vector. Every random choice is seeded.

use std::array::from_fn;

use anyhow::Result;
use fastrand::Rng;
use memtail::internals::meaning::{DIMENSIONS, HIDDEN, MeaningNetwork};
use memtail::internals::network::{Dense, add, rectified, sigmoid};
use memtail::internals::{ParsedTurn, shared_bytes};

use crate::corpus::{Label, Turn};
use crate::descent::{correct, noise};
use crate::vectors::Vectors;

const EPOCHS: usize = 8;
const RATE: f32 = 0.02;
const INPUT_DROPOUT: f32 = 0.15;
const HIDDEN_DROPOUT: f32 = 0.3;
/// How much the turns in `varied/` count beside the histories.
const WEIGHT_OF_VARIED: f32 = 0.4;
/// The judge passes on no shorter text.
const MIN_BYTES: usize = 10;

struct Example<'a> {
    text: &'a str,
    /// For keeping, and for being a habit.
    wanted: [f32; 2],
    weights: [f32; 2],
}

pub fn fit(turns: &[Turn]) -> Result<MeaningNetwork> {
    let examples: Vec<Example> = turns.iter().flat_map(examples).collect();
    let mut cache = Vectors::open()?;
    let vectors = cache.of(examples.iter().map(|example| example.text))?;
    cache.save()?;
    let mut examples: Vec<_> = examples.iter().zip(vectors.iter().map(MeaningNetwork::inputs)).collect();

    let mut random = Rng::with_seed(0);
    let mut hidden: Dense<HIDDEN> = Dense((0..=DIMENSIONS).map(|_| noise(&mut random, 0.1)).collect());
    let mut output = Dense((0..=HIDDEN).map(|_| noise(&mut random, 0.2)).collect());
    for epoch in 0..EPOCHS {
        random.shuffle(&mut examples);
        for (step, (example, inputs)) in examples.iter().enumerate() {
            let rate = RATE * (1.0 - (epoch * examples.len() + step) as f32 / (EPOCHS * examples.len()) as f32);
            let mut thinned = |value: f32, dropout| if random.f32() < dropout { 0.0 } else { value / (1.0 - dropout) };
            let inputs: Vec<f32> = inputs.iter().map(|&value| thinned(value, INPUT_DROPOUT)).collect();
            let units = rectified(hidden.apply(&inputs)).map(|value| thinned(value, HIDDEN_DROPOUT));
            let logits = output.apply(&units);
            let errors = from_fn(|at| example.weights[at] * (sigmoid(logits[at]) - example.wanted[at]));
            let at_units: [f32; HIDDEN] = correct(&mut output, &units, &errors, rate);
            for (row, input) in hidden.0.iter_mut().zip(inputs.into_iter().chain([1.0])) {
                add(row, &at_units, -rate * input);
            }
        }
    }
    Ok(MeaningNetwork { hidden, output })
}

/// What is marked, and the sentences and clauses that no mark touches.
fn examples(turn: &Turn) -> Vec<Example<'_>> {
    let weight = if turn.is_lifelike { 1.0 } else { WEIGHT_OF_VARIED };
    let marked = turn.marks.iter().filter_map(|mark| match mark.label {
        Label::Habit => Some((mark.range.clone(), [0.0, 1.0], [0.0, 3.0])),
        Label::Memory { .. } => Some((mark.range.clone(), [mark.label.certainty(), 0.0], [3.0, 0.0])),
        Label::Accept | Label::Retract | Label::Done => None,
    });
    let ParsedTurn { mut sentences, clauses, .. } = ParsedTurn::of(&turn.exchange());
    if turn.is_lifelike {
        sentences.extend(clauses.into_iter().filter(|it| it.range.len() + 4 < it.sentence.len()).map(|it| it.range));
    }
    sentences
        .retain(|range| range.len() >= MIN_BYTES && turn.marks.iter().all(|it| shared_bytes(range, &it.range) == 0));
    let unmarked = sentences.into_iter().map(|range| (range, [0.0; 2], [1.0; 2]));
    let all = marked.chain(unmarked);
    all.map(|(range, wanted, weights)| Example {
        text: &turn.said[range],
        wanted,
        weights: weights.map(|it| it * weight),
    })
    .collect()
}
