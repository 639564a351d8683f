//! Times, in the spellings that clients, scripts and spreadsheets write.

use std::ops::RangeInclusive;

use jiff::civil::DateTime;
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

const DATES: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y年%m月%d日",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%B %d %Y",
    "%b %d %Y",
    "%d %B %Y",
    "%d %b %Y",
];
/// Date formats that are ambiguous.
const DOUBTFUL_DATES: &[&str] = &["%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%Y", "%m-%d-%Y"];
const CLOCKS: [&str; 6] = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " @%Hh %Mm %Ss", ""];

/// A time without an offset is local.
pub fn parse(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    if text.is_empty() {
        return None;
    }
    let in_utc = || Some(format!("{}Z", text.strip_suffix("UTC").or(text.strip_suffix("GMT"))?.trim_end()));
    text.parse()
        .ok()
        .or_else(|| since_1970(text.parse().ok()?))
        .or_else(|| in_utc()?.parse().ok())
        .or_else(|| Timestamp::strptime("%F %T%.f %z", text).ok())
        .or_else(|| Some(rfc2822::parse(text).ok()?.timestamp()))
        .or_else(|| TimeZone::system().to_timestamp(civil(text)?).ok())
}

/// `None` also if it can be read in two ways, as `01/02/2027` can.
pub fn civil(text: &str) -> Option<DateTime> {
    text.parse().ok().or_else(|| {
        let mut readings = readings(text, DATES);
        readings.next().filter(|first| readings.all(|other| other == *first))
    })
}

/// Guesses a date that [`parse`] refuses: the reading nearest to `before`, or else the earliest, or else the start of
/// its year. A guess is enough to keep an old turn old.
pub fn guess(text: &str, before: Option<Timestamp>) -> Option<Timestamp> {
    let local = |time: DateTime| TimeZone::system().to_timestamp(time).ok();
    let all = readings(text.trim(), DATES).chain(readings(text.trim(), DOUBTFUL_DATES)).filter_map(local);
    all.min_by_key(|time| time.duration_since(before.unwrap_or(Timestamp::UNIX_EPOCH)).abs()).or_else(|| {
        let mut numbers = text.split(|it: char| !it.is_ascii_digit()).filter_map(|number| number.parse::<i16>().ok());
        local(DateTime::new(numbers.find(|year| (2001..2100).contains(year))?, 1, 1, 0, 0, 0, 0).ok()?)
    })
}

pub fn minute_from(start: Timestamp) -> RangeInclusive<Timestamp> {
    start..=start.checked_add(SignedDuration::from_millis(59_999)).unwrap_or(start)
}

fn readings(text: &str, dates: &[&str]) -> impl Iterator<Item = DateTime> {
    let text = text.replace(',', " ");
    let spellings = dates.iter().flat_map(|date| CLOCKS.iter().map(move |clock| format!("{date}{clock}")));
    spellings.filter_map(move |spelling| strtime::parse(spelling, &text).ok()?.to_datetime().ok()).filter(is_recent)
}

/// Rules out a day or a year of two digits that was taken for the year.
fn is_recent(time: &DateTime) -> bool {
    time.year() >= 1970
}

/// Seconds, milliseconds, microseconds or nanoseconds: whichever gives a time from 1973 to 2286.
fn since_1970(number: f64) -> Option<Timestamp> {
    let millis =
        [1e3, 1.0, 1e-3, 1e-6].iter().map(|unit| number * unit).find(|millis| (1e11..1e13).contains(millis))?;
    Timestamp::from_millisecond(millis.round() as i64).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_moment() {
        let moment: Timestamp = "2026-07-12T13:32:00Z".parse().unwrap();
        for text in [
            "1783863120",
            "1783863120.0",
            "1783863120000",
            "1783863120000000",
            "2026-07-12 21:32:00+08:00",
            "2026-07-12 21:32:00 +0800",
            "2026-07-12 13:32:00 UTC",
            "Sun, 12 Jul 2026 13:32:00 GMT",
        ] {
            assert_eq!(parse(text), Some(moment), "{text}");
        }
        for text in [
            "2026-07-12 13:32",
            "2026/7/12 13:32:00",
            "2026年7月12日 13:32",
            "12.07.2026 13:32",
            "July 12, 2026 1:32pm",
            "Jul 12, 2026, 1:32 PM",
            "2026-7-12@13h32m00s",
        ] {
            assert_eq!(civil(text), Some(TimeZone::UTC.to_datetime(moment)), "{text}");
        }
    }

    #[test]
    fn a_day_past_twelve_settles_the_order() {
        assert_eq!([civil("25/01/2027"), civil("1/25/2027")], [civil("2027-01-25"); 2]);
        assert!(civil("03/03/2027").is_some());
    }

    #[test]
    fn an_ambiguous_date_is_not_guessed() {
        for text in ["01/02/2027", "01/02/27", "7", "NaN"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
