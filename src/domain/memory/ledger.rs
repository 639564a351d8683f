//! Plays claims and actions in the order in which they happened, to find what is true now.

use std::borrow::Borrow;
use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::due::due;
use super::order::PlayOrder;
use super::reviewed::Reviewed;
use super::{Act, Action, Author, Change, Claim, Kind, Link, Memory, Origin, Patch, Records, Relation, State};
use crate::base::id::{Id, IdMap};
use crate::base::named::named_enum;
use crate::domain::project::Project;
use crate::language::{subject, text};
use crate::redact::Redacted;

/// A link this close to the best one's strength fits as well, as when a todo comes round again.
const NEARLY_AS_STRONG: f32 = 0.05;

/// An unsure statement that is this likely to change a memory is told beside it.
const LIKELY: f32 = 0.5;

/// A todo for "tomorrow" is still told for this long afterwards.
const OVERDUE: SignedDuration = SignedDuration::from_hours(14 * 24);

/// The settings that decide a memory's state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    pub min_score_sum: u8,
    pub min_importance: u8,
    pub archive_progress_after: SignedDuration,
}

named_enum! {
    /// What a claim has too little of to be told.
    pub enum Shortfall {
        Confidence = "confidence",
        Importance = "importance",
        ScoreSum = "score_sum",
    }
}

impl Policy {
    pub fn shortfall(&self, claim: &Claim) -> Option<Shortfall> {
        let tests = [
            (claim.confidence >= Claim::SURE, Shortfall::Confidence),
            (claim.scores.importance >= self.min_importance, Shortfall::Importance),
            (claim.scores.sum() >= self.min_score_sum, Shortfall::ScoreSum),
        ];
        tests.into_iter().find(|(passed, _)| !passed).map(|(_, shortfall)| shortfall)
    }
}

/// What became of a claim. Each id is a memory's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The memory that it began or repeated, or `None` if it was not worth keeping.
    pub memory: Option<Id>,
    /// The memories that it replaced, withdrew or completed.
    pub closed: Vec<(Id, Relation)>,
}

#[derive(Debug, Default)]
pub struct Ledger {
    /// Oldest first.
    memories: Vec<Memory>,
    /// For each memory, the claim whose words it has now.
    wordings: Vec<Id>,
    /// For each claim that is part of a memory, that memory's index.
    indices: IdMap<usize>,
    outcomes: IdMap<Outcome>,
    /// Each memory that may be out of date, with a later one that may be why.
    amendments: Vec<(Id, Id)>,
    reviewed: Reviewed,
}

impl Ledger {
    pub fn play(records: &Records<impl Borrow<Claim>>, policy: Policy, now: Timestamp) -> Self {
        let order = PlayOrder::new(records, now);
        let mut replay = Replay::new(records, policy, &order);
        let mut claims: Vec<&Claim> = records.claims().filter(|claim| claim.origin != Origin::Edit).collect();
        claims.sort_by_cached_key(|claim| (order.place(claim.id, claim.time), claim.is_note(), claim.id));
        let mut actions: Vec<&Action> = records.actions.iter().collect();
        actions.sort_by_key(|action| (order.place(action.id, action.time), action.id));

        replay.ledger.reviewed = Reviewed::of(&actions);

        let mut actions = actions.into_iter().peekable();
        for claim in claims {
            let said = order.place(claim.id, claim.time);
            while let Some(action) = actions.next_if(|action| order.place(action.id, action.time) < said) {
                replay.apply_action(action);
            }
            match replay.ledger.reviewed.is_dropped(claim.id) {
                true => replay.apply_dropped_claim(claim),
                false => replay.apply_claim(claim),
            }
        }
        actions.for_each(|action| replay.apply_action(action));
        replay.finish(now)
    }

    pub fn memories(&self) -> &[Memory] {
        &self.memories
    }

    /// The memory that a claim is part of. An id thus keeps working when an earlier source turns up.
    pub fn memory(&self, claim: Id) -> Option<&Memory> {
        self.indices.get(&claim).map(|&index| &self.memories[index])
    }

    /// Every claim that is part of a memory, with that memory.
    pub fn members(&self) -> impl Iterator<Item = (Id, &Memory)> {
        self.indices.iter().map(|(&claim, &index)| (claim, &self.memories[index]))
    }

    /// The claims that are part of one memory, in the order of their ids.
    pub fn claims_of(&self, memory: Id) -> Vec<Id> {
        let mut claims: Vec<Id> = self.members().filter(|(_, its)| its.id == memory).map(|(claim, _)| claim).collect();
        claims.sort_unstable();
        claims
    }

    /// The claim whose words, and so whose vector, a memory has now.
    pub fn wording(&self, memory: Id) -> Option<Id> {
        self.indices.get(&memory).map(|&index| self.wordings[index])
    }

    /// Whether a reflection found it to be junk, and nothing has brought it back since.
    pub fn is_dropped(&self, memory: Id) -> bool {
        self.reviewed.is_junk(memory) && self.memory(memory).is_some_and(|memory| memory.state == State::Candidate)
    }

    /// The pairs to tell together: an earlier memory, and a later one that may have changed it.
    pub fn amendments(&self) -> &[(Id, Id)] {
        &self.amendments
    }

    /// `None` for a claim that came to nothing, as most do.
    pub fn outcome(&self, claim: Id) -> Option<&Outcome> {
        self.outcomes.get(&claim)
    }
}

struct Replay<'a> {
    ledger: Ledger,
    policy: Policy,
    order: &'a PlayOrder,
    claims: IdMap<&'a Claim>,
    /// By the later claim, strongest first, and of equals the one to the latest claim.
    links: IdMap<Vec<&'a Link>>,
    /// The claims that actions name. Each stays a memory, whatever else changes.
    edited: HashSet<Id>,
    /// When each memory was last reworded: links to its older words no longer say anything about it.
    reworded: HashMap<usize, Timestamp>,
    /// When each memory's state was last set by hand, which outranks its age and its project's end.
    set_by_hand: HashMap<usize, Timestamp>,
    /// Who has confirmed each memory. In a team, that holds against that person's guesses in every copy.
    confirmed_by: HashSet<(usize, &'a Author)>,
    ended: HashMap<&'a Project, Timestamp>,
}

impl<'a> Replay<'a> {
    fn new(records: &'a Records<impl Borrow<Claim>>, policy: Policy, order: &'a PlayOrder) -> Self {
        let mut links: IdMap<Vec<&Link>> = IdMap::default();
        for link in &records.links {
            links.entry(link.later).or_default().push(link);
        }
        let claims: IdMap<&Claim> = records.claims().map(|claim| (claim.id, claim)).collect();
        let said =
            |link: &Link| (claims.get(&link.earlier).map(|claim| order.place(claim.id, claim.time)), link.earlier);
        for links in links.values_mut() {
            links.sort_by(|a, b| b.strength.total_cmp(&a.strength).then_with(|| said(b).cmp(&said(a))));
        }
        let edited = records.actions.iter().filter_map(|action| match action.change {
            Change::Edit { memory, .. } => Some(memory),
            _ => None,
        });
        Self {
            ledger: Ledger::default(),
            policy,
            order,
            claims,
            links,
            edited: edited.collect(),
            reworded: HashMap::new(),
            set_by_hand: HashMap::new(),
            confirmed_by: HashSet::new(),
            ended: HashMap::new(),
        }
    }

    fn apply_claim(&mut self, claim: &Claim) {
        let mut related = self.related(claim);
        let dropped = related.extract_if(.., |&mut (index, _)| self.ledger.memories[index].state == State::Dropped);
        let dropped = dropped.filter(|(_, link)| link.relation == Relation::Repeats).last();
        let is_open = |index: usize| self.ledger.memories[index].state.is_open();
        let repeated = related.iter().find(|&&(index, link)| link.relation == Relation::Repeats && is_open(index));
        let repeated = repeated.map(|&(index, _)| index);
        let mut closed = self.meant(&related, repeated.is_some());
        closed.retain(|&(index, _)| {
            Some(index) != repeated && self.may_close(claim, index) && !self.stands_beside(index, repeated)
        });
        let is_news = repeated.is_some() || !closed.is_empty() || claim.act != Act::State;
        if let Some((index, _)) = dropped.filter(|_| !is_news && !self.is_vouched_for(claim)) {
            return self.join_dropped(index, claim);
        }
        let disputed: Vec<usize> =
            closed.extract_if(.., |&mut (index, _)| self.stands_against(index, claim)).map(|it| it.0).collect();

        // A new value for something that was worth remembering is worth remembering too.
        let is_active = |index: usize| self.ledger.memories[index].state == State::Active;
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
        let index = match (claim.act, repeated, state) {
            (Act::State, Some(index), _) => Some(self.repeat(index, claim, state)),
            (act, None, Some(state)) if act == Act::State || takes_over => Some(self.begin(claim, state)),
            _ => None,
        };

        if let Some(index) = index.filter(|_| repeated.is_none()) {
            self.inherit(index, claim, &closed);
        }
        if let Some(index) = index {
            let id = |index: usize| self.ledger.memories[index].id;
            let amendments: Vec<_> = amended.iter().map(|&(earlier, _)| (id(earlier), id(index))).collect();
            self.ledger.amendments.extend(amendments);
        }

        let memory = index.map(|index| self.ledger.memories[index].id);
        let mut outcome = Outcome { memory, closed: Vec::new() };
        for (index, relation) in closed {
            let old = &mut self.ledger.memories[index];
            (old.state, old.superseded_by) = match relation {
                Relation::Replaces if memory.is_none() => continue,
                Relation::Replaces => (State::Superseded, memory),
                Relation::Completes => (State::Done, None),
                Relation::Retracts | Relation::Repeats | Relation::Amends => (State::Superseded, None),
            };
            outcome.closed.push((old.id, relation));
        }
        if outcome != Outcome::default() {
            self.ledger.outcomes.insert(claim.id, outcome);
        }
    }

    /// It closes nothing. Where two statements were apart when one was dropped, a newer reconciler's merging them
    /// must not take the other along, unless that has the very same words.
    fn apply_dropped_claim(&mut self, claim: &Claim) {
        let takes_it = |&(index, link): &(usize, &Link)| {
            let memory = &self.ledger.memories[index];
            let is_a_copy = memory.state.is_open()
                && text::fold(&memory.text) == text::fold(&claim.text)
                && !self.is_vouched_for(self.claims[&memory.id]);
            link.relation == Relation::Repeats && (memory.state == State::Dropped || is_a_copy)
        };
        match self.related(claim).into_iter().find(takes_it) {
            Some((index, _)) => self.join_dropped(index, claim),
            None => {
                self.begin(claim, State::Dropped);
                self.ledger.outcomes.insert(claim.id, Outcome { memory: Some(claim.id), closed: Vec::new() });
            }
        }
    }

    fn join_dropped(&mut self, index: usize, claim: &Claim) {
        self.repeat(index, claim, self.first_state(claim));
        let memory = &mut self.ledger.memories[index];
        memory.state = State::Dropped;
        self.ledger.outcomes.insert(claim.id, Outcome { memory: Some(memory.id), closed: Vec::new() });
    }

    fn is_vouched_for(&self, claim: &Claim) -> bool {
        claim.is_requested() || self.ledger.reviewed.is_confirmed(claim.id)
    }

    /// Whether a memory was confirmed, and so stays beside a guess that would close it. Work is meant to move on.
    fn stands_against(&self, index: usize, claim: &Claim) -> bool {
        self.confirmed_by.contains(&(index, &claim.author))
            && !claim.is_requested()
            && !matches!(self.ledger.memories[index].kind, Kind::Todo | Kind::Progress)
    }

    /// The memories that a claim bears on, each once, most strongly linked first.
    fn related(&self, claim: &Claim) -> Vec<(usize, &'a Link)> {
        let mut related: Vec<(usize, &Link)> = Vec::new();
        for &link in self.links.get(&claim.id).into_iter().flatten() {
            let Some(&index) = self.ledger.indices.get(&link.earlier) else { continue };
            let said = || self.order.place(link.earlier, self.claims[&link.earlier].time);
            let outdated = self.reworded.get(&index).is_some_and(|&time| said() < time);
            let memory = &self.ledger.memories[index];
            // What a teammate says stays within the project, and away from the user's tastes.
            let intrudes = matches!(claim.author, Author::Teammate(_))
                && (memory.project != claim.project || memory.kind == Kind::Preference);
            if !outdated && !intrudes && related.iter().all(|&(known, _)| known != index) {
                related.push((index, link));
            }
        }
        related
    }

    /// The open memories that a claim closes: all that it certainly means, or else its best match.
    fn meant(&self, related: &[(usize, &Link)], is_repeat: bool) -> Vec<(usize, Relation)> {
        let memory = |index: usize| &self.ledger.memories[index];
        let closing = related.iter().filter(|(_, link)| !matches!(link.relation, Relation::Repeats | Relation::Amends));
        // Saying twice that something is done, withdrawn or changed must not close the runner-up too.
        let best = closing.clone().find(|&&(index, _)| is_repeat || memory(index).superseded_by.is_none());
        let least = best.map_or(0.0, |(_, link)| link.strength - NEARLY_AS_STRONG);
        let open = closing.filter(|&&(index, link)| memory(index).state.is_open() && link.strength >= least);
        let meant = open.enumerate().filter(|(rank, (_, link))| *rank == 0 || link.strength >= Link::CERTAIN);
        meant.map(|(_, &(index, link))| (index, link.relation)).collect()
    }

    fn may_close(&self, claim: &Claim, index: usize) -> bool {
        !self.ledger.reviewed.is_junk(claim.id)
            && (claim.author != Author::Assistant || self.ledger.memories[index].author == Author::Assistant)
    }

    /// Whether the user brought a memory back while another was there. Saying that other one again is no news.
    fn stands_beside(&self, index: usize, other: Option<usize>) -> bool {
        let brought_back = self.set_by_hand.get(&index);
        other.zip(brought_back).is_some_and(|(other, &time)| self.ledger.memories[other].first_seen <= time)
    }

    fn first_state(&self, claim: &Claim) -> Option<State> {
        if self.policy.shortfall(claim).is_none() {
            Some(State::Active)
        } else {
            (claim.confidence >= Claim::DOUBTFUL || self.edited.contains(&claim.id)).then_some(State::Candidate)
        }
    }

    fn begin(&mut self, claim: &Claim, state: State) -> usize {
        let index = self.ledger.memories.len();
        self.ledger.indices.insert(claim.id, index);
        self.ledger.wordings.push(claim.id);
        self.ledger.memories.push(Memory {
            id: claim.id,
            text: claim.text.clone(),
            kind: claim.kind,
            project: claim.project.clone(),
            state,
            scores: claim.scores,
            confidence: claim.confidence,
            confirmed: false,
            tags: claim.tags.clone(),
            role: claim.role.clone(),
            author: claim.author.clone(),
            first_seen: self.order.date(claim.id, claim.time),
            last_seen: self.order.date(claim.id, claim.time),
            due: None,
            superseded_by: None,
            sources: claim.source.iter().cloned().collect(),
        });
        index
    }

    /// A memory takes over the standing of those that it replaces: "we've moved to Glasgow" may have been judged
    /// as progress in one project, but it is as lasting and as global as the old address was. It also keeps
    /// what is still true of them.
    fn inherit(&mut self, index: usize, claim: &Claim, closed: &[(usize, Relation)]) {
        for &(old, _) in closed.iter().filter(|&&(_, relation)| relation == Relation::Replaces) {
            let Ok([old, new]) = self.ledger.memories.get_disjoint_mut([old, index]) else { continue };
            let lasts = !matches!(old.kind, Kind::Progress | Kind::Todo);
            if lasts
                && !claim.is_note()
                && old.author == new.author
                && let Some(text) = subject::with_what_remains(&new.text, &old.text)
            {
                // The old words reach no further than they did.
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
    }

    fn repeat(&mut self, index: usize, claim: &Claim, state_alone: Option<State>) -> usize {
        self.ledger.indices.insert(claim.id, index);
        let is_note = self.claims[&self.ledger.wordings[index]].is_note();
        let memory = &mut self.ledger.memories[index];
        let has_fixed_words = self.reworded.contains_key(&index) || self.confirmed_by.contains(&(index, &claim.author));
        let is_users_own = memory.confidence >= 1.0 || has_fixed_words;
        let rewords = claim.is_note() && !is_users_own && claim.author == memory.author;
        if rewords {
            let is_repeated = memory.times_said() > 1;
            memory.state = if is_repeated { State::Active } else { state_alone.unwrap_or(State::Candidate) };
            (memory.kind, memory.project, memory.tags) = (claim.kind, claim.project.clone(), claim.tags.clone());
            (memory.confidence, memory.scores) = (claim.confidence, claim.scores);
        }
        let another_conversation =
            claim.source.as_ref().is_some_and(|new| memory.sources.iter().all(|old| old.session != new.session));
        if state_alone == Some(State::Active) || (another_conversation && state_alone.is_some()) {
            memory.state = State::Active;
        }
        if claim.confidence > memory.confidence {
            (memory.confidence, memory.scores) = (claim.confidence, claim.scores);
        }
        let confirms = memory.author == Author::Assistant && claim.author != Author::Assistant;
        let says_more = state_alone == Some(State::Active)
            && (claim.author == memory.author && claim.project == memory.project)
            && !has_fixed_words
            && !is_note
            && !claim.is_note()
            && claim.text != memory.text
            && subject::says_more(&claim.text, &memory.text);
        if confirms || says_more || rewords {
            (memory.author, memory.text) = (claim.author.clone(), claim.text.clone());
            self.ledger.wordings[index] = claim.id;
        }
        memory.last_seen = self.order.date(claim.id, claim.time);
        memory.sources.extend(claim.source.clone().filter(|source| memory.sources.last() != Some(source)));
        index
    }

    fn apply_action(&mut self, action: &'a Action) {
        let date = self.order.date(action.id, action.time);
        match &action.change {
            Change::Edit { memory, patch } => {
                if let Some(&index) = self.ledger.indices.get(memory) {
                    self.edit(index, patch.clone(), date);
                    patch.confirms.into_iter().for_each(|wording| self.confirm(index, wording, &action.author));
                }
            }
            Change::EndProject(project) => _ = self.ended.insert(project, date),
            Change::ResumeProject(project) => _ = self.ended.remove(project),
        }
    }

    fn edit(&mut self, index: usize, patch: Patch, time: Timestamp) {
        let memory = &mut self.ledger.memories[index];
        if let Some(wording) = patch.wording.and_then(|id| self.claims.get(&id)) {
            (memory.text, memory.author) = (wording.text.clone(), wording.author.clone());
            self.ledger.wordings[index] = wording.id;
            self.ledger.indices.insert(wording.id, index);
            self.reworded.insert(index, self.order.place(wording.id, wording.time));
        }
        if let Some(kind) = patch.kind {
            memory.kind = kind;
        }
        if let Some(tags) = patch.tags {
            memory.tags = tags;
        }
        if let Some(reach) = patch.reach {
            memory.project = reach.into_project();
        }
        if let Some(role) = patch.role {
            memory.role = Some(role).filter(|role| !role.is_empty());
        }
        if let Some(state) = patch.state {
            (memory.state, memory.superseded_by) = (state, None);
            memory.confirmed &= state != State::Dropped;
            self.set_by_hand.insert(index, time);
        }
    }

    /// It gets back the words that were confirmed, if judging again has given it others.
    fn confirm(&mut self, index: usize, wording: Id, by: &'a Author) {
        let memory = &mut self.ledger.memories[index];
        if self.ledger.wordings[index] != wording && self.ledger.indices.get(&wording) == Some(&index) {
            (memory.text, self.ledger.wordings[index]) = (self.claims[&wording].text.clone(), wording);
        }
        memory.confirmed |= *by == Author::User;
        if memory.author == Author::Assistant {
            memory.author = by.clone();
        }
        self.confirmed_by.insert((index, by));
    }

    /// Archives what has aged or expired, or whose project has ended. All of that is undone by playing again.
    fn finish(mut self, now: Timestamp) -> Ledger {
        for (index, memory) in self.ledger.memories.iter_mut().enumerate() {
            let touched = self.set_by_hand.get(&index).map_or(memory.last_seen, |&time| time.max(memory.last_seen));
            // A candidate was never told, so it has nothing to age out of.
            let aged = memory.state == State::Active
                && memory.kind == Kind::Progress
                && now.duration_since(touched) > self.policy.archive_progress_after;
            let ended =
                memory.project.as_ref().and_then(|project| self.ended.get(project)).is_some_and(|&end| touched <= end);
            let said = self.reworded.get(&index).map_or(memory.last_seen, |&time| time.max(memory.last_seen));
            let due = memory.state.is_open().then(|| due(&memory.text, memory.kind, text::day(said))).flatten();
            memory.due = due.map(|due| due.day);
            let expired = due.is_some_and(|due| {
                let grace = if memory.kind == Kind::Todo { OVERDUE } else { SignedDuration::ZERO };
                due.is_relative && text::day(touched) <= due.day && text::day(now).duration_since(due.day) > grace
            });
            if memory.state.is_open() && (aged || ended || expired) {
                memory.state = State::Archived;
            }
        }
        self.ledger
    }
}
