//! Finished days, sealed into gzip JSON Lines files that `zcat` reads.
//!
//! A segment is never changed once written. Sealing records its name, writes it, and only then moves
//! the turns over in one transaction, so a crash at any step leaves each turn's text in one known place.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde::Deserialize;

use super::columns::Millis;
use super::revise::Bundle;
use super::{Reader, Store, StoredTurn, TurnRow, Writer};
use crate::base::fail_point;
use crate::base::files::{create_private_folder, open_private, write_private_file};
use crate::base::id::Id;
use crate::redact::Redacted;

pub(super) const ARCHIVE: &str = "archive";

/// Text per gzip member: reading one turn unpacks about this much.
const MEMBER_BYTES: usize = 16 * 1024;

/// Bounds the memory that sealing or rewriting one segment takes.
const MAX_TURNS_PER_SEGMENT: u32 = 4000;

const DAY_MILLIS: i64 = 24 * 60 * 60 * 1000;

/// Where a gzip member is: its segment, and its offset in that file.
#[derive(PartialEq)]
pub(super) struct ArchivePosition {
    pub segment: String,
    pub member: i64,
}

/// Reads sealed turns, and keeps the last member unpacked since neighbours are often read together.
pub(super) struct Unsealer<'a> {
    store: &'a Store,
    unpacked: Option<(ArchivePosition, Vec<String>)>,
}

impl<'a> Unsealer<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, unpacked: None }
    }

    /// `None` if the segment is damaged or missing. The segment is then marked for salvage.
    pub fn text(&mut self, place: ArchivePosition, line: u32) -> Result<Option<Redacted>> {
        #[derive(Deserialize)]
        struct ArchiveLine {
            text: Redacted,
        }
        let (place, lines) = match &mut self.unpacked {
            Some(unpacked) if unpacked.0 == place => unpacked,
            other => {
                let path = segment_path(&self.store.folder, &place.segment);
                let lines = match unpack(&path, place.member) {
                    // A system error, such as a missing permission, may be temporary. A decoding error means damage.
                    Err(error) if error.raw_os_error().is_some() && error.kind() != ErrorKind::NotFound => {
                        return Err(error).with_context(|| format!("can't read {}", path.display()));
                    }
                    lines => lines.unwrap_or_default(),
                };
                other.insert((place, lines))
            }
        };
        let text = lines
            .get(line as usize)
            .and_then(|line| serde_json::from_str::<ArchiveLine>(line).ok())
            .map(|line| line.text);
        if text.is_none() && self.store.damaged_segments.lock().insert(place.segment.clone()) {
            // This process may only be a reader. If it can't create the marker, it finds the damage again next time.
            _ = open_private(&damage_note(&self.store.folder, &place.segment));
            self.store.changed.notify();
        }
        Ok(text)
    }
}

fn unpack(path: &Path, member: i64) -> std::io::Result<Vec<String>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(member as u64))?;
    let mut text = String::new();
    GzDecoder::new(BufReader::new(file)).read_to_string(&mut text)?;
    Ok(text.lines().map(str::to_owned).collect())
}

pub(super) fn segment_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(ARCHIVE).join(name)
}

/// An empty file that tells the next writer to salvage a segment.
pub(super) fn damage_note(folder: &Path, name: &str) -> PathBuf {
    segment_path(folder, &format!(".{name}.unreadable"))
}

/// The start of a moment's day in UTC, which no change of time zone moves.
fn day_of(time: Timestamp) -> i64 {
    time.as_millisecond().div_euclid(DAY_MILLIS) * DAY_MILLIS
}

impl Writer<'_> {
    /// Moves all of a segment's turns back into the database. [`Store::sweep_segments`] deletes the file later.
    pub(super) fn unseal(&self, segment: i64, turns: &[StoredTurn]) -> Result<()> {
        self.take_out_of_segment(turns)?;
        self.run("UPDATE segments SET live = false WHERE id = ?", [segment]).map(drop)
    }

    pub(super) fn take_out_of_segment(&self, turns: &[StoredTurn]) -> Result<()> {
        for StoredTurn { row, turn } in turns {
            self.run("INSERT INTO recent VALUES (?, ?)", (row, &turn.text))?;
            self.run("UPDATE turns SET segment = NULL, member = NULL, line = NULL WHERE id = ?", [row])?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    pub(super) fn segment_names(&self) -> Result<HashSet<String>> {
        Ok(self.rows("SELECT name FROM segments", [], |row| Ok(row.get(0)?))?.into_iter().collect())
    }

    /// How many turns from before today wait to be sealed.
    pub fn unsealed_count(&self, now: Timestamp) -> Result<u64> {
        self.count("SELECT count(*) FROM turns WHERE segment IS NULL AND time < ?", [day_of(now)])
    }

    /// The rows of one finished day that are not sealed yet.
    fn next_to_seal(&self, now: Timestamp) -> Result<Vec<TurnRow>> {
        let unsealed = "FROM turns WHERE segment IS NULL AND time >= ? AND time < ? LIMIT ?";
        let Some(Millis(time)) = self.value(&format!("SELECT time {unsealed}"), (i64::MIN, day_of(now), 1))? else {
            return Ok(Vec::new());
        };
        let day = (day_of(time), day_of(time) + DAY_MILLIS, MAX_TURNS_PER_SEGMENT);
        self.rows(&format!("SELECT id FROM (SELECT id {unsealed}) ORDER BY id"), day, |row| Ok(row.get(0)?))
    }
}

impl Store {
    /// Seals one finished day, or as much of it as a segment holds. False if there was none.
    pub fn seal_next(&self, now: Timestamp) -> Result<bool> {
        let _sealing = self.sealing.lock();
        self.sweep_segments()?;
        let turns = self.read(|store| store.turns_at(&store.next_to_seal(now)?))?;
        self.seal(&turns)
    }

    pub fn seal_all(&self, now: Timestamp) -> Result<()> {
        while self.seal_next(now)? {}
        Ok(())
    }

    /// Seals what is left of a bundle that was taken out of its segment.
    pub fn seal_again(&self, bundle: &Bundle, now: Timestamp) -> Result<()> {
        let _sealing = self.sealing.lock();
        if bundle.segment.is_some() {
            let mut turns = self.read(|store| store.turns_at(&bundle.rows))?;
            turns.retain(|stored| stored.turn.time.as_millisecond() < day_of(now));
            self.seal(&turns)?;
        }
        Ok(())
    }

    /// False if there are no turns.
    fn seal(&self, turns: &[StoredTurn]) -> Result<bool> {
        let Some(first) = turns.first() else { return Ok(false) };
        let name = format!("{}-{}.jsonl.gz", first.turn.time.strftime("%Y-%m-%d"), Id::random().short());
        let (bytes, places) = pack(turns)?;

        let segment = self.write_durably(|store| {
            store.run("INSERT INTO segments (name, bytes, live) VALUES (?, ?, false)", (&name, bytes.len() as i64))?;
            Ok(store.sql.last_insert_rowid())
        })?;
        fail_point::reach("seal-named");
        create_private_folder(&self.folder.join(ARCHIVE))?;
        write_private_file(&segment_path(&self.folder, &name), &bytes)?;
        fail_point::reach("seal-written");
        self.write(|store| {
            store.run("UPDATE segments SET live = true WHERE id = ?", [segment])?;
            for (turn, (member, line)) in turns.iter().zip(places) {
                store.run(
                    "UPDATE turns SET segment = ?, member = ?, line = ? WHERE id = ?",
                    (segment, member, line, turn.row),
                )?;
                store.run("DELETE FROM recent WHERE turn = ?", [turn.row])?;
            }
            Ok(true)
        })
    }

    /// Deletes segments that no turn points to. A file that the database never knew is left alone:
    /// after the loss of a database, it is the only copy.
    pub(super) fn sweep_segments(&self) -> Result<()> {
        let dead: Vec<String> =
            self.read(|store| store.rows("SELECT name FROM segments WHERE NOT live", [], |row| Ok(row.get(0)?)))?;
        for name in dead {
            match fs::remove_file(segment_path(&self.folder, &name)) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                _ => self.write(|store| store.run("DELETE FROM segments WHERE name = ?", [&name]))?,
            };
        }
        Ok(())
    }
}

/// The offset of a turn's gzip member, and its line within that member.
type LineSlot = (i64, u32);

/// The bytes of a segment, and where each turn is in them.
fn pack(turns: &[StoredTurn]) -> Result<(Vec<u8>, Vec<LineSlot>)> {
    let (mut segment, mut places) = (Vec::new(), Vec::new());
    let mut turns = turns.iter().peekable();
    while turns.peek().is_some() {
        let (mut lines, mut line) = (Vec::new(), 0);
        while let Some(stored) = turns.next_if(|_| lines.len() < MEMBER_BYTES) {
            jsonl::write(&mut lines, &stored.turn)?;
            places.push((segment.len() as i64, line));
            line += 1;
        }
        let mut member = GzEncoder::new(&mut segment, Compression::default());
        member.write_all(&lines)?;
        member.finish()?;
    }
    Ok((segment, places))
}
