//! Stores what came of a reply, and takes a reflection back.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::changes::{NoteChanges, ReplyBasis};
use super::known::Knowledge;
use super::packet::{self, Ticket};
use super::page::TurnPage;
use super::reply::Reply;
use super::{outline, secrets};
use crate::app::App;
use crate::base::clock;
use crate::base::id::Id;
use crate::domain::memory::{NoteFlaw, Reflection};
use crate::domain::privacy::Tombstone;
use crate::pipeline::gate::{ErasureFilter, Gate};
use crate::store::Reader;

/// What became of a reply.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyOutcome {
    Kept,
    /// Since the packet was made, its turns were forgotten, paused or read by another reflection. Ask for a new packet.
    Outdated,
    /// Nothing was stored, and the turns still wait.
    Useless,
}

/// `by` names the model or client that replied.
pub fn keep(app: &App, ticket: &Ticket, by: &str, reply: &str) -> Result<ReplyOutcome> {
    let Some(reply) = Reply::parse(reply) else { return Ok(ReplyOutcome::Useless) };
    let (gate, snapshot, config) = (Gate::new(app)?, app.full_snapshot()?, app.config());
    let read_page = |store: &Reader| -> Result<Option<TurnPage>> {
        let (backlog, tombstones) = (ticket.selection.turns(&gate, store)?, app.store.tombstones()?);
        let page = TurnPage::read(&backlog, ticket.turns, usize::MAX, &tombstones, store)?;
        Ok((!page.exchanges.is_empty() && packet::fingerprint(&page, app)? == ticket.fingerprint).then_some(page))
    };
    let Some(page) = app.store.read(read_page)? else { return Ok(ReplyOutcome::Outdated) };
    let secrets = app.store.read(|store| secrets::flagged(&reply.secrets, &page, store))?;
    let redactor = &app.redactor().also_masking(&secrets);

    let (mut changes, mut outlines) = app.store.read(|store| {
        let knowledge = &Knowledge::of(&page, &snapshot, &gate, store)?;
        let basis =
            ReplyBasis { reflection: ticket.selection.reflection, page: &page, knowledge, config: &config, redactor };
        let outlines = reply
            .digests
            .iter()
            .map(|written| outline::of(written, &ticket.digests, &ticket.shown, &page, redactor, store));
        Ok((
            NoteChanges::of(&reply, &basis, store)?,
            outlines.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?,
        ))
    })?;
    // A model that can't quote one turn has not read the page, and its other changes are worth no more.
    if changes.claims.is_empty()
        && [NoteFlaw::Malformed, NoteFlaw::Uncited].iter().any(|it| changes.refused.contains_key(it))
    {
        return Ok(ReplyOutcome::Useless);
    }
    let filter = ErasureFilter::new(app)?;
    changes.claims.retain(|claim| !filter.tombstones.covers(claim));
    outlines.retain(|outline| secrets.is_empty() && filter.keeps_outline(outline));

    let NoteChanges { claims, rulings, drops, refused } = changes;
    let reflection = Reflection {
        id: ticket.selection.reflection,
        time: clock::now(),
        by: by.to_owned(),
        turns: page.keys().collect(),
        records: claims.iter().map(|claim| claim.id).chain(drops.iter().map(|drop| drop.id)).collect(),
        rulings,
        refused,
    };
    let is_kept = app.store.write_durably(|store| {
        if read_page(store)?.is_none() {
            return Ok(false);
        }
        claims.iter().try_for_each(|claim| store.add_claim(claim).map(drop))?;
        drops.iter().try_for_each(|drop| store.add_action(drop))?;
        outlines.iter().try_for_each(|outline| store.set_outline(outline))?;
        store.add_reflection(&reflection).map(|()| true)
    })?;
    secrets::mask(app, secrets)?;
    Ok(if is_kept { ReplyOutcome::Kept } else { ReplyOutcome::Outdated })
}

/// Queues all that these reflections made for erasing, here and in backups and remotes. Their turns are unreflected
/// again.
pub fn undo(app: &App, reflections: &[Id]) -> Result<()> {
    let mut records = BTreeSet::new();
    for &id in reflections {
        let made = app.store.read(|store| store.reflection(id))?.map(|reflection| reflection.records);
        records.extend(made.into_iter().flatten().chain([id]));
    }
    app.store.change_tombstones(|tombstones| tombstones.add(Tombstone::undoing(records, clock::now())))
}
