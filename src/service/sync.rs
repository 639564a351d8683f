//! Setting up remotes, syncing with them, and settling what two people disagree on.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::app::snapshot::Snapshot;
use crate::base::named::named_enum;
use crate::domain::memory::{Author, Change, Memory, Patch, State};
use crate::domain::project::{Project, Scope};
use crate::pipeline::sync::{
    Exchanged, {self},
};
use crate::store::Remote;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ListRemotes {}

impl Operation for ListRemotes {
    const NAME: &str = "remotes";
    type Reply = Vec<Remote>;

    fn run(self, service: &Service) -> Result<Vec<Remote>> {
        Ok(service.app.store.remotes()?.to_vec())
    }
}

/// Syncs with one remote. Until that is approved, it only says what would be sent.
#[derive(Debug, Serialize, Deserialize)]
pub struct SyncRemote {
    /// An approved one that is new takes the place of the personal remote, or of its project's.
    pub remote: Remote,
    /// Environment variables for git.
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
}

impl Operation for SyncRemote {
    const NAME: &str = "sync";
    const WRITES: bool = true;
    type Reply = Exchanged;

    fn run(self, service: &Service) -> Result<Exchanged> {
        let (app, stages, remote) = (&service.app, &service.stages, &self.remote);
        let remotes = app.store.remotes()?;
        let is_taken = remotes.iter().any(|other| other.name() == remote.name() && other.project != remote.project);
        ensure!(!is_taken, "{} is in use for other memories; each remote needs a repository of its own", remote.name());
        if remote.approved && !remotes.contains(remote) {
            app.store.change_remotes(|remotes| {
                remotes.retain(|old| old.project != remote.project);
                remotes.push(remote.clone());
            })?;
        }
        let settle = || {
            service.drain(&stages.erasing)?;
            service.drain(&stages.distiller)
        };
        service.mirror_now();
        settle()?;
        let exchanged = stages.syncer.round(app, remote, &self.variables, settle);
        service.mirror_now();
        exchanged
    }
}

/// Stops syncing a project's team remote, or with no project the personal one. What has arrived stays.
#[derive(Debug, Serialize, Deserialize)]
pub struct RemoveRemote {
    pub project: Option<Project>,
}

impl Operation for RemoveRemote {
    const NAME: &str = "remove_remote";
    const WRITES: bool = true;
    type Reply = Remote;

    fn run(self, service: &Service) -> Result<Remote> {
        let store = &service.app.store;
        let remote = store.remotes()?.iter().find(|remote| remote.project == self.project).cloned();
        let remote = remote.context("there is no such remote; `memtail sync list` shows them")?;
        store.change_remotes(|remotes| remotes.retain(|other| *other != remote))?;
        sync::note_failure(&service.app, &remote, None).map(|()| remote)
    }
}

/// Two people's memories, of which the later has replaced the earlier without anyone confirming that.
#[derive(Debug, Serialize, Deserialize)]
pub struct Conflict {
    pub earlier: Memory,
    pub later: Memory,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ListConflicts {
    #[serde(flatten)]
    pub scope: Scope,
}

impl Operation for ListConflicts {
    const NAME: &str = "conflicts";
    type Reply = Vec<Conflict>;

    fn run(self, service: &Service) -> Result<Vec<Conflict>> {
        Ok(conflicts(&*service.app.snapshot()?, &service.app.resolve_scope(self.scope)))
    }
}

fn conflicts(snapshot: &Snapshot, scope: &Scope) -> Vec<Conflict> {
    let is_confirmed = |memory: &Memory| {
        snapshot.records.actions.iter().any(|action| match &action.change {
            Change::Edit { memory: claim, patch } => {
                patch.state.is_some() && snapshot.ledger.memory(*claim).is_some_and(|its| its.id == memory.id)
            }
            _ => false,
        })
    };
    let pairs = snapshot
        .entries(scope)
        .filter_map(|entry| Some((entry.memory, snapshot.ledger.memory(entry.memory.superseded_by?)?)));
    let is_between_people = |(earlier, later): &(&Memory, &Memory)| {
        earlier.author != later.author
            && [earlier, later].iter().any(|memory| matches!(memory.author, Author::Teammate(_)))
    };
    let open =
        pairs.filter(is_between_people).filter(|(_, later)| later.state == State::Active && !is_confirmed(later));
    open.map(|(earlier, later)| Conflict { earlier: earlier.clone(), later: later.clone() }).collect()
}

named_enum! {
    pub enum Keep {
        Later = "later",
        Earlier = "earlier",
        Both = "both",
    }
}

/// Answers a conflict, and returns the pair as it is now. The answer is synced like any edit.
#[derive(Debug, Serialize, Deserialize)]
pub struct SettleConflict {
    /// The id of either memory.
    pub id: String,
    pub keep: Keep,
}

impl Operation for SettleConflict {
    const NAME: &str = "settle_conflict";
    const WRITES: bool = true;
    type Reply = Conflict;

    fn run(self, service: &Service) -> Result<Conflict> {
        let (app, snapshot) = (&service.app, service.app.snapshot()?);
        let id = snapshot.find(&self.id)?.id;
        let conflict = conflicts(&snapshot, &Scope::default())
            .into_iter()
            .find(|pair| [pair.earlier.id, pair.later.id].contains(&id));
        let Conflict { earlier, later } = conflict.context("that memory is in no open conflict")?;
        let state = |stays: bool| Some(if stays { State::Active } else { State::Superseded });
        let set = |memory: &Memory, stays| Change::Edit {
            memory: memory.id,
            patch: Patch { state: state(stays), ..Patch::default() },
        };
        // Both are set at one moment, so that of two people's different answers one wins whole.
        let first = snapshot.action(set(&earlier, self.keep != Keep::Later), Author::User, Timestamp::now());
        let second = snapshot.action(set(&later, self.keep != Keep::Earlier), Author::User, first.time);
        app.store.write_durably(|store| [first, second].iter().try_for_each(|action| store.add_action(action)))?;
        let snapshot = app.snapshot()?;
        let now = |memory: Memory| snapshot.ledger.memory(memory.id).cloned().unwrap_or(memory);
        Ok(Conflict { earlier: now(earlier), later: now(later) })
    }
}
