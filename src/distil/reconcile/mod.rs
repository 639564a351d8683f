//! Decides how a later claim bears on an earlier one: it repeats, replaces, withdraws or finishes it, or both
//! are true. Wrongly retiring a fact is as bad as keeping a stale one, so doubt means that both are true.
//!
//! The [`Index`] proposes pairs, and [`relate`] decides on each from its words alone.

mod closing;
mod comparison;
mod graph;
mod index;
pub mod pairs;
mod repeat;
mod reversal;
mod statement;
mod values;

use jiff::{SignedDuration, Timestamp};

use self::comparison::Comparison;
pub use self::index::Index;
use self::statement::Statement;
use crate::id::Id;
use crate::memory::{Act, Claim, Kind, Link, Memory, Relation};
use crate::project::Project;
use crate::subject::Cue;
use crate::vector::Vector;

/// Changes whenever these rules or the lexicon do, so that what is stored is worked out again.
pub const VERSION: u64 = 1;

/// How far back "scratch that" can point.
const JUST_SAID: SignedDuration = SignedDuration::from_mins(10);

/// What reconciling needs of a claim.
#[derive(Debug)]
pub struct Said {
    id: Id,
    time: Timestamp,
    act: Act,
    kind: Kind,
    confidence: f32,
    project: Option<Project>,
    /// Where its conversation was held, even if it is true everywhere.
    said_in: Option<Project>,
    role: Option<String>,
    /// Its conversation and its turn.
    source: Option<(Id, Id)>,
    statement: Statement,
    vector: Option<Vector>,
}

impl Said {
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

    fn is_weak(&self) -> bool {
        self.confidence < Claim::DOUBTFUL
    }

    /// A weak claim gets a vector only once it has replaced something, and that must not change its links.
    fn meaning(&self) -> Option<&Vector> {
        self.vector.as_ref().filter(|_| !self.is_weak())
    }

    fn has(&self, cue: Cue) -> bool {
        self.statement.cues().has(cue)
    }

    /// Whether it is about the speaker, whatever reach it was judged to have.
    fn is_personal(&self) -> bool {
        let has_personal_subject = self.statement.subjects.iter().any(|subject| subject.personal);
        !self.has(Cue::Here)
            && self.has(Cue::Me)
            && (has_personal_subject || matches!(self.kind, Kind::Fact | Kind::Preference))
    }
}

/// The link between two claims, given in either order. `None` if both are true, or they have nothing in common.
pub fn relate(one: &Said, other: &Said) -> Option<Link> {
    let (earlier, later) = if (one.time, one.id) < (other.time, other.id) { (one, other) } else { (other, one) };
    if !can_meet(earlier, later) || earlier.act != Act::State {
        return None;
    }
    let cosine = earlier.meaning().zip(later.meaning()).map(|(earlier, later)| earlier.cosine(later));
    let comparison = Comparison::new(&earlier.statement, &later.statement, cosine);
    let (relation, strength) = match later.act {
        Act::Retract => (Relation::Retracts, retraction(earlier, later, &comparison)?),
        Act::Finish | Act::State => restatement(earlier, later, &comparison)?,
    };
    let is_one_turn = earlier.source.is_some() && earlier.source == later.source;
    let counts = reaches(earlier, later, relation) && (!is_one_turn || relation == Relation::Repeats);
    counts.then_some(Link { earlier: earlier.id, later: later.id, relation, strength })
}

/// Whether two memories can't both be followed, so that a project's own has to outrank a global one.
pub fn conflicts(one: &Memory, other: &Memory) -> bool {
    let (one, other) = (Statement::read(&one.text), Statement::read(&other.text));
    [(&one, &other), (&other, &one)].into_iter().any(|(first, second)| {
        let comparison = Comparison::new(first, second, None);
        comparison.repeat().is_none() && comparison.reversal().or_else(|| comparison.new_value()).is_some()
    })
}

/// Claims of different roles, or of two projects, never bear on each other.
fn can_meet(one: &Said, other: &Said) -> bool {
    one.role == other.role && one.project.as_ref().zip(other.project.as_ref()).is_none_or(|(one, other)| one == other)
}

/// Whether a relation holds between a project's claim and a global one. Mostly both stand, and the project's
/// outranks the other there. The exceptions are where one of the two was more likely given the wrong reach.
fn reaches(earlier: &Said, later: &Said, relation: Relation) -> bool {
    if earlier.project == later.project {
        return true;
    }
    let same_place = earlier.said_in.is_some() && earlier.said_in == later.said_in;
    let personal = earlier.is_personal() && later.is_personal();
    let states_its_reach = |said: &Said| said.has(Cue::Here) || said.has(Cue::Everywhere) || said.has(Cue::Me);
    match relation {
        Relation::Retracts | Relation::Completes => earlier.project.is_none() || same_place || personal,
        Relation::Repeats => earlier.project.is_none() && personal,
        Relation::Replaces if personal => true,
        Relation::Replaces if earlier.project.is_none() => {
            same_place && later.statement.tells_of_change() && !states_its_reach(earlier) && !later.has(Cue::Here)
        }
        Relation::Replaces => same_place && !states_its_reach(later),
    }
}

fn retraction(earlier: &Said, later: &Said, comparison: &Comparison) -> Option<f32> {
    if closing::has_topic(&later.statement) {
        return comparison.retraction(earlier.kind);
    }
    let same_conversation = earlier.source.zip(later.source).is_some_and(|(earlier, later)| earlier.0 == later.0);
    let just_said = same_conversation && later.time.duration_since(earlier.time) <= JUST_SAID;
    (just_said && later.confidence >= Claim::SURE).then_some(0.3)
}

fn restatement(earlier: &Said, later: &Said, comparison: &Comparison) -> Option<(Relation, f32)> {
    let with = |relation| move |strength| (relation, strength);
    if earlier.kind == Kind::Todo && (later.act == Act::Finish || later.kind != Kind::Todo) {
        let reports_work = later.act == Act::Finish
            || later.kind == Kind::Progress
            || later.has(Cue::Done)
            || later.has(Cue::Switch) && !later.is_weak();
        return if reports_work { comparison.completion().map(with(Relation::Completes)) } else { None };
    }
    if later.act == Act::Finish {
        // The work that was under way is over, and a report this small is no memory to put in its place.
        let was_under_way =
            earlier.kind == Kind::Progress && earlier.statement.cues().has_any(&[Cue::Unfinished, Cue::Position]);
        return comparison.completion().filter(|_| was_under_way).map(with(Relation::Completes));
    }
    // A plan changes nothing yet.
    if (later.kind == Kind::Todo) != (earlier.kind == Kind::Todo) {
        return None;
    }
    let same_stage = [Cue::Done, Cue::Unfinished].iter().all(|&cue| earlier.has(cue) == later.has(cue));
    let repeat = comparison.repeat().filter(|_| same_stage || earlier.kind != Kind::Progress);
    let replacement = || replacement(earlier, later, comparison).map(with(Relation::Replaces));
    comparison.new_order().map(with(Relation::Replaces)).or(repeat.map(with(Relation::Repeats))).or_else(replacement)
}

fn replacement(earlier: &Said, later: &Said, comparison: &Comparison) -> Option<f32> {
    let changed = later.statement.tells_of_change();
    if earlier.kind == Kind::Progress && (later.kind == Kind::Progress || later.has(Cue::Done)) && !later.is_weak() {
        return comparison.newer_progress().or_else(|| comparison.new_value());
    }
    let is_under_way = later.kind == Kind::Progress && later.has(Cue::Unfinished);
    if is_under_way || later.kind == Kind::Todo && !changed {
        return None;
    }
    let new_value = comparison.new_value();
    if later.is_weak() && !changed {
        // Most weak claims are one-off requests, which change nothing for good.
        return new_value
            .filter(|&strength| strength >= Link::CERTAIN && comparison.shared() >= 2.0 && later.has(Cue::Is));
    }
    [new_value, comparison.reversal()].into_iter().flatten().reduce(f32::max)
}
