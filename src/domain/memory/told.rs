//! The record of what conversations were told, and why.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::id::Id;
use crate::base::named::named_enum;
use crate::domain::project::Project;
use crate::redact::Redacted;

/// The memories that one conversation has been told, oldest first.
pub type InjectedSet = Vec<Injected>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Injected {
    /// A memory's id, or the key of a piece of history. `wording` then has the same key.
    pub memory: Id,
    /// The claim whose text the memory had when it was told.
    pub wording: Id,
    /// Whether it was told only to fill up the block of a prompt about something else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_background: bool,
}

/// One prompt, and what it was given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Injection {
    pub time: Timestamp,
    pub session: String,
    pub project: Option<Project>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// `None` in store format 1.
    #[serde(default)]
    pub cause: Option<InjectionCause>,
    /// The start of the prompt, or the error of a command that failed.
    pub prompt: Redacted,
    /// What the model was given, word for word. `None` once it has been erased, and in store format 1.
    #[serde(default)]
    pub text: Option<Redacted>,
    /// The line that the user was shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<Redacted>,
    /// Whether the prompt got the full block, as a conversation's first prompt does.
    pub opening: bool,
    #[serde(flatten)]
    pub explanation: Explanation,
}

named_enum! {
    /// The event that triggered an injection.
    pub enum InjectionCause {
        Prompt = "prompt",
        /// A prompt that is `/recall`, `/remember` or `/forget`.
        Command = "command",
        /// The conversation began or was cleared, in a client that accepts context then.
        Start = "start",
        Compaction = "compaction",
        Resume = "resume",
        /// A shell command failed.
        Failure = "failure",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// The memories that were told, and the best of the rest, by score.
    pub candidates: Vec<Candidate>,
    /// How many were not told, including those that are not listed.
    #[serde(default)]
    pub cut: usize,
    /// The conversations whose digests or turns were told.
    pub conversations: Vec<String>,
    /// The memories that the line for the user quotes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub named: Vec<Id>,
    /// The estimated size of the text.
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
    /// `None` without the embedding model.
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
        /// Part of the state of the work, told because the prompt asked for that or had no subject.
        StateOfWork = "state-of-work",
        /// The conversation was told it earlier, and it has changed since.
        Changed = "changed",
        /// The conversation was told it earlier, and it no longer holds.
        Closed = "closed",
        /// It is named in the answer to a request to recall or forget.
        Requested = "requested",

        Unrelated = "unrelated",
        /// The project has a memory of its own that conflicts with this global one.
        Overruled = "overruled",
        /// Higher-ranked memories used up the quota for its kind.
        Outranked = "outranked",
        OverBudget = "over-budget",
        AlreadyTold = "already-told",
        SaidHere = "said-here",
        /// An instruction file that the client loads says the same.
        InInstructions = "in-instructions",
    }
}

impl Reason {
    pub fn is_told(self) -> bool {
        use Reason::*;
        matches!(self, Always | WayOfWorking | Relevant | StateOfWork | Changed | Closed | Requested)
    }
}

impl Candidate {
    /// A memory that is quoted without having been ranked.
    pub fn unranked(memory: Id, reason: Reason) -> Self {
        Self { memory, relevance: Relevance::default(), told: true, reason }
    }
}

impl Injection {
    /// The lines of the context and of the notice.
    pub fn printed(&self) -> impl Iterator<Item = &str> {
        self.text.iter().chain(&self.notice).flat_map(|text| text.lines())
    }

    /// The memories that its text quotes.
    pub fn quoted(&self) -> impl Iterator<Item = Id> {
        let told = self.explanation.candidates.iter().filter(|candidate| candidate.told);
        told.map(|candidate| candidate.memory).chain(self.explanation.named.iter().copied())
    }

    pub fn is_in_any(&self, sessions: &BTreeSet<&str>) -> bool {
        // Store format 1 logged a compacted conversation as `ID#N`, so any suffix after a `#` is tried.
        sessions.contains(&*self.session) || self.session.rsplit_once('#').is_some_and(|(id, _)| sessions.contains(id))
    }
}

const COMPACTED: &str = "#compacted-";

/// The session id that the hook gives a conversation after a compaction that its client sent no event for.
pub fn compacted_session(conversation: &str, compactions: usize) -> String {
    format!("{conversation}{COMPACTED}{compactions}")
}

/// The client's own id for a conversation. It differs from `session` only for a [`compacted_session`].
pub fn conversation_of(session: &str) -> &str {
    session.rsplit_once(COMPACTED).map_or(session, |(conversation, _)| conversation)
}
