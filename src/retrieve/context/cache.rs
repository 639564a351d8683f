//! The stage that keeps slow work away from prompts: it saves the injection log, and precomputes what ranking needs. It
//! also releases search's caches when they are idle.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::Prompt;
use super::note::Note;
use crate::app::App;
use crate::base::health::Task;
use crate::domain::memory::Ledger;
use crate::pipeline::stage::{Next, Phase, Stage};
use crate::retrieve::search::Searcher;

/// A catch-up changes the memories constantly. So precomputing pauses for at least `MIN_INTERVAL`, and for
/// `REST_PER_WORK` times as long as it last took.
const MIN_INTERVAL: Duration = Duration::from_millis(500);
const REST_PER_WORK: u32 = 4;

const POLL_INTERVAL: Duration = Duration::from_secs(60);

/// How many vectors one step links into the index. A prompt may have to wait for that.
const VECTORS_PER_STEP: usize = 16;

#[derive(Default)]
pub struct ContextCache {
    pub searcher: Searcher,
    /// The ledger that was last prepared, and when to check it next.
    prepared: Mutex<Option<(Ledger, Instant)>>,
    /// Set by a command that runs each stage once. No prompt will follow, so nothing is prepared.
    hurried: AtomicBool,
}

impl Stage for ContextCache {
    fn task(&self) -> Task {
        Task::Context
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn step(&self, app: &App) -> Result<Next> {
        app.injections.save(&app.store)?;
        if self.hurried.swap(false, Ordering::Relaxed) {
            return Ok(Next::Idle(MIN_INTERVAL));
        }
        self.searcher.release_if_idle();
        let (mut prepared, start) = (self.prepared.lock(), Instant::now());
        let wait = prepared.as_ref().map_or(Duration::ZERO, |(_, due)| due.duration_since(start));
        if wait.is_zero() {
            let ledger = app.snapshot()?.ledger.clone();
            prepare(&ledger, prepared.as_ref().map(|(before, _)| before));
            *prepared = Some((ledger, Instant::now() + MIN_INTERVAL.max(REST_PER_WORK * start.elapsed())));
        }
        Ok(match app.vectors()?.link(VECTORS_PER_STEP) {
            true => Next::More,
            false if wait.is_zero() => Next::Idle(POLL_INTERVAL),
            false => Next::Idle(wait),
        })
    }

    fn run_soon(&self) {
        self.hurried.store(true, Ordering::Relaxed);
    }

    fn pending(&self, app: &App) -> Result<u64> {
        Ok(app.injections.unsaved_count() as u64)
    }
}

/// Precomputes the traits of the memories that have changed, which the next prompt would otherwise wait for.
fn prepare(ledger: &Ledger, before: Option<&Ledger>) {
    if before.is_none() {
        // This reads the lexicon and compiles the patterns.
        drop(Prompt::new("continue"));
    }
    let projects = ledger.projects().map(Some).chain([None]);
    let changed =
        projects.filter(|&project| before.is_none_or(|it| it.version_of(project) != ledger.version_of(project)));
    changed.flat_map(|project| ledger.entries_of(project)).for_each(|entry| _ = Note::of(entry).traits());
}
