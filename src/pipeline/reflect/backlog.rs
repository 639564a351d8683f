//! The user's turns that no model has read yet, and what reading them would cost.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::packet;
use super::page::{Exchange, MAX_TURNS};
use crate::app::App;
use crate::base::id::Id;
use crate::domain::project::Project;
use crate::language::text::tokens_in;
use crate::pipeline::gate::Gate;
use crate::store::{Reader, TurnRow, Unreflected};

/// What a typical project's notes add to a request, and what a reply takes for each turn and for its digests.
const KNOWN_TOKENS: usize = 1200;
const REPLY_TOKENS_A_TURN: usize = 35;
const DIGEST_TOKENS: usize = 200;

/// The turns that one reflection is to read, in as many pages as they take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// The id that the reflection gets.
    pub reflection: Id,
    pub project: Project,
    /// Only the conversations that were held in this client.
    pub client: Option<String>,
    /// Only the turns that wait to be sent automatically.
    pub queued: bool,
    /// The last turn that may go, so that nothing imported after the user agreed goes too.
    pub upto: TurnRow,
    /// How many of the oldest turns to pass over, because the model failed on each.
    pub skip: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Estimate {
    /// Without courtesies.
    pub turns: u64,
    pub conversations: u64,
    /// Where those were held.
    pub clients: BTreeSet<String>,
    pub requests: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Selection {
    pub fn new(project: Project, upto: TurnRow) -> Self {
        Self { reflection: Id::random(), project, client: None, queued: false, upto, skip: 0 }
    }

    /// Those that may leave the machine, oldest first.
    pub fn turns(&self, gate: &Gate, store: &Reader) -> Result<Vec<Unreflected>> {
        let wanted = |turn: &Unreflected| {
            self.client.as_ref().is_none_or(|client| *client == turn.client)
                && gate.may_send(Some(&self.project), turn.time)
        };
        let all = store.unreflected(&self.project, self.upto, self.queued)?;
        Ok(all.into_iter().filter(wanted).skip(self.skip).collect())
    }
}

impl Estimate {
    /// For turns of one project.
    pub fn of(turns: &[Unreflected], app: &App) -> Result<Self> {
        let (mut estimate, mut sessions, mut tokens) = (Self::default(), BTreeSet::new(), 0);
        let (page_tokens, tombstones) = (app.config().summary.batch_tokens, app.store.tombstones()?);
        for turns in turns.chunks(256) {
            let rows: Vec<TurnRow> = turns.iter().map(|turn| turn.row).collect();
            let exchanges = app.store.read(|store| Exchange::read_all(&rows, &tombstones, store))?;
            for exchange in exchanges.into_iter().filter(|exchange| !exchange.is_courtesy()) {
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
