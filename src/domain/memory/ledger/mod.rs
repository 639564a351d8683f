//! The memories that the records add up to.
//!
//! `replay` plays the records in order, and asks `decide` what each claim does. `update` finds the few that have to be
//! played again after a change. The result is a [`Ledger`], which holds no claims, and whose copies share all that
//! is the same in them.

mod actions;
mod decide;
mod entry;
mod order;
mod outcome;
mod replay;
mod reviewed;
mod update;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use self::actions::ActionIndex;
pub use self::entry::Entry;
use self::outcome::Outcome;
pub use self::update::RecordSource;
use super::{Action, Change, Memory, Policy, Records, State};
use crate::base::id::Id;
use crate::base::shared_map::SharedMap;
use crate::domain::project::{Project, Scope};
use crate::domain::vector::Vector;

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// Global memories are under `None`.
    by_project: BTreeMap<Option<Project>, Arc<ProjectEntries>>,
    by_claim: SharedMap<Arc<Entry>>,
    /// The ids of memories, by their [`origins`].
    by_origin: SharedMap<Vec<Id>>,
    outcomes: SharedMap<Outcome>,
    actions: ActionIndex,
    /// The claims and actions that were dated in the future when they were played.
    ahead: Arc<HashSet<Id>>,
}

#[derive(Clone, Debug, Default)]
struct ProjectEntries {
    /// Oldest first.
    entries: Vec<Arc<Entry>>,
    /// Goes up with each change to `entries`.
    version: u64,
}

impl Ledger {
    pub fn play(records: &Records, policy: Policy, now: Timestamp) -> Self {
        Self::default().replayed(records, policy, now, |_| None)
    }

    /// Replays all records from the start. Entries that come out unchanged are shared with this ledger.
    pub fn replayed(
        &self,
        records: &Records,
        policy: Policy,
        now: Timestamp,
        vector_of: impl Fn(Id) -> Option<Vector>,
    ) -> Self {
        let played = replay::play(records, |_| None, policy, now);
        let claims = records.claims().map(|claim| (claim.id, claim.time));
        let dated = claims.chain(records.actions.iter().map(|action| (action.id, action.time)));
        let mut ledger = Self {
            ahead: Arc::new(dated.filter(|&(_, time)| time > now).map(|(id, _)| id).collect()),
            actions: ActionIndex::default(),
            outcomes: SharedMap::default(),
            ..self.clone()
        };
        records.actions.iter().for_each(|action| ledger.actions.insert(action.clone()));
        played.outcomes.into_iter().for_each(|(claim, outcome)| ledger.outcomes.insert(claim, outcome));
        ledger.replace(self.unordered().map(|entry| entry.memory.id).collect(), played.entries, vector_of);
        ledger
    }

    /// All memories in every state, oldest first.
    pub fn memories(&self) -> impl DoubleEndedIterator<Item = &Memory> {
        self.within(None).into_iter().map(|entry| &entry.memory)
    }

    /// The memories that a scope sees, in every state, oldest first.
    pub fn entries(&self, scope: &Scope) -> impl DoubleEndedIterator<Item = &Entry> {
        let entries = self.within(scope.project.as_ref()).into_iter();
        entries.filter(|entry| scope.sees(entry.memory.project.as_ref(), entry.memory.role.as_deref()))
    }

    /// A project's own entries, or with `None` the global ones. Oldest first.
    pub fn entries_of(&self, project: Option<&Project>) -> impl Iterator<Item = &Entry> + use<'_> {
        self.by_project.get(&project.cloned()).into_iter().flat_map(|own| &own.entries).map(Arc::as_ref)
    }

    /// A number that changes whenever [`Ledger::entries_of`] does for this project.
    pub fn version_of(&self, project: Option<&Project>) -> u64 {
        self.by_project.get(&project.cloned()).map_or(0, |own| own.version)
    }

    /// The projects that have a memory.
    pub fn projects(&self) -> impl Iterator<Item = &Project> {
        self.by_project.iter().filter(|(_, own)| !own.entries.is_empty()).filter_map(|(project, _)| project.as_ref())
    }

    /// How many memories there are, in every state.
    pub fn len(&self) -> usize {
        self.by_project.values().map(|own| own.entries.len()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn count(&self, state: State) -> usize {
        self.unordered().filter(|entry| entry.memory.state == state).count()
    }

    /// The entry that a claim is part of. An id thus keeps working when an earlier source turns up.
    pub fn entry(&self, claim: Id) -> Option<&Entry> {
        self.by_claim.get(claim).map(Arc::as_ref)
    }

    pub fn memory(&self, claim: Id) -> Option<&Memory> {
        self.entry(claim).map(|entry| &entry.memory)
    }

    /// The memories of the claims whose ids share their first `bits` bits with `id`. `bits` is at least 8.
    pub fn memories_starting(&self, id: Id, bits: u32) -> impl Iterator<Item = &Memory> {
        self.by_claim.starting(id, bits).map(|entry| &entry.memory)
    }

    /// The memories that were said in a conversation, oldest first.
    pub fn said_in(&self, session: &str) -> Vec<&Entry> {
        self.with_origin(session_key(session))
    }

    /// The memories that had an earlier wording in this project (or globally, for `None`), and are elsewhere now.
    pub fn moved_from(&self, project: Option<&Project>) -> Vec<&Entry> {
        self.with_origin(project_key(project))
    }

    /// The claims that are part of one memory, in the order of their ids.
    pub fn claims_of(&self, memory: Id) -> Vec<Id> {
        self.entry(memory).map(|entry| entry.claims.to_vec()).unwrap_or_default()
    }

    /// The claim whose words, and so whose vector, a memory has now.
    pub fn wording(&self, memory: Id) -> Option<Id> {
        self.entry(memory).map(|entry| entry.wording)
    }

    /// Whether a reflection marked the memory as junk, and it has not been restored since.
    pub fn is_dropped(&self, memory: Id) -> bool {
        self.entry(memory).is_some_and(|entry| entry.is_junk && entry.memory.state == State::Candidate)
    }

    /// `None` for a claim that affected no memory.
    pub fn outcome(&self, claim: Id) -> Option<&Outcome> {
        self.outcomes.get(claim)
    }

    /// In no order.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.actions.all()
    }

    pub fn has_action(&self, id: Id) -> bool {
        self.actions.get(id).is_some()
    }

    /// The edits of a memory, oldest first.
    pub fn edits_of(&self, entry: &Entry) -> Vec<&Action> {
        let of_claim = |&claim: &Id| self.actions.naming(claim).filter(move |it| it.change.memory() == Some(claim));
        let mut edits = Action::in_force(entry.claims.iter().flat_map(of_claim));
        edits.sort_by_key(|action| (action.time, action.id));
        edits.dedup_by_key(|action| action.id);
        edits
    }

    /// The latest action that ended or resumed the project.
    pub fn last_action_on(&self, project: &Project) -> Option<&Action> {
        let about_it = self.actions.on_projects().filter(|action| action.change.project() == Some(project));
        about_it.max_by_key(|action| (action.time, action.id))
    }

    /// When a project was ended, unless it has been resumed since.
    pub fn end_of(&self, project: &Project) -> Option<Timestamp> {
        self.last_action_on(project).filter(|last| matches!(last.change, Change::EndProject(_))).map(|last| last.time)
    }

    fn unordered(&self) -> impl Iterator<Item = &Entry> {
        self.by_project.values().flat_map(|own| &own.entries).map(Arc::as_ref)
    }

    /// A project's entries with those that hold everywhere, or with `None` all.
    fn within(&self, project: Option<&Project>) -> Vec<&Entry> {
        let mut entries: Vec<&Entry> = match project {
            Some(_) => self.entries_of(None).chain(self.entries_of(project)).collect(),
            None => self.unordered().collect(),
        };
        entries.sort_by_key(|entry| entry.began);
        entries
    }

    fn with_origin(&self, key: Id) -> Vec<&Entry> {
        let mut entries: Vec<&Entry> =
            self.by_origin.get(key).into_iter().flatten().filter_map(|&memory| self.entry(memory)).collect();
        entries.sort_by_key(|entry| entry.began);
        entries
    }

    /// Replaces the entries of the `old` memories with `new`. Unchanged entries are kept, so they stay shared.
    fn replace(&mut self, mut old: HashSet<Id>, mut new: Vec<Entry>, vector_of: impl Fn(Id) -> Option<Vector>) {
        new.iter_mut().for_each(|entry| entry.vector = vector_of(entry.wording));
        new.retain(|entry| self.entry(entry.memory.id) != Some(entry) || !old.remove(&entry.memory.id));
        let gone: Vec<Arc<Entry>> = old.iter().filter_map(|&memory| self.by_claim.get(memory).cloned()).collect();
        for entry in gone {
            entry.claims.iter().for_each(|&claim| _ = self.by_claim.remove(claim));
            origins(&entry).into_iter().for_each(|key| self.by_origin.take_from(key, entry.memory.id));
            let entries = self.change_entries_of(&entry.memory.project);
            entries.remove(entries.partition_point(|other| other.began < entry.began));
        }
        for entry in new.into_iter().map(Arc::new) {
            entry.claims.iter().for_each(|&claim| self.by_claim.insert(claim, entry.clone()));
            origins(&entry).into_iter().for_each(|key| self.by_origin.add_to(key, entry.memory.id));
            let entries = self.change_entries_of(&entry.memory.project);
            entries.insert(entries.partition_point(|other| other.began < entry.began), entry);
        }
    }

    fn change_entries_of(&mut self, project: &Option<Project>) -> &mut Vec<Arc<Entry>> {
        let own = Arc::make_mut(self.by_project.entry(project.clone()).or_default());
        own.version += 1;
        &mut own.entries
    }
}

/// The conversations that a memory was said in, and the projects that it has left.
fn origins(entry: &Entry) -> HashSet<Id> {
    let left = entry.other_wordings.iter().filter(|wording| wording.project != entry.memory.project);
    let sessions = entry.memory.sources.iter().map(|source| session_key(&source.session));
    sessions.chain(left.map(|wording| project_key(wording.project.as_ref()))).collect()
}

fn session_key(session: &str) -> Id {
    Id::of(["session", session])
}

fn project_key(project: Option<&Project>) -> Id {
    Id::of(["project", project.map_or("", Project::as_str)])
}
