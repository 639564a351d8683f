//! Decides where to scan and when: where events point, at the most recent files every tick, and everywhere now and
//! then.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use notify::RecommendedWatcher;

use super::events::FsEvents;
use super::roots::{self, Root, Scan};
use crate::app::App;
use crate::base::files::create_private_folder;

/// How often to check for new roots and recently modified files, which serves file systems that send no events.
const TICK: Duration = Duration::from_secs(3);

/// A new folder's first file can come before the folder is watched, so it is looked at again after this.
const SECOND_LOOK: Duration = Duration::from_millis(50);

/// The pause after a full scan, as a multiple of the time that it took: 0.025% of a core, or 0.2% without events.
const REST_WITH_EVENTS: u32 = 4000;
const REST_WITHOUT_EVENTS: u32 = 500;
const MIN_REST: Duration = Duration::from_secs(3);
const MAX_REST: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Scanner {
    roots: Vec<Root>,
    /// In the order of `roots`.
    watchers: Vec<Option<RecommendedWatcher>>,
    active: Vec<PathBuf>,
    new_folders: Vec<PathBuf>,
    next_tick: Option<Instant>,
    next_sweep: Option<Instant>,
}

/// What the scanner is asked to do.
pub struct ScanRequest<'a> {
    pub paths: HashSet<PathBuf>,
    pub everything: bool,
    pub watched: &'a [PathBuf],
    /// Where file events go, if they are wanted.
    pub events: Option<&'a Arc<FsEvents>>,
}

impl Scanner {
    pub fn scan(&mut self, request: ScanRequest, app: &App) -> Result<Scan> {
        let ScanRequest { mut paths, everything, watched, events } = request;
        let now = Instant::now();
        let is_due = |time: Option<Instant>| time.is_none_or(|time| time <= now);
        // A root that was removed or replaced has lost its watch.
        let lost: Vec<PathBuf> = self
            .roots
            .iter()
            .filter(|root| root.is_folder && paths.contains(&root.path))
            .map(|root| root.path.clone())
            .collect();
        let is_tick = everything || !lost.is_empty() || is_due(self.next_tick);
        let new_folders: Vec<PathBuf> = paths.iter().filter(|path| path.is_dir()).cloned().collect();
        if is_tick {
            self.next_tick = Some(now + TICK);
            paths.extend(self.update_roots(watched, &lost, events, app));
            paths.extend(self.active.iter().cloned().chain(self.new_folders.drain(..)));
        }
        if !new_folders.is_empty() {
            self.new_folders.extend(new_folders);
            self.next_tick = self.next_tick.min(Some(now + SECOND_LOOK));
        }

        let mut scan = Scan::default();
        if everything || (is_tick && is_due(self.next_sweep)) {
            let start = Instant::now();
            self.roots.iter().try_for_each(|root| scan.look(&root.path, &self.roots, app))?;
            let share = if self.watchers.iter().all(Option::is_some) { REST_WITH_EVENTS } else { REST_WITHOUT_EVENTS };
            self.next_sweep = Some(now + (start.elapsed() * share).clamp(MIN_REST, MAX_REST));
            self.active = scan.latest.drain(..).map(|(_, path)| path).collect();
        } else {
            paths.iter().try_for_each(|path| scan.look(path, &self.roots, app))?;
            for changed in scan.changed.iter().take(Scan::LATEST) {
                self.active.retain(|path| *path != changed.path);
                self.active.insert(0, changed.path.clone());
                self.active.truncate(Scan::LATEST);
            }
        }
        Ok(scan)
    }

    /// How long until the next scan.
    pub fn rest(&self) -> Duration {
        self.next_tick.map_or(Duration::ZERO, |tick| tick.saturating_duration_since(Instant::now()))
    }

    /// Returns the roots that are new. Each is watched before it is looked at, so that no write falls in between.
    fn update_roots(
        &mut self,
        watched: &[PathBuf],
        lost: &[PathBuf],
        events: Option<&Arc<FsEvents>>,
        app: &App,
    ) -> Vec<PathBuf> {
        let inbox = roots::inbox(&app.paths);
        if !inbox.exists()
            && let Err(error) = create_private_folder(&inbox)
        {
            app.health.problem(format!("{error:#}"));
        }
        let mut known: Vec<_> = self.roots.drain(..).zip(self.watchers.drain(..)).collect();
        known.retain(|(root, _)| !lost.contains(&root.path));
        let mut new = Vec::new();
        for root in roots::existing(app, watched) {
            let watcher = match known.iter().position(|(known, _)| *known == root) {
                Some(place) => known.swap_remove(place).1,
                None => {
                    new.push(root.path.clone());
                    let report = |why| {
                        let root = root.path.display();
                        app.health.problem(format!("{root} can't be watched, so it is only read on a timer: {why}"));
                    };
                    events.filter(|_| !root.is_crowded()).and_then(|events| events.listen(&root).map_err(report).ok())
                }
            };
            self.roots.push(root);
            self.watchers.push(watcher);
        }
        new
    }
}
