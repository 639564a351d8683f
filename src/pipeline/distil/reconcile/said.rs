//! What reconciling needs of a claim.

use jiff::Timestamp;

use super::statement::Proposition;
use crate::base::id::Id;
use crate::domain::memory::{Act, Claim, Kind};
use crate::domain::project::Project;
use crate::domain::vector::Vector;
use crate::language::subject::Cue;

#[derive(Debug)]
pub struct ParsedClaim {
    pub(super) id: Id,
    pub(super) time: Timestamp,
    pub(super) act: Act,
    pub(super) kind: Kind,
    pub(super) confidence: f32,
    pub(super) project: Option<Project>,
    /// Where its conversation was held, even if it is true everywhere.
    pub(super) said_in: Option<Project>,
    pub(super) role: Option<String>,
    /// Its conversation and its turn.
    pub(super) source: Option<(Id, Id)>,
    pub(super) statement: Proposition,
    pub(super) vector: Option<Vector>,
}

impl ParsedClaim {
    pub fn new(claim: &Claim, said_in: Option<Project>, vector: Option<Vector>) -> Self {
        let statement = Proposition::read(&claim.text);
        Self {
            id: claim.id,
            time: claim.time,
            act: claim.act,
            kind: kind_by_wording(claim.kind, &statement),
            confidence: claim.confidence,
            project: claim.project.clone(),
            said_in,
            role: claim.role.as_deref().map(str::to_lowercase),
            source: claim.source.as_ref().map(|source| (Id::of([&source.session]), source.key)),
            statement,
            vector,
        }
    }

    pub(super) fn is_weak(&self) -> bool {
        self.confidence < Claim::DOUBTFUL
    }

    /// A weak claim gets a vector only once it has replaced something, and that must not change its links.
    pub(super) fn meaning(&self) -> Option<&Vector> {
        self.vector.as_ref().filter(|_| !self.is_weak())
    }

    pub(super) fn has(&self, cue: Cue) -> bool {
        self.statement.cues().has(cue)
    }

    /// Whether it is about the speaker, whatever reach it was judged to have.
    pub(super) fn is_personal(&self) -> bool {
        let has_personal_subject = self.statement.subjects.iter().any(|subject| subject.personal);
        let is_about_me =
            self.has(Cue::Me) && (has_personal_subject || matches!(self.kind, Kind::Fact | Kind::Preference));
        !self.has(Cue::Here) && (is_about_me || has_personal_subject && !self.has(Cue::We))
    }
}

/// The judge may take a todo or progress for a fact or a decision, which nothing would then ever finish.
fn kind_by_wording(judged: Kind, statement: &Proposition) -> Kind {
    let cues = statement.cues();
    let has_deadline = cues.has(Cue::Must) && statement.terms.iter().any(|term| term.set() == Some("sequence"));
    match judged {
        _ if cues.has_any(&[Cue::Always, Cue::Not, Cue::NoLonger, Cue::Now, Cue::Use]) => judged,
        _ if cues.has(Cue::Switch) && cues.has(Cue::Past) && !cues.has(Cue::Must) => judged,
        Kind::Fact | Kind::Decision if cues.has(Cue::Unfinished) && !cues.has(Cue::Switch) => Kind::Progress,
        _ if cues.has_any(&[Cue::Done, Cue::Position]) => judged,
        Kind::Fact | Kind::Decision | Kind::Progress if cues.has(Cue::Owed) => Kind::Todo,
        Kind::Decision | Kind::Progress if has_deadline || cues.has(Cue::ATodo) => Kind::Todo,
        _ => judged,
    }
}
