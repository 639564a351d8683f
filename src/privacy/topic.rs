//! Recognises words that are to be forgotten, without keeping them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::id::Id;
use crate::text;

/// A topic this long is found inside other words too. A shorter one would be there by chance: "art" in "start".
const UNMISTAKABLE: usize = 8;

const ENDINGS: [&str; 6] = ["", "s", "es", "d", "ed", "ing"];

/// A salted hash of some words, which finds them whatever their case, accents, spacing and Chinese script.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Topic {
    salt: Id,
    bytes: usize,
    hash: Id,
}

impl Topic {
    /// `None` if the words have no letter or digit.
    pub fn new(words: &str) -> Option<Self> {
        let (letters, salt) = (Letters::of(words).bytes, Id::random());
        (!letters.is_empty()).then(|| Self { salt, bytes: letters.len(), hash: salt.salting(&letters) })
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
        let anywhere = self.bytes >= UNMISTAKABLE;
        let ends_word = |end: usize| {
            let ends_with = |ending: &&str| {
                letters.bytes[end..].starts_with(ending.as_bytes()) && letters.starts_word(end + ending.len())
            };
            ENDINGS.iter().any(ends_with)
        };
        let windows = letters.bytes.windows(self.bytes).enumerate();
        windows
            .filter(|&(start, _)| anywhere || letters.starts_word(start))
            .filter(|&(start, window)| {
                self.salt.salting(window) == self.hash && (anywhere || ends_word(start + self.bytes))
            })
            .map(|(start, _)| letters.places[start].0..letters.places[start + self.bytes - 1].0 + 1)
            .collect()
    }
}

/// A text's letters and digits alone, folded.
pub(super) struct Letters {
    bytes: Vec<u8>,
    /// For each byte, its character's offset in the text, and whether it starts a word.
    places: Vec<(usize, bool)>,
}

impl Letters {
    pub fn of(text: &str) -> Self {
        let mut letters = Self { bytes: Vec::with_capacity(text.len()), places: Vec::with_capacity(text.len()) };
        let mut before = ' ';
        for (offset, character) in text.char_indices() {
            if character.is_ascii_alphanumeric() {
                letters.bytes.push(character.to_ascii_lowercase() as u8);
            } else if character.is_alphanumeric() {
                let folded: String =
                    text::fold(&character.to_string()).nfd().filter(|part| part.is_alphanumeric()).collect();
                letters.bytes.extend(folded.bytes());
            }
            if letters.places.len() < letters.bytes.len() {
                letters.places.push((offset, starts_word(before, character)));
                letters.places.resize(letters.bytes.len(), (offset, false));
            }
            before = character;
        }
        letters
    }

    fn starts_word(&self, index: usize) -> bool {
        self.places.get(index).is_none_or(|&(_, starts)| starts)
    }
}

/// Words also start at the humps of an identifier, and at each character of a script that has no spaces.
fn starts_word(before: char, character: char) -> bool {
    let unspaced = |character: char| character >= '\u{2e80}';
    !before.is_alphanumeric()
        || unspaced(before)
        || unspaced(character)
        || before.is_numeric() != character.is_numeric()
        || (before.is_lowercase() && character.is_uppercase())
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
            ("体检", "上週的體檢報告"),
        ] {
            assert!(Topic::new(words).unwrap().is_in(text), "{words} in {text}");
        }
    }

    #[test]
    fn a_short_topic_is_not_found_inside_other_words() {
        for (words, text) in
            [("art", "start the party"), ("art", "an artery"), ("808", "port 8080"), ("Ann", "announce")]
        {
            assert!(!Topic::new(words).unwrap().is_in(text), "{words} in {text}");
        }
    }
}
