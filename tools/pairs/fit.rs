//! Fits the classifier by stochastic gradient descent. Every random choice is seeded.

use std::array::from_fn;

use fastrand::Rng;
use memtail::internals::SPELLING_ROWS;
use memtail::internals::classifier::{ByLabel, Classifier, HIDDEN, MEMBERS, Member, softmax};
use memtail::internals::network::{Dense, add, rectified};
use rayon::prelude::*;

use crate::descent::{correct, noise};
use crate::examples::Example;

const EPOCHS: usize = 24;
const LAYER_RATE: f32 = 0.02;
const SPELLING_RATE: f32 = 0.015;
/// The chance of leaving out a measure, a hidden unit or a spelling, so that the network relies on none.
const MEASURE_DROPOUT: f32 = 0.08;
const HIDDEN_DROPOUT: f32 = 0.15;
const SPELLING_DROPOUT: f32 = 0.4;
/// Weight decay: the factor on the layers' weights per hundred steps, at the full learning rate.
const DECAY: f32 = 0.9997;

/// A classifier for each fold, fitted without it and calibrated on it.
pub fn folds(examples: &[Example]) -> Vec<Classifier> {
    let fit_without = |fold: usize| {
        let (left_out, taught): (Vec<_>, Vec<_>) = examples.iter().partition(|example| example.fold == fold);
        calibrated(fit(taught, fold as u64), &left_out)
    };
    (0..MEMBERS).into_par_iter().map(fit_without).collect()
}

/// One classifier whose logits are the mean of these.
pub fn joined(folds: Vec<Classifier>) -> Classifier {
    let mut spellings = vec![ByLabel::default(); SPELLING_ROWS];
    for fold in &folds {
        spellings.iter_mut().zip(&fold.spellings).for_each(|(sum, row)| add(sum, row, 1.0 / MEMBERS as f32));
    }
    Classifier { members: folds.into_iter().flat_map(|fold| fold.members).collect(), spellings }
}

/// Prints, for each decile of the predicted chance that a memory is closed, how often it was.
pub fn print_calibration(folds: &[Classifier], examples: &[Example]) {
    let (mut tenths, mut loss) = ([[0.0; 2]; 10], 0.0);
    for Example { features, label, weight, fold } in examples {
        let chances = folds[*fold].chances(features);
        let [closed, all] = &mut tenths[((10.0 * chances[2..].iter().sum::<f32>()) as usize).min(9)];
        (*closed, *all) = (*closed + weight * f32::from(*label >= 2), *all + weight);
        loss -= weight * chances[*label].ln();
    }
    println!("closed, by tenths of the chance: {:.2?}", tenths.map(|[closed, all]| closed / all));
    println!("cross-entropy: {:.4}", loss / tenths.iter().map(|[_, all]| all).sum::<f32>());
}

fn fit(mut examples: Vec<&Example>, seed: u64) -> Classifier {
    let mut random = Rng::with_seed(seed);
    let mut hidden: Dense<HIDDEN> =
        Dense((0..=examples[0].features.measures.len()).map(|_| noise(&mut random, 0.15)).collect());
    let mut output = Dense((0..=HIDDEN).map(|_| noise(&mut random, 0.3)).collect());
    let mut spellings = vec![ByLabel::default(); SPELLING_ROWS];
    for epoch in 0..EPOCHS {
        random.shuffle(&mut examples);
        for (step, Example { features, label, weight, .. }) in examples.iter().enumerate() {
            let pace = 1.0 - (epoch * examples.len() + step) as f32 / (EPOCHS * examples.len()) as f32;
            let mut thinned = |value: f32, dropout: f32| {
                if value == 0.0 || random.f32() < dropout { 0.0 } else { value / (1.0 - dropout) }
            };
            let inputs: Vec<f32> = features.measures.iter().map(|&value| thinned(value, MEASURE_DROPOUT)).collect();
            let units = rectified(hidden.apply(&inputs)).map(|value| thinned(value, HIDDEN_DROPOUT));
            let rows: Vec<_> = features.spellings.iter().map(|&row| (row, thinned(1.0, SPELLING_DROPOUT))).collect();
            let mut logits = output.apply(&units);
            rows.iter().for_each(|&(row, factor)| add(&mut logits, &spellings[row], factor));

            let chances = softmax(logits);
            let errors: ByLabel = from_fn(|at| weight * (chances[at] - f32::from(at == *label)));
            rows.iter().for_each(|&(row, factor)| add(&mut spellings[row], &errors, -SPELLING_RATE * pace * factor));
            let at_units: [f32; HIDDEN] = correct(&mut output, &units, &errors, LAYER_RATE * pace);
            for (row, input) in hidden.0.iter_mut().zip(inputs.into_iter().chain([1.0])).filter(|it| it.1 != 0.0) {
                add(row, &at_units, -LAYER_RATE * pace * input);
            }
            if step % 100 == 0 {
                let weights = hidden.0.as_flattened_mut().iter_mut().chain(output.0.as_flattened_mut());
                let factor = DECAY.powf(pace);
                weights.for_each(|weight| *weight *= factor);
            }
        }
    }
    Classifier { members: vec![Member { hidden, output }], spellings }
}

/// Scales the logits so that the chances fit the examples best.
fn calibrated(mut classifier: Classifier, examples: &[&Example]) -> Classifier {
    let logits: Vec<ByLabel> = examples.iter().map(|example| classifier.logits(&example.features)).collect();
    let loss = |scale: f32| -> f32 {
        let of = |(logits, example): (&ByLabel, &&Example)| {
            -example.weight * softmax(logits.map(|it| it * scale))[example.label].ln()
        };
        logits.iter().zip(examples).map(of).sum()
    };
    let scale = (10..30).map(|step| step as f32 / 20.0).min_by(|&a, &b| loss(a).total_cmp(&loss(b))).unwrap_or(1.0);
    let rows = classifier.members.iter_mut().flat_map(|member| &mut member.output.0).chain(&mut classifier.spellings);
    rows.flatten().for_each(|weight| *weight *= scale);
    classifier
}
