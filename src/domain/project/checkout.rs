//! The checkout or worktree that a folder is in, read from Git's own files so that no prompt waits for Git.

use std::fs;
use std::path::{Path, PathBuf};

use super::local::git_folder;
use super::place::ancestors_below_home;

#[derive(Clone, Debug, PartialEq)]
pub struct Checkout {
    pub top: PathBuf,
}

impl Checkout {
    /// `None` outside Git. A home folder that is kept in Git doesn't count, as for a project.
    pub fn of(folder: &Path) -> Option<Self> {
        let top = ancestors_below_home(folder).find(|above| above.join(".git").exists()).filter(|_| folder.is_dir())?;
        Some(Self { top: top.to_owned() })
    }

    /// `None` if no branch is checked out.
    pub fn branch(&self) -> Option<String> {
        let head = fs::read_to_string(git_folder(&self.top)?.join("HEAD")).ok()?;
        // Where references are kept in a reftable, this file only holds a placeholder.
        Some(head.trim().strip_prefix("ref: refs/heads/")?.to_owned()).filter(|branch| branch != ".invalid")
    }
}
