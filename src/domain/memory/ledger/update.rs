//! Updates the ledger after some records change, without replaying them all.
//!
//! A claim's outcome depends only on the claim, its links, and the linked memories as they stood when it was said. So a
//! changed claim is decided again among only those memories, which are rebuilt from the stored outcomes of their own
//! claims. If that alters a memory, the later claims linked to it are decided again too, until nothing more changes.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;

use super::actions::claims_named_by;
use super::replay::{self, Played};
use super::{Ledger, Outcome};
use crate::base::id::{Id, IdMap};
use crate::domain::memory::{Action, Claim, Link, Policy, Records};
use crate::domain::vector::Vector;

/// A change that still spreads after this many rounds is left to a replay from the start.
const MAX_ROUNDS: usize = 12;

/// The records as they are now.
pub trait RecordSource {
    fn claim(&self, id: Id) -> Result<Option<Claim>>;
    fn action(&self, id: Id) -> Result<Option<Action>>;
    /// A claim's links with earlier claims.
    fn links_to_earlier(&self, later: Id) -> Result<Vec<Link>>;
    /// The later claims that are linked with `earlier`.
    fn linked_later(&self, earlier: Id) -> Result<Vec<Id>>;
    fn redated(&self) -> Result<IdMap<Timestamp>>;
}

impl Ledger {
    /// The ledger after these claims and actions were added, changed or deleted. A changed link counts as a change to
    /// its later claim. With `ages`, every memory is also brought up to the present.
    ///
    /// `None` if all has to be played from the start, as when a wrong date is involved.
    pub fn updated(
        &self,
        (changed, ages): (HashSet<Id>, bool),
        source: &impl RecordSource,
        (policy, now): (Policy, Timestamp),
        vector_of: impl Fn(Id) -> Option<Vector>,
    ) -> Result<Option<Self>> {
        let mut update = Update::new(self.clone(), source);
        let changed = update.take_in(changed)?;
        if ages {
            let ageing = self.unordered().filter(|entry| entry.may_age()).map(|entry| entry.memory.id);
            update.load_memories_of(ageing.chain(self.ahead.iter().copied()).collect())?;
        }
        let (mut reopened, redated) = (changed.clone(), source.redated()?);
        for _ in 0..MAX_ROUNDS {
            update.reopen(reopened)?;
            let records = update.records();
            let claims = records.claims().map(|claim| claim.time);
            if claims.chain(records.actions.iter().map(|action| action.time)).any(|time| time > now)
                || (update.seen.iter().chain(records.actions.iter().map(|action| &action.id)))
                    .any(|id| redated.contains_key(id) || self.ahead.contains(id))
            {
                break;
            }
            let settled = |claim| self.outcome(claim).filter(|_| !update.open.contains(&claim));
            let played = replay::play(&records, settled, policy, now);
            reopened = update.affected(&changed, &played)?;
            if reopened.is_empty() {
                return Ok(Some(update.finish(played, vector_of)));
            }
        }
        Ok(None)
    }
}

struct Update<'a, Source> {
    /// The old ledger, with only its actions updated.
    ledger: Ledger,
    source: &'a Source,
    /// The claims to decide again, and their links.
    open: HashSet<Id>,
    links: Vec<Link>,
    /// The memories to rebuild.
    memories: HashSet<Id>,
    /// The claims whose memories and actions are played.
    seen: HashSet<Id>,
    /// The `seen` claims, and the claims that closed their memories.
    claims: IdMap<Claim>,
    /// For each claim, the time from which the later claims linked to it have been reopened.
    followed: IdMap<Timestamp>,
}

impl<'a, Source: RecordSource> Update<'a, Source> {
    fn new(ledger: Ledger, source: &'a Source) -> Self {
        let (open, links, memories, seen, claims, followed) = Default::default();
        Self { ledger, source, open, links, memories, seen, claims, followed }
    }

    /// Applies the changed actions to the ledger. Returns `changed` plus every claim that those actions affect.
    fn take_in(&mut self, mut changed: HashSet<Id>) -> Result<HashSet<Id>> {
        let mut in_projects = HashSet::new();
        for id in changed.clone() {
            let (old, new) = (self.ledger.actions.remove(id), self.source.action(id)?);
            for action in old.as_deref().into_iter().chain(&new) {
                changed.extend(claims_named_by(action));
                let own = action.change.project().into_iter().flat_map(|it| self.ledger.entries_of(Some(it)));
                in_projects.extend(own.map(|entry| entry.memory.id));
            }
            new.into_iter().for_each(|action| self.ledger.actions.insert(action));
        }
        self.ledger.actions.add_named_with(&mut changed);
        self.load_memories_of(in_projects)?;
        Ok(changed)
    }

    fn reopen(&mut self, claims: HashSet<Id>) -> Result<()> {
        let mut needed = claims.clone();
        for claim in claims {
            let links = self.source.links_to_earlier(claim)?;
            needed.extend(links.iter().map(|link| link.earlier));
            needed.extend(self.ledger.outcome(claim).into_iter().flat_map(altered_by));
            self.links.extend(links);
            self.open.insert(claim);
        }
        self.load_memories_of(needed)
    }

    /// Loads every record that is needed to rebuild the memories of these claims.
    fn load_memories_of(&mut self, mut claims: HashSet<Id>) -> Result<()> {
        while !claims.is_empty() {
            self.ledger.actions.add_named_with(&mut claims);
            for claim in std::mem::take(&mut claims).into_iter().filter(|&claim| self.seen.insert(claim)) {
                let mut wanted = vec![claim];
                if let Some(entry) = self.ledger.entry(claim).filter(|entry| self.memories.insert(entry.memory.id)) {
                    claims.extend(&entry.claims);
                    wanted.extend(entry.closers.iter().map(|closer| closer.claim));
                }
                for id in wanted {
                    if !self.claims.contains_key(&id) {
                        self.claims.extend(self.source.claim(id)?.map(|claim| (id, claim)));
                    }
                }
            }
        }
        Ok(())
    }

    fn records(&self) -> Records {
        let actions = &self.ledger.actions;
        let actions = self.seen.iter().flat_map(|&claim| actions.naming(claim)).chain(actions.on_projects());
        let actions: IdMap<&Action> = actions.map(|action| (action.id, action)).collect();
        // A claim that had no outcome is left out, unless it is being decided again.
        let counts = |claim: &&Claim| {
            self.open.contains(&claim.id) || self.ledger.outcome(claim.id).is_some() || !claim.is_played()
        };
        let mut records = Records {
            claims: self.claims.values().filter(counts).cloned().collect(),
            links: self.links.clone(),
            actions: actions.into_values().cloned().collect(),
            redated: IdMap::default(),
        };
        records.unlink_retired_claims();
        records
    }

    /// The claims to reopen: those not open yet whose outcome depended on a memory that has now changed.
    fn affected(&mut self, changed: &HashSet<Id>, played: &Played) -> Result<HashSet<Id>> {
        let mut altered: IdMap<Timestamp> = IdMap::default();
        for claim in &self.open {
            let outcomes = [self.ledger.outcome(*claim), played.outcomes.get(claim)];
            for outcome in outcomes.iter().flatten().filter(|_| changed.contains(claim) || outcomes[0] != outcomes[1]) {
                for memory in altered_by(outcome) {
                    let since = altered.entry(memory).or_insert(outcome.place);
                    *since = outcome.place.min(*since);
                }
            }
        }
        let before = altered.keys().filter_map(|&memory| self.ledger.entry(memory));
        let mut affected = HashSet::new();
        for entry in before.chain(&played.entries) {
            let Some(&since) = altered.get(&entry.memory.id) else { continue };
            for &member in &entry.claims {
                if self.followed.get(&member).is_some_and(|&known| known <= since) {
                    continue;
                }
                self.followed.insert(member, since);
                let is_later = |later: &Id| self.ledger.outcome(*later).is_none_or(|outcome| outcome.place >= since);
                affected.extend(self.source.linked_later(member)?.into_iter().filter(is_later));
            }
        }
        Ok(&affected - &self.open)
    }

    fn finish(mut self, mut played: Played, vector_of: impl Fn(Id) -> Option<Vector>) -> Ledger {
        // The other entries come from claims that were loaded only because they closed a memory.
        played.entries.retain(|entry| self.memories.contains(&entry.memory.id) || self.open.contains(&entry.memory.id));
        for claim in self.open {
            match played.outcomes.remove(&claim) {
                Some(outcome) => self.ledger.outcomes.insert(claim, outcome),
                None => _ = self.ledger.outcomes.remove(claim),
            }
        }
        self.ledger.replace(self.memories, played.entries, vector_of);
        self.ledger
    }
}

fn altered_by(outcome: &Outcome) -> impl Iterator<Item = Id> {
    outcome.memory.into_iter().chain(outcome.closed.iter().map(|&(memory, _)| memory))
}
