//! Replaces impossible dates in a transcript.

use jiff::{SignedDuration, Timestamp};

use crate::pipeline::formats::Message;

/// A clock that has lost its power starts again in 1970, 1980 or 2000. This is the start of 2001.
const EARLIEST: Timestamp = Timestamp::constant(978_307_200, 0);

/// How far a file's time may lag behind the clock that its writer reads.
const FILE_CLOCK_TICK: SignedDuration = SignedDuration::from_millis(10);

const STEP: SignedDuration = SignedDuration::from_millis(1);

/// Corrects the dates of messages that were read `now`, from a file that was last written at `modified`.
///
/// A date in the future stays if the file's own time is as late, since it may be this machine's clock that is behind.
pub fn correct(messages: &mut [Message], modified: Timestamp, now: Timestamp) {
    let written = if modified < EARLIEST { now } else { modified.checked_add(FILE_CLOCK_TICK).unwrap_or(modified) };
    let latest = written.max(now);
    if messages.iter().all(|message| (EARLIEST..=latest).contains(&message.time)) {
        return;
    }
    let written = Timestamp::from_millisecond(written.min(now).as_millisecond()).unwrap_or(now);

    // Messages from the future keep their order, and the last gets the time at which the file was written.
    let mut ahead: Vec<&mut Message> = messages.iter_mut().filter(|message| message.time > latest).collect();
    ahead.sort_by_key(|message| message.time);
    ahead.into_iter().rev().zip(0..).for_each(|(message, rank)| message.time = written - STEP * rank);

    // Messages that are too old take their dates from the turns beside them, so that an old export stays old.
    for conversation in messages.chunk_by_mut(|one, other| one.session == other.session) {
        let first_dated = conversation.iter().position(|message| message.time >= EARLIEST);
        let (place, time) =
            first_dated.map_or((conversation.len() - 1, written), |place| (place, conversation[place].time));
        let mut before = time - STEP * (place as i32 + 1);
        for message in conversation {
            if message.time < EARLIEST {
                message.time = before + STEP;
            }
            before = message.time;
        }
    }
}
