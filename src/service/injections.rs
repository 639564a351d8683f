//! The log of injections. All context is returned through here, so the log matches what conversations were told.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::app::injection_log::LogEntry;
use crate::base::clock;
use crate::base::id::Id;
use crate::domain::memory::told::{Explanation, InjectedSet, Injection, InjectionCause};
use crate::domain::project::Scope;
use crate::language::text;
use crate::pipeline::gate::Gate;
use crate::redact::Redacted;
use crate::store::Store;

/// How many characters of a prompt are logged.
const LOGGED_PROMPT: usize = 160;

/// What a conversation is about to be told.
#[derive(Debug, Default)]
pub(super) struct HookAnswer {
    pub session: String,
    pub scope: Scope,
    /// The role that the caller gave, which the conversation then keeps.
    pub named_role: Option<String>,
    pub cause: Option<InjectionCause>,
    pub prompt: Redacted,
    /// The settings exclude its transcript.
    pub is_excluded: bool,
    pub wanted_by: Option<Timestamp>,
    pub opening: bool,
    /// Made of memtail's own words and of texts that have passed the gate.
    pub text: String,
    /// A line for the user, made in the same way.
    pub notice: Option<String>,
    /// The [announcements](crate::domain::memory::Memory::announcement) that the line makes.
    pub announced: Vec<Id>,
    pub explanation: Explanation,
    /// Every memory that the conversation has been told, including these. `None` leaves the stored set unchanged.
    pub told: Option<InjectedSet>,
}

impl HookAnswer {
    /// Logs the answer, and returns its text. It never waits for the store.
    pub fn give(self, service: &Service) -> Result<String> {
        let (app, now) = (&service.app, clock::now());
        ensure!(self.wanted_by.is_none_or(|time| now < time), "the answer came too late");
        let is_an_event = self.told.is_some() || !self.text.is_empty() || self.notice.is_some();
        let is_logged = is_an_event && !self.is_excluded && Gate::new(app)?.may_store(self.scope.project.as_ref(), now);
        let injection = is_logged.then(|| Injection {
            time: now,
            session: self.session.clone(),
            project: self.scope.project,
            role: self.scope.role,
            cause: self.cause,
            prompt: app.redactor().redact(&text::excerpt(&self.prompt, LOGGED_PROMPT)),
            text: Some(Redacted::stored(self.text.trim_end().to_owned())),
            notice: self.notice.map(Redacted::stored),
            opening: self.opening,
            explanation: self.explanation,
        });
        if is_an_event {
            app.injections.record(LogEntry {
                session: self.session,
                injection,
                told: self.told,
                announced: self.announced,
                role: self.named_role,
            });
            save_soon(service);
        }
        Ok(self.text)
    }
}

fn save_soon(service: &Service) {
    let app = &service.app;
    if service.is_daemon {
        app.store.changed.notify();
    } else {
        // A temporary `Store` releases the writer's lock at once. If another command has the lock, the entry is lost,
        // and at worst a memory is told twice.
        _ = app.injections.save(&Store::new(&app.paths.data));
    }
}

/// The log of what prompts were given, newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListInjections {
    /// The `number` of the last entry of the previous page.
    pub before: Option<i64>,
    /// 50 if left out.
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LoggedInjection {
    pub number: i64,
    #[serde(flatten)]
    pub injection: Injection,
}

impl Operation for ListInjections {
    const NAME: &str = "injections";
    type Reply = Vec<LoggedInjection>;

    fn run(self, service: &Service) -> Result<Self::Reply> {
        let entries = service.app.store.read(|store| store.injections(self.before, self.limit.unwrap_or(50)))?;
        Ok(entries.into_iter().map(|(number, injection)| LoggedInjection { number, injection }).collect())
    }
}
