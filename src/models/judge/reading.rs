//! A turn made ready for the network. The trainer reads its corpus the same way.

use std::ops::Range;

use super::class::WordClass;
use super::clauses::{Clause, clauses};
use super::network::Input;
use super::own_words::own_sentences;
use super::proposal::Proposal;
use super::words::words_of;
use super::{Exchange, features, orders};
use crate::domain::turn::InputMode;

#[derive(Clone, Debug)]
pub struct ParsedTurn<'a> {
    pub said: &'a str,
    /// The sentences that the user wrote themselves.
    pub sentences: Vec<Range<usize>>,
    pub clauses: Vec<Clause>,
    pub proposal: Option<Proposal>,
}

impl<'a> ParsedTurn<'a> {
    pub fn of(exchange: &Exchange<'a>) -> Self {
        let &Exchange { said, reply_before, request_before, .. } = exchange;
        let mut sentences = own_sentences(said, reply_before);
        if let Some((first, (_, end))) = sentences.first_mut().zip(orders::command(said)) {
            first.start = first.start.max(end).min(first.end);
        }
        let mut reading = Self::of_sentences(said, sentences);
        reading.proposal = match exchange.manner {
            InputMode::Picked => Proposal::picked(said, reply_before),
            _ if reading.may_answer() => Proposal::answered_by(said, reply_before, request_before),
            _ => None,
        };
        reading
    }

    pub fn of_sentences(said: &'a str, sentences: Vec<Range<usize>>) -> Self {
        Self { said, clauses: clauses(said, &sentences), sentences, proposal: None }
    }

    /// Whether the turn may answer a proposal: its first clause asks nothing, and is short or has a word of assent or
    /// choice.
    fn may_answer(&self) -> bool {
        use WordClass::*;
        let Some(first) = self.clauses.first() else { return false };
        let most_words = if first.has(&[Yes, Lets, Ordinal, Decide, Use, Like, Recommend, It]) { 12 } else { 6 };
        first.words.len() <= most_words && !first.asks && !self.clauses.iter().take(2).any(|clause| clause.has(&[Seek]))
    }

    pub fn input(&self) -> Input {
        let own: usize = self.sentences.iter().map(Range::len).sum();
        let setting = features::of_turn(&self.clauses, self.said.len() > own + own / 8 + 30);
        let see = |sentence: &[Clause]| {
            sentence.iter().map(|clause| features::of_clause(self.said, clause, sentence, &setting)).collect()
        };
        let proposed = |proposal: &Proposal| features::of_words(&words_of(&proposal.wording(usize::MAX)));
        let proposal = vec![self.proposal.as_ref().map(proposed).unwrap_or_default()];
        self.clauses.chunk_by(|a, b| a.sentence == b.sentence).map(see).chain([proposal]).collect()
    }
}
