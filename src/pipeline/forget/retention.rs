//! Deletes turns that are older than the user wants to keep. The memories that came from them stay.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::erase::{filter_backups, revise_turns};
use crate::app::App;
use crate::base::health::Task;
use crate::config::days;
use crate::pipeline::distil;
use crate::pipeline::stage::{Next, Phase, Scheduling, Stage};
use crate::store::TurnRow;
use crate::store::backup::Record;

/// Turns expire all day long, and each pass rewrites the backups.
const INTERVAL: Duration = Duration::from_secs(6 * 3600);

#[derive(Default)]
pub struct Retention {
    last_pass: Mutex<Option<Instant>>,
}

impl Stage for Retention {
    fn task(&self) -> Task {
        Task::Retention
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn scheduling(&self, _: &App) -> Scheduling {
        Scheduling::Exclusive
    }

    fn pending(&self, app: &App) -> Result<u64> {
        let resting = self.last_pass.lock().is_some_and(|last| last.elapsed() < INTERVAL);
        match expiry(app)?.filter(|_| !resting && !app.health.is_catching_up()) {
            Some((before, distilled)) => app.store.read(|store| store.count_older(before, distilled)),
            None => Ok(0),
        }
    }

    fn step(&self, app: &App) -> Result<Next> {
        if let Some((before, distilled)) = expiry(app)? {
            revise_turns(app, &app.store.read(|store| store.rows_older(before, distilled))?, |_| None)?;
            app.store.write(|store| store.drop_unused_names())?;
            filter_backups(app, |record| {
                Some(record).filter(|record| !matches!(record, Record::Turn(turn) if turn.time < before))
            })?;
            app.store.drop_traces()?;
            // Old turns that were not distilled yet go as soon as they are.
            let left = app.store.read(|store| store.count_older(before, TurnRow::MAX))?;
            *self.last_pass.lock() = (left == 0).then(Instant::now);
        }
        Ok(Next::More)
    }

    fn run_soon(&self) {
        *self.last_pass.lock() = None;
    }
}

/// Turns go if they are from before this time, and distilling has come as far as their row.
fn expiry(app: &App) -> Result<Option<(Timestamp, TurnRow)>> {
    let Some(kept) = app.config().storage.retention_days else { return Ok(None) };
    let before = Timestamp::now().checked_sub(days(kept.get())).unwrap_or(Timestamp::MIN);
    Ok(Some((before, app.store.read(|store| distil::position(store, app))?.unwrap_or(0))))
}
