//! Reading the conversations that have changed in a client's database.

use std::collections::VecDeque;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension};

use crate::base::files::stamp;
use crate::base::id::Id;
use crate::pipeline::formats::{Database, sqlite};

/// The conversations that have changed, in the order of their last change.
pub struct Conversations {
    sql: Connection,
    queries: &'static Database,
    left: VecDeque<(String, i64)>,
}

impl Conversations {
    /// `file` is the database or its write-ahead log. Also returns its stamp from before the query.
    pub fn changed_since(file: &Path, queries: &'static Database, since: i64) -> Result<(Self, Id)> {
        let name = file.to_string_lossy();
        let sql = sqlite::open(Path::new(name.strip_suffix(sqlite::LOG).unwrap_or(&name)))?;
        let mut changed = sql
            .prepare(queries.changed)
            .context("it is no chat history: its tables are those of no client that memtail knows")?;
        // Take the stamp after opening: when run as root, SQLite sets the log's owner, which would look like a change.
        let stamp = stamp(&file.metadata()?);
        let left = changed.query_map([since], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?;
        drop(changed);
        Ok((Self { sql, queries, left }, stamp))
    }

    /// The next one as a JSON record, with the time of its last change.
    pub fn next(&mut self) -> Result<Option<(String, i64)>> {
        let Some((id, updated)) = self.left.pop_front() else { return Ok(None) };
        let record = self.sql.prepare_cached(self.queries.record)?.query_row([id], |row| row.get(0)).optional()?;
        Ok(Some((record.unwrap_or_default(), updated)))
    }
}

pub fn is_database(file: &File) -> bool {
    let mut start = [0; 16];
    file.read_exact_at(&mut start, 0).is_ok() && start == *b"SQLite format 3\0"
}
