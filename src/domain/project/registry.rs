//! The checkouts that have been seen, and the project that each belongs to.
//!
//! A project is named after the folder of one of its checkouts, and every other checkout resolves to that name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Project;
use super::local::LocalRepository;
use super::repository::Repository;
use crate::base::id::Id;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Registry {
    /// In the order in which they were first seen.
    checkouts: Vec<KnownCheckout>,
    /// Kept after they are deleted, since their conversations may be read later.
    worktrees: BTreeMap<PathBuf, Project>,
    former: Vec<FormerName>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct KnownCheckout {
    project: Project,
    /// Where it was last seen. `None` if another repository is there now, or if it is only known from a sync remote.
    folder: Option<PathBuf>,
    repository: Repository,
    file_id: Option<Id>,
    stamp: Option<Id>,
}

/// What was said under `name` until a time belongs to `project`. Later, the name can be another project's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormerName {
    pub name: Project,
    pub project: Project,
    pub until: Timestamp,
}

/// The facts that the registry needs from the store.
pub trait Activity {
    /// Whether anything is stored or set under this name.
    fn has(&self, name: &Project) -> bool;

    /// A time before all that is stored of a project.
    fn before_first_time(&self, project: &Project) -> Timestamp;

    /// When the project left a folder: turns said there until this time still belong to it.
    fn last_time(&self, project: &Project, successor: Option<&LocalRepository>) -> Timestamp;
}

impl KnownCheckout {
    fn is_in(&self, folder: &Path) -> bool {
        self.folder.as_deref() == Some(folder)
    }

    /// Whether two checkouts from different registries clash: same project, same folder or same repository.
    fn clashes_with(&self, other: &Self) -> bool {
        self.project == other.project
            || other.folder.as_ref().is_some_and(|folder| self.is_in(folder))
            || self.repository.may_be_copy_of(&other.repository)
    }

    /// Whether it is in the folder that its project is named after.
    fn is_home(&self) -> bool {
        self.folder.as_deref() == self.project.folder() && self.is_there()
    }

    fn is_there(&self) -> bool {
        self.folder.as_deref().and_then(LocalRepository::at).is_some_and(|found| found.file_id() == self.file_id)
    }
}

/// Looking things up.
impl Registry {
    /// `None` if it has to be [added](Registry::add) first.
    pub fn project_of(&self, local: &LocalRepository) -> Option<&Project> {
        let known = self.checkouts.iter().find(|known| known.is_in(&local.folder))?;
        (known.file_id == local.file_id() && known.stamp == Some(local.stamp())).then_some(&known.project)
    }

    /// The project that had this name at `time`, if it has been renamed since.
    pub fn project_then(&self, name: &Project, time: Timestamp) -> Option<&Project> {
        let later = self.former.iter().filter(|former| former.name == *name && time <= former.until);
        later.min_by_key(|former| former.until).map(|former| &former.project)
    }

    /// The project that was last in a folder that is gone, or last had a `repo:` name.
    pub fn project_last_in(&self, name: &Project) -> Option<&Project> {
        let is_there = |known: &&KnownCheckout| name.folder().map_or(known.project == *name, |it| known.is_in(it));
        let former = || self.former.iter().rfind(|former| former.name == *name).map(|former| &former.project);
        self.checkouts.iter().find(is_there).map(|known| &known.project).or_else(former)
    }

    pub fn project_of_worktree(&self, top: &Path) -> Option<&Project> {
        self.worktrees.get(top)
    }

    /// The one project whose checkout's folder has this name, if there is just one.
    pub fn project_called(&self, name: &Path) -> Option<&Project> {
        let mut called = self.checkouts.iter().filter(|it| it.folder.as_ref().is_some_and(|it| it.ends_with(name)));
        let first = &called.next()?.project;
        called.all(|other| other.project == *first).then_some(first)
    }

    pub fn project_with(&self, repository: &Repository) -> Option<&Project> {
        self.checkouts.iter().find(|known| known.repository.is_same(repository)).map(|known| &known.project)
    }

    pub fn repository_of(&self, project: &Project) -> Option<&Repository> {
        let best = self
            .checkouts_of(project)
            .max_by_key(|known| (known.folder.as_deref() == project.folder(), known.folder.is_some()));
        best.map(|known| &known.repository)
    }

    /// Where its checkouts were last seen.
    pub fn folders_of(&self, project: &Project) -> impl Iterator<Item = &Path> {
        self.checkouts_of(project).filter_map(|known| known.folder.as_deref())
    }

    /// Each folder that a project is or was in, with that project. Worktrees are left out.
    pub fn folders(&self) -> impl Iterator<Item = (&Path, &Project)> {
        let present = self.checkouts.iter().filter_map(|known| Some((known.folder.as_deref()?, &known.project)));
        present.chain(self.former.iter().filter_map(|former| Some((former.name.folder()?, &former.project))))
    }

    pub fn former_names(&self) -> &[FormerName] {
        &self.former
    }

    /// Whether a project once went by this name.
    pub fn was_called(&self, project: &Project, name: &Project) -> bool {
        self.former.iter().any(|former| former.project == *project && former.name == *name)
    }

    pub fn is_name(&self, name: &Project) -> bool {
        self.checkouts_of(name).next().is_some()
    }

    /// Identifies the period between renames that `time` falls in. Within one period, a folder has one project.
    pub fn period_of(&self, time: Timestamp) -> Option<Timestamp> {
        self.former.iter().map(|former| former.until).filter(|&until| until < time).max()
    }

    /// The renames and merges, as (from, to), that would give each repository one project, named after its current
    /// folder.
    pub fn moves_due(&self) -> Vec<(Project, Project)> {
        let mut due = Vec::new();
        for (place, known) in self.checkouts.iter().enumerate() {
            let (project, before) = (&known.project, &self.checkouts[..place]);
            let twins = before.iter().filter(|it| it.project != *project && it.repository.is_same(&known.repository));
            due.extend(
                twins
                    .filter(|twin| !self.stays(project, &twin.project))
                    .map(|twin| (project.clone(), twin.project.clone())),
            );
            if before.iter().all(|earlier| earlier.project != *project) {
                due.extend(self.better_names(project).into_iter().map(|name| (project.clone(), name)));
            }
        }
        due
    }

    /// Names that the project should take, best first. Empty while it is in the folder that it is named after.
    fn better_names(&self, project: &Project) -> Vec<Project> {
        let present = self.checkouts_of(project).filter(|known| known.is_there());
        let mut names: Vec<Project> = present.filter_map(|known| Some(Project::at(known.folder.as_ref()?))).collect();
        if names.contains(project) {
            return Vec::new();
        }
        names.retain(|name| !self.is_name(name));
        let is_taken = |folder| self.checkouts.iter().any(|known| known.is_in(folder) && known.project != *project);
        if let Some((folder, repository)) = project.folder().filter(|it| is_taken(it)).zip(self.repository_of(project))
        {
            names.push(self.name_without_folder(repository, folder));
        }
        names
    }

    fn checkouts_of(&self, project: &Project) -> impl Iterator<Item = &KnownCheckout> {
        self.checkouts.iter().filter(move |known| known.project == *project)
    }

    fn name_without_folder(&self, repository: &Repository, folder: &Path) -> Project {
        let name =
            repository.name().map_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy(), Into::into);
        let names = (1..).map(|number| if number == 1 { name.to_string() } else { format!("{name}-{number}") });
        let is_free = |name: &Project| !self.is_name(name) && self.former.iter().all(|former| former.name != *name);
        names.map(|name| Project::of_repository(&name)).find(is_free).expect("the numbers don't end")
    }
}

/// Adding and renaming.
impl Registry {
    /// Notes a checkout that is new, has moved, or has other remotes now, and returns its project.
    pub fn add(&mut self, local: &LocalRepository, repository: Repository, activity: &impl Activity) -> Project {
        let same = self.find(local, &repository);
        for (place, known) in self.checkouts.iter_mut().enumerate() {
            // This checkout has moved here from another folder, or a different checkout has left this folder.
            let is_here = known.is_in(&local.folder);
            if let Some(left) = known.folder.take_if(|_| is_here != (Some(place) == same)) {
                let until = activity.last_time(&known.project, is_here.then_some(local));
                self.former.push(FormerName { name: Project::at(&left), project: known.project.clone(), until });
            }
        }
        let project = match same {
            Some(place) => self.checkouts[place].project.clone(),
            None => self.project_for_new(&local.folder, &repository, activity),
        };
        let origin = same.and_then(|place| self.checkouts[place].repository.remotes.first());
        let has_left_origin = origin.is_some_and(|origin| !repository.remotes.contains(origin));
        let (folder, file_id, stamp) = (Some(local.folder.clone()), local.file_id(), Some(local.stamp()));
        let place = same.unwrap_or(self.checkouts.len());
        let known = KnownCheckout { project, folder, repository, file_id, stamp };
        self.checkouts.splice(place..place + usize::from(same.is_some()), [known]);
        if has_left_origin {
            self.split_from_clones(place);
        }
        let project = self.checkouts[place].project.clone();
        self.worktrees.extend(local.worktrees().into_iter().map(|top| (top, project.clone())));
        project
    }

    /// Merges in the entries that only a backup's or another store's registry has. `until` is the latest date of that
    /// data.
    pub fn add_missing(&mut self, mut other: Self, until: Timestamp, activity: &impl Activity) {
        other.checkouts.retain(|theirs| !self.knows(theirs));
        // A clashing checkout of ours that has no stored data gives way, and is registered again when next seen.
        self.checkouts
            .retain(|ours| activity.has(&ours.project) || !other.checkouts.iter().any(|it| ours.clashes_with(it)));
        let taken: BTreeSet<Project> = self.checkouts.iter().map(|ours| ours.project.clone()).collect();
        for mut theirs in other.checkouts {
            theirs.folder.take_if(|folder| self.checkouts.iter().any(|ours| ours.is_in(folder)));
            if let Some(folder) = theirs.project.folder().filter(|_| taken.contains(&theirs.project)) {
                let renamed = self.project_then(&theirs.project, Timestamp::MIN).cloned();
                let project = renamed.unwrap_or_else(|| self.name_without_folder(&theirs.repository, folder));
                let name = std::mem::replace(&mut theirs.project, project.clone());
                let until = activity.before_first_time(&name).min(until);
                self.former.push(FormerName { name, project, until });
            }
            self.checkouts.push(theirs);
        }
        other.former.retain(|theirs| self.former.iter().all(|it| (&it.name, it.until) != (&theirs.name, theirs.until)));
        self.former.append(&mut other.former);
        other.worktrees.append(&mut self.worktrees);
        self.worktrees = other.worktrees;
    }

    /// Whether a checkout that another registry has is known here, if only under a later name.
    fn knows(&self, theirs: &KnownCheckout) -> bool {
        let is_same = |ours: &KnownCheckout| {
            let is_alike = ours.repository == theirs.repository || ours.repository.may_be_copy_of(&theirs.repository);
            (ours.file_id.is_some() && ours.file_id == theirs.file_id) || (ours.project == theirs.project && is_alike)
        };
        self.checkouts.iter().any(is_same) || self.former.iter().any(|former| former.name == theirs.project)
    }

    pub fn add_worktree(&mut self, top: &Path, project: &Project) {
        self.worktrees.insert(top.to_owned(), project.clone());
    }

    /// Notes a repository that has no checkout here, under the folder that it once had or else a `repo:` name.
    pub fn add_absent(&mut self, repository: Repository, name: Project) -> Project {
        let folder = name.folder().map(Path::to_owned);
        self.checkouts.push(KnownCheckout { project: name.clone(), folder, repository, file_id: None, stamp: None });
        name
    }

    /// Moves everything from project `from` to `to`, except the checkouts if they [stay](Registry::stays).
    pub fn rename(&mut self, from: &Project, to: &Project, until: Timestamp) {
        let stays = self.stays(from, to);
        let checkouts = self.checkouts.iter_mut().map(|known| &mut known.project).chain(self.worktrees.values_mut());
        let names = checkouts.filter(|_| !stays).chain(self.former.iter_mut().map(|former| &mut former.project));
        names.filter(|name| *name == from).for_each(|name| name.clone_from(to));
        // If another repository took the folder, a former name was already recorded then, with a more exact time.
        let is_taken = !stays
            && from
                .folder()
                .is_some_and(|folder| self.checkouts.iter().any(|it| it.is_in(folder) && it.project != *to));
        let former = FormerName { name: from.clone(), project: to.clone(), until };
        if !is_taken && !self.former.contains(&former) {
            self.former.push(former);
        }
    }

    /// Whether `from` keeps its checkouts: it is still in its own folder, and is a different repository from `to`.
    fn stays(&self, from: &Project, to: &Project) -> bool {
        let targets =
            || self.checkouts.iter().filter(|it| it.project == *to || to.folder().is_some_and(|to| it.is_in(to)));
        let is_other =
            |home: &KnownCheckout| targets().all(|it| it.project != *from && !it.repository.is_same(&home.repository));
        self.checkouts_of(from).any(|known| known.is_home() && is_other(known))
    }

    /// The index of the known checkout that `local` is: the same folder, a copy in its place, or a copy of a vanished
    /// one.
    fn find(&self, local: &LocalRepository, repository: &Repository) -> Option<usize> {
        let (all, file_id) = (|| self.checkouts.iter(), local.file_id());
        let is_copy = |known: &KnownCheckout| repository.may_be_copy_of(&known.repository);
        // Without file ids, a known repository that had no commits or remotes may be an earlier state of this one.
        let may_have_grown = |known: &KnownCheckout| file_id.is_none() && known.repository == Repository::default();
        all()
            .position(|known| file_id.is_some() && known.file_id == file_id)
            .or_else(|| all().position(|known| known.is_in(&local.folder) && (is_copy(known) || may_have_grown(known))))
            .or_else(|| all().position(|known| known.stamp.is_some() && is_copy(known) && !known.is_there()))
    }

    fn project_for_new(&self, folder: &Path, repository: &Repository, activity: &impl Activity) -> Project {
        // A folder with data under its own name keeps that name until the data is moved, or the data would be hidden.
        let has_history = !self.is_name(&Project::at(folder)) && activity.has(&Project::at(folder));
        let known = self.project_with(repository).or_else(|| self.cloned_from(repository)).filter(|_| !has_history);
        known.cloned().unwrap_or_else(|| self.new_name(folder, repository))
    }

    /// A clone of a checkout has that checkout's path for its remote.
    fn cloned_from(&self, repository: &Repository) -> Option<&Project> {
        let source = Path::new(repository.remotes.first()?);
        self.checkouts.iter().find(|known| known.is_in(source)).map(|known| &known.project)
    }

    /// Names a new project after its folder, unless the repository that was there before still has that name.
    fn new_name(&self, folder: &Path, repository: &Repository) -> Project {
        Some(Project::at(folder))
            .filter(|name| !self.is_name(name))
            .unwrap_or_else(|| self.name_without_folder(repository, folder))
    }

    /// Splits off a clone whose remote has changed, as a template's does, from the project of the other clones. The
    /// memories stay with the checkout that the project is named after.
    fn split_from_clones(&mut self, place: usize) {
        let KnownCheckout { project, repository, .. } = self.checkouts[place].clone();
        let is_left = |known: &KnownCheckout| known.project == project && !known.repository.is_same(&repository);
        let others: Vec<usize> =
            (0..self.checkouts.len()).filter(|&it| it != place && is_left(&self.checkouts[it])).collect();
        let leaving = if others.iter().any(|&other| self.checkouts[other].is_home()) { vec![place] } else { others };
        for place in leaving {
            let known = &self.checkouts[place];
            match known.folder.as_deref().filter(|_| known.is_there()) {
                Some(folder) => self.checkouts[place].project = self.new_name(folder, &known.repository),
                None => self.checkouts[place].repository = repository.clone(),
            }
        }
    }
}
