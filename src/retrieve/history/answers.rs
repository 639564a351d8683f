//! Finds the earlier replies that answer a prompt.
//!
//! This runs with prompts, so unlike a search it keeps nothing about the whole history: it reads the latest few
//! hundred turns of each term from the index, and then the text of a handful.

use std::collections::HashMap;

use anyhow::Result;

use super::inquiry::{Inquiry, InquiryKind, is_character};
use crate::domain::turn::{Speaker, Turn};
use crate::domain::vector::Vector;
use crate::language::text;
use crate::store::{Reader, StoredTurn, TermHolder, TurnRow};

const TURNS_PER_TERM: u32 = 300;
/// A project's turns are counted up to this, past which a term's rarity hardly changes.
const MAX_COUNTED: u32 = 5000;
/// The least number of turns assumed, since in a young project no word is known to be rare or common.
const MIN_COUNTED: f32 = 30.0;
/// How many turns are paired with their prompt or reply, and how many of those pairs are read.
const MAX_PAIRED: usize = 32;
const MAX_READ: usize = 10;
/// In bytes. An answer starts with what it has found.
const READ_BYTES: usize = 5000;

/// The weights of terms that no turn has, which lower every score. A pair of Chinese characters is often no word at
/// all.
const UNKNOWN_WORD: f32 = 0.7;
const UNKNOWN_PAIR: f32 = 0.2;
/// Added to the weight of a prompt, so that matching all of "lint failed" is not enough.
const PRIOR_WEIGHT: f32 = 2.0;
/// In terms: a usual reply, a usual prompt, and a reply below which there is seldom an explanation.
const AVERAGE_REPLY: f32 = 150.0;
const AVERAGE_PROMPT: f32 = 20.0;
const SUBSTANTIAL_REPLY: f32 = 30.0;
/// The weights of the cosines to the reply and to its prompt, and the cosine that is assumed without vectors.
const REPLY_MEANING: f32 = 0.25;
const PROMPT_MEANING: f32 = 0.12;
const DEFAULT_COSINE: f32 = 0.42;

/// A reply, with the prompt that it answered.
pub struct Answer {
    pub prompt: Option<StoredTurn>,
    pub reply: StoredTurn,
    pub score: f32,
}

/// A term of the inquiry, weighed by its rarity in the project.
pub struct WeighedTerm {
    pub term: String,
    pub weight: f32,
    holders: Vec<TermHolder>,
}

pub fn weigh(inquiry: &Inquiry, project: i64, store: &Reader) -> Result<Vec<WeighedTerm>> {
    let turns = (store.count_turns_of(project, MAX_COUNTED)? as f32).max(MIN_COUNTED);
    let last_row = store.last_turn_row()?;
    let weigh = |(term, weight): &(String, f32)| {
        let mut holders = store.latest_with_terms(std::slice::from_ref(term), TURNS_PER_TERM)?;
        // If a term's list was cut at the limit, assume that it is as frequent in the older turns.
        let oldest = holders.last().filter(|_| holders.len() == TURNS_PER_TERM as usize).map_or(0, |last| last.row);
        holders.retain(|holder| holder.project == project && holder.speaker != Speaker::Tool);
        let seen = holders.len().max(usize::from(oldest > 0)) as f32;
        let count = (seen * last_row as f32 / (last_row - oldest).max(1) as f32).min(turns);
        let rarity = match count {
            0.0 if term.is_ascii() => UNKNOWN_WORD,
            0.0 => UNKNOWN_PAIR,
            _ => ((turns + 1.0) / (count + 0.5)).ln() / (1.0 + turns / 1.5).ln(),
        };
        Ok(WeighedTerm { term: term.clone(), weight: weight * rarity, holders })
    };
    inquiry.terms.iter().map(weigh).collect()
}

/// The replies that answer the terms, best first, with at most one for each earlier prompt.
pub fn find(
    terms: &[WeighedTerm],
    meaning: impl FnOnce() -> Option<Vector>,
    own_session: Option<i64>,
    may_tell: impl Fn(&Turn) -> bool,
    store: &Reader,
) -> Result<Vec<Answer>> {
    let pairs = likely_pairs(terms, own_session, store)?;
    let rows: Vec<TurnRow> = pairs.iter().flat_map(|&(prompt, reply)| prompt.into_iter().chain([reply])).collect();
    let turns: HashMap<TurnRow, StoredTurn> = store.turns_at(&rows)?.into_iter().map(|it| (it.row, it)).collect();
    let meaning = meaning();
    let cosine = |row: TurnRow| -> Result<Option<f32>> {
        let Some(meaning) = &meaning else { return Ok(None) };
        Ok(store.passages_of(row)?.iter().map(|passage| passage.vector.cosine(meaning)).reduce(f32::max))
    };
    let mut answers = Vec::new();
    for (prompt, reply) in pairs {
        let Some(reply) = turns.get(&reply).filter(|reply| may_tell(&reply.turn)) else { continue };
        let prompt = prompt.and_then(|row| turns.get(&row));
        let [asked, answered] = [prompt, Some(reply)].map(|stored| {
            let text = stored.map_or("", |stored| &stored.turn.text);
            text::index_terms(&text[..text.floor_char_boundary(READ_BYTES)])
        });
        let count = |term: &WeighedTerm, held: &[String]| held.iter().filter(|it| **it == term.term).count() as f32;
        let occurrences = terms.iter().map(|term| (term.weight, count(term, &asked), count(term, &answered)));
        let words = coverage(occurrences, asked.len() as f32, answered.len() as f32);
        let to_reply = cosine(reply.row)?.unwrap_or(DEFAULT_COSINE);
        let to_prompt = prompt.map(|prompt| cosine(prompt.row)).transpose()?.flatten().unwrap_or(to_reply);
        let score = (words + REPLY_MEANING * to_reply + PROMPT_MEANING * to_prompt) * substance(answered.len() as f32);
        answers.push(Answer { prompt: prompt.cloned(), reply: reply.clone(), score });
    }
    answers.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.reply.turn.time.cmp(&a.reply.turn.time)));
    Ok(answers)
}

/// The score that the best answer needs. A later prompt mostly follows up on the conversation's own work.
pub fn needed_score(kind: InquiryKind, is_first_prompt: bool) -> f32 {
    let needed = if kind == InquiryKind::Name { 0.46 } else { 0.30 };
    if is_first_prompt { needed } else { needed + 0.06 }
}

/// The rows of prompts and replies that the index alone makes likely.
fn likely_pairs(
    terms: &[WeighedTerm],
    own_session: Option<i64>,
    store: &Reader,
) -> Result<Vec<(Option<TurnRow>, TurnRow)>> {
    let mut hits: HashMap<TurnRow, (TermHolder, f32)> = HashMap::new();
    for term in terms.iter().filter(|term| !is_character(&term.term)) {
        for holder in term.holders.iter().filter(|holder| Some(holder.session) != own_session) {
            let length = (0.6 + 0.4 * holder.terms as f32 / AVERAGE_REPLY).max(1.0);
            hits.entry(holder.row).or_insert((*holder, 0.0)).1 += term.weight / (1.0 + length);
        }
    }
    let mut hits: Vec<(TermHolder, f32)> = hits.into_values().collect();
    hits.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.row.cmp(&a.0.row)));

    let mut pairs = Vec::new();
    for (hit, _) in hits.into_iter().take(MAX_PAIRED) {
        let (prompt, reply) = match hit.speaker {
            Speaker::User => (Some(hit), store.last_reply_holder(&hit)?),
            _ => (store.prompt_of(&hit)?, Some(hit)),
        };
        let Some(reply) = reply else { continue };
        let holds = |term: &WeighedTerm, turn: Option<TermHolder>| {
            f32::from(turn.is_some_and(|turn| term.holders.binary_search_by(|it| turn.row.cmp(&it.row)).is_ok()))
        };
        let occurrences = terms.iter().map(|term| (term.weight, holds(term, prompt), 1.5 * holds(term, Some(reply))));
        let words = coverage(occurrences, prompt.map_or(0.0, |it| it.terms as f32), reply.terms as f32);
        pairs.push((words * substance(reply.terms as f32), prompt.map(|it| it.row), reply.row));
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.2.cmp(&a.2)));
    let mut likely: Vec<(Option<TurnRow>, TurnRow)> = Vec::new();
    for (_, prompt, reply) in pairs {
        if likely.len() < MAX_READ
            && likely.iter().all(|known| known.1 != reply && (known.0 != prompt || prompt.is_none()))
        {
            likely.push((prompt, reply));
        }
    }
    Ok(likely)
}

/// BM25 as a share of what the inquiry could score, from each term's weight and its counts in a prompt and a reply.
fn coverage(occurrences: impl Iterator<Item = (f32, f32, f32)>, prompt_length: f32, reply_length: f32) -> f32 {
    let in_prompt = (0.5 + 0.5 * (prompt_length / AVERAGE_PROMPT).max(1.0)).sqrt().recip();
    let in_reply = (0.6 + 0.4 * reply_length / AVERAGE_REPLY).recip();
    let (mut covered, mut whole) = (0.0, PRIOR_WEIGHT);
    for (weight, asked, answered) in occurrences {
        let count = asked.min(1.0) * in_prompt + answered * in_reply;
        covered += weight * count / (count + 1.0);
        whole += weight;
    }
    // On the scale of a prompt of usual weight with half the prior.
    covered / whole * 7.0 / 6.0
}

/// A penalty for short replies: "Let me look at the cache" has all the words of a question about the cache.
fn substance(terms: f32) -> f32 {
    (terms / SUBSTANTIAL_REPLY).min(1.0).powf(0.3)
}
