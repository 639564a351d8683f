//! What a team may get: the words that the user has approved for it, and those that it has already.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::personal::looks_personal;
use super::shared::{Shared, SharedChange};
use crate::app::App;
use crate::app::snapshot::FullSnapshot;
use crate::base::id::Id;
use crate::domain::memory::{Author, Claim, Kind, Ledger, Memory, State};
use crate::domain::privacy::Approvals;
use crate::pipeline::gate::Gate;
use crate::store::Remote;

/// A memory that a team would get if the user approved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unshared {
    pub memory: Memory,
    /// The name of the team's remote.
    pub remote: String,
    /// A hash of the text and the remote, so that an approval can't cover a later edit.
    pub version: Id,
    pub looks_personal: bool,
    /// Whether the user has declined to share it.
    pub withheld: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clearance {
    Goes,
    Waits,
    Stays,
}

/// The user's answers for one team, as they bear on one snapshot.
pub struct Team<'a> {
    remote: &'a Remote,
    snapshot: &'a FullSnapshot,
    approvals: Arc<Approvals>,
    /// The ids of the memories that the user has withheld.
    withheld: HashSet<Id>,
    /// False once its project is excluded or local-only.
    may_get_words: bool,
}

impl<'a> Team<'a> {
    pub fn new(app: &App, remote: &'a Remote, snapshot: &'a FullSnapshot) -> Result<Self> {
        let approvals = app.store.approvals()?;
        let withheld = approvals.withheld.iter().filter_map(|&claim| Some(snapshot.ledger.memory(claim)?.id)).collect();
        let gate = Gate::new(app)?;
        let may_get_words = remote.project.as_ref().is_some_and(|project| gate.may_send_from(project));
        Ok(Self { remote, snapshot, approvals, withheld, may_get_words })
    }

    pub fn clearance(&self, memory: &Memory) -> Clearance {
        if !self.could_have(memory) {
            Clearance::Stays
        } else if self.is_approved(memory) {
            Clearance::Goes
        } else if self.withheld.contains(&memory.id) {
            Clearance::Stays
        } else {
            Clearance::Waits
        }
    }

    /// The memories that are not approved for the team, oldest first, including the withheld ones.
    pub fn unshared(&self) -> Vec<Unshared> {
        let ledger = &self.snapshot.ledger;
        // Whatever its state, a memory that the team has a part of would otherwise differ from theirs for good.
        let theirs = self.snapshot.records.claims().filter(|claim| matches!(claim.author, Author::Teammate(_)));
        let shared = theirs.map(|claim| claim.id).chain(self.approvals.approved.keys().copied());
        let mut matters = shareable(ledger);
        matters.extend(shared.filter_map(|claim| Some(ledger.memory(claim)?.id)));
        let memories = self.snapshot.ledger.memories();
        let unapproved = memories
            .filter(|memory| self.could_have(memory) && matters.contains(&memory.id) && !self.is_approved(memory));
        let describe = |memory: &Memory| Unshared {
            memory: memory.clone(),
            remote: self.remote.name(),
            version: self.version(memory),
            looks_personal: looks_personal(memory),
            withheld: self.withheld.contains(&memory.id),
        };
        unapproved.map(describe).collect()
    }

    /// Approves the texts that the remote already has, such as a teammate's. Drops the approvals of forgotten memories.
    pub fn approve_what_it_has(&mut self, app: &App, shared: &Shared) -> Result<()> {
        let ledger = &self.snapshot.ledger;
        let mut words: HashMap<Id, HashSet<&String>> = HashMap::new();
        for claim in shared.claims.values() {
            if let Some(memory) = ledger.memory(claim.id) {
                words.entry(memory.id).or_default().extend(claim.tags.iter().chain(&claim.role).chain([&claim.text]));
            }
        }
        for action in shared.actions.values() {
            if let SharedChange::Edit { memory, tags, role, .. } = &action.change
                && let Some(memory) = ledger.memory(*memory)
            {
                words.entry(memory.id).or_default().extend(tags.iter().flatten().chain(role));
            }
        }
        let is_there = |memory: &&Memory| {
            let has = |word: &String| words.get(&memory.id).is_some_and(|words| words.contains(word));
            has(&memory.text.to_string()) && memory.tags.iter().chain(&memory.role).all(has)
        };
        let there = ledger.memories().filter(|memory| self.could_have(memory)).filter(is_there);
        let there: Vec<(Id, Id)> = there.map(|memory| (memory.id, self.version(memory))).collect();
        let tombstones = app.store.tombstones()?;
        let is_forgotten = |id: &Id| {
            let is_retired = || ledger.memory(*id).is_none_or(|memory| memory.state == State::Archived);
            tombstones.claims().contains(id) || (shared.forgotten.contains_key(id) && is_retired())
        };
        let change = |approvals: &mut Approvals| {
            approvals.approved.extend(there.iter().copied());
            approvals.approved.retain(|id, _| !is_forgotten(id));
        };
        let mut changed = Approvals::clone(&self.approvals);
        change(&mut changed);
        if changed != *self.approvals {
            app.store.change_approvals(change)?;
            self.approvals = app.store.approvals()?;
        }
        Ok(())
    }

    fn could_have(&self, memory: &Memory) -> bool {
        self.may_get_words
            && !memory.text.held_a_secret()
            && memory.project == self.remote.project
            && memory.kind != Kind::Preference
            && memory.author != Author::Assistant
    }

    fn is_approved(&self, memory: &Memory) -> bool {
        self.approvals.approved.get(&memory.id) == Some(&self.version(memory))
    }

    fn version(&self, memory: &Memory) -> Id {
        let (id, remote, tags) = (memory.id.to_string(), self.remote.name(), memory.tags.join(" "));
        Id::of([&*id, &*remote, &*memory.text, &*tags, memory.role.as_deref().unwrap_or("")])
    }
}

/// The memories that are worth sending to a remote that has nothing of them, and those that replaced one of these.
pub fn shareable(ledger: &Ledger) -> HashSet<Id> {
    let is_news = |memory: &&Memory| match memory.state {
        State::Active => true,
        // A candidate that has been replaced or closed since was never sure either.
        State::Superseded | State::Done => memory.confidence >= Claim::SURE,
        State::Candidate | State::Archived | State::Dropped => false,
    };
    ledger.memories().filter(is_news).flat_map(|memory| [Some(memory.id), memory.superseded_by]).flatten().collect()
}
