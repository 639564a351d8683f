//! A digest as it is shown: with the memories that were said in it, and without what is no longer true.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::catalog::{Catalog, Note};
use super::keys::{self, Key};
use crate::digest::Digest;
use crate::id::Id;
use crate::memory::{Kind, Memory, State};
use crate::project::Scope;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    #[serde(flatten)]
    pub digest: Digest,
    /// Its active decisions, facts and progress.
    pub decisions: Vec<Memory>,
    /// Its active preferences and rules.
    pub preferences: Vec<Memory>,
    /// Its open todos.
    pub todos: Vec<Memory>,
}

impl Conversation {
    pub fn new(mut digest: Digest, catalog: &Catalog, role: Option<&str>) -> Self {
        let scope = Scope::of(Some(digest.project.clone()), role.map(str::to_owned));
        let is_seen = |memory: &Memory| scope.sees(memory.project.as_ref(), memory.role.as_deref());
        drop_what_is_withheld(&mut digest, catalog, is_seen);
        let said = |kinds: &[Kind]| {
            let active = catalog.all().map(|note| note.memory).filter(|memory| memory.state == State::Active);
            active
                .filter(|it| kinds.contains(&it.kind) && was_said_in(it, &digest.session) && is_seen(it))
                .cloned()
                .collect()
        };
        Self {
            decisions: said(&[Kind::Decision, Kind::Fact, Kind::Progress]),
            preferences: said(&[Kind::Preference, Kind::Rule]),
            todos: said(&[Kind::Todo]),
            digest,
        }
    }
}

pub(super) fn was_said_in(memory: &Memory, session: &str) -> bool {
    memory.sources.iter().any(|source| source.session == session)
}

/// A digest quotes its conversation, and so may quote what has since been replaced, withdrawn or put in a role.
pub(super) fn drop_what_is_withheld(digest: &mut Digest, catalog: &Catalog, is_seen: impl Fn(&Memory) -> bool) {
    let holds_here = |note: &Note| note.memory.project.as_ref().is_none_or(|project| *project == digest.project);
    let (current, withheld): (Vec<Note>, Vec<Note>) =
        catalog.all().filter(holds_here).partition(|note| note.memory.state.is_open() && is_seen(note.memory));
    if withheld.is_empty() {
        return;
    }
    // Only words that the digest holds can matter, and those are few.
    let mut quoted = HashSet::new();
    digest.retain(|text| {
        quoted.extend(keys::of_text(text).iter().map(|key| key.hash));
        true
    });
    let active = current.iter().filter(|note| note.memory.state == State::Active);
    let still_true: HashSet<u32> =
        active.flat_map(|note| &note.traits().keys).map(|key| key.hash).filter(|hash| quoted.contains(hash)).collect();
    let by_id: HashMap<Id, Note> = current.iter().chain(&withheld).map(|note| (note.memory.id, *note)).collect();

    let traces: Vec<Trace> = withheld
        .iter()
        .filter(|note| note.traits().keys.iter().any(|key| quoted.contains(&key.hash)))
        .filter_map(|&note| {
            let successor = note.memory.superseded_by.and_then(|id| by_id.get(&id)).copied();
            Trace::of(note, successor, digest, &still_true)
        })
        .collect();
    digest.retain(|text| {
        let keys = keys::of_text(text);
        !traces.iter().any(|trace| trace.is_in(&keys))
    });
}

/// How to know a withheld memory in other words than its own.
struct Trace<'a> {
    /// Words that give it away by themselves.
    telltales: Vec<u32>,
    /// All its words, where a text that has most of them is a quotation or an echo.
    words: &'a [Key],
}

impl<'a> Trace<'a> {
    fn of(note: Note<'a>, successor: Option<Note>, digest: &Digest, still_true: &HashSet<u32>) -> Option<Self> {
        let said_here = was_said_in(note.memory, &digest.session);
        // What was said after the change speaks of the old value as old.
        let changed_before = successor.is_some_and(|new| new.memory.first_seen < digest.started);
        let is_passing = matches!(note.memory.kind, Kind::Todo | Kind::Progress);
        if !said_here && (changed_before || is_passing && note.memory.last_seen > digest.ended) {
            return None;
        }
        let words = &*note.traits().keys;
        let is_gone =
            |key: &&Key| !still_true.contains(&key.hash) && successor.is_none_or(|new| !new.traits().has_key(key.hash));
        let gone: Vec<&Key> =
            words.iter().filter(|key| key.weight >= keys::TOPICAL || key.is_value).filter(is_gone).collect();
        let only_value_changed = successor.is_some() && gone.len() <= 2;
        let tells = |key: &&&Key| (said_here || !is_passing) && (key.is_value || only_value_changed);
        let telltales = gone.iter().filter(tells).map(|key| key.hash).collect();
        Some(Self { telltales, words: if said_here || successor.is_none() { words } else { &[] } })
    }

    fn is_in(&self, keys: &[Key]) -> bool {
        let has = |hash: u32| keys.iter().any(|key| key.hash == hash);
        let weight =
            |all: bool| self.words.iter().filter(|key| all || has(key.hash)).map(|key| key.weight).sum::<f32>();
        self.telltales.iter().any(|&hash| has(hash)) || weight(false) > 0.6 * weight(true)
    }
}
