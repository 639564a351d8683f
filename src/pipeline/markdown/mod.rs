//! Mirrors memories as Markdown files, and takes in what the user changes there.
//!
//! Each pass first reads the edits out of every file that has changed, and only then writes files, so an edit is
//! in the store before its file is replaced. Lines that can't be understood are carried over.

mod edits;
mod file;
mod page;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use walkdir::WalkDir;

use self::file::{Settled, stamp};
use self::page::Page;
use super::maintain::recovery;
use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::base::files::{DRAFT_PREFIX, create_private_folder};
use crate::base::health::Task;
use crate::base::id::Id;
use crate::domain::memory::Memory;
use crate::domain::project::Project;
use crate::language::text;
use crate::pipeline::distil;
use crate::pipeline::stage::{Next, Phase, Stage};

/// Gives an editor time to finish saving, and limits the writes while memories change quickly.
const DEBOUNCE: Duration = Duration::from_millis(300);

/// The polling interval, for file systems that send no events.
const POLL_INTERVAL: Duration = Duration::from_secs(20);

/// The most unreadable lines of a file, and the most ignored files, that `status` names.
const MAX_NAMED: usize = 5;

pub fn folder(app: &App) -> PathBuf {
    app.paths.data.join("memories")
}

/// Identifies one Markdown file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct FileScope {
    project: Option<Project>,
    page: Page,
}

impl FileScope {
    fn holds(&self, memory: &Memory) -> bool {
        memory.project == self.project && Page::of(memory.kind, memory.project.as_ref()) == self.page
    }

    fn key(&self) -> Id {
        Id::of([self.project.as_ref().map_or("", Project::as_str), self.page.name()])
    }

    fn path(&self, root: &Path) -> PathBuf {
        let folder = self.project.as_ref().map_or(root.to_owned(), |project| {
            let name = project.short_name().replace(|character: char| !character.is_alphanumeric(), "-");
            // The hash keeps apart two projects with the same short name.
            root.join("projects").join(format!(
                "{}-{}",
                name.chars().take(48).collect::<String>(),
                Id::of([project.as_str()]).short()
            ))
        });
        folder.join(format!("{}.md", self.page))
    }
}

#[derive(Default)]
pub struct Mirror {
    /// The files as the last pass left them.
    files: Mutex<HashMap<FileScope, Settled>>,
    /// The revision of the records that the last pass wrote, and when it ended.
    last_pass: Mutex<Option<(i64, Instant)>>,
    touched: Arc<AtomicBool>,
    hurried: AtomicBool,
    watcher: Mutex<Option<RecommendedWatcher>>,
}

impl Stage for Mirror {
    fn task(&self) -> Task {
        Task::Markdown
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn step(&self, app: &App) -> Result<Next> {
        let revision = app.store.read(|store| store.records_revision())?;
        let last_pass = *self.last_pass.lock();
        if !self.hurried.swap(false, Ordering::Relaxed) {
            let since = last_pass.map_or(Duration::MAX, |(_, ended)| ended.elapsed());
            if self.touched.swap(false, Ordering::Relaxed) {
                // Look again once the file has been quiet for a moment.
                *self.last_pass.lock() = Some((-1, Instant::now()));
                return Ok(Next::Idle(DEBOUNCE));
            }
            if last_pass.is_some_and(|(written, _)| written == revision) && since < POLL_INTERVAL {
                return Ok(Next::Idle(POLL_INTERVAL - since));
            }
            if since < DEBOUNCE || app.health.is_catching_up() {
                return Ok(Next::Idle(DEBOUNCE));
            }
        }
        let root = folder(app);
        let quiet = || self.files.lock().iter().all(|(place, settled)| stamp(&place.path(&root)) == settled.stamp);
        // Conversations in a new project change no record, but the project needs its folder.
        let has_all_folders = app.store.read(|store| {
            let mirrored = store.mirrored_projects()?;
            Ok(store.projects()?.iter().all(|project| mirrored.contains(project)))
        })?;
        let written = if last_pass.is_some_and(|(written, _)| written == revision) && has_all_folders && quiet() {
            Some(revision)
        } else {
            self.pass(app).inspect_err(|_| *self.last_pass.lock() = Some((-1, Instant::now())))?
        };
        let Some(written) = written else { return Ok(Next::Idle(DEBOUNCE)) };
        *self.last_pass.lock() = Some((written, Instant::now()));
        Ok(Next::Idle(POLL_INTERVAL))
    }

    fn pending(&self, app: &App) -> Result<u64> {
        let revision = app.store.read(|store| store.records_revision())?;
        let written = match *self.last_pass.lock() {
            Some((written, _)) => written,
            None => app.store.read(|store| store.meta(WRITTEN))?.unwrap_or(0),
        };
        Ok(u64::from(written != revision || self.touched.load(Ordering::Relaxed)))
    }

    fn run_soon(&self) {
        self.hurried.store(true, Ordering::Relaxed);
    }
}

/// The revision of the records that the files show.
const WRITTEN: &str = "mirrored_revision";

/// Whether the files are from a database that was lost, and this one has yet to distil the same turns. Until then
/// their entries would all look like new ones.
pub fn awaits_history(app: &App) -> Result<bool> {
    if app.store.read(|store| store.meta::<i64>(WRITTEN))?.is_some() || !folder(app).exists() {
        return Ok(false);
    }
    Ok(!recovery::has_begun(app)?
        || app.health.is_catching_up()
        || app.store.read(|store| Ok(distil::position(store, app)?.unwrap_or(0) < store.last_turn_row()?))?)
}

impl Mirror {
    /// Brings the store and the files into agreement, and returns the revision of the records that they show, or
    /// `None` if that has to wait. A file that fails is left as it is, and its error is returned once the others are done.
    pub fn pass(&self, app: &App) -> Result<Option<i64>> {
        if awaits_history(app)? {
            return Ok(None);
        }
        self.watch(app)?;
        let (root, mut files) = (folder(app), self.files.lock());
        let mut known: BTreeSet<Project> = app.store.read(|store| store.projects())?.into_iter().collect();
        known.extend(app.snapshot()?.ledger.projects().cloned());
        let mut mirrored = app.store.read(|store| store.mirrored_projects())?;
        if app.store.read(|store| store.meta::<i64>(WRITTEN))?.is_none() {
            mirrored.extend(projects_with_files(&root));
        }
        if !known.is_subset(&mirrored) {
            app.store.write(|store| store.set_mirrored_projects(&(&known | &mirrored)))?;
        }
        for project in known.union(&mirrored).cloned().map(Some).chain([None]) {
            for &page in Page::ALL {
                files.entry(FileScope { project: project.clone(), page }).or_default();
            }
        }

        let mut failures = HashMap::new();
        for (place, settled) in files.iter_mut().filter(|(place, settled)| stamp(&place.path(&root)) != settled.stamp) {
            match file::take_in_edits(app, place, &place.path(&root)) {
                Ok(read) => *settled = read,
                Err(error) => _ = failures.insert(place.clone(), error),
            }
        }
        let snapshot = app.snapshot()?;
        write_all(app, &snapshot, &mut files, &known, &mut failures);

        let mut problems: Vec<String> =
            files.iter().flat_map(|(place, settled)| settled.problems(place.path(&root)).take(MAX_NAMED)).collect();
        problems.sort();
        problems.extend(misplaced(&root, &files).take(MAX_NAMED));
        problems.extend(failures.values().map(|error| format!("{error:#}")).take(MAX_NAMED));
        app.store.write(|store| {
            store.set_mirrored_projects(&files.keys().filter_map(|place| place.project.clone()).collect())?;
            store.set_problems(self.task().name(), problems)?;
            if failures.is_empty() { store.set_meta(WRITTEN, snapshot.revision) } else { Ok(()) }
        })?;
        failures.into_values().next().map_or(Ok(Some(snapshot.revision)), Err)
    }

    /// The files in the Markdown folder that memtail neither reads nor writes, such as an editor's backups.
    pub fn unmanaged_files(&self, app: &App) -> Vec<PathBuf> {
        unmanaged_files(&folder(app), &self.files.lock()).collect()
    }

    /// Makes the next pass read again each file with carried-over lines, so that those are checked again.
    pub fn recheck_unread_lines(&self) {
        let mut files = self.files.lock();
        files.values_mut().filter(|settled| !settled.unread.is_empty()).for_each(|it| *it = Settled::default());
    }

    fn watch(&self, app: &App) -> Result<()> {
        let root = folder(app);
        let mut watcher = self.watcher.lock();
        if watcher.is_none() || !root.exists() {
            create_private_folder(&root)?;
            let (touched, notifier) = (self.touched.clone(), app.store.changed.clone());
            let wake = move |_event| {
                touched.store(true, Ordering::Relaxed);
                notifier.notify();
            };
            // Without a watcher, edits are only noticed later.
            *watcher = RecommendedWatcher::new(wake, notify::Config::default().with_event_kinds(EventKindMask::CORE))
                .and_then(|mut watcher| watcher.watch(&root, RecursiveMode::Recursive).map(|()| watcher))
                .ok();
        }
        Ok(())
    }
}

/// Writes every file that needs it. A project gets its four files once it has a memory, or the user has created one of
/// them. Until then its folder is empty, and once it is no longer `known` the folder is deleted.
fn write_all(
    app: &App,
    snapshot: &Snapshot,
    files: &mut HashMap<FileScope, Settled>,
    known: &BTreeSet<Project>,
    failures: &mut HashMap<FileScope, anyhow::Error>,
) {
    let ledger = &snapshot.ledger;
    let shown = |project: Option<&Project>| {
        ledger.entries_of(project).map(|it| &it.memory).filter(|memory| !memory.state.is_put_away())
    };
    let is_known = |place: &FileScope| place.project.as_ref().is_some_and(|project| known.contains(project));
    let begun = files
        .iter()
        .filter(|(place, settled)| !settled.unread.is_empty() || (settled.stamp.is_some() && is_known(place)));
    let in_use = begun.map(|(place, _)| place).chain(failures.keys()).map(|place| place.project.clone());
    let with_memories = ledger.projects().filter(|&project| shown(Some(project)).next().is_some()).cloned();
    let in_use: BTreeSet<Option<Project>> = in_use.chain(with_memories.map(Some)).chain([None]).collect();
    let root = folder(app);
    files.retain(|place, settled| {
        let path = place.path(&root);
        let version = Some(ledger.version_of(place.project.as_ref()));
        let outcome = if failures.contains_key(place) || in_use.contains(&place.project) && settled.version == version {
            Ok(())
        } else if in_use.contains(&place.project) {
            let memories: Vec<&Memory> = shown(place.project.as_ref()).filter(|memory| place.holds(memory)).collect();
            file::write(app, place, &path, &memories, settled).map(|()| settled.version = version)
        } else if is_known(place) {
            path.parent().filter(|folder| !folder.exists()).map_or(Ok(()), create_private_folder)
        } else {
            match file::delete(&path, settled) {
                Ok(()) => return false,
                failed => failed,
            }
        };
        failures.extend(outcome.err().map(|error| (place.clone(), error)));
        true
    });
}

/// After the database was lost, a project that had no conversation is known only from its files.
fn projects_with_files(root: &Path) -> impl Iterator<Item = Project> {
    WalkDir::new(root.join("projects")).min_depth(2).max_depth(2).into_iter().flatten().filter_map(move |file| {
        let page = Page::ALL.iter().find(|page| file.path().file_stem() == Some(page.name().as_ref()))?;
        let place = FileScope { project: page::project_in_heading(&text::read_file(file.path()).ok()?), page: *page };
        (place.path(root) == file.path()).then_some(place.project?)
    })
}

fn unmanaged_files(root: &Path, files: &HashMap<FileScope, Settled>) -> impl Iterator<Item = PathBuf> + use<> {
    let ours: HashSet<PathBuf> = files.keys().map(|place| place.path(root)).collect();
    let found = WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX));
    // A hidden folder, such as `.git`, is named as a whole.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let named = found.flatten().filter(move |entry| {
        let within = entry.path().ancestors().skip(1).take(entry.depth().saturating_sub(1)).any(is_hidden);
        entry.depth() > 0 && !within && (!entry.file_type().is_dir() || is_hidden(entry.path()))
    });
    named.map(walkdir::DirEntry::into_path).filter(move |path| !ours.contains(path))
}

/// A problem for each Markdown file that is in the folder but is not read.
fn misplaced(root: &Path, files: &HashMap<FileScope, Settled>) -> impl Iterator<Item = String> {
    unmanaged_files(root, files).filter(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("md"))).map(|path| {
        format!(
            "{} is not read: entries go in profiles.md, projects.md, decisions.md or rules.md, in a folder that memtail made",
            path.display()
        )
    })
}
