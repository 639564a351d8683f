//! Recalling memories, and telling conversations what is still true.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::injections::HookAnswer;
use super::{Operation, Service};
use crate::app::App;
use crate::base::clock;
use crate::base::id::Id;
use crate::config::Excluded;
use crate::domain::memory::told::{Explanation, InjectedSet, InjectionCause, Relevance};
use crate::domain::memory::{Kind, Ledger, Memory, State};
use crate::domain::project::{Project, Scope};
use crate::domain::vector::Vector;
use crate::language::text;
use crate::models::embed::{Embedder, EndpointBudget};
use crate::pipeline::gate::Gate;
use crate::pipeline::instructions::{self, LoadedInstructions};
use crate::redact::Redacted;
use crate::retrieve::context::{self, ContextRequest, History, Prompt, Rendered};
use crate::retrieve::history::{self, Inquiry, Occasion, Trigger};
use crate::retrieve::search;

/// How much of a prompt is read.
const READ_BYTES: usize = 1800;

/// How many neighbours are fetched per result, since keywords count in the score too.
const NEAREST_PER_RESULT: usize = 6;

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
    /// It has none of the query's words, and is only near in meaning.
    #[serde(default)]
    pub near: bool,
}

impl Operation for Recall {
    const NAME: &str = "recall";
    type Reply = Vec<Recalled>;

    fn run(self, service: &Service) -> Result<Vec<Recalled>> {
        let app = &service.app;
        let scope = app.resolve_scope(self.scope);
        let snapshot = app.snapshot()?;
        let wanted = |memory: &Memory| {
            (self.all || memory.state == State::Active)
                && scope.sees(memory.project.as_ref(), memory.role.as_deref())
                && self.kind.is_none_or(|kind| memory.kind == kind)
                && self.tag.as_ref().is_none_or(|tag| memory.has_tag(tag))
        };
        let (text, limit) = (redacted_input(app, "", &self.query)?, self.limit.unwrap_or(10));
        let found = if text.trim().is_empty() {
            let memories = snapshot.ledger.entries(&scope).rev().map(|entry| &entry.memory);
            memories.filter(|memory| wanted(memory)).map(|memory| (memory, Relevance::default(), false)).collect()
        } else {
            let vector = embedder_for(&scope, app).and_then(|embedder| embedder.query(&text).ok());
            let query = Prompt { vector, ..Prompt::of_query(&text) };
            let (ledger, settings) = (&snapshot.ledger, &app.config().retrieval);
            let meaning = query.vector.as_ref().filter(|_| scope.project.is_none());
            let nearest = meaning.map(|meaning| nearest(app, ledger, meaning, limit, wanted)).transpose()?;
            context::recall((ledger, &scope), &query, &search::codes(&text), settings, wanted, nearest.as_ref())
        };
        let recalled =
            |(memory, relevance, near): (&Memory, _, _)| Recalled { memory: memory.clone(), relevance, near };
        Ok(found.into_iter().take(limit).map(recalled).collect())
    }
}

/// The ids of the wanted memories of all projects that are near enough in meaning to be among the best `limit`.
fn nearest(
    app: &App,
    ledger: &Ledger,
    meaning: &Vector,
    limit: usize,
    wanted: impl Fn(&Memory) -> bool,
) -> Result<HashSet<Id>> {
    let memory_with = |claim| ledger.entry(claim).filter(|entry| entry.wording == claim && wanted(&entry.memory));
    let (index, count) = (app.vectors()?, limit.saturating_mul(NEAREST_PER_RESULT));
    let near = index.nearest(meaning, count, |_| true, |claim| memory_with(claim).is_some());
    Ok(near.iter().flat_map(|near| near.claims).filter_map(|&claim| Some(memory_with(claim)?.memory.id)).collect())
}

/// All that a new conversation opening with this prompt is told. It records nothing.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Context {
    #[serde(flatten)]
    pub scope: Scope,
    pub prompt: String,
    /// The working folder, whose branch and worktree decide which work is handed over. The project's if left out.
    pub folder: Option<PathBuf>,
    /// Leave out what this client loads from its instruction files.
    pub client: Option<String>,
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
        let snapshot = app.snapshot()?;
        let prompt = redacted_input(app, "", &self.prompt)?;
        let (scope, folder) = (&app.resolve_scope(self.scope), self.folder.as_deref());
        let occasion =
            Occasion { scope, session: "", folder, prompt: &prompt, is_excluded: false, moment: Trigger::FirstPrompt };
        let loaded = service.loaded_by(
            self.client.as_deref(),
            None,
            folder.or(scope.project.as_ref().and_then(Project::folder)),
        );
        let rendered = tell(app, &snapshot.ledger, occasion, None, &loaded)?;
        Ok(ContextBlock { text: rendered.text, explanation: self.explain.then_some(rendered.explanation) })
    }
}

/// The context for a conversation's prompt, leaving out what it was already told. Empty when there is nothing.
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
    /// It has been compacted: as `afresh`, and it is told where its own work stands.
    pub compacted: bool,
    /// It is being resumed, and is told what has happened since.
    pub resumed: bool,
    /// The working folder, as for [`Context`].
    pub folder: Option<PathBuf>,
    /// The conversation's file. If the settings exclude it, the prompt is neither logged nor sent anywhere.
    pub transcript: Option<PathBuf>,
    /// As for [`Context`].
    pub client: Option<String>,
    /// That client's own folder, since the daemon's environment may name a different one.
    pub client_home: Option<PathBuf>,
    /// When the caller stops waiting. An answer after that is not counted as told.
    pub wanted_by: Option<Timestamp>,
}

impl Operation for Brief {
    const NAME: &str = "brief";
    type Reply = String;

    fn run(self, service: &Service) -> Result<String> {
        let _budget = self.endpoint_budget();
        self.answer(service)?.give(service)
    }
}

impl Brief {
    /// Allows the embedding endpoint half of the time that is left. Without it, keywords still give an answer in time.
    pub(super) fn endpoint_budget(&self) -> Option<EndpointBudget> {
        let left = self.wanted_by?.duration_since(clock::now());
        Some(EndpointBudget::of((left / 2).try_into().unwrap_or_default()))
    }

    pub(super) fn answer(&self, service: &Service) -> Result<HookAnswer> {
        let app = &service.app;
        let cause = match () {
            () if self.compacted => InjectionCause::Compaction,
            () if self.resumed => InjectionCause::Resume,
            () if self.afresh && self.prompt.is_empty() => InjectionCause::Start,
            () => InjectionCause::Prompt,
        };
        let blank = self.blank_answer(app, cause)?;
        let is_new = self.afresh || self.compacted || self.session.is_empty();
        let had = if is_new { None } else { app.injections.told(&app.store, &self.session)? };
        let opening = had.is_none();
        let moment = match () {
            () if self.compacted => Trigger::Compacted,
            // Its first prompt will bring the whole block.
            () if self.resumed && opening => return Ok(blank),
            () if self.resumed => Trigger::Resumed,
            () if opening => Trigger::FirstPrompt,
            () => Trigger::LaterPrompt,
        };
        let (scope, session, folder) = (&blank.scope, &self.session, self.folder.as_deref());
        let occasion =
            Occasion { scope, session, folder, prompt: &blank.prompt, is_excluded: blank.is_excluded, moment };
        let loaded = service.loaded_by(self.client.as_deref(), self.client_home.clone(), folder);
        let Rendered { text, explanation, told, .. } =
            tell(app, &app.snapshot_or_stale()?.ledger, occasion, had, &loaded)?;
        Ok(HookAnswer { opening, text, explanation, told: Some(told), ..blank })
    }

    /// An answer that tells nothing.
    pub(super) fn blank_answer(&self, app: &App, cause: InjectionCause) -> Result<HookAnswer> {
        ensure!(self.session.len() <= MAX_SESSION, "a session's id can't be over {MAX_SESSION} bytes");
        // A conversation with no project must be told no project's memories, but an empty scope would see them all.
        let project = self.scope.project.clone().unwrap_or_else(|| Project::of_source("unknown"));
        Ok(HookAnswer {
            session: self.session.clone(),
            scope: app.resolve_scope(Scope::of(Some(project), self.scope.role.clone())),
            named_role: self.scope.role.clone(),
            cause: Some(cause),
            prompt: redacted_input(app, &self.session, &self.prompt)?,
            is_excluded: self.transcript.as_ref().is_some_and(|file| Excluded::of(&app.config()).holds(file)),
            wanted_by: self.wanted_by,
            ..HookAnswer::default()
        })
    }
}

/// What fixed a command the last time that it failed with this error. Empty if nothing is known to have.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ExplainFailure {
    /// The conversation that it failed in, which is told each fix once.
    pub session: String,
    #[serde(flatten)]
    pub scope: Scope,
    /// The line of output that names the error.
    pub error: String,
}

impl Operation for ExplainFailure {
    const NAME: &str = "explain_failure";
    type Reply = String;

    fn run(self, service: &Service) -> Result<String> {
        let app = &service.app;
        let (scope, error) = (app.resolve_scope(self.scope), redacted_input(app, "", &self.error)?);
        let Some(fix) = history::fix_for(app, &scope, &self.session, &error)? else { return Ok(String::new()) };
        let (snapshot, history) = (app.snapshot_or_stale()?, History::of_fix(fix));
        let (config, zone, prompt) = (&app.config(), &TimeZone::system(), &Prompt::default());
        let request = ContextRequest {
            ledger: &snapshot.ledger,
            config,
            scope: &scope,
            prompt,
            history: &history,
            instructions: &LoadedInstructions::default(),
            now: clock::now(),
            zone,
        };
        let had = app.injections.told(&app.store, &self.session)?;
        let Rendered { text, explanation, told, .. } = request.after_failure(had.clone().unwrap_or_default());
        // Record nothing as told before the conversation's first prompt, or it would miss the opening block.
        let told = had.filter(|_| !text.is_empty()).and(Some(told));
        let (session, cause) = (self.session, Some(InjectionCause::Failure));
        // The error is not logged, since the command may have been run for a private prompt.
        HookAnswer { session, scope, cause, text, explanation, told, ..HookAnswer::default() }.give(service)
    }
}

impl Service {
    fn loaded_by(&self, client: Option<&str>, home: Option<PathBuf>, folder: Option<&Path>) -> LoadedInstructions {
        let loaded = client.zip(folder).and_then(|(client, folder)| {
            let home = home.or_else(|| instructions::home_of(client, &self.app.paths.user))?;
            Some(self.instructions.loaded_by(client, &home, folder))
        });
        loaded.unwrap_or_default()
    }
}

/// Builds a prompt's context. `told` is what the conversation was told before, or `None` for its first prompt.
pub(super) fn tell(
    app: &App,
    ledger: &Ledger,
    occasion: Occasion,
    told: Option<InjectedSet>,
    instructions: &LoadedInstructions,
) -> Result<Rendered> {
    let Occasion { scope, session, prompt: text, .. } = occasion;
    let mut prompt = Prompt::new(text);
    let inquiry = prompt.has_topic.then(|| Inquiry::of(text)).flatten();
    let may_embed = !occasion.is_excluded || app.embedder().is_some_and(|embedder| !embedder.is_remote());
    let embeds = may_embed && (inquiry.is_some() || prompt.has_topic && !ledger.is_empty());
    let pending = embeds.then(|| Some(embedder_for(scope, app)?.start_query(text.to_string()))).flatten();
    // The lookup needs the vector only at its end.
    let vector = || pending.as_deref()?.as_ref().ok().cloned();
    let history = &history::gather(app, occasion, inquiry.as_ref(), vector)?;
    prompt.vector = vector();
    let (config, zone) = (&app.config(), &TimeZone::system());
    let request =
        ContextRequest { ledger, config, scope, prompt: &prompt, history, instructions, now: clock::now(), zone };
    Ok(match told {
        Some(told) => request.later(session, told),
        None => request.opening(),
    })
}

/// The part of a prompt that is read. A wider part is redacted first, so that no secret is cut in two unnoticed.
fn redacted_input(app: &App, session: &str, prompt: &str) -> Result<Redacted> {
    let prompt = text::without_injected(prompt);
    let wider = Gate::new(app)?.preview(session, &text::ends(&text::without_private(&prompt), 8 * READ_BYTES))?;
    Ok(if wider.len() <= READ_BYTES { wider } else { app.redactor().redact(&text::ends(&wider, READ_BYTES)) })
}

/// `None` while the model is missing or failing. Keywords are then used alone.
fn embedder_for(scope: &Scope, app: &App) -> Option<Arc<Embedder>> {
    Gate::new(app).ok()?.embedder(scope.project.as_ref())
}
