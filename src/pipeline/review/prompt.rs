//! Puts a batch as a question. Chat text only ever stands inside JSON strings, apart from the instructions.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::batch::Batch;
use super::exchange::{REPLY_TOKENS, said_tokens};
use crate::app::snapshot::Snapshot;
use crate::base::id::Id;
use crate::config::SummarySettings;
use crate::domain::memory::{Act, Kind, Relation};
use crate::domain::turn::Speaker;
use crate::language::text::tokens_in;
use crate::models::llm::{Question, object};

pub const INSTRUCTIONS: &str = include_str!("instructions.txt");

/// What a ruling says of two statements that are both true.
pub const UNRELATED: &str = "unrelated";

const EARLIER_TOKENS: usize = 50;

/// The most that one draft or memory takes, and what the JSON around a turn does.
const STATEMENT_TOKENS: usize = 100;

/// The short names that the question gives to drafts and memories. Turns are named by their place.
#[derive(Default)]
pub struct Labels {
    /// The place of the exchange, and the claim.
    pub drafts: HashMap<String, (usize, Id)>,
    /// The place in the batch's list.
    pub known: HashMap<String, usize>,
}

pub fn turn_label(place: usize) -> String {
    format!("u{}", place + 1)
}

pub fn question(batch: &Batch, snapshot: &Snapshot, settings: &SummarySettings) -> (Question, Labels) {
    let (mut labels, mut by_id) = (Labels::default(), HashMap::new());
    let (mut known, mut turns, mut drafts) = (Vec::new(), Vec::new(), Vec::new());
    for (place, memory) in batch.known.iter().map(|known| &known.memory).enumerate() {
        let label = format!("m{}", place + 1);
        let text = ends(&memory.text, STATEMENT_TOKENS);
        known.push(json!({"id": label, "text": text, "kind": memory.kind, "everywhere": memory.project.is_none()}));
        by_id.insert(memory.id, label.clone());
        labels.known.insert(label, place);
    }
    let mut last_reply = None;
    for (place, exchange) in batch.exchanges.iter().enumerate() {
        for turn in exchange.turns() {
            if turn.speaker == Speaker::User {
                turns.push(
                    json!({"id": turn_label(place), "user": ends(&turn.text, said_tokens(settings.batch_tokens))}),
                );
            } else if last_reply.replace(turn.key) != Some(turn.key) {
                turns.push(json!({"assistant": ends(&turn.text, REPLY_TOKENS)}));
            }
        }
        for claim in exchange.drafts(snapshot) {
            let label = format!("d{}", drafts.len() + 1);
            let closed = snapshot.ledger.outcome(claim.id).into_iter().flat_map(|outcome| &outcome.closed);
            let closes: Vec<&String> = closed.filter_map(|(old, _)| by_id.get(old)).collect();
            let quote = ends(claim.own_words(), STATEMENT_TOKENS);
            drafts.push(json!({"id": label, "turn": turn_label(place), "quote": quote, "closes": closes}));
            by_id.insert(claim.id, label.clone());
            labels.drafts.insert(label, (place, claim.id));
        }
    }
    let mut data = json!({"known": known});
    match &batch.outline {
        Some(outline) => {
            let summary = &outline.summary;
            data["digest"] = json!({"topic": summary.topic, "conclusions": summary.conclusions, "open": summary.open});
        }
        None => data["earlier"] = earlier(batch, settings.batch_tokens / 2),
    }
    (data["turns"], data["drafts"]) = (turns.into(), drafts.into());
    let instructions = INSTRUCTIONS.replace("{max_length}", &settings.max_length.to_string());
    (Question { instructions, data: data.to_string(), schema: schema() }, labels)
}

/// The opening, which says what the conversation is for, and as many of the latest turns as fit.
fn earlier(batch: &Batch, most_tokens: usize) -> Value {
    let room = (most_tokens / EARLIER_TOKENS).max(2);
    let (opening, rest) = batch.earlier.split_at(batch.earlier.len().min(2));
    let turns = opening.iter().chain(&rest[rest.len().saturating_sub(room - 2)..]);
    turns.map(|turn| json!({turn.speaker.name(): ends(&turn.text, EARLIER_TOKENS)})).collect()
}

/// A long text's start and end, which is where people write and where assistants conclude.
fn ends(text: &str, most_tokens: usize) -> String {
    if tokens_in(text) <= most_tokens {
        return text.to_owned();
    }
    // A token is about three bytes, in English and in Chinese.
    let half = (most_tokens * 3 / 2).min(text.len() / 2);
    let in_a_word = |character: char| character.is_ascii_graphic();
    let start = text[..text.floor_char_boundary(half)].trim_end_matches(in_a_word);
    let end = text[text.ceil_char_boundary(text.len() - half)..].trim_start_matches(in_a_word);
    format!("{start} […] {end}")
}

/// Without bounds on numbers and lengths, which Anthropic refuses. No item ends in free text, where models stop early.
fn schema() -> Value {
    let [text, score, flag] = ["string", "integer", "boolean"].map(|name| move || json!({"type": name}));
    let list = |items: Value| json!({"type": "array", "items": items});
    let one_of = |names: Value| json!({"type": "string", "enum": names});
    let relations: Value = Relation::ALL.iter().map(|relation| relation.name()).chain([UNRELATED]).collect();
    let memory = object([
        ("turn", text()),
        ("quote", text()),
        ("text", text()),
        ("act", one_of(json!(Act::ALL))),
        ("kind", one_of(json!(Kind::ALL))),
        ("everywhere", flag()),
        ("bears_on", list(object([("id", text()), ("relation", one_of(relations))]))),
        ("long_term", score()),
        ("importance", score()),
        ("usability", score()),
    ]);
    let digest = object([
        ("topic", text()),
        ("conclusions", list(text())),
        ("open", list(text())),
        ("last_request", text()),
        ("last_report", text()),
    ]);
    object([("memories", list(memory)), ("rejected", list(text())), ("secrets", list(text())), ("digest", digest)])
}
