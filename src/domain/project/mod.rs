//! Which project a conversation belongs to, and which memories and turns a caller may see.

mod checkout;
mod local;
pub mod place;
mod registry;
pub mod repository;

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde::{Deserialize, Serialize};

pub use self::checkout::Checkout;
pub use self::local::LocalRepository;
pub use self::registry::{Activity, Registry};
pub use self::repository::Repository;

/// A folder's absolute path, `chat:NAME` for conversations that had no folder, or `repo:NAME` for a repository that
/// has no known checkout here. `App::locate` finds a folder's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Project(String);

const NO_FOLDER: &str = "chat:";
const NO_CHECKOUT: &str = "repo:";

impl Project {
    /// The project named after exactly this folder, without looking for a repository.
    pub fn at(folder: &Path) -> Self {
        Self(folder.components().collect::<PathBuf>().to_string_lossy().into_owned())
    }

    /// The name that a folder's project has if it has no other checkout: the repository's main folder, which its
    /// worktrees and subfolders share, or else the folder itself.
    pub fn of_folder(folder: &Path) -> Self {
        let folder = fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
        let local = place::ancestors_below_home(&folder).find_map(LocalRepository::checked_out_in);
        Self::at(local.as_ref().map_or(&folder, |local| &local.folder))
    }

    /// The project names that follow from a place's path alone, which is how earlier releases named projects.
    pub fn by_path(place: &str) -> impl Iterator<Item = Self> {
        let as_source = (!place.starts_with('/')).then(|| Self::without_folder(place));
        place::folder_named(place).map(|folder| Self::of_folder(&folder)).into_iter().chain(as_source)
    }

    /// Keeps a `chat:` or `repo:` name as it is, and makes any other name a `chat:` project.
    pub fn without_folder(name: &str) -> Self {
        if Self::is_folderless_name(name) { Self(name.to_owned()) } else { Self::of_source(name) }
    }

    pub fn is_folderless_name(name: &str) -> bool {
        name.starts_with(NO_FOLDER) || name.starts_with(NO_CHECKOUT)
    }

    /// Conversations with no folder share a project per source, so that their decisions reach no other.
    pub fn of_source(name: &str) -> Self {
        Self(format!("{NO_FOLDER}{name}"))
    }

    /// The placeholder for a memory's original project, once that is no longer known.
    pub fn untraced() -> Self {
        Self("?".to_owned())
    }

    pub fn of_repository(name: &str) -> Self {
        Self(format!("{NO_CHECKOUT}{name}"))
    }

    pub fn repository(&self) -> Option<&str> {
        self.0.strip_prefix(NO_CHECKOUT)
    }

    pub fn source(&self) -> Option<&str> {
        self.0.strip_prefix(NO_FOLDER)
    }

    /// A project exactly as it was resolved earlier: its folder may be gone by now.
    pub fn stored(name: String) -> Self {
        Self(name)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn folder(&self) -> Option<&Path> {
        Some(Path::new(&self.0)).filter(|folder| folder.is_absolute())
    }

    /// Whether another project is this one, or in a folder below it.
    pub fn holds(&self, other: &Self) -> bool {
        self == other || self.folder().zip(other.folder()).is_some_and(|(ours, its)| its.starts_with(ours))
    }

    /// The last part of the path, for people to read.
    pub fn short_name(&self) -> &str {
        self.folder().and_then(|folder| folder.file_name()?.to_str()).unwrap_or(&self.0)
    }
}

impl fmt::Display for Project {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.0)
    }
}

/// The project and role that a caller is in. A field that is `None` filters nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    pub project: Option<Project>,
    pub role: Option<String>,
}

impl Scope {
    pub fn of(project: Option<Project>, role: Option<String>) -> Self {
        Self { project, role }
    }

    /// What has no project is true everywhere, and what has no role shows in every role.
    pub fn sees(&self, project: Option<&Project>, role: Option<&str>) -> bool {
        let foreign_project = self.project.as_ref().zip(project).is_some_and(|(ours, its)| ours != its);
        let foreign_role = self
            .role
            .as_deref()
            .zip(role)
            .is_some_and(|(ours, its)| ours != its && ours.to_lowercase() != its.to_lowercase());
        !foreign_project && !foreign_role
    }
}
