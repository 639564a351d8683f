//! Decides how a later claim bears on an earlier one: it repeats, replaces, withdraws or finishes it, or both
//! are true. Wrongly retiring a fact is as bad as keeping a stale one, so doubt means that both are true.
//!
//! The [`Index`] proposes pairs, and [`relate`] decides on each from its words alone.

mod clause;
mod closing;
mod comparison;
mod cues;
mod graph;
mod index;
mod repeat;
mod reversal;
mod said;
mod statement;
mod term;
mod values;

use jiff::SignedDuration;

use self::comparison::Comparison;
pub use self::index::Index;
pub use self::said::ParsedClaim;
use self::statement::Proposition;
use crate::domain::memory::{Act, Claim, Kind, Link, Memory, Relation};
use crate::language::subject::Cue;

/// A claim that would not be told by itself needs a match this good, and a word of change, to replace a memory.
const MIN_FROM_DOUBTFUL: f32 = 0.3;

/// How far back "scratch that" can point.
const JUST_SAID: SignedDuration = SignedDuration::from_mins(10);

/// The link between two claims, given in either order. `None` if both are true, or they have nothing in common.
pub fn relate(one: &ParsedClaim, other: &ParsedClaim) -> Option<Link> {
    let (earlier, later) = if (one.time, one.id) < (other.time, other.id) { (one, other) } else { (other, one) };
    if !can_meet(earlier, later)
        || earlier.act == Act::Retract && (earlier.has(Cue::Withdraw) || earlier.has(Cue::CalledOff))
    {
        return None;
    }
    let cosine = earlier.meaning().zip(later.meaning()).map(|(earlier, later)| earlier.cosine(later));
    let comparison = Comparison::new(&earlier.statement, &later.statement, cosine);
    let (relation, strength) = relation(earlier, later, &comparison)?;
    let is_one_turn = earlier.source.is_some() && earlier.source == later.source;
    let counts = reaches(earlier, later, relation) && (!is_one_turn || relation == Relation::Repeats);
    counts.then_some(Link { earlier: earlier.id, later: later.id, relation, strength })
}

/// Whether two memories can't both be followed, so that a project's own has to outrank a global one.
pub fn conflicts(one: &Memory, other: &Memory) -> bool {
    let (one, other) = (Proposition::read(&one.text), Proposition::read(&other.text));
    [(&one, &other), (&other, &one)].into_iter().any(|(first, second)| {
        let comparison = Comparison::new(first, second, None);
        comparison.repeat().is_none() && comparison.reversal().or_else(|| comparison.new_value()).is_some()
    })
}

/// Whether a text says that something is no longer as it was.
pub fn tells_of_change(text: &str) -> bool {
    Proposition::read(text).cues().tell_of_change()
}

/// Claims of different roles, or of two projects, never bear on each other.
fn can_meet(one: &ParsedClaim, other: &ParsedClaim) -> bool {
    one.role == other.role && one.project.as_ref().zip(other.project.as_ref()).is_none_or(|(one, other)| one == other)
}

/// Whether a relation holds between a project's claim and a global one. Mostly both stand, and the project's
/// outranks the other there. The exceptions are where one of the two was more likely given the wrong reach.
fn reaches(earlier: &ParsedClaim, later: &ParsedClaim, relation: Relation) -> bool {
    if earlier.project == later.project {
        return true;
    }
    let same_place = earlier.said_in.is_some() && earlier.said_in == later.said_in;
    let personal = earlier.is_personal() && later.is_personal();
    let is_the_projects = |said: &ParsedClaim| said.has(Cue::Here) || said.has(Cue::We);
    let is_the_persons = |said: &ParsedClaim| said.has(Cue::Everywhere) || said.has(Cue::Me);
    match relation {
        Relation::Retracts | Relation::Completes => earlier.project.is_none() || same_place || personal,
        Relation::Repeats => earlier.project.is_none() && personal,
        Relation::Replaces if personal => true,
        Relation::Replaces if earlier.project.is_none() => {
            let is_an_exception = later.has(Cue::Here)
                || earlier.has(Cue::Everywhere)
                || is_the_persons(earlier) && (later.has(Cue::We) || !later.statement.cues().tell_of_change());
            same_place && !is_an_exception
        }
        Relation::Replaces => {
            same_place && !later.has(Cue::Everywhere) && !(is_the_projects(earlier) && is_the_persons(later))
        }
    }
}

fn relation(earlier: &ParsedClaim, later: &ParsedClaim, comparison: &Comparison) -> Option<(Relation, f32)> {
    let with = |relation| move |strength| (relation, strength);
    let replaces = || replacement(earlier, later, comparison).map(with(Relation::Replaces));
    if later.has(Cue::CalledOff) && later.act != Act::Finish {
        let is_a_plan = matches!(earlier.kind, Kind::Decision | Kind::Todo | Kind::Progress);
        if is_a_plan && closing::has_topic(&later.statement) {
            let retracts = || comparison.retraction(earlier.kind).map(with(Relation::Retracts));
            return replaces().filter(|_| later.act == Act::State && !later.is_weak()).or_else(retracts);
        }
        // "The deploy was cancelled" ends no rule about deploying.
        if later.is_weak() && !later.has(Cue::ARule) && !comparison.later.shared().any(|term| term.is_value()) {
            return None;
        }
    }
    match later.act {
        // "I've quit coffee" withdraws something, and is worth knowing in its place.
        Act::Retract => {
            let retracts = || retraction(earlier, later, comparison).map(with(Relation::Retracts));
            if later.has(Cue::Withdraw) || later.has(Cue::CalledOff) || earlier.kind == Kind::Todo {
                retracts()
            } else {
                replaces().or_else(retracts)
            }
        }
        _ if earlier.kind == Kind::Todo && (later.act == Act::Finish || later.kind != Kind::Todo) => replaces()
            .filter(|_| moves_a_date(later))
            .or_else(|| completion(later, comparison).map(with(Relation::Completes))),
        // A plan changes nothing yet.
        Act::State
            if later.kind == Kind::Todo
                && earlier.kind != Kind::Todo
                && (later.has(Cue::Owed) || !moves_a_date(later)) =>
        {
            None
        }
        Act::Finish => replaces(),
        Act::State => {
            let same_stage = [Cue::Done, Cue::Unfinished].iter().all(|&cue| earlier.has(cue) == later.has(cue));
            let repeats = || comparison.repeat().filter(|_| same_stage || earlier.kind != Kind::Progress);
            let reorders = comparison.new_order().map(with(Relation::Replaces));
            reorders.or_else(|| repeats().map(with(Relation::Repeats))).or_else(replaces)
        }
    }
}

fn moves_a_date(later: &ParsedClaim) -> bool {
    let is_news = later.has(Cue::Switch) || later.has(Cue::Now);
    later.act == Act::State
        && is_news
        && !later.has(Cue::Done)
        && later.statement.terms.iter().any(|term| term.is_date())
}

fn completion(later: &ParsedClaim, comparison: &Comparison) -> Option<f32> {
    let has_changed = (later.has(Cue::NoLonger) || later.has(Cue::Switch) && later.has(Cue::Past))
        && !later.is_weak()
        && !moves_a_date(later);
    let reports_work = later.act == Act::Finish || later.kind == Kind::Progress || later.has(Cue::Done) || has_changed;
    // A verb in the past may be all that shows it, but then the task has to be named in full.
    comparison.completion().filter(|&strength| reports_work || later.has(Cue::Past) && strength >= 0.55)
}

fn retraction(earlier: &ParsedClaim, later: &ParsedClaim, comparison: &Comparison) -> Option<f32> {
    if closing::has_topic(&later.statement) {
        // "Never mind the tests" drops a request, and "never mind the test rule" a memory.
        let names_a_memory = [Cue::ARule, Cue::ADecision, Cue::ATodo].iter().any(|&cue| later.has(cue));
        return comparison.retraction(earlier.kind).filter(|_| !later.is_weak() || names_a_memory);
    }
    let same_conversation = earlier.source.zip(later.source).is_some_and(|(earlier, later)| earlier.0 == later.0);
    let just_said = same_conversation && later.time.duration_since(earlier.time) <= JUST_SAID;
    (just_said && later.confidence >= Claim::SURE).then_some(0.3)
}

fn replacement(earlier: &ParsedClaim, later: &ParsedClaim, comparison: &Comparison) -> Option<f32> {
    let changed = later.statement.cues().tell_of_change();
    let reports_work =
        later.kind == Kind::Progress || later.act == Act::Finish || later.has(Cue::Done) && later.kind != Kind::Rule;
    if earlier.kind == Kind::Progress && reports_work && !later.is_weak() {
        return comparison.newer_progress().or_else(|| comparison.new_value());
    }
    if later.statement.is_under_way() || later.kind == Kind::Todo && !later.has(Cue::Switch) && !moves_a_date(later) {
        return None;
    }
    let new_value = comparison.new_value();
    if !changed && (later.is_weak() || later.act == Act::Finish) {
        // Most weak claims are one-off requests, which change nothing for good.
        let states_it_outright = comparison.shared() >= 2.0 && later.has(Cue::Is);
        return new_value.filter(|&strength| strength >= Link::CERTAIN && states_it_outright);
    }
    let least = match later.confidence {
        Claim::SURE.. => 0.0,
        _ if changed => MIN_FROM_DOUBTFUL,
        _ => Link::CERTAIN,
    };
    [new_value, comparison.reversal(), comparison.new_start()]
        .into_iter()
        .flatten()
        .filter(|&strength| strength >= least)
        .reduce(f32::max)
}
