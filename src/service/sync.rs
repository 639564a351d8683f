//! Setting up remotes, syncing with them, approving what a team gets, and settling what two people disagree on.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::base::id::Id;
use crate::base::named::named_enum;
use crate::domain::memory::{Author, Change, Memory, State};
use crate::domain::project::{Project, Scope};
use crate::pipeline::distil::direct::Correction;
use crate::pipeline::sync::conflicts::{self, Conflict, ConflictKind};
use crate::pipeline::sync::{self, Exchanged, RoundOptions, Team, Unshared};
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
    /// A new remote that is approved replaces the personal remote, or its project's team remote.
    pub remote: Remote,
    #[serde(flatten)]
    pub options: RoundOptions,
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
            service.drain(&stages.moves)?;
            service.drain(&stages.distiller)
        };
        service.mirror_now();
        settle()?;
        let exchanged = stages.syncer.round(app, remote, &self.options, settle);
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

/// The memories that wait for the user's approval before a team gets them, oldest first. It needs no network.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListUnshared {
    #[serde(flatten)]
    pub scope: Scope,
    /// Also lists the memories that were withheld.
    pub all: bool,
}

impl Operation for ListUnshared {
    const NAME: &str = "unshared";
    type Reply = Vec<Unshared>;

    fn run(self, service: &Service) -> Result<Vec<Unshared>> {
        let (app, mut unshared) = (&service.app, Vec::new());
        for remote in app.store.remotes()?.iter().filter(|remote| remote.project.is_some()) {
            unshared.extend(Team::new(app, remote, &app.full_snapshot()?)?.unshared());
        }
        unshared.retain(|it| (self.all || !it.withheld) && sees(&self.scope, &it.memory));
        Ok(unshared)
    }
}

/// Approves memories for the next team sync, and returns them. One that was edited since it was listed is not approved.
#[derive(Debug, Serialize, Deserialize)]
pub struct ApproveSharing {
    /// The `version` of each, as [`ListUnshared`] gave it.
    pub versions: Vec<Id>,
}

impl Operation for ApproveSharing {
    const NAME: &str = "approve_sharing";
    const WRITES: bool = true;
    type Reply = Vec<Memory>;

    fn run(self, service: &Service) -> Result<Vec<Memory>> {
        let versions: HashSet<Id> = self.versions.into_iter().collect();
        let mut approved = ListUnshared { all: true, ..ListUnshared::default() }.run(service)?;
        approved.retain(|unshared| versions.contains(&unshared.version));
        let by_memory = approved.iter().map(|unshared| (unshared.memory.id, unshared.version));
        service.app.store.change_approvals(|approvals| approvals.approved.extend(by_memory))?;
        Ok(approved.into_iter().map(|unshared| unshared.memory).collect())
    }
}

/// Keeps memories from every team without asking again, and returns them. What a team has already stays there.
#[derive(Debug, Serialize, Deserialize)]
pub struct WithholdMemories {
    /// The memories' ids, or prefixes of them.
    pub ids: Vec<String>,
}

impl Operation for WithholdMemories {
    const NAME: &str = "withhold";
    const WRITES: bool = true;
    type Reply = Vec<Memory>;

    fn run(self, service: &Service) -> Result<Vec<Memory>> {
        let snapshot = service.app.snapshot()?;
        let memories: Vec<Memory> = self.ids.iter().map(|id| snapshot.find(id).cloned()).collect::<Result<_>>()?;
        service.app.store.change_approvals(|approvals| {
            for memory in &memories {
                approvals.approved.remove(&memory.id);
                approvals.withheld.insert(memory.id);
            }
        })?;
        Ok(memories)
    }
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
        let (app, scope) = (&service.app, service.app.resolve_scope(self.scope));
        let mut open = conflicts::open_in(app)?;
        open.retain(|conflict| sees(&scope, &conflict.earlier));
        Ok(open)
    }
}

fn sees(scope: &Scope, memory: &Memory) -> bool {
    scope.sees(memory.project.as_ref(), memory.role.as_deref())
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
        let (app, snapshot) = (&service.app, service.app.full_snapshot()?);
        let (id, open) = (snapshot.find(&self.id)?.id, conflicts::open(&snapshot, app.config().policy()));
        let conflict = open.iter().find(|it| it.earlier.id == id).or_else(|| open.iter().find(|it| it.later.id == id));
        let conflict = conflict.context("that memory is in no open conflict")?;
        let Conflict { earlier, later, .. } = conflict;
        let is_pair = conflict.kind == ConflictKind::Replaced;
        ensure!(
            is_pair || self.keep != Keep::Both,
            "it is one memory before and after a change; keep earlier or later"
        );

        let correct = |memory: &Memory, correction: Correction| {
            correction.records(Id::random(), memory, Author::User, &snapshot, &app.redactor())
        };
        let set = |state| Correction { state: Some(state), ..Correction::default() };
        let mut records = match self.keep {
            Keep::Later => correct(earlier, Correction::default())?,
            _ if is_pair => correct(earlier, set(State::Active))?,
            _ => correct(later, Correction::between(later, earlier))?,
        };
        if let Some(Change::Edit { patch, .. }) = records.actions.first_mut().map(|action| &mut action.change) {
            patch.answers.clone_from(&conflict.causes);
        }
        if is_pair && self.keep == Keep::Earlier && later.state.is_open() {
            records.extend(correct(later, set(State::Superseded))?);
        }
        service.keep(&records)?;
        let snapshot = app.snapshot()?;
        let now = |memory: &Memory| snapshot.ledger.memory(memory.id).unwrap_or(memory).clone();
        Ok(Conflict { earlier: now(earlier), later: now(later), ..conflict.clone() })
    }
}
