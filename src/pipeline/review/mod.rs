//! Has a language model review what the judge made of the user's turns. `docs/language-model.md` describes it.
//!
//! Turns wait in a [`queue`] and go out in a [`batch`]. The [`reply`] is checked, and kept as a review of each turn,
//! which overrules the judge from then on. The judge always goes first, so nothing waits for the model.

mod batch;
mod exchange;
mod keeping;
mod known;
mod prompt;
pub mod queue;
mod reply;
mod spending;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use jiff::Timestamp;
use parking_lot::Mutex;

use self::batch::{Batch, Work};
use self::prompt::Labels;
use self::reply::Reply;
use self::spending::Charge;
pub use self::spending::today;
use crate::app::App;
use crate::base::health::Task;
use crate::base::job::Job;
use crate::config::{LanguageModel, Mode};
use crate::domain::project::Project;
use crate::models::llm::{Completion, Failure, Fault, Model};
use crate::pipeline::forget::erase;
use crate::pipeline::stage::{Next, Phase, Scheduling, Stage};
use crate::store::{Compared, MAX_FAILURES};

/// Until when the server has asked to be left alone, in seconds. It is stored, to hold for the next process too.
const NOT_BEFORE: &str = "review_not_before";

/// After a failure the stage rests, twice as long each time.
const FIRST_BACKOFF: Duration = Duration::from_secs(15);
const MAX_REST: Duration = Duration::from_mins(30);

/// So many useless replies in a row are the model's fault and not the text's, and stop the spending for a while.
const MAX_USELESS: u32 = 3;

const IDLE: Duration = Duration::from_hours(1);

#[derive(Default)]
pub struct Reviewer {
    state: Mutex<State>,
    /// Whether to send the conversations that are not due yet too, and to cut a rest short.
    hurried: AtomicBool,
}

#[derive(Default)]
struct State {
    model: Option<Arc<Model>>,
    request: Option<Request>,
    /// Requests that came to nothing since the last good reply.
    failures: u32,
    /// Until when, and why.
    rest: Option<(Instant, String)>,
}

/// One that is under way, on a thread of its own so that neither stopping nor forgetting waits for it.
struct Request {
    job: Job<Result<Completion, Failure>>,
    model: Arc<Model>,
    batch: Box<Batch>,
    labels: Labels,
    charge: Charge,
}

impl Stage for Reviewer {
    fn task(&self) -> Task {
        Task::Review
    }

    fn phase(&self) -> Phase {
        Phase::Distil
    }

    fn scheduling(&self, _: &App) -> Scheduling {
        Scheduling::Remote
    }

    fn step(&self, app: &App) -> Result<Next> {
        let mut state = self.state.lock();
        let mut hurried = self.hurried.swap(false, Ordering::Relaxed);
        let next = match state.request.take() {
            Some(request) => state.attend(request, app),
            None => state.begin(app, &mut hurried),
        }?;
        self.hurried.fetch_or(hurried, Ordering::Relaxed);
        Ok(next)
    }

    fn pending(&self, app: &App) -> Result<u64> {
        if app.config().summary.mode == Mode::Local {
            return Ok(0);
        }
        let waiting = app.store.read(queue::waiting)?;
        Ok(waiting.iter().filter(|it| queue::time_until_due(it, app).is_zero()).map(|it| it.turns).sum())
    }

    fn run_soon(&self) {
        self.hurried.store(true, Ordering::Relaxed);
    }
}

impl Reviewer {
    /// Whether it has been asked to empty its queue, and has neither done so nor failed.
    pub fn is_hurried(&self) -> bool {
        // A step has the flag with it.
        let _between_steps = self.state.lock();
        self.hurried.load(Ordering::Relaxed)
    }
}

impl State {
    fn begin(&mut self, app: &App, hurried: &mut bool) -> Result<Next> {
        let settings = app.config().summary.language_model()?;
        // A new database may yet get reviews from a backup, and text that is about to be erased must not go out.
        if settings.is_some() && !erase::is_in_order(app)? {
            return Ok(Next::Idle(FIRST_BACKOFF));
        }
        queue::follow(app, settings.as_ref())?;
        let Some(settings) = settings else {
            (*self, *hurried) = (Self::default(), false);
            return Ok(Next::Idle(IDLE));
        };
        let waiting = app.store.read(queue::waiting)?;
        let time_left = |conversation| queue::time_until_due(conversation, app);
        let due = waiting.iter().filter(|conversation| *hurried || time_left(conversation).is_zero());
        // After a failure another conversation has its turn, so that one that is always refused holds up no other.
        let Some(due) = due.cycle().nth(self.failures as usize) else {
            *hurried = false;
            return Ok(Next::Idle(waiting.iter().map(time_left).min().unwrap_or(IDLE)));
        };
        if let Some((_, why)) = self.rest.as_ref().filter(|(until, _)| !*hurried && Instant::now() < *until) {
            bail!("{why}");
        }
        // The question says what the judge's claims close, and that is known only once they have been compared.
        if app.store.read(|store| store.count_to_compare(Compared::ByWords))? > 0 {
            return Ok(Next::Idle(FIRST_BACKOFF));
        }

        let snapshot = app.snapshot()?;
        match app.store.read(|store| batch::next(app, &snapshot, store, &due.session))? {
            Work::Settle(turns) => app.store.write(|store| {
                for (row, review) in &turns {
                    store.unqueue(*row)?;
                    review.iter().try_for_each(|review| store.add_review(review))?;
                }
                Ok(())
            })?,
            Work::Ask(batch) => {
                let (question, labels) = prompt::question(&batch, &snapshot, &app.config().summary);
                let model = self.model(settings)?;
                let not_before = app.store.read(|store| store.meta(NOT_BEFORE))?.unwrap_or(0);
                let seconds: i64 = not_before - Timestamp::now().as_second();
                ensure!(
                    !(1..=24 * 3600).contains(&seconds),
                    "the language model's server has asked for no requests until {}",
                    Timestamp::from_second(not_before)?
                );
                let charge = Charge::make(app, &question, model.settings.reply_tokens)?;
                let asked = model.clone();
                let job = Job::start(move || Ok(asked.ask(&question)))?;
                self.request = Some(Request { job, model, batch, labels, charge });
            }
        }
        Ok(Next::More)
    }

    fn attend(&mut self, request: Request, app: &App) -> Result<Next> {
        let Some(outcome) = request.job.outcome().transpose()? else {
            self.request = Some(request);
            return Ok(Next::More);
        };
        let Request { model, batch, labels, charge, .. } = request;
        charge.correct(app, &outcome)?;
        let reply = outcome.and_then(|completion| Ok(Reply::parse(&completion.text?)?));
        let kept = match reply {
            Ok(reply) => keeping::keep(app, &batch, &labels, &reply)?.map_err(Failure::from),
            Err(failure) => Err(failure),
        };
        match kept {
            Ok(()) => (self.failures, self.rest) = (0, None),
            Err(failure) => self.note(&failure, model.explain(&failure.fault), &batch, app)?,
        }
        Ok(Next::More)
    }

    /// An error if the stage has to rest.
    fn note(&mut self, failure: &Failure, why: String, batch: &Batch, app: &App) -> Result<()> {
        self.failures += 1;
        let fault = &failure.fault;
        app.store.write(|store| {
            if let Some(wait) = failure.retry_after {
                store.set_meta(NOT_BEFORE, (Timestamp::now() + wait).as_second())?;
            }
            // Only chance makes nonsense. Any other fault of a turn's own would come again.
            let is_final = batch.exchanges.len() == 1 && *fault != Fault::Nonsense;
            let mut blamed = batch.exchanges.iter().filter(|_| fault.depends_on_the_text());
            blamed.try_for_each(|it| store.count_review_failures(it.row, if is_final { MAX_FAILURES } else { 1 }))
        })?;
        if fault.depends_on_the_text() && self.failures < MAX_USELESS {
            app.health.problem(why);
            return Ok(());
        }
        let rest = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(self.failures - 1)).min(MAX_REST);
        self.rest = Some((Instant::now() + failure.retry_after.unwrap_or(rest), why.clone()));
        Err(anyhow!(why))
    }

    /// Kept between requests, for its connection and what it has learnt of the server.
    fn model(&mut self, settings: LanguageModel) -> Result<Arc<Model>> {
        match &self.model {
            Some(model) if model.settings == settings => Ok(model.clone()),
            _ => Ok(self.model.insert(Arc::new(Model::new(settings)?)).clone()),
        }
    }
}

fn may_send(app: &App, project: &Project) -> Result<bool> {
    Ok(!app.config().is_local_only(Some(project)) && app.store.boundaries()?.admit(project))
}
