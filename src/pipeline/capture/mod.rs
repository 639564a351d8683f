//! The first stage: from chat files to turns.
//!
//! The [`scanner`] finds files that have changed, the [`backlog`] has a portion of each read, the [`Gate`] decides
//! what may be kept, and one transaction stores those turns with their files' cursors. Only a file that is
//! deleted or cut short before it is read loses turns.

mod backlog;
mod database;
mod dating;
mod events;
mod files;
mod import;
mod preview;
mod reading;
mod report;
mod roots;
mod scanner;
mod unpack;

use std::mem::take;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use parking_lot::Mutex;

use self::backlog::Backlog;
use self::events::FsEvents;
pub use self::import::{Imported, import};
pub use self::preview::histories;
pub use self::report::{Sources, inbox_file_count};
use self::roots::Scan;
pub use self::roots::inbox;
use self::scanner::{ScanRequest, Scanner};
use crate::app::App;
use crate::base::health::Task;
use crate::base::notifier::Notifier;
use crate::pipeline::stage::{Next, Phase, Stage};

#[derive(Default)]
pub struct Capture {
    watched: Mutex<Vec<PathBuf>>,
    listens: AtomicBool,
    has_stepped: AtomicBool,
    events: Arc<FsEvents>,
    scanner: Mutex<Scanner>,
    /// `None` before the first step, and after one that failed.
    backlog: Mutex<Option<Backlog>>,
}

impl Capture {
    /// Makes file events wake the stage. Call it before the first step.
    pub fn listen(&self) {
        self.listens.store(true, Relaxed);
        self.run_soon();
    }

    /// Adds files or folders, by absolute path. They need not exist yet.
    pub fn watch(&self, paths: &[PathBuf]) {
        self.watched.lock().extend_from_slice(paths);
        self.run_soon();
    }

    /// Undoes one call of [`Capture::watch`].
    pub fn unwatch(&self, paths: &[PathBuf]) {
        let mut watched = self.watched.lock();
        for path in paths {
            if let Some(place) = watched.iter().rposition(|known| known == path) {
                watched.remove(place);
            }
        }
    }

    /// Restarts from the stored cursors. Call it, with the stages paused, after dropping or replacing those.
    pub fn start_over(&self) {
        *self.backlog.lock() = None;
        self.run_soon();
    }

    pub fn sources(&self, app: &App) -> Result<Sources> {
        let watched = self.watched.lock().clone();
        Sources::of(&roots::existing(app, &watched), app)
    }
}

impl Stage for Capture {
    fn task(&self) -> Task {
        Task::Capture
    }

    fn phase(&self) -> Phase {
        Phase::Capture
    }

    fn step(&self, app: &App) -> Result<Next> {
        self.has_stepped.store(true, Relaxed);
        // Take the backlog out, so that a failed step leaves no position in memory that the store doesn't have.
        let backlog = self.backlog.lock().take();
        let (paths, everything) = {
            let mut wanted = self.events.wanted.lock();
            let everything = take(&mut wanted.everything) || backlog.is_none();
            wanted.backlog = wanted.backlog.max(u64::from(everything || !wanted.paths.is_empty()));
            (take(&mut wanted.paths), everything)
        };
        let mut backlog = backlog.unwrap_or_default();
        backlog.hasten(&paths);

        let (watched, mut scanner) = (self.watched.lock().clone(), self.scanner.lock());
        let events = self.listens.load(Relaxed).then_some(&self.events);
        let Scan { changed, gone, .. } =
            scanner.scan(ScanRequest { paths, everything, watched: &watched, events }, app)?;
        if !gone.is_empty() {
            app.store.write(|store| gone.iter().try_for_each(|file| store.drop_cursor(file)))?;
        }
        backlog.add(changed, events.is_some() && !everything);
        self.events.wanted.lock().backlog = backlog.len() as u64;
        let look_again = backlog.read_batch(app).inspect_err(|_| app.withheld.clear())?;

        let is_done = backlog.len() == 0 && look_again.is_empty();
        let mut wanted = self.events.wanted.lock();
        wanted.paths.extend(look_again);
        wanted.backlog = backlog.len() as u64;
        *self.backlog.lock() = Some(backlog);
        Ok(if is_done { Next::Idle(scanner.rest()) } else { Next::More })
    }

    /// The number of files to read.
    fn pending(&self, app: &App) -> Result<u64> {
        if self.listens.load(Relaxed) || self.has_stepped.load(Relaxed) {
            let wanted = self.events.wanted.lock();
            return Ok(wanted.backlog + u64::from(wanted.everything || !wanted.paths.is_empty()));
        }
        let (roots, mut scan) = (roots::existing(app, &[]), Scan::default());
        roots.iter().try_for_each(|root| scan.look(&root.path, &roots, app))?;
        Ok(scan.changed.len() as u64)
    }

    fn run_soon(&self) {
        self.events.look_everywhere();
    }

    fn notifier<'a>(&'a self, _: &'a App) -> &'a Notifier {
        &self.events.notifier
    }
}
