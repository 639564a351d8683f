//! Keeps slow work out of the way of a prompt: it saves what was told afterwards, and readies the catalog before.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use crate::context::{Catalog, Prompt};
use crate::memory::told::{Injection, Told};
use crate::store::Store;
use crate::workspace::shelf::Shelf;
use crate::workspace::stage::{Phase, Stage};
use crate::workspace::{Next, Workspace};

/// While the store can't be written, the oldest prompts are dropped past this many.
const MOST_UNSAVED: usize = 500;

/// A catch-up changes the memories all the time, so the catalog is made no more often than this.
const RESTOCK_EVERY: Duration = Duration::from_millis(500);

/// A prompt that has been answered.
#[derive(Debug)]
pub struct Briefed {
    pub injection: Injection,
    pub told: Told,
    pub role: Option<String>,
}

#[derive(Debug, Default)]
pub struct Briefing {
    /// Oldest first.
    unsaved: Mutex<VecDeque<Arc<Briefed>>>,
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
        let known = self.catalog.lock().clone();
        match known {
            Some((catalog, checked)) if catching_up && checked.elapsed() < 4 * RESTOCK_EVERY => Ok(catalog),
            _ => Ok(self.catalog(workspace.shelf_at_hand()?)),
        }
    }

    /// What a conversation has had, or `None` before its first prompt.
    pub fn told(&self, store: &Store, session: &str) -> Result<Option<Told>> {
        let unsaved = self.unsaved.lock().iter().rfind(|it| it.injection.session == session).cloned();
        match unsaved {
            Some(briefed) => Ok(Some(briefed.told.clone())),
            None => store.read(|store| store.told(session)),
        }
    }

    /// Never waits for the store.
    pub fn record(&self, briefed: Briefed) {
        let mut unsaved = self.unsaved.lock();
        if unsaved.len() == MOST_UNSAVED {
            unsaved.pop_front();
        }
        unsaved.push_back(Arc::new(briefed));
    }

    /// Writes what has been recorded. Call it before clearing injections, so that none comes after.
    pub fn save(&self, store: &Store) -> Result<()> {
        let batch: Vec<Arc<Briefed>> = self.unsaved.lock().iter().cloned().collect();
        if batch.is_empty() {
            return Ok(());
        }
        store.write(|store| {
            let mut latest = HashMap::new();
            for briefed in &batch {
                store.add_injection(&briefed.injection)?;
                latest.insert(&briefed.injection.session, briefed);
            }
            latest.into_iter().try_for_each(|(session, briefed)| {
                briefed.role.iter().try_for_each(|role| store.set_role(session, role))?;
                store.set_told(session, &briefed.told)
            })
        })?;
        self.unsaved.lock().retain(|briefed| !batch.iter().any(|saved| Arc::ptr_eq(saved, briefed)));
        Ok(())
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
        self.save(&workspace.store)?;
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

    fn pending(&self, _: &Workspace) -> Result<u64> {
        Ok(self.unsaved.lock().len() as u64)
    }
}
