//! Tells sentences in a language that the network was not trained on, whose words it would take for names.

use std::ops::Range;

use super::class::WordClass;
use super::clauses::Clause;
use super::words::ClassedWord;
use crate::language::text::is_han;

/// Shorter words are spelled alike in too many languages.
const MIN_LETTERS: usize = 3;
/// The most evidence of another language that a sentence may have. One unknown word is likely a name, a term or a typo.
const MAX_DOUBT: i32 = 1;

/// The sentences among these that are neither English nor Chinese. `is_known` says whether the network has met a word.
pub fn foreign_sentences(said: &str, clauses: &[Clause], is_known: impl Fn(&ClassedWord) -> bool) -> Vec<Range<usize>> {
    let doubt = |clauses: &[Clause]| -> i32 {
        clauses
            .iter()
            .flat_map(|clause| &clause.words)
            .map(|word| doubt(&said[word.range.clone()], word, &is_known))
            .sum()
    };
    // A short sentence shows too little by itself, and goes with the rest of its turn.
    let most = if doubt(clauses) > MAX_DOUBT { -MAX_DOUBT - 2 } else { MAX_DOUBT };
    let sentences = clauses.chunk_by(|a, b| a.sentence == b.sentence);
    sentences.filter(|sentence| doubt(sentence) > most).map(|sentence| sentence[0].sentence.clone()).collect()
}

/// Positive if the word is evidence for another language, and negative if against.
fn doubt(written: &str, word: &ClassedWord, is_known: impl Fn(&ClassedWord) -> bool) -> i32 {
    let letters = || written.chars().filter(|letter| letter.is_alphabetic());
    match word.class {
        WordClass::Code | WordClass::Path | WordClass::Quotation | WordClass::Reference | WordClass::Emoji => 0,
        // Japanese shares characters with Chinese, and its kana run together.
        _ if letters().any(|letter| matches!(letter, 'ぁ'..='ゖ')) => 3 * letters().count() as i32,
        _ if written.starts_with(is_han) => -1,
        WordClass::Name | WordClass::Capitals | WordClass::Number => 0,
        _ if letters().any(|letter| !letter.is_ascii()) => 2,
        _ if written.len() < MIN_LETTERS => 0,
        WordClass::Unknown if !is_known(word) => 1,
        // Other languages borrow "server" and "commit", but not "the" and "always".
        class => -2 * i32::from(!class.is_content()) - i32::from(class == WordClass::Unknown),
    }
}
