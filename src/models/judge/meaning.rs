//! A second opinion on a finding, from its vector. The embedding model has read far more than the judge's corpus
//! holds, so it knows a complaint from a rule in words that the judge has never met.

use std::sync::LazyLock;

use super::network::{Dense, log_odds, rectified, sigmoid};
use super::statements::HABIT_SHARE;
use crate::domain::memory::{Act, Claim};
use crate::domain::vector::Vector;

/// The length of the default model's vectors, the only ones that the weights fit.
pub const DIMENSIONS: usize = 384;
pub const HIDDEN: usize = 64;

/// Below this confidence no second opinion would make a memory of a finding.
const MIN_CONFIDENCE: f32 = 0.1;

/// What each network's log odds count for, and what is added to their sum. `docs/judge.md` says how they were chosen.
const BY_WORDS: f32 = 0.7;
const BY_MEANING: f32 = 0.55;
const BIAS: f32 = -0.4;
/// A vector says little of a terse statement that is mostly names, so it can't outweigh plain words.
const MIN_LOG_ODDS: f32 = -1.5;

static BUILT_IN: LazyLock<MeaningNetwork> =
    LazyLock::new(|| MeaningNetwork::from_bytes(include_bytes!("../../../judge/meaning.bin")));

pub struct MeaningNetwork {
    pub hidden: Dense<HIDDEN>,
    /// The log odds that a text is worth keeping, and that it is a routine step of work.
    pub output: Dense<2>,
}

/// What the user asked for is beyond doubt, and a retraction or a report of finished work is no memory.
pub fn bears_on(claim: &Claim) -> bool {
    claim.act == Act::State && (MIN_CONFIDENCE..1.0).contains(&claim.confidence)
}

/// The confidence of both networks together.
pub fn weighed(confidence: f32, is_habit: bool, vector: &Vector) -> f32 {
    let [keep, habit] = BUILT_IN.log_odds(vector);
    let (share, by_meaning) = if is_habit { (HABIT_SHARE, habit) } else { (1.0, keep.max(MIN_LOG_ODDS)) };
    share * sigmoid(BY_WORDS * log_odds(confidence / share) + BY_MEANING * by_meaning + BIAS)
}

impl MeaningNetwork {
    pub fn log_odds(&self, vector: &Vector) -> [f32; 2] {
        self.output.apply(&rectified(self.hidden.apply(&Self::inputs(vector))))
    }

    /// At a length at which each number is about a quarter, which suits the trainer's steps.
    pub fn inputs(vector: &Vector) -> Vec<f32> {
        vector.values().iter().map(|&value| 5.0 * f32::from(value) * vector.inverse_length()).collect()
    }

    /// Little-endian numbers: the hidden layer, and then the output.
    pub fn to_bytes(&self) -> Vec<u8> {
        let numbers = self.hidden.0.as_flattened().iter().chain(self.output.0.as_flattened());
        numbers.flat_map(|number| number.to_le_bytes()).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let numbers: Vec<f32> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        let (hidden, output) = numbers.split_at((DIMENSIONS + 1) * HIDDEN);
        Self { hidden: Dense(hidden.as_chunks().0.to_vec()), output: Dense(output.as_chunks().0.to_vec()) }
    }
}
