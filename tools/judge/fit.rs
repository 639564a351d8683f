//! Fits the network by stochastic gradient descent. Every random choice is seeded.

use std::array::from_fn;
use std::ops::Range;

use fastrand::Rng;
use memtail::internals::network::{
    Activations, ClauseFeatures, Dense, GruCell, GruStep, HIDDEN, INPUTS, Network, Subnetwork, VIEWS, WIDTH, add,
    answer, damping, max_pool, pool, rectified, sigmoid, spans, views,
};
use rayon::prelude::*;

use crate::corpus::Turn;
use crate::descent::{correct, noise};
use crate::lessons::{Course, Lesson, Target, UNKNOWN};
use crate::variants::variants;

const METHODS: [Method; 3] = [Method::Bag, Method::Recurrent, Method::Recurrent];

/// The chance of leaving out a feature of the bag, a word's spelling or class, or a view of the neighbours.
const BAG_DROPOUT: f32 = 0.7;
const WORD_DROPOUT: [f32; 2] = [0.5, 0.15];
const VIEW_DROPOUT: f32 = 0.1;
/// The chance of adding another turn to a lesson.
const LENGTHENED: f32 = 0.2;
/// Label smoothing: how far from 0 and 1 the targets stay, as some labels are wrong.
const SMOOTHING: f32 = 0.01;

const BAG_RATE: f32 = 0.4;
const WORD_RATE: f32 = 0.15;
const CELL_RATE: f32 = 0.015;
const LAYER_RATE: f32 = 0.02;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Bag,
    Recurrent,
}

impl Method {
    fn epochs(self) -> usize {
        match self {
            Self::Bag => 14,
            Self::Recurrent => 9,
        }
    }
}

pub fn fit(turns: &[&Turn]) -> Network {
    let variants = variants(turns);
    let course = Course::of(&turns.iter().copied().chain(&variants).collect::<Vec<_>>());
    let member = |(seed, &method): (usize, &Method)| {
        let learner = Learner::new(method, course.vocabulary.len(), seed as u64);
        learner.taught(&course.lessons, method.epochs()).into_member(&course)
    };
    Network { members: METHODS.par_iter().enumerate().map(member).collect() }
}

struct Learner {
    random: Rng,
    /// By place in the vocabulary. `None` for features that this learner never meets.
    vectors: Vec<Option<Activations>>,
    cells: Option<[GruCell; 2]>,
    hidden: Dense<HIDDEN>,
    output: Dense<{ answer::COUNT }>,
    /// The factor on the learning rates, which falls from 1 to 0 during training.
    pace: f32,
}

/// The forward pass over a sentence, kept for backpropagation.
struct Trace {
    /// The features of each clause's bag or of each word, with what their sum was multiplied by.
    sums: Vec<(Vec<u32>, f32)>,
    steps: [Vec<GruStep>; 2],
    states: Vec<Activations>,
    vectors: Vec<Activations>,
}

impl Learner {
    fn new(method: Method, features: usize, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut cell = || {
            let mut layer = Dense((0..=2 * WIDTH).map(|_| noise(&mut random, 0.25)).collect());
            // Some gates start nearly shut, so that a sentence's first words are still felt at its end.
            layer.0[2 * WIDTH] = from_fn(|at| if at < WIDTH { -(at as f32) / WIDTH as f32 } else { 0.0 });
            GruCell(layer)
        };
        let cells = (method == Method::Recurrent).then(|| [cell(), cell()]);
        // The clause's own inputs start with larger weights than those of its neighbours.
        let hidden = Dense((0..=INPUTS).map(|at| noise(&mut random, if at < WIDTH { 0.5 } else { 0.1 })).collect());
        let output = Dense((0..=HIDDEN).map(|_| noise(&mut random, 0.3)).collect());
        Self { random, vectors: vec![None; features], cells, hidden, output, pace: 1.0 }
    }

    fn taught(mut self, lessons: &[Lesson], epochs: usize) -> Self {
        let mut order: Vec<_> = lessons.iter().collect();
        for epoch in 0..epochs {
            self.random.shuffle(&mut order);
            for (at, lesson) in order.iter().enumerate() {
                self.pace = 1.0 - (epoch * order.len() + at) as f32 / (epochs * order.len()) as f32;
                let other = &lessons[self.random.usize(..lessons.len())];
                let mixed = lesson.mixed_with(other, self.random.f32() < LENGTHENED);
                self.learn(mixed.as_ref().unwrap_or(lesson));
            }
        }
        self
    }

    fn into_member(self, course: &Course) -> Subnetwork {
        let step = self.vectors.iter().flatten().flatten().fold(0.0, |largest, value| value.abs().max(largest)) / 127.0;
        let rounded = |vector: Activations| vector.map(|value| (value / step).round() as i8);
        let vectors = course
            .vocabulary
            .iter()
            .zip(self.vectors)
            .filter_map(|(&feature, vector)| Some((feature, rounded(vector?))));
        Subnetwork { vectors: vectors.collect(), step, cells: self.cells, hidden: self.hidden, output: self.output }
    }

    fn learn(&mut self, lesson: &Lesson) {
        let traces: Vec<_> = lesson.input.iter().map(|sentence| self.read(sentence)).collect();
        let vectors: Vec<_> = traces.iter().flat_map(|trace| &trace.vectors).copied().collect();
        let mut gradients = vec![[0.0; WIDTH]; vectors.len()];
        for (mut views, target) in views(lesson.input.iter().map(Vec::len)).into_iter().zip(&lesson.targets) {
            for view in &mut views[1..VIEWS - 1] {
                if self.random.f32() < VIEW_DROPOUT {
                    *view = 0..0;
                }
            }
            let at_inputs = self.correct_layers(&pool(&vectors, &views), target);
            for (view, gradient) in views.into_iter().zip(at_inputs.as_chunks().0) {
                backpropagate_max_pool(&vectors, view, gradient, &mut gradients);
            }
        }
        for ((sentence, trace), clauses) in
            lesson.input.iter().zip(&traces).zip(spans(lesson.input.iter().map(Vec::len)))
        {
            self.correct_reading(sentence, trace, &gradients[clauses]);
        }
    }

    /// The forward pass, with dropout on the features.
    fn read(&mut self, sentence: &[ClauseFeatures]) -> Trace {
        let mut thinned = |features: &[u32], dropout: &dyn Fn(usize) -> f32| -> Vec<u32> {
            let kept = features
                .iter()
                .enumerate()
                .filter(|&(at, &place)| place != UNKNOWN && self.random.f32() >= dropout(at));
            kept.map(|(_, &place)| place).collect()
        };
        let sums: Vec<_> = if self.cells.is_some() {
            let words = sentence.iter().flat_map(|clause| &clause.words);
            words.map(|word| (thinned(word, &|at| WORD_DROPOUT[at]), 1.0)).collect()
        } else {
            let factor = |clause: &ClauseFeatures| damping(clause.bag.len()) / (1.0 - BAG_DROPOUT);
            sentence.iter().map(|clause| (thinned(&clause.bag, &|_| BAG_DROPOUT), factor(clause))).collect()
        };
        let summed: Vec<_> = sums.iter().map(|(places, factor)| self.sum(places, *factor)).collect();
        let Some([forwards, backwards]) = &self.cells else {
            return Trace { sums, steps: Default::default(), states: Vec::new(), vectors: summed };
        };
        let steps: [Vec<_>; 2] = [forwards.run(summed.iter()).collect(), backwards.run(summed.iter().rev()).collect()];
        let both = steps[0].iter().zip(steps[1].iter().rev());
        let states: Vec<Activations> = both.map(|(a, b)| from_fn(|at| a.state[at] + b.state[at])).collect();
        let vectors = words_of(sentence).map(|clause| max_pool(&states[clause])).collect();
        Trace { sums, steps, states, vectors }
    }

    fn sum(&mut self, places: &[u32], factor: f32) -> Activations {
        let size = if self.cells.is_some() { 0.1 } else { 0.02 };
        let mut sum = [0.0; WIDTH];
        for &place in places {
            add(&mut sum, self.vectors[place as usize].get_or_insert_with(|| noise(&mut self.random, size)), factor);
        }
        sum
    }

    /// Takes a step against the cross-entropy, and returns its gradient at the inputs.
    fn correct_layers(&mut self, inputs: &[f32; INPUTS], target: &Target) -> [f32; INPUTS] {
        let hidden = rectified(self.hidden.apply(inputs));
        let logits = self.output.apply(&hidden);
        let wanted = target.wanted.map(|wanted| wanted * (1.0 - 2.0 * SMOOTHING) + SMOOTHING);
        let errors = from_fn(|at| (sigmoid(logits[at]) - wanted[at]) * target.weight[at]);
        let at_hidden = correct(&mut self.output, &hidden, &errors, LAYER_RATE * self.pace);
        correct(&mut self.hidden, inputs, &at_hidden, LAYER_RATE * self.pace)
    }

    fn correct_reading(&mut self, sentence: &[ClauseFeatures], trace: &Trace, at_clauses: &[Activations]) {
        let (rate, at_sums) = match &mut self.cells {
            None => (BAG_RATE, at_clauses.to_vec()),
            Some([forwards, backwards]) => {
                let mut at_states = vec![[0.0; WIDTH]; trace.states.len()];
                for (clause, gradient) in words_of(sentence).zip(at_clauses) {
                    backpropagate_max_pool(&trace.states, clause, gradient, &mut at_states);
                }
                let mut at_words = vec![[0.0; WIDTH]; at_states.len()];
                let rate = CELL_RATE * self.pace;
                correct_cell(forwards, &trace.steps[0], at_states.iter().zip(&mut at_words).rev(), rate);
                correct_cell(backwards, &trace.steps[1], at_states.iter().zip(&mut at_words), rate);
                (WORD_RATE, at_words)
            }
        };
        for ((places, factor), gradient) in trace.sums.iter().zip(at_sums) {
            for &place in places {
                add(self.vectors[place as usize].get_or_insert_default(), &gradient, -rate * self.pace * factor);
            }
        }
    }
}

fn words_of(sentence: &[ClauseFeatures]) -> impl Iterator<Item = Range<usize>> {
    spans(sentence.iter().map(|clause| clause.words.len()))
}

/// Backpropagates max-pooling: each component's gradient goes to the vector that had the maximum.
fn backpropagate_max_pool(
    vectors: &[Activations],
    pooled: Range<usize>,
    gradient: &Activations,
    gradients: &mut [Activations],
) {
    for (number, greatest) in max_pool(&vectors[pooled.clone()]).into_iter().enumerate() {
        if let Some(source) = pooled.clone().find(|&at| vectors[at][number] == greatest) {
            gradients[source][number] += gradient[number];
        }
    }
}

/// Backpropagation through time. For each step, last first, `gradients` has the gradient at its state, and receives the
/// gradient at its word.
fn correct_cell<'a>(
    cell: &mut GruCell,
    steps: &[GruStep],
    gradients: impl Iterator<Item = (&'a Activations, &'a mut Activations)>,
    rate: f32,
) {
    let slope = |squashed: f32| (1.0 - squashed * squashed).max(0.0).sqrt().powi(3);
    let mut carried = [0.0; WIDTH];
    for (GruStep { inputs, gate, aim, .. }, (at_state, at_word)) in steps.iter().rev().zip(gradients) {
        add(&mut carried, at_state, 1.0);
        let at_gate: Activations =
            from_fn(|at| carried[at] * (aim[at] - inputs[1][at]) * 0.5 * slope(2.0 * gate[at] - 1.0));
        let at_aim: Activations = from_fn(|at| carried[at] * gate[at] * slope(aim[at]));
        let errors = from_fn(|at| [&at_gate, &at_aim][at / WIDTH][at % WIDTH].clamp(-1.0, 1.0));
        let at_inputs: [f32; 2 * WIDTH] = correct(&mut cell.0, inputs.as_flattened(), &errors, rate);
        add(at_word, &from_fn(|at| at_inputs[at]), 1.0);
        carried = from_fn(|at| carried[at] * (1.0 - gate[at]) + at_inputs[WIDTH + at]);
    }
}
