//! The order in which claims and actions are played, which is that of their dates unless a clock was wrong.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use crate::base::id::{Id, IdMap};
use crate::domain::memory::{Claim, Records};

/// Corrects the replay time of records that are dated in the future.
pub(super) struct PlayOrder {
    corrected: IdMap<Timestamp>,
    now: Timestamp,
}

impl PlayOrder {
    pub fn new(records: &Records, now: Timestamp) -> Self {
        let mut order = Self { corrected: records.redated.clone(), now };
        let mut misdated: Vec<&Claim> =
            records.claims().filter(|claim| claim.time > now || records.redated.contains_key(&claim.id)).collect();
        if misdated.is_empty() {
            return order;
        }
        // Another machine may have linked a later claim to this one before it arrived here. It must stay the earlier.
        let times: IdMap<Timestamp> = records.claims().map(|claim| (claim.id, claim.time)).collect();
        let mut answers: IdMap<Vec<(Id, Timestamp)>> = IdMap::default();
        for link in &records.links {
            answers.entry(link.earlier).or_default().extend(times.get(&link.later).map(|&time| (link.later, time)));
        }
        for (memory, action) in records.actions.iter().filter_map(|action| Some((action.change.memory()?, action))) {
            answers.entry(memory).or_default().push((action.id, action.time));
        }
        misdated.sort_by_key(|claim| Reverse(order.place(claim.id, claim.time)));
        for claim in misdated {
            let first_answer =
                answers.get(&claim.id).into_iter().flatten().map(|&(id, time)| order.place(id, time)).min();
            if let Some(answered) = first_answer.filter(|&answered| answered <= order.place(claim.id, claim.time)) {
                order
                    .corrected
                    .insert(claim.id, answered.checked_sub(SignedDuration::from_nanos(1)).unwrap_or(answered));
            }
        }
        order
    }

    /// When the claim or action with this id and date is played.
    pub fn place(&self, id: Id, time: Timestamp) -> Timestamp {
        self.corrected.get(&id).copied().unwrap_or(time)
    }

    /// The date to show and to age by: the record's own, unless that is in the future.
    pub fn date(&self, id: Id, time: Timestamp) -> Timestamp {
        if time > self.now { self.place(id, time) } else { time }
    }
}
