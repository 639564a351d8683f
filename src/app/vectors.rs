//! Keeps the index of claims' vectors in step with the store.

use anyhow::Result;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::base::id::Id;
use crate::domain::vector::VectorIndex;
use crate::store::{ChangeCursor, Store};

#[derive(Default)]
pub struct ClaimVectors(Mutex<Followed>);

#[derive(Default)]
struct Followed {
    index: VectorIndex,
    cursor: ChangeCursor,
    model: Option<Id>,
}

impl ClaimVectors {
    /// The index as of the last commit.
    pub fn current(&self, store: &Store) -> Result<MappedMutexGuard<'_, VectorIndex>> {
        // Locked first, so that the index is never ahead of our view of the store.
        let mut followed = self.0.lock();
        store.read(|store| {
            let model = store.vector_model()?;
            if model != followed.model {
                *followed = Followed { model, ..Followed::default() };
            }
            let changed = store.changed_since(followed.cursor)?;
            let mut gone = changed.clone().unwrap_or_else(|| followed.index.claims().collect());
            store.scan_claim_vectors(changed.as_ref(), |claim, project, vector| {
                gone.remove(&claim);
                followed.index.insert(claim, project, vector);
            })?;
            gone.into_iter().for_each(|claim| followed.index.remove(claim));
            store.last_change().map(|cursor| followed.cursor = cursor)
        })?;
        Ok(MutexGuard::map(followed, |followed| &mut followed.index))
    }
}
