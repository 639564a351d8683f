//! Moves finished days from the database into the archive.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;

use crate::app::App;
use crate::base::clock;
use crate::base::health::Task;
use crate::pipeline::stage::{Next, Phase, Stage};

#[derive(Debug, Default)]
pub struct Sealing {
    freed_pages: AtomicBool,
}

impl Stage for Sealing {
    fn task(&self) -> Task {
        Task::Sealing
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn step(&self, app: &App) -> Result<Next> {
        // More turns of the same days are on their way, and would each need a file of their own.
        if app.health.is_catching_up() {
            return Ok(Next::Idle(Duration::from_millis(250)));
        }
        if app.store.seal_next(clock::now())? {
            self.freed_pages.store(true, Ordering::Relaxed);
            return Ok(Next::More);
        }
        if self.freed_pages.load(Ordering::Relaxed) {
            app.store.shrink()?;
            self.freed_pages.store(false, Ordering::Relaxed);
        }
        Ok(Next::Idle(Duration::from_secs(3600)))
    }

    fn pending(&self, app: &App) -> Result<u64> {
        let turns = app.store.read(|store| store.unsealed_count(clock::now()))?;
        Ok(turns + u64::from(self.freed_pages.load(Ordering::Relaxed)))
    }
}
