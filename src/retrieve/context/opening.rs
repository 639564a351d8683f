//! The block that a conversation gets with its first prompt.

use std::collections::HashMap;

use jiff::Timestamp;

use super::block::{Block, MAX_NOTE, Section};
use super::class::InjectionClass;
use super::domain::Domain;
use super::{Choice, ContextRequest, Rendered, conversation, keys, section_of};
use crate::config::days;
use crate::domain::memory::Kind;
use crate::domain::memory::digest::Digest;
use crate::domain::memory::told::Reason;

const MAX_DECISIONS: usize = 5;
const MAX_EARLIER_CONVERSATIONS: usize = 2;

/// The weight of words that a prompt must share with a digest to be about the same work.
const SAME_WORK: f32 = 2.0;

/// The priority on which a memory gets in, in the order in which the budget is spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Priority {
    AnswerStyle,
    Identity,
    Relevant,
    // The conversation in which the work stopped comes in here.
    Progress,
    Todo,
    WayOfWorking,
    PrivateLife,
    Rule,
    Decision,
    Fact,
    Habit,
}

impl Priority {
    /// So that no one kind fills the block.
    fn places(self) -> usize {
        match self {
            Self::Progress => 3,
            Self::Decision | Self::Fact | Self::Habit => 5,
            Self::Identity | Self::PrivateLife | Self::WayOfWorking => 6,
            Self::AnswerStyle => 10,
            Self::Relevant | Self::Todo | Self::Rule => 12,
        }
    }

    fn reason(self) -> Reason {
        match self {
            Self::AnswerStyle | Self::Identity | Self::PrivateLife => Reason::Always,
            Self::Relevant => Reason::Relevant,
            Self::WayOfWorking => Reason::WayOfWorking,
            Self::Progress | Self::Todo | Self::Rule | Self::Decision | Self::Fact | Self::Habit => Reason::StateOfWork,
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

    /// The places of the choices to tell, with the priority for each, in the order of rendered.
    fn queue(&self, choices: &mut [Choice]) -> Vec<(Priority, usize)> {
        let has_relevant = |kind| choices.iter().any(|it| it.note.memory.kind == kind && it.reason == Reason::Relevant);
        let names_progress = has_relevant(Kind::Progress);
        let of_software = self.is_about_software(choices);
        let mut wanted: Vec<(Priority, usize)> = (0..choices.len())
            .filter_map(|place| Some((self.priority(&choices[place], names_progress, of_software)?, place)))
            .collect();
        // The choices are by score, which for a prompt with no topic is noise.
        if self.prompt.has_topic {
            wanted.sort();
        } else {
            wanted
                .sort_by_key(|&(priority, place)| (priority, std::cmp::Reverse(choices[place].note.memory.last_seen)));
        }

        let (mut queue, mut taken, mut decisions) = (Vec::new(), HashMap::new(), 0);
        for (priority, mut place) in wanted {
            let taken: &mut usize = taken.entry(priority).or_default();
            let is_decision = choices[place].note.memory.kind == Kind::Decision;
            let is_full = *taken >= priority.places() && !self.prompt.asks.about_user;
            if is_full || is_decision && decisions == MAX_DECISIONS {
                choices[place].reason = Reason::Outranked;
                continue;
            }
            if let Some(own) = self.overruler(choices[place].note, choices) {
                choices[place].reason = Reason::Overruled;
                place = own;
            }
            if queue.iter().all(|&(_, queued)| queued != place) {
                queue.push((priority, place));
                *taken += 1;
                decisions += usize::from(is_decision);
            }
        }
        queue
    }

    /// A prompt that doesn't show what it is about is taken to be about what the project's memories are.
    fn is_about_software(&self, choices: &[Choice]) -> bool {
        let own = || choices.iter().filter(|choice| choice.note.memory.project.is_some());
        let count = |domain| own().filter(|choice| choice.note.traits().domain == domain).count();
        match self.prompt.domain {
            Domain::Unclear if !self.prompt.asks.about_user => count(Domain::Software) > 2 * count(Domain::Life) + 1,
            domain => domain == Domain::Software,
        }
    }

    fn priority(&self, choice: &Choice, names_progress: bool, of_software: bool) -> Option<Priority> {
        let (prompt, memory, traits) = (self.prompt, choice.note.memory, choice.note.traits());
        let (vague, asks) = (prompt.is_vague(), prompt.asks);
        let is_fresh = !self.has_faded(memory.last_seen);
        let of_project = memory.project.is_some() && (vague || asks.overview);
        Some(match (traits.class, memory.kind) {
            (InjectionClass::AnswerStyle, _) => Priority::AnswerStyle,
            (InjectionClass::Identity, _) => Priority::Identity,
            _ if choice.reason == Reason::Relevant => Priority::Relevant,
            (InjectionClass::PrivateLife, _) if !of_software || !prompt.has_topic => Priority::PrivateLife,
            (InjectionClass::WayOfWorking, _) if vague || of_software && !prompt.is_question => Priority::WayOfWorking,
            (_, Kind::Progress) if is_fresh && (asks.overview || self.wants_state_of_work()) && !names_progress => {
                Priority::Progress
            }
            (_, Kind::Todo) if self.wants_state_of_work() || asks.overview => Priority::Todo,
            (_, Kind::Rule | Kind::Preference) if of_project => Priority::Rule,
            (_, Kind::Decision) if of_project && (is_fresh || asks.overview) => Priority::Decision,
            (_, Kind::Fact) if of_project && (is_fresh || asks.overview) => Priority::Fact,
            (_, Kind::Rule | Kind::Preference) if vague && traits.domain == Domain::Software => Priority::Habit,
            _ if asks.about_user && memory.project.is_none() => Priority::Habit,
            _ => return None,
        })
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
            Some(place) => vec![digests.swap_remove(place)],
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
        scored.rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place)
    }

    pub(super) fn has_faded(&self, time: Timestamp) -> bool {
        self.now.duration_since(time) > days(self.config.lifecycle.fade_days)
    }
}

fn fill(block: &mut Block, choices: &mut [Choice], queue: &[(Priority, usize)]) {
    for &(priority, place) in queue {
        let note = choices[place].note;
        let fits = block.add(section_of(note), &block.note(note.memory, MAX_NOTE));
        choices[place].reason = if fits { priority.reason() } else { Reason::OverBudget };
    }
}
