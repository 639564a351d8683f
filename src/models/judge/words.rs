//! Gives each word of a text its class. A phrase that `classes.txt` lists is one word.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::fast::FixedState;
use xxhash_rust::xxh3::xxh3_64;

use super::class::WordClass;
use crate::language::tokens::{Shape, Token, tokens, tokens_within};

#[derive(Clone, Debug)]
pub struct ClassedWord {
    pub range: Range<usize>,
    /// A hash of its spelling.
    pub key: u64,
    pub class: WordClass,
    /// Which of [`ENDINGS`] it has, counted from 1, where its spelling isn't listed.
    pub ending: u8,
}

const ENDINGS: [&str; 4] = ["ing", "ed", "ly", "s"];

/// The words in that part of the text. Chinese that no class lists comes a character at a time.
pub fn words(text: &str, range: Range<usize>) -> Vec<ClassedWord> {
    let tokens = tokens_within(text, range);
    let mut words = Vec::with_capacity(tokens.len());
    let mut rest = &tokens[..];
    while let Some(first) = rest.first() {
        let (count, word) = longest_phrase(rest).unwrap_or_else(|| (1, unlisted(first)));
        words.extend((first.shape != Shape::Pause).then_some(word));
        rest = &rest[count..];
    }
    words
}

pub fn words_of(text: &str) -> Vec<ClassedWord> {
    words(text, 0..text.len())
}

pub fn has(words: &[ClassedWord], classes: &[WordClass]) -> bool {
    words.iter().any(|word| classes.contains(&word.class))
}

/// Hashes a sequence. The weights depend on it.
pub const fn mix(state: u64, next: u64) -> u64 {
    let product = (state.rotate_left(23) ^ next).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 29)
}

#[derive(Default)]
struct ClassTable {
    /// Phrases by hash. `None` marks a prefix of a longer phrase.
    phrases: HashMap<u64, Option<WordClass>, FixedState>,
    /// Longer English words by their sorted letters, which finds them in spite of the commonest typo.
    anagrams: HashMap<u64, (u64, WordClass), FixedState>,
}

static CLASSES: LazyLock<ClassTable> = LazyLock::new(|| {
    let mut table = ClassTable::default();
    for (class, phrase) in listed() {
        let mut key = 0;
        for token in tokens(&phrase.replace('_', " ")) {
            key = extended(key, &token.spelling);
            table.phrases.entry(key).or_default();
        }
        table.phrases.insert(key, Some(class));
        table.anagrams.extend(anagram(phrase).map(|letters| (letters, (key, class))));
    }
    table
});

fn listed() -> impl Iterator<Item = (WordClass, &'static str)> {
    let lines = include_str!("classes.txt").lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| line.split_once(": ")).flat_map(|(name, phrases)| {
        let class: WordClass = name.parse().expect("classes.txt names only known classes");
        phrases.split(' ').map(move |phrase| (class, phrase))
    })
}

/// The key of a phrase with one more token. The empty phrase's key is 0.
fn extended(key: u64, spelling: &str) -> u64 {
    mix(key, xxh3_64(spelling.as_bytes()))
}

fn anagram(word: &str) -> Option<u64> {
    let is_plain = (5..16).contains(&word.len()) && word.bytes().all(|letter| letter.is_ascii_lowercase());
    let sum = |sum: u64, letter: u8| sum.wrapping_add(mix(0, letter.into()));
    is_plain.then(|| word.bytes().fold(mix(1, word.as_bytes()[0].into()), sum))
}

/// The longest listed phrase that the tokens open with, and how many of them it takes.
fn longest_phrase(tokens: &[Token]) -> Option<(usize, ClassedWord)> {
    let (mut key, mut longest) = (0, None);
    for (count, token) in (1..).zip(tokens) {
        key = extended(key, &token.spelling);
        let Some(entry) = CLASSES.phrases.get(&key) else { break };
        if let Some(class) = *entry {
            let range = tokens[0].range.start..token.range.end;
            longest = Some((count, ClassedWord { range, key, class, ending: 0 }));
        }
    }
    longest
}

/// Classes a word by its shape, or else by its stem or its letters.
fn unlisted(token: &Token) -> ClassedWord {
    let class = match token.shape {
        Shape::Plain | Shape::Han | Shape::Pause => WordClass::Unknown,
        Shape::Name => WordClass::Name,
        Shape::Capitals => WordClass::Capitals,
        Shape::Number => WordClass::Number,
        Shape::Path => WordClass::Path,
        Shape::Code => WordClass::Code,
        Shape::Reference => WordClass::Reference,
        Shape::Quotation => WordClass::Quotation,
        Shape::Emoji => WordClass::Emoji,
    };
    let spelling = &*token.spelling;
    let word = ClassedWord { range: token.range.clone(), key: extended(0, spelling), class, ending: 0 };
    if token.shape != Shape::Plain {
        return word;
    }
    let mut stems = (1..).zip(ENDINGS).filter_map(|(ending, letters)| Some((ending, spelling.strip_suffix(letters)?)));
    let (ending, stem) = stems.find(|(_, stem)| stem.len() > 2).unwrap_or((0, spelling));
    let class_of = |stem: &str| *CLASSES.phrases.get(&extended(0, stem))?;
    let inflected =
        || class_of(stem).or_else(|| class_of(&format!("{stem}e"))).filter(|&class| class >= WordClass::Like);
    if let Some(class) = (ending > 0).then(inflected).flatten() {
        return ClassedWord { class, ending, ..word };
    }
    match anagram(spelling).and_then(|letters| CLASSES.anagrams.get(&letters)) {
        Some(&(key, class)) => ClassedWord { key, class, ..word },
        None => ClassedWord { ending, ..word },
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
