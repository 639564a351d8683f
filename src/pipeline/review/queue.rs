//! Which turns wait for the model: those said since it was turned on, and older ones that the user asks for.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::batch::how_many_fit;
use super::exchange::Exchange;
use super::{may_send, prompt};
use crate::app::App;
use crate::base::id::Id;
use crate::config::LanguageModel;
use crate::domain::project::Project;
use crate::language::text::tokens_in;
use crate::pipeline::distil;
use crate::store::{Reader, TurnRow, Waiting};

/// When the model was turned on, in seconds, or 0 while it is off; the last turn that was looked at; and the
/// settings that the queue's failures happened under.
const SINCE: &str = "review_since";
const POSITION: &str = "review_position";
const SETTINGS: &str = "review_settings";

/// Saving the settings is what turns the model on. But a file copied to a new machine may be months old.
const MAX_LOOK_BACK: SignedDuration = SignedDuration::from_hours(24);

/// A conversation with no turn of the user's for this long has paused or ended.
const QUIET: Duration = Duration::from_mins(15);

/// What the memories and the digest add to a request, and what its reply takes, in a typical case.
const CONTEXT_TOKENS: usize = 500;
const REPLY_TOKENS: usize = 400;

/// Queues the new turns that the judge has been through. With no model, notes that what follows is old history.
pub fn follow(app: &App, model: Option<&LanguageModel>) -> Result<()> {
    let store = &app.store;
    let known_since = store.read(since)?;
    let Some(model) = model else {
        return known_since.map_or(Ok(()), |_| store.write(|store| store.set_meta(SINCE, 0)));
    };
    let since = known_since.unwrap_or_else(|| turned_on(app));
    let settings = Id::of([format!("{model:?} {}", app.config().summary.batch_tokens)]);
    let (position, judged, tried_with) = store.read(|store| {
        Ok((store.meta(POSITION)?.unwrap_or(0), distil::position(store, app)?.unwrap_or(0), store.meta(SETTINGS)?))
    })?;
    if known_since.is_some() && judged <= position && tried_with == Some(settings) {
        return Ok(());
    }
    let new = sendable(app, store.read(|store| store.unreviewed(position, judged, since))?)?;
    store.write(|store| {
        if tried_with != Some(settings) {
            store.clear_review_failures()?;
        }
        new.iter().try_for_each(|&row| store.queue_for_review(row))?;
        store.set_meta(SETTINGS, settings)?;
        store.set_meta(SINCE, since.as_second())?;
        store.set_meta(POSITION, judged.max(position))
    })
}

pub fn waiting(store: &Reader) -> Result<Vec<Waiting>> {
    store.waiting_for_review(since(store)?.unwrap_or(Timestamp::MAX))
}

/// Zero once a conversation has a batch's worth of turns, or has gone quiet.
pub fn time_until_due(conversation: &Waiting, app: &App) -> Duration {
    if conversation.turns >= app.config().summary.trigger_rounds.into() {
        return Duration::ZERO;
    }
    QUIET.saturating_sub(Timestamp::now().duration_since(conversation.last_time).unsigned_abs())
}

fn since(store: &Reader) -> Result<Option<Timestamp>> {
    Ok(store.meta(SINCE)?.filter(|&seconds| seconds != 0).map(Timestamp::from_second).transpose()?)
}

fn turned_on(app: &App) -> Timestamp {
    let now = Timestamp::now();
    let saved = app.paths.settings.metadata().and_then(|file| file.modified()).ok();
    saved.and_then(|saved| Timestamp::try_from(saved).ok()).map_or(now, |saved| saved.clamp(now - MAX_LOOK_BACK, now))
}

fn sendable(app: &App, turns: Vec<(TurnRow, Project)>) -> Result<Vec<TurnRow>> {
    let mut rows = Vec::new();
    for (row, project) in turns {
        rows.extend(may_send(app, &project)?.then_some(row));
    }
    Ok(rows)
}

/// The turns that the model has not had and may have, including those that were set aside.
pub fn history(app: &App, project: Option<&Project>, since: Timestamp, upto: TurnRow) -> Result<Vec<TurnRow>> {
    let mut turns = app.store.read(|store| store.unreviewed(0, upto, since))?;
    turns.retain(|(_, its)| project.is_none_or(|wanted| wanted == its));
    sendable(app, turns)
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Estimate {
    /// Without courtesies and repeats.
    pub turns: u64,
    pub conversations: u64,
    pub requests: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

/// Makes the batches that these turns would go in, and counts them.
pub fn estimate(app: &App, rows: &[TurnRow]) -> Result<Estimate> {
    let (snapshot, batch_tokens) = (app.snapshot()?, app.config().summary.batch_tokens);
    let (mut conversations, mut seen) = (BTreeMap::<String, Vec<usize>>::new(), HashSet::new());
    for rows in rows.chunks(256) {
        app.store.read(|store| {
            for stored in store.turns_at(rows)? {
                let exchange = Exchange::read(stored, 0, store)?;
                if exchange.review_for_free(&snapshot, store)?.is_none() && seen.insert(exchange.fingerprint) {
                    let tokens = super::exchange::tokens_of(&exchange, batch_tokens);
                    conversations.entry(exchange.turn.session).or_default().push(tokens);
                }
            }
            Ok(())
        })?;
    }
    let (mut requests, mut tokens) = (0, 0);
    for mut sizes in conversations.values().map(Vec::as_slice) {
        tokens += sizes.iter().sum::<usize>();
        while !sizes.is_empty() {
            sizes = &sizes[how_many_fit(sizes.iter().copied(), batch_tokens)..];
            requests += 1;
        }
    }
    Ok(Estimate {
        turns: seen.len() as u64,
        conversations: conversations.len() as u64,
        requests: requests as u64,
        input_tokens: (tokens + requests * (tokens_in(prompt::INSTRUCTIONS) + CONTEXT_TOKENS)) as u64,
        output_tokens: (requests * REPLY_TOKENS) as u64,
    })
}
