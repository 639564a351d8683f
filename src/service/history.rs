//! Explaining where a memory came from, and rebuilding all memories.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::base::id::Id;
use crate::domain::memory::{Action, Claim, Memory, Relation, State};
use crate::domain::turn::Turn;
use crate::pipeline::distil;
use crate::store::Reader;

/// The most source turns that are shown: the first, and the latest.
const MAX_TURNS: usize = 20;

#[derive(Debug, Serialize, Deserialize)]
pub struct Why {
    /// A memory's id, or a prefix of it.
    pub id: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MemoryHistory {
    pub memory: Memory,
    /// Each time that it was said, oldest first.
    pub said: Vec<Saying>,
    /// The memories that it replaced or completed.
    pub closed: Vec<Memory>,
    /// What replaced, withdrew or completed it.
    pub closed_by: Option<Closing>,
    /// Changes made to it by hand, oldest first.
    pub edits: Vec<Action>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Saying {
    pub claim: Claim,
    /// `None` if it was not said in a conversation, or the turn is gone or left out.
    pub turn: Option<Turn>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Closing {
    pub relation: Relation,
    /// The memory that took its place, if one did.
    pub memory: Option<Id>,
    pub said: Saying,
}

impl Operation for Why {
    const NAME: &str = "why";
    type Reply = MemoryHistory;

    fn run(self, service: &Service) -> Result<MemoryHistory> {
        let snapshot = service.app.snapshot()?;
        let (ledger, memory) = (&snapshot.ledger, snapshot.find(&self.id)?);
        let entry = ledger.entry(memory.id).context("it has no entry")?;
        let closed_by = |claim: &Claim| ledger.outcome(claim.id).map_or(&[][..], |outcome| &outcome.closed);

        let closers = entry.closers.iter().map(|closer| closer.claim);
        let (mut claims, closers) = service
            .app
            .store
            .read(|store| Ok((store.claims(entry.claims.iter().copied())?, store.claims(closers)?)))?;
        claims.retain(Claim::is_played);
        claims.sort_by_key(|claim| (claim.time, claim.id));
        let closed = claims.iter().flat_map(closed_by).filter_map(|&(old, _)| ledger.memory(old).cloned()).collect();
        let closings = closers
            .iter()
            .filter_map(|claim| Some((claim, closed_by(claim).iter().find(|(old, _)| *old == memory.id)?.1)));
        let closing = closings.max_by_key(|(claim, _)| claim.time).filter(|_| !memory.state.is_open());
        let edits = ledger.edits_of(entry).into_iter().cloned().collect();

        service.app.store.read(|store| {
            let is_shown = |place: usize| place == 0 || claims.len() - place < MAX_TURNS;
            let said = claims.iter().enumerate().map(|(place, claim)| match is_shown(place) {
                true => saying(claim, store),
                false => Ok(Saying { claim: claim.clone(), turn: None }),
            });
            let closed_by = closing.map(|(claim, relation)| {
                let memory = ledger.memory(claim.id).map(|memory| memory.id);
                saying(claim, store).map(|said| Closing { relation, memory, said })
            });
            Ok(MemoryHistory {
                memory: memory.clone(),
                said: said.collect::<Result<_>>()?,
                closed,
                closed_by: closed_by.transpose()?,
                edits,
            })
        })
    }
}

pub(super) fn saying(claim: &Claim, store: &Reader) -> Result<Saying> {
    let turn = claim.source.as_ref().map(|source| store.turn(source.key)).transpose()?.flatten();
    Ok(Saying { claim: claim.clone(), turn: turn.map(|stored| stored.turn) })
}

/// Indexes and judges every archived turn again. What the user added or edited stays.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Rebuild {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rebuilt {
    pub turns: u64,
    /// The number of active memories before. `memories` is the number after.
    pub memories_before: usize,
    pub memories: usize,
}

impl Operation for Rebuild {
    const NAME: &str = "rebuild";
    const WRITES: bool = true;
    type Reply = Rebuilt;

    fn run(self, service: &Service) -> Result<Rebuilt> {
        let app = &service.app;
        let active = || app.snapshot().map(|snapshot| snapshot.ledger.count(State::Active));
        let memories_before = active()?;
        // Salvaging checks turns against the keyword index, so it comes before that is made anew.
        app.store.verify_segments()?;
        service.drain(&service.stages.recovery)?;
        app.store.write(|store| store.rebuild_keyword_index())?;
        service.with_stages_paused(|| app.store.write(distil::restart))?;
        service.with_stages_paused(|| app.store.write(|store| store.redo_all_digests()))?;
        service.drain(&service.stages.distiller)?;
        service.drain(&service.stages.digester)?;
        Ok(Rebuilt { turns: app.store.read(|store| store.turn_count())?, memories_before, memories: active()? })
    }
}
