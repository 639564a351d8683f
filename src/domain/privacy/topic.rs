//! Recognises words that are to be forgotten, without keeping them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::base::id::Id;
use crate::language::text;

/// A topic this long is found inside other words too. A shorter one would be there by chance: "art" in "start".
const UNMISTAKABLE: usize = 8;

const ENDINGS: [&str; 6] = ["", "s", "es", "d", "ed", "ing"];

/// A shorter word takes only the plural's "s", since the other endings make new words of it: Tim, times; Han, hand.
const INFLECTED: usize = 5;

/// A salted hash of some words, which finds them whatever their case, accents, spacing and Chinese script.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Topic {
    salt: Id,
    bytes: usize,
    hash: Id,
    /// Whether it was given as several words.
    #[serde(default)]
    spaced: bool,
}

impl Topic {
    /// `None` if the words have no letter or digit.
    pub fn new(words: &str) -> Option<Self> {
        let (Letters { bytes, places }, salt) = (Letters::of(words), Id::random());
        let spaced = places.iter().skip(1).any(|&(_, edge)| edge == Edge::Sidecars);
        (!bytes.is_empty()).then(|| Self { salt, bytes: bytes.len(), hash: salt.salting(&bytes), spaced })
    }

    /// For one that was read from elsewhere.
    pub fn is_sound(&self) -> bool {
        self.bytes > 0
    }

    pub fn is_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        self.find_in(&Letters::of(text))
    }

    pub(super) fn find_in(&self, letters: &Letters) -> Vec<Range<usize>> {
        let windows = letters.bytes.windows(self.bytes).enumerate();
        windows
            .filter(|&(start, _)| self.bytes >= UNMISTAKABLE || letters.starts_word(start))
            .filter(|&(start, window)| self.salt.salting(window) == self.hash && self.is_meant(letters, start))
            .map(|(start, _)| letters.places[start].0..letters.places[start + self.bytes - 1].0 + 1)
            .collect()
    }

    /// Whether its letters are there by more than chance, as they are not in "bypass words" for "password".
    fn is_meant(&self, letters: &Letters, start: usize) -> bool {
        let end = start + self.bytes;
        let ends_with = |ending: &&str| {
            letters.bytes[end..].starts_with(ending.as_bytes())
                && letters.starts_word(end + ending.len())
                && (end..end + ending.len()).all(|index| !letters.starts_word(index))
        };
        let endings = if self.bytes >= INFLECTED { &ENDINGS[..] } else { &ENDINGS[..2] };
        let is_whole = letters.starts_word(start) && endings.iter().any(ends_with);
        let is_split = !self.spaced && letters.places[start + 1..end].iter().any(|&(_, edge)| edge == Edge::Sidecars);
        if self.bytes >= UNMISTAKABLE { is_whole || !is_split } else { is_whole && !is_split }
    }
}

/// How a letter stands to the one before it.
#[derive(Clone, Copy, PartialEq)]
enum Edge {
    None,
    /// It starts another word of the same name or phrase.
    Joined,
    /// A space or the end of a clause lies between.
    Sidecars,
}

/// A text's letters and digits alone, folded.
pub(super) struct Letters {
    bytes: Vec<u8>,
    /// For each byte, its character's offset in the text, and how that follows the one before.
    places: Vec<(usize, Edge)>,
}

impl Letters {
    pub fn of(text: &str) -> Self {
        let mut letters = Self { bytes: Vec::with_capacity(text.len()), places: Vec::with_capacity(text.len()) };
        let (mut last_letter, mut before) = (' ', ' ');
        for (offset, character) in text.char_indices() {
            if character.is_ascii_alphanumeric() {
                letters.bytes.push(character.to_ascii_lowercase() as u8);
            } else if character.is_alphanumeric() {
                let folded: String =
                    text::fold(&character.to_string()).nfd().filter(|part| part.is_alphanumeric()).collect();
                letters.bytes.extend(folded.bytes());
            }
            if letters.places.len() < letters.bytes.len() {
                letters.places.push((offset, edge(last_letter, before, character)));
                last_letter = character;
                letters.places.resize(letters.bytes.len(), (offset, Edge::None));
            }
            before = character;
        }
        letters
    }

    fn starts_word(&self, index: usize) -> bool {
        self.places.get(index).is_none_or(|&(_, edge)| edge != Edge::None)
    }
}

/// Words also start at the humps of an identifier, and at each character of a script that has no spaces.
fn edge(last_letter: char, before: char, character: char) -> Edge {
    let unspaced = |character: char| character >= '\u{2e80}';
    // People write "A股" and "A 股", or "Win11" and "Win 11".
    let is_optional = before == ' ' && (unspaced(character) || unspaced(last_letter) || character.is_numeric());
    if (before.is_whitespace() && !is_optional) || "，。、；：！？,;".contains(before) {
        return Edge::Sidecars;
    }
    let starts_word = !before.is_alphanumeric()
        || unspaced(before)
        || unspaced(character)
        || before.is_numeric() != character.is_numeric()
        || (before.is_lowercase() && character.is_uppercase());
    if starts_word { Edge::Joined } else { Edge::None }
}

#[cfg(test)]
mod tests {
    use super::Topic;

    #[test]
    fn a_topic_is_found_however_it_is_written() {
        for (words, text) in [
            ("Blue Heron", "the blue-heron repo"),
            ("Blue Heron", "see myBlueHeronClient"),
            ("blueheron", "projectblueheronprod"),
            ("Zoe", "Zoë's birthday"),
            ("otter", "two OTTERS"),
            ("otter", "otter_db和别的"),
            ("Wombatline", "the wombat line"),
            ("Li Wei", "ask liwei"),
            ("A股", "买了 A 股"),
            ("divorce", "they divorced"),
            ("体检", "上週的體檢報告"),
        ] {
            assert!(Topic::new(words).unwrap().is_in(text), "{words} in {text}");
        }
    }

    #[test]
    fn a_topic_is_not_found_where_its_letters_are_by_chance() {
        for (words, text) in [
            ("art", "start the party"),
            ("art", "an artery"),
            ("808", "port 8080"),
            ("Ann", "announce"),
            ("Tim", "three times"),
            ("Han", "by hand"),
            ("Ina", "in a minute"),
            ("张三", "我的主张，三天内做完"),
            ("password", "bypass words"),
            ("Nicholas", "Nic hol ascii"),
        ] {
            assert!(!Topic::new(words).unwrap().is_in(text), "{words} in {text}");
        }
    }
}
