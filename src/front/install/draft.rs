//! Changing other programs' files, and remembering what it takes to change them back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Aim;
use crate::base::files::{DRAFT_PREFIX, create_private_folder, write_private_file};
use crate::config::Paths;

const RECEIPT: &str = "installed.json";
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Claude Code's file has been seen at tens of megabytes.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// The planned contents of a file.
#[derive(Debug, Default)]
pub struct Draft {
    pub path: PathBuf,
    pub existed: bool,
    pub text: String,
    /// Whether the file is to be deleted, since nothing in it is the user's.
    pub is_to_delete: bool,
    /// The original text of each container that was found empty, by its path in the file. The whole file's path is "".
    pub(super) empties: BTreeMap<String, String>,
    /// What is added or removed, for the user to read.
    pub parts: Vec<String>,
    before: String,
    has_mark: bool,
}

/// What uninstalling needs and can't tell from the files. It holds no copy of them, since they hold keys. If it is
/// lost, uninstalling still removes all of memtail's entries, and at worst an empty `"hooks": {}` of the user's too.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    /// Each file that holds something of ours, with its [`Draft::empties`].
    files: BTreeMap<PathBuf, BTreeMap<String, String>>,
    made_folders: BTreeSet<PathBuf>,
}

impl Draft {
    pub(super) fn open(path: &Path, receipt: &Receipt) -> Result<Self> {
        let mut draft = Self { path: path.to_owned(), ..Self::default() };
        let file = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                ensure!(!path.is_symlink(), "it is a link to a file that doesn't exist");
                return Ok(draft);
            }
            other => other?,
        };
        ensure!(file.is_file(), "it is not a regular file");
        ensure!(file.len() <= MAX_FILE_BYTES, "it is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
        let text = fs::read_to_string(path)?;
        draft.has_mark = text.starts_with(BYTE_ORDER_MARK);
        draft.text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text).to_owned();
        draft.empties = receipt.files.get(path).cloned().unwrap_or_default();
        Ok(Self { existed: true, before: draft.text.clone(), ..draft })
    }

    #[cfg(test)]
    pub(super) fn of_text(text: &str) -> Self {
        Self { existed: true, text: text.to_owned(), ..Self::default() }
    }

    pub(super) fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    pub(super) fn is_changed(&self) -> bool {
        self.is_to_delete || self.text != self.before
    }

    pub(super) fn check_writable(&self) -> Result<()> {
        let is_locked = fs::metadata(&self.path).is_ok_and(|file| file.permissions().readonly());
        ensure!(!is_locked, "it is read-only");
        Ok(())
    }

    fn write(&self) -> Result<()> {
        let contents = [if self.has_mark { BYTE_ORDER_MARK } else { "" }, &self.text].concat();
        if !self.existed {
            return write_private_file(&self.path, contents.as_bytes());
        }
        // A link is the user's, as dotfile managers make them: it stays, and its target changes.
        if self.is_to_delete && !self.path.is_symlink() {
            return Ok(fs::remove_file(&self.path)?);
        }
        let real = fs::canonicalize(&self.path)?;
        let old = fs::metadata(&real)?;
        let replace = || -> std::io::Result<()> {
            let mut new = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(real.parent().unwrap_or(&real))?;
            new.write_all(contents.as_bytes())?;
            fchown(new.as_file(), Some(old.uid()), Some(old.gid()))?;
            new.as_file().set_permissions(old.permissions())?;
            new.as_file().sync_all()?;
            Ok(new.persist(&real).map(drop)?)
        };
        // A file with a hard link, or one that is mounted into a container, can only be written in place.
        match (old.nlink() == 1).then(replace) {
            Some(Err(error)) if error.kind() != ErrorKind::ResourceBusy => Err(error.into()),
            Some(Ok(())) => Ok(()),
            _ => Ok(fs::write(&real, &contents)?),
        }
    }
}

impl Receipt {
    pub fn read(paths: &Paths) -> Self {
        fs::read(paths.data.join(RECEIPT)).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }

    pub fn is_blank(&self) -> bool {
        self.files.is_empty()
    }

    /// Writes the drafts, and notes how to undo that.
    pub(super) fn carry_out(mut self, drafts: &[Draft], aim: Aim, paths: &Paths) -> Result<()> {
        let written = drafts.iter().try_for_each(|draft| {
            self.write(draft, aim).with_context(|| format!("can't write {}", draft.path.display()))
        });
        // Remove the folders that install created, deepest first, unless they hold anything.
        for folder in self.made_folders.clone().iter().rev() {
            if fs::remove_dir(folder).is_ok() || !folder.exists() {
                self.made_folders.remove(folder);
            }
        }
        if self.files.is_empty() && self.made_folders.is_empty() {
            _ = fs::remove_file(paths.data.join(RECEIPT));
        } else {
            create_private_folder(&paths.data)?;
            write_private_file(&paths.data.join(RECEIPT), &serde_json::to_vec(&self)?)?;
        }
        written
    }

    fn write(&mut self, draft: &Draft, aim: Aim) -> Result<()> {
        let folder = draft.path.parent().context("it is in no folder")?;
        self.made_folders.extend(folder.ancestors().take_while(|above| !above.exists()).map(Path::to_owned));
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        draft.write()?;
        match aim {
            Aim::Install => self.files.insert(draft.path.clone(), draft.empties.clone()),
            Aim::Uninstall => self.files.remove(&draft.path),
        };
        Ok(())
    }
}
