//! A repository as it lies on this machine, read from Git's own files. Only its first commit takes a call to Git.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use jiff::Timestamp;

use super::repository::{Repository, name_of};
use crate::base::id::Id;

/// The time allowed for finding the first commit, enough for a few hundred thousand commits. A longer history is
/// identified by its remotes alone.
const MAX_WALK: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct LocalRepository {
    /// Its main checkout, or its own folder if it is bare.
    pub folder: PathBuf,
    git: PathBuf,
}

impl LocalRepository {
    /// The repository whose checkout or worktree is rooted in `top`.
    pub fn checked_out_in(top: &Path) -> Option<Self> {
        let own = git_folder(top)?;
        // A linked worktree's Git folder names the repository's. A submodule's doesn't.
        let Ok(common) = fs::read_to_string(own.join("commondir")) else {
            return Some(Self { folder: top.to_owned(), git: own });
        };
        let git = fs::canonicalize(own.join(common.trim())).ok()?;
        let folder = if git.ends_with(".git") { git.parent()? } else { &git };
        Some(Self { folder: folder.to_owned(), git })
    }

    /// The repository whose main checkout, or bare folder, is `folder`.
    pub fn at(folder: &Path) -> Option<Self> {
        let bare = || folder.join("HEAD").is_file().then(|| Self { folder: folder.to_owned(), git: folder.to_owned() });
        Self::checked_out_in(folder).filter(|found| found.folder == folder).or_else(bare)
    }

    /// When its Git folder was created, if the file system records that.
    pub fn created(&self) -> Option<Timestamp> {
        self.git.metadata().ok()?.created().ok()?.try_into().ok()
    }

    /// Identifies the Git folder across renames. Inode numbers are soon reused, so the creation time is included.
    pub fn file_id(&self) -> Option<Id> {
        Some(Id::of([self.git.metadata().ok()?.ino().to_string(), self.created()?.to_string()]))
    }

    /// Changes whenever [`LocalRepository::identify`] has to be asked again.
    pub fn stamp(&self) -> Id {
        let remotes = self.remotes().into_iter().flat_map(|(remote, name)| [remote, name]);
        Id::of(remotes.chain([self.has_whole_history().to_string()]))
    }

    pub fn identify(&self) -> Repository {
        let remotes = self.remotes();
        Repository {
            upstream: remotes.iter().find(|(remote, _)| remote == "upstream").map(|(_, name)| name.clone()),
            remotes: remotes.into_iter().map(|(_, name)| name).collect(),
            first_commit: self.has_whole_history().then(|| self.first_commit()).flatten(),
        }
    }

    /// The folders of its worktrees, including those that were deleted without telling Git.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let top = |own: PathBuf| {
            let link = own.join(fs::read_to_string(own.join("gitdir")).ok()?.trim());
            Some(fs::canonicalize(&link).unwrap_or(link).parent()?.to_owned())
        };
        self.git.join("worktrees").read_dir().into_iter().flatten().flatten().filter_map(|it| top(it.path())).collect()
    }

    fn has_whole_history(&self) -> bool {
        let has = |name: &str| self.git.join(name).exists();
        let has_branch = || self.git.join("refs/heads").read_dir().is_ok_and(|mut branches| branches.next().is_some());
        !has("shallow") && (has("logs/HEAD") || has("packed-refs") || has("index") && has("reftable") || has_branch())
    }

    /// Each remote's name and normalised address, with `origin` first.
    fn remotes(&self) -> Vec<(String, String)> {
        let config = String::from_utf8_lossy(&fs::read(self.git.join("config")).unwrap_or_default()).into_owned();
        let (mut remotes, mut remote) = (Vec::new(), None);
        for mut line in config.trim_start_matches('\u{feff}').lines().map(str::trim) {
            if let Some((heading, rest)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
                let (section, name) = heading.split_once([' ', '\t', '.']).unwrap_or((heading, ""));
                (remote, line) = (section.eq_ignore_ascii_case("remote").then(|| name.trim().trim_matches('"')), rest);
            }
            if let Some((remote, (key, value))) = remote.zip(line.split_once('='))
                && key.trim().eq_ignore_ascii_case("url")
            {
                let url = match value.trim().strip_prefix('"') {
                    Some(quoted) => quoted.split('"').next(),
                    None => value.split(['#', ';']).next(),
                };
                remotes.extend(
                    url.map(str::trim).filter(|url| !url.is_empty()).map(|url| (remote.to_owned(), self.name(url))),
                );
            }
        }
        remotes.sort_by_key(|(remote, _)| remote != "origin");
        remotes
    }

    /// Normalises a remote's address. A relative path is resolved first, or unrelated repositories would share it.
    fn name(&self, url: &str) -> String {
        let folder =
            url.starts_with('.').then(|| fs::canonicalize(self.folder.join(url)).unwrap_or(self.folder.join(url)));
        name_of(&folder.map_or(url.to_owned(), |folder| folder.to_string_lossy().into_owned()))
    }

    fn first_commit(&self) -> Option<String> {
        let mut git = Command::new("git");
        git.args(["rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"]).current_dir(&self.folder);
        // Git must neither fall back to a repository in a parent folder, nor fetch anything.
        git.env_remove("GIT_DIR").env("GIT_CEILING_DIRECTORIES", self.folder.parent()?).env("GIT_NO_LAZY_FETCH", "1");
        let mut child = git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let (began, mut commit) = (Instant::now(), String::new());
        while child.try_wait().ok()?.is_none() {
            if began.elapsed() > MAX_WALK {
                _ = child.kill();
            }
            thread::sleep(Duration::from_millis(1));
        }
        child.stdout.take()?.read_to_string(&mut commit).ok()?;
        Some(commit.trim().to_owned()).filter(|commit| !commit.is_empty())
    }
}

/// The Git folder of a checkout or worktree, which a `.git` file may lead to.
pub(super) fn git_folder(top: &Path) -> Option<PathBuf> {
    let git = top.join(".git");
    if git.metadata().ok()?.is_dir() {
        return Some(git);
    }
    Some(top.join(fs::read_to_string(git).ok()?.strip_prefix("gitdir:")?.trim())).filter(|own| own.is_dir())
}
