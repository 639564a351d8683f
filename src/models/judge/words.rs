//! Text as words, each with its class. A phrase that `classes.txt` lists is one word.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;
use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64;

use super::class::WordClass;
use crate::language::text::{fold, is_han, quotation};

#[derive(Clone, Debug)]
pub struct Token {
    pub range: Range<usize>,
    /// A hash of its folded letters.
    pub key: u64,
    pub class: WordClass,
    /// Which of [`ENDINGS`] it has, counted from 1, where its spelling isn't listed.
    pub ending: u8,
}

const ENDINGS: [&str; 4] = ["ing", "ed", "ly", "s"];

/// The words in that part of the text. Chinese that no class lists comes a character at a time.
pub fn words(text: &str, range: Range<usize>) -> Vec<Token> {
    let atoms = atoms(text, range);
    let mut words = Vec::with_capacity(atoms.len());
    let mut rest = &atoms[..];
    while let Some(first) = rest.first() {
        let (count, word) = longest_phrase(text, rest).unwrap_or_else(|| (1, guessed(text, first, words.is_empty())));
        words.push(word);
        rest = &rest[count..];
    }
    words
}

pub fn words_of(text: &str) -> Vec<Token> {
    words(text, 0..text.len())
}

pub fn has(words: &[Token], classes: &[WordClass]) -> bool {
    words.iter().any(|word| classes.contains(&word.class))
}

/// Hashes a sequence. The weights depend on it.
pub const fn mix(state: u64, next: u64) -> u64 {
    let product = (state.rotate_left(23) ^ next).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 29)
}

/// A map whose keys are hashes already.
pub type Hashed<Key, Value> = HashMap<Key, Value, BuildHasherDefault<Unhashed>>;

#[derive(Default)]
pub struct Unhashed(u64);

impl Hasher for Unhashed {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |state, &byte| mix(state, byte.into()));
    }

    fn write_u32(&mut self, key: u32) {
        self.0 = u64::from(key) << 32 | u64::from(key);
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[derive(Default)]
struct WordClasses {
    /// `None` for what only begins a longer phrase.
    phrases: Hashed<u64, Option<WordClass>>,
    /// Longer English words by their sorted letters, which finds them in spite of the commonest typo.
    anagrams: Hashed<u64, (u64, WordClass)>,
}

static LEXICON: LazyLock<WordClasses> = LazyLock::new(|| {
    let mut lexicon = WordClasses::default();
    for (class, phrase) in listed() {
        let spaced = phrase.replace('_', " ");
        let mut key = 0;
        for atom in atoms(&spaced, 0..spaced.len()) {
            key = mix(key, atom.key);
            lexicon.phrases.entry(key).or_default();
        }
        lexicon.phrases.insert(key, Some(class));
        lexicon.anagrams.extend(anagram(phrase).map(|letters| (letters, (key, class))));
    }
    lexicon
});

fn listed() -> impl Iterator<Item = (WordClass, &'static str)> {
    let lines = include_str!("classes.txt").lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| line.split_once(": ")).flat_map(|(name, phrases)| {
        let class: WordClass = name.parse().expect("classes.txt names only known classes");
        phrases.split(' ').map(move |phrase| (class, phrase))
    })
}

fn anagram(word: &str) -> Option<u64> {
    let is_plain = (5..16).contains(&word.len()) && word.bytes().all(|letter| letter.is_ascii_lowercase());
    let sum = |sum: u64, letter: u8| sum.wrapping_add(mix(0, letter.into()));
    is_plain.then(|| word.bytes().fold(mix(1, word.as_bytes()[0].into()), sum))
}

/// The smallest pieces: Han characters, emoji, quotations, and runs of letters with the punctuation inside them.
fn atoms(text: &str, range: Range<usize>) -> Vec<Token> {
    let is_letter = |character: char| character.is_alphanumeric() && !is_han(character);
    let mut atoms = Vec::new();
    let mut at = range.start;
    while let Some(first) = text[at..range.end].chars().next() {
        let rest = &text[at..range.end];
        let (length, class) = match first {
            '`' | '"' | '“' | '「' | '『' | '《' if let Some(length) = quotation(rest) => {
                (length, Some(if first == '`' { WordClass::Code } else { WordClass::Quotation }))
            }
            '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}' => (first.len_utf8(), Some(WordClass::Emoji)),
            _ if is_han(first) => (first.len_utf8(), Some(WordClass::Unknown)),
            _ if is_letter(first) || "/~.@#$-_".contains(first) => {
                let end = rest.find(|next| !is_letter(next) && !"/~.@#$-_:'’=+%\\".contains(next));
                let run = &rest[..end.unwrap_or(rest.len())];
                match run.trim_end_matches(['.', ':', '-', '\'', '’', '~']) {
                    word if word.contains(is_letter) => (word.len(), Some(WordClass::Unknown)),
                    _ => (run.len(), None),
                }
            }
            _ => (first.len_utf8(), None),
        };
        let word = |class| Token { range: at..at + length, key: key(&rest[..length], class), class, ending: 0 };
        atoms.extend(class.map(word));
        at += length;
    }
    atoms
}

fn key(spelling: &str, class: WordClass) -> u64 {
    if class != WordClass::Unknown {
        class as u64
    } else if spelling.bytes().all(|byte| byte.is_ascii_lowercase()) {
        xxh3_64(spelling.as_bytes())
    } else {
        let mut folded = fold(spelling);
        folded.retain(|character| !matches!(character, '\'' | '’'));
        xxh3_64(folded.as_bytes())
    }
}

/// The longest listed phrase that the atoms open with, and how many of them it takes.
fn longest_phrase(text: &str, atoms: &[Token]) -> Option<(usize, Token)> {
    let (mut key, mut end, mut longest) = (0, atoms[0].range.start, None);
    for (count, atom) in (1..).zip(atoms) {
        key = mix(key, atom.key);
        let adjoins = matches!(&text[end..atom.range.start], "" | " ");
        let Some(entry) = LEXICON.phrases.get(&key).filter(|_| adjoins) else { break };
        end = atom.range.end;
        if let Some(class) = *entry {
            longest = Some((count, Token { range: atoms[0].range.start..end, key, class, ending: 0 }));
        }
    }
    longest
}

/// Classes an unlisted word by its shape, its stem or its letters.
fn guessed(text: &str, atom: &Token, is_first: bool) -> Token {
    let spelling = &text[atom.range.clone()];
    let word = Token { key: mix(0, atom.key), ..atom.clone() };
    if atom.class != WordClass::Unknown || !spelling.is_ascii() {
        return word;
    }
    if let Some(class) = shape(spelling, is_first) {
        return Token { class, ..word };
    }
    let lower = spelling.to_ascii_lowercase();
    let mut stems = (1..).zip(ENDINGS).filter_map(|(ending, letters)| Some((ending, lower.strip_suffix(letters)?)));
    let (ending, stem) = stems.find(|(_, stem)| stem.len() > 2).unwrap_or((0, &lower));
    let stem = stem.trim_end_matches('\'');
    let class_of = |stem: &str| *LEXICON.phrases.get(&mix(0, xxh3_64(stem.as_bytes())))?;
    let inflected =
        || class_of(stem).or_else(|| class_of(&format!("{stem}e"))).filter(|&class| class >= WordClass::Like);
    if let Some(class) = (ending > 0).then(inflected).flatten() {
        return Token { class, ending, ..word };
    }
    match anagram(&lower).and_then(|letters| LEXICON.anagrams.get(&letters)) {
        Some(&(key, class)) => Token { key, class, ..word },
        None => Token { ending, ..word },
    }
}

fn shape(spelling: &str, is_first: bool) -> Option<WordClass> {
    let is_digit = |character: char| character.is_ascii_digit();
    let is_hash = spelling.len() >= 7 && spelling.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_issue = spelling.strip_prefix('#').is_some_and(|number| number.len() < 6 && number.chars().all(is_digit));
    let humps =
        spelling.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let is_camel_case = humps.count() + usize::from(spelling.starts_with(char::is_lowercase)) > 1;
    if is_hash || is_issue || spelling.starts_with('@') || spelling.len() > 45 {
        Some(WordClass::Reference)
    } else if spelling.trim_start_matches(['v', '$', '~']).starts_with(is_digit) {
        Some(WordClass::Number)
    } else if is_camel_case {
        Some(WordClass::Code)
    } else if spelling.contains(['/', '\\', '.']) {
        Some(WordClass::Path)
    } else if spelling.contains(['_', '=', '@', '#', ':']) || spelling.contains(is_digit) || spelling.starts_with('-') {
        Some(WordClass::Code)
    } else if spelling.len() > 1 && !spelling.trim_end_matches('s').contains(char::is_lowercase) {
        Some(WordClass::Capitals)
    } else {
        spelling[usize::from(is_first)..].contains(char::is_uppercase).then_some(WordClass::Name)
    }
}

#[cfg(test)]
mod tests {
    use super::{WordClass, listed, words_of};

    #[test]
    fn every_listed_phrase_is_read_as_one_word_of_its_class() {
        for (class, phrase) in listed() {
            let classes: Vec<_> = words_of(&phrase.replace('_', " ")).iter().map(|word| word.class).collect();
            assert_eq!(classes, [class], "{phrase}");
        }
    }

    #[test]
    fn typos_endings_shapes_and_traditional_characters_find_their_class() {
        let classes: Vec<_> =
            words_of("Don’t alwasy deleting src/a.rs v2.1 `x y` 以後").iter().map(|w| w.class).collect();
        use WordClass::*;
        assert_eq!(classes, [Not, Always, Task, Path, Number, Code, Onward]);
    }
}
