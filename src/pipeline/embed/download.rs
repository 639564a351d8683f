//! The stage that installs the embedding model, and records it in the store.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;

use crate::app::App;
use crate::base::health::{Task, Unit};
use crate::base::job::Job;
use crate::base::notifier::Notifier;
use crate::config::Embedding;
use crate::models::embed::{self, Embedder, Transfer, WrongContent};
use crate::pipeline::stage::{Next, Phase, Scheduling, Stage};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_mins(20);

/// The delay after a whole download has been thrown away.
const COSTLY_RETRY: Duration = Duration::from_hours(24);

/// How often to check that the model is still usable.
const ROUND: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Download {
    state: Mutex<DownloadState>,
    notifier: Notifier,
}

#[derive(Default)]
struct DownloadState {
    settings: Embedding,
    running: Option<(Job<()>, Arc<Transfer>)>,
    /// Why the last attempt failed, and when to make the next.
    failed: Option<(String, Instant)>,
    delay: Duration,
}

impl Stage for Download {
    fn task(&self) -> Task {
        Task::Download
    }

    fn phase(&self) -> Phase {
        Phase::Embed
    }

    fn step(&self, app: &App) -> Result<Next> {
        let mut state = self.state.lock();
        let settings = app.config().embedding.clone();
        if state.settings != settings {
            state.running.iter().for_each(|(_, transfer)| transfer.cancel());
            app.health.progress(self.task(), 0, 0, Unit::Bytes);
            *state = DownloadState { settings, ..DownloadState::default() };
        }
        if state.running.is_none() {
            if state.settings.source()?.is_none() || adopt(app, &state.settings)? {
                return Ok(Next::Idle(ROUND));
            }
            state.start(app)?;
        }
        let Some((job, transfer)) = &state.running else { return Ok(Next::More) };
        let outcome = job.outcome();
        let (done, total) = if outcome.is_none() { transfer.progress() } else { (0, 0) };
        app.health.progress(self.task(), done, total, Unit::Bytes);
        outcome.map_or(Ok(()), |outcome| state.finish(app, outcome)).map(|()| Next::More)
    }

    /// The turns that wait for the model are counted by the stage that embeds them.
    fn pending(&self, _: &App) -> Result<u64> {
        Ok(0)
    }

    fn run_soon(&self) {
        self.state.lock().failed = None;
    }

    fn notifier<'a>(&'a self, _: &'a App) -> &'a Notifier {
        &self.notifier
    }

    fn scheduling(&self, _: &App) -> Scheduling {
        Scheduling::Remote
    }
}

impl DownloadState {
    fn start(&mut self, app: &App) -> Result<()> {
        if let Some((why, _)) = self.failed.as_ref().filter(|(_, retry)| Instant::now() < *retry) {
            bail!("{why}");
        }
        let (settings, models) = (self.settings.clone(), app.paths.models.clone());
        if let Err(damage) = Embedder::load(&settings, &models) {
            app.health.problem(format!("{damage:#}"));
        }
        let transfer = Arc::<Transfer>::default();
        let watched = transfer.clone();
        self.running = Some((Job::start(move || embed::install(&settings, &models, &transfer))?, watched));
        Ok(())
    }

    fn finish(&mut self, app: &App, outcome: Result<()>) -> Result<()> {
        self.running = None;
        app.model.empty();
        let loads = |()| app.model.get(&self.settings, &app.paths.models).context("the model won't load");
        let Err(error) = outcome.and_then(loads) else {
            (self.failed, self.delay) = (None, Duration::ZERO);
            return Ok(());
        };
        self.delay =
            if error.is::<WrongContent>() { COSTLY_RETRY } else { (self.delay * 2).clamp(FIRST_RETRY, LAST_RETRY) };
        let why = format!("{error:#} (until there is a model, memtail matches by keywords alone)");
        self.failed = Some((why.clone(), Instant::now() + self.delay));
        bail!(why)
    }
}

/// False if the model is not installed.
fn adopt(app: &App, settings: &Embedding) -> Result<bool> {
    let Some(embedder) = app.model.get(settings, &app.paths.models) else { return Ok(false) };
    // This commit also wakes the stages that were waiting for vectors.
    if app.store.read(|store| store.vector_model())? != Some(embedder.id()) {
        app.store.write(|store| store.adopt_model(embedder.id()))?;
    }
    Ok(true)
}
