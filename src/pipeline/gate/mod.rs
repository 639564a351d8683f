//! What may be stored, and what may leave the machine.
//!
//! Every way in and out asks the [`Gate`], which alone applies pauses, exclusions and `local_only`. Text comes in
//! through [`admit`], which also applies `<private>`, redaction and the tombstones. What was stored before a tombstone
//! or a pattern existed goes through the [`ErasureFilter`].

mod admit;
mod echoes;
mod filter;
mod places;
mod secrets;

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

pub use self::admit::Admitted;
pub use self::filter::ErasureFilter;
use self::places::Places;
use crate::app::App;
use crate::base::clock;
use crate::config::Config;
use crate::domain::privacy::Boundaries;
use crate::domain::project::Project;
use crate::domain::project::place::Place;
use crate::models::embed::Embedder;

/// Holds the settings and the boundaries of one moment, so make one for each request or batch. That is cheap: the
/// tombstones are read only once there is text to admit.
pub struct Gate<'a> {
    app: &'a App,
    config: Arc<Config>,
    boundaries: Arc<Boundaries>,
    places: Places<'a>,
}

/// Why something may not be stored.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("memtail is paused, and stores nothing until the pause ends or the user runs `memtail resume`")]
    Paused,
    #[error("{0} is excluded, so memtail stores nothing from it; `memtail project include` undoes that")]
    Excluded(Project),
    #[error("{0} is under `[sources] exclude` in the settings, so memtail stores nothing from it")]
    ExcludedInSettings(Project),
    #[error("{0} belongs in another store; `memtail project list` shows which")]
    InAnotherStore(Project),
}

impl<'a> Gate<'a> {
    /// Fails if the boundaries can't be read, so that nothing passes without them.
    pub fn new(app: &'a App) -> Result<Self> {
        let boundaries = app.store.boundaries()?;
        let places = Places::new(app, boundaries.clone())?;
        Ok(Self { app, config: app.config(), boundaries, places })
    }

    /// Whether what is said in a project, or in none, at that time may be stored.
    pub fn check(&self, project: Option<&Project>, time: Timestamp) -> Result<(), Refusal> {
        project.map_or(Ok(()), |project| self.places.check(project))?;
        if self.boundaries.paused_until(time).is_some() { Err(Refusal::Paused) } else { Ok(()) }
    }

    /// [`Gate::check`], for a caller that needs no reason.
    pub fn may_store(&self, project: Option<&Project>, time: Timestamp) -> bool {
        self.check(project, time).is_ok()
    }

    /// Whether what was said in a project at that time may go to an endpoint, a language model or a Git remote.
    /// An exclusion counts even if it came after the words. Text of no known project may be from a local-only one.
    pub fn may_send(&self, project: Option<&Project>, time: Timestamp) -> bool {
        self.may_store(project, time) && project.map_or(!self.config.is_local_only(None), |it| self.may_send_from(it))
    }

    /// Whether any of a project's stored text may leave the machine, for a caller that works by whole projects.
    pub fn may_send_from(&self, project: &Project) -> bool {
        if *project == Project::untraced() {
            let excludes_nothing = self.boundaries.excluded.is_empty() && self.config.sources.exclude.is_empty();
            return excludes_nothing && !self.config.is_local_only(None);
        }
        self.places.check(project).is_ok() && !self.config.is_local_only(Some(project))
    }

    /// The embedder for what is said in a project right now. `None` if that would have to leave the machine and may not.
    pub fn embedder(&self, project: Option<&Project>) -> Option<Arc<Embedder>> {
        self.app.embedder().filter(|embedder| !embedder.is_remote() || self.may_send(project, clock::now()))
    }

    /// The project of what is said in a place at a time, unless it is kept out of this store.
    pub fn project(&self, place: &Place, time: Timestamp) -> Result<Option<Project>> {
        Ok(self.places.locate(place, time)?.map(|located| located.project.clone()))
    }
}
