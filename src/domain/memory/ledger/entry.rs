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
    /// The claim whose words it has now, and that claim's vector.
    pub wording: Id,
    pub vector: Option<Vector>,
    /// When it was given those words, if that was by an edit.
    pub edited: Option<Timestamp>,
    /// Its claims that have other words, and after an edit all but the edit.
    pub other_wordings: Box<[OtherWording]>,
    /// All that are part of it, in the order of their ids.
    pub claims: Box<[Id]>,
    /// Oldest first. It may have been brought back since.
    pub closers: Box<[Closer]>,
    /// The earlier memories that it may have changed, which are told together with it.
    pub amended: Box<[Id]>,
    /// Whether a reflection found it to be junk.
    pub(super) is_junk: bool,
    /// Its first claim's place in the order of playing.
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

/// What a reader has worked out from an entry. It is no part of the entry's value.
#[derive(Debug, Default)]
pub(super) struct Memo(OnceLock<Box<dyn Any + Send + Sync>>);

impl Entry {
    /// Works something out once, and keeps it for as long as the entry stays as it is. There is room for one type.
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
