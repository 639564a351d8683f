//! Takes an answer back by deleting what it stored, so that the memory is as if nobody had looked at it.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::base::error::ErrorKind;
use crate::base::id::Id;
use crate::domain::memory::{Author, Memory, Records};
use crate::domain::privacy::Approvals;
use crate::pipeline::instructions::append::Addition;
use crate::pipeline::sync::note_restore;
use crate::service::{Operation, Service};

/// The latest answers, oldest first, as JSON.
const ANSWERS: &str = "undoable_answers";
const MAX_ANSWERS: usize = 200;

/// The record for undoing one answer. It holds no text and no path, so forgetting has nothing to erase from it.
#[derive(Debug, Serialize, Deserialize)]
pub(in crate::service) struct UndoEntry {
    id: Id,
    memory: Id,
    /// The actions and claims that it stored. A new wording has the id of its action.
    records: Vec<Id>,
    /// The memory's approval for sharing, before the answer.
    approved: Option<Id>,
    withheld: bool,
    pub addition: Option<Addition>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct UndoReview {
    /// The id that the answer returned. The latest answer if left out.
    pub id: Option<Id>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ReviewUndone {
    /// The memory as it is again, and then each other that has changed.
    pub memories: Vec<Memory>,
    /// The instruction file that a line was removed from.
    pub file: Option<PathBuf>,
    /// Whether a line stays in a file, because that has been changed since.
    pub line_stays: bool,
}

impl Operation for UndoReview {
    const NAME: &str = "undo_review";
    const WRITES: bool = true;
    type Reply = ReviewUndone;

    fn run(self, service: &Service) -> Result<ReviewUndone> {
        let (app, before) = (&service.app, service.app.full_snapshot()?);
        let mut entries = entries(app)?;
        entries.retain(|entry| before.ledger.memory(entry.memory).is_some());
        let place = entries.iter().rposition(|entry| self.id.is_none_or(|id| id == entry.id));
        let place = place.ok_or_else(|| ErrorKind::NotFound.error("there is no answer to undo"))?;
        let entry = entries.remove(place);
        ensure!(entries[place..].iter().all(|later| later.memory != entry.memory), "undo the later answer first");

        let mut file = None;
        if let Some(addition) = entry.addition {
            let memory = before.ledger.memory(entry.memory).context("it was forgotten meanwhile")?;
            let folder = memory.project.as_ref().and_then(|project| project.folder());
            for loaded in service.instructions.loaded_by_any(folder, &app.paths.user).files {
                if file.is_none() && addition.take_back(&loaded.path)? {
                    file = Some(loaded.path.clone());
                }
            }
        }
        entry.restore_approval(app)?;
        app.store.write_durably(|store| {
            entry.records.iter().try_for_each(|&id| store.delete_action(id).and_then(|()| store.delete_claim(id)))?;
            store.set_meta(ANSWERS, serde_json::to_string(&entries)?)
        })?;
        // A remote may have the answer by now, and would send it back.
        if !app.store.remotes()?.is_empty() {
            note_restore(app, &before)?;
        }
        let memories = changed_since(&before, &*app.snapshot()?, entry.memory);
        Ok(ReviewUndone { memories, line_stays: entry.addition.is_some() && file.is_none(), file })
    }
}

impl UndoEntry {
    pub fn new(memory: Id, approvals: &Approvals) -> Self {
        let (approved, withheld) = (approvals.approved.get(&memory).copied(), approvals.withheld.contains(&memory));
        Self { id: Id::random(), memory, records: Vec::new(), approved, withheld, addition: None }
    }

    /// `None` if nothing was imported.
    pub fn of_import(Records { claims, actions, .. }: &Records, approvals: &Approvals) -> Option<Self> {
        let memory = claims.first().map(|claim| claim.id).or_else(|| actions.first()?.change.memory())?;
        let records = claims.iter().map(|claim| claim.id).chain(actions.iter().map(|action| action.id)).collect();
        Some(Self { records, ..Self::new(memory, approvals) })
    }

    /// Notes what the user has done to the memory, or to the other of its pair, between two snapshots.
    pub fn note_actions(&mut self, before: &Snapshot, after: &Snapshot, other: Option<&Memory>) {
        let is_ours = |memory| memory == self.memory || other.is_some_and(|other| other.id == memory);
        let new = after.ledger.actions().filter(|it| !before.ledger.has_action(it.id) && it.author == Author::User);
        self.records = new.filter(|it| it.change.memory().is_some_and(is_ours)).map(|action| action.id).collect();
    }

    pub fn save(self, app: &App) -> Result<Id> {
        let (id, mut entries) = (self.id, entries(app)?);
        entries.push(self);
        let latest = &entries[entries.len().saturating_sub(MAX_ANSWERS)..];
        app.store.write(|store| store.set_meta(ANSWERS, serde_json::to_string(latest)?)).map(|()| id)
    }

    fn restore_approval(&self, app: &App) -> Result<()> {
        let now = Self::new(self.memory, &*app.store.approvals()?);
        if (now.approved, now.withheld) == (self.approved, self.withheld) {
            return Ok(());
        }
        app.store.change_approvals(|approvals| {
            approvals.approved.remove(&self.memory);
            approvals.approved.extend(self.approved.map(|version| (self.memory, version)));
            approvals.withheld.retain(|&memory| memory != self.memory || self.withheld);
        })
    }
}

fn entries(app: &App) -> Result<Vec<UndoEntry>> {
    let noted: Option<String> = app.store.read(|store| store.meta(ANSWERS))?;
    Ok(serde_json::from_str(noted.as_deref().unwrap_or("[]"))?)
}

/// The memory `first` as it is afterwards, and then each other whose state or confirmation changed.
pub(super) fn changed_since(before: &Snapshot, after: &Snapshot, first: Id) -> Vec<Memory> {
    let first = after.ledger.memory(first);
    let differs = |new: &&Memory| {
        before.ledger.memory(new.id).is_some_and(|old| (old.state, old.confirmed) != (new.state, new.confirmed))
    };
    let others = after.ledger.memories().filter(|memory| first.is_none_or(|first| first.id != memory.id));
    first.into_iter().chain(others.filter(differs)).cloned().collect()
}
