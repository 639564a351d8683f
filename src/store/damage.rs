//! Noticing damaged files and setting them aside. A damaged file is never overwritten or deleted.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::bufread::GzDecoder;
use flate2::read::MultiGzDecoder;
use rusqlite::ErrorCode;

use super::archive::{ARCHIVE, damage_note, segment_path};
use super::{DATABASE, Reader, Store, StoredTurn, Writer};
use crate::base::fail_point;
use crate::base::files::{DRAFT_PREFIX, create_private_folder};
use crate::base::id::Id;
use crate::domain::turn::Turn;

const SET_ASIDE: &str = "damaged";

pub fn is_corruption(error: &anyhow::Error) -> bool {
    let codes = error.chain().filter_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
    codes.into_iter().any(|code| matches!(code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Adds recovery instructions to an error that comes from a damaged database.
pub(super) fn with_advice(error: anyhow::Error) -> anyhow::Error {
    if !is_corruption(&error) {
        return error;
    }
    error.context(
        "the database is damaged. Restart the daemon (`memtail stop`, then `memtail start`): it sets the file aside, \
         and recovers from the archive, the latest backup and the transcripts",
    )
}

impl Reader<'_> {
    /// The turns in these members that the database has in the segment. Garbled ones must match the keyword index.
    fn turns_in(&self, segment: i64, members: Vec<GzipMember>) -> Result<Vec<StoredTurn>> {
        let mut found = BTreeMap::new();
        for GzipMember { turns, state } in members {
            for turn in turns {
                let Some(row) =
                    self.value("SELECT id FROM turns WHERE key = ? AND segment = ?", (turn.key, segment))?
                else {
                    continue;
                };
                if state != MemberState::Garbled || self.is_indexed_as(row, &turn.text)? {
                    found.insert(row, StoredTurn { row, turn });
                }
            }
        }
        Ok(found.into_values().collect())
    }

    /// Reads the whole database, and fails if it is damaged.
    pub fn check(&self) -> Result<()> {
        let verdict: Option<String> = self.value("PRAGMA quick_check(1)", [])?;
        ensure!(verdict.is_some_and(|verdict| verdict == "ok"), "the database is damaged");
        Ok(())
    }
}

impl Store {
    /// Reads the whole database, and sets it aside if it is damaged. The next write then starts a new one.
    pub fn verify(&self) -> Result<()> {
        let verdict =
            self.with_writer(|sql| Ok(sql.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))?));
        match verdict {
            Ok(verdict) if verdict == "ok" => Ok(()),
            Err(error) if !is_corruption(&error) => Err(error),
            _damaged => {
                let mut writer = self.writer.lock();
                if let Some(sql) = writer.take() {
                    // Closing would otherwise copy the log into the damaged file.
                    sql.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
                }
                self.set_database_aside()
            }
        }
    }

    pub(super) fn set_database_aside(&self) -> Result<()> {
        self.readers.lock().clear();
        let mark = Id::random().short();
        // Move the write-ahead log first: if a crash left it behind, it would be applied to the next database.
        for suffix in ["-wal", "-shm", ""] {
            self.set_aside(&self.folder.join(format!("{DATABASE}{suffix}")), &format!("memtail-{mark}.db{suffix}"))?;
        }
        tracing::warn!("the database was damaged, and has been set aside in {}", self.folder.join(SET_ASIDE).display());
        Ok(())
    }

    /// Does nothing if there is no such file.
    pub fn set_aside(&self, file: &Path, name: &str) -> Result<()> {
        if !file.exists() {
            return Ok(());
        }
        let folder = self.folder.join(SET_ASIDE);
        create_private_folder(&folder)?;
        let taken = folder.join(name).exists();
        let name = if taken { format!("{}-{name}", Id::random().short()) } else { name.to_owned() };
        fs::rename(file, folder.join(name)).with_context(|| format!("can't set {} aside", file.display()))
    }

    pub fn files_set_aside(&self) -> Vec<PathBuf> {
        files_in(&self.folder.join(SET_ASIDE))
    }

    /// Notes each segment that is missing, has changed its size, or could not be read by another process.
    pub fn check_segments(&self) -> Result<()> {
        let query = "SELECT name, bytes FROM segments WHERE live";
        for (name, bytes) in
            self.read(|store| store.rows(query, [], |row| Ok((row.get::<_, String>(0)?, row.get::<_, i64>(1)?))))?
        {
            match fs::metadata(segment_path(&self.folder, &name)) {
                Ok(file) if file.len() == bytes as u64 && !damage_note(&self.folder, &name).exists() => {}
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(error).context("can't read the archive");
                }
                _ => _ = self.damaged_segments.lock().insert(name),
            }
        }
        Ok(())
    }

    /// Unpacks each segment, and notes those whose checksums fail.
    pub fn verify_segments(&self) -> Result<()> {
        for name in self.read(|store| store.segment_names())? {
            // `check_segments` deals with a file that can't be opened.
            let Ok(file) = File::open(segment_path(&self.folder, &name)) else { continue };
            if io::copy(&mut MultiGzDecoder::new(file), &mut io::sink()).is_err_and(|it| it.raw_os_error().is_none()) {
                self.damaged_segments.lock().insert(name);
            }
        }
        Ok(())
    }

    /// The names of the segments that could not be read.
    pub fn damaged_segments(&self) -> Vec<String> {
        self.damaged_segments.lock().iter().cloned().collect()
    }

    /// Keeps the turns of a damaged segment that can still be read, and gives `lose` the keys of the others.
    pub fn salvage(&self, name: &str, lose: impl FnOnce(&Writer, &[Id]) -> Result<()>) -> Result<()> {
        let live = self.read(|store| store.value::<i64>("SELECT id FROM segments WHERE name = ? AND live", [name]))?;
        if let Some(segment) = live {
            let path = segment_path(&self.folder, name);
            let members = if path.exists() { read_members(&path)? } else { Vec::new() };
            let readable = self.read(|store| store.turns_in(segment, members))?;
            // Commit the readable turns before moving the file, and move the file before it could be swept.
            self.write_durably(|store| store.take_out_of_segment(&readable))?;
            self.set_aside(&path, name)?;
            fail_point::reach("salvage-set-aside");
            self.write_durably(|store| {
                lose(store, &store.rows("SELECT key FROM turns WHERE segment = ?", [segment], |row| Ok(row.get(0)?))?)?;
                if store.run("DELETE FROM turns WHERE segment = ?", [segment])? > 0 {
                    store.rebuild_keyword_index()?;
                }
                store.run("DELETE FROM segments WHERE id = ?", [segment])
            })?;
        }
        _ = fs::remove_file(damage_note(&self.folder, name));
        self.damaged_segments.lock().remove(name);
        Ok(())
    }

    /// Archive files that this database doesn't know: an earlier database's, or ones that were put back.
    pub fn stray_segments(&self) -> Result<Vec<PathBuf>> {
        let mut files = files_in(&self.folder.join(ARCHIVE));
        let known = self.read(|store| store.segment_names())?;
        files.retain(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.ends_with(".jsonl.gz") && !known.contains(&*name) && path.exists()
        });
        Ok(files)
    }

    /// Deletes the temporary files that a crash left behind. A write that is still using one fails, and is tried again.
    pub fn drop_drafts(&self) -> Result<()> {
        // What is in the inbox is the user's, whatever its name.
        let entries = walkdir::WalkDir::new(&self.folder).into_iter();
        let entries = entries.filter_entry(|entry| entry.depth() != 1 || entry.file_name() != "inbox").flatten();
        let drafts: Vec<_> =
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX)).collect();
        for draft in drafts {
            let removed = if draft.file_type().is_dir() {
                fs::remove_dir_all(draft.path())
            } else {
                fs::remove_file(draft.path())
            };
            removed.or_else(|error| if draft.path().exists() { Err(error) } else { Ok(()) })?;
        }
        Ok(())
    }
}

/// The turns that can be read in an archive file, and whether those are all.
pub fn read_segment(path: &Path) -> Result<(Vec<Turn>, bool)> {
    let members = read_members(path)?;
    let is_whole = members.iter().all(|member| member.state == MemberState::Whole);
    Ok((members.into_iter().flat_map(|member| member.turns).collect(), is_whole))
}

/// One gzip member of an archive file, as far as it can be read.
struct GzipMember {
    turns: Vec<Turn>,
    state: MemberState,
}

#[derive(Clone, Copy, PartialEq)]
enum MemberState {
    Whole,
    /// The file ends early. The turns that were read are intact.
    CutShort,
    /// The data is corrupt. The last turns may parse, and yet differ from what was written.
    Garbled,
}

/// Damage to one member costs no other: reading goes on at the next gzip header.
fn read_members(path: &Path) -> Result<Vec<GzipMember>> {
    const HEADER: &[u8] = &[0x1f, 0x8b, 0x08];
    let bytes = fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
    let (mut rest, mut members) = (&bytes[..], Vec::new());
    while !rest.is_empty() {
        let (mut decoder, mut text) = (GzDecoder::new(rest), Vec::new());
        let outcome = decoder.read_to_end(&mut text);
        let lines = text.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
        let turns: Vec<Option<Turn>> = lines.map(|line| serde_json::from_slice(line).ok()).collect();
        let next_header = || memchr::memmem::find(&rest[1..], HEADER).map(|at| &rest[at + 1..]);
        let (state, after) = match outcome {
            Ok(_) if turns.contains(&None) => (MemberState::Garbled, decoder.into_inner()),
            Ok(_) => (MemberState::Whole, decoder.into_inner()),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof && next_header().is_none() => {
                (MemberState::CutShort, &[][..])
            }
            Err(_) => (MemberState::Garbled, next_header().unwrap_or_default()),
        };
        members.push(GzipMember { turns: turns.into_iter().flatten().collect(), state });
        rest = after;
    }
    Ok(members)
}

/// Sorted by name, and empty if there is no such folder.
pub(super) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    files
}
