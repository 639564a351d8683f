//! Keeps a sync from undoing a restore.
//!
//! A restore drops the user's later additions and edits, which a remote still has and sends back. They have to be
//! taken in, or the copies would differ, so they come with edits that put each memory as the restore left it.

use std::collections::HashSet;

use anyhow::Result;

use crate::app::App;
use crate::app::snapshot::{FullSnapshot, Snapshot};
use crate::base::clock;
use crate::base::id::Id;
use crate::domain::memory::{Action, Author, Change, Link, Origin, Patch, Records, State};
use crate::pipeline::distil::direct::Correction;

/// The ids of the claims and actions that restores have dropped, as JSON.
const DROPPED: &str = "dropped_by_restore";

/// Notes what a restore, or the undoing of an answer in a review, has dropped of the records that were there `before`.
pub fn note_restore(app: &App, before: &FullSnapshot) -> Result<()> {
    let own = |snapshot: &FullSnapshot| -> HashSet<Id> {
        let written = snapshot.records.claims().filter(|claim| matches!(claim.origin, Origin::Direct | Origin::Edit));
        let done = snapshot.records.actions.iter().map(|action| (action.id, &action.author));
        let all = written.map(|claim| (claim.id, &claim.author)).chain(done);
        all.filter(|(_, author)| !matches!(author, Author::Teammate(_))).map(|(id, _)| id).collect()
    };
    let dropped = &(&own(before) | &dropped(app)?) - &own(&app.full_snapshot()?);
    app.store.write_durably(|store| store.set_meta(DROPPED, serde_json::to_string(&dropped)?))
}

/// Edits that cancel the effect of those arriving records which a restore had dropped.
pub fn cancelling_edits(app: &App, restored: &FullSnapshot, arriving: &Records, links: &[Link]) -> Result<Records> {
    let dropped = dropped(app)?;
    let mut records = Records {
        claims: arriving.claims.iter().filter(|claim| dropped.contains(&claim.id)).cloned().collect(),
        actions: arriving.actions.iter().filter(|action| dropped.contains(&action.id)).cloned().collect(),
        links: Vec::new(),
        redated: restored.records.redated.clone(),
    };
    let mut edits = Records::default();
    if records.claims.is_empty() && records.actions.is_empty() {
        return Ok(edits);
    }
    // No further edit takes back a confirmation, or has a question asked again.
    let answers = records.actions.iter().filter(|action| !action.change.reviewed_claims().is_empty());
    edits.actions.extend(answers.filter_map(|answer| {
        let change = Change::Edit {
            memory: answer.change.memory()?,
            patch: Patch { undoes: Some(answer.id), ..Patch::default() },
        };
        Some(Action { id: Id::random(), change, ..answer.clone() })
    }));
    records.actions.extend(edits.actions.clone());
    let returning = links.iter().filter(|link| dropped.contains(&link.earlier) || dropped.contains(&link.later));
    records.extend(Records {
        claims: restored.records.claims().cloned().collect(),
        links: returning.chain(&restored.records.links).copied().collect(),
        actions: restored.records.actions.clone(),
        ..Records::default()
    });
    let undone = Snapshot::new(records, app.config().policy(), clock::now());
    for memory in undone.ledger.memories() {
        let correction = match restored.ledger.memory(memory.id) {
            Some(wanted) => Correction::between(memory, wanted),
            None => Correction { state: memory.state.is_open().then_some(State::Archived), ..Correction::default() },
        };
        if correction != Correction::default() {
            edits.extend(correction.records(Id::random(), memory, Author::User, &undone, &app.redactor())?);
        }
    }
    Ok(edits)
}

fn dropped(app: &App) -> Result<HashSet<Id>> {
    let noted: Option<String> = app.store.read(|store| store.meta(DROPPED))?;
    Ok(serde_json::from_str(noted.as_deref().unwrap_or("[]"))?)
}
