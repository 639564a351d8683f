//! Which memories the user has let a team have, and which they have withheld.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::id::Id;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Approvals {
    /// By memory, a hash of the words that were approved and of the remote that they were approved for.
    pub approved: BTreeMap<Id, Id>,
    /// A claim of each memory that is not to be asked about again. An approval outranks it.
    pub withheld: BTreeSet<Id>,
}
