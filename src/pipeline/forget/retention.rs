//! Deletes turns that are older than the user wants to keep. The memories that came from them stay.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::erase::{filter_backups, revise_turns};
use crate::app::App;
use crate::base::fail_point;
use crate::base::health::Task;
use crate::config::days;
use crate::domain::memory::Claim;
use crate::pipeline::distil;
use crate::pipeline::maintain::clock_watch;
use crate::pipeline::stage::{Next, Phase, Scheduling, Stage};
use crate::store::TurnRow;
use crate::store::backup::Record;

/// The time between passes. Turns expire all day long, and each pass rewrites the backups.
const INTERVAL: Duration = Duration::from_secs(6 * 3600);

/// Set while turns have left the database, and may still be in other files.
const UNFINISHED: &str = "retention_unfinished";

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
            Some((before, distilled)) => app.store.read(|store| {
                Ok(store.count_older(before, distilled)? + u64::from(store.meta(UNFINISHED)? == Some(true)))
            }),
            None => Ok(0),
        }
    }

    fn step(&self, app: &App) -> Result<Next> {
        if let Some((before, distilled)) = expiry(app)? {
            app.store.write(|store| store.set_meta(UNFINISHED, true))?;
            revise_turns(app, &app.store.read(|store| store.rows_older(before, distilled))?, |_| None)?;
            app.store.write(|store| store.drop_unused_names())?;
            fail_point::reach("retention-turns-deleted");
            // Back up first: the earlier backups need the expired turns to derive their memories.
            if app.config().storage.backup_minutes > 0 {
                app.store.back_up_automatically()?;
            }
            filter_backups(app, |record| match record {
                Record::Turn(turn) if turn.time < before => None,
                Record::Claim(claim) if claim.time < before => Some(Record::Claim(Claim { quote: None, ..claim })),
                other => Some(other),
            })?;
            app.store.drop_traces()?;
            app.store.write(|store| store.set_meta(UNFINISHED, false))?;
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

/// The limits for expiry: a turn goes if it is from before this time, and judging has reached its row.
fn expiry(app: &App) -> Result<Option<(Timestamp, TurnRow)>> {
    let Some(kept) = app.config().storage.retention_days else { return Ok(None) };
    let before = app.store.read(clock_watch::trusted_now)?.checked_sub(days(kept.get())).unwrap_or(Timestamp::MIN);
    Ok(Some((before, app.store.read(|store| distil::position(store, app))?.unwrap_or(0))))
}
