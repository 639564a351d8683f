//! Weighted keywords, by which a prompt and a memory are matched in either language.

use xxhash_rust::xxh3::xxh3_64;

use crate::language::subject::{self, Shape, Word};

/// Words that most tasks and many memories hold, so that sharing one means little.
const COMMONPLACE: &[&str] = &[
    "add",
    "like",
    "write",
    "read",
    "create",
    "edit",
    "file",
    "code",
    "function",
    "new",
    "work",
    "know",
    "time",
    "data",
    "help",
    "show",
    "find",
    "look",
    "check",
    "user",
    "app",
    "type",
    "name",
    "line",
    "call",
    "ask",
    "first",
    "before",
    "after",
    "start",
    "end",
    "day",
    "week",
    "month",
    "year",
    "small",
    "large",
    "people",
    "best",
    "idea",
    "suggest",
    "recommend",
    "tell",
    "see",
    "think",
    "love",
    "favourite",
    "short",
    "detailed",
    "support",
    "feature",
    "home",
];

/// Sharing a key of this weight or more says that two texts have a topic in common.
pub const TOPICAL: f32 = 0.4;
pub const NEXT_TO_NOTHING: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Keyword {
    pub hash: u32,
    /// How much a match counts, before its rarity among the memories is applied. At most 1.
    pub weight: f32,
    /// Whether it is the kind of word that changes when a statement is replaced: a name, number or path.
    pub is_value: bool,
}

impl Keyword {
    /// Whether it is distinctive enough to tell one statement from another.
    pub fn is_distinctive(&self) -> bool {
        self.is_value || self.weight >= TOPICAL
    }
}

/// The hash of a subject, which differs from that of the same word.
pub fn of_tag(tag: &str) -> u32 {
    hash(&format!("#{}", tag.to_lowercase()))
}

pub fn hash(text: &str) -> u32 {
    xxh3_64(text.as_bytes()) as u32
}

pub fn of_text(text: &str) -> Vec<Keyword> {
    of_words(&subject::words(text))
}

/// The keywords of these words, each once, ordered by hash.
pub fn of_words(words: &[Word]) -> Vec<Keyword> {
    let mut keys = Vec::new();
    let mut add = |text: &str, weight, is_value| keys.push(Keyword { hash: hash(text), weight, is_value });
    for (place, word) in words.iter().enumerate() {
        if !word.is_content() {
            continue;
        }
        let key = word.key();
        let is_value =
            !matches!(word.shape, Shape::Plain | Shape::Han) || word.concept.is_some_and(|concept| concept.is_value());
        add(&key, weight_of(word, &key), is_value);

        // Where the lexicon has no Chinese word, two characters in a row are the best guess at one.
        let is_lone_character = |word: &Word| word.shape == Shape::Han && word.text.chars().count() == 1;
        let neighbours =
            [place.checked_sub(1).map(|before| (&words[before], word)), words.get(place + 1).map(|next| (word, next))];
        for (first, second) in neighbours.into_iter().flatten() {
            if is_lone_character(first) && is_lone_character(second) {
                let with_grammar = first.cue().or(second.cue()).is_some();
                add(&[&*first.text, &second.text].concat(), if with_grammar { 0.2 } else { 0.6 }, false);
            }
        }
        if word.shape.is_code() {
            let parts = word.text.replace(|character: char| !character.is_alphabetic(), " ");
            for part in subject::words(&parts).iter().filter(|part| part.cue().is_none() && part.text.len() > 2) {
                let key = part.key();
                add(&key, weight_of(part, &key) / 2.0, false);
            }
        }
    }
    keys.sort_by(|a, b| a.hash.cmp(&b.hash).then(b.weight.total_cmp(&a.weight)));
    keys.dedup_by_key(|key| key.hash);
    keys
}

fn weight_of(word: &Word, key: &str) -> f32 {
    match (word.concept, word.shape) {
        _ if COMMONPLACE.contains(&key) => NEXT_TO_NOTHING,
        (Some(concept), _) if concept.is_value() => 1.0,
        (Some(concept), _) if concept.names().is_some() => 0.7,
        (Some(_), _) => 0.5,
        (None, Shape::Han) if word.text.chars().count() == 1 => 0.12,
        (None, Shape::Number) if word.text.len() < 3 => 0.05,
        (None, Shape::Plain | Shape::Han) => 0.7,
        (None, _) => 1.0,
    }
}
