//! Adding and correcting memories.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{Operation, Service, Todos};
use crate::base::clock;
use crate::base::error::ErrorKind;
use crate::base::id::Id;
use crate::domain::memory::{Author, Change, Kind, Memory, Reach, Records, State};
use crate::domain::project::{Project, Scope};
use crate::language::subject::{self, Word};
use crate::language::text;
use crate::pipeline::distil::direct::{self, Correction};
use crate::pipeline::gate::Gate;
use crate::pipeline::instructions::wording_of;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Remember {
    pub text: String,
    /// Where it is said. The judge decides whether it holds beyond that project, unless `reach` does.
    #[serde(flatten)]
    pub scope: Scope,
    pub reach: Option<Reach>,
    pub kind: Option<Kind>,
    pub tags: Option<Vec<String>>,
    pub author: Author,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Remembered {
    pub memory: Memory,
    /// Whether it repeats a memory that was there already.
    pub known: bool,
    /// The memories that it replaced or completed.
    pub closed: Vec<Memory>,
}

impl Operation for Remember {
    const NAME: &str = "remember";
    const WRITES: bool = true;
    type Reply = Remembered;

    fn run(self, service: &Service) -> Result<Remembered> {
        let app = &service.app;
        let (redactor, scope) = (app.redactor(), app.resolve_scope(self.scope));
        let gate = Gate::new(app)?;
        gate.check(scope.project.as_ref(), clock::now())?;
        // What is said in a local-only project is told in no other, unless the user says so.
        let is_widened_by_user = self.reach.is_some() && self.author == Author::User;
        let local_only = scope.project.clone().filter(|project| !gate.may_send_from(project) && !is_widened_by_user);
        let text = direct::checked_text(&self.text, &redactor)?;
        let mut claim = direct::claim(Id::random(), text, scope.project.clone());
        claim.project = local_only.or(self.reach.map_or(claim.project, Reach::into_project));
        claim.said_in = scope.project.filter(|_| claim.project.is_none());
        claim.kind = self.kind.unwrap_or(claim.kind);
        let tags = self.tags.map(|tags| direct::checked_tags(&tags, &redactor)).transpose()?;
        claim.tags = tags.clone().unwrap_or(claim.tags);
        (claim.role, claim.author) = (scope.role, self.author.clone());
        let (id, is_for_everywhere) = (claim.id, is_widened_by_user && claim.project.is_none());
        service.keep(&Records { claims: vec![claim], ..Records::default() })?;

        let snapshot = app.snapshot()?;
        let mut memory = snapshot.ledger.memory(id).context("it was forgotten meanwhile")?.clone();
        // A repeat only refreshes the existing memory, so any kind, tags or reach that were given become an edit.
        let mut wanted = Memory { kind: self.kind.unwrap_or(memory.kind), ..memory.clone() };
        wanted.tags.extend(tags.into_iter().flatten().filter(|tag| !memory.has_tag(tag)));
        wanted.tags.drain(..wanted.tags.len().saturating_sub(direct::MAX_TAGS));
        wanted.project.take_if(|_| is_for_everywhere);
        if memory.id != id && memory.author == self.author && wanted != memory {
            let correction = Correction::between(&memory, &wanted);
            memory = Edit { id: memory.id.to_string(), correction, author: self.author }.run(service)?;
        }
        let closed = snapshot.ledger.outcome(id).into_iter().flat_map(|outcome| &outcome.closed);
        let closed = closed.filter_map(|&(old, _)| snapshot.ledger.memory(old).cloned()).collect();
        Ok(Remembered { known: memory.id != id, memory, closed })
    }
}

/// Corrects a memory, and returns it as it is now. Setting the state also retires one, or brings one back.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Edit {
    /// The memory's id, or a prefix of it.
    pub id: String,
    #[serde(flatten)]
    pub correction: Correction,
    #[serde(default)]
    pub author: Author,
}

impl Operation for Edit {
    const NAME: &str = "edit";
    const WRITES: bool = true;
    type Reply = Memory;

    fn run(self, service: &Service) -> Result<Memory> {
        ensure!(
            self.correction != Correction::default(),
            "name what to change: its text, kind, tags, project, role or state"
        );
        let snapshot = service.app.snapshot()?;
        let memory = snapshot.find(&self.id)?;
        service.keep(&self.correction.records(
            Id::random(),
            memory,
            self.author,
            &snapshot,
            &service.app.redactor(),
        )?)?;
        service.app.snapshot()?.find(&memory.id.to_string()).cloned()
    }
}

/// Closes a todo.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Done {
    /// Its id, or words that only one open todo has.
    pub id: String,
    /// Where to look for the words.
    #[serde(flatten)]
    pub scope: Scope,
}

impl Operation for Done {
    const NAME: &str = "done";
    const WRITES: bool = true;
    type Reply = Memory;

    fn run(self, service: &Service) -> Result<Memory> {
        let named = service.app.snapshot()?.find(&self.id).cloned();
        let todo = named.or_else(|_| self.todo_with_the_words(service))?;
        ensure!(
            todo.kind == Kind::Todo,
            "{} is a {}, not a todo; `memtail edit {0} --state archived` retires it",
            self.id,
            todo.kind
        );
        let correction = Correction { state: Some(State::Done), ..Correction::default() };
        Edit { id: todo.id.to_string(), correction, author: Author::User }.run(service)
    }
}

impl Done {
    /// Finds the one todo that has all the words, in some form or in the other language. A looser match could close the
    /// wrong one.
    fn todo_with_the_words(&self, service: &Service) -> Result<Memory> {
        let mut wanted = subject::words(&self.id);
        let has_content = wanted.iter().any(Word::is_content);
        wanted.retain(|word| if has_content { word.is_content() } else { !word.text.is_empty() });
        let shared = |todo: &Memory| {
            let own = subject::words(&todo.text);
            let is_start_of =
                |word: &Word, its: &Word| word.is_ordinary() && word.text.len() > 2 && its.text.starts_with(&word.text);
            wanted.iter().filter(|word| own.iter().any(|its| its.key() == word.key() || is_start_of(word, its))).count()
        };
        let mut todos = Todos { scope: self.scope.clone() }.run(service)?;
        let most = todos.iter().map(shared).max().unwrap_or(0).max(1);
        todos.retain(|todo| shared(todo) == most);
        let same = todos.iter().filter(|todo| wording_of(&todo.text) == wording_of(&self.id)).collect::<Vec<_>>();
        let listed: String =
            todos.iter().take(5).map(|todo| format!("\n  {}  {}", todo.id.short(), &*todo.text)).collect();
        let words = text::excerpt(&self.id, 80);
        match (&same[..], &todos[..]) {
            (&[todo], _) | (_, [todo]) if most == wanted.len() => Ok(todo.clone()),
            (_, []) => Err(ErrorKind::NotFound
                .error(format!("no open todo here has the words or the id “{words}”; `memtail todos` lists them"))),
            _ if most == wanted.len() => bail!("several todos have those words; give more of them, or an id:{listed}"),
            _ => Err(ErrorKind::NotFound.error(format!("no open todo has all of those words. The nearest:{listed}"))),
        }
    }
}

/// Archives a project's memories, or undoes that. Returns how many changed state.
#[derive(Debug, Serialize, Deserialize)]
pub struct SetProjectEnded {
    pub project: Project,
    pub ended: bool,
}

impl Operation for SetProjectEnded {
    const NAME: &str = "set_project_ended";
    const WRITES: bool = true;
    type Reply = usize;

    fn run(self, service: &Service) -> Result<usize> {
        let app = &service.app;
        let open = || -> Result<usize> {
            let snapshot = app.snapshot()?;
            let own = snapshot.ledger.entries_of(Some(&self.project));
            Ok(own.filter(|entry| entry.memory.state.is_open()).count())
        };
        let open_before = open()?;
        let change = if self.ended { Change::EndProject } else { Change::ResumeProject }(self.project.clone());
        let action = app.snapshot()?.action(change, Author::User, clock::now());
        app.store.write_durably(|store| store.add_action(&action))?;
        Ok(open()?.abs_diff(open_before))
    }
}

impl Service {
    /// Stores primary records durably, and reconciles them with the other memories.
    pub(super) fn keep(&self, records: &Records) -> Result<()> {
        self.app.store.write_durably(|store| store.add_records(records))?;
        records.claims().filter_map(|claim| claim.project.as_ref()).try_for_each(|it| self.app.note_project(it))?;
        self.stages.distiller.settle(&self.app)
    }
}
