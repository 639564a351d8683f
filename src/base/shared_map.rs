//! A map that is cheap to copy: copies share its parts, and a change copies only the part that it falls in.

use std::sync::Arc;

use super::id::{Id, IdMap};

/// Ids are hashes, so their first bits spread them evenly over the parts.
const PART_BITS: u32 = 8;

#[derive(Clone, Debug)]
pub struct SharedMap<Value>(Box<[Arc<IdMap<Value>>]>);

impl<Value> Default for SharedMap<Value> {
    fn default() -> Self {
        Self(std::iter::repeat_n(Arc::default(), 1 << PART_BITS).collect())
    }
}

impl<Value: Clone> SharedMap<Value> {
    pub fn get(&self, id: Id) -> Option<&Value> {
        self.0[part_of(id)].get(&id)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().flat_map(|part| part.values())
    }

    /// The values whose ids share their first `bits` bits with `id`. `bits` is at least 8.
    pub fn starting(&self, id: Id, bits: u32) -> impl Iterator<Item = &Value> {
        let part = self.0[part_of(id)].iter();
        part.filter(move |(other, _)| (other.0 ^ id.0).leading_zeros() >= bits).map(|(_, value)| value)
    }

    pub fn insert(&mut self, id: Id, value: Value) {
        self.part_to_change(id).insert(id, value);
    }

    pub fn remove(&mut self, id: Id) -> Option<Value> {
        self.get(id)?;
        self.part_to_change(id).remove(&id)
    }

    fn part_to_change(&mut self, id: Id) -> &mut IdMap<Value> {
        Arc::make_mut(&mut self.0[part_of(id)])
    }
}

impl SharedMap<Vec<Id>> {
    pub fn add_to(&mut self, list: Id, item: Id) {
        self.part_to_change(list).entry(list).or_default().push(item);
    }

    pub fn take_from(&mut self, list: Id, item: Id) {
        let mut items = self.remove(list).unwrap_or_default();
        items.retain(|&other| other != item);
        if !items.is_empty() {
            self.insert(list, items);
        }
    }
}

fn part_of(id: Id) -> usize {
    (id.0 >> (u64::BITS - PART_BITS)) as usize
}
