//! Taking memories from an instruction file, and writing them as a list for one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::review::UndoEntry;
use super::{List, Operation, Service};
use crate::app::snapshot::Snapshot;
use crate::base::clock;
use crate::base::id::Id;
use crate::base::pattern::Pattern;
use crate::domain::memory::{Action, Author, Change, Claim, Kind, Memory, PERSONAL, Patch, Records, Source, State};
use crate::domain::project::{Project, Scope};
use crate::language::text;
use crate::pipeline::distil::direct;
use crate::pipeline::gate::Gate;
use crate::pipeline::instructions::{self, Instruction, Instructions, append};
use crate::redact::{Redacted, Redactor};

/// More would be a manual, and would crowd everything else out of what a conversation is told.
const MAX_INSTRUCTIONS: usize = 500;

/// The sentence that clients open a generated file with.
static ABOUT_THE_FILE: Pattern = Pattern::new(&[
    r"(?i)^this (?:file|document) provides (?:guidance|instructions|context) (?:to|for) (?:[^.]|\.\S)*\.?$",
]);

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
    /// The memories that they replaced, and those of rules that have left the file since its last import.
    pub closed: Vec<Memory>,
    /// The rules that are not told, since the user has said otherwise after the file was saved.
    pub outdated: Vec<Memory>,
    /// Each line that was left out, with why.
    pub left_out: BTreeMap<usize, String>,
}

impl Operation for ImportInstructions {
    const NAME: &str = "import_instructions";
    const WRITES: bool = true;
    type Reply = ImportedInstructions;

    fn run(mut self, service: &Service) -> Result<ImportedInstructions> {
        let app = &service.app;
        self.scope = app.resolve_scope(self.scope);
        Gate::new(app)?.check(self.scope.project.as_ref(), clock::now())?;
        let (source, mut imported) = (self.source()?, ImportedInstructions::default());
        let mut claims = self.claims(&source, &app.redactor(), &mut imported.left_out)?;
        let in_file: HashSet<Id> = claims.iter().map(|claim| claim.id).collect();

        let (before, tombstones, mut seen) = (app.snapshot()?, app.store.tombstones()?, HashSet::new());
        claims.retain(|it| seen.insert(it.id) && before.ledger.memory(it.id).is_none() && !tombstones.covers(it));
        let earlier = app.store.read(|store| store.claims_of(source.key))?;
        let actions = earlier.iter().filter_map(|claim| archive_or_restore(claim, &in_file, &before)).collect();
        let records = Records { claims, actions, ..Records::default() };
        service.keep(&records)?;
        service.distil_unless_daemon()?;

        let after = app.snapshot()?;
        let was_told = |claim: Id| before.ledger.memory(claim).is_some_and(|memory| memory.state == State::Active);
        for memory in after.ledger.entries(&self.scope).map(|entry| &entry.memory) {
            let claims = after.ledger.claims_of(memory.id);
            match (claims.iter().copied().any(was_told), memory.state == State::Active) {
                (false, true) if claims.iter().any(|claim| in_file.contains(claim)) => {
                    imported.added.push(memory.clone())
                }
                (true, false) => imported.closed.push(memory.clone()),
                _ => {}
            }
        }
        let outdated = records.claims.iter().filter_map(|claim| after.ledger.memory(claim.id));
        imported.outdated = outdated.filter(|memory| memory.state == State::Superseded).cloned().collect();
        imported.known = in_file.len().saturating_sub(imported.added.len() + imported.outdated.len());
        UndoEntry::of_import(&records, &*app.store.approvals()?).map(|entry| entry.save(app)).transpose()?;
        Ok(imported)
    }
}

/// Archives the memory of a rule that has left the file since an earlier import, unless it was also said or edited.
/// Restores it if the rule has returned.
fn archive_or_restore(claim: &Claim, in_file: &HashSet<Id>, snapshot: &Snapshot) -> Option<Action> {
    let memory = snapshot.ledger.memory(claim.id).filter(|it| snapshot.ledger.claims_of(it.id) == [claim.id])?;
    let state = match (in_file.contains(&claim.id), memory.state) {
        (false, State::Active) if !memory.confirmed => State::Archived,
        (true, State::Archived) => State::Active,
        _ => return None,
    };
    let patch = Patch { state: Some(state), ..Patch::default() };
    Some(snapshot.action(Change::Edit { memory: claim.id, patch }, Author::User, clock::now()))
}

impl ImportInstructions {
    fn source(&self) -> Result<Source> {
        ensure!(self.path.is_absolute(), "{} is not an absolute path", self.path.display());
        let path = self.path.canonicalize().with_context(|| format!("can't read {}", self.path.display()))?;
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        Ok(Source {
            session: format!("{}{}", Source::FILE, text::excerpt(&name, 60)),
            turn: String::new(),
            time: Timestamp::try_from(path.metadata()?.modified()?)?.min(clock::now()),
            key: self.id_of(&path.to_string_lossy()),
        })
    }

    fn claims(
        &self,
        source: &Source,
        redactor: &Redactor,
        left_out: &mut BTreeMap<usize, String>,
    ) -> Result<Vec<Claim>> {
        let (markdown, shown) = (instructions::read(&self.path)?, self.path.display());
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
        left_out.extend(listings.into_iter().map(|line| (line, "it is a long block of code".to_owned())));
        let mut claims = Vec::new();
        for instruction in &all {
            if ABOUT_THE_FILE.is_match(&instruction.text) {
                left_out.insert(instruction.line, "it only says what the file is for".to_owned());
                continue;
            }
            match direct::checked_text(&instruction.text, redactor) {
                Ok(text) => claims.push(self.claim(instruction, text, source)),
                Err(why) => _ = left_out.insert(instruction.line, why.to_string()),
            }
        }
        Ok(claims)
    }

    fn id_of(&self, text: &str) -> Id {
        let Scope { project, role } = &self.scope;
        Id::of([Source::FILE, project.as_ref().map_or("", Project::as_str), role.as_deref().unwrap_or(""), text])
    }

    fn claim(&self, instruction: &Instruction, text: Redacted, source: &Source) -> Claim {
        let claim = direct::claim(self.id_of(&text), text, None);
        let (scope, time) = (&self.scope, source.time);
        let source = Source { turn: instruction.line.to_string(), ..source.clone() };
        let kind = match claim.kind {
            _ if instruction.is_todo => Kind::Todo,
            // An instruction file's lines are meant to last, so none becomes a todo or progress.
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
