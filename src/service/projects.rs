//! Listing projects, finding a folder's, and moving one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::domain::memory::State;
use crate::domain::project::Project;
use crate::domain::project::place::{self, Place};
use crate::pipeline::maintain::moves;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ListProjects {}

#[derive(Debug, Serialize, Deserialize)]
pub struct ProjectSummary {
    pub project: Project,
    /// The number of active memories.
    pub memories: u64,
    /// When the latest of them was last said.
    #[serde(default)]
    pub last_seen: Option<Timestamp>,
    pub ended: bool,
    pub excluded: bool,
    /// The data folder of its own store, if it has one.
    pub store: Option<PathBuf>,
    /// Its checkouts apart from the one that it is named after.
    #[serde(default)]
    pub other_checkouts: Vec<PathBuf>,
}

impl Operation for ListProjects {
    const NAME: &str = "projects";
    type Reply = Vec<ProjectSummary>;

    fn run(self, service: &Service) -> Result<Vec<ProjectSummary>> {
        let app = &service.app;
        let (snapshot, boundaries, registry) = (app.snapshot()?, app.store.boundaries()?, app.registry()?);
        let mut counts: BTreeMap<Project, (u64, Option<Timestamp>)> =
            app.project_names()?.into_iter().map(|name| (name, (0, None))).collect();
        for memory in snapshot.ledger.memories().filter(|memory| memory.state == State::Active) {
            if let Some(project) = &memory.project {
                let (count, last_seen) = counts.entry(project.clone()).or_default();
                (*count, *last_seen) = (*count + 1, Some(memory.last_seen).max(*last_seen));
            }
        }
        let summary = |(project, (memories, last_seen)): (Project, _)| {
            let others =
                registry.folders_of(&project).filter(|folder| project.folder() != Some(folder) && folder.exists());
            ProjectSummary {
                ended: snapshot.ledger.end_of(&project).is_some(),
                excluded: boundaries.excludes(&project),
                store: boundaries.own_store(&project).cloned(),
                other_checkouts: others.map(PathBuf::from).collect(),
                project: project.clone(),
                memories,
                last_seen,
            }
        };
        Ok(counts.into_iter().map(summary).collect())
    }
}

/// A folder's project, and the socket of the store that holds it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Locate {
    /// An absolute path, or `chat:NAME`.
    pub folder: String,
    /// The conversation that is in this folder. It stays in the project where it began.
    #[serde(default)]
    pub session: Option<String>,
    /// That conversation's file, which tells where it began even if nothing of it may be stored.
    #[serde(default)]
    pub transcript: Option<PathBuf>,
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
        let (app, name) = (&service.app, &self.folder);
        ensure!(
            place::folder_named(name).is_some() || Project::is_folderless_name(name),
            "a project is a folder's absolute path or `chat:NAME`, and {name:?} is neither"
        );
        let earlier = app.store.read(|store| {
            let cursor = self.transcript.as_ref().map(|file| store.cursor(file)).transpose()?.flatten();
            match (cursor.map(|cursor| cursor.thread.folders()).filter(|folders| !folders.is_empty()), &self.session) {
                (Some(folders), _) => Ok(folders),
                (None, Some(session)) => {
                    Ok(store.project_of_conversation(session)?.iter().map(Project::to_string).collect())
                }
                (None, None) => Ok(Vec::new()),
            }
        })?;
        let project = app.locate(&Place { name: self.folder, earlier, remote: None }, Timestamp::MAX)?;
        let mut paths = app.paths.clone();
        if let Some(own) = app.store.boundaries()?.own_store(&project) {
            paths.data = own.clone();
        }
        Ok(Location { socket: paths.socket(), project })
    }
}

/// Gives a project's memories, conversations, exclusion, own store and team remote to another. If its folder is gone,
/// the projects below it go to the same places below the new one. Returns each pair of names.
#[derive(Debug, Serialize, Deserialize)]
pub struct MoveProject {
    pub from: Project,
    pub to: Project,
}

impl Operation for MoveProject {
    const NAME: &str = "move_project";
    const WRITES: bool = true;
    type Reply = Vec<(Project, Project)>;

    fn run(self, service: &Service) -> Result<Self::Reply> {
        let (app, Self { from, to }) = (&service.app, self);
        let pairs = moves::with_those_below(app, &from, &to)?;
        moves::check_stores(app, &from, &to)?;
        service.mirror_now();
        service.with_stages_paused(|| {
            pairs.iter().try_for_each(|(from, to)| moves::check(app, from, to))?;
            pairs.iter().try_for_each(|(from, to)| moves::move_project(app, from, to))
        })?;
        service.drain(&service.stages.moves)?;
        service.drain(&service.stages.distiller)?;
        service.mirror_now();
        Ok(pairs)
    }
}
