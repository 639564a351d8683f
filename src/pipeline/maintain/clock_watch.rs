//! Notices jumps of the clock, so that a wrong clock doesn't get data deleted for its age.
//!
//! A jump ahead looks just like the machine having been off. Either way, the skipped time counts only once the new time
//! has held for a while.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::app::App;
use crate::base::clock;
use crate::store::Reader;

/// Marks, in seconds since 1970: what the clock last showed, and what it showed before and after its latest jump.
const LAST_SEEN: &str = "clock_seen";
const JUMPED_FROM: &str = "clock_jumped_from";
const JUMPED_TO: &str = "clock_jumped_to";

const NOTED_EVERY: SignedDuration = SignedDuration::from_hours(1);
const JUMP: SignedDuration = SignedDuration::from_hours(24);

/// A jump is doubted for a tenth of its length, and no longer than this.
const MAX_DOUBT: SignedDuration = SignedDuration::from_hours(7 * 24);

/// The present, or the time before a jump that is still in doubt.
pub fn trusted_now(store: &Reader) -> Result<Timestamp> {
    let now = clock::now();
    let unnoted = time_at(store, LAST_SEEN)?.map(|seen| (seen, now));
    let noted = time_at(store, JUMPED_FROM)?.zip(time_at(store, JUMPED_TO)?);
    let is_doubted = |&(from, to): &(Timestamp, Timestamp)| {
        let length = to.duration_since(from);
        length > JUMP && now >= to && now.duration_since(to) < MAX_DOUBT.min(length / 10)
    };
    Ok([noted, unnoted].into_iter().flatten().find(is_doubted).map_or(now, |(from, _)| from))
}

/// Notes what the clock shows.
pub fn note(app: &App) -> Result<()> {
    let (store, now) = (&app.store, clock::now());
    // Reading these corrects them for a clock jump, which is best done before new turns arrive. Capture reports any
    // failure.
    _ = (store.boundaries(), store.tombstones());
    let (seen, trusted) = store.read(|store| Ok((time_at(store, LAST_SEEN)?, trusted_now(store)?)))?;
    let moved = seen.map(|seen| now.duration_since(seen));
    if moved.is_some_and(|moved| moved.abs() < NOTED_EVERY) {
        return Ok(());
    }
    store.write(|store| {
        if moved > Some(JUMP) {
            store.set_meta(JUMPED_FROM, trusted.as_second())?;
            store.set_meta(JUMPED_TO, now.as_second())?;
        } else if moved.is_some_and(|moved| moved < -JUMP) && app.config().storage.retention_days.is_some() {
            // Turns that expired while the clock was wrongly ahead may still be in their transcripts, so read those
            // again.
            store.drop_cursors()?;
        }
        store.set_meta(LAST_SEEN, now.as_second())
    })
}

fn time_at(store: &Reader, mark: &str) -> Result<Option<Timestamp>> {
    Ok(store.meta(mark)?.map(Timestamp::from_second).transpose()?)
}
