//! The context for each prompt after the first: a few new memories, and notices of those that have changed.

use std::collections::HashSet;

use super::block::{Block, Section};
use super::class::InjectionClass;
use super::conversation::was_said_in;
use super::{Choice, ContextRequest, Rendered, section_of};
use crate::base::id::Id;
use crate::domain::memory::told::{Candidate, Injected, InjectedSet, Reason};
use crate::domain::memory::{Kind, State};

/// In characters.
const MAX_NOTE: usize = 220;

/// The factor on the relevance threshold. A conversation has many later prompts, and each is a chance to be wrong.
const THRESHOLD_FACTOR: f32 = 1.2;

/// How many extra memories a resumed conversation is told, of those said while it was away.
const MAX_MISSED: usize = 8;
/// The size of a conversation's set of told memories. Older ones drop out, and may be told again.
const MAX_TRACKED: usize = 300;

/// The told memories that no longer hold, and those that replace them.
#[derive(Default)]
struct ToldChanges {
    closed: Vec<Id>,
    successors: HashSet<Id>,
}

impl ContextRequest<'_> {
    pub fn later(&self, session: &str, mut told: InjectedSet) -> Rendered {
        let mut choices = self.ranked(THRESHOLD_FACTOR);
        let mut block = self.block(&choices, None);
        // A line in a long opening block is easily overlooked, so a question may be told such a memory again.
        let counted = told.iter().filter(|injected| !(injected.is_background && self.prompt.is_question));
        let mut had: HashSet<Id> =
            counted.filter_map(|injected| Some(self.ledger.memory(injected.memory)?.id)).collect();

        let mut changes = ToldChanges::default();
        told.retain(|injected| self.is_unchanged(*injected, session, &mut block, &mut changes));
        let ToldChanges { closed, successors } = changes;
        had.extend(&successors);
        told.retain(|injected| !successors.contains(&injected.memory));

        let mut places = self.config.retrieval.top_k + if self.history.away_since.is_some() { MAX_MISSED } else { 0 };
        for place in 0..choices.len() {
            let Choice { note, reason, .. } = choices[place];
            let asked_for = match note.memory.kind {
                Kind::Todo => self.prompt.asks.todos,
                Kind::Progress => {
                    self.prompt.asks.resume
                        && (self.prompt.is_question || self.prompt.asks.todos)
                        && !self.has_faded(note.memory.last_seen)
                }
                _ => false,
            };
            let is_new_since = |since| note.memory.first_seen > since && note.traits().class != InjectionClass::Topical;
            let asked_for = asked_for || self.history.away_since.is_some_and(is_new_since);
            choices[place].reason = match reason {
                _ if successors.contains(&note.memory.id) => Reason::Changed,
                Reason::Unrelated if !asked_for => continue,
                _ if had.contains(&note.memory.id) => Reason::AlreadyTold,
                _ if was_said_in(note.memory, session) => Reason::SaidHere,
                _ if self.is_in_instructions(note) => Reason::InInstructions,
                _ if places == 0 => Reason::Outranked,
                _ if self.overruling_choice(note, &choices).is_some() => Reason::Overruled,
                _ if !block.add_note(section_of(note), note.memory, MAX_NOTE) => Reason::OverBudget,
                _ => {
                    places -= 1;
                    told.retain(|injected| injected.memory != note.memory.id);
                    if reason == Reason::Relevant { reason } else { Reason::StateOfWork }
                }
            };
        }
        let conversations = self.add_history(&mut block, &mut told);
        told.drain(..told.len().saturating_sub(MAX_TRACKED));
        let mut rendered = self.finish(block, &choices, told, conversations);
        rendered.explanation.candidates.extend(closed.into_iter().map(|old| Candidate::unranked(old, Reason::Closed)));
        rendered
    }

    /// Whether a told memory is unchanged. If it has changed, adds a notice to the block and records its successor.
    fn is_unchanged(&self, injected: Injected, session: &str, block: &mut Block, changes: &mut ToldChanges) -> bool {
        // A missing memory was erased, and can't be quoted, or a rebuild has not reached it yet.
        let Some(entry) = self.ledger.entry(injected.memory) else { return true };
        let (old, reworded) = (&entry.memory, entry.wording != injected.wording);
        if old.state.is_open() && !reworded {
            return true;
        }
        let old_words = entry.other_wordings.iter().find(|wording| wording.claim == injected.wording);
        let old_words = old_words.map_or(&old.text, |wording| &wording.text);
        let chain = std::iter::successors(Some(old), |memory| self.ledger.memory(memory.superseded_by?));
        let new = chain.take(100).last().filter(|new| new.state == State::Active && self.sees_memory(new));
        if new.is_some_and(|new| new.text == *old_words) {
            return true;
        }
        let was_closed_here = || entry.closers.iter().any(|closer| closer.session.as_deref() == Some(session));
        if new.map_or_else(was_closed_here, |new| new.id != old.id && was_said_in(new, session)) {
            return false;
        }
        let line = block.change(old_words, new.map(|new| block.note(new, MAX_NOTE)), old.state == State::Done);
        let said = block.add(Section::Changes, &line);
        if said {
            changes.successors.extend(new.map(|new| new.id));
            changes.closed.extend(new.is_none_or(|new| new.id != old.id).then_some(old.id));
        }
        !said
    }
}
