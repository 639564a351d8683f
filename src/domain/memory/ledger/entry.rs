//! A memory in the ledger, with the little that has to be known of its claims without reading them.

use std::any::Any;
use std::sync::OnceLock;

use jiff::Timestamp;

use crate::base::id::Id;
use crate::domain::memory::{Claim, Kind, Memory, State};
use crate::domain::project::Project;
use crate::domain::vector::Vector;
use crate::redact::Redacted;

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub memory: Memory,
    /// The claim whose text the memory now has.
    pub wording: Id,
    pub vector: Option<Vector>,
    /// When the memory got that text, if by an edit.
    pub edited: Option<Timestamp>,
    /// The memory's claims that have a different text. After an edit, all but the edit.
    pub other_wordings: Box<[OtherWording]>,
    /// All of the memory's claims, sorted by id.
    pub claims: Box<[Id]>,
    /// The claims that closed the memory, oldest first. It may have been restored since.
    pub closers: Box<[Closer]>,
    /// The earlier memories that it may have changed, which are told together with it.
    pub amended: Box<[Id]>,
    /// Whether a reflection found it to be junk.
    pub(super) is_junk: bool,
    /// The position of its first claim in the replay order.
    pub(super) began: (Timestamp, bool, Id),
    pub(super) memo: Memo,
}

#[derive(Debug, PartialEq)]
pub struct OtherWording {
    pub claim: Id,
    pub text: Redacted,
    pub project: Option<Project>,
}

/// A claim that replaced, withdrew or completed a memory.
#[derive(Debug, PartialEq)]
pub struct Closer {
    pub claim: Id,
    pub session: Option<Box<str>>,
}

/// A cache for a value computed from the entry. Comparisons of entries ignore it.
#[derive(Debug, Default)]
pub(super) struct Memo(OnceLock<Box<dyn Any + Send + Sync>>);

impl Entry {
    /// Computes a value once, and caches it until the entry changes. All callers must cache the same type.
    pub fn memoised<T: Any + Send + Sync>(&self, work_out: impl FnOnce() -> T) -> &T {
        self.memo.0.get_or_init(|| Box::new(work_out())).downcast_ref().expect("every caller keeps the same type")
    }

    /// Whether time alone can archive it.
    pub(super) fn may_age(&self) -> bool {
        let Memory { state, kind, due, .. } = self.memory;
        state == State::Active && kind == Kind::Progress || state.is_open() && due.is_some()
    }
}

impl OtherWording {
    pub(super) fn of(claim: &Claim) -> Self {
        Self { claim: claim.id, text: claim.text.clone(), project: claim.project.clone() }
    }
}

impl Closer {
    pub(super) fn of(claim: &Claim) -> Self {
        Self { claim: claim.id, session: claim.source.as_ref().map(|source| source.session.as_str().into()) }
    }
}

impl PartialEq for Memo {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
