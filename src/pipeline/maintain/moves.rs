//! Renames and merges projects, so that each repository has one project, named after its current folder.
//!
//! Nothing waits for this: a checkout finds its memories under the old name too. So a move that could erase or expose
//! anything is simply not made.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::recovery;
use crate::app::App;
use crate::app::projects::StoreActivity;
use crate::base::error::ErrorKind;
use crate::base::health::Task;
use crate::base::{clock, fail_point};
use crate::domain::project::place::{self, Place};
use crate::domain::project::{Activity, Project, Registry, Repository};
use crate::pipeline::stage::{Next, Phase, Scheduling, Stage};
use crate::store::Remote;

#[derive(Clone, Debug)]
enum Move {
    Whole(Project, Project),
    /// Moves only the data up to a time, which a backup or an archive file has brought back under a former name.
    Until(Project, Project, Timestamp),
}

/// The inputs of the next move. It is worked out again when they change.
#[derive(PartialEq)]
struct Basis {
    registry: Arc<Registry>,
    with_turns: Vec<Project>,
    claims_generation: i64,
    has_recovered: bool,
}

#[derive(Default)]
pub struct Moves {
    next: Mutex<Option<(Basis, Option<Move>)>>,
}

impl Stage for Moves {
    fn task(&self) -> Task {
        Task::Projects
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn scheduling(&self, _: &App) -> Scheduling {
        Scheduling::Exclusive
    }

    fn pending(&self, app: &App) -> Result<u64> {
        Ok(self.next(app)?.is_some().into())
    }

    fn step(&self, app: &App) -> Result<Next> {
        self.run_soon();
        match self.next(app)? {
            Some(Move::Whole(from, to)) => move_project(app, &from, &to)?,
            Some(Move::Until(from, to, until)) => app.store.write(|store| store.move_project(&from, &to, until))?,
            None => {}
        }
        self.run_soon();
        Ok(Next::More)
    }

    fn run_soon(&self) {
        *self.next.lock() = None;
    }
}

impl Moves {
    fn next(&self, app: &App) -> Result<Option<Move>> {
        let basis = Basis {
            registry: app.registry()?,
            with_turns: app.store.read(|store| store.projects())?,
            claims_generation: app.store.read(|store| store.claims_generation())?,
            has_recovered: recovery::has_begun(app)?,
        };
        let mut next = self.next.lock();
        if next.as_ref().is_none_or(|(known, _)| *known != basis) {
            *next = Some((basis, find_move(app)?));
        }
        Ok(next.as_ref().and_then(|(_, next)| next.clone()))
    }
}

fn find_move(app: &App) -> Result<Option<Move>> {
    let names = app.project_names()?;
    for name in &names {
        name.folder().map_or(Ok(()), |folder| app.note_folder(folder))?;
    }
    let (registry, mut due) = (app.registry()?, Vec::new());
    for former in registry.former_names().iter().filter(|it| it.name != it.project && names.contains(&it.name)) {
        let first = app.store.read(|store| store.first_time_in(&former.name))?;
        let is_next = first.is_some_and(|first| registry.project_then(&former.name, first) == Some(&former.project));
        if is_next && check_stored(app, &former.name, &former.project).is_ok() {
            return Ok(Some(Move::Until(former.name.clone(), former.project.clone(), former.until)));
        }
    }
    for name in names.iter().filter(|name| !registry.is_name(name)) {
        due.extend(
            known_as(app, &registry, name)?.filter(|project| project != name).map(|project| (name.clone(), project)),
        );
    }
    due.extend(app.registry()?.moves_due());
    // Skip projects with their own store: the two stores would rename them at different times.
    let boundaries = app.store.boundaries()?;
    due.retain(|(from, to)| {
        boundaries.only.is_none() && [from, to].iter().all(|it| boundaries.own_store(it).is_none())
    });
    Ok(due.into_iter().find(|(from, to)| check(app, from, to).is_ok()).map(|(from, to)| Move::Whole(from, to)))
}

/// The current project for a name that was stored before its repository was known.
fn known_as(app: &App, registry: &Registry, name: &Project) -> Result<Option<Project>> {
    if let Some(remote) = name.repository().filter(|_| registry.project_last_in(name).is_none()) {
        return app.project_with(&Repository::named(remote, None), remote).map(Some);
    }
    // Earlier releases took a Windows path for the name of a source.
    if let Some(folder) = name.source().and_then(place::folder_named) {
        return app.locate(&Place::from(folder.to_string_lossy().into_owned()), clock::now()).map(Some);
    }
    let is_gone = name.folder().is_none_or(|folder| !folder.exists()) && name.source().is_none();
    let worktree = || name.folder()?.ancestors().find_map(|top| registry.project_of_worktree(top));
    // Excluding one worktree must not come to exclude its repository.
    let is_bounded = app.store.boundaries()?.projects().any(|project| project == name);
    Ok(registry.project_last_in(name).or_else(worktree).filter(|_| is_gone && !is_bounded).cloned())
}

/// The renames that a move takes, as (from, to). If the old folder is gone, the projects below it move along with it.
pub fn with_those_below(app: &App, from: &Project, to: &Project) -> Result<Vec<(Project, Project)>> {
    let mut pairs = Vec::new();
    for name in app.project_names()?.into_iter().filter(|name| name == from || (is_gone(from) && from.holds(name))) {
        let below = name.folder().zip(from.folder()).and_then(|(name, from)| name.strip_prefix(from).ok());
        let target = match below.filter(|_| name != *from).zip(to.folder()) {
            Some((below, to)) => {
                app.locate(&Place::from(to.join(below).to_string_lossy().into_owned()), Timestamp::MAX)?
            }
            None => to.clone(),
        };
        pairs.push((name, target));
    }
    ensure!(!pairs.is_empty(), ErrorKind::NotFound.error(format!("nothing is stored of {from}")));
    // A repository among them is recognised in its new folder, and is renamed by itself.
    pairs.retain(|(from, to)| from != to);
    Ok(pairs)
}

fn is_gone(project: &Project) -> bool {
    project.folder().is_some_and(|folder| !folder.exists())
}

/// Refuses a move from one store to another. A project can take its own store along, though.
pub fn check_stores(app: &App, from: &Project, to: &Project) -> Result<()> {
    let boundaries = app.store.boundaries()?;
    let takes_store_along = boundaries.separate.contains_key(from) && boundaries.own_store(to).is_none();
    ensure!(
        !takes_store_along || is_gone(from),
        "{from} is still there, and what is said in it would go to the main store; rename or delete it first"
    );
    let is_one_store = boundaries.own_store(from) == boundaries.own_store(to)
        && boundaries.only.as_ref().is_none_or(|only| only.holds(from) && only.holds(to));
    ensure!(
        takes_store_along || is_one_store,
        "they are in different stores; `memtail project separate` and `memtail project include` move between those"
    );
    Ok(())
}

/// Refuses a move that would erase, archive or expose anything.
pub fn check(app: &App, from: &Project, to: &Project) -> Result<()> {
    check_stored(app, from, to)?;
    let (remotes, snapshot) = (app.store.remotes()?, app.snapshot_or_stale()?);
    let has_team = |project| remotes.iter().any(|remote| remote.project.as_ref() == Some(project));
    ensure!(!(has_team(from) && has_team(to)), "each has a team remote; `memtail sync remove` one of them first");
    let has_memories = |project| snapshot.ledger.entries_of(Some(project)).next().is_some();
    for (ended, other) in [(from, to), (to, from)] {
        if snapshot.ledger.end_of(ended).is_some() && snapshot.ledger.end_of(other).is_none() && has_memories(other) {
            bail!("{ended} has ended and {other} has not; `memtail project resume` it first");
        }
    }
    Ok(())
}

fn check_stored(app: &App, from: &Project, to: &Project) -> Result<()> {
    let tombstones = app.store.tombstones()?;
    let was_purged =
        tombstones.all().iter().any(|it| it.is_purge() && it.project.as_ref().is_some_and(|it| it.holds(to)));
    let first = if was_purged { app.store.read(|store| store.first_time_in(from))? } else { None };
    ensure!(
        first.is_none_or(|first| !tombstones.is_purged(Some(to), first)),
        "{to} was purged, and that would erase what was said in {from} before then"
    );
    Ok(())
}

/// Call it with the stages paused. An exclusion holds under both names until the end, so a crash lets nothing in.
pub fn move_project(app: &App, from: &Project, to: &Project) -> Result<()> {
    let (store, until) = (&app.store, StoreActivity { app, names: app.project_names()? }.last_time(from, None));
    let is_excluded = store.boundaries()?.excludes(from);
    if is_excluded {
        store.change_boundaries(|boundaries| _ = boundaries.excluded.insert(to.clone()))?;
    }
    store.write_durably(|store| store.move_project(from, to, Timestamp::MAX))?;
    fail_point::reach("project-moved");
    if store.remotes()?.iter().any(|remote| remote.project.as_ref() == Some(from)) {
        let projects = |remotes: &mut Vec<Remote>| {
            remotes
                .iter_mut()
                .filter(|it| it.project.as_ref() == Some(from))
                .for_each(|it| it.project = Some(to.clone()));
        };
        store.change_remotes(projects)?;
    }
    app.change_registry(|registry| registry.rename(from, to, until))?;
    if let Some(folder) = store.boundaries()?.separate.get(from) {
        store.change_boundaries(|boundaries| {
            boundaries.separate.remove(from);
            boundaries.separate.insert(to.clone(), folder.clone());
        })?;
    }
    // Keep excluding an old folder that still exists outside Git: it may hold other projects, or be worked in again.
    let registry = app.registry()?;
    let is_vacated =
        from.folder().is_none_or(|folder| !folder.exists() || folder.join(".git").exists()) && !registry.is_name(from);
    if is_excluded && is_vacated {
        store.change_boundaries(|boundaries| _ = boundaries.excluded.remove(from))?;
    }
    Ok(())
}
