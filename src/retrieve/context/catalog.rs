//! A snapshot with each memory's words worked out once, and kept from one snapshot to the next.

use std::sync::{Arc, OnceLock};

use super::areas;
use super::class::InjectionClass;
use super::domain::Domain;
use super::keys::{self, Keyword};
use crate::app::snapshot::Snapshot;
use crate::base::id::IdMap;
use crate::domain::memory::Memory;
use crate::domain::project::Scope;
use crate::domain::vector::Vector;
use crate::language::{subject, text};

#[derive(Debug)]
pub struct Catalog {
    pub snapshot: Arc<Snapshot>,
    /// In the order of the ledger's memories.
    cards: Vec<Card>,
}

#[derive(Debug)]
struct Card {
    vector: Option<Vector>,
    traits: Arc<OnceLock<Traits>>,
}

#[derive(Debug)]
pub(super) struct Traits {
    pub keys: Box<[Keyword]>,
    pub subjects: Box<[u32]>,
    pub areas: Box<[(u32, f32)]>,
    pub class: InjectionClass,
    pub domain: Domain,
    pub is_chinese: bool,
}

/// A memory, ready to be ranked.
#[derive(Clone, Copy, Debug)]
pub(super) struct Note<'a> {
    pub memory: &'a Memory,
    card: &'a Card,
}

impl Catalog {
    pub fn new(snapshot: Arc<Snapshot>, previous: Option<&Self>) -> Self {
        let known: IdMap<Note> = previous.iter().flat_map(|old| old.all()).map(|note| (note.memory.id, note)).collect();
        let everywhere = Scope::default();
        let cards = snapshot.entries(&everywhere).map(|entry| {
            let same = known.get(&entry.memory.id).filter(|old| reads_the_same(old.memory, entry.memory));
            Card { vector: entry.vector.cloned(), traits: same.map(|old| old.card.traits.clone()).unwrap_or_default() }
        });
        Self { cards: cards.collect(), snapshot }
    }

    /// Does now what the first prompt would otherwise wait for.
    pub fn prepare(&self) {
        self.all().for_each(|note| _ = note.traits());
    }

    /// In every state, oldest first.
    pub(super) fn all(&self) -> impl Iterator<Item = Note<'_>> {
        self.snapshot.ledger.memories().iter().zip(&self.cards).map(|(memory, card)| Note { memory, card })
    }
}

fn reads_the_same(a: &Memory, b: &Memory) -> bool {
    a.text == b.text && a.kind == b.kind && a.tags == b.tags && a.project == b.project && a.author == b.author
}

impl<'a> Note<'a> {
    pub fn vector(self) -> Option<&'a Vector> {
        self.card.vector.as_ref()
    }

    pub fn traits(self) -> &'a Traits {
        self.card.traits.get_or_init(|| {
            let words = subject::words(&self.memory.text);
            let domain = Domain::of(&self.memory.text, &words);
            Traits {
                keys: keys::of_words(&words).into(),
                subjects: self.memory.tags.iter().map(|tag| keys::of_tag(tag)).collect(),
                areas: areas::of(&self.memory.text, self.memory.tags.iter().map(String::as_str)).into(),
                class: InjectionClass::of(self.memory, &words, domain),
                domain,
                is_chinese: text::is_chinese(&self.memory.text),
            }
        })
    }
}

impl Traits {
    pub fn has_key(&self, hash: u32) -> bool {
        self.keys.binary_search_by_key(&hash, |key| key.hash).is_ok()
    }
}
