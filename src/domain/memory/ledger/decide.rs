//! Decides what a claim does to the memories as they stand when it is said. It changes none of them.

use super::outcome::{Inherited, Outcome};
use super::replay::Replay;
use crate::base::id::Id;
use crate::domain::memory::{Act, Author, Claim, Kind, Link, Relation, State};
use crate::language::{subject, text};
use crate::redact::Redacted;

/// A link this close in strength to the best one counts as equally good, as with a recurring todo.
const NEARLY_AS_STRONG: f32 = 0.05;

/// From this strength on, a statement that may change a memory, but doesn't close it, is told beside it.
const LIKELY: f32 = 0.5;

impl<'a> Replay<'a> {
    /// `None` if the claim neither joins, begins nor closes a memory.
    pub(super) fn decide(&self, claim: &Claim) -> Option<Outcome> {
        if self.reviewed.is_withdrawn(claim.id) && !self.edited.contains(&claim.id) {
            return None;
        }
        let outcome = if self.reviewed.is_dropped(claim.id) { self.when_dropped(claim) } else { self.when_said(claim) };
        let place = self.order.place(claim.id, claim.time);
        (outcome.memory.is_some() || !outcome.closed.is_empty()).then_some(Outcome { place, ..outcome })
    }

    fn when_said(&self, claim: &Claim) -> Outcome {
        let mut related = self.related(claim);
        let dropped = related.extract_if(.., |&mut (index, _)| self.memories[index].state == State::Dropped);
        let dropped = dropped.filter(|(_, link)| link.relation == Relation::Repeats).last();
        let is_open = |index: usize| self.memories[index].state.is_open();
        let repeated = related.iter().find(|&&(index, link)| link.relation == Relation::Repeats && is_open(index));
        let repeated = repeated.map(|&(index, _)| index);
        let mut closed = self.closed_by(&related, repeated.is_some());
        closed.retain(|&(index, _)| {
            Some(index) != repeated && self.may_close(claim, index) && !self.was_restored_beside(index, repeated)
        });
        let is_news = repeated.is_some() || !closed.is_empty() || claim.act != Act::State;
        if let Some((index, _)) = dropped.filter(|_| !is_news && !self.is_vouched_for(claim)) {
            return self.joining_dropped(self.memories[index].id, claim);
        }
        let disputed: Vec<usize> =
            closed.extract_if(.., |&mut (index, _)| self.survives_guess(index, claim)).map(|it| it.0).collect();

        // A new value for something that was worth remembering is worth remembering too.
        let is_active = |index: usize| self.memories[index].state == State::Active;
        let takes_over = closed.iter().any(|&(index, relation)| relation == Relation::Replaces && is_active(index))
            || !disputed.is_empty() && !claim.text.is_empty();
        let mut amended = related;
        amended.retain(|&(index, link)| {
            disputed.contains(&index) || link.relation == Relation::Amends && is_active(index) && repeated.is_none()
        });
        let state = match self.first_state(claim) {
            _ if takes_over => Some(State::Active),
            Some(_) if amended.iter().any(|&(index, link)| link.strength >= LIKELY && self.may_close(claim, index)) => {
                Some(State::Active)
            }
            state => state,
        };
        let id = |index: usize| self.memories[index].id;
        let memory = match (claim.act, repeated, state) {
            (Act::State, Some(index), _) => Some(id(index)),
            (act, None, Some(_)) if act == Act::State || takes_over => Some(claim.id),
            _ => None,
        };
        closed.retain(|&(_, relation)| relation != Relation::Replaces || memory.is_some());
        Outcome {
            memory,
            state,
            amended: amended.iter().map(|&(index, _)| id(index)).collect(),
            inherited: (memory == Some(claim.id)).then(|| self.inherited(claim, &closed)).flatten(),
            closed: closed.into_iter().map(|(index, relation)| (id(index), relation)).collect(),
            ..Outcome::default()
        }
    }

    /// The outcome of a dropped claim, which closes nothing. If a newer reconciler links it as a repeat of another
    /// memory, that memory is dropped with it only if the words are identical.
    fn when_dropped(&self, claim: &Claim) -> Outcome {
        let takes_it = |&(index, link): &(usize, &Link)| {
            let memory = &self.memories[index];
            let is_a_copy = memory.state.is_open()
                && text::fold(&memory.text) == text::fold(&claim.text)
                && !self.is_vouched_for(self.claims[&memory.id]);
            link.relation == Relation::Repeats && (memory.state == State::Dropped || is_a_copy)
        };
        let taken = self.related(claim).into_iter().find(takes_it);
        self.joining_dropped(taken.map_or(claim.id, |(index, _)| self.memories[index].id), claim)
    }

    fn joining_dropped(&self, memory: Id, claim: &Claim) -> Outcome {
        Outcome { memory: Some(memory), state: self.first_state(claim), drops: true, ..Outcome::default() }
    }

    fn is_vouched_for(&self, claim: &Claim) -> bool {
        claim.is_requested() || self.reviewed.is_confirmed(claim.id)
    }

    /// Whether a confirmed memory survives a guess that would close it. Todos and progress don't, as they are meant to
    /// end.
    fn survives_guess(&self, index: usize, claim: &Claim) -> bool {
        self.confirmed_by.contains(&(index, &claim.author))
            && !claim.is_requested()
            && self.memories[index].kind.lasts()
    }

    /// The memories that a claim bears on, each once, most strongly linked first.
    fn related(&self, claim: &Claim) -> Vec<(usize, &'a Link)> {
        let mut related: Vec<(usize, &Link)> = Vec::new();
        for &link in self.links.get(&claim.id).into_iter().flatten() {
            let Some(&index) = self.indices.get(&link.earlier) else { continue };
            let said = || self.order.place(link.earlier, self.claims[&link.earlier].time);
            let outdated = self.reworded.get(&index).is_some_and(|&time| said() < time);
            let memory = &self.memories[index];
            // A teammate's claim affects only memories of the same project, and no preferences.
            let intrudes = matches!(claim.author, Author::Teammate(_))
                && (memory.project != claim.project || memory.kind == Kind::Preference);
            // Rules imported from one file never affect each other, however alike their headings make them.
            let file = |claim: &Claim| claim.source.as_ref().filter(|it| it.file().is_some()).map(|it| it.key);
            let is_sibling = file(claim).is_some() && file(claim) == file(self.claims[&link.earlier]);
            if !outdated && !intrudes && !is_sibling && related.iter().all(|&(known, _)| known != index) {
                related.push((index, link));
            }
        }
        related
    }

    /// The open memories that a claim closes: all that it is certainly linked to, or else its best match.
    fn closed_by(&self, related: &[(usize, &Link)], is_repeat: bool) -> Vec<(usize, Relation)> {
        let memory = |index: usize| &self.memories[index];
        let closing = related.iter().filter(|(_, link)| !matches!(link.relation, Relation::Repeats | Relation::Amends));
        // Saying twice that something is done, withdrawn or changed must not close the runner-up too.
        let best = closing.clone().find(|&&(index, _)| is_repeat || memory(index).superseded_by.is_none());
        let least = best.map_or(0.0, |(_, link)| link.strength - NEARLY_AS_STRONG);
        let open = closing.filter(|&&(index, link)| memory(index).state.is_open() && link.strength >= least);
        let meant = open.enumerate().filter(|(rank, (_, link))| *rank == 0 || link.strength >= Link::CERTAIN);
        meant.map(|(_, &(index, link))| (index, link.relation)).collect()
    }

    fn may_close(&self, claim: &Claim, index: usize) -> bool {
        !self.reviewed.is_junk(claim.id)
            && (claim.author != Author::Assistant || self.memories[index].author == Author::Assistant)
    }

    /// Whether the user restored memory `index` while `other` already existed. Repeating `other` then doesn't close it.
    fn was_restored_beside(&self, index: usize, other: Option<usize>) -> bool {
        let brought_back = self.set_by_hand.get(&index);
        other.zip(brought_back).is_some_and(|(other, &time)| self.memories[other].first_seen <= time)
    }

    fn first_state(&self, claim: &Claim) -> Option<State> {
        if self.policy.shortfall(claim).is_none() {
            Some(State::Active)
        } else {
            (claim.confidence >= Claim::DOUBTFUL || self.edited.contains(&claim.id)).then_some(State::Candidate)
        }
    }

    /// What a new memory takes over from those that it replaces: scope, kind, scores, and any words that are still
    /// true. "We've moved to Glasgow" may be judged as progress in one project, but is as lasting and global as the old
    /// address.
    fn inherited(&self, claim: &Claim, closed: &[(usize, Relation)]) -> Option<Box<Inherited>> {
        let mut inherited = None;
        for &(old, _) in closed.iter().filter(|&&(_, relation)| relation == Relation::Replaces) {
            let Claim { text, project, kind, scores, .. } = claim;
            let own = || Inherited { text: text.clone(), project: project.clone(), kind: *kind, scores: *scores };
            let (old, new) = (&self.memories[old], inherited.get_or_insert_with(own));
            if old.kind.lasts()
                && !claim.is_note()
                && old.author == claim.author
                && let Some(text) = subject::with_what_remains(&new.text, &old.text)
            {
                // Text that is carried over keeps the old memory's project.
                (new.text, new.project) = (Redacted::stored(text), old.project.clone());
            }
            if old.project.is_none() {
                new.project = None;
            }
            if new.kind == Kind::Progress || old.kind == Kind::Todo || claim.act != Act::State {
                new.kind = old.kind;
            }
            if new.scores.sum() < old.scores.sum() {
                new.scores = old.scores;
            }
        }
        inherited.map(Box::new)
    }
}
