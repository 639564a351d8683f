//! File events. They only say where to look: what has changed is always found out from the files.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use notify::event::ModifyKind;
use notify::{Config, ErrorKind, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

use super::roots::Root;
use crate::base::notifier::Notifier;

/// Past this many changed paths, scanning everything is cheaper.
const MAX_PATHS: usize = 2000;

/// Shared with the watcher's thread.
#[derive(Default)]
pub struct FsEvents {
    pub wanted: Mutex<Wanted>,
    pub notifier: Notifier,
}

#[derive(Default)]
pub struct Wanted {
    pub paths: HashSet<PathBuf>,
    pub everything: bool,
    /// How many files are queued or being read. It is under the same lock, so that `pending` never misses work.
    pub backlog: u64,
}

impl FsEvents {
    pub fn look_everywhere(&self) {
        self.wanted.lock().everything = true;
        self.notifier.notify();
    }

    fn hear(&self, event: notify::Result<Event>) {
        let mut wanted = self.wanted.lock();
        match event {
            Ok(event) if !event.need_rescan() && wanted.paths.len() < MAX_PATHS => wanted.paths.extend(event.paths),
            _overflow_or_error => wanted.everything = true,
        }
        drop(wanted);
        self.notifier.notify();
    }

    /// Listens to a root until the watcher is dropped.
    pub fn listen(self: &Arc<Self>, root: &Root) -> Result<RecommendedWatcher, String> {
        let (events, own) = (self.clone(), root.clone());
        let hear = move |event: notify::Result<Event>| {
            if event.as_ref().map_or(true, |event| concerns(event, &own)) {
                events.hear(event);
            }
        };
        // By default, our own reads would be events too.
        let config = Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        // A file is watched through its folder, since saving it may put another in its place.
        let (path, mode) = match root.path.parent() {
            Some(folder) if !root.is_folder => (folder, RecursiveMode::NonRecursive),
            _ => (root.path.as_path(), RecursiveMode::Recursive),
        };
        let watcher =
            RecommendedWatcher::new(hear, config).and_then(|mut watcher| watcher.watch(path, mode).map(|()| watcher));
        watcher.map_err(|error| match &error.kind {
            ErrorKind::MaxFilesWatch => "raise the sysctl fs.inotify.max_user_watches".to_owned(),
            ErrorKind::Io(cause) if cause.raw_os_error() == Some(libc::EMFILE) => {
                "raise the sysctl fs.inotify.max_user_instances".to_owned()
            }
            _ => error.to_string(),
        })
    }
}

/// Whether an event matters. Writes to other files, such as a download, would keep the stage awake for nothing.
fn concerns(event: &Event, root: &Root) -> bool {
    let is_write = matches!(event.kind, EventKind::Modify(ModifyKind::Data(_)));
    let is_ours = |path: &PathBuf| path.starts_with(&root.path) && (!is_write || root.accepts(path));
    event.need_rescan() || event.paths.iter().any(is_ours)
}
