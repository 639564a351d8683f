//! Keeps out the sentences of later replies that repeat private or paused words.

use std::ops::Range;

use anyhow::Result;

use crate::app::withheld::WithheldWords;
use crate::base::id::Id;
use crate::language::text;
use crate::store::Store;

/// The most withheld terms kept for one conversation. More would be a pasted file.
const MAX_TERMS: usize = 5000;

/// A term that the store holds this often gives nothing away.
const COMMON: u32 = 3;

/// Notes words that are kept out.
pub fn note_withheld(withheld: &mut WithheldWords, words: &str) {
    let mut terms = terms_of(words);
    terms.truncate(MAX_TERMS.saturating_sub(withheld.phrases.len().max(withheld.terms.len())));
    withheld.phrases.extend(terms.windows(3).map(Id::of));
    withheld.terms.extend(terms);
}

/// Stops withholding the terms that the user has now said outside `<private>`.
pub fn note_open(withheld: &mut WithheldWords, words: &str) {
    if !withheld.terms.is_empty() || !withheld.phrases.is_empty() {
        let terms = terms_of(words);
        terms.windows(3).for_each(|phrase| _ = withheld.phrases.remove(&Id::of(phrase)));
        terms.iter().for_each(|term| _ = withheld.terms.remove(term));
    }
}

/// The sentences of a reply that hold a rare withheld term, or three withheld terms in a row.
pub fn find(withheld: &mut WithheldWords, reply: &str, store: &Store) -> Result<Vec<Range<usize>>> {
    let mut echoes = Vec::new();
    if withheld.terms.is_empty() && withheld.phrases.is_empty() {
        return Ok(echoes);
    }
    for sentence in text::sentences(reply) {
        let terms = terms_of(&reply[sentence.clone()]);
        for term in &terms {
            if withheld.terms.contains(term)
                && store.read(|store| store.occurrences(term, COMMON))?.len() == COMMON as usize
            {
                withheld.terms.remove(term);
            }
        }
        let has_phrase = terms.windows(3).any(|phrase| withheld.phrases.contains(&Id::of(phrase)));
        if has_phrase || terms.iter().any(|term| withheld.terms.contains(term)) {
            echoes.push(sentence);
        }
    }
    Ok(echoes)
}

/// A text's terms, without single letters and characters.
fn terms_of(words: &str) -> Vec<String> {
    text::terms(words).into_iter().filter(|term| term.chars().nth(1).is_some()).collect()
}
