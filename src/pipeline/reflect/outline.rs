//! Outlines: a model's summaries of the latest conversations, which handoffs use.

use anyhow::Result;
use serde_json::{Value, json};

use super::evidence::share;
use super::page::{PageTurn, TurnPage, tail};
use super::reply::WrittenDigest;
use crate::base::id::Id;
use crate::domain::memory::digest::{Outline, Summary};
use crate::domain::privacy::Tombstones;
use crate::language::text;
use crate::redact::Redactor;
use crate::store::Reader;

/// Only the latest conversations are outlined, since outlines of older ones would be paid for and never told.
pub const MAX_CONVERSATIONS: usize = 2;

const LAST_REPLY_BYTES: usize = 900;
const MAX_LINES: usize = 4;
const MAX_LINE: usize = 240;

/// How much of a line's wording has to be in the conversation.
const MIN_SUPPORT: f32 = 0.3;

/// What a model needs, beyond the page, to write a conversation's digest.
pub struct DigestRequest {
    pub last_turn: Id,
    pub last_reply: String,
    pub so_far: Value,
}

impl DigestRequest {
    /// `None` if the page lacks the conversation's start, and no earlier digest stands in for it.
    pub fn of(first: &PageTurn, last: &PageTurn, tombstones: &Tombstones, store: &Reader) -> Result<Option<Self>> {
        let so_far = match store.outline(&first.turn.session)?.filter(|it| it.project == first.turn.project) {
            Some(Outline { summary, .. }) => {
                json!({"topic": summary.topic, "conclusions": summary.conclusions, "open": summary.open})
            }
            None if first.opens => json!({}),
            None => return Ok(None),
        };
        let answer = store.last_reply_to(last.row)?.map(|stored| stored.turn);
        Ok(answer.filter(|answer| answer.project == last.turn.project).map(|answer| Self {
            last_turn: answer.key,
            last_reply: text::excerpt(tail(&tombstones.text_for_summary(&answer), LAST_REPLY_BYTES), usize::MAX),
            so_far,
        }))
    }
}

/// The outline from a model's digest. `None` if it was not asked for, or the conversation doesn't support it.
pub fn of(
    written: &WrittenDigest,
    asked: &[(String, Id)],
    shown: &[Id],
    page: &TurnPage,
    redactor: &Redactor,
    store: &Reader,
) -> Result<Option<Outline>> {
    let asked = asked.iter().find(|(label, _)| *label == written.conversation.trim());
    let Some(last) = asked.map(|&(_, key)| store.turn(key)).transpose()?.flatten() else { return Ok(None) };
    let (last, old) = (&last.turn, store.outline(&last.turn.session)?);

    let mut source =
        page.text_of_conversations(page.exchanges.iter().filter(|it| it.turn.session == last.session)) + "\n";
    source += tail(&last.text, LAST_REPLY_BYTES);
    source.extend(old.iter().flat_map(|old| old.summary.lines()).map(|line| format!("\n{line}")));
    let line = |text: &String| {
        let line = text::excerpt(&redactor.redact(text), MAX_LINE);
        (share(&line, &source) >= MIN_SUPPORT).then(|| redactor.redact(&line))
    };
    let lines = |texts: &[String]| texts.iter().filter_map(line).take(MAX_LINES).collect();
    let summary = Summary {
        topic: line(&written.topic),
        conclusions: lines(&written.conclusions),
        open: lines(&written.open),
        last_request: line(&written.last_request),
        last_report: line(&written.last_report),
        ..Summary::default()
    };
    let shown = old.into_iter().flat_map(|old| old.shown).chain(shown.iter().copied()).collect();
    let (session, project) = (last.session.clone(), last.project.clone());
    Ok(summary.topic.is_some().then_some(Outline { session, project, until: last.time, updates: 0, shown, summary }))
}
