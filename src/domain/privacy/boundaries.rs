//! When and where nothing is captured.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Pauses;
use crate::domain::project::Project;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Boundaries {
    pub pauses: Pauses,
    pub excluded: BTreeSet<Project>,
    /// Projects that have a store of their own, with its data folder.
    pub separate: BTreeMap<Project, PathBuf>,
    /// Set in a project's own store: that project.
    pub only: Option<Project>,
    /// Set in a project's own store: the main store's data folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub main: Option<PathBuf>,
}

impl Boundaries {
    /// Whether a project's conversations belong in this store.
    pub fn admit(&self, project: &Project) -> bool {
        !self.excludes(project)
            && self.own_store(project).is_none()
            && self.only.as_ref().is_none_or(|only| only.holds(project))
    }

    pub fn excludes(&self, project: &Project) -> bool {
        self.excluded.iter().any(|excluded| excluded.holds(project))
    }

    /// Every project that these boundaries name.
    pub fn projects(&self) -> impl Iterator<Item = &Project> {
        self.excluded.iter().chain(self.separate.keys()).chain(&self.only)
    }

    /// Whether a boundary names a folder above the project's.
    pub fn has_above(&self, project: &Project) -> bool {
        self.projects().any(|named| named != project && named.holds(project))
    }

    pub fn own_store(&self, project: &Project) -> Option<&PathBuf> {
        self.separate.iter().find(|(separate, _)| separate.holds(project)).map(|(_, folder)| folder)
    }

    /// The end of the pause that a moment falls in: [`Timestamp::MAX`] if it lasts until resumed.
    pub fn paused_until(&self, time: Timestamp) -> Option<Timestamp> {
        self.pauses.end_of(time)
    }

    pub fn has_pauses(&self) -> bool {
        !self.pauses.is_empty()
    }

    pub fn is_paused_within(&self, period: &RangeInclusive<Timestamp>) -> bool {
        self.pauses.overlap(period)
    }

    /// The boundaries of a project's own store, which is paused whenever this one is.
    pub fn for_own_store(&self, project: &Project, main: &Path) -> Self {
        Self { only: Some(project.clone()), main: Some(main.to_owned()), separate: BTreeMap::new(), ..self.clone() }
    }
}
