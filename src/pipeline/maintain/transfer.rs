//! Copies a project from one store into another, with its tombstones.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, ensure};

use super::recovery;
use crate::app::App;
use crate::base::clock;
use crate::base::error::ErrorKind;
use crate::base::files::DRAFT_PREFIX;
use crate::base::id::Id;
use crate::domain::memory::Change;
use crate::domain::privacy::{Approvals, Tombstone};
use crate::domain::project::{Project, Registry};
use crate::store::Store;
use crate::store::backup::Record;

/// Copies a project from the store in another data folder, which is only read. Doing it twice does no harm.
pub fn take_in(app: &App, project: &Project, folder: &Path) -> Result<()> {
    let source = Store::new(folder);
    let (boundaries, tombstones) = (source.boundaries()?, source.tombstones()?);
    let is_returning = boundaries.only.is_some() && app.store.boundaries()?.only.is_none();
    let has_left = boundaries.own_store(project).is_some();
    if is_returning {
        // A purge that the project's own store doesn't know was only there to clear the main store after the move.
        let registry = app.registry()?;
        let is_of_the_move = |ours: &Tombstone| {
            ours.is_purge()
                && ours.project.as_ref().is_some_and(|it| project.holds(it) || registry.was_called(project, it))
                && tombstones.all().iter().all(|theirs| theirs.id != ours.id)
        };
        app.store.change_tombstones(|ours| ours.lift(is_of_the_move))?;
    }
    let follows = |tombstone: &&Tombstone| tombstone.overlaps(project) && !(tombstone.is_purge() && has_left);
    let carried = tombstones.all().iter().filter(follows).cloned().map(|mut tombstone| {
        // What was forgotten in one project's store was not forgotten in the other projects.
        if is_returning && tombstone.topic.is_some() {
            tombstone.project.get_or_insert_with(|| project.clone());
        }
        tombstone
    });
    app.store.change_tombstones(|ours| carried.for_each(|tombstone| ours.add(tombstone)))?;

    let share = Share::of(project, &source)?;
    let mut approvals = Approvals::clone(&*source.approvals()?);
    approvals.retain(|memory| share.ids.contains(memory));
    app.store.change_approvals(|ours| ours.add_missing(approvals))?;
    app.add_to_registry(Registry::clone(&*source.registry()?), clock::now())?;
    let file = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(&app.paths.data)?;
    source.back_up_records(file.path(), |record| boundaries.only.is_some() || share.holds(record))?;
    recovery::add_backup(app, file.path())
}

/// Fails if a project's own store is not there, as when its encrypted folder is closed.
pub fn check_open(project: &Project, folder: &Path) -> Result<()> {
    ensure!(
        Store::new(folder).has_boundaries(),
        ErrorKind::Unavailable.error(format!(
            "the store of {} is not in {}; is it mounted? If it is gone for good, `--without-store` reads the \
             project's transcripts afresh, along with whatever was forgotten only there",
            project.short_name(),
            folder.display()
        ))
    );
    Ok(())
}

/// A project's part of a store.
struct Share<'a> {
    project: &'a Project,
    /// The ids of its turns, claims and actions.
    ids: HashSet<Id>,
}

impl<'a> Share<'a> {
    fn of(project: &'a Project, store: &Store) -> Result<Self> {
        store.read(|store| {
            let projects: Vec<Project> = store.projects()?.into_iter().filter(|it| project.holds(it)).collect();
            let mut ids: HashSet<Id> = store.turns_of_projects(&projects)?.into_iter().map(|(_, key)| key).collect();
            let records = store.records()?;
            for claim in &records.claims {
                let is_said_there = claim.source.as_ref().is_some_and(|source| ids.contains(&source.key));
                if is_said_there || claim.project.iter().chain(&claim.said_in).any(|its| project.holds(its)) {
                    ids.insert(claim.id);
                }
            }
            for action in &records.actions {
                match &action.change {
                    Change::Edit { memory, patch } if ids.contains(memory) => {
                        ids.extend(patch.wording.into_iter().chain([action.id]));
                    }
                    Change::Withdraw(claim) | Change::Reinstate(claim) if ids.contains(claim) => {
                        _ = ids.insert(action.id)
                    }
                    change => ids.extend(change.project().filter(|its| project.holds(its)).map(|_| action.id)),
                }
            }
            Ok(Self { project, ids })
        })
    }

    fn holds(&self, record: &Record) -> bool {
        match record {
            Record::Turn(turn) => self.ids.contains(&turn.key),
            Record::Claim(claim) => self.ids.contains(&claim.id),
            Record::Action(action) => self.ids.contains(&action.id),
            Record::Redated { id, .. } => self.ids.contains(id),
            Record::Reflection(reflection) => reflection.turns.iter().any(|turn| self.ids.contains(turn)),
            Record::Outline(outline) => self.project.holds(&outline.project),
            // A store takes only the titles of conversations that it has.
            Record::Title { .. } => true,
            Record::Registry(_) | Record::Approvals(_) | Record::Boundaries(_) | Record::Tombstone(_) => false,
        }
    }
}
