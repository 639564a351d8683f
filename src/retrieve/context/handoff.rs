//! Handoffs: which earlier conversation a prompt continues, and the lines that say where its work stopped.

use super::block::{Block, Section};
use super::{ContextRequest, conversation, keys};
use crate::config::days;
use crate::domain::memory::digest::Digest;
use crate::domain::work::{PlanItem, Work};
use crate::language::text;

const MAX_EARLIER: usize = 2;
/// The weight of words that a prompt must share with a digest to be about the same work.
const SAME_WORK: f32 = 2.0;
/// How many of the latest files, commits and plan items are named.
const MAX_FILES: usize = 10;
const MAX_COMMITS: usize = 4;
const MAX_ITEMS: usize = 10;
const MAX_DONE_ITEMS: usize = 4;

#[derive(Default)]
pub struct Handoff {
    pub last: Option<Digest>,
    /// Other recent conversations, told on one line each.
    pub others: Vec<Digest>,
}

/// How near a conversation's checkout was to the prompt's, nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    SameBranch,
    /// On another branch of the same checkout.
    SameCheckout,
    OtherWorktree,
}

impl ContextRequest<'_> {
    pub(super) fn handoff(&self) -> Handoff {
        if self.history.is_compacted {
            return Handoff {
                last: self.history.own.as_ref().and_then(|own| self.without_outdated(own)),
                others: Vec::new(),
            };
        }
        if self.history.recap.is_some() {
            return Handoff::default();
        }
        let worked = self.history.recent.iter().filter(|digest| digest.has_work() && self.may_tell_of(digest));
        let mut digests: Vec<&Digest> = worked.collect();
        let unfinished = self.work_in_progress(&digests);
        // Past `archive_days`, the last conversation is still told if it did real work, for someone back after months.
        let is_kept =
            |digest: &Digest| self.now.duration_since(digest.ended) <= days(self.config.lifecycle.archive_days);
        let unfinished = unfinished.filter(|digest| is_kept(digest) || is_real_work(digest));
        digests.retain(|&digest| is_kept(digest) || Some(digest) == unfinished);

        let named = self.prompt.has_topic.then(|| self.same_work(&digests)).flatten();
        let (last, mut others) = match named {
            _ if !self.wants_state_of_work() => (None, Vec::from_iter(named)),
            Some(named) => (Some(named), Vec::new()),
            None => (unfinished, if self.prompt.is_vague() || unfinished.is_none() { digests } else { Vec::new() }),
        };
        others.retain(|&digest| Some(digest) == named || Some(digest) != last && !self.has_faded(digest.ended));
        let fit = |digest: &Digest| self.without_outdated(digest).filter(Digest::has_work);
        Handoff { last: last.and_then(fit), others: others.into_iter().filter_map(fit).take(MAX_EARLIER).collect() }
    }

    pub(super) fn may_tell_of(&self, digest: &Digest) -> bool {
        let end = self.ledger.end_of(&digest.project);
        self.sees(Some(&digest.project), digest.role.as_deref()) && end.is_none_or(|end| digest.ended > end)
    }

    /// The digest without what is no longer true, or `None` if it may not be told.
    pub(super) fn without_outdated(&self, digest: &Digest) -> Option<Digest> {
        let mut digest = self.may_tell_of(digest).then(|| digest.clone())?;
        conversation::drop_what_is_withheld(&mut digest, self.ledger, |memory| self.sees_memory(memory));
        Some(digest)
    }

    /// The latest real work on this branch, or else in this checkout. `digests` are the latest first.
    fn work_in_progress<'d>(&self, digests: &[&'d Digest]) -> Option<&'d Digest> {
        let nearest = digests.iter().map(|digest| self.distance(&digest.work)).min()?;
        let near = || digests.iter().copied().filter(|digest| self.distance(&digest.work) == nearest);
        let latest = near().next().filter(|_| nearest != Distance::OtherWorktree)?;
        // Skip over later side questions to the last real work, unless that is more than `fade_days` older.
        let is_current =
            |digest: &&Digest| latest.ended.duration_since(digest.ended) <= days(self.config.lifecycle.fade_days);
        let Some(last) = near().filter(is_current).find(|digest| is_real_work(digest)) else { return Some(latest) };
        let in_parallel = || near().filter(|digest| digest.ended >= last.started);
        let changed = || in_parallel().find(|digest| digest.work.is_substantial());
        in_parallel().find(|digest| digest.work.is_unfinished()).or_else(changed).or(Some(last))
    }

    fn distance(&self, work: &Work) -> Distance {
        let Some(here) = &self.history.here else { return Distance::SameBranch };
        let is_elsewhere = work.checkout.as_ref().is_some_and(|top| *top != here.top);
        match work.branch.as_ref().zip(here.branch.as_ref()) {
            Some((its, ours)) if its == ours => Distance::SameBranch,
            _ if is_elsewhere => Distance::OtherWorktree,
            Some(_) => Distance::SameCheckout,
            None => Distance::SameBranch,
        }
    }

    /// The latest of the conversations that share the most with the prompt, if that is enough.
    fn same_work<'d>(&self, digests: &[&'d Digest]) -> Option<&'d Digest> {
        let topical = || self.prompt.keys.iter().filter(|key| key.weight >= keys::TOPICAL);
        let whole: f32 = topical().map(|key| key.weight).sum();
        let enough = if self.wants_state_of_work() { keys::TOPICAL } else { SAME_WORK.max(whole / 2.0) };
        if whole < enough {
            return None;
        }
        let shared = |digest: &Digest| {
            let about = [&digest.title, &digest.summary.topic, &digest.summary.last_request];
            let about: Vec<&str> =
                about.into_iter().flatten().map(|text| &**text).chain(digest.work.goal.as_deref()).collect();
            let keys = keys::of_text(&about.join("\n"));
            topical().filter(|wanted| keys.iter().any(|key| key.hash == wanted.hash)).map(|key| key.weight).sum::<f32>()
        };
        let scored = digests.iter().map(|&digest| (digest, shared(digest))).filter(|&(_, shared)| shared >= enough);
        scored.rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(digest, _)| digest)
    }
}

/// Whether a conversation was more than a question or two. Without recorded tool calls, naming files counts.
fn is_real_work(digest: &Digest) -> bool {
    let has_record = digest.work != Work::default();
    digest.work.is_substantial() || digest.exchanges > 2 || !has_record && !digest.summary.files.is_empty()
}

impl Block<'_> {
    /// Adds the lines that say where a conversation's work stopped. True if there was room for any.
    pub(super) fn add_stopping_point(&mut self, digest: &Digest) -> bool {
        let (summary, work) = (&digest.summary, &digest.work);
        let failing = work.failing.as_ref().map(|failing| format!("`{}` {}", failing.command, failing.error));
        let files = match work.uncommitted && work.branch.is_some() {
            true => ("Files edited (not all committed): ", "已修改的文件（未全部提交）："),
            false => ("Files edited: ", "已修改的文件："),
        };
        let lines = [
            Some(self.headline(digest, 200)),
            self.labelled("Approved plan: ", "已批准的计划：", work.goal.as_slice(), "")
                .filter(|_| digest.about() != work.goal.as_deref()),
            self.labelled("Last request: ", "最后的请求：", summary.last_request.as_slice(), ""),
            self.labelled("Last report: ", "最后的汇报：", summary.last_report.as_slice(), ""),
            self.labelled("Plan: ", "计划：", &plan(&work.plan), " "),
            self.labelled("Left open: ", "尚未处理：", &summary.open, " | "),
            self.labelled("Last seen failing: ", "最后仍失败：", failing.as_slice(), ""),
            self.labelled(files.0, files.1, &latest(&work.files, MAX_FILES), ", "),
            self.labelled("Commits: ", "提交：", &latest(&work.commits, MAX_COMMITS), " | "),
            self.labelled("Pull requests: ", "拉取请求：", &latest(&work.pull_requests, 2), ", "),
        ];
        self.add_all(Section::LastConversation, lines.into_iter().flatten().collect())
    }

    /// Adds the lines on a conversation's earlier results, the latest first.
    pub(super) fn add_background(&mut self, digest: &Digest) {
        let (summary, work) = (&digest.summary, &digest.work);
        let conclusions = summary.conclusions.rchunks(1).take(3);
        let mut lines: Vec<_> = conclusions.map(|one| self.labelled("Before that: ", "在此之前：", one, "")).collect();
        if digest.title.is_some() {
            lines.push(self.labelled("It began with: ", "起因：", summary.topic.as_slice(), ""));
        }
        if work.files.is_empty() {
            lines.push(self.labelled("Files: ", "文件：", &summary.files, ", "));
        }
        if work.commands.is_empty() {
            lines.push(self.labelled("Commands: ", "命令：", &summary.commands[..summary.commands.len().min(3)], ", "));
        }
        let summary_key = work.compaction.map(|key| key.to_string());
        lines.push(self.labelled(
            "Its compaction summary has the key ",
            "压缩摘要的 key：",
            summary_key.as_slice(),
            "",
        ));
        self.add_all(Section::LastConversation, lines.into_iter().flatten().collect());
    }

    /// A conversation on one line.
    pub(super) fn digest_in_brief(&self, digest: &Digest) -> String {
        let outcome = digest.summary.last_report.as_ref().or(digest.summary.conclusions.last());
        let outcome = outcome.map(|outcome| format!(" → {}", text::excerpt(outcome, 140))).unwrap_or_default();
        let changes = match &digest.work.commits[..] {
            [] => self.labelled(" Edited: ", " 修改：", &latest(&digest.work.files, 3), ", "),
            commits => self.labelled(" Commits: ", " 提交：", &latest(commits, 1), ", "),
        };
        self.headline(digest, 120) + &outcome + &changes.unwrap_or_default()
    }

    fn headline(&self, digest: &Digest, longest: usize) -> String {
        let branch =
            digest.work.branch.as_ref().map(|branch| self.say(format!(", on {branch}"), format!("，分支 {branch}")));
        let about = digest.about().map(|about| format!(": {}", text::excerpt(about, longest)));
        format!("{}{}{}", self.date(digest.ended), branch.unwrap_or_default(), about.unwrap_or_default())
    }
}

/// The last few, and how many more there are.
fn latest(all: &[String], most: usize) -> Vec<String> {
    let more = all.len().saturating_sub(most);
    all[more..].iter().map(|text| text::excerpt(text, 100)).chain((more > 0).then(|| format!("+{more}"))).collect()
}

/// A plan's items. In a long plan, the first finished ones are left out.
fn plan(items: &[PlanItem]) -> Vec<String> {
    let done = items.iter().take_while(|item| !item.status.is_open()).count();
    let most = if done == items.len() { MAX_DONE_ITEMS } else { MAX_ITEMS };
    let shown = &items[done.min(items.len().saturating_sub(most))..];
    shown.iter().take(MAX_ITEMS).map(|item| text::excerpt(&item.to_string(), 90)).collect()
}
