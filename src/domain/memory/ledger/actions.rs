//! The user's actions, arranged to find those that bear on a claim.

use std::collections::HashSet;
use std::sync::Arc;

use crate::base::id::Id;
use crate::base::shared_map::SharedMap;
use crate::domain::memory::{Action, Change};

#[derive(Clone, Debug, Default)]
pub(super) struct ActionIndex {
    by_id: SharedMap<Arc<Action>>,
    by_claim: SharedMap<Vec<Id>>,
    /// The ends and resumptions of projects.
    on_projects: Arc<Vec<Arc<Action>>>,
}

impl ActionIndex {
    pub fn insert(&mut self, action: Action) {
        let action = Arc::new(action);
        claims_named_by(&action).for_each(|claim| self.by_claim.add_to(claim, action.id));
        if action.change.project().is_some() {
            Arc::make_mut(&mut self.on_projects).push(action.clone());
        }
        self.by_id.insert(action.id, action);
    }

    pub fn remove(&mut self, id: Id) -> Option<Arc<Action>> {
        let action = self.by_id.remove(id)?;
        claims_named_by(&action).for_each(|claim| self.by_claim.take_from(claim, id));
        if action.change.project().is_some() {
            Arc::make_mut(&mut self.on_projects).retain(|other| other.id != id);
        }
        Some(action)
    }

    pub fn get(&self, id: Id) -> Option<&Action> {
        self.by_id.get(id).map(Arc::as_ref)
    }

    pub fn all(&self) -> impl Iterator<Item = &Action> {
        self.by_id.values().map(Arc::as_ref)
    }

    pub fn on_projects(&self) -> impl Iterator<Item = &Action> {
        self.on_projects.iter().map(Arc::as_ref)
    }

    pub fn naming(&self, claim: Id) -> impl Iterator<Item = &Action> {
        self.by_claim.get(claim).into_iter().flatten().filter_map(|&id| self.get(id))
    }

    /// Adds, transitively, every claim that an action names together with one of `claims`.
    pub fn add_named_with(&self, claims: &mut HashSet<Id>) {
        let (mut waiting, mut seen) = (Vec::from_iter(claims.iter().copied()), HashSet::new());
        while let Some(claim) = waiting.pop() {
            let named = self.naming(claim).filter(|action| seen.insert(action.id)).flat_map(claims_named_by);
            waiting.extend(named.filter(|&other| claims.insert(other)));
        }
    }
}

pub(super) fn claims_named_by(action: &Action) -> impl Iterator<Item = Id> + use<> {
    let wording = match &action.change {
        Change::Edit { patch, .. } => patch.wording,
        _ => None,
    };
    action
        .change
        .memory()
        .or(action.change.rewound_claim())
        .into_iter()
        .chain(wording)
        .chain(action.change.reviewed_claims())
}
