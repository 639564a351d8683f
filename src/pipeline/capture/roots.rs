//! The folders that are read, and finding the files in them that have changed.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::files::{is_named_json, is_skipped, lower_name};
use crate::app::App;
use crate::base::files::stamp;
use crate::base::id::Id;
use crate::config::Excluded;
use crate::config::Paths;
use crate::pipeline::formats::{Format, client_folders};

/// The suffixes of files that a browser or an editor is still writing.
const DRAFTS: [&str; 6] = [".part", ".crdownload", ".download", ".tmp", ".swp", "~"];

/// A folder or file that exists, by its real path.
#[derive(Clone, Debug)]
pub struct Root {
    pub path: PathBuf,
    pub is_folder: bool,
    kind: RootKind,
    /// Tells a folder from a later one of the same name.
    identity: Option<(u64, Option<SystemTime>)>,
}

#[derive(Clone, Copy, Debug)]
enum RootKind {
    Client(&'static Format),
    Watched,
    Inbox,
}

/// A file with something to read.
pub struct Changed {
    pub path: PathBuf,
    pub format: Option<&'static Format>,
    pub stamp: Id,
    pub size: u64,
    pub modified: i64,
}

#[derive(Default)]
pub struct Scan {
    pub changed: Vec<Changed>,
    /// Files that have a cursor, and no longer exist.
    pub gone: Vec<PathBuf>,
    /// The most recently modified files, whether or not they have been read since.
    pub latest: Vec<(i64, PathBuf)>,
}

/// The folder that exports can be dropped into. Its files are the user's own, and are never changed.
pub fn inbox(paths: &Paths) -> PathBuf {
    paths.data.join("inbox")
}

/// Those of the clients' folders, the watched paths and the inbox that exist now.
pub fn existing(app: &App, watched: &[PathBuf]) -> Vec<Root> {
    let (config, paths) = (app.config(), &app.paths);
    let clients = if config.sources.discover { client_folders(paths) } else { Vec::new() };
    // Skip a second-hand file beside excluded transcripts: it would reveal them once the client has deleted them.
    let is_beside_excluded = |file: &Path| {
        file.parent().is_some_and(|folder| config.sources.exclude.iter().any(|it| it.0.starts_with(folder)))
    };
    let clients = clients.into_iter().filter(|(format, path)| !(format.is_second_hand && is_beside_excluded(path)));
    let clients = clients.map(|(format, path)| (path, RootKind::Client(format)));
    let watched = config
        .sources
        .watch
        .iter()
        .map(|folder| &folder.0)
        .chain(watched)
        .map(|path| (path.clone(), RootKind::Watched));
    let mut roots: Vec<Root> = Vec::new();
    for (path, kind) in clients.chain([(inbox(paths), RootKind::Inbox)]).chain(watched) {
        if let Ok(root) = Root::new(&path, kind)
            && roots.iter().all(|known| known.path != root.path)
        {
            roots.push(root);
        }
    }
    roots
}

/// The root that a path is read as part of: a client's if any holds it, since that knows its format.
pub fn holding<'a>(roots: &'a [Root], path: &Path) -> Option<&'a Root> {
    let holders = roots.iter().filter(|root| path.starts_with(&root.path));
    holders.max_by_key(|root| (matches!(root.kind, RootKind::Client(_)), root.path.as_os_str().len()))
}

impl PartialEq for Root {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path && self.identity == other.identity
    }
}

impl Root {
    pub fn watched(path: &Path) -> io::Result<Self> {
        Self::new(path, RootKind::Watched)
    }

    fn new(path: &Path, kind: RootKind) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        let identity = metadata.is_dir().then(|| (metadata.ino(), metadata.created().ok()));
        Ok(Self { path: fs::canonicalize(path)?, is_folder: metadata.is_dir(), kind, identity })
    }

    pub fn format(&self) -> Option<&'static Format> {
        if let RootKind::Client(format) = self.kind { Some(format) } else { None }
    }

    /// The chat files at or below `start`. Links are not followed, so none can lead in circles or out of the root.
    pub fn files<'a>(&'a self, start: &Path, app: &'a App) -> impl Iterator<Item = (PathBuf, Metadata)> + 'a {
        let excluded = Excluded::of(&app.config());
        let is_open = move |path: &Path| {
            let name = path.file_name().unwrap_or_default();
            let is_hidden =
                self.format().is_none() && name.as_encoded_bytes().starts_with(b".") && !Format::is_markdown_chat(path);
            let is_shut =
                is_hidden || self.is_another_programs(path) || is_skipped(name) || path.as_os_str() == app.paths.data;
            !excluded.holds(path) && (path.as_os_str() == self.path || !is_shut)
        };
        let is_reachable = start.ancestors().take_while(|above| above.starts_with(&self.path)).all(&is_open);
        let walk = WalkDir::new(start).follow_root_links(false).into_iter();
        walk.filter_entry(move |entry| is_reachable && is_open(entry.path())).filter_map(move |entry| {
            let entry = entry.inspect_err(|error| {
                if let Some(cause) = error.io_error() {
                    report_unreadable(error.path().unwrap_or(&self.path), cause, app);
                }
            });
            self.chat_file(entry.ok()?, app)
        })
    }

    /// Whether the root has so many unrelated files that watching it costs more than scanning it.
    pub fn is_crowded(&self) -> bool {
        self.format().is_some_and(|format| format.only_subfolder.is_some())
    }

    fn is_another_programs(&self, path: &Path) -> bool {
        let only = self.format().and_then(|format| format.only_subfolder);
        only.is_some_and(|only| path.ancestors().nth(2) == Some(&self.path) && !path.ends_with(only))
    }

    fn chat_file(&self, entry: DirEntry, app: &App) -> Option<(PathBuf, Metadata)> {
        let (kind, path) = (entry.file_type(), entry.path());
        if kind.is_file() && self.accepts(path) {
            let metadata = fs::symlink_metadata(path).inspect_err(|cause| report_unreadable(path, cause, app)).ok()?;
            return Some((entry.into_path(), metadata));
        }
        let leads_out = || fs::canonicalize(path).is_ok_and(|real| real.is_dir() && !real.starts_with(&self.path));
        if kind.is_symlink() && (self.accepts(path) || leads_out()) {
            app.health.problem(format!("{} is a link, which isn't followed; watch its target", path.display()));
        } else if !kind.is_dir() && !kind.is_file() && self.accepts(path) {
            app.health.problem(format!("{} is not a regular file, so it isn't read", path.display()));
        }
        None
    }

    pub fn accepts(&self, file: &Path) -> bool {
        if let RootKind::Client(format) = self.kind {
            return (format.is_transcript)(file);
        }
        let name = lower_name(file);
        // Try every file in the inbox, so that `status` can at least say that it is no chat history.
        let is_dropped = matches!(self.kind, RootKind::Inbox) && file.parent() == Some(&self.path);
        let is_chat = is_dropped || is_named_json(file) || name.ends_with(".zip") || Format::is_markdown_chat(file);
        !self.is_folder || (is_chat && !DRAFTS.iter().any(|ending| name.ends_with(ending)))
    }
}

fn report_unreadable(path: &Path, cause: &io::Error, app: &App) {
    if !matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
        app.health.problem(format!("can't read {}: {cause}", path.display()));
    }
}

impl Scan {
    /// How many of the most recently modified files are remembered.
    pub const LATEST: usize = 12;

    /// Adds what has changed at or below a path.
    pub fn look(&mut self, path: &Path, roots: &[Root], app: &App) -> Result<()> {
        let Some(root) = holding(roots, path) else { return Ok(()) };
        let mut stamps = app.store.read(|store| store.stamps(path))?;
        let is_overlapped = roots.iter().any(|other| other != root && other.path.starts_with(path));
        for (file, metadata) in root.files(path, app).take_while(|_| !app.is_stopping()) {
            let known = stamps.remove(file.as_os_str()).flatten();
            if is_overlapped && holding(roots, &file) != Some(root) {
                continue;
            }
            let (stamp, modified) = (stamp(&metadata), metadata.mtime());
            let rank = self.latest.partition_point(|&(later, _)| later >= modified);
            if rank < Self::LATEST {
                self.latest.insert(rank, (modified, file.clone()));
                self.latest.truncate(Self::LATEST);
            }
            if known != Some(stamp) {
                self.changed.push(Changed { path: file, format: root.format(), stamp, size: metadata.len(), modified });
            }
        }
        // A folder that can't be listed is no deletion, so each file is asked for by name.
        self.gone.extend(stamps.into_keys().map(PathBuf::from).filter(|file| matches!(file.try_exists(), Ok(false))));
        Ok(())
    }
}
