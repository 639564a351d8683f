//! The block that a conversation gets with its first prompt.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::block::{Block, MAX_NOTE, Section};
use super::class::InjectionClass;
use super::handoff::Handoff;
use super::note::Note;
use super::{Choice, ContextRequest, Rendered, section_of};
use crate::config::days;
use crate::domain::memory::Kind;
use crate::domain::memory::told::Reason;
use crate::language::subject::Domain;

/// More notes than any block has room for.
const MAX_LINES: usize = 100;

/// The order in which the budget is spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Priority {
    AnswerStyle,
    Identity,
    Relevant,
    // The handoff from the last conversation is added at this point.
    Progress,
    Todo,
    WayOfWorking,
    Background,
    /// Background that has not been said for `fade_days`.
    Faded,
}

impl Priority {
    /// The most memories of this priority, so that the earlier ones leave room for the project's rules.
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
    pub fn opening(&self) -> Rendered {
        let (mut choices, Handoff { last, others }) = (self.ranked(1.0), self.handoff());
        let mut block = self.block(&choices, last.iter().chain(&others).find_map(|it| it.summary.topic.as_deref()));
        let (queue, mut told) = (self.queue(&mut choices), Vec::new());
        let (before, after) = queue.split_at(queue.partition_point(|&(priority, _)| priority <= Priority::Relevant));

        fill(&mut block, &mut choices, before);
        let last = last.filter(|last| block.add_stopping_point(last));
        fill(&mut block, &mut choices, after);
        let mut conversations = Vec::new();
        if let Some(last) = last {
            block.add_background(&last);
            conversations.push(last.session);
        }
        for digest in others {
            if block.add(Section::EarlierConversations, &block.digest_in_brief(&digest)) {
                conversations.push(digest.session);
            }
        }
        conversations.extend(self.add_history(&mut block, &mut told));
        self.add_commands(&mut block);
        self.finish(block, &choices, told, conversations)
    }

    pub(super) fn wants_state_of_work(&self) -> bool {
        self.prompt.is_vague() || self.prompt.asks.resume || self.prompt.asks.todos
    }

    /// The indices of the choices to tell, in order, with the priority of each.
    fn queue(&self, choices: &mut [Choice]) -> Vec<(Priority, usize)> {
        let names_progress =
            choices.iter().any(|it| it.note.memory.kind == Kind::Progress && it.reason == Reason::Relevant);
        let mut wanted: Vec<(Priority, usize)> = Vec::new();
        for (index, choice) in choices.iter().enumerate() {
            // A relevant memory is queued under its own priority too, in case the limit on relevant ones cuts it.
            wanted.extend((choice.reason == Reason::Relevant).then_some((Priority::Relevant, index)));
            wanted.extend(self.priority(choice.note, names_progress).map(|priority| (priority, index)));
        }
        wanted.sort_by_cached_key(|&(priority, index)| {
            let memory = choices[index].note.memory;
            let weight = (priority == Priority::WayOfWorking)
                .then(|| (memory.confirmed, memory.times_said(), memory.scores.importance));
            // The choices are in order of score, which for a prompt with no topic is noise.
            let rank = if self.prompt.has_topic { index } else { 0 };
            (priority, Reverse(weight), rank, Reverse(memory.last_seen))
        });

        let (mut queue, mut queued, mut taken) = (Vec::new(), HashSet::new(), HashMap::new());
        for (priority, mut index) in wanted {
            let taken: &mut usize = taken.entry(priority).or_default();
            if *taken >= priority.limit() {
                choices[index].reason = Reason::Outranked;
                continue;
            }
            if let Some(own) = self.overruling_choice(choices[index].note, choices) {
                choices[index].reason = Reason::Overruled;
                index = own;
            }
            if self.is_in_instructions(choices[index].note) {
                choices[index].reason = Reason::InInstructions;
            } else if queued.insert(index) {
                queue.push((priority, index));
                *taken += 1;
            }
        }
        queue
    }

    /// The priority of a memory that is not relevant to the prompt, or `None` if it is then not told.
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

    pub(super) fn has_faded(&self, time: Timestamp) -> bool {
        self.now.duration_since(time) > days(self.config.lifecycle.fade_days)
    }
}

fn fill(block: &mut Block, choices: &mut [Choice], queue: &[(Priority, usize)]) {
    for &(priority, index) in queue {
        let note = choices[index].note;
        let fits = block.add_note(section_of(note), note.memory, MAX_NOTE);
        choices[index].reason = if fits { priority.reason() } else { Reason::OverBudget };
    }
}
