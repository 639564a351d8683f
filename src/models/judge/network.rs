//! The learned part of the judge: a few small networks, whose answers are averaged.
//!
//! Each makes a vector of every clause, sets it beside those of its neighbours and of the assistant's proposal, and
//! passes that through one hidden layer. They differ in how they make the vector. One adds up the clause's features,
//! and is good at set phrases. The others read the sentence word by word from both ends, and are good at who says what.

use std::array::from_fn;
use std::ops::Range;

pub use super::features::ClauseFeatures;
use super::features::Feature;
use super::table::FeatureTable;
pub use super::table::WIDTH;
use crate::domain::memory::Kind;

pub const HIDDEN: usize = 32;
/// See [`views`].
pub const VIEWS: usize = 7;
pub const INPUTS: usize = VIEWS * WIDTH;

/// Where each answer is in an [`Answers`].
pub mod answer {
    use super::{Kind, Range};

    /// The clause is, or is part of, something worth remembering.
    pub const KEEP: usize = 0;
    pub const ACCEPT: usize = 1;
    pub const RETRACT: usize = 2;
    pub const FINISH: usize = 3;
    /// It is a routine step of work, which lasts if it is asked for again and again.
    pub const HABIT: usize = 4;
    /// It belongs to the same statement as the clause before it.
    pub const JOINS: usize = 5;
    pub const EVERYWHERE: usize = 6;
    /// Long term, importance and usability, in tenths.
    pub const SCORES: Range<usize> = 7..10;
    /// In the order of [`Kind::ALL`].
    pub const KINDS: Range<usize> = 10..10 + Kind::ALL.len();
    pub const COUNT: usize = KINDS.end;
}

/// Each from 0 to 1.
pub type Answers = [f32; answer::COUNT];
pub type Activations = [f32; WIDTH];

/// A turn as the network sees it: its sentences, and then the assistant's proposal as one more of a single clause.
pub type Input = Vec<Vec<ClauseFeatures>>;

#[derive(Clone, Debug)]
pub struct Network {
    pub members: Vec<Subnetwork>,
}

#[derive(Clone, Debug)]
pub struct Subnetwork {
    pub vectors: FeatureTable,
    /// The scale of the int8 values in `vectors`.
    pub step: f32,
    /// The forward and backward cells. `None` for a bag-of-features member.
    pub cells: Option<[GruCell; 2]>,
    pub hidden: Dense<HIDDEN>,
    pub output: Dense<{ answer::COUNT }>,
}

impl Network {
    /// Whether the feature was frequent enough in training to have a vector.
    pub(super) fn knows(&self, feature: Feature) -> bool {
        self.members.iter().any(|member| member.vectors.get(feature).is_some())
    }

    /// The answers for each clause.
    pub fn judge(&self, input: &Input) -> Vec<Answers> {
        let views = views(input.iter().map(Vec::len));
        let mut logits = vec![[0.0; answer::COUNT]; views.len()];
        for member in &self.members {
            let vectors: Vec<_> = input.iter().flat_map(|sentence| member.read(sentence)).collect();
            for (logits, views) in logits.iter_mut().zip(&views) {
                let hidden = rectified(member.hidden.apply(&pool(&vectors, views)));
                add(logits, &member.output.apply(&hidden), 1.0 / self.members.len() as f32);
            }
        }
        logits.into_iter().map(|logits| logits.map(sigmoid)).collect()
    }
}

impl Subnetwork {
    /// A vector for each clause.
    fn read(&self, sentence: &[ClauseFeatures]) -> Vec<Activations> {
        let Some(cells) = &self.cells else {
            return sentence.iter().map(|clause| self.sum(&clause.bag, damping(clause.bag.len()))).collect();
        };
        let words: Vec<_> = sentence.iter().flat_map(|clause| &clause.words).map(|word| self.sum(word, 1.0)).collect();
        let mut states = vec![[0.0; WIDTH]; words.len()];
        cells[0].run(words.iter()).zip(states.iter_mut()).for_each(|(step, state)| *state = step.state);
        cells[1]
            .run(words.iter().rev())
            .zip(states.iter_mut().rev())
            .for_each(|(step, state)| add(state, &step.state, 1.0));
        spans(sentence.iter().map(|clause| clause.words.len())).map(|clause| max_pool(&states[clause])).collect()
    }

    fn sum(&self, features: &[Feature], factor: f32) -> Activations {
        let mut sum = [0.0; WIDTH];
        for vector in features.iter().filter_map(|&feature| self.vectors.get(feature)) {
            add(&mut sum, &vector.map(f32::from), self.step * factor);
        }
        sum
    }
}

/// A row of weights for each input, and then one of biases.
#[derive(Clone, Debug)]
pub struct Dense<const OUTPUTS: usize>(pub Vec<[f32; OUTPUTS]>);

impl<const OUTPUTS: usize> Dense<OUTPUTS> {
    pub fn apply(&self, inputs: &[f32]) -> [f32; OUTPUTS] {
        let mut outputs = self.0[inputs.len()];
        self.0
            .iter()
            .zip(inputs)
            .filter(|&(_, &input)| input != 0.0)
            .for_each(|(row, &input)| add(&mut outputs, row, input));
        outputs
    }
}

/// A minimal GRU. From a word and its state, it computes a candidate state, and one gate says how far to move to it.
#[derive(Clone, Debug)]
pub struct GruCell(pub Dense<{ 2 * WIDTH }>);

/// What a cell did at one word. The trainer needs all of it.
#[derive(Clone, Copy)]
pub struct GruStep {
    /// The word, and the state before it.
    pub inputs: [Activations; 2],
    pub gate: Activations,
    pub aim: Activations,
    pub state: Activations,
}

impl GruCell {
    pub fn run<'a>(&self, words: impl Iterator<Item = &'a Activations>) -> impl Iterator<Item = GruStep> {
        words.scan([0.0; WIDTH], |state, &word| {
            let inputs = [word, *state];
            let outputs = self.0.apply(inputs.as_flattened()).map(squashed);
            let (gate, aim): (Activations, Activations) =
                (from_fn(|at| 0.5 + 0.5 * outputs[at]), from_fn(|at| outputs[WIDTH + at]));
            *state = from_fn(|at| state[at] + gate[at] * (aim[at] - state[at]));
            Some(GruStep { inputs, gate, aim, state: *state })
        })
    }
}

/// For each clause, the ranges of clauses that are pooled as its input: itself, the one before it, the rest of its
/// sentence on each side, the sentences on either side, and the proposal.
pub fn views(sentence_lengths: impl Iterator<Item = usize>) -> Vec<[Range<usize>; VIEWS]> {
    const REACH: usize = 6;
    let mut sentences: Vec<_> = spans(sentence_lengths).collect();
    let proposal = sentences.pop().unwrap_or_default();
    let of_clause = |at: usize, &Range { start, end }: &Range<usize>| {
        [
            at..at + 1,
            at.saturating_sub(1)..at,
            start.max(at.saturating_sub(REACH))..at,
            at + 1..end.min(at + 1 + REACH),
            start.saturating_sub(REACH)..start,
            end..proposal.start.min(end + REACH),
            proposal.clone(),
        ]
    };
    sentences.iter().flat_map(|sentence| sentence.clone().map(|at| of_clause(at, sentence))).collect()
}

/// Where things of these lengths lie when they are laid end to end.
pub fn spans(lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
    lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end))
}

pub fn pool(vectors: &[Activations], views: &[Range<usize>; VIEWS]) -> [f32; INPUTS] {
    let pooled = views.each_ref().map(|view| max_pool(&vectors[view.clone()]));
    from_fn(|at| pooled.as_flattened()[at])
}

/// Max-pooling: the maximum of each component, and at least zero.
pub fn max_pool(vectors: &[Activations]) -> Activations {
    vectors.iter().fold([0.0; WIDTH], |max_pool, vector| from_fn(|at| vector[at].max(max_pool[at])))
}

/// The factor on the sum of a bag's vectors, so that a long clause doesn't outweigh a short one.
pub fn damping(features: usize) -> f32 {
    1.0 / (features as f32 + 30.0).sqrt()
}

pub fn add<const LENGTH: usize>(sum: &mut [f32; LENGTH], values: &[f32; LENGTH], factor: f32) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * factor);
}

pub fn rectified<const LENGTH: usize>(values: [f32; LENGTH]) -> [f32; LENGTH] {
    values.map(|value| value.max(0.0))
}

/// Shaped like `tanh`, but cheaper, and the same to the last bit on every system.
pub fn squashed(value: f32) -> f32 {
    value / (1.0 + value * value).sqrt()
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// The inverse of [`sigmoid`].
pub fn log_odds(chance: f32) -> f32 {
    (chance / (1.0 - chance)).ln()
}
