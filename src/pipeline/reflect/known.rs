//! The memories that a reflection is shown, and what it may do to each.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;

use super::page::TurnPage;
use crate::app::snapshot::FullSnapshot;
use crate::base::id::{Id, IdMap};
use crate::domain::memory::{Action, Author, Claim, Memory, Origin, State};
use crate::domain::project::Project;
use crate::language::subject;
use crate::language::text::tokens_in;
use crate::pipeline::gate::Gate;
use crate::store::Reader;

/// The estimated tokens of the JSON around a memory.
const FRAME_TOKENS: usize = 14;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Group {
    /// Written by a reflection or by the user.
    Notes,
    /// Picked out by the judge.
    Drafts,
    /// Too doubtful to be told.
    SaidOnce,
}

impl Group {
    /// The group's budget, so that a request costs the same after years as after weeks.
    fn max_tokens(self) -> usize {
        match self {
            Self::Notes => 4000,
            Self::Drafts => 2000,
            Self::SaidOnce => 800,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Known<'a> {
    pub memory: &'a Memory,
    /// The claim that began it, and the one whose words it has.
    pub first: &'a Claim,
    pub wording: &'a Claim,
    /// The user asked for it or has edited it, or it is a teammate's. No model changes it.
    pub is_fixed: bool,
    /// It holds everywhere, and was said in another project.
    pub is_foreign: bool,
}

pub struct Knowledge<'a> {
    pub snapshot: &'a FullSnapshot,
    known: Vec<Known<'a>>,
    /// The memories that the user has corrected, retired or asked to have forgotten.
    revoked: HashSet<Id>,
}

impl<'a> Knowledge<'a> {
    /// The memories that existed by the end of a page, and may leave the machine.
    pub fn of(page: &TurnPage, snapshot: &'a FullSnapshot, gate: &Gate, store: &Reader) -> Result<Self> {
        let (ledger, last) = (&snapshot.ledger, &page.exchanges[page.exchanges.len() - 1].turn);
        let claims: IdMap<&Claim> = snapshot.records.claims().map(|claim| (claim.id, claim)).collect();
        let by_user =
            Action::in_force(&snapshot.records.actions).into_iter().filter(|action| action.author != Author::Assistant);
        let edited: HashSet<Id> = by_user.filter_map(|it| Some(ledger.memory(it.change.memory()?)?.id)).collect();
        let closed_by = |picks: fn(&Claim) -> bool| -> HashSet<Id> {
            let outcomes = claims.values().filter(|claim| picks(claim)).filter_map(|claim| ledger.outcome(claim.id));
            outcomes.flat_map(|outcome| &outcome.closed).map(|&(memory, _)| memory).collect()
        };
        let (closed_by_guess, closed_on_request) = (closed_by(Claim::is_guess), closed_by(Claim::is_requested));
        let keys: HashSet<Id> = page.keys().collect();

        let mut known = Vec::new();
        for memory in ledger.memories() {
            let wording = ledger.wording(memory.id).and_then(|id| claims.get(&id));
            let (Some(&first), Some(&wording)) = (claims.get(&memory.id), wording) else { continue };
            let is_here = memory.project.as_ref().is_none_or(|project| *project == last.project)
                && memory.role == last.role
                && (memory.first_seen <= last.time || memory.sources.is_empty());
            // A memory that the judge closed is still shown, since the model reads the same turns and outranks the
            // judge.
            let is_new = memory.sources.iter().any(|source| keys.contains(&source.key));
            let is_open = memory.state.is_open()
                || !edited.contains(&memory.id)
                    && !closed_on_request.contains(&memory.id)
                    && if wording.is_note() { closed_by_guess.contains(&memory.id) } else { is_new };
            if !is_here || !is_open || ledger.is_dropped(memory.id) {
                continue;
            }
            let said_in: Option<Project> = match &memory.project {
                Some(project) => Some(project.clone()),
                // The text includes words of a memory that it replaced, which may be from any project.
                None if memory.text != wording.text => Some(Project::untraced()),
                None => store.said_in(wording.id, memory.id)?,
            };
            if gate.may_send(said_in.as_ref(), wording.time) {
                let is_fixed = edited.contains(&memory.id) || memory.confidence >= 1.0 || memory.author != Author::User;
                let is_foreign = said_in.as_ref() != Some(&last.project);
                known.push(Known { memory, first, wording, is_fixed, is_foreign });
            }
        }
        let is_revoked = |id: &Id| {
            let is_reworded =
                ledger.wording(*id).and_then(|it| claims.get(&it)).is_some_and(|it| it.origin == Origin::Edit);
            is_reworded || ledger.memory(*id).is_some_and(|memory| memory.state != State::Active)
        };
        let revoked = edited.iter().copied().filter(is_revoked).chain(closed_on_request).collect();
        Ok(Self { snapshot, known, revoked })
    }

    /// The memory that a reply names. A memory's id changes when the judge finds an earlier source; the old one still
    /// works.
    pub fn find(&self, label: &str) -> Option<Known<'a>> {
        let id = self.snapshot.find(label).ok()?.id;
        self.get(id)
    }

    pub fn get(&self, memory: Id) -> Option<Known<'a>> {
        self.known.iter().find(|known| known.memory.id == memory).copied()
    }

    pub fn is_revoked(&self, claim: Id) -> bool {
        self.snapshot.ledger.memory(claim).is_some_and(|memory| self.revoked.contains(&memory.id))
    }

    /// The memories of a group that fit its budget, oldest first. Those related to the page are chosen first.
    pub fn shown(&self, group: Group, page: &TurnPage) -> Vec<Known<'a>> {
        let keys: HashSet<Id> = page.keys().collect();
        let said: HashSet<String> = page.exchanges.iter().flat_map(|exchange| content_keys(&exchange.said())).collect();
        let mut ranked = Vec::new();
        for known in self.known.iter().filter(|known| known.group() == group) {
            let own = content_keys(&known.memory.text);
            let shared_percent = 100 * own.iter().filter(|key| said.contains(*key)).count() / own.len().max(1);
            let is_new = known.memory.sources.iter().any(|source| keys.contains(&source.key));
            // A global memory from another project is sent only if the page is related to it.
            let is_wanted = is_new || !known.is_foreign || shared_percent >= 50;
            // Leave out the candidates from this page's turns, which the model reads in full.
            if is_wanted && !(group == Group::SaidOnce && is_new) {
                ranked
                    .push((Reverse((is_new, known.wording.is_note(), shared_percent, known.memory.last_seen)), *known));
            }
        }
        ranked.sort_by_key(|&(rank, _)| rank);
        let mut room = group.max_tokens();
        let fitting = ranked.into_iter().map_while(|(_, known)| {
            room = room.checked_sub(tokens_in(&known.memory.text) + FRAME_TOKENS)?;
            Some(known)
        });
        let mut shown: Vec<Known> = fitting.collect();
        shown.sort_by_key(|known| (known.memory.first_seen, known.memory.id));
        shown
    }
}

impl Known<'_> {
    fn group(&self) -> Group {
        match self.memory.state {
            State::Candidate => Group::SaidOnce,
            _ if self.wording.is_note() || self.is_fixed || self.is_foreign => Group::Notes,
            _ => Group::Drafts,
        }
    }
}

/// The keys of a text's content words.
pub fn content_keys(text: &str) -> Vec<String> {
    subject::words(text).iter().filter(|word| word.is_content()).map(|word| word.key()).collect()
}
