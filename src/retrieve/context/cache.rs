//! Keeps slow work out of the way of a prompt: it saves what was told afterwards, and readies the catalog before.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use crate::app::Workspace;
use crate::app::snapshot::Shelf;
use crate::pipeline::stage::{Next, Phase, Stage};
use crate::retrieve::context::{Catalog, Prompt};

/// A catch-up changes the memories all the time, so the catalog is made no more often than this.
const RESTOCK_EVERY: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub struct Briefing {
    /// With the time at which it was last known to be current.
    catalog: Mutex<Option<(Arc<Catalog>, Instant)>>,
    restocked: Mutex<Option<Instant>>,
}

impl Briefing {
    /// The catalog of this shelf.
    pub fn catalog(&self, shelf: Arc<Shelf>) -> Arc<Catalog> {
        let known = self.catalog.lock().clone().map(|(known, _)| known);
        let catalog = match known {
            Some(known) if Arc::ptr_eq(&known.shelf, &shelf) => known,
            known => Arc::new(Catalog::new(shelf, known.as_deref())),
        };
        *self.catalog.lock() = Some((catalog.clone(), Instant::now()));
        catalog
    }

    /// For a prompt that waits. During a catch-up it may be a moment old.
    pub fn catalog_at_hand(&self, workspace: &Workspace) -> Result<Arc<Catalog>> {
        let catching_up = workspace.health.is_catching_up();
        let holds_nothing_erased = |catalog: &Catalog| workspace.has_only_added_since(&catalog.shelf);
        let known = self.catalog.lock().clone();
        match known {
            Some((catalog, checked))
                if catching_up && checked.elapsed() < 4 * RESTOCK_EVERY && holds_nothing_erased(&catalog) =>
            {
                Ok(catalog)
            }
            _ => Ok(self.catalog(workspace.shelf_at_hand()?)),
        }
    }
}

impl Stage for Briefing {
    fn name(&self) -> &'static str {
        "briefing"
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn step(&self, workspace: &Workspace) -> Result<Next> {
        workspace.injections.save(&workspace.store)?;
        let mut restocked = self.restocked.lock();
        match restocked.map(|time| RESTOCK_EVERY.saturating_sub(time.elapsed())) {
            Some(wait) if !wait.is_zero() => return Ok(Next::Idle(wait)),
            Some(_) => {}
            // This reads the lexicon and compiles the patterns.
            None => drop(Prompt::new("continue")),
        }
        self.catalog(workspace.shelf()?).prepare();
        *restocked = Some(Instant::now());
        Ok(Next::Idle(Duration::from_secs(600)))
    }

    fn pending(&self, workspace: &Workspace) -> Result<u64> {
        Ok(workspace.injections.unsaved_count() as u64)
    }
}
