//! Listing memories and projects.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::domain::memory::{Kind, Memory, State};
use crate::domain::project::{Project, Scope};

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
            .entries(&app.resolve_scope(self.scope.clone()))
            .map(|entry| entry.memory)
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

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ListProjects {}

#[derive(Debug, Serialize, Deserialize)]
pub struct ProjectSummary {
    pub project: Project,
    /// The active ones.
    pub memories: u64,
    pub ended: bool,
    pub excluded: bool,
    /// The data folder of its own store, if it has one.
    pub store: Option<PathBuf>,
}

impl Operation for ListProjects {
    const NAME: &str = "projects";
    type Reply = Vec<ProjectSummary>;

    fn run(self, service: &Service) -> Result<Vec<ProjectSummary>> {
        let snapshot = service.app.snapshot()?;
        let with_turns = service.app.store.read(|store| store.projects())?;
        let mut counts: BTreeMap<Project, u64> = with_turns.into_iter().map(|project| (project, 0)).collect();
        for memory in snapshot.ledger.memories() {
            if let Some(project) = &memory.project {
                *counts.entry(project.clone()).or_default() += u64::from(memory.state == State::Active);
            }
        }
        let boundaries = service.app.store.boundaries()?;
        boundaries
            .excluded
            .iter()
            .chain(boundaries.separate.keys())
            .for_each(|project| _ = counts.entry(project.clone()).or_default());
        let summary = |(project, memories)| ProjectSummary {
            ended: snapshot.records.end_of(&project).is_some(),
            excluded: boundaries.excludes(&project),
            store: boundaries.own_store(&project).cloned(),
            project,
            memories,
        };
        Ok(counts.into_iter().map(summary).collect())
    }
}

/// A folder's project, and the socket of the store that holds it, for callers that can't work those out.
#[derive(Debug, Serialize, Deserialize)]
pub struct Locate {
    /// An absolute path, or `chat:NAME`.
    pub folder: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Location {
    pub project: Project,
    pub socket: PathBuf,
}

impl Operation for Locate {
    const NAME: &str = "locate";
    type Reply = Location;

    fn run(self, service: &Service) -> Result<Location> {
        let (app, project) = (&service.app, Project::given(&self.folder)?);
        let mut paths = app.paths.clone();
        if let Some(own) = app.store.boundaries()?.own_store(&project) {
            paths.data = own.clone();
        }
        Ok(Location { socket: paths.socket(), project })
    }
}
