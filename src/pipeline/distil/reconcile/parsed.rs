//! What reconciling needs of a claim.

use jiff::Timestamp;

use super::statement::Statement;
use crate::base::id::Id;
use crate::domain::memory::{Act, Claim, Kind, Memory};
use crate::domain::project::Project;
use crate::domain::vector::Vector;
use crate::language::subject::Cue;

#[derive(Clone, Debug)]
pub struct ParsedClaim {
    pub(super) id: Id,
    pub(super) time: Timestamp,
    pub(super) act: Act,
    pub(super) kind: Kind,
    pub(super) confidence: f32,
    pub(super) project: Option<Project>,
    /// The project of its conversation, even if the claim is global.
    pub(super) said_in: Option<Project>,
    pub(super) role: Option<String>,
    /// Its conversation and its turn.
    pub(super) source: Option<(Id, Id)>,
    pub(super) statement: Statement,
    pub(super) vector: Option<Vector>,
}

impl ParsedClaim {
    pub fn new(claim: &Claim, said_in: Option<Project>, vector: Option<Vector>) -> Self {
        Self {
            id: claim.id,
            time: claim.time,
            act: claim.act,
            kind: claim.kind,
            confidence: claim.confidence,
            project: claim.project.clone(),
            said_in,
            role: claim.role.as_deref().map(str::to_lowercase),
            source: claim.source.as_ref().map(|source| (Id::of([&source.session]), source.key)),
            statement: Statement::read(&claim.text),
            vector,
        }
    }

    /// A memory as one claim, with its present text.
    pub fn of_memory(memory: &Memory) -> Self {
        Self {
            id: memory.id,
            time: memory.last_seen,
            act: Act::State,
            kind: memory.kind,
            confidence: 1.0,
            project: memory.project.clone(),
            said_in: memory.project.clone(),
            role: memory.role.as_deref().map(str::to_lowercase),
            source: None,
            statement: Statement::read(&memory.text),
            vector: None,
        }
    }

    pub(super) fn is_weak(&self) -> bool {
        self.confidence < Claim::DOUBTFUL
    }

    /// Whether its words report news or state a value. A claim that is not sure and does neither is mostly a one-off
    /// request, which changes nothing for good.
    pub fn may_close(&self) -> bool {
        let states_a_value = self.has(Cue::Is) && self.statement.terms.iter().any(|term| term.sort.is_exact());
        let is_news = self.confidence >= Claim::SURE
            || self.act != Act::State
            || self.statement.tells_of_change()
            || self.has(Cue::Done)
            || self.has(Cue::Past)
            || self.has(Cue::May) && self.has(Cue::Also)
            || states_a_value;
        is_news && (self.act == Act::Retract || !self.statement.is_question)
    }

    /// A weak claim gets a vector only once it has replaced something, and that must not change its links.
    pub fn meaning(&self) -> Option<&Vector> {
        self.vector.as_ref().filter(|_| !self.is_weak())
    }

    pub(super) fn has(&self, cue: Cue) -> bool {
        self.statement.has(cue)
    }

    /// The kind of memory that it speaks of, as "scrap that decision" does.
    pub(super) fn names_kind(&self) -> Option<Kind> {
        let kinds = [
            (Cue::ADecision, Kind::Decision),
            (Cue::ARule, Kind::Rule),
            (Cue::ATodo, Kind::Todo),
            (Cue::APreference, Kind::Preference),
        ];
        kinds.into_iter().find(|&(cue, _)| self.has(cue)).map(|(_, kind)| kind)
    }

    /// Whether it is about the speaker, whatever reach it was judged to have.
    pub(super) fn is_personal(&self) -> bool {
        let has_personal_subject = self.statement.subjects.iter().any(|subject| subject.personal);
        let is_about_me =
            self.has(Cue::Me) && (has_personal_subject || matches!(self.kind, Kind::Fact | Kind::Preference));
        !self.has(Cue::Here) && (is_about_me || has_personal_subject && !self.has(Cue::We))
    }
}
