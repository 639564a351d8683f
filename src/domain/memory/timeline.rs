//! What happened to memories and when. It is worked out from the records, so there is no log of it to keep or erase.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::id::Id;
use crate::base::named::named_enum;
use crate::domain::memory::told::Injection;
use crate::domain::memory::{Action, Change, Claim, Ledger, Memory, Origin, Policy, Records, Relation, Shortfall};
use crate::domain::project::Scope;
use crate::redact::Redacted;

named_enum! {
    pub enum Verdict {
        Kept = "kept",
        /// Kept as a candidate.
        Held = "held",
        Merged = "merged",
        Replaced = "replaced",
        /// It withdrew or completed a memory, and put nothing in its place.
        Closed = "closed",
        Rejected = "rejected",
        Edited = "edited",
        Injected = "injected",
    }
}

/// A reference to an event, cheap enough to make for every record.
#[derive(Clone, Copy, Debug)]
pub struct EventRef<'a> {
    pub time: Timestamp,
    pub verdict: Verdict,
    subject: EventSubject<'a>,
}

#[derive(Clone, Copy, Debug)]
enum EventSubject<'a> {
    Claim(&'a Claim),
    Action(&'a Action),
    Injection(i64, &'a Injection),
}

/// One event, with all that it takes to explain it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Event {
    pub time: Timestamp,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub detail: Detail,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    Said {
        claim: Claim,
        /// The threshold that the claim itself misses, if any.
        shortfall: Option<Shortfall>,
        /// The memory that it began or repeated, as that is now.
        memory: Option<Memory>,
        closed: Vec<(Memory, Relation)>,
    },
    Did {
        action: Action,
        memory: Option<Memory>,
        /// The text that an edit gave the memory.
        wording: Option<Redacted>,
    },
    Told {
        number: i64,
        injection: Injection,
    },
}

pub struct EventLog<'a> {
    pub records: &'a Records,
    pub ledger: &'a Ledger,
    pub injections: &'a [(i64, Injection)],
    pub policy: Policy,
}

impl<'a> EventLog<'a> {
    /// All events that a scope sees, newest first.
    pub fn moments(&self, scope: &Scope) -> Vec<EventRef<'a>> {
        let sees = |memory: &Memory| scope.sees(memory.project.as_ref(), memory.role.as_deref());
        let said = self.records.claims().filter(|claim| claim.origin != Origin::Edit).filter(|claim| {
            self.ledger.memory(claim.id).map_or_else(|| scope.sees(claim.project.as_ref(), claim.role.as_deref()), sees)
        });
        let done = Action::in_force(&self.records.actions).into_iter().filter(|action| match action.change.memory() {
            Some(memory) => self.ledger.memory(memory).is_some_and(sees),
            None => scope.sees(action.change.project(), None),
        });
        let told = self.injections.iter().filter(|(_, it)| scope.sees(it.project.as_ref(), it.role.as_deref()));

        let moment = |time, verdict, subject| EventRef { time, verdict, subject };
        let mut moments: Vec<EventRef> = said
            .map(|claim| moment(claim.time, self.verdict(claim), EventSubject::Claim(claim)))
            .chain(done.map(|action| moment(action.time, Verdict::Edited, EventSubject::Action(action))))
            .chain(
                told.map(|(number, told)| moment(told.time, Verdict::Injected, EventSubject::Injection(*number, told))),
            )
            .collect();
        moments.sort_by_key(|moment| std::cmp::Reverse(moment.time));
        moments
    }

    pub fn events(&self, moments: &[EventRef]) -> Vec<Event> {
        let wordings = self.records.claims().filter(|claim| claim.origin == Origin::Edit);
        let wordings: HashMap<Id, &Redacted> = wordings.map(|claim| (claim.id, &claim.text)).collect();
        let memory = |id: Id| self.ledger.memory(id).cloned();
        let detail = |subject| match subject {
            EventSubject::Claim(claim) => Detail::Said {
                claim: Claim::clone(claim),
                shortfall: self.policy.shortfall(claim),
                memory: memory(claim.id),
                closed: self.closed(claim).iter().filter_map(|&(old, how)| Some((memory(old)?, how))).collect(),
            },
            EventSubject::Action(action) => Detail::Did {
                action: Action::clone(action),
                memory: action.change.memory().and_then(memory),
                wording: match &action.change {
                    Change::Edit { patch, .. } => patch.wording.and_then(|id| Some((*wordings.get(&id)?).clone())),
                    _ => None,
                },
            },
            EventSubject::Injection(number, injection) => {
                Detail::Told { number, injection: Injection::clone(injection) }
            }
        };
        moments
            .iter()
            .map(|&EventRef { time, verdict, subject }| Event { time, verdict, detail: detail(subject) })
            .collect()
    }

    fn verdict(&self, claim: &Claim) -> Verdict {
        let closed = self.closed(claim);
        match self.ledger.memory(claim.id) {
            Some(_) if closed.iter().any(|&(_, how)| how == Relation::Replaces) => Verdict::Replaced,
            Some(memory) if memory.id != claim.id => Verdict::Merged,
            Some(_) if self.policy.shortfall(claim).is_some() => Verdict::Held,
            Some(_) => Verdict::Kept,
            None if closed.is_empty() => Verdict::Rejected,
            None => Verdict::Closed,
        }
    }

    fn closed(&self, claim: &Claim) -> &'a [(Id, Relation)] {
        self.ledger.outcome(claim.id).map_or(&[], |outcome| &outcome.closed)
    }
}
