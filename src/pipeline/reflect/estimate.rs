//! What reflecting on some turns would cost.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::packet;
use super::page::{MAX_TURNS, PageTurn};
use crate::app::App;
use crate::language::text::tokens_in;
use crate::store::{TurnRow, Unreflected};

/// What a typical project's notes add to a request, and what a reply takes for each turn and for its digests.
const KNOWN_TOKENS: usize = 1200;
const REPLY_TOKENS_A_TURN: usize = 35;
const DIGEST_TOKENS: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Estimate {
    /// The turns to send, not counting small talk.
    pub turns: u64,
    pub conversations: u64,
    /// The clients that the conversations were held in.
    pub clients: BTreeSet<String>,
    pub requests: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Estimate {
    /// For turns of one project.
    pub fn of(turns: &[Unreflected], app: &App) -> Result<Self> {
        let (mut estimate, mut sessions, mut tokens) = (Self::default(), BTreeSet::new(), 0);
        let (page_tokens, tombstones) = (app.config().summary.batch_tokens, app.store.tombstones()?);
        for turns in turns.chunks(256) {
            let rows: Vec<TurnRow> = turns.iter().map(|turn| turn.row).collect();
            let exchanges = app.store.read(|store| PageTurn::read_all(&rows, &tombstones, store))?;
            for exchange in exchanges.into_iter().filter(|exchange| !exchange.is_skipped_small_talk()) {
                estimate.turns += 1;
                tokens += exchange.tokens();
                estimate.clients.insert(exchange.turn.client);
                sessions.insert(exchange.turn.session);
            }
        }
        let requests = tokens.div_ceil(page_tokens).max((estimate.turns as usize).div_ceil(MAX_TURNS));
        let overhead = tokens_in(packet::INSTRUCTIONS) + KNOWN_TOKENS;
        Ok(Self {
            conversations: sessions.len() as u64,
            requests: requests as u64,
            input_tokens: (tokens + requests * overhead) as u64,
            output_tokens: estimate.turns * REPLY_TOKENS_A_TURN as u64 + (requests.min(1) * DIGEST_TOKENS) as u64,
            ..estimate
        })
    }

    pub fn add(&mut self, other: &Self) {
        self.turns += other.turns;
        self.conversations += other.conversations;
        self.clients.extend(other.clients.iter().cloned());
        self.requests += other.requests;
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
    }
}
