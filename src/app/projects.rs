//! Which project a place belongs to.
//!
//! A known checkout costs a few reads of small files. Git is asked once, when a checkout is first seen.

use std::collections::BTreeSet;
use std::path::{Component, Path};
use std::sync::Arc;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use walkdir::WalkDir;

use super::App;
use crate::base::clock;
use crate::config::{Config, Excluded};
use crate::domain::privacy::Boundaries;
use crate::domain::project::place::{self, Place};
use crate::domain::project::{Activity, LocalRepository, Project, Registry, Repository};

/// How many levels below an excluded folder are searched for repositories.
const SEARCH_DEPTH: usize = 3;

/// Remembers which folders of the settings and boundaries have been checked for repositories, to check each once.
#[derive(Default)]
pub(super) struct CheckedFolders {
    settings: Mutex<Option<Arc<Config>>>,
    searched: Mutex<BTreeSet<Project>>,
}

/// How restricted a project is, least first. A conversation that visited several belongs to the most restricted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Restriction {
    None,
    LocalOnly,
    OwnStore,
    Excluded,
}

impl App {
    /// The known checkouts, including those that the settings name.
    pub fn registry(&self) -> Result<Arc<Registry>> {
        let settings = self.settings.read().written.clone();
        let mut surveyed = self.survey.settings.lock();
        if surveyed.as_ref().is_none_or(|surveyed| !Arc::ptr_eq(surveyed, &settings)) {
            let boundaries = self.store.boundaries()?;
            for folder in settings.listed_folders().chain(boundaries.projects().filter_map(Project::folder)) {
                self.note_folder(folder)?;
            }
            *surveyed = Some(settings);
        }
        let registry = self.store.registry()?;
        self.follow(&registry);
        Ok(registry)
    }

    pub fn change_registry<T>(&self, change: impl FnOnce(&mut Registry) -> T) -> Result<T> {
        let outcome = self.store.change_registry(change);
        self.follow(&self.store.registry()?);
        outcome
    }

    /// See [`Registry::add_missing`].
    pub fn add_to_registry(&self, other: Registry, until: Timestamp) -> Result<()> {
        if other == Registry::default() || other == *self.store.registry()? {
            return Ok(());
        }
        let activity = StoreActivity { app: self, names: self.project_names()? };
        self.change_registry(|registry| registry.add_missing(other, until, &activity))
    }

    /// Registers the repository in a folder, so that it is recognised after a rename.
    pub fn note_folder(&self, folder: &Path) -> Result<()> {
        let local = folder.canonicalize().ok().and_then(|folder| LocalRepository::checked_out_in(&folder));
        local.map_or(Ok(()), |local| self.project_of(&local).map(drop))
    }

    /// Registers the project's repository. For a command that may create the store, since no registry is saved before
    /// that.
    pub fn note_project(&self, project: &Project) -> Result<()> {
        project.folder().map_or(Ok(()), |folder| self.note_folder(folder))
    }

    /// The project of a turn that was said in `place` at `time`. A conversation stays in the project where it began,
    /// unless it enters a more restricted one.
    pub fn locate(&self, place: &Place, time: Timestamp) -> Result<Project> {
        self.registry()?;
        let mut visited: Vec<(&str, Project)> = Vec::new();
        for name in place.earlier.iter().chain([&place.name]) {
            let remote = place.remote.as_deref().filter(|_| visited.is_empty());
            visited.push((name, self.resolve(name, remote, time)?));
        }
        let (registry, boundaries, config) = (self.registry()?, self.store.boundaries()?, self.config());
        let excluded = Excluded::of(&config);
        let restriction = |project: &Project| restriction(project, &boundaries, &excluded, &config);
        let mut candidates = vec![self.conversation_project(&visited, &registry).clone()];
        for (name, project) in visited {
            // A boundary may name another checkout of the project, or the plain path, which earlier releases used as
            // its name.
            let clones = registry
                .folders_of(&project)
                .map(Project::at)
                .filter(|it| !boundaries.admit(it) || boundaries.only.is_some());
            let mut others: Vec<Project> = clones.filter(|it| it.folder().is_some_and(Path::exists)).collect();
            others.extend(Project::by_path(name));
            others.retain(|other| *other == project || !registry.is_name(other) || boundaries.has_above(other));
            // The settings can exclude one folder of a repository.
            let folders = [place::folder_named(name), Some(name.into())].into_iter().flatten();
            others.extend(folders.filter(|folder| excluded.holds(folder)).map(|folder| Project::at(&folder)));
            candidates.push(project);
            candidates.extend(others.into_iter().filter(|it| restriction(it) > Restriction::LocalOnly));
        }
        let strictest = candidates.into_iter().rev().max_by_key(restriction);
        Ok(strictest.expect("there is the chosen one"))
    }

    /// The project of a repository that a sync remote names. A repository that is unknown here gets a `repo:` name.
    pub fn project_with(&self, repository: &Repository, name: &str) -> Result<Project> {
        let known = |registry: &Registry| registry.project_with(repository).cloned();
        match known(&*self.registry()?) {
            Some(project) => Ok(project),
            None => self.change_registry(|registry| {
                known(registry).unwrap_or_else(|| registry.add_absent(repository.clone(), Project::of_repository(name)))
            }),
        }
    }

    /// Every project name that has stored data, a boundary or a remote.
    pub fn project_names(&self) -> Result<BTreeSet<Project>> {
        let mut names: BTreeSet<Project> = self.store.read(|store| store.projects())?.into_iter().collect();
        let snapshot = self.snapshot_or_stale()?;
        names.extend(snapshot.ledger.projects().chain(self.store.boundaries()?.projects()).cloned());
        names.extend(self.store.remotes()?.iter().filter_map(|remote| remote.project.clone()));
        Ok(names)
    }

    /// Picks a conversation's project from the folders that it visited. One that begins outside any repository, as in
    /// `~/code`, belongs to the repository below that it enters.
    fn conversation_project<'a>(&self, visited: &'a [(&str, Project)], registry: &Registry) -> &'a Project {
        let (first, last) = (&visited[0].1, &visited[visited.len() - 1].1);
        if visited.len() == 1 || registry.is_name(first) {
            return first;
        }
        let Some(start) = first.folder().filter(|start| !self.paths.user.starts_with(start)) else { return last };
        let is_below = |name: &str| place::folder_named(name).is_some_and(|folder| folder.starts_with(start));
        visited.iter().rfind(|(name, project)| registry.is_name(project) && is_below(name)).map_or(first, |it| &it.1)
    }

    fn resolve(&self, name: &str, remote: Option<&str>, time: Timestamp) -> Result<Project> {
        let Some(folder) = place::folder_named(name) else {
            let project = Project::without_folder(name);
            let registry = self.registry()?;
            let renamed = if project.repository().is_some() {
                registry.project_last_in(&project)
            } else {
                registry.project_then(&project, time)
            };
            return Ok(renamed.cloned().unwrap_or(project));
        };
        for top in place::ancestors_below_home(&folder) {
            if let Some(project) = self.project_with_top(top, top == folder, time)? {
                return Ok(project);
            }
        }
        let Some(gone) = Some(&*folder).filter(|folder| !folder.exists()) else { return Ok(Project::at(&folder)) };
        self.project_of_gone(gone, remote)
    }

    /// The project whose checkout or worktree is, or was, rooted in `top`.
    fn project_with_top(&self, top: &Path, is_start: bool, time: Timestamp) -> Result<Option<Project>> {
        let Some(local) = LocalRepository::checked_out_in(top) else {
            let (registry, name) = (self.registry()?, Project::at(top));
            let then = registry.project_then(&name, time);
            let last = || registry.project_last_in(&name).filter(|_| !top.exists());
            // A folder without Git is a project by itself, which doesn't include its subfolders.
            let known = then.or_else(last).filter(|project| is_start || registry.is_name(project));
            return Ok(known.or_else(|| registry.project_of_worktree(top)).cloned());
        };
        if self.store.registry()?.project_of(&local).is_none() {
            self.search_restricted_folders()?;
        }
        let project = self.project_of(&local)?;
        let registry = self.registry()?;
        if top != local.folder && registry.project_of_worktree(top) != Some(&project) {
            self.try_change_registry(|registry| registry.add_worktree(top, &project))?;
        }
        Ok(Some(registry.project_then(&Project::at(top), time).cloned().unwrap_or(project)))
    }

    /// The project of a folder that was deleted before memtail saw it, as a client's worktree often is.
    fn project_of_gone(&self, folder: &Path, remote: Option<&str>) -> Result<Project> {
        // Clients keep worktrees in `…/worktrees/NAME/ID` or `…/worktrees/ID/NAME`.
        let after = folder.components().skip_while(|part| *part != Component::Normal("worktrees".as_ref())).skip(1);
        let names: Vec<Component> = after.take(2).collect();
        if remote.is_none() && names.is_empty() {
            return Ok(Project::at(folder));
        }
        self.search_restricted_folders()?;
        let registry = self.registry()?;
        let Some(repository) = remote.map(|name| Repository::named(name, None)) else {
            let called = names.iter().find_map(|name| registry.project_called(name.as_ref()));
            return Ok(called.cloned().unwrap_or_else(|| Project::at(folder)));
        };
        let project = registry.project_with(&repository).cloned();
        self.try_change_registry(|registry| match &project {
            Some(project) => registry.add_worktree(folder, project),
            None => _ = registry.add_absent(repository, Project::at(folder)),
        })?;
        Ok(project.unwrap_or_else(|| Project::at(folder)))
    }

    /// A repository below an excluded folder may never have been worked in but through its worktrees or other clones.
    pub fn search_restricted_folders(&self) -> Result<()> {
        let (settings, boundaries) = (self.settings.read().written.clone(), self.store.boundaries()?);
        let mut searched = self.survey.searched.lock();
        for folder in settings.listed_folders().chain(boundaries.projects().filter_map(Project::folder)) {
            let mut below = WalkDir::new(folder).max_depth(SEARCH_DEPTH).into_iter();
            let is_new = searched.insert(Project::at(folder));
            while let Some(entry) = below.next().filter(|_| is_new) {
                if let Some(entry) = entry.ok().filter(|it| it.file_type().is_dir() && it.path().join(".git").exists())
                {
                    self.note_folder(entry.path())?;
                    below.skip_current_dir();
                }
            }
        }
        Ok(())
    }

    fn project_of(&self, local: &LocalRepository) -> Result<Project> {
        if let Some(project) = self.store.registry()?.project_of(local) {
            return Ok(project.clone());
        }
        let (repository, mut project) = (local.identify(), None);
        let usage = StoreActivity { app: self, names: self.project_names()? };
        self.try_change_registry(|registry| {
            project = registry.project_of(local).cloned().or_else(|| Some(registry.add(local, repository, &usage)));
        })?;
        Ok(project.unwrap_or_else(|| Project::at(&local.folder)))
    }

    /// Changes the registry, and only reports a failure to save it: a full disk must not stop a command that reads.
    fn try_change_registry(&self, change: impl FnOnce(&mut Registry)) -> Result<()> {
        if let Err(error) = self.change_registry(change) {
            self.health.problem(format!("{error:#}"));
        }
        self.store.registry().map(drop)
    }

    /// Extends each folder's settings to every project that is or was in that folder.
    fn follow(&self, registry: &Arc<Registry>) {
        if self.settings.read().followed.as_ref().is_none_or(|followed| !Arc::ptr_eq(followed, registry)) {
            self.settings.write().follow(registry);
        }
    }

    /// Applies the stored registry to the settings. Unlike [`App::registry`], it looks at no folder.
    pub(super) fn follow_known_checkouts(&self) {
        // An error can be ignored here: a damaged registry also fails the gate, so these settings go unused.
        self.store.registry().iter().for_each(|registry| self.follow(registry));
    }
}

fn restriction(project: &Project, boundaries: &Boundaries, excluded: &Excluded, config: &Config) -> Restriction {
    if boundaries.excludes(project) || excluded.holds(Path::new(project.as_str())) {
        Restriction::Excluded
    } else if boundaries.own_store(project).is_some() || boundaries.only.as_ref().is_some_and(|it| it.holds(project)) {
        Restriction::OwnStore
    } else if config.is_local_only(Some(project)) {
        Restriction::LocalOnly
    } else {
        Restriction::None
    }
}

pub struct StoreActivity<'a> {
    pub app: &'a App,
    pub names: BTreeSet<Project>,
}

impl Activity for StoreActivity<'_> {
    fn has(&self, name: &Project) -> bool {
        // A purged name counts as in use, so that the purge keeps applying to it.
        let is_purged = || {
            self.app.store.tombstones().is_ok_and(|all| all.all().iter().any(|it| it.project.as_ref() == Some(name)))
        };
        self.names.contains(name) || is_purged()
    }

    fn before_first_time(&self, project: &Project) -> Timestamp {
        let first = self.app.store.read(|store| store.first_time_in(project)).ok().flatten();
        first.and_then(|first| first.checked_sub(SignedDuration::from_millis(1)).ok()).unwrap_or(Timestamp::MAX)
    }

    /// An excluded project has no stored turns to give a time, so its successor's creation or the present is used.
    fn last_time(&self, project: &Project, successor: Option<&LocalRepository>) -> Timestamp {
        let stored = || -> Result<Option<Timestamp>> {
            let is_stored_here = self.app.store.boundaries()?.admit(project) && self.names.contains(project);
            if is_stored_here { self.app.store.read(|store| store.last_time_in(project)) } else { Ok(None) }
        };
        stored().ok().flatten().or_else(|| successor?.created()).unwrap_or_else(clock::now)
    }
}
