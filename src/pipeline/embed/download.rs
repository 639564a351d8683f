//! Installs the model that the settings name, and makes it the store's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;

use crate::app::Workspace;
use crate::base::health::Unit;
use crate::base::job::Job;
use crate::base::notifier::Bell;
use crate::config::Embedding;
use crate::models::embed::{
    Embedder, Transfer, WrongContent, {self},
};
use crate::pipeline::stage::{Next, Phase, Stage};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_mins(20);

/// After a whole download has been thrown away.
const COSTLY_RETRY: Duration = Duration::from_hours(24);

/// How often to check that the model is still usable.
const ROUND: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Download {
    state: Mutex<State>,
    bell: Bell,
}

#[derive(Default)]
struct State {
    settings: Embedding,
    running: Option<(Job<()>, Arc<Transfer>)>,
    /// Why the last attempt failed, and when to make the next.
    failed: Option<(String, Instant)>,
    delay: Duration,
}

impl Stage for Download {
    fn name(&self) -> &'static str {
        "download"
    }

    fn phase(&self) -> Phase {
        Phase::Embed
    }

    fn step(&self, workspace: &Workspace) -> Result<Next> {
        let mut state = self.state.lock();
        let settings = workspace.config().embedding.clone();
        if state.settings != settings {
            state.running.iter().for_each(|(_, transfer)| transfer.cancel());
            workspace.health.progress(self.name(), 0, 0, Unit::Bytes);
            *state = State { settings, ..State::default() };
        }
        if state.running.is_none() {
            if state.settings.source()?.is_none() || adopt(workspace, &state.settings)? {
                return Ok(Next::Idle(ROUND));
            }
            state.start(workspace)?;
        }
        let Some((job, transfer)) = &state.running else { return Ok(Next::More) };
        let outcome = job.outcome();
        let (done, total) = if outcome.is_none() { transfer.progress() } else { (0, 0) };
        workspace.health.progress(self.name(), done, total, Unit::Bytes);
        outcome.map_or(Ok(()), |outcome| state.finish(workspace, outcome)).map(|()| Next::More)
    }

    /// The turns that wait for the model are counted by the stage that embeds them.
    fn pending(&self, _: &Workspace) -> Result<u64> {
        Ok(0)
    }

    fn hurry(&self) {
        self.state.lock().failed = None;
    }

    fn bell<'a>(&'a self, _: &'a Workspace) -> &'a Bell {
        &self.bell
    }

    fn uses_network(&self) -> bool {
        true
    }
}

impl State {
    fn start(&mut self, workspace: &Workspace) -> Result<()> {
        if let Some((why, _)) = self.failed.as_ref().filter(|(_, retry)| Instant::now() < *retry) {
            bail!("{why}");
        }
        let (settings, models) = (self.settings.clone(), workspace.paths.models.clone());
        if let Err(damage) = Embedder::load(&settings, &models) {
            workspace.health.problem(format!("{damage:#}"));
        }
        let transfer = Arc::<Transfer>::default();
        let watched = transfer.clone();
        self.running = Some((Job::start(move || embed::install(&settings, &models, &transfer))?, watched));
        Ok(())
    }

    fn finish(&mut self, workspace: &Workspace, outcome: Result<()>) -> Result<()> {
        self.running = None;
        workspace.model.empty();
        let loads = |()| workspace.model.get(&self.settings, &workspace.paths.models).context("the model won't load");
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
fn adopt(workspace: &Workspace, settings: &Embedding) -> Result<bool> {
    let Some(embedder) = workspace.model.get(settings, &workspace.paths.models) else { return Ok(false) };
    // This commit also wakes the stages that were waiting for vectors.
    if workspace.store.read(|store| store.vector_model())? != Some(embedder.id()) {
        workspace.store.write(|store| store.adopt_model(embedder.id()))?;
    }
    Ok(true)
}
