//! Which project a conversation's place stands for, and whether that project belongs in this store.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Refusal;
use crate::config::Config;
use crate::domain::privacy::Boundaries;
use crate::domain::project::Project;

pub(super) struct Places {
    excluded: Excluded,
    boundaries: Arc<Boundaries>,
    /// By place. `None` for one that is kept out.
    resolved: RefCell<HashMap<String, Option<Project>>>,
}

impl Places {
    pub fn new(config: &Config, boundaries: Arc<Boundaries>) -> Self {
        Self { excluded: Excluded::of(config), boundaries, resolved: RefCell::default() }
    }

    pub fn check(&self, project: &Project) -> Result<(), Refusal> {
        if self.boundaries.excludes(project) {
            Err(Refusal::Excluded(project.clone()))
        } else if project.folder().is_some_and(|folder| self.excluded.holds(folder)) {
            Err(Refusal::ExcludedInSettings(project.clone()))
        } else if !self.boundaries.admit(project) {
            Err(Refusal::InAnotherStore(project.clone()))
        } else {
            Ok(())
        }
    }

    pub fn project(&self, place: &str) -> Option<Project> {
        if let Some(known) = self.resolved.borrow().get(place) {
            return known.clone();
        }
        self.resolved.borrow_mut().entry(place.to_owned()).or_insert(self.resolve(place)).clone()
    }

    fn resolve(&self, place: &str) -> Option<Project> {
        let project = if Path::new(place).is_absolute() || place.starts_with("chat:") {
            Project::named(place)
        } else {
            Project::of_source(place)
        };
        // The settings can exclude one folder of a repository.
        let real = fs::canonicalize(place).ok().filter(|_| project.folder().is_some());
        let is_excluded = real.as_deref().into_iter().chain([Path::new(place)]).any(|it| self.excluded.holds(it));
        (!is_excluded && self.check(&project).is_ok()).then_some(project)
    }
}

/// The paths of `[sources] exclude`, as written and with their links resolved.
pub struct Excluded(Vec<PathBuf>);

impl Excluded {
    pub fn of(config: &Config) -> Self {
        let written = config.sources.exclude.iter().map(|folder| folder.0.clone());
        Self(written.flat_map(|path| [fs::canonicalize(&path).ok(), Some(path)]).flatten().collect())
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.0.iter().any(|excluded| path.starts_with(excluded))
    }
}
