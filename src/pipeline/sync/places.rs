//! Translates between this machine's projects and the places that records name.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::shared::SharedPlace;
use crate::app::App;
use crate::domain::project::Project;

pub struct Places<'a> {
    app: &'a App,
    /// On a team remote, the one project that it is about.
    pub team: Option<&'a Project>,
    checkouts: HashMap<String, Project>,
}

impl<'a> Places<'a> {
    pub fn new(app: &'a App, team: Option<&'a Project>) -> Result<Self> {
        app.repositories.forget();
        let mut projects: BTreeSet<Project> = app.store.read(|store| store.projects())?.into_iter().collect();
        projects.extend(app.snapshot()?.ledger.memories().iter().filter_map(|memory| memory.project.clone()));
        projects.extend(app.store.remotes()?.iter().filter_map(|remote| remote.project.clone()));
        let mut checkouts = HashMap::new();
        for project in projects.iter().filter(|project| project.folder().is_some()) {
            for repository in app.repositories.of(project).iter() {
                checkouts.entry(repository.clone()).or_insert_with(|| project.clone());
            }
        }
        Ok(Self { app, team, checkouts })
    }

    pub fn place(&self, project: Option<&Project>) -> SharedPlace {
        let Some(project) = self.team.or(project) else { return SharedPlace::Everywhere };
        let below_home = project.folder().and_then(|folder| folder.strip_prefix(self.home()).ok());
        match (self.app.repositories.of(project).first(), below_home) {
            (Some(repository), _) => SharedPlace::Repository(repository.clone()),
            _ if self.team.is_some() => SharedPlace::Team,
            (None, Some(path)) => SharedPlace::Named(format!("~/{}", path.display())),
            (None, None) => SharedPlace::Named(project.to_string()),
        }
    }

    /// `None` for a place that this remote has no business with; `Some(None)` for everywhere.
    pub fn project(&self, place: &SharedPlace) -> Option<Option<Project>> {
        let is_sane = |name: &str| {
            name.len() <= 1024
                && !name.contains(char::is_control)
                && Path::new(name).components().all(|part| part != Component::ParentDir)
        };
        let project = match (self.team, place) {
            (None, SharedPlace::Everywhere) => return Some(None),
            (None, SharedPlace::Repository(name)) if is_sane(name) => {
                self.checkouts.get(name).cloned().unwrap_or_else(|| Project::of_repository(name))
            }
            (None, SharedPlace::Named(name)) if is_sane(name) => match name.strip_prefix("~/") {
                Some(path) => Project::of_folder(&self.home().join(path)),
                None => Project::stored(name.clone()),
            },
            (Some(team), SharedPlace::Team) => team.clone(),
            (Some(team), SharedPlace::Repository(name)) => {
                let ours = self.app.repositories.of(team);
                (ours.is_empty() || ours.contains(name)).then(|| team.clone())?
            }
            _ => return None,
        };
        Some(Some(project))
    }

    /// The checkout that has turned up for memories that arrived before there was one.
    pub fn checkout_for(&self, project: &Project) -> Option<&Project> {
        self.checkouts.get(project.repository()?)
    }

    fn home(&self) -> PathBuf {
        let home = &self.app.paths.user;
        home.canonicalize().unwrap_or_else(|_| home.clone())
    }
}
