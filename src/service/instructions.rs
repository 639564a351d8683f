//! Taking memories from an instruction file, and writing them as a list for one.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::review::UndoEntry;
use super::{List, Operation, Service};
use crate::base::clock;
use crate::base::id::Id;
use crate::domain::memory::{Claim, Kind, Memory, PERSONAL, Records, Source};
use crate::domain::project::{Project, Scope};
use crate::language::text;
use crate::pipeline::distil::direct;
use crate::pipeline::gate::Gate;
use crate::pipeline::instructions::{self, Instruction, Instructions, append};
use crate::redact::Redacted;

/// More would be a manual, and would crowd everything else out of what a conversation is told.
const MAX_INSTRUCTIONS: usize = 500;

/// Makes one memory of each rule in a Markdown file, as if the user had asked for each when the file was saved.
#[derive(Debug, Serialize, Deserialize)]
pub struct ImportInstructions {
    pub path: PathBuf,
    /// With no project, they hold everywhere.
    #[serde(flatten)]
    pub scope: Scope,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ImportedInstructions {
    pub added: Vec<Memory>,
    /// How many repeat a memory, or were imported or forgotten before.
    pub known: usize,
    /// The memories that they replaced.
    pub closed: Vec<Memory>,
    /// Each line that was left out, with why.
    pub left_out: BTreeMap<usize, String>,
}

impl Operation for ImportInstructions {
    const NAME: &str = "import_instructions";
    const WRITES: bool = true;
    type Reply = ImportedInstructions;

    fn run(self, service: &Service) -> Result<ImportedInstructions> {
        let (app, path, shown) = (&service.app, &self.path, self.path.display());
        ensure!(path.is_absolute(), "{shown} is not an absolute path");
        let scope = app.resolve_scope(self.scope.clone());
        Gate::new(app)?.check(scope.project.as_ref(), clock::now())?;
        let markdown = instructions::read(path)?;
        ensure!(
            !instructions::is_a_conversation(&markdown),
            "{shown} reads as a conversation, and of those in Markdown memtail knows only SpecStory's and Aider's"
        );
        let Instructions { all, listings, .. } =
            Instructions::parse(&text::without_private(&text::without_injected(&markdown)));
        ensure!(!all.is_empty(), "{shown} holds no instructions: no list item, paragraph or row with words");
        ensure!(
            all.len() <= MAX_INSTRUCTIONS,
            "{shown} holds {} instructions, of at most {MAX_INSTRUCTIONS}",
            all.len()
        );

        let left_out = listings.into_iter().map(|line| (line, "it is a long block of code".to_owned())).collect();
        let mut imported = ImportedInstructions { left_out, ..ImportedInstructions::default() };
        let (saved, redactor) = (Timestamp::try_from(path.metadata()?.modified()?)?.min(clock::now()), app.redactor());
        let (tombstones, mut claims) = (app.store.tombstones()?, Vec::<Claim>::new());
        for instruction in &all {
            match direct::checked_text(&instruction.text, &redactor) {
                Ok(text) => claims.push(self.claim(instruction, text, &scope, saved)),
                Err(why) => _ = imported.left_out.insert(instruction.line, why.to_string()),
            }
        }
        let (found, mut ids) = (claims.len(), Vec::new());
        for claim in std::mem::take(&mut claims) {
            let is_known = ids.contains(&claim.id) || app.store.read(|store| store.stored_claim(claim.id))?.is_some();
            if !is_known && !tombstones.covers(&claim) {
                ids.push(claim.id);
                claims.push(claim);
            }
        }
        let before = app.snapshot()?;
        service.keep(&Records { claims, ..Records::default() })?;
        service.distil_unless_daemon()?;

        let after = app.snapshot()?;
        let memories = ids.iter().filter_map(|&id| after.ledger.memory(id).filter(|memory| memory.id == id));
        let is_new =
            |memory: &&Memory| after.ledger.claims_of(memory.id).iter().all(|&it| before.ledger.memory(it).is_none());
        imported.added = memories.filter(is_new).cloned().collect();
        imported.known = found - imported.added.len();
        let closed = ids.iter().filter_map(|&id| after.ledger.outcome(id)).flat_map(|outcome| &outcome.closed);
        imported.closed = closed.filter_map(|&(old, _)| after.ledger.memory(old).cloned()).collect();
        UndoEntry::of_import(ids).map(|entry| entry.save(app)).transpose().context("it was imported")?;
        Ok(imported)
    }
}

impl ImportInstructions {
    /// All of a file's claims have one source and one time, so that none is taken to replace another.
    fn claim(&self, instruction: &Instruction, text: Redacted, scope: &Scope, time: Timestamp) -> Claim {
        let (project, role) = (scope.project.as_ref().map_or("", Project::as_str), scope.role.as_deref().unwrap_or(""));
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let key = Id::of([project, role, &name]);
        let source =
            Source { session: format!("{}{name}", Source::FILE), turn: instruction.line.to_string(), time, key };
        let claim = direct::claim(Id::of(["instruction", project, role, &text]), text, None);
        let kind = match claim.kind {
            _ if instruction.is_todo => Kind::Todo,
            // A file's lines are there to last.
            Kind::Todo => Kind::Rule,
            Kind::Progress => Kind::Fact,
            kind => kind,
        };
        Claim { time, kind, project: scope.project.clone(), role: scope.role.clone(), source: Some(source), ..claim }
    }
}

/// The lasting memories as a Markdown list: a project's own, or with no project all of them, under a heading each.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ExportInstructions {
    #[serde(flatten)]
    pub scope: Scope,
}

impl Operation for ExportInstructions {
    const NAME: &str = "export_instructions";
    type Reply = String;

    fn run(self, service: &Service) -> Result<String> {
        let scope = service.app.resolve_scope(self.scope);
        let mut memories = List { scope: scope.clone(), ..List::default() }.run(service)?;
        // A project's file is often shared, so what is known of the person stays out of its list.
        memories.retain(|it| scope.project.is_none() || it.project.is_some() && !it.has_tag(PERSONAL));
        memories.retain(|it| it.kind.lasts() && (it.role.is_none() || scope.role.is_some()));
        let rank = |kind| [Kind::Rule, Kind::Preference, Kind::Decision, Kind::Fact].iter().position(|&it| it == kind);
        memories.sort_by_key(|it| (it.project.clone(), rank(it.kind), Reverse(it.times_said()), it.first_seen));
        let lists = memories.chunk_by(|a, b| a.project == b.project).map(|memories| {
            let place = memories[0].project.as_ref().map_or("Everywhere", Project::short_name);
            let heading = scope.project.is_none().then(|| format!("## {}\n\n", text::excerpt(place, usize::MAX)));
            heading.into_iter().chain(memories.iter().map(|it| append::list_item(&it.text) + "\n")).collect::<String>()
        });
        Ok(lists.collect::<Vec<_>>().join("\n"))
    }
}
