//! What the network sees of a clause: hashes of its words, of their classes, and of its place in the turn.

use super::class::Class;
use super::clauses::Clause;
use super::words::{Word, mix};

pub type Feature = u32;

/// Later words of a run-on clause add time, and no evidence.
const MOST_WORDS: usize = 60;

/// Keeps features of different sorts from sharing a hash.
#[derive(Clone, Copy)]
enum Sort {
    Words = 1,
    Grammar,
    Classes,
    ClassPair,
    Opening,
    Length,
    Ending,
    Place,
}

/// Stands before the first word and after the last.
const EDGE: u64 = u64::MAX;

pub fn of_clause(text: &str, clause: &Clause) -> Vec<Feature> {
    let mut features = of_words(&clause.words);
    let sentence = &text[clause.sentence.clone()];
    let mark = text[clause.range.end..clause.sentence.end].trim_start().chars().next();
    let (is_first, is_last) =
        (clause.range.start == clause.sentence.start, clause.sentence.end - clause.range.end <= 3);
    let ends_asking = u64::from(sentence.ends_with(['?', '？']));
    features.extend([
        hash(Sort::Ending, &[ends_asking, is_last.into()]),
        hash(Sort::Ending, &[ends_asking, is_last.into(), clause.words[0].class as u64]),
        hash(Sort::Place, &[is_first.into(), is_last.into()]),
    ]);
    features.extend(matches!(mark, Some(':' | '：')).then(|| hash(Sort::Ending, &[EDGE])));
    features
}

pub fn of_words(words: &[Word]) -> Vec<Feature> {
    let words = &words[..words.len().min(MOST_WORDS)];
    let class = |word: &Word| word.class as u64 + 256 * u64::from(word.ending);
    let spelling = |word: &Word| if word.class.is_specific() { class(word) } else { word.key };
    let grammar = |word: &Word| if word.class.is_content() { class(word) } else { word.key };
    let classes = sequence(words, class);

    let mut features = Vec::with_capacity(words.len() * 10 + 16);
    push_runs(&mut features, Sort::Words, &sequence(words, spelling), 1..=2);
    push_runs(&mut features, Sort::Grammar, &sequence(words, grammar), 2..=3);
    push_runs(&mut features, Sort::Classes, &classes, 1..=3);
    // What a clause opens with and what it goes on to, however far apart: "we … only", "can you … always".
    let opening = words.iter().find(|word| word.class != Class::Lead).map_or(EDGE, class);
    features.extend(classes.iter().map(|&later| hash(Sort::Opening, &[opening, later])));
    for (at, &earlier) in classes.iter().enumerate().skip(1) {
        let later = classes.iter().skip(at + 2).take(3);
        features.extend(later.map(|&later| hash(Sort::ClassPair, &[earlier, later])));
    }
    features.push(hash(Sort::Length, &[(words.len() * words.len() + 1).ilog2().into()]));
    features.sort_unstable();
    features.dedup();
    features
}

/// The words as symbols between two edges. A run of the same symbol counts once.
fn sequence(words: &[Word], symbol: impl Fn(&Word) -> u64) -> Vec<u64> {
    let mut symbols: Vec<u64> = [EDGE].into_iter().chain(words.iter().map(symbol)).chain([EDGE]).collect();
    symbols.dedup();
    symbols
}

fn push_runs(features: &mut Vec<Feature>, sort: Sort, symbols: &[u64], lengths: std::ops::RangeInclusive<usize>) {
    features.extend(lengths.flat_map(|length| symbols.windows(length)).map(|run| hash(sort, run)));
}

fn hash(sort: Sort, symbols: &[u64]) -> Feature {
    (symbols.iter().fold(mix(0, sort as u64), |state, &symbol| mix(state, symbol)) >> 32) as Feature
}
