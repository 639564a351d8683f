//! Brings back what a lost database or a damaged archive file held, and restores backups.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;

use super::clock_watch;
use crate::app::App;
use crate::base::health::{Task, Unit};
use crate::base::id::Id;
use crate::base::{clock, fail_point};
use crate::domain::memory::digest::Outline;
use crate::domain::memory::{Claim, Ledger, Records};
use crate::domain::privacy::{Approvals, Boundaries};
use crate::domain::project::Registry;
use crate::pipeline::distil;
use crate::pipeline::gate::ErasureFilter;
use crate::pipeline::stage::{Next, Phase, Stage};
use crate::store::backup::{self, Record};
use crate::store::{self, NewTurn, Writer};

/// The mark that is set once a new database has taken in the existing archive and backups.
const BEGUN: &str = "begun";

const TURNS_AT_ONCE: usize = 2000;

#[derive(Default)]
pub struct Recovery {
    has_looked: AtomicBool,
}

impl Stage for Recovery {
    fn task(&self) -> Task {
        Task::Recovery
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn step(&self, app: &App) -> Result<Next> {
        clock_watch::note(app)?;
        if !self.has_looked.load(Ordering::Relaxed) || self.pending(app)? > 0 {
            for path in app.store.mend_side_files()? {
                app.health.problem(format!(
                    "{} was missing or damaged, and was written again from its spare copy",
                    path.display()
                ));
            }
            app.store.check_segments()?;
            recover(app)?;
            app.search_restricted_folders()?;
            self.has_looked.store(true, Ordering::Relaxed);
        }
        Ok(Next::Idle(Duration::from_secs(600)))
    }

    fn pending(&self, app: &App) -> Result<u64> {
        Ok(app.store.damaged_segments().len() as u64 + u64::from(app.health.is_busy_with(Task::Recovery)))
    }

    fn run_soon(&self) {
        self.has_looked.store(false, Ordering::Relaxed);
    }
}

pub fn has_begun(app: &App) -> Result<bool> {
    Ok(app.store.read(|store| store.meta::<bool>(BEGUN))?.is_some())
}

pub fn recover(app: &App) -> Result<()> {
    let store = &app.store;
    for name in store.damaged_segments() {
        let snapshot = app.snapshot()?;
        store.salvage(&name, |store, lost| {
            lost.iter().try_for_each(|&turn| detach_claims(store, &snapshot.ledger, turn, ""))?;
            let count = lost.len();
            app.health.problem(format!(
                "the archive file {name} was damaged or missing, and {count} of its turns could not be read; \
                 those whose transcripts still exist are being read again"
            ));
            store.drop_cursors()
        })?;
        store.seal_all(clock::now())?;
    }
    let strays = store.stray_segments()?;
    for (done, path) in strays.iter().enumerate() {
        app.health.progress(Task::Recovery, done as u64, strays.len() as u64, Unit::Items);
        adopt(app, path).inspect_err(|_| app.health.end(Task::Recovery))?;
    }
    app.health.end(Task::Recovery);
    if !has_begun(app)? {
        let newest_first = store.automatic_backups().into_iter().rev();
        let whole = newest_first.map(|(_, path)| path).find(|path| backup::read(path, |_| Ok(())).is_ok());
        if let Some(path) = &whole {
            add_backup(app, path)?;
            app.health
                .problem(format!("the database was new, and has been filled from the archive and {}", path.display()));
        }
        store.write(|store| store.set_meta(BEGUN, true))?;
    }
    Ok(())
}

/// Handles the claims whose quotes are no longer in their turn, which no rebuild would find. Those that affect a memory
/// are pinned, and the others deleted.
pub fn detach_claims(store: &Writer, ledger: &Ledger, turn: Id, text_left: &str) -> Result<()> {
    for claim in store.claims_of(turn)?.into_iter().filter(|claim| !text_left.contains(claim.own_words())) {
        match ledger.outcome(claim.id) {
            Some(_) => store.pin_claim_as(&Claim { quote: None, ..claim })?,
            None => store.delete_claim(claim.id)?,
        }
    }
    Ok(())
}

/// Takes in a stray archive file's turns, and seals them again before the file is deleted.
fn adopt(app: &App, path: &Path) -> Result<()> {
    let (filter, (turns, whole)) = (ErasureFilter::new(app)?, store::read_segment(path)?);
    let turns: Vec<NewTurn> = turns.into_iter().filter_map(|turn| filter.turn(turn)).map(NewTurn::from).collect();
    app.store.write_durably(|store| store.add_turns(&turns))?;
    fail_point::reach("recovery-adopted");
    app.store.seal_all(clock::now())?;
    if whole {
        Ok(fs::remove_file(path)?)
    } else {
        app.store.set_aside(path, &path.file_name().unwrap_or_default().to_string_lossy())
    }
}

/// Puts the memories back as a backup has them. Turns are only added, and nothing forgotten comes back.
pub fn restore(app: &App, path: &Path) -> Result<()> {
    load_backup(app, path, |store, records| store.delete_records(&records.claims))
}

/// Adds what a backup holds, and takes nothing away.
pub fn add_backup(app: &App, path: &Path) -> Result<()> {
    load_backup(app, path, |_, _| Ok(BTreeSet::new()))
}

/// Adds a backup's tombstones, repositories and approvals, and takes its boundaries if there are none.
pub fn load_side_files(app: &App, path: &Path) -> Result<()> {
    let store = &app.store;
    let (mut tombstones, mut boundaries) = (Vec::new(), Boundaries::default());
    let (mut registry, mut approvals) = (Registry::default(), Approvals::default());
    let header = backup::read(path, |record| {
        match record {
            Record::Tombstone(mut tombstone) => {
                store.put_keys(&mut tombstone)?;
                tombstones.push(tombstone);
            }
            Record::Boundaries(theirs) => boundaries = theirs,
            Record::Registry(theirs) => registry = theirs,
            Record::Approvals(theirs) => approvals = theirs,
            _ => {}
        }
        Ok(())
    })?;
    app.add_to_registry(registry, header.time)?;
    if !tombstones.is_empty() {
        store.change_tombstones(|ours| tombstones.into_iter().for_each(|tombstone| ours.add(tombstone)))?;
    }
    // Only a store with no boundaries takes the backup's. Otherwise the user may have lifted them since.
    if !store.has_boundaries() && boundaries != Boundaries::default() {
        store.change_boundaries(|ours| *ours = boundaries)?;
    }
    ErasureFilter::new(app)?.approvals(&mut approvals);
    if approvals != Approvals::default() {
        store.change_approvals(|ours| ours.add_missing(approvals))?;
    }
    Ok(())
}

/// Adds a backup's turns, and then its records in one transaction. In that, `clear` runs first, and returns the keys
/// of the turns to judge again.
fn load_backup(app: &App, path: &Path, clear: impl FnOnce(&Writer, &Records) -> Result<BTreeSet<Id>>) -> Result<()> {
    let store = &app.store;
    load_side_files(app, path)?;
    let filter = ErasureFilter::new(app)?;
    let (mut turns, mut titles, mut records) = (Vec::new(), Vec::new(), Records::default());
    let (mut reflections, mut outlines, mut blanked) = (Vec::new(), Vec::new(), HashSet::new());
    let tombstones = store.tombstones()?;
    backup::read(path, |record| {
        if let Record::Turn(turn) = &record
            && !tombstones.sentences_in(turn).is_empty()
        {
            blanked.insert(turn.session.clone());
        }
        match filter.record(record) {
            Some(Record::Turn(turn)) => turns.push(NewTurn::from(turn)),
            Some(Record::Title { session, title }) => titles.push((session, title)),
            Some(Record::Claim(claim)) => records.claims.push(claim),
            Some(Record::Action(action)) => records.actions.push(action),
            Some(Record::Redated { id, time }) => _ = records.redated.insert(id, time),
            Some(Record::Reflection(reflection)) => reflections.push(reflection),
            Some(Record::Outline(outline)) if !blanked.contains(&outline.session) => outlines.push(outline),
            _ => {}
        }
        if turns.len() == TURNS_AT_ONCE {
            store.write(|store| store.add_turns(&std::mem::take(&mut turns)))?;
        }
        Ok(())
    })?;
    let closing = tombstones.all().iter().flat_map(|tombstone| &tombstone.actions);
    records.actions.extend(closing.filter(|action| !tombstones.covers_action(action)).cloned());
    store.write_durably(|store| {
        let affected = clear(store, &records)?;
        store.add_turns(&turns)?;
        titles.iter().try_for_each(|(session, title)| store.set_title(session, title))?;
        store.add_records(&records)?;
        records.claims.iter().try_for_each(|claim| store.pin_claim_as(claim))?;
        fail_point::reach("restore-uncommitted");
        reflections.iter().try_for_each(|reflection| store.add_reflection(reflection))?;
        add_missing_outlines(store, &outlines)?;
        distil::judge_again(affected, store, app)
    })
}

fn add_missing_outlines(store: &Writer, outlines: &[Outline]) -> Result<()> {
    for outline in outlines {
        if store.outline(&outline.session)?.is_none() {
            store.set_outline(outline)?;
        }
    }
    Ok(())
}
