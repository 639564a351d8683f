//! Backup files: gzip JSON Lines, with a header and then one record a line.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::columns::Millis;
use super::damage::files_in;
use super::migrations::reviews::Review;
use super::{Reader, Store};
use crate::base::clock;
use crate::base::files::{create_private_folder, replace_private_file};
use crate::base::id::Id;
use crate::base::key::Keyed;
use crate::domain::memory::digest::Outline;
use crate::domain::memory::{Action, Claim, Reflection};
use crate::domain::privacy::{Approvals, Boundaries, Tombstone};
use crate::domain::project::Registry;
use crate::domain::turn::Turn;
use crate::redact::Redacted;

const FORMAT: u32 = 2;
const BACKUPS: &str = "backups";
const NAME: &str = "%Y-%m-%dT%H-%M-%S%.3fZ.jsonl.gz";

/// Above the longest line that capture reads, with room for escapes.
const MAX_LINE: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BackupHeader {
    pub memtail_backup: u32,
    pub time: Timestamp,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    Everything,
    /// Leaves out the turns that the archive holds.
    WithoutArchive,
}

/// A line of a backup. The variants are in the order of the file. Derived data is left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Registry(Registry),
    Approvals(Approvals),
    Boundaries(Boundaries),
    Tombstone(Tombstone),
    Turn(Turn),
    Title { session: String, title: Redacted },
    Claim(Claim),
    Action(Action),
    Redated { id: Id, time: Timestamp },
    Reflection(Reflection),
    Outline(Outline),
}

/// The record that only format 1 has.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Format1 {
    Review(Review),
}

type Sink<'a> = &'a mut dyn FnMut(Record) -> Result<()>;

impl Store {
    /// Writes the store as it is at one moment.
    pub fn back_up(&self, path: &Path, extent: Extent) -> Result<()> {
        let (boundaries, tombstones) = (self.boundaries()?, self.tombstones()?);
        write(path, BackupHeader { memtail_backup: FORMAT, time: clock::now(), extent }, |add| {
            add(Record::Registry((*self.registry()?).clone()))?;
            add(Record::Approvals((*self.approvals()?).clone()))?;
            add(Record::Boundaries((*boundaries).clone()))?;
            for mut tombstone in tombstones.all().iter().cloned() {
                // Only a full backup keeps the hash keys, since it has to work on another machine.
                if extent == Extent::WithoutArchive {
                    tombstone.take_keys();
                }
                add(Record::Tombstone(tombstone))?;
            }
            self.read(|store| store.back_up(extent, add))
        })
    }

    /// Writes some of the records, without the side files.
    pub fn back_up_records(&self, path: &Path, keep: impl Fn(&Record) -> bool) -> Result<()> {
        let extent = Extent::Everything;
        write(path, BackupHeader { memtail_backup: FORMAT, time: clock::now(), extent }, |add| {
            self.read(|store| store.back_up(extent, &mut |record| if keep(&record) { add(record) } else { Ok(()) }))
        })
    }

    /// Adds one to the automatic backups.
    pub fn back_up_automatically(&self) -> Result<PathBuf> {
        let folder = self.folder.join(BACKUPS);
        create_private_folder(&folder)?;
        let path = folder.join(clock::now().strftime(NAME).to_string());
        self.back_up(&path, Extent::WithoutArchive).map(|()| path)
    }

    /// The automatic backups with their times, oldest first. One dated in the future sorts before today's.
    pub fn automatic_backups(&self) -> Vec<(Timestamp, PathBuf)> {
        let dated = |path: PathBuf| {
            let time = jiff::civil::DateTime::strptime(NAME, path.file_name()?.to_str()?).ok()?;
            Some((jiff::tz::Offset::UTC.to_timestamp(time).ok()?, path))
        };
        let mut backups: Vec<_> = files_in(&self.folder.join(BACKUPS)).into_iter().filter_map(dated).collect();
        let (now, today) = (clock::now(), clock::now() - SignedDuration::from_hours(24));
        backups.sort_by_key(|&(time, _)| if time > now { today } else { time });
        backups
    }
}

impl Reader<'_> {
    fn back_up(&self, extent: Extent, add: Sink) -> Result<()> {
        // Older turns are unsealed only briefly, during a catch-up, and can be read from their transcripts again.
        let lately = Millis(clock::now() - SignedDuration::from_hours(48));
        let rows = match extent {
            Extent::Everything => self.rows("SELECT id FROM turns ORDER BY id", [], |row| Ok(row.get(0)?))?,
            Extent::WithoutArchive => {
                let query = "SELECT turn FROM recent CROSS JOIN turns ON turns.id = turn WHERE time > ? ORDER BY turn";
                self.rows(query, [lately], |row| Ok(row.get(0)?))?
            }
        };
        for rows in rows.chunks(1000) {
            self.turns_at(rows)?.into_iter().try_for_each(|stored| add(Record::Turn(stored.turn)))?;
        }
        self.titles()?.into_iter().try_for_each(|(session, title)| add(Record::Title { session, title }))?;
        self.pinned_claims()?.into_iter().try_for_each(|claim| add(Record::Claim(claim)))?;
        self.actions()?.into_iter().try_for_each(|action| add(Record::Action(action)))?;
        self.redated()?.into_iter().try_for_each(|(id, time)| add(Record::Redated { id, time }))?;
        for id in self.reflection_ids()? {
            self.reflection(id)?.into_iter().try_for_each(|reflection| add(Record::Reflection(reflection)))?;
        }
        self.outlines()?.into_iter().try_for_each(|outline| add(Record::Outline(outline)))
    }
}

/// Writes a backup again with each record passed through `filter`, if that changes any.
pub fn filter(path: &Path, filter: impl Fn(Record) -> Option<Record>) -> Result<()> {
    let mut changes = false;
    let header = read(path, |record| {
        changes = changes || filter(record.clone()) != Some(record);
        Ok(())
    })?;
    if changes {
        write(path, header, |add| read(path, |record| filter(record).map_or(Ok(()), &mut *add)).map(drop))?;
    }
    Ok(())
}

fn write(path: &Path, header: BackupHeader, records: impl FnOnce(Sink) -> Result<()>) -> Result<()> {
    replace_private_file(path, |file| {
        let mut lines = BufWriter::new(GzEncoder::new(file, Compression::default()));
        jsonl::write(&mut lines, &BackupHeader { memtail_backup: FORMAT, ..header })?;
        records(&mut |record| Ok(jsonl::write(&mut lines, &record)?))?;
        lines.into_inner().map_err(|error| error.into_error())?.finish()?.flush()?;
        Ok(())
    })
}

/// Visits each record. The checksum is at the end, so only a call that returns `Ok` has read a whole backup.
pub fn read(path: &Path, mut visit: impl FnMut(Record) -> Result<()>) -> Result<BackupHeader> {
    let name = path.display();
    let file = File::open(path).with_context(|| format!("can't read {name}"))?;
    let mut lines = BufReader::new(MultiGzDecoder::new(file));
    let mut next_line = || {
        let mut line = String::new();
        (&mut lines).take(MAX_LINE).read_line(&mut line).map(|_| line)
    };
    let Some(header) = next_line().ok().and_then(|line| serde_json::from_str::<BackupHeader>(&line).ok()) else {
        bail!("{name} is not a memtail backup");
    };
    ensure!(header.memtail_backup <= FORMAT, "{name} is from a newer memtail; upgrade this one");
    for number in 2.. {
        let damaged = || format!("the backup {name} is damaged or cut short at line {number}");
        match next_line().with_context(damaged)? {
            line if line.is_empty() => break,
            line if line.starts_with("{\"review\":") => {
                let Format1::Review(review) = serde_json::from_str(&line).ok().with_context(damaged)?;
                let (claims, drops, reflection) = review.into_records();
                let records = claims.into_iter().map(Record::Claim).chain(drops.into_iter().map(Record::Action));
                records.chain([Record::Reflection(reflection)]).try_for_each(&mut visit)?;
            }
            line => visit(serde_json::from_str(&line).ok().with_context(damaged)?)?,
        }
    }
    Ok(header)
}
