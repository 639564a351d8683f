//! The learned part of reconciling: a few small networks whose answers are averaged. `tools/pairs` trains them.

use std::sync::LazyLock;

use super::features::{PairFeatures, SPELLING_ROWS};
use crate::domain::memory::Relation;
use crate::models::judge::network::{Dense, add, rectified};

/// What a later statement can do to an earlier one. `None` is that both are true.
pub const LABELS: [Option<Relation>; 5] =
    [None, Some(Relation::Repeats), Some(Relation::Replaces), Some(Relation::Retracts), Some(Relation::Completes)];
pub const HIDDEN: usize = 32;
pub const MEMBERS: usize = 5;

/// A number for each of [`LABELS`].
pub type ByLabel = [f32; LABELS.len()];

pub(super) static BUILT_IN: LazyLock<Classifier> =
    LazyLock::new(|| Classifier::from_bytes(include_bytes!("../../../../judge/pairs/weights.bin")));

pub struct Classifier {
    pub members: Vec<Member>,
    /// For each row of spellings, the logits that are added to the members' mean.
    pub spellings: Vec<ByLabel>,
}

#[derive(Clone)]
pub struct Member {
    pub hidden: Dense<HIDDEN>,
    pub output: Dense<{ LABELS.len() }>,
}

impl Classifier {
    pub fn chances(&self, features: &PairFeatures) -> ByLabel {
        softmax(self.logits(features))
    }

    pub fn logits(&self, features: &PairFeatures) -> ByLabel {
        let mut logits = ByLabel::default();
        for Member { hidden, output } in &self.members {
            add(
                &mut logits,
                &output.apply(&rectified(hidden.apply(&features.measures))),
                1.0 / self.members.len() as f32,
            );
        }
        features.spellings.iter().for_each(|&row| add(&mut logits, &self.spellings[row], 1.0));
        logits
    }

    /// Little-endian numbers: the spellings' rows, and then each member's output and hidden layer.
    pub fn to_bytes(&self) -> Vec<u8> {
        let layers = self.members.iter().flat_map(|it| [it.output.0.as_flattened(), it.hidden.0.as_flattened()]);
        self.spellings.as_flattened().iter().chain(layers.flatten()).flat_map(|number| number.to_le_bytes()).collect()
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        let numbers: Vec<f32> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        let (spellings, members) = numbers.split_at(SPELLING_ROWS * LABELS.len());
        let member = |numbers: &[f32]| {
            let (output, hidden) = numbers.split_at((HIDDEN + 1) * LABELS.len());
            Member { hidden: Dense(hidden.as_chunks().0.to_vec()), output: Dense(output.as_chunks().0.to_vec()) }
        };
        Self {
            members: members.chunks(members.len() / MEMBERS).map(member).collect(),
            spellings: spellings.as_chunks().0.to_vec(),
        }
    }
}

pub fn softmax(logits: ByLabel) -> ByLabel {
    let greatest = logits.into_iter().fold(f32::MIN, f32::max);
    let powers = logits.map(|logit| (logit - greatest).exp());
    let sum: f32 = powers.iter().sum();
    powers.map(|power| power / sum)
}
