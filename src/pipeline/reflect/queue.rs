//! Which turns are sent automatically: those said since the model was turned on, and older ones that the user asks for.

use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::app::App;
use crate::base::clock;
use crate::base::id::Id;
use crate::config::ModelSettings;
use crate::pipeline::distil;
use crate::pipeline::gate::Gate;
use crate::store::{TurnRow, Unreflected, Waiting};

/// The store's marks: when the model was turned on (in seconds, or 0 while it is off), the last turn that was looked
/// at, and the settings under which turns were set aside.
const SINCE: &str = "reflect_since";
const POSITION: &str = "reflect_position";
const SETTINGS: &str = "reflect_settings";

/// The model counts as turned on when the settings were saved, but no earlier than this: a copied file may be months
/// old.
const MAX_LOOK_BACK: SignedDuration = SignedDuration::from_hours(24);

/// With no turn of the user's for this long, the work on a project has paused.
const QUIET: Duration = Duration::from_mins(15);

/// Queues the new turns that have been judged. With no model, clears [`SINCE`], so that turns said meanwhile aren't
/// sent.
pub fn follow(app: &App, model: Option<&ModelSettings>) -> Result<()> {
    let store = &app.store;
    let known_since = store.read(|store| store.meta::<i64>(SINCE))?.filter(|&seconds| seconds != 0);
    let Some(model) = model else {
        return known_since.map_or(Ok(()), |_| store.write(|store| store.set_meta(SINCE, 0)));
    };
    let since = known_since.map_or_else(|| Ok(turned_on(app)), Timestamp::from_second)?;
    let settings = Id::of([format!("{model:?} {}", app.config().summary.batch_tokens)]);
    let (position, judged, tried_with) = store.read(|store| {
        Ok((store.meta(POSITION)?.unwrap_or(0), distil::position(store, app)?.unwrap_or(0), store.meta(SETTINGS)?))
    })?;
    if known_since.is_some() && judged <= position && tried_with == Some(settings) {
        return Ok(());
    }
    let new = sendable(app, model, position, judged, since)?;
    store.write(|store| {
        if tried_with != Some(settings) {
            store.retry_turns_set_aside()?;
        }
        new.iter().try_for_each(|turn| store.queue_for_reflection(turn.row))?;
        store.set_meta(SETTINGS, settings)?;
        store.set_meta(SINCE, since.as_second())?;
        store.set_meta(POSITION, judged.max(position))
    })
}

/// The unreflected turns in a range of rows, from a time on, that may be sent to the model.
pub fn sendable(
    app: &App,
    model: &ModelSettings,
    after: TurnRow,
    upto: TurnRow,
    since: Timestamp,
) -> Result<Vec<Unreflected>> {
    let gate = Gate::new(app)?;
    let mut turns = app.store.read(|store| store.unreflected_between(after, upto, since))?;
    turns.retain(|turn| {
        gate.may_send(Some(&turn.project), turn.time) && model.own_client().is_none_or(|own| own == turn.client)
    });
    Ok(turns)
}

/// Zero once a project has enough new turns, or has gone quiet.
pub fn time_until_due(waiting: &Waiting, app: &App) -> Duration {
    if waiting.turns >= app.config().summary.trigger_rounds.into() {
        return Duration::ZERO;
    }
    QUIET.saturating_sub(clock::now().duration_since(waiting.last_time).unsigned_abs())
}

fn turned_on(app: &App) -> Timestamp {
    let now = clock::now();
    let saved = app.paths.settings.metadata().and_then(|file| file.modified()).ok();
    saved.and_then(|saved| Timestamp::try_from(saved).ok()).map_or(now, |saved| saved.clamp(now - MAX_LOOK_BACK, now))
}
