//! Keeps slow work out of the way of a prompt: it saves what was told afterwards, and readies the catalog before.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::base::health::Task;
use crate::pipeline::stage::{Next, Phase, Stage};
use crate::retrieve::context::{Catalog, Prompt};

/// A catch-up changes the memories all the time, so the catalog is made no more often than this.
const REFRESH_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub struct ContextCache {
    /// With the time at which it was last known to be current.
    catalog: Mutex<Option<(Arc<Catalog>, Instant)>>,
    refreshed: Mutex<Option<Instant>>,
}

impl ContextCache {
    /// The catalog of this snapshot.
    pub fn catalog(&self, snapshot: Arc<Snapshot>) -> Arc<Catalog> {
        let known = self.catalog.lock().clone().map(|(known, _)| known);
        let catalog = match known {
            Some(known) if Arc::ptr_eq(&known.snapshot, &snapshot) => known,
            known => Arc::new(Catalog::new(snapshot, known.as_deref())),
        };
        *self.catalog.lock() = Some((catalog.clone(), Instant::now()));
        catalog
    }

    /// For a prompt that waits. During a catch-up it may be a moment old.
    pub fn catalog_or_stale(&self, app: &App) -> Result<Arc<Catalog>> {
        let catching_up = app.health.is_catching_up();
        let holds_nothing_erased = |catalog: &Catalog| app.has_only_added_since(&catalog.snapshot);
        let known = self.catalog.lock().clone();
        match known {
            Some((catalog, checked))
                if catching_up && checked.elapsed() < 4 * REFRESH_INTERVAL && holds_nothing_erased(&catalog) =>
            {
                Ok(catalog)
            }
            _ => Ok(self.catalog(app.snapshot_or_stale()?)),
        }
    }
}

impl Stage for ContextCache {
    fn task(&self) -> Task {
        Task::Context
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn step(&self, app: &App) -> Result<Next> {
        app.injections.save(&app.store)?;
        let mut refreshed = self.refreshed.lock();
        match refreshed.map(|time| REFRESH_INTERVAL.saturating_sub(time.elapsed())) {
            Some(wait) if !wait.is_zero() => return Ok(Next::Idle(wait)),
            Some(_) => {}
            // This reads the lexicon and compiles the patterns.
            None => drop(Prompt::new("continue")),
        }
        self.catalog(app.snapshot()?).prepare();
        *refreshed = Some(Instant::now());
        Ok(Next::Idle(Duration::from_secs(600)))
    }

    fn pending(&self, app: &App) -> Result<u64> {
        Ok(app.injections.unsaved_count() as u64)
    }
}
