//! Works out what a remote lacks. Only memories and what was done to them are shared, never conversations.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

use super::approval::{self, Clearance, Team};
use super::git::FileChanges;
use super::places::SharedPlaces;
use super::shared::{self, PlayTime, Shared, SharedAction, SharedChange, SharedClaim, SharedRecord, Withheld};
use crate::app::App;
use crate::app::snapshot::FullSnapshot;
use crate::base::id::Id;
use crate::domain::memory::{Act, Action, Author, Change, Claim, Memory, Origin, Relation, Source, State};
use crate::domain::privacy::Tombstones;
use crate::pipeline::gate::Gate;
use crate::redact::Redacted;

pub struct Outgoing<'a> {
    pub app: &'a App,
    pub snapshot: &'a FullSnapshot,
    pub tombstones: &'a Tombstones,
    /// The tombstones of projects' own stores, whose memories may have been sent before they moved there.
    pub tombstones_elsewhere: &'a [Arc<Tombstones>],
    pub gate: &'a Gate<'a>,
    /// `None` for the personal remote, which needs no approval for each memory.
    pub team: Option<&'a Team<'a>>,
    pub places: &'a SharedPlaces<'a>,
    pub shared: &'a Shared,
    /// The user's name.
    pub by: &'a str,
}

#[derive(Default)]
pub struct Offer {
    pub changes: FileChanges,
    /// The claims that go out, as this copy is to keep them from now on.
    pub claims: Vec<Claim>,
    /// The memories whose text goes out.
    pub memories: BTreeMap<Id, Memory>,
}

impl Outgoing<'_> {
    pub fn offer(&self) -> Result<Offer> {
        let (mut offer, records) = (Offer::default(), &self.snapshot.records);
        let gone = self.delete(&mut offer.changes)?;
        let mut present: BTreeSet<Id> = self.shared.claims.keys().copied().filter(|id| !gone.contains(id)).collect();
        self.add_claims(&mut offer, &present, &gone)?;
        present.extend(offer.claims.iter().map(|claim| claim.id));

        for link in records
            .links
            .iter()
            .filter(|link| link.relation != Relation::Amends && !self.shared.links.contains_key(&link.key()))
        {
            if present.contains(&link.earlier) && present.contains(&link.later) {
                shared::add(&mut offer.changes, link)?;
            }
        }
        for action in
            records.actions.iter().filter(|it| !self.shared.actions.contains_key(&it.id) && !gone.contains(&it.id))
        {
            self.action(action, &present).map_or(Ok(()), |action| shared::add(&mut offer.changes, &action))?;
        }
        for (&id, &time) in &records.redated {
            let is_shared = present.contains(&id)
                || self.shared.actions.contains_key(&id)
                || offer.changes.contains_key(&SharedAction::path_of(&id.to_string()));
            if is_shared && self.shared.times.get(&id).is_none_or(|theirs| time < theirs.time) {
                shared::add(&mut offer.changes, &PlayTime { id, time })?;
            }
        }
        if self.team.is_none() {
            for &id in &self.app.store.approvals()?.withheld {
                if present.contains(&id) && !self.shared.withheld.contains_key(&id) {
                    shared::add(&mut offer.changes, &Withheld { id })?;
                }
            }
        }
        Ok(offer)
    }

    /// Adds the claims to send: those of shared memories, and without their text those that only close one.
    fn add_claims(&self, offer: &mut Offer, present: &BTreeSet<Id>, gone: &BTreeSet<Id>) -> Result<()> {
        let ledger = &self.snapshot.ledger;
        let has_words = |id: &Id| self.shared.claims.get(id).is_some_and(|claim| !claim.text.is_empty());
        let begun: BTreeSet<Id> =
            present.iter().filter(|id| has_words(id)).filter_map(|&claim| Some(ledger.memory(claim)?.id)).collect();
        // A memory that has just been forgotten is still in the snapshot until it is erased.
        let (erased, news) = (self.tombstones.claims(), approval::shareable(ledger));
        let clearance = |memory: &Memory| {
            let is_erased =
                ledger.wording(memory.id).is_none_or(|it| erased.contains(&it)) || memory.text.held_a_secret();
            // The user's other machines get what is archived too, since it can be brought back there.
            let is_kept = self.team.is_none() && memory.state == State::Archived && memory.confidence >= Claim::SURE;
            let matters = is_kept || news.contains(&memory.id) || begun.contains(&memory.id);
            if matters && !is_erased { self.clearance(memory) } else { Clearance::Stays }
        };
        let notes: BTreeSet<Id> = self.snapshot.records.claims().filter(|it| it.is_note()).map(|it| it.id).collect();
        let lacking =
            |claim: &&Claim| !has_words(&claim.id) && !gone.contains(&claim.id) && !erased.contains(&claim.id);
        for claim in self.snapshot.records.claims().filter(lacking) {
            let closed = ledger.outcome(claim.id).into_iter().flat_map(|outcome| &outcome.closed);
            let mut closed = closed.filter_map(|&(old, _)| ledger.memory(old));
            match ledger.memory(claim.id).map(|memory| (memory, clearance(memory))) {
                Some((memory, Clearance::Goes)) if claim.id == memory.id || self.may_leave(claim.id, memory) => {
                    let sent =
                        self.as_part_of(claim, memory, ledger.wording(memory.id).is_some_and(|it| notes.contains(&it)));
                    let mut record = self.record(&sent);
                    // The user has moved the memory out of the local-only project that it began in.
                    if !self.may_leave(claim.id, memory) {
                        record = self.record(&Claim { project: memory.project.clone(), source: None, ..sent.clone() });
                    }
                    shared::add(&mut offer.changes, &record)?;
                    offer.claims.push(self.as_kept(claim, sent));
                    offer.memories.insert(memory.id, memory.clone());
                }
                Some((_, Clearance::Waits)) => {}
                _ if present.contains(&claim.id) => {}
                _ => {
                    if let Some(old) = closed.find(|old| begun.contains(&old.id) || clearance(old) == Clearance::Goes) {
                        shared::add(&mut offer.changes, &self.record(&without_words(claim, old)))?;
                        offer.claims.push(claim.clone());
                    }
                }
            }
        }
        Ok(())
    }

    fn clearance(&self, memory: &Memory) -> Clearance {
        if let Some(team) = self.team {
            return team.clearance(memory);
        }
        let wording = self.snapshot.ledger.wording(memory.id);
        let is_free = memory.project.as_ref().is_none_or(|project| self.gate.may_send_from(project))
            && wording.is_some_and(|wording| self.may_leave(wording, memory));
        if is_free { Clearance::Goes } else { Clearance::Stays }
    }

    /// Whether a claim may leave the machine. A global one was still said in one project, which may be local-only, and
    /// an edit is as private as the memory that it rewords.
    fn may_leave(&self, claim: Id, memory: &Memory) -> bool {
        if self.team.is_some() {
            return true;
        }
        let place = self.app.store.read(|store| store.said_in(claim, memory.id));
        match place {
            Ok(Some(project)) => self.gate.may_send_from(&project),
            // Its turn has expired, or is on another machine.
            Ok(None) if !memory.sources.is_empty() && !self.shared.claims.contains_key(&memory.id) => {
                self.gate.may_send(None, memory.first_seen)
            }
            Ok(None) => true,
            Err(_) => false,
        }
    }

    /// The claim as it is sent. Text that the user has edited away is not sent, and a team gets only approved text. A
    /// claim that a note reworded keeps its own text, since the reflection can be undone.
    fn as_part_of(&self, claim: &Claim, memory: &Memory, is_note: bool) -> Claim {
        if is_note && self.team.is_none() && self.may_leave(claim.id, memory) {
            return claim.clone();
        }
        let mut sent = Claim { tags: memory.tags.clone(), ..claim.clone() };
        if self.team.is_some() || self.snapshot.ledger.wording(memory.id) != Some(memory.id) {
            sent.text = memory.text.clone();
        }
        if self.team.is_some() {
            (sent.kind, sent.project, sent.role) = (memory.kind, memory.project.clone(), memory.role.clone());
        }
        sent
    }

    /// The claim as this copy keeps it once sent, since every copy has to replay the same one. It keeps its old text
    /// only where an edit replaces that anyway.
    fn as_kept(&self, claim: &Claim, sent: Claim) -> Claim {
        let rewords_it = |action: &Action| matches!(&action.change, Change::Edit { memory, patch } if *memory == claim.id && patch.wording.is_some());
        if sent.text == claim.text || self.snapshot.records.actions.iter().any(rewords_it) {
            return Claim { text: claim.text.clone(), ..sent };
        }
        Claim { quote: claim.quote.clone().or_else(|| claim.source.as_ref().map(|_| claim.text.clone())), ..sent }
    }

    fn record(&self, claim: &Claim) -> SharedClaim {
        let anonymous = |source: &Source| Source {
            session: Id::of([&source.session]).to_string(),
            turn: String::new(),
            ..source.clone()
        };
        SharedClaim {
            id: claim.id,
            time: claim.time,
            by: self.name_of(&claim.author),
            author: claim.author.clone(),
            place: self.places.place(claim.project.as_ref()),
            first_commit: self.places.first_commit(claim.project.as_ref()),
            act: claim.act,
            rewords: claim.origin == Origin::Edit,
            by_model: claim.origin == Origin::Model,
            text: claim.text.to_string(),
            kind: claim.kind,
            tags: claim.tags.clone(),
            scores: claim.scores,
            confidence: claim.confidence,
            role: claim.role.clone(),
            source: claim.source.as_ref().map(|it| if self.team.is_some() { anonymous(it) } else { it.clone() }),
        }
    }

    fn action(&self, action: &Action, present: &BTreeSet<Id>) -> Option<SharedAction> {
        let place = |project| {
            (self.team.is_none() && self.gate.may_send_from(project)).then(|| self.places.place(Some(project)))
        };
        let change = match &action.change {
            Change::Edit { memory: id, patch } => {
                patch.wording.iter().chain([id]).all(|claim| present.contains(claim)).then_some(())?;
                let memory = self.snapshot.ledger.memory(*id)?;
                let has_words = patch.tags.is_some() || patch.role.is_some() || patch.reach.is_some();
                (!has_words || self.clearance(memory) == Clearance::Goes).then_some(())?;
                let reach = patch.reach.clone().filter(|_| self.team.is_none());
                // Send the current tags and role, since earlier ones were never approved.
                SharedChange::Edit {
                    memory: *id,
                    wording: patch.wording,
                    kind: patch.kind,
                    tags: patch.tags.as_ref().map(|_| memory.tags.clone()),
                    place: reach.map(|_| self.places.place(memory.project.as_ref())),
                    role: patch.role.as_ref().map(|_| memory.role.clone().unwrap_or_default()),
                    state: patch.state,
                    is_junk: patch.is_junk,
                    confirms: patch.confirms,
                    answers: patch.answers.clone(),
                    undoes: patch.undoes,
                }
            }
            Change::EndProject(project) => SharedChange::EndProject(place(project)?),
            Change::ResumeProject(project) => SharedChange::ResumeProject(place(project)?),
            Change::Withdraw(claim) => SharedChange::Withdraw(*present.get(claim)?),
            Change::Reinstate(claim) => SharedChange::Reinstate(*present.get(claim)?),
        };
        let Action { id, time, author, .. } = action.clone();
        Some(SharedAction { id, time, by: self.name_of(&author), author, change })
    }

    fn name_of(&self, author: &Author) -> String {
        if let Author::Teammate(name) = author { name.clone() } else { self.by.to_owned() }
    }
}

/// The claim without its text, which only says that `old` no longer holds.
fn without_words(claim: &Claim, old: &Memory) -> Claim {
    Claim {
        act: if claim.act == Act::State { Act::Retract } else { claim.act },
        text: Redacted::default(),
        kind: old.kind,
        project: old.project.clone(),
        tags: Vec::new(),
        role: None,
        ..claim.clone()
    }
}
