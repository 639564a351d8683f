//! Adds up the evidence for each turn. The best keyword match of a search counts 1, and the weights are on that scale.

use std::collections::HashMap;

use super::catalog::{NOWHERE, TurnCatalog, TurnEntry, TurnPosition, UNKNOWN};
use super::dates::Closeness;
use super::keywords::{self, Postings, WordScores};
use super::query::{Query, QueryPhrase, SHORT_HASH, TERMS_OF_A_QUESTION};
use crate::domain::turn::Speaker;
use crate::language::text;
use crate::store::TurnRow;

const CONVERSATION_WORDS: f32 = 0.45;
/// The bonus for holding every term in the turn itself, which puts that turn above its neighbours.
const COMPLETE: f32 = 1.0;
/// The bonuses for holding the query's terms side by side, and for holding its exact text.
const PHRASE: f32 = 0.75;
const EXACT: f32 = 1.0;

const MEANING: f32 = 0.5;
const NEIGHBOUR_MEANING: f32 = 0.15;
const CONVERSATION_MEANING: f32 = 0.3;

const DATE: f32 = 1.0;
/// The date bonus for a long period, such as a year, which narrows little.
const LONG_PERIOD: f32 = 0.3;
/// The date bonus for the week after the period, since what happened is often told a few days later.
const WEEK_AFTER: f32 = 0.5;

/// The weight of the logarithm of a turn's length: "yes, do that" is seldom what anybody looks for.
const SUBSTANCE: f32 = 0.2;
const ENOUGH_TERMS: u16 = 40;
const QUESTION: f32 = -0.15;
const OPENING: f32 = 0.1;
const USER: f32 = 0.05;
/// The penalty for a step of work: a path or a command is so short that it would outrank the turns about it.
const STEP: f32 = -0.4;
/// The bonus for the speaker that the query names, as in "what did you suggest".
const NAMED_SPEAKER: f32 = 0.15;

/// With less of the query than this, a turn is at best near in meaning.
const MATCHING: f32 = 0.3;

/// Below this cosine a turn is no match by meaning alone.
const RELATED: f32 = 0.3;

pub struct Evidence<'a> {
    pub catalog: &'a TurnCatalog,
    pub query: &'a Query,
    /// Each turn's cosine, by position.
    pub cosines: Vec<f32>,
    /// The turns in the scope, and those of them that pass the filter.
    seen: Vec<TurnPosition>,
    wanted: Vec<TurnPosition>,
    words: WordScores,
    /// The share of the query that a turn holds as phrases.
    phrases: HashMap<TurnPosition, f32>,
}

impl<'a> Evidence<'a> {
    pub fn new(catalog: &'a TurnCatalog, query: &'a Query, seen: Vec<TurnPosition>, wanted: Vec<TurnPosition>) -> Self {
        let (cosines, words) = (vec![UNKNOWN; catalog.place_count()], WordScores::default());
        Self { catalog, query, cosines, seen, wanted, words, phrases: HashMap::new() }
    }

    pub fn weigh_words(&mut self, postings: &[Postings]) {
        self.words = keywords::score(self.catalog, &self.seen, postings);
    }

    pub fn weigh_phrase(&mut self, phrase: &QueryPhrase, turns: &[TurnRow]) {
        for &row in turns {
            let share = self.phrases.entry(row as TurnPosition).or_default();
            *share = (*share + phrase.share).min(1.0);
        }
    }

    pub fn has_phrase(&self, place: TurnPosition) -> bool {
        self.phrases.contains_key(&place)
    }

    /// Whether a turn holds enough of the query to be a match, and not only something like it.
    pub fn has_the_words(&self, place: TurnPosition, text: &str) -> bool {
        let (turn, query) = (&self.catalog[place], self.query);
        if !query.codes.is_empty() {
            let terms = text::terms(text);
            // A commit matches in its short or long form.
            return query.codes.iter().any(|code| {
                terms.iter().any(|term| {
                    term == code || term.len() >= SHORT_HASH && term.get(..SHORT_HASH) == code.get(..SHORT_HASH)
                })
            });
        }
        let is_dated = matches!(query.dates.closeness(turn.second), Closeness::Within | Closeness::WithinLongPeriod);
        // An answer seldom repeats the words of its question.
        let asked = self.words.coverage[turn.before as usize] * f32::from(self.catalog[turn.before].asks);
        self.words.coverage[place as usize].max(asked) >= MATCHING || is_dated && query.meaning.is_none()
    }

    pub fn has_complete_match(&self) -> bool {
        self.words.coverage.iter().any(|&covered| covered > 0.99)
    }

    /// The turns with the highest cosines.
    pub fn nearest(&self, count: usize) -> Vec<(TurnPosition, f32)> {
        top(self.seen.iter().map(|&place| (place, self.cosines[place as usize])), count)
    }

    /// Keeps only these turns as candidates.
    pub fn narrow_to(&mut self, mut places: Vec<TurnPosition>) {
        places.retain(|place| self.wanted.binary_search(place).is_ok());
        self.wanted = places;
    }

    /// The matches with the highest scores, best first.
    pub fn best(&self, count: usize) -> Vec<(TurnPosition, f32)> {
        let (meanings, conversation_meanings) = self.meanings();
        let substance: Vec<f32> = (0..=ENOUGH_TERMS).map(|terms| SUBSTANCE * f32::from(terms.max(1)).ln()).collect();
        let score = |&place: &TurnPosition| {
            let (turn, at) = (&self.catalog[place], place as usize);
            let closeness = self.query.dates.closeness(turn.second);
            if !self.matches(place, closeness) {
                return None;
            }
            let (session, coverage) = (turn.session as usize, self.words.coverage[at]);
            let words = self.words.window[at]
                + CONVERSATION_WORDS * self.words.conversation[session]
                + COMPLETE * coverage.powi(8)
                + if coverage > 0.0 { self.phrases.get(&place).map_or(0.0, |share| PHRASE * share) } else { 0.0 };
            let meaning = MEANING * meanings[at]
                + NEIGHBOUR_MEANING * (meanings[turn.before as usize] + meanings[turn.after as usize])
                + CONVERSATION_MEANING * conversation_meanings[session];
            let date = match closeness {
                Closeness::Within => DATE,
                Closeness::WithinLongPeriod => LONG_PERIOD,
                Closeness::WeekAfter => WEEK_AFTER,
                Closeness::Apart => 0.0,
            };
            let kind = substance[usize::from(turn.terms.min(ENOUGH_TERMS))] + self.kind(turn);
            Some((place, words + meaning + date + kind))
        };
        top(self.wanted.iter().filter_map(score), count)
    }

    /// Whether a turn matches at all, by words, meaning or date.
    fn matches(&self, place: TurnPosition, closeness: Closeness) -> bool {
        let (turn, at) = (&self.catalog[place], place as usize);
        let is_question = self.query.meaning.is_some() && self.query.terms.len() >= TERMS_OF_A_QUESTION;
        let related = |place: TurnPosition| self.cosines[place as usize] >= RELATED;
        self.words.coverage[at] > 0.0
            || related(place)
            || matches!(closeness, Closeness::Within | Closeness::WithinLongPeriod)
            || is_question && (self.words.window[at] > 0.0 || related(turn.before) || related(turn.after))
    }

    fn kind(&self, turn: &TurnEntry) -> f32 {
        let traits = [
            (turn.asks, QUESTION),
            (turn.before == NOWHERE && turn.speaker != Speaker::Tool, OPENING),
            (turn.speaker == Speaker::Tool, STEP),
            (turn.speaker == Speaker::User, USER),
            (Some(turn.speaker) == self.query.speaker, NAMED_SPEAKER),
        ];
        traits.iter().map(|&(holds, weight)| if holds { weight } else { 0.0 }).sum()
    }

    /// The meaning scores by turn position, from 0 at the mean cosine to 1 at the best, and each conversation's best.
    fn meanings(&self) -> (Vec<f32>, Vec<f32>) {
        let known = self.seen.iter().map(|&place| self.cosines[place as usize]).filter(|&cosine| cosine > UNKNOWN);
        let (count, sum, best) =
            known.fold((0_u32, 0.0, RELATED), |(count, sum, best), cosine| (count + 1, sum + cosine, cosine.max(best)));
        // Shrink the mean towards zero, since a handful of turns says little about what is usual.
        let mean = sum / (count + 4) as f32;
        let mut meanings = vec![0.0; self.catalog.place_count()];
        let mut conversations = vec![0.0_f32; self.catalog.session_count()];
        for &place in self.seen.iter().filter(|_| count > 0) {
            let (at, cosine) = (place as usize, self.cosines[place as usize]);
            // A turn with no vectors yet uses its keyword coverage, so that it doesn't lose to older turns for that.
            meanings[at] =
                if cosine > UNKNOWN { ((cosine - mean) / (best - mean)).max(0.0) } else { self.words.coverage[at] };
            let conversation = &mut conversations[self.catalog[place].session as usize];
            *conversation = conversation.max(meanings[at]);
        }
        (meanings, conversations)
    }
}

/// What a turn earns for holding the query's phrases letter for letter.
pub fn exactness(query: &Query, text: &str) -> f32 {
    if query.phrases.is_empty() {
        return 0.0;
    }
    let text = text::fold(text);
    EXACT * query.phrases.iter().filter(|phrase| phrase.is_in(&text)).map(|phrase| phrase.share).sum::<f32>().min(1.0)
}

/// Highest first. Of equals, the later turn wins.
fn top(scored: impl Iterator<Item = (TurnPosition, f32)>, count: usize) -> Vec<(TurnPosition, f32)> {
    let cut = |kept: &mut Vec<(TurnPosition, f32)>| {
        kept.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
        kept.truncate(count);
        kept.last().map_or(f32::MIN, |&(_, lowest)| lowest)
    };
    let (mut kept, mut lowest) = (Vec::new(), UNKNOWN);
    for (place, score) in scored {
        if score > UNKNOWN && score >= lowest {
            kept.push((place, score));
        }
        if kept.len() > 2 * count {
            lowest = cut(&mut kept);
        }
    }
    cut(&mut kept);
    kept
}
