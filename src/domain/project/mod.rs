//! Which project a conversation belongs to, and which memories and turns a caller may see.

mod checkout;
pub mod repository;

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use self::checkout::Checkout;

/// A folder's absolute path, `chat:NAME` for conversations that had no folder, or `repo:NAME` for synced memories
/// of a repository that has no known checkout here.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Project(String);

const NO_FOLDER: &str = "chat:";
const NO_CHECKOUT: &str = "repo:";

impl Project {
    /// The git repository's main folder, which its worktrees and subfolders share; else the folder itself.
    pub fn of_folder(folder: &Path) -> Self {
        let folder = fs::canonicalize(folder).unwrap_or_else(|_| folder.components().collect());
        // A home folder kept in git, as dotfiles often are, must not make one project of all below it.
        let home = std::env::home_dir().and_then(|home| fs::canonicalize(home).ok());
        let mut below_home = folder.ancestors().take_while(|above| Some(*above) != home.as_deref());
        let main = below_home.find_map(main_folder);
        Self(main.unwrap_or(folder).to_string_lossy().into_owned())
    }

    /// Conversations with no folder share a project per source, so that their decisions reach no other.
    pub fn of_source(name: &str) -> Self {
        Self(format!("{NO_FOLDER}{name}"))
    }

    pub fn of_repository(name: &str) -> Self {
        Self(format!("{NO_CHECKOUT}{name}"))
    }

    pub fn repository(&self) -> Option<&str> {
        self.0.strip_prefix(NO_CHECKOUT)
    }

    /// What a person typed for a project: a folder, or a `chat:` name as `list` shows it.
    pub fn named(name: &str) -> Self {
        if name.starts_with(NO_FOLDER) || name.starts_with(NO_CHECKOUT) {
            return Self(name.to_owned());
        }
        Self::of_folder(&std::path::absolute(name).unwrap_or_else(|_| name.into()))
    }

    /// As [`Project::named`], for another process, whose working folder is not ours.
    pub fn given(name: &str) -> Result<Self> {
        ensure!(
            ["/", NO_FOLDER, NO_CHECKOUT].iter().any(|start| name.starts_with(start)),
            "a project is a folder's absolute path or `chat:NAME`, and {name:?} is neither"
        );
        Ok(Self::named(name))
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

/// The main folder of the repository whose checkout starts at `folder`, if one does.
fn main_folder(folder: &Path) -> Option<PathBuf> {
    let git = folder.join(".git");
    let kind = fs::metadata(&git).ok()?;
    let shared = kind.is_file().then(|| shared_git_folder(folder, &git)).flatten();
    Some(match shared {
        Some(shared) if shared.ends_with(".git") => shared.parent()?.to_owned(),
        Some(bare) => bare,
        None => folder.to_owned(),
    })
}

/// A linked worktree's `.git` file leads to a folder whose `commondir` names the repository. A submodule's has none.
fn shared_git_folder(folder: &Path, git_file: &Path) -> Option<PathBuf> {
    let own = folder.join(fs::read_to_string(git_file).ok()?.strip_prefix("gitdir:")?.trim());
    let common = fs::read_to_string(own.join("commondir")).ok()?;
    fs::canonicalize(own.join(common.trim())).ok()
}

/// Where a caller stands. A field left out narrows nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    pub project: Option<Project>,
    pub role: Option<String>,
    /// The project's repository, for synced memories that have not been moved to this checkout yet.
    #[serde(skip)]
    pub repository: Option<Project>,
}

impl Scope {
    pub fn of(project: Option<Project>, role: Option<String>) -> Self {
        Self { project, role, repository: None }
    }

    /// What has no project is true everywhere, and what has no role shows in every role.
    pub fn sees(&self, project: Option<&Project>, role: Option<&str>) -> bool {
        let foreign_project = self
            .project
            .as_ref()
            .zip(project)
            .is_some_and(|(ours, its)| ours != its && self.repository.as_ref() != Some(its));
        let foreign_role = self
            .role
            .as_deref()
            .zip(role)
            .is_some_and(|(ours, its)| ours != its && ours.to_lowercase() != its.to_lowercase());
        !foreign_project && !foreign_role
    }
}
