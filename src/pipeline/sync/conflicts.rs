//! Conflicts: a teammate's changes to someone's memory, which that person has not answered yet.
//!
//! They are worked out from the records. An answer is an action that names the claims and actions that it answers, so
//! nothing else, such as a later edit, closes a conflict.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::app::snapshot::FullSnapshot;
use crate::base::clock;
use crate::base::id::Id;
use crate::base::named::named_enum;
use crate::domain::memory::{Action, Author, Change, Claim, Ledger, Memory, Patch, Policy, Records, State};
use crate::pipeline::distil::direct::Correction;

named_enum! {
    pub enum ConflictKind {
        /// `later` is another memory, which has taken the place of `earlier`.
        Replaced = "replaced",
        /// A teammate edited, withdrew or closed the memory: `earlier` is how it was, and `later` how it is.
        Changed = "changed",
        /// A teammate forgot it. It is off the remote, and archived here.
        Forgotten = "forgotten",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conflict {
    pub kind: ConflictKind,
    pub by: Author,
    pub earlier: Memory,
    pub later: Memory,
    /// The claims and actions that an answer has to name.
    #[serde(skip)]
    pub causes: Vec<Id>,
}

/// As [`open`], but reads the records only if some are a teammate's.
pub fn open_in(app: &App) -> Result<Vec<Conflict>> {
    let has_teammates = app.store.read(|store| store.has_teammates_records())?;
    Ok(if has_teammates { open(&app.full_snapshot()?, app.config().policy()) } else { Vec::new() })
}

/// The open conflicts, at most one for each memory, oldest first.
pub fn open(snapshot: &FullSnapshot, policy: Policy) -> Vec<Conflict> {
    let disputes = Disputes::new(snapshot);
    let mut by_memory: BTreeMap<_, Conflict> = BTreeMap::new();
    for conflict in disputes.by_actions(policy).into_iter().chain(disputes.by_claims()) {
        by_memory.insert((conflict.earlier.first_seen, conflict.earlier.id), conflict);
    }
    by_memory.into_values().collect()
}

struct Disputes<'a> {
    snapshot: &'a FullSnapshot,
    /// The memories that the user has said or reworded.
    own: HashSet<Id>,
    /// The edits of each memory.
    edits: HashMap<Id, Vec<(&'a Action, &'a Patch)>>,
}

impl<'a> Disputes<'a> {
    fn new(snapshot: &'a FullSnapshot) -> Self {
        let said = snapshot.records.claims().filter(|claim| !is_teammate(&claim.author));
        let own = said.filter_map(|claim| Some(snapshot.ledger.memory(claim.id)?.id)).collect();
        let mut edits: HashMap<Id, Vec<_>> = HashMap::new();
        for action in Action::in_force(&snapshot.records.actions) {
            if let Change::Edit { memory, patch } = &action.change
                && let Some(memory) = snapshot.ledger.memory(*memory)
            {
                edits.entry(memory.id).or_default().push((action, patch));
            }
        }
        Self { snapshot, own, edits }
    }

    /// Memories that somebody else's statement has closed.
    fn by_claims(&self) -> Vec<Conflict> {
        let ledger = &self.snapshot.ledger;
        let mut closers: HashMap<Id, &Claim> = HashMap::new();
        for claim in self.snapshot.records.claims() {
            for &(old, _) in ledger.outcome(claim.id).into_iter().flat_map(|outcome| &outcome.closed) {
                let last = closers.entry(old).or_insert(claim);
                *last = std::cmp::max_by_key(*last, claim, |claim| (claim.time, claim.id));
            }
        }
        closers.into_iter().filter_map(|(old, claim)| self.closed_by(ledger.memory(old)?, claim)).collect()
    }

    fn closed_by(&self, old: &Memory, claim: &Claim) -> Option<Conflict> {
        let ledger = &self.snapshot.ledger;
        let values = std::iter::successors(ledger.memory(claim.id), |value| ledger.memory(value.superseded_by?));
        let newest = values.take(ledger.len()).last().filter(|newest| newest.id != old.id);
        let is_disputed = if self.own.contains(&old.id) {
            is_teammate(&claim.author) && newest.is_none_or(|newest| !self.own.contains(&newest.id))
        } else {
            old.author != claim.author && newest.is_some_and(|newest| newest.state == State::Active)
        };
        let is_open = is_disputed
            && matches!(old.state, State::Superseded | State::Done)
            && !self.is_answered(old, claim.id)
            && !newest.is_some_and(|newest| self.is_answered_in_format_1(old, newest, claim.time));
        let (kind, earlier, later) = match newest {
            Some(newest) => (ConflictKind::Replaced, old.clone(), newest.clone()),
            None => (ConflictKind::Changed, Memory { state: State::Active, ..old.clone() }, old.clone()),
        };
        is_open.then(|| Conflict { kind, by: claim.author.clone(), earlier, later, causes: vec![claim.id] })
    }

    /// The user's memories that a teammate's unanswered actions have changed.
    fn by_actions(&self, policy: Policy) -> Vec<Conflict> {
        let (records, ledger) = (&self.snapshot.records, &self.snapshot.ledger);
        let touched = self.own.iter().filter_map(|&id| ledger.memory(id)).map(|it| (it, self.unanswered_actions(it)));
        let touched: Vec<(&Memory, Vec<&Action>)> = touched.filter(|(_, actions)| !actions.is_empty()).collect();
        if touched.is_empty() {
            return Vec::new();
        }
        let theirs: HashSet<Id> = touched.iter().flat_map(|(_, actions)| actions).map(|action| action.id).collect();
        let actions = records.actions.iter().filter(|action| !theirs.contains(&action.id)).cloned().collect();
        let without = Records {
            claims: records.claims.clone(),
            links: records.links.clone(),
            actions,
            redated: records.redated.clone(),
        };
        let before = Ledger::play(&without, policy, clock::now());
        let conflict = |(later, actions): (&Memory, Vec<&Action>)| {
            let earlier = before.memory(later.id).filter(|earlier| earlier.state.is_open() || later.state.is_open())?;
            let is_forgotten = actions.iter().any(|action| action.retired_claim().is_some());
            (Correction::between(later, earlier) != Correction::default()).then(|| Conflict {
                kind: if is_forgotten { ConflictKind::Forgotten } else { ConflictKind::Changed },
                by: actions.iter().max_by_key(|action| action.time).map(|it| it.author.clone()).unwrap_or_default(),
                earlier: Memory { id: later.id, ..earlier.clone() },
                later: later.clone(),
                causes: actions.iter().map(|action| action.id).collect(),
            })
        };
        touched.into_iter().filter_map(conflict).collect()
    }

    fn unanswered_actions(&self, memory: &Memory) -> Vec<&'a Action> {
        // A teammate's answer that keeps the memory active is no conflict.
        let upholds = |patch: &Patch| {
            !patch.answers.is_empty()
                && *patch == Patch { state: Some(State::Active), answers: patch.answers.clone(), ..Patch::default() }
        };
        let theirs = self.edits_of(memory).filter(|(action, patch)| is_teammate(&action.author) && !upholds(patch));
        theirs.map(|(action, _)| action).filter(|action| !self.is_answered(memory, action.id)).collect()
    }

    fn is_answered(&self, memory: &Memory, cause: Id) -> bool {
        self.edits_of(memory).any(|(action, patch)| patch.answers.contains(&cause) && self.may_answer(action, memory))
    }

    /// An answer in store format 1 names no causes, and sets the states of both memories at one moment.
    fn is_answered_in_format_1(&self, earlier: &Memory, later: &Memory, since: Timestamp) -> bool {
        let sets_state = |(action, patch): &(&Action, &Patch)| patch.state.is_some() && action.time > since;
        let mut answers = self.edits_of(earlier).filter(sets_state).filter(|(it, _)| self.may_answer(it, earlier));
        answers.any(|(first, _)| self.edits_of(later).filter(sets_state).any(|(second, _)| second.time == first.time))
    }

    /// Only the user answers for their own memory.
    fn may_answer(&self, action: &Action, memory: &Memory) -> bool {
        !(self.own.contains(&memory.id) && is_teammate(&action.author))
    }

    fn edits_of(&self, memory: &Memory) -> impl Iterator<Item = (&'a Action, &'a Patch)> {
        self.edits.get(&memory.id).into_iter().flatten().copied()
    }
}

fn is_teammate(author: &Author) -> bool {
    matches!(author, Author::Teammate(_))
}
