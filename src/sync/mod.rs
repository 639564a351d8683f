//! Shares memories through Git remotes.
//!
//! A remote holds the union of everyone's claims, links and actions. Each copy plays the same records through the
//! same ledger, so all reach the same state, whatever the order of syncing and whatever their clocks say.

mod git;
mod incoming;
mod outgoing;
mod places;
mod shared;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::git::Git;
use self::incoming::Incoming;
use self::outgoing::Outgoing;
use self::places::Places;
use self::shared::Shared;
use crate::memory::Memory;
use crate::stage::{Phase, Stage};
use crate::store::Remote;
use crate::workspace::{Next, Workspace};

/// Each lost race means that someone else's push went through, so this many people can push at once.
const MOST_ATTEMPTS: u32 = 12;

#[derive(Default)]
pub struct Syncer {
    /// By address, the remote's commit and our records' revision after the last round. Held during a round.
    agreed: Mutex<HashMap<String, (Option<String>, i64)>>,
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
    /// Whether text was taken off the remote, whose history still has it.
    pub deleted: bool,
}

impl Syncer {
    /// Takes in what the remote has, lets `settle` work out what follows from that, and sends what the remote lacks.
    pub fn round(
        &self,
        workspace: &Workspace,
        remote: &Remote,
        variables: &BTreeMap<String, String>,
        settle: impl Fn() -> Result<()>,
    ) -> Result<Exchanged> {
        let mut agreed = self.agreed.lock();
        let (git, is_team) = (Git::new(workspace, &remote.url, variables)?, remote.project.is_some());
        let (by, _) = git.identity()?;
        let mut exchanged = Exchanged::default();
        for _ in 0..MOST_ATTEMPTS {
            let (mut head, files) = git.fetch()?;
            let (shared, places) = (&Shared::read(&files, is_team)?, &Places::new(workspace, remote.project.as_ref())?);
            if remote.approved {
                let received = Incoming { workspace, places, shared }.receive()?;
                (exchanged.received, exchanged.refused) = (exchanged.received + received.claims, received.refused);
                settle()?;
            }

            let (shelf, tombstones, config) =
                (&*workspace.shelf()?, &*workspace.store.tombstones()?, &*workspace.config());
            let mut offer = Outgoing { shelf, tombstones, config, places, shared, by: &by }.offer()?;
            exchanged.sent = offer.memories.into_values().collect();
            exchanged.sent.sort_by_key(|memory| memory.first_seen);
            if !remote.approved {
                return Ok(exchanged);
            }
            if files.is_empty() {
                shared::add_marker(&mut offer.changes, is_team)?;
            }
            if !offer.changes.is_empty() {
                // What others hold must not change under a rebuild.
                workspace.store.write(|store| offer.claims.iter().try_for_each(|&claim| store.keep_claim(claim)))?;
                let Some(commit) = git.push(head.as_deref(), &offer.changes)? else { continue };
                exchanged.deleted = offer.changes.values().any(Option::is_none);
                head = Some(commit);
            }
            // Links that we have just sent become the agreed ones only when they are read back.
            agreed.insert(remote.url.clone(), (head.filter(|_| offer.changes.is_empty()), shelf.revision));
            return Ok(exchanged);
        }
        bail!("others pushed first {MOST_ATTEMPTS} times in a row; try again")
    }

    fn is_in_step(&self, workspace: &Workspace, remote: &Remote) -> Result<bool> {
        let Some((commit, revision)) = self.agreed.lock().get(&remote.url).cloned() else { return Ok(false) };
        Ok(revision == workspace.shelf()?.revision
            && commit == Git::new(workspace, &remote.url, &BTreeMap::new())?.head()?)
    }
}

impl Stage for Syncer {
    fn name(&self) -> &'static str {
        "sync"
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn uses_network(&self) -> bool {
        true
    }

    fn step(&self, workspace: &Workspace) -> Result<Next> {
        let interval = Duration::from_mins(workspace.config().sync.interval_minutes.into());
        let since = self.last_timed.lock().map_or(Duration::MAX, |last| last.elapsed());
        if interval.is_zero() {
            return Ok(Next::Idle(Duration::from_hours(1)));
        }
        if !self.hurried.swap(false, Ordering::Relaxed) && since < interval {
            return Ok(Next::Idle(interval - since));
        }
        *self.last_timed.lock() = Some(Instant::now());
        for remote in workspace.store.remotes()?.iter().filter(|remote| remote.approved) {
            let round = || {
                self.is_in_step(workspace, remote).and_then(|in_step| {
                    if in_step { Ok(()) } else { self.round(workspace, remote, &BTreeMap::new(), || Ok(())).map(drop) }
                })
            };
            // Being offline blocks nothing, and the next round makes up for it.
            if let Err(error) = round() {
                workspace.health.problem(format!("can't sync with {}: {error:#}", remote.name()));
            }
        }
        Ok(Next::Idle(interval))
    }

    fn pending(&self, _: &Workspace) -> Result<u64> {
        Ok(0)
    }

    fn hurry(&self) {
        self.hurried.store(true, Ordering::Relaxed);
    }
}
