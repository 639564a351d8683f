//! Plays claims and actions in the order in which they happened, to find what is true now.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};

use super::entry::{Closer, Entry, Memo, OtherWording};
use super::order::PlayOrder;
use super::outcome::{Inherited, Outcome};
use super::reviewed::Reviewed;
use crate::base::id::{Id, IdMap};
use crate::domain::memory::due::due;
use crate::domain::memory::{
    Action, Author, Change, Claim, Kind, Link, Memory, Origin, Patch, Policy, Records, Relation, State,
};
use crate::domain::project::Project;
use crate::language::{subject, text};

/// A todo for "tomorrow" is still told for this long afterwards.
const OVERDUE: SignedDuration = SignedDuration::from_hours(14 * 24);

/// What some records add up to.
pub(super) struct Played {
    /// Oldest first, and as yet without vectors.
    pub entries: Vec<Entry>,
    /// The outcome of each claim that was decided in this replay.
    pub outcomes: IdMap<Outcome>,
}

/// Replays the records. A claim with a `settled` outcome has that applied to whichever of its memories are present; the
/// other claims are decided.
pub(super) fn play<'a>(
    records: &Records,
    settled: impl Fn(Id) -> Option<&'a Outcome>,
    policy: Policy,
    now: Timestamp,
) -> Played {
    let order = PlayOrder::new(records, now);
    let mut claims: Vec<&Claim> = records.claims().filter(|claim| claim.is_played()).collect();
    claims.sort_by_cached_key(|claim| (order.place(claim.id, claim.time), claim.is_note(), claim.id));
    let mut actions = Action::in_force(&records.actions);
    actions.sort_by_key(|action| (order.place(action.id, action.time), action.id));

    let (mut replay, mut outcomes) = (Replay::new(records, &actions, policy, &order), IdMap::default());
    let mut actions = actions.into_iter().peekable();
    for claim in claims {
        let said = order.place(claim.id, claim.time);
        while let Some(action) = actions.next_if(|action| order.place(action.id, action.time) < said) {
            replay.apply_action(action);
        }
        if let Some(outcome) = settled(claim.id) {
            replay.apply_claim(claim, outcome);
        } else if let Some(outcome) = replay.decide(claim) {
            replay.apply_claim(claim, &outcome);
            outcomes.insert(claim.id, outcome);
        }
    }
    actions.for_each(|action| replay.apply_action(action));
    replay.age(now);
    Played { entries: replay.into_entries(), outcomes }
}

pub(super) struct Replay<'a> {
    /// Oldest first.
    pub memories: Vec<Memory>,
    /// For each memory, the claim whose words it has now.
    wordings: Vec<Id>,
    /// For each claim that is part of a memory, that memory's index.
    pub indices: IdMap<usize>,
    /// By index: the claims that closed a memory, and the earlier memories that it may have changed.
    closers: HashMap<usize, Vec<Closer>>,
    amended: HashMap<usize, Vec<Id>>,
    pub reviewed: Reviewed,
    pub policy: Policy,
    pub order: &'a PlayOrder,
    pub claims: IdMap<&'a Claim>,
    /// Links by their later claim: strongest first, and among equals the link to the latest earlier claim.
    pub links: IdMap<Vec<&'a Link>>,
    /// The claims that actions name. Each stays a memory, whatever else changes.
    pub edited: HashSet<Id>,
    /// When each memory was last reworded: links to its older words no longer say anything about it.
    pub reworded: HashMap<usize, Timestamp>,
    /// When each memory's state was last set by hand, which outranks its age and its project's end.
    pub set_by_hand: HashMap<usize, Timestamp>,
    /// When each memory's kind was last set by hand. A memory that is changed to progress ages from then.
    kind_set: HashMap<usize, Timestamp>,
    /// Who has confirmed each memory. In a team, a confirmation outranks that person's guesses in every copy.
    pub confirmed_by: HashSet<(usize, &'a Author)>,
    ended: HashMap<&'a Project, Timestamp>,
}

impl<'a> Replay<'a> {
    fn new(records: &'a Records, actions: &[&Action], policy: Policy, order: &'a PlayOrder) -> Self {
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
        let edited = actions.iter().filter_map(|action| match action.change {
            Change::Edit { memory, .. } => Some(memory),
            _ => None,
        });
        Self {
            memories: Vec::new(),
            wordings: Vec::new(),
            indices: IdMap::default(),
            closers: HashMap::new(),
            amended: HashMap::new(),
            reviewed: Reviewed::of(actions),
            policy,
            order,
            claims,
            links,
            edited: edited.collect(),
            reworded: HashMap::new(),
            set_by_hand: HashMap::new(),
            kind_set: HashMap::new(),
            confirmed_by: HashSet::new(),
            ended: HashMap::new(),
        }
    }

    fn apply_claim(&mut self, claim: &Claim, outcome: &Outcome) {
        let index = match outcome.memory {
            Some(memory) if memory == claim.id => Some(self.begin(claim, outcome)),
            Some(memory) => self.indices.get(&memory).copied().map(|index| self.repeat(index, claim, outcome.state)),
            None => None,
        };
        if let Some(index) = index.filter(|_| outcome.drops) {
            self.memories[index].state = State::Dropped;
        }
        if let Some(index) = index.filter(|_| !outcome.amended.is_empty()) {
            self.amended.entry(index).or_default().extend(&outcome.amended);
        }
        for (old, relation) in &outcome.closed {
            let Some(&index) = self.indices.get(old) else { continue };
            let old = &mut self.memories[index];
            (old.state, old.superseded_by) = match relation {
                Relation::Replaces => (State::Superseded, outcome.memory),
                Relation::Completes => (State::Done, None),
                Relation::Retracts | Relation::Repeats | Relation::Amends => (State::Superseded, None),
            };
            self.closers.entry(index).or_default().push(Closer::of(claim));
        }
    }

    fn begin(&mut self, claim: &Claim, outcome: &Outcome) -> usize {
        let index = self.memories.len();
        self.indices.insert(claim.id, index);
        self.wordings.push(claim.id);
        self.memories.push(Memory {
            id: claim.id,
            text: claim.text.clone(),
            kind: claim.kind,
            project: claim.project.clone(),
            state: outcome.state.unwrap_or(State::Candidate),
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
        if let Some(Inherited { text, project, kind, scores }) = outcome.inherited.as_deref().cloned() {
            let memory = &mut self.memories[index];
            (memory.text, memory.project, memory.kind, memory.scores) = (text, project, kind, scores);
        }
        index
    }

    fn repeat(&mut self, index: usize, claim: &Claim, state_alone: Option<State>) -> usize {
        self.indices.insert(claim.id, index);
        let is_note = self.claims[&self.wordings[index]].is_note();
        let memory = &mut self.memories[index];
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
        // Unsure statements are merged more readily, so the surest of them speaks for all.
        let is_clearer = memory.confidence < Claim::SURE && claim.confidence > memory.confidence;
        if claim.confidence > memory.confidence {
            (memory.confidence, memory.scores) = (claim.confidence, claim.scores);
        }
        let confirms = memory.author == Author::Assistant && claim.author != Author::Assistant;
        let may_reword = (claim.author == memory.author && claim.project == memory.project)
            && !has_fixed_words
            && !is_note
            && !claim.is_note()
            && claim.text != memory.text;
        let says_more = || state_alone == Some(State::Active) && subject::says_more(&claim.text, &memory.text);
        if confirms || rewords || may_reword && (is_clearer || says_more()) {
            (memory.author, memory.text) = (claim.author.clone(), claim.text.clone());
            self.wordings[index] = claim.id;
        }
        memory.last_seen = self.order.date(claim.id, claim.time);
        memory.sources.extend(claim.source.clone().filter(|source| memory.sources.last() != Some(source)));
        index
    }

    fn apply_action(&mut self, action: &'a Action) {
        let date = self.order.date(action.id, action.time);
        match &action.change {
            Change::Edit { memory, patch } => {
                if let Some(&index) = self.indices.get(memory) {
                    self.edit(index, patch.clone(), date);
                    patch.confirms.into_iter().for_each(|wording| self.confirm(index, wording, &action.author));
                }
            }
            Change::EndProject(project) => _ = self.ended.insert(project, date),
            Change::ResumeProject(project) => _ = self.ended.remove(project),
            Change::Withdraw(_) | Change::Reinstate(_) => {}
        }
    }

    fn edit(&mut self, index: usize, patch: Patch, time: Timestamp) {
        let memory = &mut self.memories[index];
        if let Some(wording) = patch.wording.and_then(|id| self.claims.get(&id)) {
            (memory.text, memory.author) = (wording.text.clone(), wording.author.clone());
            self.wordings[index] = wording.id;
            self.indices.insert(wording.id, index);
            self.reworded.insert(index, self.order.place(wording.id, wording.time));
        }
        if let Some(kind) = patch.kind {
            memory.kind = kind;
            self.kind_set.insert(index, time);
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

    /// Confirms a memory, and restores the confirmed text if judging again has changed it.
    fn confirm(&mut self, index: usize, wording: Id, by: &'a Author) {
        let memory = &mut self.memories[index];
        if self.wordings[index] != wording && self.indices.get(&wording) == Some(&index) {
            (memory.text, self.wordings[index]) = (self.claims[&wording].text.clone(), wording);
        }
        memory.confirmed |= *by == Author::User;
        if memory.author == Author::Assistant {
            memory.author = by.clone();
        }
        self.confirmed_by.insert((index, by));
    }

    /// Archives what has aged or expired, or whose project has ended. All of that is undone by playing again.
    fn age(&mut self, now: Timestamp) {
        for (index, memory) in self.memories.iter_mut().enumerate() {
            let touched = self.set_by_hand.get(&index).map_or(memory.last_seen, |&time| time.max(memory.last_seen));
            let ages_from = self.kind_set.get(&index).map_or(touched, |&time| time.max(touched));
            // A candidate was never told, so it has nothing to age out of.
            let aged = memory.state == State::Active
                && memory.kind == Kind::Progress
                && now.duration_since(ages_from) > self.policy.archive_progress_after;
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
    }

    fn into_entries(mut self) -> Vec<Entry> {
        let mut members = vec![Vec::new(); self.memories.len()];
        self.indices.iter().for_each(|(&claim, &index)| members[index].push(claim));
        let entry = |(index, (mut memory, mut claims)): (usize, (Memory, Vec<Id>))| {
            claims.sort_unstable();
            memory.sources.shrink_to_fit();
            let [first, wording] = [memory.id, self.wordings[index]].map(|claim| self.claims[&claim]);
            let edited = (wording.origin == Origin::Edit).then_some(wording.time);
            let others = claims.iter().map(|claim| self.claims[claim]).filter(|claim| claim.id != wording.id);
            let others = others.filter(|claim| edited.is_some() || claim.text != memory.text);
            Entry {
                wording: wording.id,
                vector: None,
                edited,
                other_wordings: others.map(OtherWording::of).collect(),
                claims: claims.into(),
                closers: self.closers.remove(&index).unwrap_or_default().into(),
                amended: self.amended.remove(&index).unwrap_or_default().into(),
                is_junk: self.reviewed.is_junk(memory.id),
                began: (self.order.place(first.id, first.time), first.is_note(), first.id),
                memo: Memo::default(),
                memory,
            }
        };
        self.memories.into_iter().zip(members).enumerate().map(entry).collect()
    }
}
