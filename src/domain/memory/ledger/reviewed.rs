//! Which claims have been dropped, withdrawn or confirmed. The ledger has to know that before it plays them, since
//! a dropped statement counts as never said.

use std::collections::HashSet;

use crate::base::id::{Id, IdMap};
use crate::domain::memory::{Action, Author, Change, State};

#[derive(Debug, Default)]
pub(super) struct Reviewed {
    /// Each claim that a person has dropped, with the id of the action that did.
    dropped: IdMap<Id>,
    /// The claims that a reflection has found to be junk.
    junk: HashSet<Id>,
    withdrawn: HashSet<Id>,
    confirmed: HashSet<Id>,
}

impl Reviewed {
    /// `actions` are oldest first.
    pub fn of(actions: &[&Action]) -> Self {
        let mut reviewed = Self::default();
        for action in actions {
            match action.change {
                Change::Withdraw(claim) => _ = reviewed.withdrawn.insert(claim),
                Change::Reinstate(claim) => _ = reviewed.withdrawn.remove(&claim),
                _ => {}
            }
            let Change::Edit { memory, patch } = &action.change else { continue };
            match patch.state {
                Some(State::Candidate) if patch.is_junk || action.author == Author::Assistant => {
                    _ = reviewed.junk.insert(*memory)
                }
                Some(State::Dropped) => {
                    // A teammate can name any claim, and has a say only over the one that was shared.
                    let others = patch.answers.iter().filter(|_| action.author == Author::User);
                    reviewed.dropped.extend(others.chain([memory]).map(|&claim| (claim, action.id)));
                }
                Some(_) => {
                    reviewed.junk.remove(memory);
                    if let Some(&undone) = reviewed.dropped.get(memory) {
                        reviewed.dropped.retain(|_, by| *by != undone);
                    }
                }
                None => {}
            }
            reviewed.confirmed.extend(patch.confirms.into_iter().flat_map(|wording| [wording, *memory]));
        }
        reviewed
    }

    pub fn is_dropped(&self, claim: Id) -> bool {
        self.dropped.contains_key(&claim)
    }

    pub fn is_withdrawn(&self, claim: Id) -> bool {
        self.withdrawn.contains(&claim)
    }

    pub fn is_junk(&self, claim: Id) -> bool {
        self.junk.contains(&claim)
    }

    pub fn is_confirmed(&self, claim: Id) -> bool {
        self.confirmed.contains(&claim)
    }
}
