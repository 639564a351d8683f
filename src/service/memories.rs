//! Listing memories.

use std::cmp::Reverse;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::domain::memory::{Kind, Memory, State};
use crate::domain::project::Scope;

/// Memories, newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct List {
    #[serde(flatten)]
    pub scope: Scope,
    /// Every state, not only the active ones.
    pub all: bool,
    pub state: Option<State>,
    pub kind: Option<Kind>,
    pub tag: Option<String>,
    pub limit: Option<usize>,
}

impl Operation for List {
    const NAME: &str = "list";
    type Reply = Vec<Memory>;

    fn run(self, service: &Service) -> Result<Vec<Memory>> {
        let snapshot = service.app.snapshot()?;
        let memories = self.pick(&snapshot, &service.app);
        Ok(memories.into_iter().take(self.limit.unwrap_or(usize::MAX)).cloned().collect())
    }
}

impl List {
    /// All that pass its filters, whatever the limit.
    pub(super) fn pick<'a>(&self, snapshot: &'a Snapshot, app: &App) -> Vec<&'a Memory> {
        let state = self.state.or((!self.all).then_some(State::Active));
        let mut memories: Vec<&Memory> = snapshot
            .ledger
            .entries(&app.resolve_scope(self.scope.clone()))
            .map(|entry| &entry.memory)
            .filter(|memory| state.is_none_or(|state| memory.state == state))
            .filter(|memory| self.kind.is_none_or(|kind| memory.kind == kind))
            .filter(|memory| self.tag.as_ref().is_none_or(|tag| memory.has_tag(tag)))
            .collect();
        memories.sort_by_key(|memory| Reverse(memory.last_seen));
        memories
    }
}

/// The open todos, newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Todos {
    #[serde(flatten)]
    pub scope: Scope,
}

impl Operation for Todos {
    const NAME: &str = "todos";
    type Reply = Vec<Memory>;

    fn run(self, service: &Service) -> Result<Vec<Memory>> {
        List { scope: self.scope, kind: Some(Kind::Todo), ..List::default() }.run(service)
    }
}
