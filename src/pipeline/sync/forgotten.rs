//! Erases what others have forgotten. If a teammate forgets one of the user's own memories, it is only archived.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::places::SharedPlaces;
use super::shared::{Forgotten, Shared, teammate};
use crate::app::App;
use crate::app::snapshot::FullSnapshot;
use crate::base::clock;
use crate::base::id::Id;
use crate::domain::memory::{Act, Action, Author, Change, Claim, Origin, Patch, Relation, State};
use crate::domain::privacy::Tombstone;
use crate::pipeline::forget::plan::{self, Target};

pub fn apply(app: &App, shared: &Shared, places: &SharedPlaces) -> Result<()> {
    undo_reflections(app, shared, places)?;
    let (snapshot, tombstones) = (app.full_snapshot()?, app.store.tombstones()?);
    // A new wording goes with its memory, even if it was never shared.
    let record_for = |claim: &Claim| {
        let reworded = snapshot.ledger.memory(claim.id).filter(|_| claim.origin == Origin::Edit);
        reworded.map(|memory| memory.id).into_iter().chain([claim.id]).find_map(|id| shared.forgotten.get(&id))
    };
    let named = snapshot.records.claims().filter_map(|claim| Some((claim, record_for(claim)?)));
    // Skip a claim whose secret is masked here, which is why it left the remote. Also skip a purge that was made here
    // and lifted since, which only moved a project to its own store.
    let is_ours = |it: &Forgotten| it.purged && tombstones.all().iter().any(|tombstone| tombstone.time == it.time);
    let named: Vec<(&Claim, &Forgotten)> = named
        .filter(|(claim, _)| !tombstones.claims().contains(&claim.id) && places.may_touch(claim, &snapshot))
        .filter(|(claim, forgotten)| !claim.text.held_a_secret() && !is_ours(forgotten))
        .collect();
    if places.team.is_some() {
        return by_teammates(app, &snapshot, &named);
    }

    for forgotten in shared.forgotten.values() {
        let is_new = tombstones.all().iter().all(|tombstone| tombstone.id != forgotten.id);
        if let Some(topic) = forgotten.topic.filter(|topic| is_new && topic.is_sound()) {
            let mut tombstone = Tombstone::new(forgotten.time);
            (tombstone.id, tombstone.topic) = (forgotten.id, Some(topic));
            plan::decide(app, Target::Reach(tombstone.into()))?;
        }
    }
    for (purged, target) in [(true, Target::Purged as fn(_) -> _), (false, Target::Claims)] {
        let claims: BTreeSet<Id> = named.iter().filter(|(_, it)| it.purged == purged).map(|(it, _)| it.id).collect();
        if !claims.is_empty() {
            plan::decide(app, target(claims))?;
        }
    }
    pass_on_to_own_stores(app, shared)
}

/// Passes on forgettings of claims that have moved to a project's own store, which the main store's tombstones miss.
fn pass_on_to_own_stores(app: &App, shared: &Shared) -> Result<()> {
    let tombstones = app.store.tombstones()?;
    let (moves, others): (Vec<&Tombstone>, Vec<_>) = tombstones.all().iter().partition(|it| it.is_move);
    let is_named = |id: &Id, tombstones: &[&Tombstone]| tombstones.iter().any(|it| it.claims.contains(id));
    let has_moved = |it: &&Forgotten| !it.purged && is_named(&it.id, &moves) && !is_named(&it.id, &others);
    let (undone, erased): (Vec<&Forgotten>, _) = shared.forgotten.values().filter(has_moved).partition(|it| it.undone);
    for (is_undo, records) in [(true, undone), (false, erased)].into_iter().filter(|(_, it)| !it.is_empty()) {
        let mut tombstone = Tombstone::new(clock::now());
        (tombstone.claims, tombstone.is_undo) = (records.iter().map(|it| it.id).collect(), is_undo);
        app.store.change_tombstones(|tombstones| tombstones.add(tombstone))?;
    }
    Ok(())
}

/// Applies the undoing of reflections: the notes go, no sentence is erased, and what they replaced holds again. A
/// teammate can't undo the user's.
fn undo_reflections(app: &App, shared: &Shared, places: &SharedPlaces) -> Result<()> {
    let (snapshot, tombstones) = (app.full_snapshot()?, app.store.tombstones()?);
    let notes = snapshot.records.claims().filter(|claim| claim.is_note() && places.may_touch(claim, &snapshot));
    let is_verdict = |action: &&Action| matches!(&action.change, Change::Edit { patch, .. } if patch.is_junk);
    let verdicts = snapshot.records.actions.iter().filter(is_verdict).map(|action| (action.id, &action.author));
    let is_undone = |(id, author): &(Id, &Author)| {
        shared.forgotten.get(id).is_some_and(|forgotten| forgotten.undone)
            && (places.team.is_none() || matches!(author, Author::Teammate(_)))
            && !tombstones.claims().contains(id)
    };
    let made = notes.map(|claim| (claim.id, &claim.author)).chain(verdicts);
    let undone: BTreeSet<Id> = made.filter(is_undone).map(|(id, _)| id).collect();
    if undone.is_empty() {
        return Ok(());
    }
    app.store.change_tombstones(|tombstones| tombstones.add(Tombstone::undoing(undone, clock::now())))
}

fn by_teammates(app: &App, snapshot: &FullSnapshot, named: &[(&Claim, &Forgotten)]) -> Result<()> {
    let theirs = snapshot.records.claims().filter(|claim| matches!(claim.author, Author::Teammate(_)));
    let theirs: HashSet<Id> = theirs.map(|claim| claim.id).collect();
    let retired: HashSet<Id> = snapshot.records.actions.iter().filter_map(Action::retired_claim).collect();
    let named: Vec<_> = named.iter().filter(|(claim, _)| !retired.contains(&claim.id)).collect();
    // Rewording a teammate's memory doesn't make it one's own.
    let (erased, own): (Vec<&(&Claim, &Forgotten)>, Vec<_>) =
        named.iter().partition(|(claim, forgotten)| theirs.contains(&claim.id) || theirs.contains(&forgotten.id));

    app.store.write_durably(|store| {
        for closing in named.iter().flat_map(|(claim, _)| keep_closed(claim, snapshot)) {
            store.add_action(&closing)?;
        }
        for &&(claim, forgotten) in &own {
            // It may have been a memory only by replacing another, and loses its links now.
            if claim.act != Act::State && snapshot.ledger.memory(claim.id).is_some() {
                store.pin_claim_as(&Claim { act: Act::State, ..claim.clone() })?;
            }
            let action = snapshot.action(set(claim.id, State::Archived), teammate(&forgotten.by), clock::now());
            store.add_action(&Action { id: Action::retiring(claim.id), ..action })?;
        }
        Ok(())
    })?;
    if !erased.is_empty() {
        let mut tombstone = Tombstone::new(clock::now());
        tombstone.claims.extend(erased.iter().map(|(claim, _)| claim.id));
        app.store.change_tombstones(|tombstones| tombstones.add(tombstone))?;
    }
    Ok(())
}

/// Forgetting a new value must not make the old one true again. Every copy makes the same actions.
fn keep_closed(claim: &Claim, snapshot: &FullSnapshot) -> Vec<Action> {
    let closed = snapshot.ledger.outcome(claim.id).into_iter().flat_map(|outcome| &outcome.closed);
    let close = |&(old, relation): &(Id, Relation)| Action {
        id: Id::of(["closed", &claim.id.to_string(), &old.to_string()]),
        time: claim.time,
        author: claim.author.clone(),
        change: set(old, if relation == Relation::Completes { State::Done } else { State::Superseded }),
    };
    closed.map(close).collect()
}

fn set(memory: Id, state: State) -> Change {
    Change::Edit { memory, patch: Patch { state: Some(state), ..Patch::default() } }
}
