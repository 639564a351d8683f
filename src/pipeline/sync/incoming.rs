//! Takes in what a remote has. None of it is trusted: each record is checked, redacted, and kept within its project.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;

use super::places::SharedPlaces;
use super::shared::{PlayTime, Rejection, Shared, SharedAction, SharedChange, SharedClaim, teammate};
use super::{forgotten, restored};
use crate::app::App;
use crate::base::clock;
use crate::base::id::Id;
use crate::domain::memory::{Act, Action, Author, Change, Claim, Kind, Link, Origin, Patch, Reach, Records, Relation};
use crate::language::text;
use crate::pipeline::distil::direct::{checked_tags, checked_text};
use crate::pipeline::gate::Gate;
use crate::redact::{Redacted, Redactor};

pub struct Incoming<'a> {
    pub app: &'a App,
    pub places: &'a SharedPlaces<'a>,
    pub shared: &'a Shared,
}

#[derive(Debug, Default)]
pub struct Received {
    pub claims: u64,
    pub refused: BTreeMap<Rejection, u64>,
}

impl Incoming<'_> {
    pub fn receive(&self) -> Result<Received> {
        let (app, mut refused) = (self.app, BTreeMap::from([(Rejection::Malformed, self.shared.unreadable)]));
        forgotten::apply(app, self.shared, self.places)?;
        self.withhold()?;
        let (snapshot, redactor, gate) = (app.full_snapshot()?, app.redactor(), Gate::new(app)?);
        let known: HashMap<Id, &Claim> = snapshot.records.claims().map(|claim| (claim.id, claim)).collect();

        let mut records = Records::default();
        let is_new = |shared: &&SharedClaim| {
            !self.shared.forgotten.contains_key(&shared.id)
                && known.get(&shared.id).is_none_or(|ours| ours.text.is_empty() && !shared.text.is_empty())
        };
        for shared in self.shared.claims.values().filter(is_new) {
            match self.claim(shared, &redactor) {
                Ok(claim) if claim.project.as_ref().is_none_or(|it| gate.check(Some(it), Timestamp::MIN).is_ok()) => {
                    records.claims.push(claim)
                }
                Ok(_kept_out) => {}
                Err(why) => *refused.entry(why).or_default() += 1,
            }
        }
        refused.retain(|_, count| *count > 0);

        // A record can name any id, so check that the local claim with that id is one which this remote may change.
        let mut reachable: HashSet<Id> = records.claims.iter().map(|claim| claim.id).collect();
        reachable.extend(
            self.shared
                .claims
                .keys()
                .filter(|id| known.get(id).is_some_and(|claim| self.places.may_touch(claim, &snapshot))),
        );
        let is_sound = |link: &&Link| {
            reachable.contains(&link.earlier) && reachable.contains(&link.later) && (0.0..=1.0).contains(&link.strength)
        };
        // A new value that was not shared can't take the old one's place here, but the old one no longer holds.
        let wordless = self.shared.claims.values().filter(|claim| claim.text.is_empty()).map(|claim| claim.id);
        let wordless: HashSet<Id> = wordless.filter(|id| known.get(id).is_none_or(|it| it.text.is_empty())).collect();
        let as_known_here = |link: &Link| match link.relation {
            Relation::Replaces if wordless.contains(&link.later) => Link { relation: Relation::Retracts, ..*link },
            _ => *link,
        };
        let links: Vec<Link> = self.shared.links.values().filter(is_sound).map(as_known_here).collect();
        let done: HashSet<Id> = snapshot.records.actions.iter().map(|action| action.id).collect();
        let actions = self.shared.actions.values().filter(|action| !done.contains(&action.id));
        let actions = actions.filter(|action| !self.shared.forgotten.contains_key(&action.id));
        // Only the one who said a thing can take it back.
        let is_entitled = |action: &Action| {
            action.change.rewound_claim().and_then(|id| known.get(&id)).is_none_or(|it| it.author == action.author)
        };
        records.actions.extend(actions.filter_map(|it| self.action(it, &reachable, &redactor)).filter(is_entitled));

        let is_named = |id: &Id| reachable.contains(id) || self.shared.actions.contains_key(id);
        let is_earlier = |it: &&PlayTime| {
            let ours = snapshot.records.redated.get(&it.id).copied().unwrap_or_else(clock::now);
            is_named(&it.id) && (Timestamp::UNIX_EPOCH..ours).contains(&it.time)
        };
        let times: Vec<&PlayTime> = self.shared.times.values().filter(is_earlier).collect();
        let edits = restored::cancelling_edits(app, &snapshot, &records, &links)?;

        let claims = app.store.write_durably(|store| {
            // Read only now, since something may have been forgotten while git ran.
            let tombstones = app.store.tombstones()?;
            records.claims.retain(|claim| !tombstones.covers(claim));
            records.actions.retain(|action| !tombstones.covers_action(action));
            for claim in &records.claims {
                // Replace any copy that is here without its text, and pin it, since no rebuild would find it again.
                store.delete_claim(claim.id)?;
                store.add_claim(claim)?;
                store.pin_claim(claim.id)?;
            }
            records.actions.iter().try_for_each(|action| store.add_action(action))?;
            let mut sources = records.claims.iter().filter_map(|claim| claim.source.as_ref());
            sources.try_for_each(|source| store.withdraw_pinned_claims(source.key))?;
            times.iter().try_for_each(|it| store.redate(it.id, it.time))?;
            store.add_records(&edits)?;
            links.iter().try_for_each(|link| store.add_shared_link(link))?;
            Ok(records.claims.iter().filter(|claim| !claim.text.is_empty()).count() as u64)
        })?;
        Ok(Received { claims, refused })
    }

    /// Keeps from teams what the user has withheld on another machine.
    fn withhold(&self) -> Result<()> {
        let (store, withheld) = (&self.app.store, || self.shared.withheld.keys());
        let known = store.approvals()?;
        if self.places.team.is_some() || withheld().all(|id| known.withheld.contains(id)) {
            return Ok(());
        }
        store.change_approvals(|approvals| approvals.withheld.extend(withheld()))
    }

    fn claim(&self, shared: &SharedClaim, redactor: &Redactor) -> Result<Claim, Rejection> {
        let SharedClaim { id, time, act, kind, scores, confidence, .. } = *shared;
        let is_short = |name: &str| name.len() <= 200 && !name.contains(char::is_control);
        let is_sound = (0.0..=1.0).contains(&confidence)
            && [scores.long_term, scores.importance, scores.usability].iter().all(|&score| score <= 10)
            && shared.role.as_deref().is_none_or(is_short)
            && shared.source.as_ref().is_none_or(|source| is_short(&source.session) && is_short(&source.turn))
            && !(self.places.team.is_some() && kind == Kind::Preference);
        if !is_sound {
            return Err(Rejection::Malformed);
        }
        let is_wordless = shared.text.is_empty() && act != Act::State;
        let text = if is_wordless { Ok(Redacted::default()) } else { checked_text(&shared.text, redactor) };
        Ok(Claim {
            id,
            time,
            act,
            text: text.or(Err(Rejection::Text))?,
            quote: None,
            kind,
            project: self.places.project(&shared.place, shared.first_commit.as_ref())?,
            said_in: None,
            tags: checked_tags(&shared.tags, redactor).or(Err(Rejection::Text))?,
            scores,
            confidence,
            role: shared.role.clone(),
            author: self.author(&shared.author, &shared.by),
            origin: match (shared.rewords, shared.by_model) {
                (true, _) => Origin::Edit,
                (false, true) => Origin::Model,
                (false, false) => Origin::Synced,
            },
            source: shared.source.clone(),
        })
    }

    fn action(&self, shared: &SharedAction, reachable: &HashSet<Id>, redactor: &Redactor) -> Option<Action> {
        let is_team = self.places.team.is_some();
        let project = |place| self.places.project(place, None).ok().filter(|_| !is_team);
        let change = match &shared.change {
            SharedChange::Edit {
                memory,
                wording,
                kind,
                tags,
                place,
                role,
                state,
                is_junk,
                confirms,
                answers,
                undoes,
            } => {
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
                    is_junk: *is_junk,
                    confirms: *confirms,
                    answers: answers.clone(),
                    undoes: *undoes,
                };
                Change::Edit { memory: *memory, patch }
            }
            SharedChange::EndProject(place) => Change::EndProject(project(place)??),
            SharedChange::ResumeProject(place) => Change::ResumeProject(project(place)??),
            SharedChange::Withdraw(claim) => Change::Withdraw(*reachable.get(claim)?),
            SharedChange::Reinstate(claim) => Change::Reinstate(*reachable.get(claim)?),
        };
        Some(Action { id: shared.id, time: shared.time, author: self.author(&shared.author, &shared.by), change })
    }

    /// Anyone who can push can write any name, so nothing from a team remote passes as the user's own.
    fn author(&self, stated: &Author, by: &str) -> Author {
        if self.places.team.is_some() || matches!(stated, Author::Teammate(_)) { teammate(by) } else { stated.clone() }
    }
}
