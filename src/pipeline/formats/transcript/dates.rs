//! When a turn was said, which a record may state exactly, vaguely or not at all.

use std::ops::RangeInclusive;

use jiff::Timestamp;

use super::Transcript;
use crate::domain::cursor::{Flaw, ParserState};
use crate::domain::turn::Speaker;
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

    /// When the record that is being read may have been written, given the period that it states, if any.
    pub(crate) fn period_within(&self, stated: Option<RangeInclusive<Timestamp>>) -> RangeInclusive<Timestamp> {
        let (since, until) = (self.unread_since.min(self.modified), self.modified);
        let Some((start, end)) = stated.map(RangeInclusive::into_inner) else { return since..=until };
        Some(since.max(start)..=until.min(end)).filter(|both| !both.is_empty()).unwrap_or(start..=end)
    }

    /// For the prompts from this message on, whose file only says that they were typed in that period.
    pub(crate) fn date_prompts_within(&mut self, first: usize, stated: RangeInclusive<Timestamp>) {
        let period = self.period_within(Some(stated));
        let prompts = self.messages[first..].iter_mut().filter(|message| message.speaker == Speaker::User);
        prompts.for_each(|prompt| prompt.period = Some(period.clone()));
    }

    /// From the last time that was stated until `end`, or else until the file was written.
    pub(crate) fn since_stated(&self, end: Option<Timestamp>) -> Option<RangeInclusive<Timestamp>> {
        let start = Timestamp::from_millisecond(self.thread.stated?).ok()?;
        Some(start..=end.unwrap_or(self.modified).max(start))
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
