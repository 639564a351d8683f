//! BM25, over each turn with its neighbours and over whole conversations.

use super::catalog::{TurnCatalog, TurnPosition};
use crate::store::TurnRow;

/// Turns are short, so a second occurrence adds less than it does in a document.
const SATURATION: f32 = 0.7;
const LENGTH_NORMALISATION: f32 = 0.85;

/// A best match under this share of the query's possible score is chance, such as one character of a Chinese word.
const MIN_MATCH_SHARE: f32 = 0.2;

pub struct Postings {
    pub weight: f32,
    /// The turn of each occurrence, in any scope.
    pub turns: Vec<TurnRow>,
}

#[derive(Default)]
pub struct WordScores {
    /// BM25 by turn position, and by conversation. The best of each is scaled to 1, unless even that is a poor match.
    pub window: Vec<f32>,
    pub conversation: Vec<f32>,
    /// By turn position: the share of the query that is in the turn itself, with rare terms counting more.
    pub coverage: Vec<f32>,
}

pub fn score(catalog: &TurnCatalog, seen: &[TurnPosition], postings: &[Postings]) -> WordScores {
    let mut in_scope = vec![false; catalog.place_count()];
    let (mut windows, mut conversations) = (Field::new(catalog.place_count()), Field::new(catalog.session_count()));
    for &place in seen {
        let turn = &catalog[place];
        in_scope[place as usize] = true;
        windows.lengths[place as usize] = turn.window_length;
        conversations.lengths[turn.session as usize] += f32::from(turn.terms);
    }
    windows.normalise_lengths();
    let conversation_count = conversations.normalise_lengths();

    let (mut coverage, mut whole) = (vec![0.0; catalog.place_count()], f32::MIN_POSITIVE);
    for Postings { weight, turns } in postings {
        let mut turns: Vec<TurnPosition> = turns.iter().map(|&row| row as TurnPosition).collect();
        turns.retain(|&place| in_scope.get(place as usize) == Some(&true));
        turns.sort();
        let holders = turns.chunk_by(TurnPosition::eq);
        let worth = weight * rarity(holders.clone().count(), seen.len());
        whole += worth;
        for occurrences in holders {
            let (place, count) = (occurrences[0], occurrences.len() as f32);
            coverage[place as usize] += worth;
            catalog.borrowers(place).for_each(|(borrower, share)| windows.count(borrower, share * count));
            conversations.count(catalog[place].session, count);
        }
        windows.end_term(worth);
        conversations.end_term(weight * rarity(conversations.counted.len(), conversation_count));
    }
    coverage.iter_mut().for_each(|covered| *covered /= whole);
    let best = (windows.best() / (MIN_MATCH_SHARE * whole)).min(1.0);
    WordScores { window: windows.scaled_to(best), conversation: conversations.scaled_to(best), coverage }
}

fn rarity(holders: usize, all: usize) -> f32 {
    (1.0 + (all.saturating_sub(holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln()
}

/// Documents of one kind, scored a term at a time.
struct Field {
    lengths: Vec<f32>,
    scores: Vec<f32>,
    /// For the current term.
    counts: Vec<f32>,
    counted: Vec<u32>,
}

impl Field {
    fn new(size: usize) -> Self {
        Self { lengths: vec![0.0; size], scores: vec![0.0; size], counts: vec![0.0; size], counted: Vec::new() }
    }

    /// Makes the mean length 1, and returns how many documents there are.
    fn normalise_lengths(&mut self) -> usize {
        let documents = self.lengths.iter().filter(|&&length| length > 0.0).count();
        let scale = documents as f32 / self.lengths.iter().sum::<f32>().max(1.0);
        self.lengths.iter_mut().for_each(|length| *length *= scale);
        documents
    }

    fn count(&mut self, document: u32, count: f32) {
        if self.counts[document as usize] == 0.0 {
            self.counted.push(document);
        }
        self.counts[document as usize] += count;
    }

    fn end_term(&mut self, worth: f32) {
        for document in self.counted.drain(..).map(|document| document as usize) {
            let count = std::mem::take(&mut self.counts[document]);
            let length = 1.0 - LENGTH_NORMALISATION + LENGTH_NORMALISATION * self.lengths[document];
            self.scores[document] += worth * count / (count + SATURATION * length);
        }
    }

    fn best(&self) -> f32 {
        self.scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max)
    }

    fn scaled_to(mut self, best: f32) -> Vec<f32> {
        let scale = best / self.best();
        self.scores.iter_mut().for_each(|score| *score *= scale);
        self.scores
    }
}
