//! How far each chat file has been read, and what was wrong with it.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::columns::Json;
use super::{Reader, Writer};
use crate::id::Id;
use crate::source::{Flaw, Thread};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// Stands for the file's size, times and inode. `None` until it has been read to its end.
    pub stamp: Option<Id>,
    pub size: u64,
    pub inode: u64,
    /// Just past the last whole line.
    pub offset: u64,
    /// The offset is within a line that is too long to read.
    pub is_skipping: bool,
    /// Where records start that had yet to give their turns, and so have to be read again.
    pub held_from: Option<u64>,
    /// Of the first and the last line that were read. If they still hold, the file has only grown.
    pub first: Option<Anchor>,
    pub last: Option<Anchor>,
    pub thread: Thread,
    /// What is wrong with a last line that has no end, and so may still be being written.
    pub unfinished: Option<Flaw>,
    pub trouble: Trouble,
}

/// A hash of some of a file's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    pub offset: u64,
    pub length: usize,
    pub hash: Id,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trouble {
    /// Why the file, or the rest of it, can't be read.
    pub failure: Option<String>,
    pub broken_lines: u64,
    /// The first few of them, by offset.
    pub flaws: Vec<(u64, Flaw)>,
    /// Held records are read twice, and the lines among them must count once.
    counted_to: u64,
}

impl Trouble {
    const FLAWS_NAMED: usize = 5;

    pub fn note(&mut self, offset: u64, flaw: Option<Flaw>) {
        if let Some(flaw) = flaw.filter(|_| offset >= self.counted_to) {
            self.counted_to = offset + 1;
            self.add(&Self { broken_lines: 1, flaws: vec![(offset, flaw)], ..Self::default() });
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.broken_lines += other.broken_lines;
        self.flaws.extend(&other.flaws);
        self.flaws.truncate(Self::FLAWS_NAMED);
    }

    pub fn is_none(&self) -> bool {
        self.failure.is_none() && self.flaws.is_empty()
    }
}

impl Reader<'_> {
    pub fn cursor(&self, file: &Path) -> Result<Option<Cursor>> {
        Ok(self.value("SELECT body FROM cursors WHERE path = ?", [bytes(file)])?.map(|Json(cursor)| cursor))
    }

    /// The stamps of a file, or of all files below a folder. They are keyed by bytes, which hash faster than paths.
    pub fn stamps(&self, path: &Path) -> Result<HashMap<OsString, Option<Id>>> {
        let own = bytes(path).strip_suffix(b"/").unwrap_or(bytes(path));
        // `0` is the character after `/`.
        let range = (own, [own, b"/"].concat(), [own, b"0"].concat());
        let query = "SELECT path, stamp FROM cursors WHERE path = ?1 OR (path > ?2 AND path < ?3)";
        let stamps = self.rows(query, range, |row| Ok((OsString::from_vec(row.get(0)?), row.get(1)?)))?;
        Ok(stamps.into_iter().collect())
    }

    pub fn file_counts_by_format(&self) -> Result<BTreeMap<String, u32>> {
        let query = "SELECT format, count(*) FROM cursors WHERE format IS NOT NULL GROUP BY format";
        Ok(self.rows(query, [], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
    }

    pub fn troubled_files(&self) -> Result<Vec<(PathBuf, Trouble)>> {
        self.rows("SELECT path, body FROM cursors WHERE troubled ORDER BY path", [], |row| {
            Ok((OsString::from_vec(row.get(0)?).into(), row.get::<_, Json<Cursor>>(1)?.0.trouble))
        })
    }
}

impl Writer<'_> {
    pub fn set_cursor(&self, file: &Path, cursor: &Cursor) -> Result<()> {
        self.run(
            "INSERT INTO cursors VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET stamp = ?2, format = ?3, troubled = ?4, body = ?5 WHERE body != ?5",
            (bytes(file), cursor.stamp, cursor.thread.format(), !cursor.trouble.is_none(), Json(cursor)),
        )
        .map(drop)
    }

    pub fn drop_cursor(&self, file: &Path) -> Result<()> {
        self.run("DELETE FROM cursors WHERE path = ?", [bytes(file)]).map(drop)
    }

    /// Makes capture read every file again. Tell a running one with `Capture::start_over`.
    pub fn drop_cursors(&self) -> Result<()> {
        self.run("DELETE FROM cursors", []).map(drop)
    }
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}
