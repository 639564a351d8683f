//! How far each chat file has been read, and what was wrong with it.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::columns::JsonColumn;
use super::{Reader, Writer};
use crate::base::id::Id;
use crate::domain::cursor::{Cursor, Trouble};

impl Reader<'_> {
    pub fn cursor(&self, file: &Path) -> Result<Option<Cursor>> {
        Ok(self.value("SELECT body FROM cursors WHERE path = ?", [bytes(file)])?.map(|JsonColumn(cursor)| cursor))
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
            Ok((OsString::from_vec(row.get(0)?).into(), row.get::<_, JsonColumn<Cursor>>(1)?.0.trouble))
        })
    }
}

impl Writer<'_> {
    pub fn set_cursor(&self, file: &Path, cursor: &Cursor) -> Result<()> {
        self.run(
            "INSERT INTO cursors VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET stamp = ?2, format = ?3, troubled = ?4, body = ?5 WHERE body != ?5",
            (bytes(file), cursor.stamp, cursor.thread.format(), !cursor.trouble.is_none(), JsonColumn(cursor)),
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
