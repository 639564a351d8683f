//! Finds the sentences that gave rise to a memory, or say it again.

use std::collections::HashSet;
use std::ops::Range;

use crate::domain::memory::Claim;
use crate::domain::privacy::{BLANK, stands_alone};
use crate::domain::turn::{Speaker, Turn};
use crate::language::text;

/// How near a turn is to where the memory was said. The nearer, the less it takes to count as an echo.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Nearness {
    Elsewhere,
    SameConversation,
    /// The reply to it, or the proposal that it accepted.
    Adjacent,
}

pub struct Restatement<'a> {
    claim: &'a Claim,
    terms: HashSet<String>,
    /// The terms that few turns have, which give the memory away by themselves.
    telling: HashSet<String>,
}

impl<'a> Restatement<'a> {
    pub fn new(claim: &'a Claim, telling: HashSet<String>) -> Self {
        Self { claim, terms: Self::terms(&claim.text), telling }
    }

    /// A single Chinese character says too little to count.
    pub fn terms(text: &str) -> HashSet<String> {
        text::terms(text).into_iter().filter(|term| term.chars().count() > 1).collect()
    }

    pub fn find(&self, turn: &Turn, nearness: Nearness) -> Vec<Range<usize>> {
        let is_source = self.claim.source.as_ref().is_some_and(|source| source.key == turn.key);
        let quote = self.claim.own_words();
        let quoted = turn.text.match_indices(quote).filter(|_| is_source).map(|(start, _)| start..start + quote.len());
        let (alone, within): (Vec<_>, Vec<_>) = quoted.partition(|range| stands_alone(&turn.text, range));
        let mut found = text::sentences_around(&turn.text, if alone.is_empty() { within } else { alone });
        if is_source && found.is_empty() {
            // Its sentence may be what is blanked already, and then a word in common says little.
            let least = if turn.text.contains(BLANK) { 0.49 } else { 0.0 };
            found = text::sentences(&turn.text);
            found.retain(|range| self.share_of(&turn.text[range.clone()]) > least);
        }
        // The user's other sentences can be much alike and yet be other memories, as with another port's number.
        let needed = match (turn.speaker, nearness) {
            (Speaker::User, _) => 1.0,
            (_, Nearness::Elsewhere) => 0.75,
            _ => 0.5,
        };
        let adjacent = turn.speaker == Speaker::Assistant && nearness == Nearness::Adjacent;
        let enough_to_tell = self.terms.len() >= 2 || adjacent;
        found.extend(text::sentences(&turn.text).into_iter().filter(|range| {
            let sentence = &turn.text[range.clone()];
            sentence == &*self.claim.text
                || (enough_to_tell && self.share_of(sentence) >= needed)
                || (adjacent && !Self::terms(sentence).is_disjoint(&self.telling))
        }));
        text::merged(found)
    }

    fn share_of(&self, sentence: &str) -> f32 {
        self.terms.intersection(&Self::terms(sentence)).count() as f32 / self.terms.len().max(1) as f32
    }
}
