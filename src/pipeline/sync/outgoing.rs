//! Works out what a remote lacks. Only memories and what was done to them are shared, never conversations.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::git::Changes;
use super::places::Places;
use super::shared::{
    Forgotten, Shared, SharedAction, SharedChange, SharedClaim, SharedRecord, {self},
};
use crate::app::snapshot::Snapshot;
use crate::base::id::Id;
use crate::config::Config;
use crate::domain::memory::{Act, Action, Author, Change, Claim, Kind, Memory, Origin, Source, State};
use crate::domain::privacy::Tombstones;
use crate::language::{subject, text};

pub struct Outgoing<'a> {
    pub snapshot: &'a Snapshot,
    pub tombstones: &'a Tombstones,
    pub config: &'a Config,
    pub places: &'a Places<'a>,
    pub shared: &'a Shared,
    /// The user's name.
    pub by: &'a str,
}

#[derive(Default)]
pub struct Offer {
    pub changes: Changes,
    pub claims: Vec<Id>,
    /// The memories whose text goes out.
    pub memories: BTreeMap<Id, Memory>,
}

impl Outgoing<'_> {
    pub fn offer(&self) -> Result<Offer> {
        let mut offer = Offer::default();
        let gone = self.forget(&mut offer.changes)?;
        let mut present: BTreeSet<Id> = self.shared.claims.keys().copied().filter(|id| !gone.contains(id)).collect();

        let ledger = &self.snapshot.ledger;
        let begun: BTreeSet<Id> = present.iter().filter_map(|&claim| Some(ledger.memory(claim)?.id)).collect();
        // What has just been forgotten is on the snapshot until it is erased.
        let buried = self.tombstones.claims();
        // A candidate that has been replaced or closed since was never sure either.
        let is_news = |memory: &Memory| match memory.state {
            State::Active => true,
            State::Superseded | State::Done => memory.confidence >= Claim::SURE,
            State::Candidate | State::Archived => false,
        };
        let goes = |memory: &Memory| {
            self.may_share(memory)
                && (is_news(memory) || begun.contains(&memory.id))
                && ledger.wording(memory.id).is_some_and(|wording| !buried.contains(&wording))
        };
        for claim in self.snapshot.records.claims().filter(|claim| {
            !self.shared.claims.contains_key(&claim.id) && !gone.contains(&claim.id) && !buried.contains(&claim.id)
        }) {
            let memory = ledger.memory(claim.id).filter(|memory| goes(memory));
            let closed = ledger.outcome(claim.id).into_iter().flat_map(|outcome| &outcome.closed);
            let closes = closed.filter_map(|&(old, _)| ledger.memory(old)).find(|old| goes(old));
            if let Some(record) = self.claim(claim, memory, closes) {
                shared::add(&mut offer.changes, &record)?;
                present.insert(claim.id);
                offer.claims.push(claim.id);
                offer.memories.extend(memory.map(|memory| (memory.id, memory.clone())));
            }
        }

        let links = self
            .snapshot
            .records
            .links
            .iter()
            .filter(|link| present.contains(&link.earlier) && present.contains(&link.later));
        links
            .filter(|link| !self.shared.links.contains_key(&link.key()))
            .try_for_each(|link| shared::add(&mut offer.changes, link))?;
        let actions =
            self.snapshot.records.actions.iter().filter(|action| !self.shared.actions.contains_key(&action.id));
        actions
            .filter_map(|action| self.action(action, &present))
            .try_for_each(|action| shared::add(&mut offer.changes, &action))?;
        Ok(offer)
    }

    /// Deletes what has been forgotten, here or by anyone, and returns those claims.
    fn forget(&self, changes: &mut Changes) -> Result<BTreeSet<Id>> {
        let is_team = self.places.team.is_some();
        let mut gone: BTreeSet<Id> = self.shared.forgotten.keys().copied().collect();
        for tombstone in self.tombstones.all() {
            // Leaving a project must not wipe what its team knows.
            let purged = tombstone.is_purge() || tombstone.purged_elsewhere;
            if is_team && purged {
                continue;
            }
            let claims = tombstone.claims.iter().filter(|id| self.shared.claims.contains_key(id)).map(|&id| (id, None));
            let topic = tombstone
                .topic
                .filter(|_| !is_team && tombstone.project.is_none())
                .map(|topic| (tombstone.id, Some(topic)));
            for (id, topic) in claims.chain(topic).filter(|&(id, _)| gone.insert(id)) {
                shared::add(changes, &Forgotten { id, time: tombstone.time, by: self.by.to_owned(), topic, purged })?;
            }
        }
        let names_gone = |action: &&SharedAction| match action.change {
            SharedChange::Edit { memory, wording, .. } => {
                wording.into_iter().chain([memory]).any(|id| gone.contains(&id))
            }
            _ => false,
        };
        let claims = self.shared.claims.values().filter(|claim| gone.contains(&claim.id)).map(SharedRecord::path);
        let links =
            self.shared.links.values().filter(|link| gone.contains(&link.earlier) || gone.contains(&link.later));
        let actions = self.shared.actions.values().filter(names_gone).map(SharedRecord::path);
        changes.extend(claims.chain(links.map(SharedRecord::path)).chain(actions).map(|path| (path, None)));
        Ok(gone)
    }

    fn may_share(&self, memory: &Memory) -> bool {
        self.suits(memory) && memory.state != State::Candidate
    }

    fn suits(&self, memory: &Memory) -> bool {
        match self.places.team {
            Some(team) => {
                memory.project.as_ref() == Some(team) && memory.author != Author::Assistant && !is_personal(memory)
            }
            None => memory.project.is_none() || !self.config.is_local_only(memory.project.as_ref()),
        }
    }

    /// A claim goes as part of a memory that is shared, or without its words if it only closes one.
    fn claim(&self, claim: &Claim, memory: Option<&Memory>, closes: Option<&Memory>) -> Option<SharedClaim> {
        let (about, is_team) = (memory.or(closes)?, self.places.team.is_some());
        let is_reworded = self.snapshot.ledger.wording(about.id) != Some(about.id);
        // Words that the user has edited away, or said of themselves in passing, stay here.
        let text = match memory {
            Some(memory) if is_reworded || is_team => memory.text.to_string(),
            Some(_) => claim.text.to_string(),
            None => String::new(),
        };
        let anonymous = |source: &Source| Source {
            session: Id::of([&source.session]).to_string(),
            turn: String::new(),
            ..source.clone()
        };
        Some(SharedClaim {
            id: claim.id,
            time: claim.time,
            by: self.name_of(&claim.author),
            author: claim.author.clone(),
            place: self.places.place(if memory.is_some() { claim.project.as_ref() } else { about.project.as_ref() }),
            act: if memory.is_none() && claim.act == Act::State { Act::Retract } else { claim.act },
            rewords: claim.origin == Origin::Edit,
            text,
            kind: if is_team { about.kind } else { claim.kind },
            tags: memory.map(|memory| memory.tags.clone()).unwrap_or_default(),
            scores: claim.scores,
            confidence: claim.confidence,
            role: claim.role.clone(),
            source: claim.source.as_ref().map(|source| if is_team { anonymous(source) } else { source.clone() }),
        })
    }

    fn action(&self, action: &Action, present: &BTreeSet<Id>) -> Option<SharedAction> {
        let is_team = self.places.team.is_some();
        let place = |project| {
            Some(self.places.place(Some(project))).filter(|_| !is_team && !self.config.is_local_only(Some(project)))
        };
        let change = match &action.change {
            Change::Edit { memory, patch }
                if patch.wording.iter().chain([memory]).all(|claim| present.contains(claim)) =>
            {
                // A memory that was shared may have become personal since, and its new tags with it.
                let is_shared = self.snapshot.ledger.memory(*memory).is_some_and(|memory| self.suits(memory));
                SharedChange::Edit {
                    memory: *memory,
                    wording: patch.wording,
                    kind: patch.kind,
                    tags: patch.tags.clone().filter(|_| is_shared),
                    place: patch
                        .reach
                        .clone()
                        .filter(|_| !is_team)
                        .map(|reach| self.places.place(reach.into_project().as_ref())),
                    role: patch.role.clone().filter(|_| is_shared),
                    state: patch.state,
                }
            }
            Change::Edit { .. } => return None,
            Change::EndProject(project) => SharedChange::EndProject(place(project)?),
            Change::ResumeProject(project) => SharedChange::ResumeProject(place(project)?),
        };
        Some(SharedAction {
            id: action.id,
            time: action.time,
            by: self.name_of(&action.author),
            author: action.author.clone(),
            change,
        })
    }

    fn name_of(&self, author: &Author) -> String {
        if let Author::Teammate(name) = author { name.clone() } else { self.by.to_owned() }
    }
}

/// The judge errs towards calling a statement the project's. For a team, the doubt has to go the other way.
fn is_personal(memory: &Memory) -> bool {
    let folded = text::fold(&memory.text);
    let says_i = folded
        .split(|character: char| !character.is_ascii_alphabetic())
        .any(|word| ["i", "im", "my", "me"].contains(&word))
        || folded.replace("我们", "").contains('我');
    let about_a_life = || subject::subjects(&subject::words(&memory.text)).iter().any(|subject| subject.personal);
    match memory.kind {
        Kind::Preference => true,
        _ if matches!(memory.author, Author::Teammate(_)) => false,
        Kind::Fact => says_i,
        _ => says_i && about_a_life(),
    }
}
