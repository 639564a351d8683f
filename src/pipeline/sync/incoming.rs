//! Takes in what a remote has. None of it is trusted: each record is checked, redacted, and kept within its project.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;

use super::places::Places;
use super::shared::{Shared, SharedAction, SharedChange, SharedClaim};
use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::base::id::Id;
use crate::domain::memory::{
    Act, Action, Author, Change, Claim, Kind, Link, Origin, Patch, Reach, Records, Relation, State,
};
use crate::domain::privacy::Tombstone;
use crate::language::text;
use crate::pipeline::distil::direct::{checked_tags, checked_text};
use crate::pipeline::forget::plan::{
    Target, {self},
};
use crate::redact::{Redacted, Redactor};

pub struct Incoming<'a> {
    pub app: &'a App,
    pub places: &'a Places<'a>,
    pub shared: &'a Shared,
}

#[derive(Debug, Default)]
pub struct Received {
    pub claims: u64,
    pub refused: u64,
}

impl Incoming<'_> {
    pub fn receive(&self) -> Result<Received> {
        let (app, mut refused) = (self.app, self.shared.unreadable);
        self.forget()?;
        let (snapshot, redactor, boundaries) = (app.snapshot()?, app.redactor(), app.store.boundaries()?);
        let known: HashMap<Id, &Claim> = snapshot.records.claims().map(|claim| (claim.id, claim)).collect();

        let mut records = Records::default();
        for shared in self
            .shared
            .claims
            .values()
            .filter(|claim| !known.contains_key(&claim.id) && !self.shared.forgotten.contains_key(&claim.id))
        {
            match self.claim(shared, &redactor) {
                Some(claim) if claim.project.as_ref().is_none_or(|project| boundaries.admit(project)) => {
                    records.claims.push(claim)
                }
                Some(_kept_out) => {}
                None => refused += 1,
            }
        }

        // A record can name any id, so it is the claim as we have it that must be this remote's business.
        let mut reachable: HashSet<Id> = records.claims.iter().map(|claim| claim.id).collect();
        reachable
            .extend(self.shared.claims.keys().filter(|id| known.get(id).is_some_and(|claim| self.may_touch(claim))));
        let is_sound = |link: &&Link| {
            reachable.contains(&link.earlier) && reachable.contains(&link.later) && (0.0..=1.0).contains(&link.strength)
        };
        // A new value that was not shared can't take the old one's place here, but the old one no longer holds.
        let wordless = records.claims.iter().chain(snapshot.records.claims()).filter(|claim| claim.text.is_empty());
        let wordless: HashSet<Id> = wordless.map(|claim| claim.id).collect();
        let as_known_here = |link: &Link| match link.relation {
            Relation::Replaces if wordless.contains(&link.later) => Link { relation: Relation::Retracts, ..*link },
            _ => *link,
        };
        let links: Vec<Link> = self.shared.links.values().filter(is_sound).map(as_known_here).collect();
        let done: HashSet<Id> = snapshot.records.actions.iter().map(|action| action.id).collect();
        let actions = self.shared.actions.values().filter(|action| !done.contains(&action.id));
        records.actions.extend(actions.filter_map(|action| self.action(action, &reachable, &redactor)));

        let claims = app.store.write_durably(|store| {
            // Read only now, since something may have been forgotten while git ran.
            let tombstones = app.store.tombstones()?;
            records.claims.retain(|claim| !tombstones.covers(claim));
            records.actions.retain(|action| !tombstones.covers_action(action));
            store.add_records(&records)?;
            links.iter().try_for_each(|link| store.add_shared_link(link))?;
            for claim in snapshot.records.claims() {
                if let Some(checkout) = claim.project.as_ref().and_then(|project| self.places.checkout_for(project)) {
                    store.relocate_claim(&Claim { project: Some(checkout.clone()), ..claim.clone() })?;
                }
            }
            Ok(records.claims.iter().filter(|claim| !claim.text.is_empty()).count() as u64)
        })?;
        Ok(Received { claims, refused })
    }

    fn may_touch(&self, claim: &Claim) -> bool {
        let Some(team) = self.places.team else { return true };
        let Ok(snapshot) = self.app.snapshot() else { return false };
        match snapshot.ledger.memory(claim.id) {
            Some(memory) => memory.project.as_ref() == Some(team) && memory.kind != Kind::Preference,
            None => true,
        }
    }

    /// Erases what others have forgotten. What a teammate forgets of the user's own is only retired.
    fn forget(&self) -> Result<()> {
        let (app, is_team) = (self.app, self.places.team.is_some());
        let (snapshot, tombstones) = (app.snapshot()?, app.store.tombstones()?);
        for forgotten in self.shared.forgotten.values().filter(|_| !is_team) {
            let is_new = tombstones.all().iter().all(|tombstone| tombstone.id != forgotten.id);
            if let Some(topic) = forgotten.topic.filter(|topic| is_new && topic.is_sound()) {
                let mut tombstone = Tombstone::new(forgotten.time);
                (tombstone.id, tombstone.topic) = (forgotten.id, Some(topic));
                plan::decide(app, Target::Reach(tombstone))?;
            }
        }

        // A new wording goes with its memory, even if it was never shared. Nor does it make that memory one's own.
        let deciding = |claim: &Claim| match snapshot.ledger.memory(claim.id) {
            Some(memory) if claim.origin == Origin::Edit => vec![memory.id, claim.id],
            _ => vec![claim.id],
        };
        let forgotten = |claim: &Claim| deciding(claim).iter().find_map(|id| self.shared.forgotten.get(id));
        let named = snapshot.records.claims().filter_map(|claim| Some((claim, forgotten(claim)?)));
        let (mut erased, mut purged, mut retired) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        let theirs: HashSet<Id> = snapshot
            .records
            .claims()
            .filter(|claim| matches!(claim.author, Author::Teammate(_)))
            .map(|claim| claim.id)
            .collect();
        for (claim, forgotten) in
            named.filter(|(claim, _)| !tombstones.claims().contains(&claim.id) && self.may_touch(claim))
        {
            if !is_team && forgotten.purged {
                purged.insert(claim.id);
            } else if !is_team || theirs.contains(&claim.id) || theirs.contains(&forgotten.id) {
                erased.insert(claim.id);
            } else {
                retired.extend(retire(claim, teammate(&forgotten.by), &snapshot));
            }
        }
        app.store.write_durably(|store| retired.iter().try_for_each(|action| store.add_action(action)))?;
        if !purged.is_empty() {
            plan::decide(app, Target::Purged(purged))?;
        }
        if !erased.is_empty() {
            plan::decide(app, if is_team { Target::ClaimsAlone(erased) } else { Target::Claims(erased) })?;
        }
        Ok(())
    }

    fn claim(&self, shared: &SharedClaim, redactor: &Redactor) -> Option<Claim> {
        let SharedClaim { id, time, act, kind, scores, confidence, .. } = *shared;
        let is_wordless = shared.text.is_empty() && act != Act::State;
        let text = if is_wordless { Redacted::default() } else { checked_text(&shared.text, redactor).ok()? };
        let is_short = |name: &str| name.len() <= 200 && !name.contains(char::is_control);
        let is_sound = (0.0..=1.0).contains(&confidence)
            && [scores.long_term, scores.importance, scores.usability].iter().all(|&score| score <= 10)
            && shared.role.as_deref().is_none_or(is_short)
            && shared.source.as_ref().is_none_or(|source| is_short(&source.session) && is_short(&source.turn))
            && !(self.places.team.is_some() && kind == Kind::Preference);
        is_sound.then_some(Claim {
            id,
            time,
            act,
            text,
            quote: None,
            kind,
            project: self.places.project(&shared.place)?,
            tags: checked_tags(&shared.tags, redactor).ok()?,
            scores,
            confidence,
            role: shared.role.clone(),
            author: self.author(&shared.author, &shared.by),
            origin: if shared.rewords { Origin::Edit } else { Origin::Synced },
            source: shared.source.clone(),
        })
    }

    fn action(&self, shared: &SharedAction, reachable: &HashSet<Id>, redactor: &Redactor) -> Option<Action> {
        let is_team = self.places.team.is_some();
        let project = |place| self.places.project(place).filter(|_| !is_team);
        let change = match &shared.change {
            SharedChange::Edit { memory, wording, kind, tags, place, role, state } => {
                wording.iter().chain([memory]).all(|claim| reachable.contains(claim)).then_some(())?;
                let patch = Patch {
                    wording: *wording,
                    kind: kind.filter(|&kind| !(is_team && kind == Kind::Preference)),
                    tags: tags.as_ref().map(|tags| checked_tags(tags, redactor)).transpose().ok()?,
                    reach: place
                        .as_ref()
                        .and_then(project)
                        .map(|project| project.map_or(Reach::Everywhere, Reach::Project)),
                    role: role.as_ref().map(|role| text::excerpt(role, 60)),
                    state: *state,
                };
                Change::Edit { memory: *memory, patch }
            }
            SharedChange::EndProject(place) => Change::EndProject(project(place)??),
            SharedChange::ResumeProject(place) => Change::ResumeProject(project(place)??),
        };
        Some(Action { id: shared.id, time: shared.time, author: self.author(&shared.author, &shared.by), change })
    }

    /// Anyone who can push can write any name, so nothing from a team remote passes as the user's own.
    fn author(&self, stated: &Author, by: &str) -> Author {
        if self.places.team.is_some() || matches!(stated, Author::Teammate(_)) { teammate(by) } else { stated.clone() }
    }
}

/// Archives the user's own memory. What it closes here is closed by an action too, since no other copy has the claim
/// any more. The ids are always the same, so that each is done once and the user can undo it.
fn retire(claim: &Claim, by: Author, snapshot: &Snapshot) -> Vec<Action> {
    let set = |memory, state| Change::Edit { memory, patch: Patch { state: Some(state), ..Patch::default() } };
    let closed = snapshot.ledger.outcome(claim.id).into_iter().flat_map(|outcome| &outcome.closed);
    let close = |&(old, relation): &(Id, Relation)| Action {
        id: Id::of(["closed", &claim.id.to_string(), &old.to_string()]),
        time: claim.time,
        author: claim.author.clone(),
        change: set(old, if relation == Relation::Completes { State::Done } else { State::Superseded }),
    };
    let archive = snapshot.ledger.memory(claim.id).map(|_| Action {
        id: Id::of(["retired", &claim.id.to_string()]),
        ..snapshot.action(set(claim.id, State::Archived), by, Timestamp::now())
    });
    closed.map(close).chain(archive).collect()
}

fn teammate(name: &str) -> Author {
    let plain = name.replace(|character: char| !(character.is_alphanumeric() || ".-'".contains(character)), " ");
    Author::Teammate(
        Some(text::excerpt(&plain, 40)).filter(|name| !name.is_empty()).unwrap_or_else(|| "a teammate".to_owned()),
    )
}
