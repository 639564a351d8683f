//! The block that a conversation gets with its first prompt.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::block::{Block, MAX_NOTE, Section};
use super::catalog::Note;
use super::class::InjectionClass;
use super::domain::Domain;
use super::{Choice, ContextRequest, Rendered, conversation, keys, section_of};
use crate::config::days;
use crate::domain::memory::Kind;
use crate::domain::memory::digest::Digest;
use crate::domain::memory::told::Reason;

const MAX_EARLIER_CONVERSATIONS: usize = 2;

/// More notes than any block has room for.
const MAX_LINES: usize = 100;

/// The weight of words that a prompt must share with a digest to be about the same work.
const SAME_WORK: f32 = 2.0;

/// The order in which the budget is spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Priority {
    AnswerStyle,
    Identity,
    Relevant,
    // The conversation in which the work stopped comes in here.
    Progress,
    Todo,
    WayOfWorking,
    Background,
    /// Background that has not been said for `fade_days`.
    Faded,
}

impl Priority {
    /// So that what comes first leaves room for the project's rules.
    fn limit(self) -> usize {
        match self {
            Self::Progress => 3,
            Self::Identity => 6,
            Self::AnswerStyle | Self::Relevant => 8,
            Self::Todo => 12,
            Self::WayOfWorking | Self::Background | Self::Faded => MAX_LINES,
        }
    }

    fn reason(self) -> Reason {
        match self {
            Self::AnswerStyle | Self::Identity => Reason::Always,
            Self::Relevant => Reason::Relevant,
            Self::WayOfWorking => Reason::WayOfWorking,
            Self::Progress | Self::Todo | Self::Background | Self::Faded => Reason::StateOfWork,
        }
    }
}

impl ContextRequest<'_> {
    /// `digests` are the project's latest, newest first.
    pub fn opening(&self, digests: Vec<Digest>) -> Rendered {
        let mut choices = self.ranked(1.0);
        let conversations = self.conversations(digests);
        let topic = conversations.first().and_then(|digest| digest.summary.topic.as_deref());
        let mut block = self.block(&choices, topic);

        let queue = self.queue(&mut choices);
        let (before, after) = queue.split_at(queue.partition_point(|&(priority, _)| priority <= Priority::Relevant));
        let last = conversations.first().filter(|_| self.wants_state_of_work());
        let mut told_of = Vec::new();
        fill(&mut block, &mut choices, before);
        if let Some(last) = last
            && block.add_all(Section::LastConversation, block.stopping_point(last))
        {
            told_of.push(last.session.clone());
        }
        fill(&mut block, &mut choices, after);
        if let Some(last) = last.filter(|_| !told_of.is_empty()) {
            block.add_all(Section::LastConversation, block.background(last));
        }
        for digest in &conversations[usize::from(last.is_some())..] {
            if block.add(Section::EarlierConversations, &block.digest_in_brief(digest)) {
                told_of.push(digest.session.clone());
            }
        }

        let mut rendered = self.finish(block, &choices, Vec::new());
        rendered.explanation.conversations = told_of;
        rendered
    }

    fn wants_state_of_work(&self) -> bool {
        self.prompt.is_vague() || self.prompt.asks.resume || self.prompt.asks.todos
    }

    /// The indices of the choices to tell, in order, with the priority of each.
    fn queue(&self, choices: &mut [Choice]) -> Vec<(Priority, usize)> {
        let names_progress =
            choices.iter().any(|it| it.note.memory.kind == Kind::Progress && it.reason == Reason::Relevant);
        let mut wanted: Vec<(Priority, usize)> = Vec::new();
        for (index, choice) in choices.iter().enumerate() {
            // A rule that the limit keeps from the relevant ones is still a rule.
            wanted.extend((choice.reason == Reason::Relevant).then_some((Priority::Relevant, index)));
            wanted.extend(self.priority(choice.note, names_progress).map(|priority| (priority, index)));
        }
        wanted.sort_by_cached_key(|&(priority, index)| {
            let memory = choices[index].note.memory;
            let times_said = if priority == Priority::WayOfWorking { memory.times_said() } else { 0 };
            // The choices are in order of score, which for a prompt with no topic is noise.
            let rank = if self.prompt.has_topic { index } else { 0 };
            (priority, Reverse(times_said), rank, Reverse(memory.last_seen))
        });

        let (mut queue, mut queued, mut taken) = (Vec::new(), HashSet::new(), HashMap::new());
        for (priority, mut index) in wanted {
            let taken: &mut usize = taken.entry(priority).or_default();
            if *taken >= priority.limit() {
                choices[index].reason = Reason::Outranked;
                continue;
            }
            if let Some(own) = self.overruler(choices[index].note, choices) {
                choices[index].reason = Reason::Overruled;
                index = own;
            }
            if queued.insert(index) {
                queue.push((priority, index));
                *taken += 1;
            }
        }
        queue
    }

    /// When a memory is told though it doesn't bear on the prompt, if at all.
    fn priority(&self, note: Note, names_progress: bool) -> Option<Priority> {
        let (memory, has_faded) = (note.memory, self.has_faded(note.memory.last_seen));
        match (note.traits().class, memory.kind) {
            (InjectionClass::AnswerStyle, _) => Some(Priority::AnswerStyle),
            (InjectionClass::Identity, _) => Some(Priority::Identity),
            (InjectionClass::Topical, Kind::Todo) => self.prompt.asks.todos.then_some(Priority::Todo),
            (InjectionClass::Topical, _) => self.prompt.asks.about_user.then_some(Priority::WayOfWorking),
            (InjectionClass::WayOfWorking, _) => {
                (memory.project.is_some() || self.prompt.domain != Domain::Life).then_some(Priority::WayOfWorking)
            }
            (_, Kind::Todo) => self.wants_state_of_work().then_some(Priority::Todo),
            (_, Kind::Progress) => {
                (self.wants_state_of_work() && !has_faded && !names_progress).then_some(Priority::Progress)
            }
            _ => Some(if has_faded { Priority::Faded } else { Priority::Background }),
        }
    }

    /// The conversations to tell of: the one whose work the prompt names or else the latest, then a few more.
    fn conversations(&self, mut digests: Vec<Digest>) -> Vec<Digest> {
        let records = &self.catalog.snapshot.records;
        let kept_for = days(self.config.lifecycle.archive_days);
        digests.retain(|digest| self.sees(Some(&digest.project), digest.role.as_deref()));
        // Someone who comes back after months still wants the last of the work, but not a passing remark.
        let last_work = digests.iter().find(|digest| digest.summary.reports_work());
        let last_work = last_work.filter(|it| it.exchanges > 2 || !it.summary.files.is_empty()).map(|it| it.ended);
        digests.retain(|digest| {
            digest.summary.reports_work()
                && (self.now.duration_since(digest.ended) <= kept_for || Some(digest.ended) == last_work)
                && records.end_of(&digest.project).is_none_or(|end| digest.ended > end)
        });

        let named = self.prompt.has_topic.then(|| self.same_work(&digests)).flatten();
        let mut told = match named {
            Some(index) => vec![digests.swap_remove(index)],
            None if self.wants_state_of_work() => {
                let recent = digests.iter().take_while(|digest| !self.has_faded(digest.ended)).count();
                let earlier = if self.prompt.is_vague() { MAX_EARLIER_CONVERSATIONS } else { 0 };
                digests.truncate(recent.clamp(1, 1 + earlier));
                digests
            }
            None => Vec::new(),
        };
        for digest in &mut told {
            conversation::drop_what_is_withheld(digest, self.catalog, |memory| self.sees_memory(memory));
        }
        told.retain(|digest| digest.summary.reports_work());
        told
    }

    /// The latest of the conversations that share the most with the prompt, if that is enough.
    fn same_work(&self, digests: &[Digest]) -> Option<usize> {
        let topical = || self.prompt.keys.iter().filter(|key| key.weight >= keys::TOPICAL);
        let whole: f32 = topical().map(|key| key.weight).sum();
        let enough = if self.wants_state_of_work() { keys::TOPICAL } else { SAME_WORK.max(whole / 2.0) };
        if whole < enough {
            return None;
        }
        let shared = |digest: &Digest| {
            let about = [&digest.title, &digest.summary.topic, &digest.summary.last_request];
            let keys = keys::of_text(&about.into_iter().flatten().map(|text| &**text).collect::<Vec<_>>().join("\n"));
            topical().filter(|wanted| keys.iter().any(|key| key.hash == wanted.hash)).map(|key| key.weight).sum::<f32>()
        };
        let scored = digests.iter().map(shared).enumerate().filter(|&(_, shared)| shared >= enough);
        scored.rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    }

    pub(super) fn has_faded(&self, time: Timestamp) -> bool {
        self.now.duration_since(time) > days(self.config.lifecycle.fade_days)
    }
}

fn fill(block: &mut Block, choices: &mut [Choice], queue: &[(Priority, usize)]) {
    for &(priority, index) in queue {
        let note = choices[index].note;
        let fits = block.add(section_of(note), &block.note(note.memory, MAX_NOTE));
        choices[index].reason = if fits { priority.reason() } else { Reason::OverBudget };
    }
}
