//! Gives archived turns their vectors, newest first, at idle priority.

use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;

use super::passages::passages;
use crate::app::App;
use crate::base::health::{Task, Unit};
use crate::base::id::Id;
use crate::base::job::Job;
use crate::base::notifier::Notifier;
use crate::base::priority;
use crate::config::ModelSource;
use crate::domain::project::Project;
use crate::models::embed::Embedder;
use crate::pipeline::gate::Gate;
use crate::pipeline::stage::{Next, Phase, Scheduling, Stage};
use crate::store::{Passage, Reader, StoredTurn, TurnRow};

/// About half a second of work for each commit.
const TURNS_PER_BATCH: u32 = 96;

/// The pause between batches. Keywords find a new turn at once, so its vectors can wait. It grows while nothing is
/// said.
const MIN_REST: Duration = Duration::from_secs(1);
const MAX_REST: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct EmbedTurns {
    state: Mutex<EmbedState>,
    notifier: Notifier,
}

#[derive(Default)]
struct EmbedState {
    batch: Option<Batch>,
    /// Turns embedded since the last rest.
    done: u64,
    rest: Duration,
}

struct Batch {
    rows: Vec<TurnRow>,
    /// If this changes meanwhile, some of the text may have been forgotten, or the model replaced.
    generation: Option<Id>,
    job: Job<Vec<Passage>>,
}

impl Stage for EmbedTurns {
    fn task(&self) -> Task {
        Task::Embed
    }

    fn phase(&self) -> Phase {
        Phase::Embed
    }

    fn step(&self, app: &App) -> Result<Next> {
        let mut state = self.state.lock();
        let Some(batch) = state.batch.take().map_or_else(|| Batch::start(app), |batch| Ok(Some(batch)))? else {
            app.health.progress(self.task(), 0, 0, Unit::Items);
            *state = EmbedState { rest: (state.rest * 2).clamp(MIN_REST, MAX_REST), ..EmbedState::default() };
            return Ok(Next::Idle(state.rest));
        };
        let Some(outcome) = batch.job.outcome() else {
            state.batch = Some(batch);
            return Ok(Next::More);
        };
        let passages = outcome.inspect_err(|_| app.model.doubt_files())?;
        app.store.write(|store| match store.search_generation()? == batch.generation {
            true => store.add_passages(&batch.rows, &passages),
            false => Ok(()),
        })?;
        *state = EmbedState { done: state.done + batch.rows.len() as u64, ..EmbedState::default() };
        app.health.progress(self.task(), state.done, state.done + self.pending(app)?, Unit::Items);
        Ok(Next::More)
    }

    fn pending(&self, app: &App) -> Result<u64> {
        let config = app.config();
        if config.embedding.source()?.is_none() {
            return Ok(0);
        }
        app.store.read(|store| store.unembedded_count(&barred_projects(app, store)?))
    }

    fn notifier<'a>(&'a self, _: &'a App) -> &'a Notifier {
        &self.notifier
    }

    fn scheduling(&self, app: &App) -> Scheduling {
        match app.config().embedding.source() {
            Ok(Some(ModelSource::Endpoint { .. })) => Scheduling::Remote,
            _ => Scheduling::Local,
        }
    }
}

impl Batch {
    /// `None` if no turn waits, or there is no model yet.
    fn start(app: &App) -> Result<Option<Self>> {
        let config = app.config();
        let Some(embedder) = app.model.get(&config.embedding, &app.paths.models) else { return Ok(None) };
        app.store.read(|store| {
            let rows = store.unembedded(&barred_projects(app, store)?, TURNS_PER_BATCH)?;
            if rows.is_empty() || store.vector_model()?.is_some_and(|stored| stored != embedder.id()) {
                return Ok(None);
            }
            let passages = passages_of(&rows, store)?;
            let job = Job::start(move || embed(&embedder, passages))?;
            Ok(Some(Self { rows, generation: store.search_generation()?, job }))
        })
    }
}

/// The passages of these turns, each with its turn and its offset there. They are cut as the iterator advances, so that
/// this work falls to the thread that embeds them.
pub fn passages_of(rows: &[TurnRow], store: &Reader) -> Result<impl Iterator<Item = (TurnRow, u32, String)> + use<>> {
    let turns = store.turns_at(rows)?;
    let are_interim: Vec<bool> = turns.iter().map(|turn| store.is_interim_reply(turn.row)).collect::<Result<_>>()?;
    Ok(turns.into_iter().zip(are_interim).flat_map(|(StoredTurn { row, turn }, is_interim)| {
        passages(&turn.text, turn.speaker, is_interim).into_iter().map(move |(start, text)| (row, start as u32, text))
    }))
}

fn embed(embedder: &Embedder, passages: impl Iterator<Item = (TurnRow, u32, String)>) -> Result<Vec<Passage>> {
    priority::idle();
    let passages: Vec<_> = passages.collect();
    let vectors = embedder.passages(&passages.iter().map(|(.., text)| &**text).collect::<Vec<_>>())?;
    Ok(passages.iter().zip(vectors).map(|(&(turn, start, _), vector)| Passage { turn, start, vector }).collect())
}

/// The projects whose text the chosen model may not see.
fn barred_projects(app: &App, store: &Reader) -> Result<Vec<Project>> {
    let Some(ModelSource::Endpoint { .. }) = app.config().embedding.source()? else { return Ok(Vec::new()) };
    let gate = Gate::new(app)?;
    Ok(store.projects()?.into_iter().filter(|project| !gate.may_send_from(project)).collect())
}
