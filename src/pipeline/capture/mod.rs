//! The first stage: from chat files to turns.
//!
//! The [`scout`] finds files that have changed, the [`backlog`] has a portion of each read, the [`Gate`] decides
//! what may be kept, and one transaction stores those turns with their files' cursors. Only a file that is
//! deleted or cut short before it is read loses turns.

mod backlog;
mod events;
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
use self::events::Alerts;
pub use self::import::{Imported, import};
pub use self::preview::histories;
pub use self::report::{Sources, inbox_file_count};
use self::roots::Survey;
pub use self::roots::inbox;
use self::scanner::{Orders, Scout};
use crate::app::Workspace;
use crate::base::notifier::Bell;
use crate::pipeline::stage::{Next, Phase, Stage};

#[derive(Default)]
pub struct Capture {
    watched: Mutex<Vec<PathBuf>>,
    listens: AtomicBool,
    has_stepped: AtomicBool,
    alerts: Arc<Alerts>,
    scout: Mutex<Scout>,
    /// `None` before the first step, and after one that failed.
    backlog: Mutex<Option<Backlog>>,
}

impl Capture {
    /// Has file events wake the stage. Call it before the first step.
    pub fn listen(&self) {
        self.listens.store(true, Relaxed);
        self.hurry();
    }

    /// Adds files or folders, by absolute path. They need not exist yet.
    pub fn watch(&self, paths: &[PathBuf]) {
        self.watched.lock().extend_from_slice(paths);
        self.hurry();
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

    /// Goes on from the stored cursors. Call it, with the stages held, after dropping or replacing those.
    pub fn start_over(&self) {
        *self.backlog.lock() = None;
        self.hurry();
    }

    pub fn sources(&self, workspace: &Workspace) -> Result<Sources> {
        let watched = self.watched.lock().clone();
        Sources::of(&roots::existing(workspace, &watched), workspace)
    }
}

impl Stage for Capture {
    fn name(&self) -> &'static str {
        "capture"
    }

    fn phase(&self) -> Phase {
        Phase::Capture
    }

    fn step(&self, workspace: &Workspace) -> Result<Next> {
        self.has_stepped.store(true, Relaxed);
        // Taken out, so that a step which fails leaves no position behind that the store doesn't have.
        let backlog = self.backlog.lock().take();
        let (paths, everything) = {
            let mut wanted = self.alerts.wanted.lock();
            let everything = take(&mut wanted.everything) || backlog.is_none();
            wanted.backlog = wanted.backlog.max(u64::from(everything || !wanted.paths.is_empty()));
            (take(&mut wanted.paths), everything)
        };
        let mut backlog = backlog.unwrap_or_default();
        backlog.hasten(&paths);

        let (watched, mut scout) = (self.watched.lock().clone(), self.scout.lock());
        let alerts = self.listens.load(Relaxed).then_some(&self.alerts);
        let Survey { changed, gone, .. } =
            scout.survey(Orders { paths, everything, watched: &watched, alerts }, workspace)?;
        if !gone.is_empty() {
            workspace.store.write(|store| gone.iter().try_for_each(|file| store.drop_cursor(file)))?;
        }
        backlog.add(changed);
        self.alerts.wanted.lock().backlog = backlog.len() as u64;
        let look_again = backlog.read_batch(workspace)?;

        let is_done = backlog.len() == 0 && look_again.is_empty();
        let mut wanted = self.alerts.wanted.lock();
        wanted.paths.extend(look_again);
        wanted.backlog = backlog.len() as u64;
        *self.backlog.lock() = Some(backlog);
        Ok(if is_done { Next::Idle(scout.rest()) } else { Next::More })
    }

    /// In files.
    fn pending(&self, workspace: &Workspace) -> Result<u64> {
        if self.listens.load(Relaxed) || self.has_stepped.load(Relaxed) {
            let wanted = self.alerts.wanted.lock();
            return Ok(wanted.backlog + u64::from(wanted.everything || !wanted.paths.is_empty()));
        }
        let (roots, mut survey) = (roots::existing(workspace, &[]), Survey::default());
        roots.iter().try_for_each(|root| survey.look(&root.path, &roots, workspace))?;
        Ok(survey.changed.len() as u64)
    }

    fn hurry(&self) {
        self.alerts.look_everywhere();
    }

    fn bell<'a>(&'a self, _: &'a Workspace) -> &'a Bell {
        &self.alerts.bell
    }
}
