//! What there is to ask the user. It is worked out from the records and the instruction files, and nothing stores it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::app::snapshot::Snapshot;
use crate::base::id::Id;
use crate::base::named::named_enum;
use crate::domain::memory::{Action, Author, Change, Kind, Memory, Origin, Patch, Relation, State};
use crate::domain::project::{Project, Scope};
use crate::pipeline::instructions::{FileLine, LoadedInstructions, wording_of};
use crate::pipeline::sync::Unshared;
use crate::pipeline::sync::conflicts::{Conflict, ConflictKind};
use crate::service::history::saying;
use crate::service::{ListConflicts, ListUnshared, Operation, Saying, Service};

/// A memory that was said in this many conversations is offered for the project's instruction file.
const OFTEN: usize = 3;

const DEFAULT_LIMIT: usize = 50;

named_enum! {
    /// Why a memory is up for review, in the order of asking.
    pub enum ReviewReason {
        /// A teammate has replaced, changed or forgotten it.
        Conflict = "conflict",
        /// It may have changed an earlier memory, and both are told.
        Contradiction = "contradiction",
        /// A line of an instruction file says otherwise.
        OutdatedLine = "outdated_line",
        /// It waits for approval to be shared with a team.
        Unshared = "unshared",
        /// It was said often, and no instruction file has it.
        Repeated = "repeated",
        /// It is told, and the user has not seen it.
        New = "new",
        /// It is a candidate.
        Doubtful = "doubtful",
    }
}

named_enum! {
    pub enum ReviewAnswer {
        Keep = "keep",
        Drop = "drop",
        Edit = "edit",
        /// Keep it, for the project that it was said in.
        Here = "here",
        Everywhere = "everywhere",
        AddToFile = "add_to_file",
        Later = "later",
        Earlier = "earlier",
        Both = "both",
        /// Drop both of a pair.
        Neither = "neither",
        Share = "share",
        Withhold = "withhold",
        /// Don't point out this line again.
        Dismiss = "dismiss",
    }
}

/// The first questions, with at most one about each memory.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListQuestions {
    #[serde(flatten)]
    pub scope: Scope,
    /// How many of the first to pass over.
    pub skip: usize,
    /// 50 if left out.
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ReviewQueue {
    pub items: Vec<ReviewItem>,
    /// How many there are in all, and for each reason.
    pub total: usize,
    pub counts: BTreeMap<ReviewReason, usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ReviewItem {
    pub reason: ReviewReason,
    /// The memory in question. Of a pair, the later.
    pub memory: Memory,
    /// Changes when the question does.
    pub version: Id,
    pub answers: Vec<ReviewAnswer>,
    /// Where its words were said.
    pub source: Option<Saying>,
    /// The memories that it replaced, which dropping it brings back.
    pub replaced: Vec<Memory>,
    #[serde(flatten)]
    pub details: ReviewDetails,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewDetails {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<Memory>,
    /// The teammate in a conflict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Author>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<FileLine>,
    /// The team's remote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub looks_personal: bool,
    /// The project that [`ReviewAnswer::Here`] means.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<Project>,
    /// The file that [`ReviewAnswer::AddToFile`] writes to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
}

/// A question, before its source has been read.
pub(super) enum OpenQuestion<'a> {
    Conflict(Box<Conflict>),
    Contradiction { earlier: &'a Memory, later: &'a Memory },
    OutdatedLine(&'a Memory, FileLine),
    Unshared(Box<Unshared>),
    Plain(&'a Memory, ReviewReason),
}

/// The questions that one snapshot raises.
pub(super) struct QuestionFinder<'a> {
    service: &'a Service,
    snapshot: &'a Snapshot,
    /// The keys of the questions that have been answered.
    settled: HashSet<Id>,
    /// The memories that the user has done something to.
    seen: HashSet<Id>,
}

impl Operation for ListQuestions {
    const NAME: &str = "review";
    type Reply = ReviewQueue;

    fn run(self, service: &Service) -> Result<ReviewQueue> {
        let snapshot = service.app.snapshot()?;
        let agenda = QuestionFinder::new(service, &snapshot);
        let (mut matters, mut counts) = (agenda.matters(self.scope, |_| true)?, BTreeMap::new());
        let mut asked = HashSet::new();
        matters.retain(|matter| {
            let ids = || matter.earlier().into_iter().chain([matter.memory()]).map(|memory| memory.id);
            let is_first = ids().all(|id| !asked.contains(&id));
            asked.extend(ids().filter(|_| is_first));
            is_first
        });
        matters.iter().for_each(|matter| *counts.entry(matter.reason()).or_default() += 1);
        let first = matters.iter().skip(self.skip).take(self.limit.unwrap_or(DEFAULT_LIMIT));
        let items = first.map(|matter| agenda.item(matter)).collect::<Result<_>>()?;
        Ok(ReviewQueue { items, total: matters.len(), counts })
    }
}

impl OpenQuestion<'_> {
    pub fn memory(&self) -> &Memory {
        match self {
            Self::Conflict(conflict) => &conflict.later,
            Self::Unshared(unshared) => &unshared.memory,
            Self::Contradiction { later: memory, .. } | Self::OutdatedLine(memory, _) | Self::Plain(memory, _) => {
                memory
            }
        }
    }

    pub fn earlier(&self) -> Option<&Memory> {
        match self {
            Self::Conflict(conflict) => Some(&conflict.earlier),
            Self::Contradiction { earlier, .. } => Some(earlier),
            _ => None,
        }
    }

    pub fn reason(&self) -> ReviewReason {
        match self {
            Self::Conflict(_) => ReviewReason::Conflict,
            Self::Contradiction { .. } => ReviewReason::Contradiction,
            Self::OutdatedLine(..) => ReviewReason::OutdatedLine,
            Self::Unshared(_) => ReviewReason::Unshared,
            Self::Plain(_, reason) => *reason,
        }
    }

    /// The question's key, which its answer records so that it isn't asked again.
    pub fn key(&self) -> Id {
        let other = match self {
            Self::OutdatedLine(_, line) => wording_of(&line.text),
            _ => self.earlier().map_or_else(Id::default, |earlier| earlier.id),
        };
        Id::of([self.reason().name(), &self.memory().id.to_string(), &other.to_string()])
    }
}

impl<'a> QuestionFinder<'a> {
    pub fn new(service: &'a Service, snapshot: &'a Snapshot) -> Self {
        let (mut settled, mut seen) = (HashSet::new(), HashSet::new());
        for action in
            Action::in_force(snapshot.ledger.actions()).into_iter().filter(|action| action.author == Author::User)
        {
            if let Change::Edit { memory, patch } = &action.change {
                settled.extend(&patch.answers);
                // Dismissing a line of a file doesn't count as having reviewed the memory.
                let changes_it = *patch != Patch { answers: patch.answers.clone(), ..Patch::default() };
                seen.extend(snapshot.ledger.memory(*memory).filter(|_| changes_it).map(|memory| memory.id));
            }
        }
        Self { service, snapshot, settled, seen }
    }

    /// The questions about the memories that are `wanted`, in the order of asking.
    pub fn matters(&self, scope: Scope, wanted: impl Fn(&Memory) -> bool) -> Result<Vec<OpenQuestion<'a>>> {
        let (ledger, scope) = (&self.snapshot.ledger, self.service.app.resolve_scope(scope));
        let conflicts = ListConflicts { scope: scope.clone() }.run(self.service)?;
        let mut matters: Vec<OpenQuestion> =
            conflicts.into_iter().map(|it| OpenQuestion::Conflict(Box::new(it))).collect();
        let unshared = ListUnshared { scope: scope.clone(), all: false }.run(self.service)?;
        matters.extend(unshared.into_iter().map(|it| OpenQuestion::Unshared(Box::new(it))));

        let is_told = |it: &&Memory| it.state == State::Active && scope.sees(it.project.as_ref(), it.role.as_deref());
        let amendments =
            ledger.entries(&scope).flat_map(|it| it.amended.iter().map(|&earlier| (earlier, it.memory.id)));
        matters.extend(amendments.filter_map(|(earlier, later)| {
            let [earlier, later] = [earlier, later].map(|id| ledger.memory(id).filter(is_told));
            Some(OpenQuestion::Contradiction { earlier: earlier?, later: later? })
        }));
        let mut loaded: HashMap<Option<&Project>, LoadedInstructions> = HashMap::new();
        // A line with the words of a replaced memory is a question about its successor.
        let memories = ledger.entries(&scope).map(|entry| &entry.memory);
        for memory in memories.filter(|memory| wanted(memory) || memory.state == State::Superseded) {
            let project = memory.project.as_ref();
            let files = loaded.entry(project).or_insert_with(|| {
                self.service.instructions.loaded_by_any(project.and_then(Project::folder), &self.service.app.paths.user)
            });
            matters.extend(self.outdated_line(memory, files));
            let is_due = may_go_in_a_file(memory) && memory.times_said() >= OFTEN;
            let is_repeated = is_due && !files.say(wording_of(&memory.text));
            matters.extend(is_repeated.then_some(OpenQuestion::Plain(memory, ReviewReason::Repeated)));
            matters.extend(self.unseen(memory).map(|reason| OpenQuestion::Plain(memory, reason)));
        }

        matters.retain(|matter| wanted(matter.memory()) && !self.settled.contains(&matter.key()));
        matters.sort_by_cached_key(|matter| {
            let (reason, memory) = (matter.reason(), matter.memory());
            let weight = match reason {
                ReviewReason::Repeated => memory.times_said(),
                ReviewReason::New => usize::from(memory.project.is_none()),
                ReviewReason::Doubtful => (memory.confidence * 100.0) as usize,
                _ => 0,
            };
            (reason, Reverse((weight, memory.last_seen)), matter.key())
        });
        Ok(matters)
    }

    /// Why to review a memory that the user has not acted on. Not for those that they added, nor for short-lived
    /// progress.
    fn unseen(&self, memory: &Memory) -> Option<ReviewReason> {
        let is_guess = match memory.author {
            Author::User => memory.confidence < 1.0,
            Author::Assistant => true,
            Author::Teammate(_) => false,
        };
        match memory.state {
            _ if !is_guess || memory.kind == Kind::Progress || self.seen.contains(&memory.id) => None,
            State::Active => Some(ReviewReason::New),
            State::Candidate if !self.snapshot.ledger.is_dropped(memory.id) => Some(ReviewReason::Doubtful),
            _ => None,
        }
    }

    /// A line that goes against a memory, or that still has the words of one that was replaced or withdrawn.
    fn outdated_line(&self, memory: &'a Memory, loaded: &LoadedInstructions) -> Option<OpenQuestion<'a>> {
        if loaded.files.is_empty() || !memory.kind.lasts() || !matches!(memory.state, State::Active | State::Superseded)
        {
            return None;
        }
        let (ledger, wording) = (&self.snapshot.ledger, wording_of(&memory.text));
        let same = loaded.files.iter().find_map(|file| file.line_saying(wording));
        if memory.state == State::Active {
            let against = || loaded.files.iter().find_map(|file| file.line_against(memory));
            return (same.is_none() && memory.author == Author::User)
                .then(against)?
                .map(|line| OpenQuestion::OutdatedLine(memory, line));
        }
        let values = std::iter::successors(Some(memory), |value| ledger.memory(value.superseded_by?));
        let newest = values.take(ledger.len()).last()?;
        let is_back = |other: &Memory| {
            let is_here = other.project.is_none() || other.project == memory.project;
            other.state == State::Active && is_here && wording_of(&other.text) == wording
        };
        same.filter(|_| !ledger.memories().any(is_back)).map(|line| OpenQuestion::OutdatedLine(newest, line))
    }

    pub fn item(&self, matter: &OpenQuestion) -> Result<ReviewItem> {
        let (app, ledger, memory) = (&self.service.app, &self.snapshot.ledger, matter.memory());
        let source = app.store.read(|store| {
            let claims = ledger.wording(memory.id).into_iter().chain([memory.id]).map(|id| store.stored_claim(id));
            let mut claims = claims.collect::<Result<Vec<_>>>()?.into_iter().flatten().map(|stored| stored.claim);
            claims.find(|claim| claim.origin != Origin::Edit).map(|claim| saying(&claim, store)).transpose()
        })?;
        let turn = source.as_ref().and_then(|source| source.turn.as_ref());
        let folder = memory.project.as_ref().and_then(Project::folder).filter(|_| may_go_in_a_file(memory));
        let client = turn.map_or("", |turn| &turn.client);
        let mut details = ReviewDetails {
            earlier: matter.earlier().cloned(),
            project: turn.map(|turn| turn.project.clone()).filter(|_| memory.project.is_none()),
            file: folder.map(|folder| self.service.instructions.file_to_add_to(client, folder)),
            ..ReviewDetails::default()
        };

        use ReviewAnswer::*;
        let mut answers = match matter {
            OpenQuestion::Conflict(conflict) => {
                details.by = Some(conflict.by.clone());
                [Later, Earlier].into_iter().chain((conflict.kind == ConflictKind::Replaced).then_some(Both)).collect()
            }
            OpenQuestion::Contradiction { .. } => vec![Later, Earlier, Both, Neither],
            OpenQuestion::OutdatedLine(_, line) => {
                details.line = Some(FileLine { text: app.redactor().redact(&line.text).to_string(), ..line.clone() });
                if memory.state == State::Active { vec![Dismiss, Drop, Edit] } else { vec![Dismiss] }
            }
            OpenQuestion::Unshared(unshared) => {
                (details.remote, details.looks_personal) = (Some(unshared.remote.clone()), unshared.looks_personal);
                vec![Share, Withhold, Drop, Edit]
            }
            OpenQuestion::Plain(..) => {
                // A project's own store is read by no other project.
                let may_widen = memory.project.is_some() && app.store.boundaries()?.only.is_none();
                let reach = details.project.as_ref().map(|_| Here).or(may_widen.then_some(Everywhere));
                [Keep, Drop, Edit].into_iter().chain(reach).collect()
            }
        };
        answers.extend((matter.reason() == ReviewReason::Repeated).then_some(AddToFile));

        let closed = ledger.outcome(memory.id).into_iter().flat_map(|outcome| &outcome.closed);
        let replaced = closed.filter(|(_, how)| *how == Relation::Replaces).filter_map(|&(old, _)| ledger.memory(old));
        let shown = matter.earlier().into_iter().chain([memory]).map(|it| format!("{} {:?}", &*it.text, it.project));
        Ok(ReviewItem {
            reason: matter.reason(),
            memory: memory.clone(),
            version: Id::of(shown.chain([format!("{} {:?}", matter.key(), details.file)])),
            answers,
            source,
            replaced: replaced.filter(|old| old.state == State::Superseded).cloned().collect(),
            details,
        })
    }
}

/// Every role's conversations load the project's file, so what belongs to one role stays out of it.
fn may_go_in_a_file(memory: &Memory) -> bool {
    let has_folder = || memory.project.as_ref().and_then(Project::folder).is_some_and(|folder| folder.is_dir());
    memory.state == State::Active && memory.kind.lasts() && memory.role.is_none() && has_folder()
}
