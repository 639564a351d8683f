//! The memories as they stand, with what ranking them needs, kept in memory between changes.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};

use crate::base::clock;
use crate::base::error::ErrorKind;
use crate::base::id::{Id, IdMap};
use crate::domain::memory::{Action, Author, Change, Claim, Ledger, Memory, Policy, Records};
use crate::domain::project::Scope;
use crate::domain::vector::Vector;
use crate::language::text;
use crate::store::{ClaimCursor, Reader};

/// Memories age without any change to the store, so a snapshot does too.
const MAX_AGE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug)]
pub struct Snapshot {
    pub records: Records<Arc<Claim>>,
    pub ledger: Ledger,
    pub revision: i64,
    /// By claim.
    vectors: IdMap<Vector>,
    read: ClaimCursor,
    /// In the order of the ledger's memories, each worked out on first use.
    terms: Vec<OnceLock<Vec<String>>>,
    policy: Policy,
    made: Timestamp,
}

/// A memory, ready to be ranked.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub memory: &'a Memory,
    pub vector: Option<&'a Vector>,
    terms: &'a OnceLock<Vec<String>>,
}

impl<'a> Entry<'a> {
    pub fn terms(&self) -> &'a [String] {
        self.terms.get_or_init(|| text::terms(&self.memory.text))
    }
}

impl Snapshot {
    pub fn new(records: Records, vectors: IdMap<Vector>, policy: Policy, now: Timestamp) -> Self {
        let Records { claims, links, actions, redated } = records;
        Self::sharing(
            Records { claims: claims.into_iter().map(Arc::new).collect(), links, actions, redated },
            vectors,
            policy,
            now,
        )
    }

    fn sharing(mut records: Records<Arc<Claim>>, vectors: IdMap<Vector>, policy: Policy, now: Timestamp) -> Self {
        records.unlink_retired_claims();
        let ledger = Ledger::play(&records, policy, now);
        let terms = vec![OnceLock::new(); ledger.memories().len()];
        Self { records, ledger, revision: 0, vectors, read: ClaimCursor::default(), terms, policy, made: now }
    }

    /// `known` if it still holds, else a new snapshot, for which only the claims that `known` lacks are read.
    pub fn current(known: Option<&Arc<Self>>, store: &Reader, policy: Policy) -> Result<Arc<Self>> {
        let (revision, now) = (store.records_revision()?, clock::now());
        let holds = |snapshot: &&Arc<Self>| {
            snapshot.revision == revision
                && snapshot.policy == policy
                && now.duration_since(snapshot.made).abs() < MAX_AGE
        };
        if let Some(known) = known.filter(holds) {
            return Ok(known.clone());
        }
        let mut read = known.map_or_else(ClaimCursor::default, |known| known.read);
        let known = if store.keep_or_rewind(&mut read)? { known } else { None };
        let (mut claims, mut vectors) =
            known.map(|known| (known.records.claims.clone(), known.vectors.clone())).unwrap_or_default();
        store.scan_claims(&mut read, |claim, vector| {
            vectors.extend(vector.map(|vector| (claim.id, vector)));
            claims.push(Arc::new(claim));
        })?;
        let records = Records { claims, links: store.links()?, actions: store.actions()?, redated: store.redated()? };
        let mut snapshot = Self { revision, read, ..Self::sharing(records, vectors, policy, now) };
        if known.is_some() && store.vector_model()?.is_some() {
            snapshot.add_late_vectors(store)?;
        }
        Ok(Arc::new(snapshot))
    }

    pub fn generation(&self) -> i64 {
        self.read.generation
    }

    /// A claim gets its vector some time after it arrives.
    fn add_late_vectors(&mut self, store: &Reader) -> Result<()> {
        for claim in self.ledger.memories().iter().filter_map(|memory| self.ledger.wording(memory.id)) {
            if !self.vectors.contains_key(&claim) {
                self.vectors.extend(store.claim_vector(claim)?.map(|vector| (claim, vector)));
            }
        }
        Ok(())
    }

    /// The memories that a scope sees, in every state, oldest first.
    pub fn entries<'a>(&'a self, scope: &Scope) -> impl Iterator<Item = Entry<'a>> {
        let memories = self.ledger.memories().iter().zip(&self.terms);
        memories.filter(|(memory, _)| scope.sees(memory.project.as_ref(), memory.role.as_deref())).map(
            |(memory, terms)| {
                let vector = self.ledger.wording(memory.id).and_then(|claim| self.vectors.get(&claim));
                Entry { memory, vector, terms }
            },
        )
    }

    /// An action that comes after everything known about what it changes, even if a clock was wrong.
    pub fn action(&self, change: Change, author: Author, now: Timestamp) -> Action {
        let memory_of = |change: &Change| self.ledger.memory(change.memory()?);
        let subject = |change: &Change| (memory_of(change).map(|memory| memory.id), change.project().cloned());
        let changed = subject(&change);
        let done =
            self.records.actions.iter().filter(|action| subject(&action.change) == changed).map(|action| action.time);
        let said = self.ledger.memories().iter().filter(|memory| match &changed {
            (_, Some(project)) => memory.project.as_ref() == Some(project),
            (id, None) => {
                Some(memory.id) == *id || memory_of(&change).is_some_and(|old| old.superseded_by == Some(memory.id))
            }
        });
        let latest = said.map(|memory| memory.last_seen).chain(done).max();
        let time = latest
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
        let untyped_bits = 4 * (16 - prefix.len());
        let mut found =
            self.ledger.members().filter(|(claim, _)| claim.0 >> untyped_bits == start).map(|(_, memory)| memory);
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
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::pipeline::distil::direct;
    use crate::redact::Redactor;
    use crate::store::Store;

    #[test]
    fn a_shelf_that_follows_changes_equals_one_read_afresh() {
        let folder = tempfile::tempdir().unwrap();
        let (store, policy) = (Store::new(folder.path()), Config::default().policy());
        let (mut random, mut snapshot) = (fastrand::Rng::with_seed(1), None);
        let contents = |snapshot: &Snapshot| -> Vec<_> {
            snapshot.entries(&Scope::default()).map(|entry| (entry.memory.clone(), entry.vector.cloned())).collect()
        };
        for step in 0..120 {
            let id = Id(random.u64(..8));
            let claim = direct::claim(id, Redactor::default().redact(&format!("The port is {step}")), None);
            let change = store.write(|store| match random.u8(..10) {
                0 => store.delete_claim(id),
                1 => store.pin_claim_as(&claim),
                2 => store.adopt_model(Id(step)),
                3..6 => {
                    let model = store.vector_model()?.unwrap_or(Id(0));
                    store.set_claim_vector(id, &Vector::quantize(&[1.0, id.0 as f32]).made_by(model))
                }
                _ => store.add_claim(&claim).map(drop),
            });
            change.unwrap();
            let read = |known| store.read(|store| Snapshot::current(known, store, policy)).unwrap();
            let followed = read(snapshot.as_ref());
            assert_eq!(contents(&followed), contents(&read(None)), "step {step}");
            snapshot = Some(followed);
        }
    }
}
