//! A statement as the terms that it holds, each affirmed or denied, and the words of grammar around them.

use xxhash_rust::xxh3::xxh3_64;

use crate::language::subject::{self, Class, Concept, Cue, Quantity, Shape, Subject, Word};
use crate::language::text;

/// The rest of a longer text adds time, and no evidence.
const MAX_WORDS: usize = 96;

/// How little a word such as "provider" or "figure" says, however rare it is.
const GENERIC: f32 = 0.5;

#[derive(Clone, Debug)]
pub struct Statement {
    pub terms: Vec<Term>,
    /// The cues of each clause.
    pub clauses: Vec<CueSet>,
    pub cues: CueSet,
    pub subjects: Vec<&'static Subject>,
    /// Hashes of the spellings of all words but names and values.
    pub spellings: Vec<u64>,
    pub is_chinese: bool,
    pub is_question: bool,
}

/// A word that tells what the statement is about. A number with its unit is one.
#[derive(Clone, Debug)]
pub struct Term {
    /// The same for every spelling of it.
    pub key: u64,
    pub spelling: Box<str>,
    pub sort: Sort,
    pub stance: Stance,
    pub clause: usize,
    /// How rare the term is, from 0 to 1.
    pub rarity: f32,
    pub concept: Option<&'static Concept>,
    pub quantity: Option<Box<Quantity>>,
    /// The keys of the words before and after it, or 0 at the edge of a clause.
    pub neighbours: [u64; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Quantity,
    Date,
    /// A known value of a subject, such as Postgres.
    Choice,
    Code,
    Name,
    /// A word that is neither in the lexicon nor common, as a name typed in lower case is.
    Rare,
    /// Tells things apart, as "staging" and "wife" do.
    Qualifier,
    /// Names a subject, or something that a thing has one of.
    Topic,
    /// A verb that can be true of many things at once, such as "like".
    Many,
    Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    Affirmed,
    Denied,
    /// The term used to hold, or is being replaced by another.
    Former,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CueSet(pub u64);

impl Statement {
    pub fn read(text: &str) -> Self {
        let mut words = subject::words(text);
        words.truncate(MAX_WORDS);
        let cues = CueSet::of(&words);
        let (mut terms, mut clauses) = (Vec::new(), Vec::new());
        for clause in subject::clauses(&words) {
            terms.extend(terms_of(clause, clauses.len(), cues));
            clauses.push(CueSet::of(clause));
        }
        let is_telling = |word: &&Word| {
            word.cue().is_some() || matches!(word.shape, Shape::Plain | Shape::Han) && Sort::of(word) > Sort::Rare
        };
        let mut spellings: Vec<u64> = words.iter().filter(is_telling).map(|word| hash(&word.text)).collect();
        spellings.sort_unstable();
        spellings.dedup();
        let cues = CueSet(clauses.iter().fold(cues.0, |all, clause| all | clause.0));
        Self {
            terms,
            clauses,
            cues,
            subjects: subject::subjects(&words),
            spellings,
            is_chinese: text::is_chinese(text),
            is_question: text.ends_with(['?', '？']),
        }
    }

    pub fn has(&self, cue: Cue) -> bool {
        self.cues.has(cue)
    }

    /// Whether it says that something is different from before.
    pub fn tells_of_change(&self) -> bool {
        use Cue::*;
        [Switch, Now, NoLonger, Formerly, CalledOff, Correction].into_iter().any(|cue| self.has(cue))
    }
}

fn terms_of(words: &[Word], clause: usize, of_statement: CueSet) -> Vec<Term> {
    let key_at = |index: Option<usize>| index.and_then(|index| words.get(index)).map_or(0, |word| hash(&word.key()));
    let (mut terms, mut stance, mut in_reach) = (Vec::<Term>::new(), Stance::Affirmed, 0);
    let mut index = 0;
    while let Some(word) = words.get(index) {
        let (quantity, length) = Quantity::at(words, index).map_or((None, 1), |(it, length)| (Some(it), length));
        let next = match word.cue() {
            Some(Cue::Not | Cue::Without) => Some(Stance::Denied),
            Some(Cue::NoLonger | Cue::Formerly | Cue::Instead | Cue::CalledOff) => Some(Stance::Former),
            Some(Cue::From) if of_statement.has(Cue::Switch) => Some(Stance::Former),
            Some(Cue::Over) if of_statement.has(Cue::Prefer) => Some(Stance::Former),
            Some(Cue::To | Cue::Switch | Cue::Use) if stance == Stance::Former && in_reach > 0 => {
                Some(Stance::Affirmed)
            }
            Some(Cue::Unless | Cue::Only) => Some(Stance::Affirmed),
            _ => None,
        };
        if let Some(next) = next {
            (stance, in_reach) = (next, 0);
        } else if word.is_content() {
            in_reach += 1;
            terms.push(Term {
                key: hash(&word.key()),
                spelling: word.text.as_str().into(),
                sort: Sort::of(word),
                stance,
                clause,
                rarity: subject::rarity(word) * if word.class() == Some(Class::Generic) { GENERIC } else { 1.0 },
                concept: word.concept,
                quantity: quantity.map(Box::new),
                neighbours: [key_at(index.checked_sub(1)), key_at(Some(index + length))],
            });
        }
        index += length;
    }
    // A negation with no term after it applies to the terms before: "raw SQL is banned", 团建取消了.
    if in_reach == 0 && stance != Stance::Affirmed {
        terms.iter_mut().for_each(|term| term.stance = stance);
    }
    terms
}

pub fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

impl Sort {
    pub const ALL: [Self; 10] = {
        use Sort::*;
        [Quantity, Date, Choice, Code, Name, Rare, Qualifier, Topic, Many, Word]
    };

    fn of(word: &Word) -> Self {
        match (word.concept, word.class()) {
            (_, Some(Class::Day | Class::Month | Class::Period)) => Self::Date,
            (Some(concept), class) if concept.set.is_some() && class != Some(Class::Unit) => Self::Qualifier,
            (Some(concept), _) if concept.is_value() => Self::Choice,
            (_, Some(Class::Many)) => Self::Many,
            (_, Some(Class::Attribute | Class::Introduces | Class::Generic)) => Self::Topic,
            (Some(concept), _) if concept.names().is_some() => Self::Topic,
            (Some(_), _) => Self::Word,
            _ if word.shape == Shape::Number => Self::Quantity,
            _ if word.shape.is_code() => Self::Code,
            _ if word.shape.is_name() => Self::Name,
            _ if subject::rarity(word) == 1.0 => Self::Rare,
            _ => Self::Word,
        }
    }

    /// Whether it is the sort of word that changes when a statement is replaced.
    pub fn is_value(self) -> bool {
        self <= Self::Rare
    }

    /// Whether it is a value beyond doubt, which no other word can stand for.
    pub fn is_exact(self) -> bool {
        self <= Self::Code
    }
}

impl CueSet {
    fn of(words: &[Word]) -> Self {
        let cues = words.iter().filter_map(Word::cue).chain(words.iter().any(Word::is_past).then_some(Cue::Past));
        let cues = cues.fold(Self(0), Self::with);
        // 不…了 is "not any more", and 可以…了 "now you may".
        let is_new = words.last().is_some_and(|last| last.text == "了") && (cues.has(Cue::Not) || cues.has(Cue::May));
        if is_new { cues.with(Cue::Now) } else { cues }
    }

    pub fn with(self, cue: Cue) -> Self {
        Self(self.0 | 1 << cue as u8)
    }

    pub fn has(self, cue: Cue) -> bool {
        self.0 & 1 << cue as u8 != 0
    }
}
