//! What the same history costs with no memtail: a floor for capture, and the plainest search.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;
use serde::de::IgnoredAny;

use crate::history::History;
use crate::report::{figure, repeatedly, seconds};

/// One thread checks that each line is JSON, and keeps nothing.
pub fn parse_lines(history: &History) -> Result<()> {
    let parse = |path| -> Result<()> {
        for line in BufReader::with_capacity(1 << 16, File::open(path)?).lines() {
            serde_json::from_str::<IgnoredAny>(&line?)?;
        }
        Ok(())
    };
    let (time, ()) = seconds(|| history.files.iter().try_for_each(parse))?;
    figure("only parsing the lines", format!("{time:.2} s, {:.0} MB/s", history.bytes as f64 / 1e6 / time));
    Ok(())
}

/// Stock FTS5, given the extracted turns and queried within this process. It can't find words in Chinese.
pub fn plain_fts5(history: &History, folder: &Path, queries: &[String]) -> Result<()> {
    let path = folder.join("baseline.db");
    let mut sql = Connection::open(&path)?;
    let (time, ()) = seconds(|| {
        let transaction = sql.transaction()?;
        transaction.execute_batch("CREATE VIRTUAL TABLE turns USING fts5 (text)")?;
        for text in &history.said {
            transaction.prepare_cached("INSERT INTO turns VALUES (?)")?.execute([text])?;
        }
        Ok(transaction.commit()?)
    })?;
    figure("plain FTS5, indexing", format!("{time:.2} s, {:.1} MB", fs::metadata(&path)?.len() as f64 / 1e6));
    let mut search = sql.prepare("SELECT text FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT 10")?;
    repeatedly("plain FTS5, search", |run| {
        let words: Vec<String> = queries[run].split_whitespace().map(|word| format!("\"{word}\"")).collect();
        Ok(search.query_map([words.join(" OR ")], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?)
    })?;
    Ok(fs::remove_file(path)?)
}
