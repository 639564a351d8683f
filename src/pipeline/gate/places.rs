//! Resolves a conversation's place to its project, and checks whether that project belongs in this store.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use super::Refusal;
use crate::app::App;
use crate::config::Excluded;
use crate::domain::privacy::Boundaries;
use crate::domain::project::place::Place;
use crate::domain::project::{Project, Registry};

pub(super) struct Places<'a> {
    app: &'a App,
    excluded: Excluded,
    boundaries: Arc<Boundaries>,
    registry: RefCell<Arc<Registry>>,
    /// By place and [period](Registry::period_of). `None` for one that is kept out.
    resolved: RefCell<HashMap<DatedPlace, Option<Rc<Located>>>>,
}

type DatedPlace = (Place, Option<Timestamp>);

pub(super) struct Located {
    pub project: Project,
    /// The other names that the place has had. What was forgotten under one of them stays forgotten.
    pub other_names: Vec<Project>,
}

impl<'a> Places<'a> {
    pub fn new(app: &'a App, boundaries: Arc<Boundaries>) -> Result<Self> {
        let registry = RefCell::new(app.registry()?);
        Ok(Self { app, excluded: Excluded::of(&app.config()), boundaries, registry, resolved: RefCell::default() })
    }

    pub fn check(&self, project: &Project) -> Result<(), Refusal> {
        let is_excluded = |folder: &Path| self.boundaries.excludes(&Project::at(folder)) && folder.exists();
        if self.boundaries.excludes(project) || self.registry.borrow().folders_of(project).any(is_excluded) {
            Err(Refusal::Excluded(project.clone()))
        } else if self.excluded.holds(Path::new(project.as_str())) {
            Err(Refusal::ExcludedInSettings(project.clone()))
        } else if !self.boundaries.admit(project) {
            Err(Refusal::InAnotherStore(project.clone()))
        } else {
            Ok(())
        }
    }

    pub fn locate(&self, place: &Place, time: Timestamp) -> Result<Option<Rc<Located>>> {
        let key = || (place.clone(), self.registry.borrow().period_of(time));
        if let Some(known) = self.resolved.borrow().get(&key()) {
            return Ok(known.clone());
        }
        let located = self.resolve(place, time)?.map(Rc::new);
        self.registry.replace(self.app.registry()?);
        self.resolved.borrow_mut().insert(key(), located.clone());
        Ok(located)
    }

    fn resolve(&self, place: &Place, time: Timestamp) -> Result<Option<Located>> {
        let project = self.app.locate(place, time)?;
        // Locating may have shown that it is a checkout of what the settings exclude.
        if self.check(&project).is_err() || Excluded::of(&self.app.config()).holds(Path::new(project.as_str())) {
            return Ok(None);
        }
        let first = place.earlier.first().unwrap_or(&place.name);
        let names: BTreeSet<Project> = Project::by_path(first).chain(Project::by_path(&place.name)).collect();
        let other_names = names.into_iter().filter(|name| *name != project).collect();
        Ok(Some(Located { project, other_names }))
    }
}
