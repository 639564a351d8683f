//! Stores what came of a request. The user may have forgotten something while it was under way.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;

use super::batch::Batch;
use super::prompt::Labels;
use super::reply::Reply;
use crate::app::Workspace;
use crate::domain::memory::{Claim, Origin};
use crate::domain::privacy::Tombstone;
use crate::domain::turn::Turn;
use crate::language::text;
use crate::models::llm::Fault;
use crate::pipeline::forget::plan::{
    Target, {self},
};
use crate::pipeline::gate::ErasureFilter;
use crate::redact::KnownSecret;
use crate::store::Reader;

const MOST_SECRETS: usize = 5;

/// What stands in more turns than this is a name that people work with.
const MOST_TURNS_WITH_A_SECRET: usize = 25;

/// The inner error says why the reply was of no use.
pub fn keep(workspace: &Workspace, batch: &Batch, labels: &Labels, reply: &Reply) -> Result<Result<(), Fault>> {
    let sieve_before = ErasureFilter::new(workspace)?;
    // Found first, since masking a secret changes its turn too, and that must not make us pay again.
    let changed = workspace.store.read(|store| changed_turns(batch, store, &sieve_before))?;
    let secrets = workspace.store.read(|store| secrets(batch, reply, store))?;
    let redactor = workspace.redactor().knowing(secrets.iter().copied());
    let reviews = match reply.reviews(batch, labels, &workspace.config(), &redactor) {
        Ok(reviews) => reviews,
        Err(fault) => return Ok(Err(fault)),
    };
    let outline = reply.outline(batch, &redactor).filter(|_| changed.is_empty() && secrets.is_empty());
    purge(workspace, secrets)?;

    let sieve = ErasureFilter::new(workspace)?;
    workspace.store.write_durably(|store| {
        // The queue has been discarded or purged.
        if store.queued_in(&batch.exchanges[0].turn.session, 1)?.is_empty() {
            return Ok(());
        }
        for (exchange, review) in batch.exchanges.iter().zip(reviews) {
            // Any wording may draw on the turn or the reply before it, so a changed one is asked about again.
            let is_changed = exchange.before.iter().chain([&exchange.turn]).any(|turn| changed.contains(&turn));
            if let Some(review) = sieve.review(review).filter(|_| !is_changed) {
                store.add_review(&review)?;
            }
        }
        outline.filter(|outline| sieve.keeps_outline(outline)).map_or(Ok(()), |outline| store.set_outline(&outline))
    })?;
    Ok(Ok(()))
}

/// Those that have been revised or deleted since they were sent, or are about to be.
fn changed_turns<'a>(batch: &'a Batch, store: &Reader, sieve: &ErasureFilter) -> Result<Vec<&'a Turn>> {
    let mut changed = Vec::new();
    for sent in batch.turns() {
        let now = store.turn(sent.key)?.and_then(|stored| sieve.turn(stored.turn));
        changed.extend(now.is_none_or(|now| now.text != sent.text).then_some(sent));
    }
    Ok(changed)
}

fn secrets(batch: &Batch, reply: &Reply, store: &Reader) -> Result<Vec<KnownSecret>> {
    let mut secrets = Vec::new();
    for flagged in reply.secrets().map(str::trim).collect::<BTreeSet<_>>() {
        if let Some(secret) = batch.turns().find_map(|turn| KnownSecret::in_text(flagged, &turn.text))
            && store.turns_with_phrase(&text::terms(flagged))?.len() <= MOST_TURNS_WITH_A_SECRET
            && secrets.len() < MOST_SECRETS
        {
            secrets.push(secret);
        }
    }
    Ok(secrets)
}

/// From now on the redactor knows them, and erasing is pending.
fn purge(workspace: &Workspace, secrets: Vec<KnownSecret>) -> Result<()> {
    if secrets.is_empty() {
        return Ok(());
    }
    // Naming the claims has remotes delete them too, and keeps closed what they had replaced.
    let holds_one = |claim: &&Claim| {
        matches!(claim.origin, Origin::Judge | Origin::Model)
            && secrets.iter().any(|secret| secret.find(&claim.text).next().is_some())
    };
    let claims = workspace.shelf()?.records.claims().filter(holds_one).map(|claim| claim.id).collect();
    plan::decide(workspace, Target::ClaimsAlone(claims))?;
    let mut tombstone = Tombstone::new(Timestamp::now());
    tombstone.secrets = secrets;
    workspace.store.change_tombstones(|tombstones| tombstones.add(tombstone))?;
    workspace.health.problem(
        "the language model found a secret that the patterns had missed. It is masked from now on, \
         but the model has seen it and the client's transcript still has it: change it"
            .to_owned(),
    );
    Ok(())
}
