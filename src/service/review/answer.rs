//! What each answer does. Most are actions on memories, and so outlive a rebuild and reach the user's other machines.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::queue::{OpenQuestion, QuestionFinder, ReviewAnswer, ReviewItem, ReviewReason};
use super::undo::{UndoEntry, changed_since};
use crate::app::snapshot::Snapshot;
use crate::base::id::Id;
use crate::domain::memory::{Author, Change, Memory, Reach, Records, State};
use crate::domain::project::Scope;
use crate::pipeline::distil::direct::Correction;
use crate::pipeline::instructions::append;
use crate::service::{ApproveSharing, Keep, Operation, Service, SettleConflict, WithholdMemories};

/// Answers the question about a memory. Any memory can be kept, dropped, edited, moved or added to its project's file.
#[derive(Debug, Serialize, Deserialize)]
pub struct AnswerReview {
    /// The memory's id, or a prefix of it.
    pub id: String,
    pub answer: ReviewAnswer,
    /// The new words, for [`ReviewAnswer::Edit`].
    #[serde(default)]
    pub text: Option<String>,
    /// The `version` of the item that was shown. If the question has changed since, the answer is refused.
    #[serde(default)]
    pub version: Option<Id>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ReviewAnswered {
    /// The id to pass to `UndoReview`.
    pub id: Id,
    /// The memory as it is now, and then each other that has changed.
    pub memories: Vec<Memory>,
    /// The instruction file that was written to.
    pub file: Option<PathBuf>,
}

struct Answering<'a> {
    service: &'a Service,
    snapshot: &'a Snapshot,
    matter: &'a OpenQuestion<'a>,
}

impl Operation for AnswerReview {
    const NAME: &str = "answer_review";
    const WRITES: bool = true;
    type Reply = ReviewAnswered;

    fn run(self, service: &Service) -> Result<ReviewAnswered> {
        let (app, before) = (&service.app, service.app.snapshot()?);
        let (memory, agenda) = (before.find(&self.id)?, QuestionFinder::new(service, &before));
        let (matter, item) = self.question(memory, &agenda)?;
        ensure!(
            self.text.is_some() == (self.answer == ReviewAnswer::Edit),
            "a text goes with edit, and only with that"
        );

        let mut entry = UndoEntry::new(memory.id, &*app.store.approvals()?);
        let file = item.details.file.clone().filter(|_| self.answer == ReviewAnswer::AddToFile);
        if self.answer == ReviewAnswer::AddToFile {
            let file = file.as_ref().context("only a lasting memory of a project with a folder goes in a file")?;
            entry.addition = Some(append::add(file, &memory.text)?);
        }
        Answering { service, snapshot: &before, matter: &matter }.apply(self, item)?;

        let after = app.snapshot()?;
        entry.note_actions(&before, &after, matter.earlier());
        let id = entry.save(app)?;
        Ok(ReviewAnswered { id, memories: changed_since(&before, &after, memory.id), file })
    }
}

impl AnswerReview {
    /// Of the questions about a memory, the one that was shown, or else the first that takes this answer.
    fn question<'a>(&self, memory: &'a Memory, agenda: &QuestionFinder<'a>) -> Result<(OpenQuestion<'a>, ReviewItem)> {
        let scope = Scope::of(memory.project.clone(), memory.role.clone());
        for matter in agenda.matters(scope, |other| other.id == memory.id)? {
            let item = agenda.item(&matter)?;
            if self.version.map_or_else(|| item.answers.contains(&self.answer), |version| version == item.version) {
                return Ok((matter, item));
            }
        }
        ensure!(self.version.is_none(), "it has changed meanwhile, so look at it again");
        let unasked = OpenQuestion::Plain(memory, ReviewReason::New);
        agenda.item(&unasked).map(|item| (unasked, item))
    }
}

impl Answering<'_> {
    fn apply(&self, request: AnswerReview, item: ReviewItem) -> Result<()> {
        use ReviewAnswer::{AddToFile, Both, Dismiss, Drop, Earlier, Edit, Everywhere, Here, Later, Share, Withhold};
        let (service, memory) = (self.service, self.matter.memory());
        let keep = |memory| self.confirm(memory, None, None);
        let records = match (request.answer, self.matter) {
            (ReviewAnswer::Keep | AddToFile, _) => vec![keep(memory)?],
            (Drop, _) => vec![self.set(memory, Some(State::Dropped))?],
            (Edit, _) => vec![self.confirm(memory, request.text, None)?],
            (Everywhere, _) => vec![self.confirm(memory, None, Some(Reach::Everywhere))?],
            (Here, _) => {
                let project = item.details.project.or(memory.project.clone());
                let project = project.context("it is from no project; `memtail edit ID --project DIR` gives it one")?;
                vec![self.confirm(memory, None, Some(Reach::Project(project)))?]
            }
            (Later | Earlier | Both, OpenQuestion::Conflict(conflict)) => {
                let keep: Keep = request.answer.name().parse().map_err(anyhow::Error::msg)?;
                return SettleConflict { id: conflict.earlier.id.to_string(), keep }.run(service).map(drop);
            }
            (Later, OpenQuestion::Contradiction { earlier, .. }) => {
                vec![keep(memory)?, self.set(earlier, Some(State::Superseded))?]
            }
            (Earlier, OpenQuestion::Contradiction { earlier, .. }) => {
                vec![keep(earlier)?, self.set(memory, Some(State::Dropped))?]
            }
            (Both, OpenQuestion::Contradiction { earlier, .. }) => vec![keep(earlier)?, keep(memory)?],
            (ReviewAnswer::Neither, OpenQuestion::Contradiction { earlier, .. }) => {
                vec![self.set(earlier, Some(State::Dropped))?, self.set(memory, Some(State::Dropped))?]
            }
            (Dismiss, OpenQuestion::OutdatedLine(..)) => vec![self.set(memory, None)?],
            (Share, OpenQuestion::Unshared(unshared)) => {
                ApproveSharing { versions: vec![unshared.version] }.run(service)?;
                Vec::from_iter((memory.state == State::Active).then(|| keep(memory)).transpose()?)
            }
            (Withhold, _) => return WithholdMemories { ids: vec![memory.id.to_string()] }.run(service).map(drop),
            (answer, _) => {
                let fitting: Vec<&str> = item.answers.iter().map(|answer| answer.name()).collect();
                bail!("{answer} is no answer for {}; give one of: {}", memory.id.short(), fitting.join(", "))
            }
        };
        // An edit, or an answer that the question didn't offer, leaves the question open.
        let settles = request.answer != Edit && item.answers.contains(&request.answer);
        let mut all = Records::default();
        records.into_iter().for_each(|records| all.extend(records));
        if let Some(Change::Edit { patch, .. }) = all.actions.first_mut().map(|action| &mut action.change) {
            let is_remembered = matches!(
                item.reason,
                ReviewReason::Contradiction | ReviewReason::OutdatedLine | ReviewReason::Repeated
            );
            patch.answers.extend((settles && is_remembered).then(|| self.matter.key()));
        }
        service.keep(&all)
    }

    /// Confirms a memory. Its reach is set even if unchanged, so that no note about an earlier turn can move it.
    fn confirm(&self, memory: &Memory, text: Option<String>, reach: Option<Reach>) -> Result<Records> {
        let reach = reach.or_else(|| Some(memory.project.clone().map_or(Reach::Everywhere, Reach::Project)));
        let mut records =
            self.correct(memory, Correction { text, reach, state: Some(State::Active), ..Correction::default() })?;
        for action in &mut records.actions {
            if let Change::Edit { patch, .. } = &mut action.change {
                patch.confirms = patch.wording.or(self.snapshot.ledger.wording(memory.id));
            }
        }
        Ok(records)
    }

    fn set(&self, memory: &Memory, state: Option<State>) -> Result<Records> {
        self.correct(memory, Correction { state, ..Correction::default() })
    }

    fn correct(&self, memory: &Memory, correction: Correction) -> Result<Records> {
        correction.records(Id::random(), memory, Author::User, self.snapshot, &self.service.app.redactor())
    }
}
