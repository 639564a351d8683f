//! Translates between this machine's projects and the places that records name.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use super::shared::{Rejection, SharedPlace};
use crate::app::App;
use crate::app::snapshot::FullSnapshot;
use crate::domain::memory::{Claim, Kind};
use crate::domain::project::place::Place;
use crate::domain::project::{Project, Registry, Repository};

pub struct SharedPlaces<'a> {
    app: &'a App,
    /// On a team remote, the one project that it is about.
    pub team: Option<&'a Project>,
    registry: Arc<Registry>,
    found: RefCell<HashMap<(SharedPlace, Option<String>), Project>>,
}

impl<'a> SharedPlaces<'a> {
    pub fn new(app: &'a App, team: Option<&'a Project>) -> Result<Self> {
        app.project_names()?.iter().chain(team).try_for_each(|project| app.note_project(project))?;
        Ok(Self { app, team, registry: app.registry()?, found: RefCell::default() })
    }

    pub fn place(&self, project: Option<&Project>) -> SharedPlace {
        let Some(project) = self.team.or(project) else { return SharedPlace::Everywhere };
        let below_home = project.folder().and_then(|folder| folder.strip_prefix(self.home()).ok());
        match (self.registry.repository_of(project).and_then(Repository::name), below_home) {
            (Some(repository), _) => SharedPlace::Repository(repository.to_owned()),
            _ if self.team.is_some() => SharedPlace::Team,
            (None, Some(path)) => SharedPlace::Named(format!("~/{}", path.display())),
            (None, None) => SharedPlace::Named(project.to_string()),
        }
    }

    pub fn first_commit(&self, project: Option<&Project>) -> Option<String> {
        self.registry.repository_of(self.team.or(project)?)?.first_commit.clone()
    }

    /// The local project for a shared place. `None` for a global record.
    pub fn project(&self, place: &SharedPlace, first_commit: Option<&String>) -> Result<Option<Project>, Rejection> {
        if self.team.is_none() && *place == SharedPlace::Everywhere {
            return Ok(None);
        }
        let (key, mut found) = ((place.clone(), first_commit.cloned()), self.found.borrow_mut());
        if !found.contains_key(&key) {
            found.insert(key.clone(), self.find(place, key.1.clone())?);
        }
        Ok(found.get(&key).cloned())
    }

    /// Whether this remote may change a claim. A team remote may change only its project's memories.
    pub fn may_touch(&self, claim: &Claim, snapshot: &FullSnapshot) -> bool {
        let (team, memory) = (self.team, snapshot.ledger.memory(claim.id));
        team.is_none() || memory.is_none_or(|it| it.project.as_ref() == team && it.kind != Kind::Preference)
    }

    fn find(&self, place: &SharedPlace, first_commit: Option<String>) -> Result<Project, Rejection> {
        let is_sane = |name: &str| {
            name.len() <= 1024
                && !name.contains(char::is_control)
                && Path::new(name).components().all(|part| part != Component::ParentDir)
                && first_commit.as_ref().is_none_or(|commit| commit.len() <= 64)
        };
        match (self.team, place) {
            (None, SharedPlace::Repository(name) | SharedPlace::Named(name)) if !is_sane(name) => {
                Err(Rejection::Malformed)
            }
            (None, SharedPlace::Repository(name)) => {
                self.app.project_with(&Repository::named(name, first_commit), name).or(Err(Rejection::Unplaced))
            }
            (None, SharedPlace::Named(name)) => {
                let name =
                    name.strip_prefix("~/").map_or(name.clone(), |path| self.home().join(path).display().to_string());
                self.app.locate(&Place::from(name), Timestamp::MAX).or(Err(Rejection::Unplaced))
            }
            (Some(team), SharedPlace::Team) => Ok(team.clone()),
            (Some(team), SharedPlace::Repository(name)) => {
                let is_ours = |ours: &Repository| ours.is_related(&Repository::named(name, first_commit));
                self.registry
                    .repository_of(team)
                    .is_none_or(is_ours)
                    .then(|| team.clone())
                    .ok_or(Rejection::OtherProject)
            }
            _ => Err(Rejection::OtherProject),
        }
    }

    fn home(&self) -> PathBuf {
        let home = &self.app.paths.user;
        home.canonicalize().unwrap_or_else(|_| home.clone())
    }
}
