//! A memory with its keywords and class, which are computed once and cached in its ledger entry.

use std::sync::OnceLock;

use super::areas;
use super::class::InjectionClass;
use super::keys::{self, Keyword};
use crate::base::id::Id;
use crate::domain::memory::{Entry, Memory};
use crate::domain::vector::Vector;
use crate::language::subject::Domain;
use crate::language::{subject, text};
use crate::pipeline::instructions::wording_of;

/// A memory, ready to be ranked.
#[derive(Clone, Copy, Debug)]
pub(super) struct Note<'a> {
    pub memory: &'a Memory,
    pub entry: &'a Entry,
}

#[derive(Debug)]
pub(super) struct Traits {
    pub keys: Box<[Keyword]>,
    pub subjects: Box<[u32]>,
    pub areas: Box<[(u32, f32)]>,
    pub class: InjectionClass,
    pub domain: Domain,
    pub is_chinese: bool,
    /// The hash for comparing with instruction files, computed only where there is one.
    wording: OnceLock<Id>,
    /// If it was corrected by hand, the keys of each of its other wordings.
    pub former_keys: Box<[Box<[Keyword]>]>,
}

impl<'a> Note<'a> {
    pub fn of(entry: &'a Entry) -> Self {
        Self { memory: &entry.memory, entry }
    }

    pub fn vector(self) -> Option<&'a Vector> {
        self.entry.vector.as_ref()
    }

    pub fn wording(self) -> Id {
        *self.traits().wording.get_or_init(|| wording_of(&self.memory.text))
    }

    pub fn traits(self) -> &'a Traits {
        self.entry.memoised(|| {
            let words = subject::words(&self.memory.text);
            let domain = Domain::of(&self.memory.text, &words);
            let former = self.entry.other_wordings.iter().filter(|_| self.entry.edited.is_some());
            Traits {
                keys: keys::of_words(&words).into(),
                subjects: self.memory.tags.iter().map(|tag| keys::of_tag(tag)).collect(),
                areas: areas::of(&self.memory.text, self.memory.tags.iter().map(String::as_str)).into(),
                class: InjectionClass::of(self.memory, &words, domain),
                domain,
                is_chinese: text::is_chinese(&self.memory.text),
                wording: OnceLock::new(),
                former_keys: former.map(|wording| keys::of_text(&wording.text).into()).collect(),
            }
        })
    }
}

impl Traits {
    pub fn has_key(&self, hash: u32) -> bool {
        self.keys.binary_search_by_key(&hash, |key| key.hash).is_ok()
    }
}
