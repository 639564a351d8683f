//! What `status` says about the sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::roots::{self, Root};
use crate::app::App;
use crate::domain::cursor::Trouble;

const MAX_FILES_NAMED: usize = 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sources {
    /// The folders and files that are followed, but for the inbox.
    pub followed: Vec<PathBuf>,
    /// How many files have been read, by format.
    pub files: BTreeMap<String, u32>,
    pub inbox: PathBuf,
    /// How many files the inbox holds. They are the user's own, and are neither redacted nor reached by forgetting.
    pub inbox_files: u64,
    pub broken_lines: u64,
    pub troubled_files: u64,
    /// The first few troubled files, with the unreadable ones first.
    pub troubles: Vec<FileTrouble>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FileTrouble {
    pub file: PathBuf,
    /// Where its first broken lines start.
    pub offsets: Vec<u64>,
    pub message: String,
}

impl Sources {
    pub(super) fn of(roots: &[Root], app: &App) -> Result<Self> {
        let inbox = roots::inbox(&app.paths);
        let (files, mut troubled) =
            app.store.read(|store| Ok((store.file_counts_by_format()?, store.troubled_files()?)))?;
        troubled.retain(|(file, _)| !matches!(file.try_exists(), Ok(false)));
        troubled.sort_by_key(|(_, trouble)| trouble.failure.is_none());
        let troubles = troubled.iter().take(MAX_FILES_NAMED).map(|(file, trouble)| FileTrouble {
            file: printable(file),
            offsets: trouble.flaws.iter().map(|&(offset, _)| offset).collect(),
            message: describe(file, trouble),
        });
        Ok(Self {
            followed: roots.iter().filter(|root| root.path != inbox).map(|root| printable(&root.path)).collect(),
            files,
            inbox_files: inbox_file_count(app),
            inbox,
            broken_lines: troubled.iter().map(|(_, trouble)| trouble.broken_lines).sum(),
            troubled_files: troubled.len() as u64,
            troubles: troubles.collect(),
        })
    }
}

pub fn inbox_file_count(app: &App) -> u64 {
    let entries = walkdir::WalkDir::new(roots::inbox(&app.paths)).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).count() as u64
}

/// JSON can't hold a name that isn't UTF-8.
fn printable(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

pub(super) fn describe(file: &Path, trouble: &Trouble) -> String {
    if let Some(failure) = &trouble.failure {
        return format!("{}: {failure}", file.display());
    }
    let alike = trouble.flaws.chunk_by(|(_, a), (_, b)| a == b).map(|alike| {
        let offsets: Vec<String> = alike.iter().map(|(offset, _)| offset.to_string()).collect();
        format!("at byte {}: {}", offsets.join(", "), alike[0].1)
    });
    let (count, alike) = (trouble.broken_lines, alike.collect::<Vec<_>>().join("; "));
    format!("{}: {count} broken {} ({alike})", file.display(), if count == 1 { "line" } else { "lines" })
}
