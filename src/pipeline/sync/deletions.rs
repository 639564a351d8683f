//! Works out what a remote must no longer hold.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::git::FileChanges;
use super::outgoing::Outgoing;
use super::shared::{self, Forgotten, SharedAction, SharedChange, SharedClaim, SharedRecord};
use crate::base::clock;
use crate::base::id::{Id, IdMap};
use crate::domain::memory::Claim;
use crate::domain::privacy::Tombstone;

impl Outgoing<'_> {
    /// Deletes what has been forgotten, here or by anyone, and returns those claims and actions.
    pub(super) fn delete(&self, changes: &mut FileChanges) -> Result<BTreeSet<Id>> {
        let mut new: BTreeMap<Id, Forgotten> = BTreeMap::new();
        let tombstones = self.tombstones_elsewhere.iter().flat_map(|all| all.all()).chain(self.tombstones.all());
        for forgotten in
            self.unnamed_to_delete()?.into_iter().chain(tombstones.flat_map(|tombstone| self.named_by(tombstone)))
        {
            if !self.shared.forgotten.contains_key(&forgotten.id) {
                new.insert(forgotten.id, forgotten);
            }
        }
        new.values().try_for_each(|forgotten| shared::add(changes, forgotten))?;

        let gone: BTreeSet<Id> = self.shared.forgotten.keys().chain(new.keys()).copied().collect();
        let names_gone = |action: &&SharedAction| match action.change {
            SharedChange::Edit { memory, wording, .. } => {
                wording.into_iter().chain([memory, action.id]).any(|id| gone.contains(&id))
            }
            _ => false,
        };
        let claims = self.shared.claims.values().filter(|claim| gone.contains(&claim.id)).map(SharedRecord::path);
        let links =
            self.shared.links.values().filter(|link| gone.contains(&link.earlier) || gone.contains(&link.later));
        let actions = self.shared.actions.values().filter(names_gone).map(SharedRecord::path);
        changes.extend(claims.chain(links.map(SharedRecord::path)).chain(actions).map(|path| (path, None)));
        Ok(gone)
    }

    fn named_by(&self, tombstone: &Tombstone) -> Vec<Forgotten> {
        let (is_team, purged, undone) = (self.team.is_some(), tombstone.is_of_a_purge(), tombstone.is_undo);
        // Leaving a project must not wipe what its team knows.
        if tombstone.is_move || (is_team && purged) {
            return Vec::new();
        }
        let is_there = |id: &&Id| self.shared.claims.contains_key(id) || self.shared.actions.contains_key(id);
        let records = tombstone.claims.iter().filter(is_there).map(|&id| (id, None));
        let topic = tombstone.topic.filter(|_| !is_team && tombstone.project.is_none());
        let forgotten = |(id, topic)| Forgotten { topic, purged, undone, time: tombstone.time, ..self.forgotten(id) };
        records.chain(topic.map(|topic| (tombstone.id, Some(topic)))).map(forgotten).collect()
    }

    /// The user's claims to take off the remote though no tombstone names them: those with a secret that was found
    /// after they were sent, and those with a forgotten topic that this copy no longer had.
    fn unnamed_to_delete(&self) -> Result<Vec<Forgotten>> {
        let (secrets, held) = (self.app.store.known_secrets()?, self.snapshot.records.claims());
        let held: IdMap<&Claim> = held.map(|claim| (claim.id, claim)).collect();
        let is_unfit = |claim: &&SharedClaim| match held.get(&claim.id) {
            Some(ours) => ours.text.held_a_secret(),
            None => {
                let project = self.places.project(&claim.place, claim.first_commit.as_ref()).ok().flatten();
                secrets.are_in(&claim.text) || self.tombstones.mention(&claim.text, project.as_ref(), claim.time)
            }
        };
        let own = self.shared.claims.values().filter(|claim| self.team.is_none() || claim.by == self.by);
        Ok(own.filter(is_unfit).map(|claim| self.forgotten(claim.id)).collect())
    }

    fn forgotten(&self, id: Id) -> Forgotten {
        Forgotten { id, time: clock::now(), by: self.by.to_owned(), topic: None, purged: false, undone: false }
    }
}
