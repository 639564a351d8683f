//! Recognises words that are to be forgotten, without keeping them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::base::id::Id;
use crate::base::key::Keying;
use crate::language::text;

/// A topic this long is found inside other words too. A shorter one would be there by chance: "art" in "start".
const MIN_INFIX_BYTES: usize = 8;

const ENDINGS: [&str; 6] = ["", "s", "es", "d", "ed", "ing"];

/// A shorter word takes only the plural's "s", since the other endings make new words of it: Tim, times; Han, hand.
const INFLECTED: usize = 5;

/// A number this long is the same however its digits are grouped, as a phone's or a card's is.
const LONG_NUMBER: usize = 7;

/// A number this long also matches after a country code.
const PHONE_NUMBER: usize = 10;

/// Some words, which are found whatever their case, accents, spacing and Chinese script.
#[derive(Clone, Debug)]
pub struct Phrase {
    letters: Vec<u8>,
    form: PhraseForm,
}

impl Phrase {
    /// `None` if the words have no letter or digit.
    pub fn new(words: &str) -> Option<Self> {
        let letters = Letters::of(words);
        let form = PhraseForm {
            bytes: Some(letters.bytes.len()).filter(|&bytes| bytes > 0)?,
            spaced: letters.places.iter().skip(1).any(|&(_, edge)| edge == Edge::Apart),
            signs: Some(Signs::of(words, letters.span(0..letters.bytes.len()))),
        };
        Some(Self { letters: letters.bytes, form })
    }

    pub fn is_in(&self, text: &str) -> bool {
        !self.form.find(&Letters::of(text), |window| window == self.letters).is_empty()
    }
}

/// A [`Phrase`] that holds a keyed hash in place of its letters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Topic {
    salt: Id,
    #[serde(default)]
    keying: Keying,
    hash: Id,
    #[serde(flatten)]
    form: PhraseForm,
}

impl Topic {
    /// `None` if the words have no letter or digit.
    pub fn new(words: &str) -> Option<Self> {
        let (Phrase { letters, form }, salt, keying) = (Phrase::new(words)?, Id::random(), Keying::random());
        Some(Self { salt, keying, hash: keying.hash(salt, &letters), form })
    }

    pub(super) fn keying(&mut self) -> (Id, &mut Keying) {
        (self.salt, &mut self.keying)
    }

    /// Without its key, a topic matches nothing.
    pub(super) fn lacks_key(&self) -> bool {
        self.keying == Keying::Apart
    }

    /// Validates a topic that was read from a file or a remote.
    pub fn is_sound(&self) -> bool {
        self.form.bytes > 0
    }

    pub fn is_in(&self, text: &str) -> bool {
        !self.find_in(&Letters::of(text)).is_empty()
    }

    pub(super) fn find_in(&self, letters: &Letters) -> Vec<Range<usize>> {
        self.form.find(letters, |window| self.keying.hash(self.salt, window) == self.hash)
    }
}

/// A phrase's length, spacing and punctuation, without its letters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct PhraseForm {
    bytes: usize,
    /// Whether it was given as several words.
    #[serde(default)]
    spaced: bool,
    /// `None` for topics of store format 1, which match with any punctuation.
    #[serde(default)]
    signs: Option<Signs>,
}

impl PhraseForm {
    fn find(&self, letters: &Letters, has_its_letters: impl Fn(&[u8]) -> bool) -> Vec<Range<usize>> {
        let windows = letters.bytes.windows(self.bytes).enumerate();
        windows
            .filter(|&(start, _)| self.bytes >= MIN_INFIX_BYTES || letters.starts_word(start))
            .filter(|&(start, window)| has_its_letters(window) && self.is_meant(letters, start))
            .map(|(start, _)| letters.span(start..start + self.bytes))
            .filter(|span| self.signs.is_none_or(|signs| signs.fit(letters.text, span.clone())))
            .collect()
    }

    /// Whether the letters at `start` are the phrase and no accident, as "password" is in "bypass words".
    fn is_meant(&self, letters: &Letters, start: usize) -> bool {
        let end = start + self.bytes;
        let ends_with = |ending: &&str| {
            letters.bytes[end..].starts_with(ending.as_bytes())
                && letters.starts_word(end + ending.len())
                && (end..end + ending.len()).all(|index| !letters.starts_word(index))
        };
        let endings = if self.bytes >= INFLECTED { &ENDINGS[..] } else { &ENDINGS[..2] };
        let is_whole = letters.starts_word(start) && endings.iter().any(ends_with);
        let is_split = !self.spaced && letters.places[start + 1..end].iter().any(|&(_, edge)| edge == Edge::Apart);
        if self.bytes >= MIN_INFIX_BYTES { is_whole || !is_split } else { is_whole && !is_split }
    }
}

/// The punctuation that tells apart names and numbers with the same letters: C++ and C#, 10.0.0.1 and 100.01.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Signs {
    /// As in ".NET".
    starts_with_dot: bool,
    suffix: Option<Suffix>,
    /// Bit N is set if only punctuation or space lies between digit N and the one before it.
    digit_groups: u64,
    /// Whether it has a dot between digits, as an address, a version or an amount does.
    dotted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Suffix {
    Plus,
    PlusPlus,
    Sharp,
}

impl Signs {
    /// `span` starts and ends at a letter or digit.
    fn of(text: &str, span: Range<usize>) -> Self {
        let after: String = text[span.end..].chars().take(2).nfkc().collect();
        let suffixes = [("++", Suffix::PlusPlus), ("+", Suffix::Plus), ("#", Suffix::Sharp), ("♯", Suffix::Sharp)];
        let suffix = suffixes.into_iter().find(|(sign, _)| after.starts_with(sign)).map(|(_, suffix)| suffix);
        let mut signs = Self { starts_with_dot: text[..span.start].ends_with('.'), suffix, ..Self::default() };
        let (mut digits, mut last_letter, mut before) = (0, ' ', ' ');
        for character in text[span].nfkc() {
            if character.is_numeric() {
                if last_letter.is_numeric() && before != last_letter && before != ',' {
                    signs.digit_groups |= 1u64.checked_shl(digits).unwrap_or(0);
                    signs.dotted |= before == '.';
                }
                digits += 1;
            }
            if character.is_alphanumeric() {
                last_letter = character;
            }
            before = character;
        }
        signs
    }

    /// Whether `span`, whose letters already match, also has this punctuation.
    fn fit(&self, text: &str, span: Range<usize>) -> bool {
        let (before, found, after) = (&text[..span.start], &text[span.clone()], &text[span.end..]);
        let (its, digits) = (Self::of(text, span), found.matches(char::is_numeric).count());
        let (before, after) = if self.dotted {
            (before.strip_suffix('.').unwrap_or(before), after.strip_prefix('.').unwrap_or(after))
        } else {
            (before, after)
        };
        let may_follow_digits = !self.dotted && digits >= PHONE_NUMBER;
        let is_part_of_a_number = (found.ends_with(char::is_numeric) && after.starts_with(char::is_numeric))
            || (found.starts_with(char::is_numeric) && before.ends_with(char::is_numeric) && !may_follow_digits);
        // "C" is not "C++", but "Anna" is in "Anna+Ben".
        let suffix_fits = self.suffix == its.suffix || (self.suffix.is_none() && found.chars().count() > 1);
        let groups_fit = self.digit_groups == its.digit_groups || (!self.dotted && digits >= LONG_NUMBER);
        suffix_fits && groups_fit && !is_part_of_a_number && (its.starts_with_dot || !self.starts_with_dot)
    }
}

/// The kind of boundary between a letter and the one before it.
#[derive(Clone, Copy, PartialEq)]
enum Edge {
    None,
    /// It starts another word of the same name or phrase.
    Joined,
    /// A space or the end of a clause lies between.
    Apart,
}

/// A text's letters and digits alone, folded.
pub(super) struct Letters<'a> {
    text: &'a str,
    bytes: Vec<u8>,
    /// For each byte, its character's offset in the text, and the boundary before that character.
    places: Vec<(usize, Edge)>,
}

impl<'a> Letters<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut letters = Self { text, bytes: Vec::with_capacity(text.len()), places: Vec::with_capacity(text.len()) };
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

    /// Where some of the bytes stand in the text.
    fn span(&self, bytes: Range<usize>) -> Range<usize> {
        self.places[bytes.start].0..self.text.ceil_char_boundary(self.places[bytes.end - 1].0 + 1)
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
        return Edge::Apart;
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
            ("C++", "built as c++17."),
            ("F#", "改用Ｆ＃了"),
            (".NET", "an ASP.NET site"),
            ("Anna", "Anna+Ben"),
            ("172.16.4.2", "ssh to 172.16.4.2."),
            ("172.16.4.2", "ip-172-16-4-2:22"),
            ("13912345678", "call +8613912345678"),
            ("020 7946 0123", "on 02079460123"),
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
            ("C++", "C# or plain C"),
            ("C", "only C++"),
            ("A+", "got an A"),
            (".NET", "the net result"),
            ("172.16.4.2", "172.16.4.20 and 172.164.2"),
            ("2.4.1", "port 241, or 12.4.1"),
            ("3.1", "version 3.1.4"),
            ("1250", "12.50 each"),
            ("invoice20417", "invoice204179"),
        ] {
            assert!(!Topic::new(words).unwrap().is_in(text), "{words} in {text}");
        }
    }
}
