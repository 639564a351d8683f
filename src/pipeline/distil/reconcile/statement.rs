//! A claim's text as the things that it names, and where it stands on each.

use super::clause;
use super::cues::ClauseCues;
use super::term::{Term, TermKind};
use crate::language::subject::{
    Cue, Shape, Subject, Word, {self},
};
use crate::language::text;

/// Comparing takes time in the square of the terms, and a memory is one sentence.
const MAX_WORDS: usize = 160;

/// In terms.
const SHORT: usize = 12;

#[derive(Debug)]
pub struct Proposition {
    /// The words that are not grammar, in the order of the text.
    pub terms: Vec<Term>,
    pub subjects: Vec<&'static Subject>,
    /// The subjects that its verbs tell of a change in: a new job, a move.
    pub turns: Vec<&'static Subject>,
    pub chinese: bool,
    /// By clause.
    cues: Vec<ClauseCues>,
}

impl Proposition {
    pub fn read(text: &str) -> Self {
        let mut words = subject::words(text);
        words.truncate(MAX_WORDS);
        let chinese = text::is_chinese(text);
        let switches = words.iter().filter_map(|word| word.concept).filter(|concept| concept.cue == Some(Cue::Switch));
        let turns = switches.flat_map(|concept| concept.near()).collect();
        let mut statement =
            Self { terms: Vec::new(), subjects: subject::subjects(&words), turns, chinese, cues: Vec::new() };
        let ends_clause =
            |word: &Word| word.shape == Shape::Pause || matches!(word.cue(), Some(Cue::Break | Cue::Because));
        for clause in words.split(ends_clause).filter(|clause| !clause.is_empty()) {
            statement.terms.extend(clause::terms(clause, statement.cues.len() as u8, chinese));
            statement.cues.push(ClauseCues::of(clause));
        }
        statement.terms.shrink_to_fit();
        statement
    }

    pub fn cues(&self) -> ClauseCues {
        ClauseCues(self.cues.iter().fold(0, |bits, cues| bits | cues.0))
    }

    pub fn cues_in(&self, clause: u8) -> ClauseCues {
        self.cues[usize::from(clause)]
    }

    pub fn clauses(&self) -> impl Iterator<Item = u8> + use<> {
        0..self.cues.len() as u8
    }

    /// The cues of a clause, and of those next to it if the statement is short enough to be about one thing.
    pub fn cues_around(&self, clause: u8) -> ClauseCues {
        let is_near = |other: &u8| *other == clause || other.abs_diff(clause) <= 2 && self.terms.len() <= SHORT;
        ClauseCues(self.clauses().filter(is_near).fold(0, |bits, clause| bits | self.cues_in(clause).0))
    }

    /// Whether it tells of a change that is not complete: "we're halfway through moving to Vitest".
    pub fn is_under_way(&self) -> bool {
        self.cues.iter().any(|cues| cues.has(Cue::Switch) && cues.has(Cue::Unfinished))
    }

    /// Whether a clause is no mere aside, so that the statement falls with it.
    pub fn rests_on(&self, clause: u8) -> bool {
        let own = self.terms.iter().filter(|term| term.clause == clause).count();
        self.terms.len() <= SHORT || own * 3 >= self.terms.len()
    }

    /// Whether a term here is the one at a place in another statement. A character counts only as part of the
    /// same word, or where it stands alone in one of the two.
    pub fn has_in_common(&self, place: usize, other: &Self, its_place: usize) -> bool {
        let (term, counterpart) = (&self.terms[place], &other.terms[its_place]);
        term.is_same(counterpart)
            && (term.sort != TermKind::Character || {
                let (own, its) = (self.characters_beside(place), other.characters_beside(its_place));
                own == [None; 2]
                    || its == [None; 2]
                    || own.iter().zip(its).any(|(own, its)| own.is_some() && *own == its)
            })
    }

    fn characters_beside(&self, place: usize) -> [Option<u64>; 2] {
        let before = self.terms[..place].last().filter(|before| before.joined);
        let after = self.terms.get(place + 1).filter(|_| self.terms[place].joined);
        [before, after].map(|term| term.filter(|term| term.sort == TermKind::Character).map(|term| term.key))
    }

    /// Whether a term is in this clause, or anywhere in a short statement.
    pub fn is_near(&self, term: &Term, clause: u8) -> bool {
        self.terms.len() <= SHORT || self.is_in_reach(term, clause)
    }

    /// Whether a term is in this clause, or in a bare phrase that leads up to it: "For reports, use X".
    pub fn is_in_reach(&self, term: &Term, clause: u8) -> bool {
        let is_bare = || {
            let verbs = [Cue::Is, Cue::Use, Cue::Not, Cue::NoLonger, Cue::Switch, Cue::Now, Cue::Done, Cue::Past];
            let mut phrase = self.terms.iter().filter(|other| other.clause == term.clause);
            !self.cues_in(term.clause).has_any(&verbs)
                && (self.chinese
                    || phrase.clone().count() <= 2 && !self.cues_in(term.clause).has_any(&[Cue::Me, Cue::We])
                    || phrase.next().is_some_and(|first| first.given))
        };
        term.clause == clause || term.clause + 1 == clause && is_bare()
    }
}
