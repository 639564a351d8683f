//! Decides how a later claim bears on an earlier one: it repeats, replaces, withdraws or finishes it, or both are true.
//!
//! The [`Index`] proposes pairs, and a learned classifier gives the chance of each answer. This file says how sure it
//! has to be. Retiring a true fact is worse than telling a stale one beside the new, so in doubt both stay.

mod alignment;
pub mod classifier;
pub mod features;
mod index;
mod parsed;
mod statement;

use jiff::SignedDuration;

use self::alignment::{Alignment, is_shared};
use self::classifier::{BUILT_IN, Classifier};
use self::features::PairFeatures;
pub use self::index::Index;
pub use self::parsed::ParsedClaim;
use self::statement::{Sort, Stance, Term};
use crate::domain::memory::{Act, Claim, Kind, Link, Memory, Relation};
use crate::language::subject::Cue;

/// The least probability that closes a memory, for a sure claim and for one that would not be told by itself.
const TO_CLOSE: f32 = 0.6;
const TO_CLOSE_UNSURE: f32 = 0.7;
/// Someone who says "forget that rule" means some memory, so the best match needs less.
const TO_WITHDRAW: f32 = 0.35;
/// The threshold for completing a todo, whatever the claim's confidence: few reports of finished work are memories.
const TO_TICK_OFF: f32 = 0.5;
/// From this probability of a change, both memories are told together.
const TO_AMEND: f32 = 0.3;
/// The least probability for merging two claims, which loses the words of one. Telling a thing twice costs little.
const TO_MERGE: f32 = 0.85;
/// An unsure claim merges more readily: it has no words to lose, and is only ever told by recurring.
const TO_MERGE_UNSURE: f32 = 0.5;

/// How far back "scratch that" or "sorry, 3001" can point.
const JUST_SAID: SignedDuration = SignedDuration::from_mins(10);

/// The link between two claims, given in either order. `None` if both are true, or they have nothing in common.
pub fn relate(one: &ParsedClaim, other: &ParsedClaim) -> Option<Link> {
    relate_by(&BUILT_IN, one, other)
}

pub fn relate_by(classifier: &Classifier, one: &ParsedClaim, other: &ParsedClaim) -> Option<Link> {
    let (earlier, later) = if (one.time, one.id) < (other.time, other.id) { (one, other) } else { (other, one) };
    let is_withdrawal = earlier.act == Act::Retract && (earlier.has(Cue::Withdraw) || earlier.has(Cue::CalledOff));
    if !can_meet(earlier, later) || is_withdrawal {
        return None;
    }
    let pair = Alignment::of(&earlier.statement, &later.statement);
    let (relation, strength) =
        pointed_at(earlier, later, &pair).or_else(|| classified(classifier, earlier, later, &pair))?;
    // Of one turn's claims, only a correction is later than the others.
    let is_same_breath = earlier.source.is_some() && (earlier.source, earlier.time) == (later.source, later.time);
    let counts = reaches(earlier, later, relation) && (!is_same_breath || relation == Relation::Repeats);
    counts.then_some(Link { earlier: earlier.id, later: later.id, relation, strength })
}

/// Whether two memories can't both be followed, so that a project's own has to outrank a global one.
pub fn conflicts(one: &Memory, other: &Memory) -> bool {
    let [one, other] = [one, other].map(ParsedClaim::of_memory);
    [(&one, &other), (&other, &one)].into_iter().any(|(first, second)| {
        let [_, _, replaces, ..] = BUILT_IN.chances(&PairFeatures::of(first, second));
        replaces >= TO_CLOSE
    })
}

/// The relation where the later claim points to the earlier without restating it: "scratch that", "all about the
/// export".
fn pointed_at(earlier: &ParsedClaim, later: &ParsedClaim, pair: &Alignment) -> Option<(Relation, f32)> {
    let same_conversation = earlier.source.zip(later.source).is_some_and(|(earlier, later)| earlier.0 == later.0);
    let just_said = same_conversation && later.time.duration_since(earlier.time) <= JUST_SAID;
    let is_order = later.act == Act::Retract && later.confidence >= Claim::SURE;
    match &later.statement.terms[..] {
        [] => (is_order && just_said).then_some((Relation::Retracts, TO_CLOSE)),
        _ if is_order && later.has(Cue::Everything) && pair.later.alone().next().is_none() => {
            Some((Relation::Retracts, Link::CERTAIN))
        }
        [value] if just_said && later.has(Cue::Correction) && value.sort.is_exact() => {
            let rivals = pair.differences().filter(|(old, _)| old.sort == value.sort);
            (rivals.count() == 1).then_some((Relation::Replaces, TO_CLOSE))
        }
        _ => None,
    }
}

fn classified(
    classifier: &Classifier,
    earlier: &ParsedClaim,
    later: &ParsedClaim,
    pair: &Alignment,
) -> Option<(Relation, f32)> {
    let [_, mut repeats, replaces, retracts, completes] =
        classifier.chances(&PairFeatures::aligned(earlier, later, pair));
    // Any of these three relations closes the memory.
    let mut closes = replaces + retracts + completes;
    if pair.differences().any(|(old, new)| old.sort == new.sort && old.sort <= Sort::Date) {
        // A different number or date rules out a repeat.
        (closes, repeats) = (closes / (1.0 - repeats).max(closes), 0.0);
    }
    let is_sure = later.confidence >= Claim::SURE;
    // "/forget the staging database" is no guess: it names a memory, and gives nothing in its place.
    let names_it = pair.later.alone().next().is_none() && pair.later.shared().next().is_some();
    if later.act == Act::Retract
        && is_sure
        && names_it
        && !later.statement.tells_of_change()
        && later.names_kind().is_none()
    {
        return Some((Relation::Retracts, closes.max(TO_WITHDRAW)));
    }
    let (to_merge, to_close) = match later.act {
        _ if earlier.kind == Kind::Todo && later.has(Cue::Done) && !later.has(Cue::Unfinished) => {
            (TO_MERGE, TO_TICK_OFF)
        }
        _ if !is_sure => (TO_MERGE_UNSURE, TO_CLOSE_UNSURE),
        Act::Retract if later.has(Cue::Withdraw) => (TO_MERGE, TO_WITHDRAW),
        _ => (TO_MERGE, TO_CLOSE),
    };
    if repeats >= to_merge && later.act == Act::State {
        let loses_nothing = adds_no_value(pair, is_sure) && !(is_sure && substitutes_words(pair));
        return loses_nothing.then_some((Relation::Repeats, repeats));
    }
    let relation = match replaces.max(retracts).max(completes) {
        _ if closes < TO_AMEND || !later.may_close() => return None,
        _ if is_about_another(later, pair) => return None,
        _ if closes < to_close => Relation::Amends,
        likeliest if likeliest == replaces => Relation::Replaces,
        likeliest if likeliest == retracts => Relation::Retracts,
        _ => Relation::Completes,
    };
    Some((relation, closes))
}

/// Whether the claims are about different things, as "server a1 is on port 1" and "server a2 is on port 2" are.
fn is_about_another(later: &ParsedClaim, pair: &Alignment) -> bool {
    let differs = |term: &Term| pair.differences().any(|(old, new)| old.key == term.key && old.sort == new.sort);
    let mut terms = pair.earlier.terms();
    let is_label = |sort: Sort| matches!(sort, Sort::Quantity | Sort::Code | Sort::Name | Sort::Qualifier);
    let label = terms.find(|(term, _)| is_label(term.sort) && differs(term));
    let clause = label.map(|(term, _)| term.clause);
    let mut rest = terms.take_while(|(term, _)| Some(term.clause) == clause);
    later.act == Act::State
        && !later.statement.tells_of_change()
        && later.kind != Kind::Progress
        && rest.any(|(_, likeness)| is_shared(likeness))
        && rest.any(|(term, _)| term.sort.is_exact() && differs(term))
}

/// A merged memory has the words of one claim, so merging must not lose a value that the other gave.
fn adds_no_value(pair: &Alignment, is_sure: bool) -> bool {
    // The file that an order happened to be about is no part of a habit.
    let counts = |sort: Sort| sort.is_exact() && (is_sure || sort != Sort::Code);
    let adds_one = pair.later.alone().any(|term| counts(term.sort) && term.stance == Stance::Affirmed);
    // If the later claim also has every word of the earlier, the memory takes its text, and nothing is lost.
    let says_it_all = pair.earlier.terms().all(|(_, likeness)| likeness == 1.0);
    !adds_one || says_it_all
}

/// Whether other words stand in the same place of the same wording, as in "call the dentist" and "call the plumber".
/// The vectors of such a pair are as close as those of synonyms, so the classifier can't tell which it is.
fn substitutes_words(pair: &Alignment) -> bool {
    let [before, after] = [0, 1].map(|at| {
        let common = pair.differences().filter(|(old, new)| old.neighbours[at] == new.neighbours[at]);
        common.map(|(old, _)| old.neighbours[at]).max()
    });
    // The edge of a clause is 0, and two edges are no common wording.
    before.zip(after).is_some_and(|neighbours| neighbours != (0, 0))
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
    let is_the_projects = |claim: &ParsedClaim| claim.has(Cue::Here) || claim.has(Cue::We);
    match relation {
        Relation::Retracts | Relation::Completes => {
            earlier.project.is_none() && later.act != Act::State || same_place || personal
        }
        Relation::Repeats => earlier.project.is_none() && personal,
        // What replaces a global memory is told everywhere, which a project's permission or exception must never be.
        _ if earlier.project.is_none() => {
            let is_a_wish = matches!(earlier.kind, Kind::Rule | Kind::Preference) || earlier.has(Cue::Everywhere);
            let is_news = later.statement.tells_of_change() && !is_the_projects(later);
            personal || same_place && !is_a_wish && !later.has(Cue::Here) && (is_news || !earlier.has(Cue::Me))
        }
        _ => personal || same_place && !later.has(Cue::Everywhere) && !(is_the_projects(earlier) && later.has(Cue::Me)),
    }
}
