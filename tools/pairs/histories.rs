//! Pairs as they meet in daily use: the statements of one of the judge's histories, set against each other and
//! against its ordinary requests. Nearly all of them are both true.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use memtail::internals::classifier::MEMBERS;
use memtail::internals::{Claim, ParsedClaim, Relation, sentences};

use crate::alike::{most_alike, term_set};
use crate::corpus::{Label, Mark, Topic, Turn};
use crate::examples::Filed;
use crate::labelled::{Pair, claim};

/// With how many earlier mentions of its topic a statement is paired, and with how many of the others.
const MENTIONS: usize = 3;
const OTHERS: usize = 3;
const MAX_REQUEST_BYTES: usize = 200;

struct Stated {
    claim: Claim,
    terms: HashSet<String>,
    topic: Option<Topic>,
}

/// Only the histories that name their topics, since in the rest a repeat can't be told from two things.
pub fn statements(corpus: &[Turn]) -> Result<Vec<Filed>> {
    let mut filed = Vec::new();
    for turns in corpus.chunk_by(|one, next| one.file == next.file) {
        let stated = stated(turns)?;
        if stated.iter().all(|it| it.topic.is_none()) {
            continue;
        }
        for (at, later) in stated.iter().enumerate() {
            let shares_topic = |it: &&Stated| it.topic.zip(later.topic).is_some_and(|(a, b)| a.name == b.name);
            let (mentions, others): (Vec<_>, Vec<_>) = stated[..at].iter().partition(shares_topic);
            let replaces = |it: &Stated| it.topic.is_some_and(|topic| topic.replaces);
            let current = &mentions[mentions.iter().rposition(|it| replaces(it)).unwrap_or(0)..];
            let relation = if replaces(later) { Relation::Replaces } else { Relation::Repeats };
            let related = current.iter().take(MENTIONS).map(|&earlier| (earlier, Some(relation)));
            let alike = most_alike(&later.claim.text, others.iter().map(|&it| (it, &it.terms)), OTHERS);
            for (earlier, label) in related.chain(alike.into_iter().map(|earlier| (earlier, None))) {
                let pair = in_order(label, &earlier.claim, &later.claim);
                filed.push(Filed { folder: "histories", fold: turns[0].file % MEMBERS, pair });
            }
        }
    }
    Ok(filed)
}

/// Each sentence that is no memory, as the judge may let it through, with the memory that is most like it.
pub fn requests(corpus: &[Turn]) -> Result<Vec<Filed>> {
    let mut filed = Vec::new();
    for turns in corpus.chunk_by(|one, next| one.file == next.file) {
        let stated = stated(turns)?;
        let unmarked = turns.iter().filter(|turn| turn.marks.is_empty());
        let said = unmarked.flat_map(|turn| sentences(&turn.said).into_iter().map(|range| &turn.said[range]));
        for (number, text) in said.filter(|text| text.len() < MAX_REQUEST_BYTES).enumerate() {
            let Some(memory) = most_alike(text, stated.iter().map(|it| (&it.claim, &it.terms)), 1).pop() else {
                continue;
            };
            let (weak, unsure) = (claim(&format!("[weak] {text}"), 2)?, claim(&format!("[habit] {text}"), 2)?);
            let pair = match number % 6 {
                0 if turns[0].is_lifelike => in_order(None, memory, &unsure),
                1 if turns[0].is_lifelike => in_order(None, &unsure, memory),
                2 if turns[0].is_lifelike => in_order(None, memory, &claim(&format!("[decision] {text}"), 2)?),
                _ if ParsedClaim::new(&weak, None, None).may_close() => in_order(None, memory, &weak),
                _ => continue,
            };
            filed.push(Filed { folder: "requests", fold: turns[0].file % MEMBERS, pair });
        }
    }
    Ok(filed)
}

fn in_order(label: Option<Relation>, earlier: &Claim, later: &Claim) -> Pair {
    let said_at = |claim: &Claim, second| Claim { time: Timestamp::constant(second, 0), ..claim.clone() };
    Pair { label, claims: [said_at(earlier, 1), said_at(later, 2)] }
}

fn stated(turns: &[Turn]) -> Result<Vec<Stated>> {
    let mut stated = Vec::new();
    for (turn, Mark { range, label, topic }) in
        turns.iter().flat_map(|turn| turn.marks.iter().map(move |it| (turn, it)))
    {
        let (mark, text) = match label {
            Label::Memory { kind, .. } => (kind.name(), &turn.said[range.clone()]),
            Label::Habit => ("habit", &turn.said[range.clone()]),
            Label::Accept | Label::Retract | Label::Done => continue,
        };
        stated.push(Stated { claim: claim(&format!("[{mark}] {text}"), 1)?, terms: term_set(text), topic: *topic });
    }
    Ok(stated)
}
