//! The terms that keyword search and comparison work on: English stems, and Chinese unigrams and bigrams.

use std::collections::HashSet;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

use super::{fold, is_han};

/// Longer runs are hashes and encoded data, which nobody types into a search.
const MAX_WORD: usize = 64;

/// Characters that are only grammar when they stand alone. In a bigram they can still be part of a word.
const GRAMMAR: &str =
    "的了是在我你他她它们这那吗呢吧啊呀哦嘛么什和与及或也都就还又很把被给让对从到有个着过得地之其而且但请";

static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about after again all also am an and any are as at be because been before being both but by can could d did do \
     does doing for from had has have having he her here hers him his how i if in into is it its just ll m me my of on \
     or our ours please re s she should so some such t than that the their them then there these they this those to \
     too us ve very was we were what when where which while who whom why will with would you your yours"
        .split_whitespace()
        .collect()
});

/// In the order of the text, repeats included.
pub fn terms(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let folded = fold(text);
    let mut terms = Vec::new();
    for mut run in folded.split(|character: char| !character.is_alphanumeric()) {
        while let Some(first) = run.chars().next() {
            let end = run.find(|character| is_han(character) != is_han(first)).unwrap_or(run.len());
            let (piece, rest) = run.split_at(end);
            if is_han(first) {
                push_han(piece, &mut terms);
            } else if piece.len() <= MAX_WORD && !STOP_WORDS.contains(piece) {
                terms.push(stemmer.stem(piece).into_owned());
            }
            run = rest;
        }
    }
    terms
}

/// A text's terms, then the words inside its camelCase names, so that "user name" finds `getUserName`.
///
/// Stored indexes depend on these, since erasing a turn repeats them. A change needs a new store format.
pub fn index_terms(text: &str) -> Vec<String> {
    let mut inner_words = String::new();
    for name in text.split(|letter: char| !letter.is_ascii_alphabetic()).filter(|name| name.len() <= MAX_WORD) {
        let humps =
            name.as_bytes().chunk_by(|before, letter| !(before.is_ascii_lowercase() && letter.is_ascii_uppercase()));
        // JavaScript and GitHub are single words.
        if humps.clone().count() > 1 + usize::from(name.starts_with(char::is_uppercase)) {
            inner_words.extend(humps.flat_map(|hump| hump.iter().chain(b" ")).map(|&letter| char::from(letter)));
        }
    }
    let mut all = terms(text);
    all.extend(terms(&inner_words));
    all
}

fn push_han(run: &str, terms: &mut Vec<String>) {
    let mut previous: Option<(char, bool)> = None;
    for character in run.chars() {
        let grammar = GRAMMAR.contains(character);
        if let Some((before, _)) = previous.filter(|&(_, grammar_before)| !(grammar && grammar_before)) {
            terms.push([before, character].iter().collect());
        }
        if !grammar {
            terms.push(character.to_string());
        }
        previous = Some((character, grammar));
    }
}

#[cfg(test)]
mod tests {
    use super::terms;

    #[test]
    fn mixed_text_gives_stems_unigrams_and_bigrams() {
        assert_eq!(terms("The Tests 用ｐｎｐｍ的測試"), ["test", "用", "pnpm", "的测", "测", "测试", "试"]);
    }
}
