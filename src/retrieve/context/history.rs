//! What the history of a project adds to a block: earlier answers, fixes, commands that work, and recaps.
//!
//! All of it is worded as a record of what happened, and never as what the user wants.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::block::{Block, Section};
use super::{ContextRequest, Rendered, conversation};
use crate::base::id::Id;
use crate::domain::memory::digest::Digest;
use crate::domain::memory::told::{Injected, InjectedSet};
use crate::domain::work::{Purpose, WorkingCommand};
use crate::language::subject::Domain;
use crate::language::text;

/// How many other conversations a resumed conversation is told about.
const MAX_SINCE: usize = 4;
/// How many of the commands and files of a fix are named.
const MAX_NAMED: usize = 4;

/// What was looked up for one prompt.
#[derive(Debug, Default)]
pub struct History {
    pub here: Option<WorkingCopy>,
    /// The project's other conversations, the latest first. Looked up for a first prompt and after an absence.
    pub recent: Vec<Digest>,
    /// This conversation's own digest. Looked up after a compaction or an absence.
    pub own: Option<Digest>,
    pub is_compacted: bool,
    /// When a conversation that is being resumed had its last reply.
    pub away_since: Option<Timestamp>,
    /// The conversations of the days that the prompt asks about.
    pub recap: Option<Vec<Digest>>,
    pub answers: Vec<PastAnswer>,
    pub fix: Option<Fix>,
}

impl History {
    pub fn of_fix(fix: Fix) -> Self {
        Self { fix: Some(fix), ..Self::default() }
    }
}

/// The checkout that a prompt was put in.
#[derive(Debug)]
pub struct WorkingCopy {
    pub top: String,
    pub branch: Option<String>,
}

/// An excerpt of a reply.
#[derive(Debug)]
pub struct PastAnswer {
    pub key: Id,
    pub session: String,
    pub time: Timestamp,
    /// The prompt that it answered.
    pub asked: String,
    pub text: String,
    /// The files that it names, and that have changed since.
    pub changed: Vec<String>,
}

/// A command that failed, and what was done until it worked.
#[derive(Debug)]
pub struct Fix {
    /// The key of the step that failed.
    pub key: Id,
    pub session: String,
    pub time: Timestamp,
    pub failed: String,
    pub worked: String,
    pub ran: Vec<String>,
    pub edited: Vec<String>,
    pub explanation: Option<String>,
}

impl ContextRequest<'_> {
    /// Adds the history that the conversation has not been told yet, and returns the conversations that it comes from.
    pub(super) fn add_history(&self, block: &mut Block, told: &mut InjectedSet) -> Vec<String> {
        let (history, mut sources) = (self.history, Vec::new());
        let mut tell = |block: &mut Block, section, key: Id, session: &String, line: &str| {
            let entry = Injected { memory: key, wording: key, is_background: false };
            if !told.contains(&entry) && block.add(section, line) {
                told.push(entry);
                sources.extend((!sources.contains(session)).then(|| session.clone()));
            }
        };
        if let Some(fix) = &history.fix {
            let line = block.fix(fix);
            if self.still_true(&fix.session, fix.time, [&*line]).len() == 1 {
                tell(block, Section::Findings, fix.key, &fix.session, &line);
            }
        }
        for answer in &history.answers {
            if let Some(line) = self.answer_line(answer, block) {
                tell(block, Section::Findings, answer.key, &answer.session, &line);
            }
        }
        for digest in self.since_away() {
            let (key, line) = (Id::of([&digest.session, &digest.ended.to_string()]), block.digest_in_brief(&digest));
            tell(block, Section::Meanwhile, key, &digest.session, &line);
        }
        if let Some((own, line)) = history.own.as_ref().and_then(|own| Some((own, self.moved_branch(own, block)?))) {
            tell(block, Section::Meanwhile, Id::of([&line]), &own.session, &line);
        }
        if let Some(recap) = &history.recap {
            self.add_recap(recap, block, &mut sources);
        }
        sources
    }

    /// The block for a command that has just failed.
    pub fn after_failure(&self, mut told: InjectedSet) -> Rendered {
        let mut block = self.block(&[], self.history.fix.as_ref().and_then(|fix| fix.explanation.as_deref()));
        let sources = self.add_history(&mut block, &mut told);
        self.finish(block, &[], told, sources)
    }

    /// For each purpose the command that most of the recent conversations ran, and any that replaced a failing one.
    pub(super) fn add_commands(&self, block: &mut Block) {
        if self.prompt.domain == Domain::Life {
            return;
        }
        let digests = self.history.own.iter().chain(&self.history.recent).filter(|digest| self.may_tell_of(digest));
        let all: Vec<(&WorkingCommand, &Digest)> =
            digests.flat_map(|digest| digest.work.commands.iter().map(move |command| (command, digest))).collect();
        // Skip a command that later failed and was replaced by a variant.
        let is_replaced = |(ours, digest): &(&WorkingCommand, &Digest)| {
            all.iter().any(|(other, its)| other.instead_of.as_ref() == Some(&ours.command) && its.ended >= digest.ended)
        };
        for &purpose in Purpose::ALL {
            let mut ranked: Vec<_> = all.iter().filter(|it| it.0.purpose == purpose && !is_replaced(it)).collect();
            ranked.sort_by_cached_key(|(ours, digest)| {
                let conversations = all.iter().filter(|(other, _)| other.command == ours.command).count();
                let is_learned = ours.instead_of.is_some();
                (Reverse(conversations), ours.is_narrow(), !is_learned, Reverse(digest.ended), Reverse(ours.runs))
            });
            let learned = ranked.iter().find(|(ours, _)| ours.instead_of.is_some());
            let usual = ranked.first().filter(|usual| learned.is_none_or(|it| it.0.command != usual.0.command));
            for (command, digest) in usual.into_iter().chain(learned) {
                if self.still_true(&digest.session, digest.started, [&*command.command]).len() == 1 {
                    block.add(Section::Commands, &block.command(command, digest.ended));
                }
            }
        }
    }

    fn answer_line(&self, answer: &PastAnswer, block: &Block) -> Option<String> {
        let ranges = text::sentences(&answer.text);
        let sentences = ranges.iter().map(|range| &answer.text[range.clone()]);
        let kept = self.still_true(&answer.session, answer.time, sentences);
        // If more than a third of an answer is outdated, the rest would mislead.
        if 3 * kept.len() < 2 * ranges.len() || kept.is_empty() {
            return None;
        }
        let asked = text::excerpt(&answer.asked, 70);
        let asked = self.still_true(&answer.session, answer.time, [&*asked]).concat();
        Some(block.past_answer(answer, &asked, &kept.join(" ")))
    }

    /// The texts of a conversation that quote nothing which has been replaced or withdrawn since.
    fn still_true<'t>(&self, session: &str, time: Timestamp, texts: impl IntoIterator<Item = &'t str>) -> Vec<&'t str> {
        let mut texts: Vec<&str> = texts.into_iter().collect();
        let Some(project) = &self.scope.project else { return Vec::new() };
        if self.ledger.end_of(project).is_some_and(|end| time <= end) {
            return Vec::new();
        }
        let (from, is_seen) = (conversation::Quoted { project, session, started: time }, |it: &_| self.sees_memory(it));
        let withheld = conversation::withheld_among(texts.iter().copied(), from, self.ledger, is_seen);
        texts.retain(|text| !withheld.contains(text));
        texts
    }

    fn since_away(&self) -> Vec<Digest> {
        let Some(since) = self.history.away_since.filter(|_| !self.history.is_compacted) else { return Vec::new() };
        let later = self.history.recent.iter().filter(|digest| digest.ended > since && digest.has_work());
        later.filter_map(|digest| self.without_outdated(digest)).take(MAX_SINCE).collect()
    }

    fn moved_branch(&self, own: &Digest, block: &Block) -> Option<String> {
        let (was, is) = (own.work.branch.as_ref()?, self.history.here.as_ref()?.branch.as_ref()?);
        let line = block.say(
            format!("The checkout is on branch {is} now. This conversation was on {was}."),
            format!("当前检出的分支是 {is}，本对话此前在 {was} 上。"),
        );
        (was != is && !self.history.is_compacted).then_some(line)
    }

    fn add_recap(&self, recap: &[Digest], block: &mut Block, sources: &mut Vec<String>) {
        const MAX_LINES: usize = 12;
        let mut digests: Vec<Digest> = recap.iter().filter_map(|digest| self.without_outdated(digest)).collect();
        let all = digests.len();
        // With too many, those that changed something say most.
        digests.sort_by_key(|digest| (!digest.work.is_substantial(), !digest.has_work(), Reverse(digest.ended)));
        digests.truncate(MAX_LINES);
        digests.sort_by_key(|digest| Reverse(digest.ended));
        let count = block.say(
            format!(
                "Conversations in this project then: {all}. `memtail log` lists them, and those of other projects."
            ),
            format!("这段时间本项目有 {all} 次对话。`memtail log` 可列出全部，包括其他项目的。"),
        );
        block.add(Section::Recap, &count);
        for digest in digests {
            if block.add(Section::Recap, &block.digest_in_brief(&digest)) {
                sources.push(digest.session);
            }
        }
    }
}

impl Block<'_> {
    fn past_answer(&self, answer: &PastAnswer, asked: &str, text: &str) -> String {
        let (date, key) = (self.date(answer.time), answer.key);
        let asked = if asked.is_empty() { String::new() } else { format!(" “{asked}” →") };
        let changed = self.labelled(" (Changed since: ", "（此后有改动：", &answer.changed, ", ");
        let changed = changed.map(|files| files + self.say(")", "）")).unwrap_or_default();
        format!("[{date}, key {key}]{asked} {text}{changed}")
    }

    fn fix(&self, fix: &Fix) -> String {
        let Fix { failed, worked, key, .. } = fix;
        let ran: Vec<String> =
            fix.ran.iter().rev().take(MAX_NAMED).rev().map(|command| format!("`{command}`")).collect();
        let parts = [
            Some(self.say(format!("`{failed}` failed with this error."), format!("`{failed}` 曾因同样的错误失败。"))),
            self.labelled("Then ran: ", "随后运行了：", &ran, ", ").map(|ran| ran + "."),
            self.labelled("Then edited: ", "随后修改了：", &fix.edited[..fix.edited.len().min(MAX_NAMED)], ", ")
                .map(|it| it + "."),
            Some(match worked == failed {
                true => self.say("After that it worked.", "之后该命令成功。").to_owned(),
                false => self.say(format!("What worked: `{worked}`."), format!("成功的命令：`{worked}`。")),
            }),
            self.labelled("The assistant said: ", "当时助手说：", fix.explanation.as_slice(), ""),
        ];
        format!("[{}, key {key}] {}", self.date(fix.time), parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }

    fn command(&self, working: &WorkingCommand, time: Timestamp) -> String {
        let purpose = match working.purpose {
            Purpose::Test => self.say("Test: ", "测试："),
            Purpose::Build => self.say("Build: ", "构建："),
            Purpose::Lint => self.say("Lint: ", "检查："),
            Purpose::Run => self.say("Run: ", "运行："),
        };
        let failed = working
            .instead_of
            .as_ref()
            .map(|failed| self.say(format!(", after `{failed}` had failed"), format!("，此前 `{failed}` 失败")));
        format!("{purpose}`{}`{} ({})", working.command, failed.unwrap_or_default(), self.date(time))
    }
}
