//! Recalling memories, and rendered conversations what is still true.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::app::App;
use crate::app::injection_log::LogEntry;
use crate::base::clock;
use crate::domain::memory::told::{Explanation, InjectedSet, Injection, Relevance};
use crate::domain::memory::{Kind, Memory, State};
use crate::domain::project::{Project, Scope};
use crate::language::text;
use crate::pipeline::digest;
use crate::pipeline::gate::Gate;
use crate::redact::Redacted;
use crate::retrieve::context::{
    Catalog, ContextRequest, Prompt, Rendered, {self},
};
use crate::store::Store;

/// How many of a project's latest conversations a prompt can be about.
const RECENT_CONVERSATIONS: u32 = 12;

/// How much of a prompt is read.
const READ_BYTES: usize = 1800;

/// Clients' ids are a few dozen bytes.
const MAX_SESSION: usize = 512;

/// Memories, the most relevant first. With no query, the newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Recall {
    #[serde(flatten)]
    pub scope: Scope,
    pub query: String,
    pub tag: Option<String>,
    pub kind: Option<Kind>,
    /// Every state, not only the active ones.
    pub all: bool,
    /// 10 if left out.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recalled {
    #[serde(flatten)]
    pub memory: Memory,
    #[serde(flatten)]
    pub relevance: Relevance,
}

impl Operation for Recall {
    const NAME: &str = "recall";
    type Reply = Vec<Recalled>;

    fn run(self, service: &Service) -> Result<Vec<Recalled>> {
        let app = &service.app;
        let scope = app.resolve_scope(self.scope);
        let catalog = service.stages.context_cache.catalog(app.snapshot()?);
        let wanted = |memory: &Memory| {
            (self.all || memory.state == State::Active)
                && scope.sees(memory.project.as_ref(), memory.role.as_deref())
                && self.kind.is_none_or(|kind| memory.kind == kind)
                && self.tag.as_ref().is_none_or(|tag| memory.has_tag(tag))
        };
        let text = readable(app, "", &self.query)?;
        let found = if text.trim().is_empty() {
            let memories = catalog.snapshot.ledger.memories().iter().rev();
            memories.filter(|memory| wanted(memory)).map(|memory| (memory, Relevance::default())).collect()
        } else {
            let query = embedded(Prompt::of_query(&text), &text, app, &scope);
            context::recall(&catalog, &query, &app.config().retrieval, wanted)
        };
        let recalled = |(memory, relevance): (&Memory, _)| Recalled { memory: memory.clone(), relevance };
        Ok(found.into_iter().take(self.limit.unwrap_or(10)).map(recalled).collect())
    }
}

/// All that a new conversation opening with this prompt is told. It records nothing.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Context {
    #[serde(flatten)]
    pub scope: Scope,
    pub prompt: String,
    /// Also say which memories were considered, and why each was told or cut.
    pub explain: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ContextBlock {
    /// Markdown. Empty when there is nothing to tell.
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
}

impl Operation for Context {
    const NAME: &str = "context";
    type Reply = ContextBlock;

    fn run(self, service: &Service) -> Result<ContextBlock> {
        let app = &service.app;
        let catalog = service.stages.context_cache.catalog(app.snapshot()?);
        let prompt = readable(app, "", &self.prompt)?;
        let rendered = tell(app, &catalog, &app.resolve_scope(self.scope), &prompt, None)?;
        Ok(ContextBlock { text: rendered.text, explanation: self.explain.then_some(rendered.explanation) })
    }
}

/// What to tell a conversation with this prompt, given what it has had. Empty when there is nothing.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    /// The client's id for the conversation. Without one, every prompt is a first.
    pub session: String,
    #[serde(flatten)]
    pub scope: Scope,
    pub prompt: String,
    /// The conversation has lost what it was told, as after compaction or a clear.
    pub afresh: bool,
    /// When the caller stops waiting. An answer after that is not counted as told.
    pub wanted_by: Option<Timestamp>,
}

impl Operation for Brief {
    const NAME: &str = "brief";
    type Reply = String;

    fn run(self, service: &Service) -> Result<String> {
        ensure!(self.session.len() <= MAX_SESSION, "a session's id can't be over {MAX_SESSION} bytes");
        let (app, cache) = (&service.app, &service.stages.context_cache);
        let is_new = self.afresh || self.session.is_empty();
        let told = if is_new { None } else { app.injections.told(&app.store, &self.session)? };
        let (opening, role) = (told.is_none(), self.scope.role.clone());
        // A conversation in no project hears nothing of any, where a person who names none asks about all.
        let project = self.scope.project.unwrap_or_else(|| Project::of_source("unknown"));
        let scope = app.resolve_scope(Scope { project: Some(project.clone()), ..self.scope });
        let prompt = readable(app, &self.session, &self.prompt)?;
        let catalog = cache.catalog_or_stale(app)?;
        let rendered = tell(app, &catalog, &scope, &prompt, told.map(|told| (&*self.session, told)))?;

        ensure!(self.wanted_by.is_none_or(|time| clock::now() < time), "the answer came too late");
        let may_keep = Gate::new(app)?.may_store(Some(&project), clock::now());
        let injection = Injection {
            time: clock::now(),
            prompt: app.redactor().redact(&text::excerpt(if may_keep { &prompt } else { "" }, 160)),
            session: self.session,
            project: scope.project,
            opening,
            explanation: rendered.explanation,
        };
        app.injections.record(LogEntry { injection, told: rendered.told, role });
        if service.is_daemon {
            app.store.changed.notify();
        } else {
            // A store of its own gives the writer's lock back at once. If another command has it, the
            // record is lost, and the worst that follows is a note told twice.
            _ = app.injections.save(&Store::new(&app.paths.data));
        }
        Ok(rendered.text)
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

/// `had` is the conversation and what it has been told, unless this is its first prompt.
fn tell(
    app: &App,
    catalog: &Catalog,
    scope: &Scope,
    text: &Redacted,
    had: Option<(&str, InjectedSet)>,
) -> Result<Rendered> {
    let mut prompt = Prompt::new(text);
    if prompt.has_topic && !catalog.snapshot.ledger.memories().is_empty() {
        prompt = embedded(prompt, text, app, scope);
    }
    let (config, zone) = (&app.config(), &TimeZone::system());
    let request = ContextRequest { catalog, config, scope, prompt: &prompt, now: clock::now(), zone };
    Ok(match had {
        Some((session, told)) => request.later(session, told),
        None => request.opening(digest::latest(app, scope, 0, RECENT_CONVERSATIONS)?),
    })
}

/// The part of a prompt that is read. A wider part is redacted first, so that no secret is cut in two unnoticed.
fn readable(app: &App, session: &str, prompt: &str) -> Result<Redacted> {
    let wider = ends_of(&text::without_private(&text::without_injected(prompt)), 8 * READ_BYTES);
    let wider = Gate::new(app)?.preview(session, &wider)?;
    Ok(if wider.len() <= READ_BYTES { wider } else { app.redactor().redact(&ends_of(&wider, READ_BYTES)) })
}

/// A long prompt is mostly a paste, with the request before or after it.
fn ends_of(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let (head, tail) = (text.floor_char_boundary(2 * bytes / 3), text.floor_char_boundary(text.len() - bytes / 3));
    format!("{}\n{}", &text[..head], &text[tail..])
}

/// Keywords do the work alone while the model is missing or failing.
fn embedded(prompt: Prompt, text: &Redacted, app: &App, scope: &Scope) -> Prompt {
    let embedder = Gate::new(app).ok().and_then(|gate| gate.embedder(scope.project.as_ref()));
    let vector = embedder.and_then(|embedder| embedder.query(text).ok());
    Prompt { vector, ..prompt }
}
