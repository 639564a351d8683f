//! Picks what one request is about: the turns that are worth paying for, and what the model needs to know of them.

use std::collections::HashSet;

use anyhow::Result;

use super::exchange::Exchange;
use super::known::{
    Known, {self},
};
use super::may_send;
use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::domain::memory::Review;
use crate::domain::memory::digest::Outline;
use crate::domain::project::Project;
use crate::domain::turn::{Speaker, Turn};
use crate::store::{Reader, StoredTurn, TurnRow};

/// More turns than this in one request make models skip some.
const MAX_EXCHANGES: usize = 20;

/// Each update of a digest loses a little, so after this many it is written anew from the conversation.
const UPDATES_BEFORE_REWRITE: u32 = 5;
const FIRST_TURNS: u32 = 6;
const LAST_TURNS: u32 = 200;

/// The next piece of work in a conversation.
pub enum Work {
    /// Turns that need no request, with what is known of each. One with `None` must not be sent.
    Settle(Vec<(TurnRow, Option<Review>)>),
    Ask(Box<Batch>),
}

pub struct Batch {
    /// Of one conversation and one project, in order, and never none.
    pub exchanges: Vec<Exchange>,
    pub known: Vec<Known>,
    /// The digest to bring up to date.
    pub outline: Option<Outline>,
    /// If there is none, the exchanges that the model has had before, to write it anew from.
    pub earlier: Vec<Turn>,
}

pub fn next(app: &App, snapshot: &Snapshot, store: &Reader, session: &str) -> Result<Work> {
    let queued = store.queued_in(session, MAX_EXCHANGES as u32)?;
    let (mut settled, mut exchanges) = (Vec::new(), Vec::new());
    for &(row, failures) in &queued {
        match store.turns_at(&[row])?.pop() {
            Some(stored) if may_send(app, &stored.turn.project)? => {
                let exchange = Exchange::read(stored, failures, store)?;
                match exchange.review_for_free(snapshot, store)? {
                    Some(review) => settled.push((row, Some(review))),
                    None => exchanges.push(exchange),
                }
            }
            _ => settled.push((row, None)),
        }
    }
    if !settled.is_empty() || exchanges.is_empty() {
        return Ok(Work::Settle(settled));
    }
    let exchanges = first_batch(exchanges, app.config().summary.batch_tokens);
    let first = &exchanges[0];
    let outline = store
        .outline(session)?
        .filter(|outline| outline.project == first.turn.project && outline.updates < UPDATES_BEFORE_REWRITE);
    let earlier = if outline.is_none() { earlier(first, store)? } else { Vec::new() };
    let known = known::bearing_on(&exchanges, app, snapshot, store)?;
    Ok(Work::Ask(Box::new(Batch { exchanges, known, outline, earlier })))
}

/// Those of the exchanges that go into the next request. A repeat waits, to get the first one's review for free.
fn first_batch(mut exchanges: Vec<Exchange>, batch_tokens: usize) -> Vec<Exchange> {
    let mut seen = HashSet::new();
    exchanges.retain(|exchange| seen.insert(exchange.fingerprint));
    // After a failure each goes alone, so that one turn can't spoil the others again.
    let together = exchanges.chunk_by(|a, b| a.turn.project == b.turn.project && a.failures + b.failures == 0).next();
    let sizes = together.into_iter().flatten().map(|exchange| super::exchange::tokens_of(exchange, batch_tokens));
    exchanges.truncate(how_many_fit(sizes, batch_tokens));
    exchanges
}

/// How many exchanges of these sizes make the next batch: at least one.
pub fn how_many_fit(sizes: impl Iterator<Item = usize>, mut room: usize) -> usize {
    sizes.take(MAX_EXCHANGES).map_while(|size| room.checked_sub(size).map(|left| room = left)).count().max(1)
}

/// The user's earlier turns that have a review, each with the end of its answer. The others are old history.
fn earlier(first: &Exchange, store: &Reader) -> Result<Vec<Turn>> {
    let mut turns = store.conversation_before(&first.turn.session, first.row, LAST_TURNS)?;
    let opening = store.conversation_after(&first.turn.session, 0, FIRST_TURNS)?;
    let read_from = turns.first().map_or(0, |stored| stored.row);
    let mut kept = Vec::new();
    for turns in [&mut opening.into_iter().filter(|stored| stored.row < read_from).collect(), &mut turns] {
        turns.retain(|stored: &StoredTurn| stored.turn.project == first.turn.project);
        for exchange in turns.chunk_by(|_, next| next.turn.speaker == Speaker::Assistant) {
            if store.review(exchange[0].turn.key)?.is_some() {
                kept.extend(exchange.first().into_iter().chain(exchange[1..].last()).map(|stored| stored.turn.clone()));
            }
        }
    }
    Ok(kept)
}

impl Batch {
    pub fn project(&self) -> &Project {
        &self.exchanges[0].turn.project
    }

    /// Every turn that the request may quote.
    pub fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.earlier.iter().chain(self.exchanges.iter().flat_map(Exchange::turns))
    }
}
