//! The memories as they stand, kept in memory and brought up to date with each change.

use std::ops::Deref;
use std::sync::Arc;

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};

use crate::base::error::ErrorKind;
use crate::base::id::Id;
use crate::domain::memory::{Action, Author, Change, Ledger, Memory, Policy, Records};
use crate::domain::vector::Vector;
use crate::store::{ChangeCursor, Reader};

/// Memories age without any change to the store, so a snapshot does too.
const MAX_AGE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug)]
pub struct Snapshot {
    pub ledger: Ledger,
    pub revision: i64,
    cursor: ChangeCursor,
    policy: Policy,
    /// When ageing was last applied to all memories.
    aged: Timestamp,
}

/// A snapshot with the records that it was derived from. Reading them takes time in proportion to the history, so this
/// is only for work that needs every record.
pub struct FullSnapshot {
    pub records: Records,
    pub snapshot: Arc<Snapshot>,
}

impl Deref for FullSnapshot {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        &self.snapshot
    }
}

impl Snapshot {
    /// A snapshot of records that are in no store.
    pub fn new(mut records: Records, policy: Policy, now: Timestamp) -> Self {
        records.unlink_retired_claims();
        let ledger = Ledger::play(&records, policy, now);
        Self { ledger, revision: 0, cursor: ChangeCursor::default(), policy, aged: now }
    }

    /// Returns `known` if it is still current, else a new snapshot that replays only the records affected by changes.
    pub(super) fn current<VectorOf: Fn(Id) -> Option<Vector>>(
        known: Option<&Arc<Self>>,
        store: &Reader,
        (policy, now): (Policy, Timestamp),
        vectors: impl Fn() -> Result<VectorOf>,
    ) -> Result<Arc<Self>> {
        let (revision, cursor) = (store.records_revision()?, store.last_change()?);
        // Changed settings and a clock that was set back don't show in the store, so they are checked here.
        if let Some(known) = known.filter(|it| it.policy == policy && it.aged.duration_since(now) < MAX_AGE) {
            let ages = now.duration_since(known.aged) >= MAX_AGE;
            if (known.revision, known.cursor) == (revision, cursor) && !ages {
                return Ok(known.clone());
            }
            if let Some(changed) = store.changed_since(known.cursor)?
                && let Some(ledger) = known.ledger.updated((changed, ages), store, (policy, now), vectors()?)?
            {
                let aged = if ages { now } else { known.aged };
                return Ok(Arc::new(Self { ledger, revision, cursor, policy, aged }));
            }
        }
        let old = known.map(|known| known.ledger.clone()).unwrap_or_default();
        let ledger = old.replayed(&store.records_in_force()?, policy, now, vectors()?);
        Ok(Arc::new(Self { ledger, revision, cursor, policy, aged: now }))
    }

    /// Makes an action that is dated after every record that it affects, even if a clock was wrong.
    pub fn action(&self, change: Change, author: Author, now: Timestamp) -> Action {
        let (ledger, mut before) = (&self.ledger, Vec::new());
        if let Some(project) = change.project() {
            before.extend(ledger.entries_of(Some(project)).map(|entry| entry.memory.last_seen));
            before.extend(ledger.last_action_on(project).map(|action| action.time));
        }
        if let Some(entry) = change.memory().and_then(|id| ledger.entry(id)) {
            let successor = entry.memory.superseded_by.and_then(|id| ledger.memory(id));
            before.extend(successor.into_iter().chain([&entry.memory]).map(|memory| memory.last_seen));
            before.extend(ledger.edits_of(entry).iter().map(|action| action.time));
        }
        let time = (before.into_iter().max())
            .and_then(|latest| latest.checked_add(SignedDuration::from_millis(1)).ok())
            .map_or(now, |next| next.max(now));
        Action { id: Id::random(), time, author, change }
    }

    /// The memory that an id, or the start of one, names.
    pub fn find(&self, id: &str) -> Result<&Memory> {
        let prefix = id.trim().to_ascii_lowercase();
        let Some(start) = u64::from_str_radix(&prefix, 16).ok().filter(|_| (4..=16).contains(&prefix.len())) else {
            bail!("{id:?} is not a memory's id: that is 4 to 16 hex digits, as `memtail list` shows");
        };
        let bits = 4 * prefix.len() as u32;
        let mut found = self.ledger.memories_starting(Id(start << (u64::BITS - bits)), bits);
        let Some(memory) = found.next() else {
            return Err(ErrorKind::NotFound.error(format!("no memory has the id {id}")));
        };
        if found.any(|other| other.id != memory.id) {
            bail!("several memories have an id that starts with {id}; give more of it");
        }
        Ok(memory)
    }
}

#[cfg(test)]
mod tests;
