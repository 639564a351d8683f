//! The few memories that a batch may repeat, replace or close, for the model to compare it with.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::exchange::Exchange;
use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::base::id::Id;
use crate::domain::memory::Memory;
use crate::domain::project::Scope;
use crate::language::{subject, text};
use crate::store::Reader;

const MAX_KNOWN: usize = 10;

pub struct Known {
    pub memory: Memory,
    /// Its claims. A ruling names each, since the judge may have linked any of them.
    pub claims: Vec<Id>,
}

pub fn bearing_on(exchanges: &[Exchange], app: &App, snapshot: &Snapshot, store: &Reader) -> Result<Vec<Known>> {
    let (first, last) = (&exchanges[0].turn, &exchanges[exchanges.len() - 1].turn);
    let judged = || exchanges.iter().flat_map(|exchange| &exchange.claims);
    let outcomes = judged().filter_map(|claim| snapshot.ledger.outcome(claim.id));
    let linked: HashSet<Id> =
        outcomes.flat_map(|outcome| outcome.closed.iter().map(|&(old, _)| old).chain(outcome.memory)).collect();
    let said: String = exchanges.iter().map(|exchange| text::excerpt(&exchange.turn.text, 2000) + "\n").collect();
    let (terms, tags) = (text::terms(&said).into_iter().collect::<HashSet<_>>(), subject::tags(&said));

    let config = app.config();
    let role = first.role.clone().or_else(|| config.role_of(&first.project));
    let entries: Vec<_> = snapshot
        .entries(&Scope::of(Some(first.project.clone()), role.clone()))
        .filter(|entry| entry.memory.role.is_some() == role.is_some() && entry.memory.first_seen < last.time)
        .filter(|entry| entry.memory.state.is_open() || linked.contains(&entry.memory.id))
        .filter(|entry| judged().all(|claim| claim.id != entry.memory.id))
        .collect();
    let mut frequencies: HashMap<&String, f32> = HashMap::new();
    entries.iter().flat_map(|entry| entry.terms()).for_each(|term| *frequencies.entry(term).or_default() += 1.0);
    let mut ranked: Vec<(f32, &Memory)> = entries
        .iter()
        .map(|entry| {
            let by_words: f32 = entry
                .terms()
                .iter()
                .filter(|term| terms.contains(*term))
                .map(|term| frequencies[term].sqrt().recip())
                .sum();
            let by_subject = tags.iter().filter(|tag| entry.memory.has_tag(tag)).count() as f32;
            let score = if linked.contains(&entry.memory.id) { f32::INFINITY } else { by_words + by_subject };
            (score, entry.memory)
        })
        .collect();
    // A conflict may share no word, so the latest memories fill what room is left.
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.last_seen.cmp(&a.1.last_seen)));

    let mut members: HashMap<Id, Vec<Id>> = HashMap::new();
    snapshot.ledger.members().for_each(|(claim, memory)| members.entry(memory.id).or_default().push(claim));
    let boundaries = app.store.boundaries()?;
    let mut known = Vec::new();
    for (_, memory) in ranked {
        let claims = members.remove(&memory.id).unwrap_or_default();
        // A memory that holds everywhere was still said somewhere.
        let places = claims.iter().map(|&claim| store.said_in(claim)).collect::<Result<Vec<_>>>()?;
        let is_withheld = places.iter().any(|place| {
            config.is_local_only(place.as_ref()) || place.as_ref().is_some_and(|place| boundaries.excludes(place))
        });
        if !is_withheld {
            known.push(Known { memory: memory.clone(), claims });
        }
        if known.len() == MAX_KNOWN {
            break;
        }
    }
    Ok(known)
}
