//! What a language model made of a turn, and how that overrules the judge.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Claim, Relation};
use crate::base::id::Id;
use crate::domain::project::Project;

/// It was paid for, so it is primary data: each time that the turn is judged again, it is applied again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    /// The turn's key, project and time.
    pub turn: Id,
    pub project: Project,
    pub time: Timestamp,
    /// The same for turns that would get the same answer. `None` once the turn has been revised.
    pub fingerprint: Option<Id>,
    /// One that rewords a claim of the judge's has that claim's id, so that the memory keeps its own.
    pub claims: Vec<Claim>,
    /// The judge's claims that were reworded or rejected. Those that the model passed over in silence stand.
    pub overruled: BTreeSet<Id>,
    pub rulings: Vec<Ruling>,
}

/// How a claim of the turn bears on an earlier one, whatever their words suggest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub earlier: Id,
    pub later: Id,
    /// `None` if both are true.
    pub relation: Option<Relation>,
}

impl Review {
    /// The turn's claims, given the judge's. A newer judge may cut the same words differently, under another id.
    pub fn overrule(&self, judged: &[Claim]) -> Vec<Claim> {
        let is_covered =
            |judged: &Claim| self.claims.iter().any(|ours| ours.id == judged.id || ours.shares_words(judged));
        let standing = judged.iter().filter(|judged| !self.overruled.contains(&judged.id) && !is_covered(judged));
        standing.chain(&self.claims).cloned().collect()
    }

    /// What may stay when only this is left of the turn. The rest holds no text, and keeps replaced memories so.
    pub fn within(mut self, text_left: &str) -> Self {
        self.claims.retain(|claim| text_left.contains(claim.own_words()));
        Self { fingerprint: None, ..self }
    }
}

impl Claim {
    /// For claims of one turn: whether the words of one hold the other's.
    pub fn shares_words(&self, other: &Self) -> bool {
        self.own_words().contains(other.own_words()) || other.own_words().contains(self.own_words())
    }
}
