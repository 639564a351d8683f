//! Shares memories through Git remotes.
//!
//! A remote holds the union of everyone's claims, links and actions. Each copy plays the same records through the
//! same ledger, so all reach the same state, whatever the order of syncing and whatever their clocks say.

mod approval;
pub mod conflicts;
mod deletions;
mod forgotten;
mod git;
mod incoming;
mod outgoing;
mod personal;
mod places;
mod restored;
mod settings;
mod shared;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub use self::approval::{Team, Unshared};
use self::git::{Base, Git};
use self::incoming::Incoming;
use self::outgoing::Outgoing;
use self::places::SharedPlaces;
pub use self::restored::note_restore;
use self::shared::Shared;
use crate::app::App;
use crate::base::fail_point;
use crate::base::health::Task;
use crate::base::id::Id;
use crate::domain::memory::Memory;
use crate::domain::privacy::{Approvals, Boundaries};
use crate::domain::project::Project;
use crate::pipeline::gate::Gate;
use crate::pipeline::stage::{Next, Phase, Scheduling, Stage};
use crate::store::{Remote, Store};

/// An attempt fails only when someone else's push went through, so this many people can push at once.
const MAX_ATTEMPTS: u32 = 12;

/// For each address, the remote's commit and the local state at the last time that both were in sync.
type Agreed = HashMap<String, (Option<String>, LocalState)>;

/// The local state that decides what there is to send.
#[derive(Clone, PartialEq)]
struct LocalState {
    revision: i64,
    approvals: Arc<Approvals>,
    boundaries: Arc<Boundaries>,
    forgettings: Vec<Option<Id>>,
}

impl LocalState {
    fn of(app: &App) -> Result<Self> {
        let (store, own_stores) = (&app.store, own_stores(app)?);
        let forgettings = own_stores.iter().chain([store]).map(Store::tombstones_stamp).collect();
        let revision = store.read(|store| store.records_revision())?;
        Ok(Self { revision, approvals: store.approvals()?, boundaries: store.boundaries()?, forgettings })
    }
}

fn own_stores(app: &App) -> Result<Vec<Store>> {
    Ok(app.store.own_stores()?.iter().map(|(folder, _)| Store::new(folder)).collect())
}

#[derive(Default)]
pub struct Syncer {
    /// Held during a round.
    agreed: Mutex<Agreed>,
    last_timed: Mutex<Option<Instant>>,
    hurried: AtomicBool,
}

/// What one round did.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Exchanged {
    pub received: u64,
    /// The memories that were sent, or that would be if the remote is not approved yet.
    pub sent: Vec<Memory>,
    /// Records that were malformed, held a secret, or belong to another project.
    pub refused: u64,
    /// How many were refused for each reason.
    pub reasons: BTreeMap<String, u64>,
    /// What a team would get if the user approved, less what they have withheld.
    pub waiting: Vec<Unshared>,
    /// Whether text was taken off the remote, whose history still has it.
    pub deleted: bool,
}

/// How to do one round.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RoundOptions {
    /// Environment variables for git.
    pub variables: BTreeMap<String, String>,
    /// Whether to replace the remote's history, which holds forgotten text, with one commit.
    pub squash: bool,
}

impl Syncer {
    /// Receives from the remote, calls `settle` to reconcile what arrived, and sends what the remote lacks. `status`
    /// names a failure until a later round succeeds.
    pub fn round(
        &self,
        app: &App,
        remote: &Remote,
        options: &RoundOptions,
        settle: impl Fn() -> Result<()>,
    ) -> Result<Exchanged> {
        let mut round =
            Round { app, remote, options, agreed: &mut self.agreed.lock(), exchanged: Exchanged::default() };
        let outcome = round.run(&settle).with_context(|| format!("can't sync with {}", remote.name()));
        if outcome.is_err() {
            round.agreed.remove(&remote.url);
        }
        if remote.approved && !app.is_stopping() {
            note_failure(app, remote, outcome.as_ref().err())?;
        }
        outcome.map(|()| round.exchanged)
    }

    fn is_in_step(&self, app: &App, remote: &Remote) -> Result<bool> {
        let Some((commit, holdings)) = self.agreed.lock().get(&remote.url).cloned() else {
            return Ok(false);
        };
        Ok(holdings == LocalState::of(app)? && commit == Git::new(app, remote, &BTreeMap::new())?.head()?)
    }
}

/// Sets or clears what `status` says of a personal remote, or of a project's.
pub fn note_failure(app: &App, remote: &Remote, failure: Option<&anyhow::Error>) -> Result<()> {
    let subject = format!("sync {}", Id::of(remote.project.as_ref().map(Project::as_str)));
    app.store.write(|store| store.set_problems(&subject, failure.map(|error| format!("{error:#}"))))
}

struct Round<'a> {
    app: &'a App,
    remote: &'a Remote,
    options: &'a RoundOptions,
    agreed: &'a mut Agreed,
    exchanged: Exchanged,
}

impl Round<'_> {
    fn run(&mut self, settle: &impl Fn() -> Result<()>) -> Result<()> {
        for _ in 0..MAX_ATTEMPTS {
            let git = Git::new(self.app, self.remote, &self.options.variables)?;
            match self.attempt(&git, settle) {
                Ok(true) => return Ok(()),
                Err(error) if !git.was_erased() => return Err(error),
                _ => {}
            }
        }
        bail!("others pushed first {MAX_ATTEMPTS} times in a row; try again")
    }

    /// False if someone else pushed first.
    fn attempt(&mut self, git: &Git, settle: &impl Fn() -> Result<()>) -> Result<bool> {
        let Self { app, remote, options, agreed, exchanged } = self;
        let ((by, _), is_team) = (git.identity()?, remote.project.is_some());
        let (head, files) = git.fetch()?;
        let (shared, places) = (&Shared::read(&files, is_team)?, &SharedPlaces::new(app, remote.project.as_ref())?);
        if remote.approved {
            let received = Incoming { app, places, shared }.receive()?;
            fail_point::reach("sync-received");
            exchanged.received += received.claims;
            exchanged.refused = received.refused.values().sum();
            exchanged.reasons = received.refused.into_iter().map(|(why, count)| (why.to_string(), count)).collect();
            settle()?;
        }

        let holdings = LocalState::of(app)?;
        let (snapshot, tombstones, gate) = (&app.full_snapshot()?, &*app.store.tombstones()?, &Gate::new(app)?);
        let mut team = is_team.then(|| Team::new(app, remote, snapshot)).transpose()?;
        if let Some(team) = &mut team {
            if remote.approved {
                team.approve_what_it_has(app, shared)?;
            }
            exchanged.waiting = team.unshared().into_iter().filter(|unshared| !unshared.withheld).collect();
        }
        let tombstones_elsewhere = &own_stores(app)?.iter().map(Store::tombstones).collect::<Result<Vec<_>>>()?;
        let team = team.as_ref();
        let mut offer =
            Outgoing { app, snapshot, tombstones, tombstones_elsewhere, gate, team, places, shared, by: &by }
                .offer()?;
        exchanged.sent = offer.memories.into_values().collect();
        exchanged.sent.sort_by_key(|memory| memory.first_seen);
        if !remote.approved {
            return Ok(true);
        }
        if files.is_empty() {
            shared::add_marker(&mut offer.changes, is_team)?;
        }
        if offer.changes.is_empty() && !options.squash {
            agreed.insert(remote.url.clone(), (head, holdings));
            return Ok(true);
        }
        // Links that are sent take effect as shared links only once they are read back, so another round is needed.
        agreed.remove(&remote.url);
        // Pin the claims that are sent, so that no rebuild changes what others hold.
        app.store.write(|store| offer.claims.iter().try_for_each(|claim| store.pin_claim_as(claim)))?;
        exchanged.deleted = offer.changes.values().any(Option::is_none);
        let base = if options.squash { Base::FilesOf } else { Base::Commit };
        git.push(head.as_deref().map_or(Base::Nothing, base), &offer.changes)
            .inspect(|_| fail_point::reach("sync-pushed"))
    }
}

impl Stage for Syncer {
    fn task(&self) -> Task {
        Task::Sync
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn scheduling(&self, _: &App) -> Scheduling {
        Scheduling::Remote
    }

    fn step(&self, app: &App) -> Result<Next> {
        let interval = Duration::from_mins(app.config().sync.interval_minutes.into());
        let since = self.last_timed.lock().map_or(Duration::MAX, |last| last.elapsed());
        if interval.is_zero() {
            return Ok(Next::Idle(Duration::from_hours(1)));
        }
        if !self.hurried.swap(false, Ordering::Relaxed) && since < interval {
            return Ok(Next::Idle(interval - since));
        }
        *self.last_timed.lock() = Some(Instant::now());
        for remote in app.store.remotes()?.iter().filter(|remote| remote.approved) {
            // Being offline blocks nothing, and the next round makes up for it.
            if !self.is_in_step(app, remote).unwrap_or(false)
                && let Err(error) = self.round(app, remote, &RoundOptions::default(), || Ok(()))
            {
                tracing::warn!("{error:#}");
            }
        }
        Ok(Next::Idle(interval))
    }

    fn pending(&self, _: &App) -> Result<u64> {
        Ok(0)
    }

    fn run_soon(&self) {
        self.hurried.store(true, Ordering::Relaxed);
    }
}
