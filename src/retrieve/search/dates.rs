//! The times that a query or a filter asks about.

use std::ops::Range;

use anyhow::{Context, Result};
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan, ZonedDateTime};

use crate::language::dates::{DateAnchor, Mention, Tense, mentions};
use crate::language::text;

const DAY: i64 = 24 * 60 * 60;
const MAX_SHORT_PERIOD: i64 = 100 * DAY;

/// A date without a year is looked for in this many years.
const YEARS: i16 = 20;

/// The periods of a query, in seconds since 1970.
#[derive(Debug, Default)]
pub struct Dates(Vec<Range<i64>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closeness {
    Apart,
    WithinLongPeriod,
    WeekAfter,
    Within,
}

impl Dates {
    /// Also returns the text without its dates.
    pub fn find(text: &str, now: &ZonedDateTime) -> (Self, String) {
        let (mut seconds, mut rest) = (Vec::new(), text.to_owned());
        for Mention { words, period } in mentions(text, now.date(), Tense::Past).into_iter().rev() {
            rest.replace_range(words, " ");
            for years in 0..if period.anchor == DateAnchor::Yearly { YEARS } else { 1 } {
                let second = |date: Date| Some(midnight(date.checked_sub(years.years()).ok()?, now)?.as_second());
                seconds.extend(second(period.start).zip(second(period.end)).map(|(start, end)| start..end));
            }
        }
        (Self(seconds), rest)
    }

    pub fn closeness(&self, second: i64) -> Closeness {
        let to = |period: &Range<i64>| match (period.contains(&second), period.end - period.start) {
            (true, ..=MAX_SHORT_PERIOD) => Closeness::Within,
            (true, _) => Closeness::WithinLongPeriod,
            (false, ..=MAX_SHORT_PERIOD) if (0..7 * DAY).contains(&(second - period.end)) => Closeness::WeekAfter,
            (false, _) => Closeness::Apart,
        };
        self.0.iter().map(to).max().unwrap_or(Closeness::Apart)
    }
}

/// The time that a text names and nothing else, as given to `--since` or `--until`.
pub fn period_named(text: &str, now: &ZonedDateTime) -> Result<Range<Timestamp>> {
    if let Ok(moment) = text.trim().parse::<Timestamp>() {
        return Ok(moment..moment);
    }
    // Add a preposition: a bare month or year is only a date after "in", and a bare weekday after "on".
    let text = text::fold(text.trim());
    let period = ["in ", "on "].into_iter().find_map(|lead| {
        match mentions(&format!("{lead}{text}"), now.date(), Tense::Past)[..] {
            [Mention { ref words, period }] if words.start <= lead.len() && words.end == lead.len() + text.len() => {
                Some(period)
            }
            _ => None,
        }
    });
    period.and_then(|period| Some(midnight(period.start, now)?..midnight(period.end, now)?)).with_context(|| {
        format!("{text:?} is not a clear date; write it like 2025-03-14, May 2025, monday, 3 days ago or 上个月")
    })
}

/// The first time that a text mentions, as far as now if it follows "since".
pub fn period_in(text: &str, now: &ZonedDateTime) -> Option<Range<Timestamp>> {
    let Mention { words, period } = mentions(text, now.date(), Tense::Past).into_iter().next()?;
    let runs_on = text[..words.end].to_lowercase().contains("since ") || text[words.end..].starts_with("以来");
    Some(midnight(period.start, now)?..if runs_on { now.timestamp() } else { midnight(period.end, now)? })
}

fn midnight(date: Date, now: &ZonedDateTime) -> Option<Timestamp> {
    now.time_zone().to_timestamp(date.into()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_takes_one_clear_date_in_the_local_zone() {
        let now =
            Date::constant(2025, 3, 12).to_zoned_datetime(jiff::tz::TimeZone::fixed(jiff::tz::offset(8))).unwrap();
        let start = |text| period_named(text, &now).map(|period| period.start.to_string()).ok();
        for text in [" 2024-05-01 ", "MAY", "2024.5.1", "１ May 2024", "2024-04-30T16:00:00Z"] {
            assert_eq!(start(text).as_deref(), Some("2024-04-30T16:00:00Z"), "{text}");
        }
        assert_eq!(["03/04/2025", "2025-02-30", "soon", ""].map(start), [None, None, None, None]);
    }
}
