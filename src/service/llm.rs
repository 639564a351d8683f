//! The optional language model: checking it, sending it old history, and discarding its reflections.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Estimate, Operation, Service};
use crate::app::App;
use crate::domain::project::Project;
use crate::models::llm::Provider;
use crate::pipeline::distil;
use crate::pipeline::reflect::{self, queue, spending};
use crate::store::{Spent, TurnRow};

#[derive(Debug, Serialize, Deserialize)]
pub struct LanguageModelStatus {
    pub name: String,
    pub address: String,
    pub daily_tokens: u64,
    pub today: Spent,
    pub in_all: Spent,
    /// Counts of the user's turns: reflected, queued, and set aside because the model's replies were of no use.
    pub reviewed: u64,
    pub waiting: u64,
    pub set_aside: u64,
}

impl LanguageModelStatus {
    /// `None` if no model is in use.
    pub fn of(app: &App) -> Result<Option<Self>> {
        let config = app.config();
        let Some(model) = config.summary.automatic_model()? else { return Ok(None) };
        app.store.read(|store| {
            let (waiting, set_aside) = store.reflection_queue_counts()?;
            Ok(Some(Self {
                name: model.name(),
                address: model.address(),
                daily_tokens: config.summary.daily_tokens,
                today: store.spent(Some(spending::today()))?,
                in_all: store.spent(None)?,
                reviewed: store.reflected_count()?,
                waiting,
                set_aside,
            }))
        })
    }
}

/// Sends one tiny request with no chat text, from the process that sends the real ones, and says what answered.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct CheckLanguageModel {}

impl Operation for CheckLanguageModel {
    const NAME: &str = "check_language_model";
    type Reply = String;

    fn run(self, service: &Service) -> Result<String> {
        let provider = Provider::new(service.app.config().summary.named_model()?.context(NO_MODEL)?)?;
        provider.check().map_err(anyhow::Error::msg)?;
        Ok(format!("{} at {} answers", provider.settings().name(), provider.settings().address()))
    }
}

/// Estimates what the turns that the model has not had would cost, and with `confirm` queues them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SendHistory {
    pub project: Option<Project>,
    pub since: Option<Timestamp>,
    /// The `upto` of the estimate that the user agreed to, so that nothing imported since is sent too.
    pub confirm: Option<TurnRow>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct HistoryEstimate {
    #[serde(flatten)]
    pub estimate: Estimate,
    pub model: LanguageModelStatus,
    pub upto: TurnRow,
}

impl Operation for SendHistory {
    const NAME: &str = "send_history";
    const WRITES: bool = true;
    type Reply = HistoryEstimate;

    fn run(self, service: &Service) -> Result<HistoryEstimate> {
        let app = &service.app;
        let model = LanguageModelStatus::of(app)?.context(NO_MODEL)?;
        let judged = app.store.read(|store| distil::position(store, app))?.unwrap_or(0);
        let upto = self.confirm.unwrap_or(judged).min(judged);
        let settings = app.config().summary.automatic_model()?.context(NO_MODEL)?;
        let mut turns = queue::sendable(app, &settings, 0, upto, self.since.unwrap_or(Timestamp::MIN))?;
        turns.retain(|turn| self.project.as_ref().is_none_or(|project| *project == turn.project));
        turns.sort_by(|a, b| a.project.as_str().cmp(b.project.as_str()));
        let mut estimate = Estimate::default();
        for of_project in turns.chunk_by(|a, b| a.project == b.project) {
            estimate.add(&Estimate::of(of_project, app)?);
        }
        if self.confirm.is_some() {
            app.store.write_durably(|store| turns.iter().try_for_each(|turn| store.queue_for_reflection(turn.row)))?;
        }
        Ok(HistoryEstimate { estimate, model, upto })
    }
}

/// Deletes all reflections and empties their queue, so that the judge's results apply again.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct DiscardReflections {}

impl Operation for DiscardReflections {
    const NAME: &str = "discard_reviews";
    const WRITES: bool = true;
    type Reply = ();

    fn run(self, service: &Service) -> Result<()> {
        let app = &service.app;
        app.store.write_durably(|store| store.clear_queue_and_outlines())?;
        reflect::undo(app, &app.store.read(|store| store.reflection_ids())?)?;
        service.drain(&service.stages.erasing)?;
        // Judge again, to bring back the claims that the notes had replaced.
        app.store.write(distil::restart)?;
        service.settle_reflection()
    }
}

const NO_MODEL: &str =
    "no language model is in use; mode = \"api\" under [summary] turns one on, once the daemon has had SIGHUP";
