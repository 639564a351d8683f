//! A project's notes, as its conversations get them.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::context::tell;
use super::{Operation, Service};
use crate::app::App;
use crate::base::id::Id;
use crate::domain::memory::told::conversation_of;
use crate::domain::memory::{Ledger, Memory};
use crate::domain::project::{Project, Scope};
use crate::redact::Redacted;
use crate::retrieve::history::{Occasion, Trigger};

/// What a new conversation is told when its prompt names no topic. It records nothing.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GetNotes {
    /// With no project, it is a conversation outside any.
    #[serde(flatten)]
    pub scope: Scope,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OpeningNotes {
    /// Markdown.
    pub text: String,
    pub tokens: usize,
    /// The lines of the text that are memories.
    pub notes: Vec<ToldNote>,
    /// How many more are active, and are told when a prompt bears on them.
    pub others: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ToldNote {
    pub line: String,
    pub memory: Memory,
    /// In how many conversations it was said, and to how many it was told.
    pub said: usize,
    pub told: usize,
}

impl Operation for GetNotes {
    const NAME: &str = "notes";
    type Reply = OpeningNotes;

    fn run(self, service: &Service) -> Result<OpeningNotes> {
        let app = &service.app;
        let project = self.scope.project.unwrap_or_else(|| Project::of_source("unknown"));
        let scope = &app.resolve_scope(Scope::of(Some(project), self.scope.role));
        let (snapshot, prompt) = (app.snapshot()?, &Redacted::default());
        let occasion =
            Occasion { scope, session: "", folder: None, prompt, is_excluded: false, moment: Trigger::FirstPrompt };
        let (rendered, ledger) = (tell(app, &snapshot.ledger, occasion, None, &Default::default())?, &snapshot.ledger);
        let times_told = times_told(app, ledger)?;
        let note = |(id, line): (Id, String)| {
            let memory = ledger.memory(id)?.clone();
            Some(ToldNote { line, said: memory.times_said(), told: times_told.get(&id).copied().unwrap_or(0), memory })
        };
        Ok(OpeningNotes {
            text: rendered.text,
            tokens: rendered.explanation.tokens,
            notes: rendered.notes.into_iter().filter_map(note).collect(),
            others: rendered.explanation.cut,
        })
    }
}

/// For each memory, how many of the conversations in the store's `told` table were told it.
fn times_told(app: &App, ledger: &Ledger) -> Result<HashMap<Id, usize>> {
    let all = app.store.read(|store| store.all_told())?;
    let mut pairs = HashSet::new();
    for (session, told) in &all {
        let memories = told.iter().filter_map(|injected| ledger.memory(injected.memory));
        pairs.extend(memories.map(|memory| (memory.id, conversation_of(session))));
    }
    let mut counts = HashMap::new();
    pairs.into_iter().for_each(|(memory, _)| *counts.entry(memory).or_default() += 1);
    Ok(counts)
}
