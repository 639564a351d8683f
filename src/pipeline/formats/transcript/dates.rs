//! When a turn was said, which a record may state exactly, vaguely or not at all.

use std::ops::RangeInclusive;

use jiff::{SignedDuration, Timestamp};

use super::Transcript;
use crate::domain::cursor::{Flaw, ParserState};
use crate::pipeline::formats::{Json, time};

impl Transcript {
    /// Sets the time of the next turn, if the record states one.
    pub(crate) fn date(&mut self, time: &Json) {
        match time::parse(&time.text()) {
            Some(time) => self.date_at(time),
            None if time.word().is_empty() => (),
            None => {
                let stated = self.thread.stated.and_then(|millis| Timestamp::from_millisecond(millis).ok());
                let guessed = time::guess(&time.text(), self.guessed.or(stated)).or(self.guessed);
                self.stated_anew |= guessed != self.guessed;
                (self.guessed, self.flaw) = (guessed, Some(Flaw::UnknownTime));
            }
        }
    }

    pub(crate) fn date_at(&mut self, time: Timestamp) {
        let millis = Some(time.as_millisecond());
        self.stated_anew |= self.guessed.take().is_some() || self.thread.stated != millis;
        self.thread.stated = millis;
    }

    /// When the record that is being read may have been written, given the minute that it states, if any.
    pub(crate) fn period_within(&self, minute: Option<Timestamp>) -> RangeInclusive<Timestamp> {
        let (since, until) = (self.unread_since.min(self.modified), self.modified);
        let Some(start) = minute else { return since..=until };
        let end = start.checked_add(SignedDuration::from_millis(59_999)).unwrap_or(start);
        Some(since.max(start)..=until.min(end)).filter(|both| !both.is_empty()).unwrap_or(start..=end)
    }

    /// A turn with no time of its own, or the same as the last, comes a millisecond after that one.
    pub(super) fn next_time(&mut self) -> Timestamp {
        let ParserState { stated, given, .. } = self.thread;
        let earliest = self.guessed.map(Timestamp::as_millisecond).or(stated).unwrap_or(self.modified.as_millisecond());
        let millis = match given {
            Some(given) if !std::mem::take(&mut self.stated_anew) => earliest.max(given + 1),
            _ => earliest,
        };
        (self.thread.given, self.stated_anew) = (Some(millis), false);
        Timestamp::from_millisecond(millis).unwrap_or(self.modified)
    }
}
