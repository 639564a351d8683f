//! Stores what came of a request. The user may have forgotten something while it was under way.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;

use super::batch::Batch;
use super::prompt::Labels;
use super::reply::Reply;
use crate::app::App;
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

const MAX_SECRETS: usize = 5;

/// What stands in more turns than this is a name that people work with.
const MAX_TURNS_WITH_A_SECRET: usize = 25;

/// The inner error says why the reply was of no use.
pub fn keep(app: &App, batch: &Batch, labels: &Labels, reply: &Reply) -> Result<Result<(), Fault>> {
    let filter_before = ErasureFilter::new(app)?;
    // Found first, since masking a secret changes its turn too, and that must not make us pay again.
    let changed = app.store.read(|store| changed_turns(batch, store, &filter_before))?;
    let secrets = app.store.read(|store| secrets(batch, reply, store))?;
    let redactor = app.redactor().knowing(secrets.iter().copied());
    let reviews = match reply.reviews(batch, labels, &app.config(), &redactor) {
        Ok(reviews) => reviews,
        Err(fault) => return Ok(Err(fault)),
    };
    let outline = reply.outline(batch, &redactor).filter(|_| changed.is_empty() && secrets.is_empty());
    purge(app, secrets)?;

    let filter = ErasureFilter::new(app)?;
    app.store.write_durably(|store| {
        // The queue has been discarded or purged.
        if store.queued_in(&batch.exchanges[0].turn.session, 1)?.is_empty() {
            return Ok(());
        }
        for (exchange, review) in batch.exchanges.iter().zip(reviews) {
            // Any wording may draw on the turn or the reply before it, so a changed one is asked about again.
            let is_changed = exchange.before.iter().chain([&exchange.turn]).any(|turn| changed.contains(&turn));
            if let Some(review) = filter.review(review).filter(|_| !is_changed) {
                store.add_review(&review)?;
            }
        }
        outline.filter(|outline| filter.keeps_outline(outline)).map_or(Ok(()), |outline| store.set_outline(&outline))
    })?;
    Ok(Ok(()))
}

/// Those that have been revised or deleted since they were sent, or are about to be.
fn changed_turns<'a>(batch: &'a Batch, store: &Reader, filter: &ErasureFilter) -> Result<Vec<&'a Turn>> {
    let mut changed = Vec::new();
    for sent in batch.turns() {
        let now = store.turn(sent.key)?.and_then(|stored| filter.turn(stored.turn));
        changed.extend(now.is_none_or(|now| now.text != sent.text).then_some(sent));
    }
    Ok(changed)
}

fn secrets(batch: &Batch, reply: &Reply, store: &Reader) -> Result<Vec<KnownSecret>> {
    let mut secrets = Vec::new();
    for flagged in reply.secrets().map(str::trim).collect::<BTreeSet<_>>() {
        if let Some(secret) = batch.turns().find_map(|turn| KnownSecret::in_text(flagged, &turn.text))
            && store.turns_with_phrase(&text::terms(flagged))?.len() <= MAX_TURNS_WITH_A_SECRET
            && secrets.len() < MAX_SECRETS
        {
            secrets.push(secret);
        }
    }
    Ok(secrets)
}

/// From now on the redactor knows them, and erasing is pending.
fn purge(app: &App, secrets: Vec<KnownSecret>) -> Result<()> {
    if secrets.is_empty() {
        return Ok(());
    }
    // Naming the claims has remotes delete them too, and keeps closed what they had replaced.
    let holds_one = |claim: &&Claim| {
        matches!(claim.origin, Origin::Judge | Origin::Model)
            && secrets.iter().any(|secret| secret.find(&claim.text).next().is_some())
    };
    let claims = app.snapshot()?.records.claims().filter(holds_one).map(|claim| claim.id).collect();
    plan::decide(app, Target::ClaimsAlone(claims))?;
    let mut tombstone = Tombstone::new(Timestamp::now());
    tombstone.secrets = secrets;
    app.store.change_tombstones(|tombstones| tombstones.add(tombstone))?;
    app.health.problem(
        "the language model found a secret that the patterns had missed. It is masked from now on, \
         but the model has seen it and the client's transcript still has it: change it"
            .to_owned(),
    );
    Ok(())
}
