//! Which memories the user has let a team have, and which they have withheld.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::id::Id;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Approvals {
    /// By memory, a hash of the words that were approved and of the remote that they were approved for.
    pub approved: BTreeMap<Id, Id>,
    /// One claim of each memory that the user declined to share. An approval outranks it.
    pub withheld: BTreeSet<Id>,
}

impl Approvals {
    /// Merges in the answers of a backup or another store, for memories that have no answer here.
    pub fn add_missing(&mut self, other: Self) {
        for (memory, version) in other.approved.into_iter().filter(|(memory, _)| !self.withheld.contains(memory)) {
            self.approved.entry(memory).or_insert(version);
        }
        self.withheld.extend(other.withheld);
    }

    pub fn retain(&mut self, keeps: impl Fn(&Id) -> bool) {
        self.approved.retain(|memory, _| keeps(memory));
        self.withheld.retain(keeps);
    }
}
