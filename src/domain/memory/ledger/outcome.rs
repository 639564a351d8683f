//! The decided effect of a claim, which can be applied again without deciding again.

use jiff::Timestamp;

use crate::base::id::Id;
use crate::domain::memory::{Kind, Relation, Scores, State};
use crate::domain::project::Project;
use crate::redact::Redacted;

/// What became of a claim. Each id is a memory's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The memory that it began or repeated, or `None` if it was not worth keeping.
    pub memory: Option<Id>,
    /// The memories that it may have changed, but that stay open.
    pub closed: Vec<(Id, Relation)>,
    /// Those that it may have changed, and that stay.
    pub(super) amended: Box<[Id]>,
    /// The state of a memory that had only this claim.
    pub(super) state: Option<State>,
    /// Whether it leaves its memory dropped.
    pub(super) drops: bool,
    pub(super) inherited: Option<Box<Inherited>>,
    /// The time at which it was replayed.
    pub(super) place: Timestamp,
}

/// The fields that a new memory starts with when it replaces others.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Inherited {
    pub text: Redacted,
    pub project: Option<Project>,
    pub kind: Kind,
    pub scores: Scores,
}
