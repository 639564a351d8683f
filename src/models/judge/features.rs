//! What the network sees of a clause: hashes of its words, of their classes, and of its setting.

use super::class::WordClass;
use super::clauses::Clause;
use super::words::{ClassedWord, mix};

pub type Feature = u32;

/// Later words of a run-on clause add time, and no evidence.
const MAX_WORDS: usize = 60;
/// How many words apart two classes can be, and still count as a pair.
const PAIR_REACH: usize = 8;

/// The symbol before the first word and after the last.
const EDGE: u64 = u64::MAX;

/// Keeps features of different sorts from sharing a hash.
#[derive(Clone, Copy)]
enum FeatureKind {
    Spelling = 1,
    WordClass,
    Words,
    Grammar,
    Classes,
    ClassPair,
    Opening,
    Length,
    Ending,
    Place,
    Setting,
}

/// What all the clauses of a turn share: its length, how technical and how personal it is, and whether it held a paste.
pub fn of_turn(clauses: &[Clause], held_a_paste: bool) -> Vec<Feature> {
    let words = || clauses.iter().flat_map(|clause| &clause.words);
    let count = |classes: &[WordClass]| words().filter(|word| classes.contains(&word.class)).count();
    let is_long = words().count() > 24;
    let technical = count(&[WordClass::Code, WordClass::Reference]);
    let traits = [
        held_a_paste,
        technical > 1,
        technical > 3,
        is_long
            && count(&[WordClass::I, WordClass::My, WordClass::We, WordClass::Our, WordClass::You, WordClass::Please])
                == 0,
        count(&[WordClass::Trouble]) > 0,
        count(&[WordClass::Suppose]) > 0,
    ];
    (0..).zip(traits).filter(|&(_, holds)| holds).map(|(number, _)| hash(FeatureKind::Setting, [number, 0])).collect()
}

/// `sentence` is all the clauses of the sentence that it is in.
pub fn of_clause(text: &str, clause: &Clause, sentence: &[Clause], setting: &[Feature]) -> ClauseFeatures {
    let ClauseFeatures { bag: mut features, mut words } = of_words(&clause.words);
    let is_first = u64::from(clause.range == sentence[0].range);
    let is_last = u64::from(clause.range == sentence[sentence.len() - 1].range);
    let asks = u64::from(clause.asks);
    // The ending and the setting count twice, since a clause has few of these beside its many pairs of words.
    features.extend([
        hash(FeatureKind::Ending, [asks, is_last]),
        hash(FeatureKind::Ending, [asks, is_last]),
        hash(FeatureKind::Ending, [asks + 2 * is_last + 4, opening(&clause.words)]),
        hash(FeatureKind::Place, [is_first, is_last]),
    ]);
    let introduces = text[clause.range.end..].starts_with([':', '：']);
    features.extend(introduces.then(|| hash(FeatureKind::Ending, [EDGE, EDGE])));
    features.extend(setting.repeat(2));
    if is_last == 1 {
        words.extend(setting.iter().map(|&feature| [feature; 2]));
    }
    words.push([hash(FeatureKind::Ending, [asks, is_last + 2 * u64::from(introduces)]); 2]);
    ClauseFeatures { bag: features, words }
}

pub fn of_words(words: &[ClassedWord]) -> ClauseFeatures {
    let words = &words[..words.len().min(MAX_WORDS)];
    let spelling = |word: &ClassedWord| if word.class.is_specific() { class(word) } else { word.key };
    let grammar = |word: &ClassedWord| if word.class.is_content() { class(word) } else { word.key };
    let classes = sequence(words, class);
    let opening = opening(words);

    let mut features = Vec::with_capacity(words.len() * 16 + 16);
    for (sort, symbols) in [
        (FeatureKind::Words, &sequence(words, spelling)),
        (FeatureKind::Grammar, &sequence(words, grammar)),
        (FeatureKind::Classes, &classes),
    ] {
        features.extend(symbols.array_windows().map(|&pair| hash(sort, pair)));
    }
    // Pair the clause's opening with each later class, however far apart: "we … only", "can you … always".
    features.extend(classes.iter().map(|&later| hash(FeatureKind::Opening, [opening, later])));
    for (at, &earlier) in classes.iter().enumerate().skip(1) {
        let later = classes.iter().skip(at + 2).take(PAIR_REACH);
        features.extend(later.map(|&later| hash(FeatureKind::ClassPair, [earlier, later])));
    }
    features.push(hash(FeatureKind::Length, [(words.len() * words.len() + 1).ilog2().into(), 0]));
    features.sort_unstable();
    features.dedup();
    // Single words and classes count twice, as they carry over to new sentences better than the many pairs do.
    let words: Vec<_> =
        words.iter().map(|word| [of_spelling(word), hash(FeatureKind::WordClass, [class(word), 0])]).collect();
    features.extend(words.as_flattened().repeat(2));
    ClauseFeatures { bag: features, words }
}

pub fn of_spelling(word: &ClassedWord) -> Feature {
    hash(FeatureKind::Spelling, [word.key, 0])
}

fn class(word: &ClassedWord) -> u64 {
    word.class as u64 + 256 * u64::from(word.ending)
}

fn opening(words: &[ClassedWord]) -> u64 {
    let is_preamble = |word: &&ClassedWord| {
        matches!(word.class, WordClass::Lead | WordClass::Yes | WordClass::And | WordClass::But | WordClass::So)
    };
    words.iter().find(|word| !is_preamble(word)).map_or(EDGE, class)
}

/// The words as symbols between two edges. A run of the same symbol counts once.
fn sequence(words: &[ClassedWord], symbol: impl Fn(&ClassedWord) -> u64) -> Vec<u64> {
    let mut symbols: Vec<u64> = [EDGE].into_iter().chain(words.iter().map(symbol)).chain([EDGE]).collect();
    symbols.dedup();
    symbols
}

fn hash(sort: FeatureKind, [first, second]: [u64; 2]) -> Feature {
    (mix(mix(mix(0, sort as u64), first), second) >> 32) as Feature
}

/// A clause as the network sees it.
#[derive(Clone, Debug, Default)]
pub struct ClauseFeatures {
    /// The clause's features, in no order.
    pub bag: Vec<Feature>,
    /// Each word's spelling and class, in order, and then the mark that ends the clause.
    pub words: Vec<[Feature; 2]>,
}
