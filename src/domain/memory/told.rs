//! The record of what conversations were told, and why. It names memories by id, and holds none of their text.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::id::Id;
use crate::base::named::named_enum;
use crate::domain::project::Project;
use crate::redact::Redacted;

/// The memories that one conversation has had, oldest first.
pub type InjectedSet = Vec<Injected>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Injected {
    /// Or the key of a piece of history, which then stands for its wording too.
    pub memory: Id,
    /// The claim whose words it had then.
    pub wording: Id,
}

/// One prompt, and what it was given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Injection {
    pub time: Timestamp,
    pub session: String,
    pub project: Option<Project>,
    /// Its opening.
    pub prompt: Redacted,
    /// Whether it got the whole block, as a first prompt does.
    pub opening: bool,
    #[serde(flatten)]
    pub explanation: Explanation,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// All that were told and the best of the rest, by score.
    pub candidates: Vec<Candidate>,
    /// The conversations whose digests were told.
    pub conversations: Vec<String>,
    /// An estimate.
    pub tokens: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub memory: Id,
    #[serde(flatten)]
    pub relevance: Relevance,
    pub told: bool,
    pub reason: Reason,
}

/// How far a memory bears on a prompt. Each figure is from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Relevance {
    pub score: f32,
    pub keyword: f32,
    /// `None` without the model.
    pub vector: Option<f32>,
}

named_enum! {
    /// Why a memory was told, or was not.
    pub enum Reason {
        /// Who the user is, or how they want every answer.
        Always = "always",
        /// A rule on how to work, which holds whatever the task is.
        WayOfWorking = "way-of-working",
        Relevant = "relevant",
        /// Part of where things stand, which the prompt asked for or left open.
        StateOfWork = "state-of-work",
        /// The conversation had it, and hears that it has changed.
        Changed = "changed",

        Unrelated = "unrelated",
        /// The project has a conflicting one of its own.
        Overruled = "overruled",
        /// Better ones took all the places for its kind.
        Outranked = "outranked",
        OverBudget = "over-budget",
        AlreadyTold = "already-told",
        SaidHere = "said-here",
    }
}

impl Reason {
    pub fn is_told(self) -> bool {
        matches!(self, Self::Always | Self::WayOfWorking | Self::Relevant | Self::StateOfWork | Self::Changed)
    }
}

impl Injection {
    /// The hook logs a conversation as `SESSION#N` once it has been compacted N times.
    pub fn is_in_any(&self, sessions: &BTreeSet<&str>) -> bool {
        sessions.contains(&*self.session) || self.session.rsplit_once('#').is_some_and(|(it, _)| sessions.contains(it))
    }
}
