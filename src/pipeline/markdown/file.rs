//! One Markdown file on the disk: taking in its edits, and writing it without overwriting any.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::edits::EditContext;
use super::{FileScope, page};
use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::base::files::{create_private_folder, replace_private_file};
use crate::base::id::Id;
use crate::domain::memory::{Memory, Records};
use crate::language::text;

/// Hundreds of times what a project's memories fill.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// A file's time and size. Unlike `files::stamp`, it stays the same when a temporary file is renamed into place.
type Stamp = Option<(SystemTime, u64)>;

pub fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok().and_then(|file| Some((file.modified().ok()?, file.len())))
}

/// A file as the last pass left it.
#[derive(Default)]
pub struct Settled {
    pub stamp: Stamp,
    body: Option<Id>,
    /// The version of its project's memories that it shows.
    pub version: Option<u64>,
    pub unread: Vec<Unread>,
}

/// A line of the user's that can't be understood.
pub struct Unread {
    /// The memory that it is about.
    about: Option<Id>,
    raw: String,
    why: String,
}

impl Settled {
    pub fn problems(&self, path: PathBuf) -> impl Iterator<Item = String> {
        let lines = page::lines_of_unread().zip(&self.unread);
        lines.map(move |(line, unread)| format!("{}, line {line}: {}", path.display(), unread.why))
    }
}

/// Stores the edits in one file.
pub fn take_in_edits(app: &App, place: &FileScope, path: &Path) -> Result<Settled> {
    let stamp = stamp(path);
    let Some((modified, bytes)) = stamp else { return Ok(Settled::default()) };
    let Some(contents) = read_or_set_aside(app, path, bytes)? else { return Ok(Settled::default()) };
    let (snapshot, redactor, tombstones) = (app.snapshot()?, app.redactor(), app.store.tombstones()?);
    let mut parsed = page::parse(&contents);
    let saved = Timestamp::try_from(modified).unwrap_or(Timestamp::MIN);
    let is_forgotten = |raw: &str| tombstones.covers_text(raw, place.project.as_ref(), saved);
    parsed
        .items
        .retain(|item| item.id().and_then(|id| snapshot.ledger.memory(id)).is_some() || !is_forgotten(&item.raw));

    let base = parsed
        .revision
        .map(|revision| app.store.read(|store| store.mirrored(place.key(), revision)))
        .transpose()?
        .flatten();
    let is_ours = base.is_some();
    let reading = EditContext {
        place,
        parsed: &parsed,
        base,
        saved,
        snapshot: &snapshot,
        redactor: &redactor,
        tombstones: &tombstones,
    };
    let mut edits = reading.edits()?;
    edits.records.claims.retain(|claim| !tombstones.claims().contains(&claim.id));
    let changes = is_new(&edits.records, &snapshot);
    if changes {
        app.store.write_durably(|store| store.add_records(&edits.records))?;
    }

    let mut unread = Vec::new();
    for (index, raw, why) in edits.unread.into_iter().filter(|(_, raw, _)| !is_forgotten(raw)) {
        let item = &parsed.items[index];
        if !item.set_apart {
            tracing::warn!("{}, line {}: {why}; it is kept at the top of the file", path.display(), item.line);
        }
        unread.push(Unread { about: item.id(), raw: redactor.redact(&raw).to_string(), why });
    }
    let body = contents.split_once('\n').filter(|_| is_ours && !changes).map(|(_header, body)| Id::of([body]));
    Ok(Settled { stamp, body, version: None, unread })
}

/// Reads a file. One that can never be read may still hold edits, so it is set aside and not overwritten.
fn read_or_set_aside(app: &App, path: &Path, bytes: u64) -> Result<Option<String>> {
    let why = if !path.is_file() {
        "is no ordinary file".to_owned()
    } else if bytes > MAX_FILE_BYTES {
        format!("is over the limit of {} MiB", MAX_FILE_BYTES >> 20)
    } else {
        match text::read_file(path) {
            Err(error) if error.kind() == ErrorKind::InvalidData => "is neither UTF-8 nor UTF-16".to_owned(),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => "may not be read".to_owned(),
            other => return other.map(Some).with_context(|| format!("can't read {}", path.display())),
        }
    };
    app.store.set_aside(path, &path.file_name().unwrap_or_default().to_string_lossy())?;
    app.health.problem(format!("{} {why}, so it was set aside unread", path.display()));
    Ok(None)
}

fn is_new(records: &Records, snapshot: &Snapshot) -> bool {
    records.claims.iter().any(|claim| snapshot.ledger.memory(claim.id).is_none())
        || records.actions.iter().any(|action| !snapshot.ledger.has_action(action.id))
}

pub fn write(app: &App, place: &FileScope, path: &Path, memories: &[&Memory], settled: &mut Settled) -> Result<()> {
    let is_understood = |memory: &&Memory| settled.unread.iter().all(|unread| unread.about != Some(memory.id));
    let understood: Vec<&Memory> = memories.iter().copied().filter(is_understood).collect();
    let unread: Vec<&str> = settled.unread.iter().map(|unread| &*unread.raw).collect();
    let body = page::body(place.page, place.project.as_ref(), &understood, &unread);
    if settled.body == Some(Id::of([&body])) {
        return Ok(());
    }
    create_private_folder(path.parent().unwrap_or(path))?;
    let entries = memories.iter().map(|memory| (memory.id, page::written(memory))).collect();
    let revision = app.store.write_durably(|store| store.add_mirror_revision(place.key(), &entries))?;
    let mut written = None;
    replace_private_file(path, |file| {
        file.write_all((page::header(revision) + &body).as_bytes())?;
        file.sync_all()?;
        written = Some((file.metadata()?.modified()?, file.metadata()?.len()));
        ensure!(stamp(path) == settled.stamp, "it is being edited");
        Ok(())
    })?;
    (settled.stamp, settled.body) = (written, Some(Id::of([&body])));
    Ok(())
}

/// Deletes a file, and its folder once that is empty.
pub fn delete(path: &Path, settled: &Settled) -> Result<()> {
    ensure!(stamp(path) == settled.stamp, "{} is being edited", path.display());
    if settled.stamp.is_some() {
        fs::remove_file(path).with_context(|| format!("can't delete {}", path.display()))?;
    }
    _ = path.parent().map(fs::remove_dir);
    Ok(())
}
