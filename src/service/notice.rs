//! The line that shows the user what a conversation was told, and what has been kept since the last such line.

use std::cmp::Reverse;

use anyhow::Result;
use jiff::SignedDuration;

use super::Service;
use super::injections::HookAnswer;
use crate::base::clock;
use crate::base::id::Id;
use crate::domain::memory::told::Reason;
use crate::domain::memory::{Author, Memory, State};
use crate::language::text;
use crate::retrieve::context::escape_for_context;

/// In characters.
const MAX_QUOTE: usize = 60;

/// The most global memories that one line names. The rest are named with the next prompts.
const MAX_NAMED: usize = 3;

/// A project's memory that was last said longer ago than this is not announced.
const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);

struct NoticeLine {
    is_chinese: bool,
    parts: Vec<String>,
    /// The memories that it quotes.
    named: Vec<Id>,
}

/// Adds the line to an answer, unless nothing has happened.
pub(super) fn add_notice(answer: &mut HookAnswer, service: &Service) -> Result<()> {
    let (app, now) = (&service.app, clock::now());
    let snapshot = app.snapshot_or_stale()?;
    let is_news = |memory: &&Memory| {
        let is_heard = memory.author == Author::Assistant
            || memory.author == Author::User && memory.sources.iter().any(|source| source.file().is_none());
        memory.state == State::Active
            && is_heard
            && !memory.confirmed
            && (memory.role.is_none() || answer.scope.role.is_some())
            && (memory.project.is_none() || now.duration_since(memory.last_seen) < RECENT)
    };
    let mut news: Vec<&Memory> =
        snapshot.ledger.entries(&answer.scope).map(|entry| &entry.memory).filter(is_news).collect();
    app.injections.retain_unannounced(&app.store, &mut news)?;
    news.sort_by_key(|memory| Reverse(memory.last_seen));
    let (mut everywhere, here): (Vec<&Memory>, Vec<&Memory>) = news.iter().partition(|it| it.project.is_none());

    let is_note = |reason: Reason| reason.is_told() && !matches!(reason, Reason::Closed | Reason::Requested);
    let told = answer.explanation.candidates.iter().filter(|candidate| is_note(candidate.reason));
    let told: Vec<&Memory> = told.filter_map(|candidate| snapshot.ledger.memory(candidate.memory)).collect();
    let mut line = NoticeLine { is_chinese: text::is_chinese(&answer.prompt), parts: Vec::new(), named: Vec::new() };
    line.add_told(&told, !answer.explanation.conversations.is_empty());
    line.add_kept("kept ", "已记住", &here, 1);
    line.add_kept("now holds in every project: ", "今后适用于所有项目：", &everywhere, MAX_NAMED);
    if line.parts.is_empty() {
        return Ok(());
    }
    let advice = if news.is_empty() { "" } else { line.say(" (memtail review)", "（memtail review）") };
    answer.notice = Some(format!("memtail: {}{advice}", line.parts.join(" · ")));
    answer.explanation.named = line.named;
    everywhere.truncate(MAX_NAMED);
    answer.announced = here.into_iter().chain(everywhere).map(Memory::announcement).collect();
    Ok(())
}

impl NoticeLine {
    fn add_told(&mut self, notes: &[&Memory], has_history: bool) {
        let notes = match notes {
            [] => None,
            [only] => Some(self.quoted(only)),
            all if self.is_chinese => Some(format!(" {} 条记录", all.len())),
            all => Some(format!("{} notes", all.len())),
        };
        let history = has_history.then(|| self.say("earlier work", "之前的工作").to_owned());
        let told: Vec<String> = notes.into_iter().chain(history).collect();
        let part = format!("{}{}", self.say("passed on ", "已告知"), told.join(self.say(" and ", "和")));
        self.parts.extend((!told.is_empty()).then_some(part));
    }

    fn add_kept(&mut self, english: &'static str, chinese: &'static str, memories: &[&Memory], most: usize) {
        let quotes: Vec<String> = memories.iter().take(most).map(|memory| self.quoted(memory)).collect();
        let more = match memories.len() - quotes.len() {
            0 => String::new(),
            _ if self.is_chinese => format!("等 {} 条", memories.len()),
            more => format!(" and {more} more"),
        };
        let part = format!("{}{}{more}", self.say(english, chinese), quotes.join(self.say(", ", "、")));
        self.parts.extend((!quotes.is_empty()).then_some(part));
    }

    fn quoted(&mut self, memory: &Memory) -> String {
        self.named.push(memory.id);
        let longest = if text::is_chinese(&memory.text) { MAX_QUOTE / 2 } else { MAX_QUOTE };
        format!("“{}”", escape_for_context(&text::excerpt(&memory.text, longest)))
    }

    fn say(&self, english: &'static str, chinese: &'static str) -> &'static str {
        if self.is_chinese { chinese } else { english }
    }
}
