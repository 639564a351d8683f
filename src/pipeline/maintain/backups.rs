//! Backs up what can't be derived, on a timer and only when it has changed.

use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::recovery;
use crate::app::App;
use crate::base::clock;
use crate::base::health::Task;
use crate::pipeline::stage::{Next, Phase, Stage};

/// The store's mark for its state at the last backup: a sum over records, turns and the user's choices.
const BACKED_UP: &str = "backed_up";

/// Besides the newest ones, one is kept for each of this many earlier days: a mistake may be noticed late.
const EARLIER_DAYS: usize = 7;

pub struct Backups;

impl Stage for Backups {
    fn task(&self) -> Task {
        Task::Backups
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn step(&self, app: &App) -> Result<Next> {
        if let Some(state) = due(app)? {
            app.store.back_up_automatically()?;
            app.store.write(|store| store.set_meta(BACKED_UP, state))?;
            rotate(app)?;
        }
        Ok(Next::Idle(Duration::from_secs(60)))
    }

    fn pending(&self, app: &App) -> Result<u64> {
        Ok(u64::from(due(app)?.is_some()))
    }
}

/// The state of the store, if it is time to back that up.
fn due(app: &App) -> Result<Option<i64>> {
    let (store, minutes) = (&app.store, app.config().storage.backup_minutes);
    let (state, backed_up) =
        store.read(|store| Ok((store.records_revision()? + store.last_turn_row()?, store.meta(BACKED_UP)?)))?;
    let state = store.choices_stamp().fold(state, |state, stamp| state.wrapping_add_unsigned(stamp.0));
    if minutes == 0 || state == backed_up.unwrap_or(0) || !recovery::has_begun(app)? {
        return Ok(None);
    }
    // The difference is taken either way, so that a clock that was set back doesn't stop backups.
    let is_fresh =
        |time: Timestamp| clock::now().duration_since(time).abs() < SignedDuration::from_mins(minutes.into());
    Ok(Some(state).filter(|_| !store.automatic_backups().iter().any(|&(time, _)| is_fresh(time))))
}

fn rotate(app: &App) -> Result<()> {
    let mut days = HashSet::new();
    let newest_first = app.store.automatic_backups().into_iter().rev();
    for (time, path) in newest_first.skip(app.config().storage.backups_kept.get()) {
        if days.len() == EARLIER_DAYS || !days.insert(time.strftime("%F").to_string()) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
