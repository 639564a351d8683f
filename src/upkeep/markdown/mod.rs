//! Mirrors memories as Markdown files, and takes in what the user changes there.
//!
//! Each pass first reads the edits out of every file that has changed, and only then writes files, so an edit is
//! in the store before its file is replaced. Lines that can't be understood are carried over.

mod edits;
mod page;

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

use self::edits::Reading;
use self::page::Page;
use super::recovery;
use crate::config::{create_private_folder, replace_private_file};
use crate::distil;
use crate::id::Id;
use crate::memory::{Memory, Records, State};
use crate::project::Project;
use crate::shelf::Shelf;
use crate::stage::{Phase, Stage};
use crate::text;
use crate::workspace::{Next, Workspace};

/// Gives an editor time to finish saving, and spares the disk while memories come thick and fast.
const SETTLE: Duration = Duration::from_millis(300);

/// For file systems that send no events.
const LOOK_AGAIN: Duration = Duration::from_secs(20);

/// Hundreds of times what a project's memories fill.
const LARGEST_FILE: u64 = 64 << 20;

pub fn folder(workspace: &Workspace) -> PathBuf {
    workspace.paths.data.join("memories")
}

/// Names one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Place {
    project: Option<Project>,
    page: Page,
}

impl Place {
    fn of(memory: &Memory) -> Self {
        Self { project: memory.project.clone(), page: Page::of(memory.kind, memory.project.as_ref()) }
    }

    fn holds(&self, memory: &Memory) -> bool {
        memory.project == self.project && Page::of(memory.kind, memory.project.as_ref()) == self.page
    }

    fn key(&self) -> Id {
        Id::of([self.project.as_ref().map_or("", Project::as_str), self.page.name()])
    }

    fn path(&self, root: &Path) -> PathBuf {
        let folder = self.project.as_ref().map_or(root.to_owned(), |project| {
            let name = project.short_name().replace(|character: char| !character.is_alphanumeric(), "-");
            // Two projects can have one name.
            root.join("projects").join(format!(
                "{}-{}",
                name.chars().take(48).collect::<String>(),
                Id::of([project.as_str()]).short()
            ))
        });
        folder.join(format!("{}.md", self.page))
    }
}

/// Tells that a file has changed without reading it.
type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok().and_then(|file| Some((file.modified().ok()?, file.len())))
}

#[derive(Default)]
pub struct Mirror {
    /// The files as the last pass left them.
    files: Mutex<HashMap<Place, Settled>>,
    /// The revision of the records that the last pass wrote, and when it ended.
    last_pass: Mutex<Option<(i64, Instant)>>,
    touched: Arc<AtomicBool>,
    hurried: AtomicBool,
    watcher: Mutex<Option<RecommendedWatcher>>,
}

#[derive(Default)]
struct Settled {
    stamp: Stamp,
    body: Option<Id>,
    /// The user's lines that can't be understood, each with the memory that it is about.
    unread: Vec<(Option<Id>, String)>,
}

impl Stage for Mirror {
    fn name(&self) -> &'static str {
        "markdown"
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn step(&self, workspace: &Workspace) -> Result<Next> {
        if is_being_refilled(workspace)? {
            return Ok(Next::Idle(SETTLE));
        }
        let revision = workspace.store.read(|store| store.records_revision())?;
        let last_pass = *self.last_pass.lock();
        if !self.hurried.swap(false, Ordering::Relaxed) {
            let since = last_pass.map_or(Duration::MAX, |(_, ended)| ended.elapsed());
            if self.touched.swap(false, Ordering::Relaxed) {
                // Look again once the file has been quiet for a moment.
                *self.last_pass.lock() = Some((-1, Instant::now()));
                return Ok(Next::Idle(SETTLE));
            }
            if last_pass.is_some_and(|(written, _)| written == revision) && since < LOOK_AGAIN {
                return Ok(Next::Idle(LOOK_AGAIN - since));
            }
            if since < SETTLE || workspace.health.is_catching_up() {
                return Ok(Next::Idle(SETTLE));
            }
        }
        self.watch(workspace)?;
        let root = folder(workspace);
        let quiet = || self.files.lock().iter().all(|(place, settled)| stamp(&place.path(&root)) == settled.stamp);
        let written = if last_pass.is_some_and(|(written, _)| written == revision) && quiet() {
            revision
        } else {
            self.pass(workspace)?
        };
        *self.last_pass.lock() = Some((written, Instant::now()));
        Ok(Next::Idle(LOOK_AGAIN))
    }

    fn pending(&self, workspace: &Workspace) -> Result<u64> {
        let revision = workspace.store.read(|store| store.records_revision())?;
        let written = match *self.last_pass.lock() {
            Some((written, _)) => written,
            None => workspace.store.read(|store| store.mark(WRITTEN))?.unwrap_or(0),
        };
        Ok(u64::from(written != revision || self.touched.load(Ordering::Relaxed)))
    }

    fn hurry(&self) {
        self.hurried.store(true, Ordering::Relaxed);
    }
}

/// The revision of the records that the files show.
const WRITTEN: &str = "mirrored_revision";

/// Until a new database has its memories back, each entry would look like one that the user added.
fn is_being_refilled(workspace: &Workspace) -> Result<bool> {
    let store = &workspace.store;
    if store.read(|store| store.mark::<i64>(WRITTEN))?.is_some() || store.automatic_backups().is_empty() {
        return Ok(false);
    }
    Ok(!recovery::has_begun(workspace)?
        || store.read(|store| Ok(distil::position(store, workspace)?.unwrap_or(0) < store.last_turn_row()?))?)
}

impl Mirror {
    /// Brings the store and the files into agreement, and returns the revision of the records that they show.
    pub fn pass(&self, workspace: &Workspace) -> Result<i64> {
        let (root, mut files) = (folder(workspace), self.files.lock());
        let shelf = workspace.shelf()?;
        let mut projects: BTreeSet<Project> = workspace.store.read(|store| store.mirrored_projects())?;
        projects.extend(shelf.ledger.memories().iter().filter_map(|memory| memory.project.clone()));
        workspace.store.write(|store| store.set_mirrored_projects(&projects))?;
        for project in projects.into_iter().map(Some).chain([None]) {
            for &page in Page::ALL {
                files.entry(Place { project: project.clone(), page }).or_default();
            }
        }

        for (place, settled) in files.iter_mut() {
            if stamp(&place.path(&root)) != settled.stamp {
                *settled = take_in(workspace, place, &place.path(&root))?;
            }
        }

        let shelf = workspace.shelf()?;
        let mut shown: HashMap<Place, Vec<&Memory>> = HashMap::new();
        for memory in shelf.ledger.memories().iter().filter(|memory| memory.state != State::Archived) {
            shown.entry(Place::of(memory)).or_default().push(memory);
        }
        let unread = files.iter().filter(|(_, settled)| !settled.unread.is_empty()).map(|(place, _)| place);
        let in_use: BTreeSet<Option<Project>> =
            shown.keys().chain(unread).map(|place| place.project.clone()).chain([None]).collect();
        for (place, settled) in files.iter_mut() {
            let path = place.path(&root);
            if in_use.contains(&place.project) {
                write(workspace, place, &path, shown.get(place).map_or(&[], Vec::as_slice), settled)?;
            } else if settled.stamp.is_some() && stamp(&path) == settled.stamp {
                fs::remove_file(&path)?;
                _ = path.parent().map(fs::remove_dir);
                *settled = Settled::default();
            }
        }
        workspace.store.write(|store| {
            store.set_mirrored_projects(&in_use.into_iter().flatten().collect())?;
            store.set_mark(WRITTEN, shelf.revision)
        })?;
        Ok(shelf.revision)
    }

    /// Has the next pass read every file afresh, so that what it carries over is checked again.
    pub fn distrust(&self) {
        self.files.lock().values_mut().for_each(|settled| *settled = Settled::default());
    }

    fn watch(&self, workspace: &Workspace) -> Result<()> {
        let root = folder(workspace);
        let mut watcher = self.watcher.lock();
        if watcher.is_none() || !root.exists() {
            create_private_folder(&root)?;
            let (touched, bell) = (self.touched.clone(), workspace.store.changed.clone());
            let wake = move |_event| {
                touched.store(true, Ordering::Relaxed);
                bell.ring();
            };
            // Without a watcher, edits are only noticed later.
            *watcher = RecommendedWatcher::new(wake, notify::Config::default().with_event_kinds(EventKindMask::CORE))
                .and_then(|mut watcher| watcher.watch(&root, RecursiveMode::Recursive).map(|()| watcher))
                .ok();
        }
        Ok(())
    }
}

/// Stores the edits in one file.
fn take_in(workspace: &Workspace, place: &Place, path: &Path) -> Result<Settled> {
    let stamp = stamp(path);
    let Some((modified, bytes)) = stamp else { return Ok(Settled::default()) };
    ensure!(bytes <= LARGEST_FILE, "{} is over the limit of {} MiB", path.display(), LARGEST_FILE >> 20);
    let contents = match text::read_file(path) {
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            let problem = format!("{} is neither UTF-8 nor UTF-16, so it was set aside unread", path.display());
            workspace.health.problem(problem);
            workspace.store.set_aside(path, &format!("{}.md", place.page))?;
            return Ok(Settled::default());
        }
        other => other.with_context(|| format!("can't read {}", path.display()))?,
    };
    let (shelf, redactor, tombstones) = (workspace.shelf()?, workspace.redactor(), workspace.store.tombstones()?);
    let mut parsed = page::parse(&contents);
    let saved = Timestamp::try_from(modified).unwrap_or(Timestamp::MIN);
    parsed.items.retain(|item| {
        item.id().and_then(|id| shelf.ledger.memory(id)).is_some()
            || !tombstones.mention(&item.raw, place.project.as_ref(), saved)
    });

    let base = parsed
        .revision
        .map(|revision| workspace.store.read(|store| store.mirrored(place.key(), revision)))
        .transpose()?
        .flatten();
    let is_ours = base.is_some();
    let reading = Reading { place, parsed: &parsed, base, shelf: &shelf, redactor: &redactor, tombstones: &tombstones };
    let mut edits = reading.edits()?;
    edits.records.claims.retain(|claim| !tombstones.claims().contains(&claim.id));
    let changes = is_new(&edits.records, &shelf);
    if changes {
        workspace.store.write_durably(|store| store.add_records(&edits.records))?;
    }

    let mut unread = Vec::new();
    for (index, why) in &edits.unread {
        let item = &parsed.items[*index];
        let moved = if item.set_apart { "" } else { "; it is kept at the top of the file" };
        workspace.health.problem(format!("{}, line {}: {why}{moved}", path.display(), item.line));
        unread.push((item.id(), redactor.redact(&item.raw).to_string()));
    }
    let body = contents.split_once('\n').filter(|_| is_ours && !changes).map(|(_header, body)| Id::of([body]));
    Ok(Settled { stamp, body, unread })
}

fn is_new(records: &Records, shelf: &Shelf) -> bool {
    records.claims.iter().any(|claim| shelf.ledger.memory(claim.id).is_none())
        || records.actions.iter().any(|action| shelf.records.actions.iter().all(|known| known.id != action.id))
}

fn write(workspace: &Workspace, place: &Place, path: &Path, memories: &[&Memory], settled: &mut Settled) -> Result<()> {
    let (about, unread): (Vec<Option<Id>>, Vec<String>) = settled.unread.iter().cloned().unzip();
    let understood: Vec<&Memory> =
        memories.iter().copied().filter(|memory| !about.contains(&Some(memory.id))).collect();
    let body = page::body(place.page, place.project.as_ref(), &understood, &unread);
    if settled.body == Some(Id::of([&body])) {
        return Ok(());
    }
    let entries = memories.iter().map(|memory| (memory.id, page::written(memory))).collect();
    let revision = workspace.store.write_durably(|store| store.add_mirror_revision(place.key(), &entries))?;
    create_private_folder(path.parent().unwrap_or(path))?;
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
