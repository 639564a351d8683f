//! Instruction files, such as `CLAUDE.md` and `AGENTS.md`: what they say, which of them a client loads, and adding a
//! line to one. Only [`append`] writes to them, and only a user's answer calls it.

pub mod append;
mod compare;
mod loaders;
mod parse;

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::Mutex;

use self::compare::Comparison;
pub use self::compare::{FileLine, wording_of};
pub use self::loaders::{LoadedInstructions, folder_meant_by, home_of, is_instruction_file, is_users_own};
pub use self::parse::{Instruction, Instructions, is_a_conversation};
use crate::base::files;
use crate::base::id::Id;
use crate::language::text;

/// Far more than any client loads.
const MAX_BYTES: u64 = 256 << 10;

/// Past this many, the cache starts afresh.
const MAX_CACHED: usize = 512;

#[derive(Debug)]
pub struct InstructionFile {
    /// With its links resolved.
    pub path: PathBuf,
    contents: Instructions,
    bytes: usize,
    lines: usize,
    stamp: Id,
    comparison: Comparison,
}

/// A cache of parsed instruction files, each read again only when it has changed.
#[derive(Debug, Default)]
pub struct InstructionFiles(Mutex<HashMap<PathBuf, Arc<InstructionFile>>>);

pub fn read(path: &Path) -> Result<String> {
    let read = || {
        let metadata = fs::metadata(path)?;
        ensure!(metadata.is_file(), "it is no regular file");
        ensure!(metadata.len() <= MAX_BYTES, "an instruction file has at most {} KiB", MAX_BYTES >> 10);
        text::read_file(path).map_err(|error| match error.kind() {
            ErrorKind::InvalidData => anyhow!("it is not in UTF-8 or UTF-16; save it as UTF-8"),
            _ => error.into(),
        })
    };
    read().with_context(|| format!("can't read {}", path.display()))
}

/// As [`read`], for a file that a client has to be able to read too. It keeps a byte-order mark.
fn read_utf8(path: &Path) -> Result<String> {
    read(path)?;
    fs::read_to_string(path).context("it is not in UTF-8, which clients expect")
}

impl InstructionFile {
    fn read(path: &Path, stamp: Id) -> Result<Self> {
        let markdown = read_utf8(path)?;
        let contents = Instructions::parse(&markdown);
        Ok(Self {
            path: path.canonicalize()?,
            bytes: markdown.len(),
            lines: markdown.lines().count(),
            comparison: Comparison::with(&contents),
            contents,
            stamp,
        })
    }
}

impl InstructionFiles {
    /// `None` if the file is missing or can't be read, so that it keeps no memory from being told.
    fn get(&self, path: &Path) -> Option<Arc<InstructionFile>> {
        let stamp = files::stamp_at(path)?;
        if let Some(known) = self.0.lock().get(path).filter(|known| known.stamp == stamp) {
            return Some(known.clone());
        }
        let (file, mut cache) = (Arc::new(InstructionFile::read(path, stamp).ok()?), self.0.lock());
        if cache.len() == MAX_CACHED {
            cache.clear();
        }
        cache.insert(path.to_owned(), file.clone());
        Some(file)
    }
}
