//! The stage for automatic reflection. It works through the queue one request at a time, within the daily cap.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::backlog::Selection;
use super::limit::PageLimit;
use super::spending::{self, Reservation};
use super::{LOCK, Packet, ReplyOutcome, keep, queue};
use crate::app::App;
use crate::base::clock;
use crate::base::files::try_lock_file;
use crate::base::health::Task;
use crate::base::job::Job;
use crate::config::{Mode, ModelSettings};
use crate::models::llm::{Failure, Fault, Provider};
use crate::pipeline::distil;
use crate::pipeline::forget::erase;
use crate::pipeline::gate::Gate;
use crate::pipeline::stage::{Next, Phase, Scheduling, Stage};

/// The store's mark for the server's `Retry-After`, in seconds since 1970. It holds for the next process too.
const NOT_BEFORE: &str = "reflect_not_before";

/// After a failure the stage backs off, twice as long each time.
const FIRST_BACKOFF: Duration = Duration::from_secs(15);
const MAX_BACKOFF: Duration = Duration::from_mins(30);

/// After this many useless replies in a row the model is at fault, not the text, and the stage backs off.
pub const MAX_USELESS: u32 = 5;

const IDLE: Duration = Duration::from_hours(1);

#[derive(Default)]
pub struct Reflector {
    state: Mutex<ReflectorState>,
    /// Whether to also send turns that are not due yet, and to cut a backoff short.
    is_urgent: AtomicBool,
}

#[derive(Default)]
struct ReflectorState {
    /// Kept between requests, for its connection and what it has learnt of the server.
    provider: Option<Arc<Provider>>,
    /// The reflection that is under way, if its turns take more than one page.
    selection: Option<Selection>,
    /// A page that a model fails on is tried again with fewer turns.
    limit: PageLimit,
    /// Requests that came to nothing since the last good reply.
    failures: u32,
    /// When the backoff ends, and its cause.
    backoff: Option<(Instant, String)>,
}

impl Stage for Reflector {
    fn task(&self) -> Task {
        Task::Reflect
    }

    fn phase(&self) -> Phase {
        Phase::Distil
    }

    fn scheduling(&self, _: &App) -> Scheduling {
        Scheduling::Remote
    }

    fn step(&self, app: &App) -> Result<Next> {
        let is_urgent = self.is_urgent.swap(false, Ordering::Relaxed);
        let next = self.state.lock().step(app, is_urgent)?;
        self.is_urgent.fetch_or(is_urgent && next != Next::Idle(IDLE), Ordering::Relaxed);
        Ok(next)
    }

    fn pending(&self, app: &App) -> Result<u64> {
        if app.config().summary.mode == Mode::Local {
            return Ok(0);
        }
        let waiting = app.store.read(|store| store.waiting_for_reflection())?;
        Ok(waiting.iter().filter(|it| queue::time_until_due(it, app).is_zero()).map(|it| it.turns).sum())
    }

    fn run_soon(&self) {
        self.is_urgent.store(true, Ordering::Relaxed);
    }
}

impl ReflectorState {
    fn step(&mut self, app: &App, is_urgent: bool) -> Result<Next> {
        let settings = app.config().summary.automatic_model()?;
        // A new database may yet get reflections from a backup, and text that is about to be erased must not go out.
        if settings.is_some() && !erase::is_up_to_date(app)? {
            return Ok(Next::Idle(FIRST_BACKOFF));
        }
        queue::follow(app, settings.as_ref())?;
        let Some(settings) = settings else {
            *self = Self::default();
            return Ok(Next::Idle(IDLE));
        };
        let waiting = app.store.read(|store| store.waiting_for_reflection())?;
        let time_left = |waiting| queue::time_until_due(waiting, app);
        let due = waiting.iter().filter(|waiting| is_urgent || time_left(waiting).is_zero());
        let Some(due) = due.min_by_key(|it| self.selection.as_ref().is_none_or(|own| own.project != it.project)) else {
            return Ok(Next::Idle(waiting.iter().map(time_left).min().unwrap_or(IDLE)));
        };
        if let Some((_, why)) = self.backoff.as_ref().filter(|(until, _)| !is_urgent && Instant::now() < *until) {
            bail!("{why}");
        }
        let Some(_lock) = try_lock_file(&app.paths.data, LOCK)? else { return Ok(Next::Idle(FIRST_BACKOFF)) };
        let Some(judged) = app.store.read(|store| distil::position(store, app))? else {
            return Ok(Next::Idle(FIRST_BACKOFF));
        };
        let client = settings.own_client().map(str::to_owned);
        let new = || Selection { queued: true, client, ..Selection::new(due.project.clone(), judged) };
        let selection = self.selection.take().filter(|own| own.project == due.project).unwrap_or_else(new);
        match Packet::next(&selection, self.limit.max_turns().unwrap_or(usize::MAX), app)? {
            Some(packet) => {
                self.selection = (packet.left > 0).then_some(selection);
                self.send(&packet, settings, app)?;
            }
            // The project's remaining turns are small talk, or may no longer be sent.
            None if app.store.write(|store| store.unqueue(&selection.project, selection.upto))? == 0 => {
                return Ok(Next::Idle(FIRST_BACKOFF));
            }
            None => {}
        }
        Ok(Next::More)
    }

    fn send(&mut self, packet: &Packet, settings: ModelSettings, app: &App) -> Result<()> {
        let not_before: i64 = app.store.read(|store| store.meta(NOT_BEFORE))?.unwrap_or(0);
        ensure!(
            !(1..=24 * 3600).contains(&(not_before - clock::now().as_second())),
            "the language model's server has asked for no requests until {}",
            Timestamp::from_second(not_before)?
        );
        let provider = match self.provider.take().filter(|provider| *provider.settings() == settings) {
            Some(provider) => provider,
            None => Arc::new(Provider::new(settings)?),
        };
        self.provider = Some(provider.clone());
        let question = packet.question();
        let reservation = Reservation::make(app, spending::bound(&question, app.config().summary.reply_tokens))?;
        let asked = provider.clone();
        let job = Job::start(move || Ok(asked.ask(&question)))?;
        let outcome = loop {
            match job.outcome() {
                Some(outcome) => break outcome?,
                None if app.is_stopping() => return Ok(()),
                None => {}
            }
        };
        reservation.settle(app, &outcome)?;
        let failure = match outcome.and_then(|completion| Ok(completion.text?)) {
            Ok(reply) => match keep(app, &packet.ticket, &provider.settings().name(), &reply)? {
                ReplyOutcome::Useless => Failure::from(Fault::Nonsense),
                ReplyOutcome::Kept | ReplyOutcome::Outdated => {
                    (self.failures, self.backoff) = (0, None);
                    if packet.left > 0 {
                        self.limit.grow()
                    } else {
                        self.limit = PageLimit::default()
                    }
                    return Ok(());
                }
            },
            Err(failure) => failure,
        };
        self.note_failure(&failure, provider.explain(&failure.fault), packet, app)
    }

    /// An error if the stage has to back off.
    fn note_failure(&mut self, failure: &Failure, why: String, packet: &Packet, app: &App) -> Result<()> {
        self.failures += 1;
        if let Some(wait) = failure.retry_after {
            app.store.write(|store| store.set_meta(NOT_BEFORE, (clock::now() + wait).as_second()))?;
        }
        if failure.fault.depends_on_the_text() {
            if !self.limit.shrink(packet.ticket.turns) {
                self.limit = PageLimit::default();
                let gate = Gate::new(app)?;
                app.store.write(|store| {
                    let page = packet.ticket.selection.turns(&gate, store)?;
                    page.iter().take(packet.covered).try_for_each(|turn| store.set_turn_aside(turn.row))
                })?;
            }
            if self.failures < MAX_USELESS {
                app.health.problem(why);
                return Ok(());
            }
        }
        let backoff = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(self.failures - 1)).min(MAX_BACKOFF);
        self.backoff = Some((Instant::now() + failure.retry_after.unwrap_or(backoff), why.clone()));
        Err(anyhow!(why))
    }
}
