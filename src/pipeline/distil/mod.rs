//! Turns what users said into memories: judges each turn, keeps what it finds as [`claims`], and links those that bear
//! on each other ([`reconcile`]). The ledger replays the result.

pub mod claims;
mod corrections;
pub mod direct;
mod linking;
pub mod preview;
pub mod reconcile;
mod second_opinion;

use std::time::Duration;

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};

use self::linking::Linker;
use self::second_opinion::{JudgedClaim, Weighed};
use crate::app::App;
use crate::base::fail_point;
use crate::base::health::{Task, Unit};
use crate::base::id::Id;
use crate::domain::memory::Claim;
use crate::pipeline::stage::{Next, Phase, Stage};
use crate::store::{Compared, JUDGED_POSITION, Reader, TurnRow, Writer};

/// Raising this makes every user's history be judged and reconciled again. A snapshot test fails when the results of
/// the rules or the weights change, and says to raise it.
pub const RULES_VERSION: u64 = 5;
/// The store's mark for the version of the rules that the turns so far were judged by.
const VERSION: &str = "distil_version";

const TURNS_PER_STEP: u32 = 256;
const BACKLOG: u64 = 64;

/// How often to look for the model while claims wait for it, and how long an unused index is kept.
const MODEL_WAIT: Duration = Duration::from_secs(60);
const INDEX_IDLE_TIMEOUT: Duration = Duration::from_mins(2);

#[derive(Default)]
pub struct Distiller {
    linker: Mutex<Linker>,
}

impl Stage for Distiller {
    fn task(&self) -> Task {
        Task::Distil
    }

    fn phase(&self) -> Phase {
        Phase::Distil
    }

    /// Compares by words before by meaning, so that nothing stale is told while a backlog is being embedded.
    fn step(&self, app: &App) -> Result<Next> {
        if second_opinion::has_become_possible(app)? {
            app.store.write(|store| restart(store).and_then(|()| second_opinion::note_caught_up(store)))?;
        }
        if judge_next_turns(app)? {
            return Ok(Next::More);
        }
        if self.link(|linker| linker.compare_by_words(app))? {
            return show_backlog(app, Compared::ByWords);
        }
        if self.link(|linker| linker.compare_by_meaning(app))? {
            return show_backlog(app, Compared::ByMeaning);
        }
        app.health.end(Task::Distil);
        self.linker.lock().release_after(INDEX_IDLE_TIMEOUT);
        let waiting = app.store.read(|store| store.count_to_compare(Compared::ByMeaning))?;
        Ok(Next::Idle(if waiting > 0 { MODEL_WAIT } else { INDEX_IDLE_TIMEOUT }))
    }

    /// Claims that wait for a model that isn't there are not counted: the download says why.
    fn pending(&self, app: &App) -> Result<u64> {
        let (turns, by_words, by_meaning) = app.store.read(|store| {
            let turns = store.turn_count_after(position(store, app)?.unwrap_or(0))?;
            Ok((turns, store.count_to_compare(Compared::ByWords)?, store.count_to_compare(Compared::ByMeaning)?))
        })?;
        Ok(turns + if by_meaning > by_words && app.embedder().is_some() { by_meaning } else { by_words })
    }
}

impl Distiller {
    /// Compares the claims that arrived last right away, so that a command can say what they replaced.
    pub fn settle(&self, app: &App) -> Result<()> {
        self.link(|linker| linker.compare_by_words(app))?;
        // The claims are stored and linked by now. If embedding fails, the stage tries again and says why.
        _ = self.link(|linker| linker.compare_by_meaning(app));
        Ok(())
    }

    fn link(&self, work: impl FnOnce(&mut Linker) -> Result<bool>) -> Result<bool> {
        let mut linker = self.linker.lock();
        let worked = work(&mut linker);
        // A command that waits to settle its claim goes before the next step of a catch-up.
        MutexGuard::unlock_fair(linker);
        worked
    }
}

/// Queues every turn to be judged, and every claim to be compared, again. Each claim stays until its turn is judged, so
/// the memories are never empty meanwhile, and a claim whose turn is gone stays for good.
pub fn restart(store: &Writer) -> Result<()> {
    store.set_meta(JUDGED_POSITION, 0)?;
    store.compare_all_again()
}

/// Reports progress. A large backlog counts as a catch-up, during which prompts don't wait for each change to be
/// replayed.
fn show_backlog(app: &App, wanted: Compared) -> Result<Next> {
    let (left, all) = app.store.read(|store| Ok((store.count_to_compare(wanted)?, store.claims_arrived()?)))?;
    app.health.progress(Task::Distil, all - left, if left > BACKLOG { all } else { 0 }, Unit::Items);
    Ok(Next::More)
}

/// Judges the next batch of turns. False if there were none.
fn judge_next_turns(app: &App) -> Result<bool> {
    let next = app.store.read(|store| {
        let known = position(store, app)?;
        let after = known.unwrap_or(0);
        let Some(last) = store.last_of_next_turns(after, TURNS_PER_STEP)? else { return Ok(None) };
        let judged = claims::of_turns(store.turns_after(after, TURNS_PER_STEP)?, store, app)?;
        Ok(Some((known, last, judged, store.last_turn_row()?)))
    })?;
    let Some((known, last, mut judged, all)) = next else { return Ok(false) };
    let weighed = second_opinion::weigh(judged.iter_mut().flat_map(|(_, drafts)| drafts), app)?;
    app.store.write(|store| {
        // A rebuild may have been asked for meanwhile.
        if position(store, app)? != known {
            return Ok(());
        }
        if known.is_none() {
            restart(store)?;
            store.set_meta(VERSION, version(app))?;
        }
        save(&judged, &weighed, store)?;
        store.set_meta(JUDGED_POSITION, last)
    })?;
    fail_point::reach("distil-judged");
    app.health.progress(Task::Distil, last as u64, all as u64, Unit::Items);
    Ok(true)
}

/// Judges these turns again at once, for a change to their claims or to what the user did with those. A turn that the
/// stage has yet to reach is left to it.
pub fn judge_again(turns: impl IntoIterator<Item = Id>, store: &Writer, app: &App) -> Result<()> {
    let (reached, mut judged) = (position(store, app)?.unwrap_or(0), Vec::new());
    for turn in turns {
        if let Some(stored) = store.turn(turn)?.filter(|stored| stored.row <= reached) {
            judged.extend(claims::of_turns(vec![stored], store, app)?);
        }
    }
    let weighed = second_opinion::weigh(judged.iter_mut().flat_map(|(_, drafts)| drafts), app)?;
    save(&judged, &weighed, store)
}

fn save(judged: &[(Id, Vec<JudgedClaim>)], weighed: &Weighed, store: &Writer) -> Result<()> {
    for (turn, drafts) in judged {
        let claims: Vec<Claim> = drafts.iter().map(|draft| draft.claim.clone()).collect();
        // It may have been withdrawn since it was read.
        store.set_judged(*turn, if claims.is_empty() || store.counts(*turn)? { &claims } else { &[] })?;
    }
    weighed.save(store)
}

/// The last turn that was judged. `None` if the turns were judged by another version, or not at all.
pub fn position(store: &Reader, app: &App) -> Result<Option<TurnRow>> {
    if store.meta(VERSION)? == Some(version(app)) { store.meta(JUDGED_POSITION) } else { Ok(None) }
}

fn version(app: &App) -> Id {
    Id::of([RULES_VERSION, app.config().summary.max_length as u64].map(u64::to_le_bytes))
}
