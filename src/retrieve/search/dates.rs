//! The days that a text names, in English or Chinese: "last week", "上个月", "in May", "2025-03-14".

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use jiff::civil::Date;
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};
use regex::{Captures, Regex};

const DAY: i64 = 24 * 60 * 60;
const MAX_SHORT_PERIOD: i64 = 100 * DAY;

/// A date without a year is looked for in this many years.
const YEARS: i16 = 20;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const NUMBERS: [&str; 10] = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];

/// The periods of a query, in seconds since 1970.
#[derive(Debug, Default)]
pub struct Dates(Vec<Range<i64>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closeness {
    Sidecars,
    WithinLongPeriod,
    WeekAfter,
    Within,
}

/// From the first day to just before `end`.
#[derive(Clone, Copy, Debug)]
struct Period {
    start: Date,
    end: Date,
    /// No year was given, so this is only the latest time that it came round.
    yearly: bool,
}

impl Dates {
    /// Also returns the text without its dates.
    pub fn find(text: &str, now: &ZonedDateTime) -> (Self, String) {
        let (mut seconds, mut rest) = (Vec::new(), text.to_owned());
        for (words, period) in mentions(text, now.date()).into_iter().rev() {
            rest.replace_range(words, " ");
            for years in 0..if period.yearly { YEARS } else { 1 } {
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
            (false, _) => Closeness::Sidecars,
        };
        self.0.iter().map(to).max().unwrap_or(Closeness::Sidecars)
    }
}

/// The time that a text names and nothing else, as given to `--since` or `--until`.
pub fn period_named(text: &str, now: &ZonedDateTime) -> Result<Range<Timestamp>> {
    if let Ok(moment) = text.trim().parse::<Timestamp>() {
        return Ok(moment..moment);
    }
    // After "in", a month or a year is a date even on its own.
    let text = format!("in {}", crate::language::text::fold(text.trim()));
    let period = match mentions(&text, now.date())[..] {
        [(ref words, period)] if words.start <= "in ".len() && words.end == text.len() => Some(period),
        _ => None,
    };
    period.and_then(|period| Some(midnight(period.start, now)?..midnight(period.end, now)?)).with_context(|| {
        format!("{:?} is not a clear date; write it like 2025-03-14, May 2025, 3 days ago or 上个月", &text[3..])
    })
}

fn midnight(date: Date, now: &ZonedDateTime) -> Option<Timestamp> {
    now.time_zone().to_timestamp(date.into()).ok()
}

type DateRule = fn(&Captures, Date) -> Option<Period>;

/// Where two match the same words, the earlier one wins.
static RULES: LazyLock<Vec<(Regex, DateRule)>> = LazyLock::new(|| {
    let month = "(?<month>january|february|march|april|may|june|july|august|september|october|november|december\
                 |jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)";
    let (day, year) = ("(?<day>[0-9]{1,2})(?:st|nd|rd|th)?", "(?<year>(?:19|20)[0-9]{2})");
    let digits = "(?:[0-9]{1,3}|[一二两兩三四五六七八九十]{1,3})";
    let count = format!("(?<count>{digits}|an?|(?:a )?few|(?:a )?couple of|{}|[几幾])", NUMBERS.join("|"));
    let (unit, han_unit) = ("(?<unit>day|week|month|year)s?", "[个個]?(?<unit>天|[周週]|星期|[礼禮]拜|月|年)");
    let rules: [(String, DateRule); _] = [
        (format!("%{year}[-/.](?<month>[0-9]{{1,2}})(?:[-/.](?<day>[0-9]{{1,2}}))?%"), calendar),
        (
            format!(
                "(?:(?<year>[0-9]{{4}}|[今去前]) ?年 ?)?(?<month>{digits}) ?月份?(?: ?(?<day>{digits}) ?[日号號])?"
            ),
            calendar,
        ),
        (format!("%{day} (?:of )?{month}(?:,? ?{year})?%"), calendar),
        (format!("%{month}\\.? {day}(?:(?:, ?| ){year})?%"), calendar),
        (format!("%{month},? (?:of )?{year}%"), calendar),
        (format!("%(?:in|of|during|since|last|this|early|late|mid)[ -]{month}%"), calendar),
        (format!("%(?:in|of|during|since) {year}%"), calendar),
        (format!("{year} ?年"), calendar),
        (format!("%(?:last|past) {count} {unit}%"), lately),
        (format!("%(?:past|in the last) {unit}%"), lately),
        (format!("(?:最近|[过過]去|近) ?{count} ?{han_unit}"), lately),
        (format!("[这這前](?<count>[两兩几幾]){han_unit}"), lately),
        (format!("%{count} {unit} ago%"), ago),
        (format!("{count} ?{han_unit}[之以]?前"), ago),
        ("%(?:(?<which>last|this)|on) (?<weekday>mon|tues|wednes|thurs|fri|satur|sun)day%".into(), weekday),
        ("(?<which>上上|[上这這本])?[个個]?(?:[周週]|星期|[礼禮]拜)(?<weekday>[一二三四五六日天])".into(), weekday),
        ("%(?<which>last|this) (?<unit>weekend|week|month|year|night|morning|afternoon|evening)%".into(), relative),
        ("%(?<which>day before yesterday|yesterday|today|tonight)%".into(), relative),
        ("(?<which>上上|[上这這本])[个個]?(?<unit>[周週]末|[周週]|星期|[礼禮]拜|月)".into(), relative),
        ("(?<which>[今昨去前])(?<unit>[天晚年])".into(), relative),
    ];
    let compile = |pattern: &str| Regex::new(&pattern.replace('%', r"(?-u:\b)")).expect("the patterns are valid");
    rules.into_iter().map(|(pattern, reading)| (compile(&pattern), reading)).collect()
});

/// In the order of the text. "From A to B" is one period, and "since A" runs until today.
fn mentions(text: &str, today: Date) -> Vec<(Range<usize>, Period)> {
    let text = text.to_ascii_lowercase();
    let mut found: Vec<(Range<usize>, Period)> = Vec::new();
    for (pattern, reading) in RULES.iter() {
        for parts in pattern.captures_iter(&text) {
            let words = parts.get_match().range();
            if found.iter().all(|(taken, _)| taken.end <= words.start || words.end <= taken.start) {
                found.extend(reading(&parts, today).map(|period| (words, period)));
            }
        }
    }
    found.sort_by_key(|(words, _)| words.start);
    found.dedup_by(|(later_words, later), (words, period)| {
        let link = text[words.end..later_words.start].trim();
        let is_range = ["to", "until", "through", "-", "到", "至"].contains(&link)
            || link == "and" && text[..words.start].trim_end().ends_with("between");
        // In "May 3 to May 9, 2024" the year is given once.
        let year = if period.yearly { later.start.year() } else { period.start.year() };
        let start = period.start.with().year(year).build().ok().filter(|start| is_range && *start < later.end);
        start.map(|start| (words.end, *period) = (later_words.end, Period { start, ..*later })).is_some()
    });
    for (words, period) in &mut found {
        let since = text[words.start..].starts_with("since") || text[..words.start].ends_with("since ");
        if since || ["以来", "以來"].iter().any(|word| text[words.end..].starts_with(word)) {
            *period = Period { end: today.saturating_add(1.day()), yearly: false, ..*period };
        }
    }
    found
}

fn calendar(parts: &Captures, today: Date) -> Option<Period> {
    let small = |name| part(parts, name).map(|word| number(word).and_then(|number| i8::try_from(number).ok()));
    let (month, day) = (small("month"), small("day"));
    let length = if day.is_some() {
        1.day()
    } else if month.is_some() {
        1.month()
    } else {
        1.year()
    };
    let in_year = |year| Date::new(year, month.unwrap_or(Some(1))?, day.unwrap_or(Some(1))?).ok();
    let start = match part(parts, "year") {
        Some(year) => in_year(year.parse().unwrap_or(today.year() - steps_back(year)))?,
        None => (0..8).filter_map(|back| in_year(today.year() - back)).find(|start| *start <= today)?,
    };
    Some(Period { yearly: parts.name("year").is_none(), ..lasting(start, length)? })
}

/// "The last three days", up to now.
fn lately(parts: &Captures, today: Date) -> Option<Period> {
    let count = part(parts, "count").map_or(Some(1), number)?;
    let start = today.checked_sub(DateUnit::of(parts).times(count)).ok()?;
    Some(Period { start, ..lasting(today, 1.day())? })
}

/// "Two weeks ago" is the week around that day, and "a few days ago" any of them.
fn ago(parts: &Captures, today: Date) -> Option<Period> {
    let (count, unit) = (part(parts, "count")?, DateUnit::of(parts));
    if count.ends_with("few") || ["几", "幾"].contains(&count) {
        return lately(parts, today);
    }
    let day = today.checked_sub(unit.times(number(count)?)).ok()?;
    let half = day.until(day.checked_add(unit.times(1)).ok()?).ok()?.get_days() / 2;
    lasting(day.checked_sub(half.days()).ok()?, (2 * half + 1).days())
}

/// "Last Friday" is the latest before today, and 上周五 the one of last week.
fn weekday(parts: &Captures, today: Date) -> Option<Period> {
    let name = part(parts, "weekday")?;
    let named = WEEKDAYS.iter().position(|day| name.starts_with(day)).map(|place| place as i16 + 1);
    let back = i16::from(today.weekday().to_monday_one_offset()) - named.or_else(|| number(name)).unwrap_or(7);
    let back = match part(parts, "which") {
        None | Some("this") => back.rem_euclid(7),
        Some("last") => (back - 1).rem_euclid(7) + 1,
        Some(week) => back + 7 * steps_back(week),
    };
    lasting(today.checked_sub(back.days()).ok()?, 1.day())
}

/// A whole day, week, month or year of the calendar.
fn relative(parts: &Captures, today: Date) -> Option<Period> {
    let unit = DateUnit::of(parts);
    let current = match unit {
        DateUnit::Day => today,
        DateUnit::Week => today.checked_sub(today.weekday().to_monday_zero_offset().days()).ok()?,
        DateUnit::Month => today.first_of_month(),
        DateUnit::Year => today.first_of_year(),
    };
    let start = current.checked_sub(unit.times(steps_back(part(parts, "which")?))).ok()?;
    if part(parts, "unit").is_some_and(|unit| unit == "weekend" || unit.ends_with('末')) {
        return lasting(start.checked_add(5.days()).ok()?, 2.days());
    }
    lasting(start, unit.times(1))
}

fn lasting(start: Date, length: Span) -> Option<Period> {
    Some(Period { start, end: start.checked_add(length).ok()?, yearly: false })
}

fn part<'a>(parts: &Captures<'a>, name: &str) -> Option<&'a str> {
    Some(parts.name(name)?.as_str())
}

fn steps_back(word: &str) -> i16 {
    match word {
        "last" | "yesterday" | "上" | "昨" | "去" => 1,
        "day before yesterday" | "上上" | "前" => 2,
        _ => 0,
    }
}

/// Digits, a month's name, or a number in words.
fn number(word: &str) -> Option<i16> {
    let among = |names: &[&str]| names.iter().position(|name| word.starts_with(name)).map(|place| place as i16 + 1);
    let han = |digit: &str| {
        (1..).zip("一二三四五六七八九".chars()).find(|(_, known)| digit.chars().eq([*known])).map(|(value, _)| value)
    };
    match (word.trim_start_matches("a "), word.split_once('十')) {
        (_, Some((tens, ones))) => Some(10 * han(tens).unwrap_or(1) + han(ones).unwrap_or(0)),
        ("a" | "an", _) => Some(1),
        ("couple of" | "两" | "兩", _) => Some(2),
        ("few" | "几" | "幾", _) => Some(5),
        _ => word.parse().ok().or_else(|| among(&MONTHS)).or_else(|| among(&NUMBERS)).or_else(|| han(word)),
    }
}

#[derive(Clone, Copy)]
enum DateUnit {
    Day,
    Week,
    Month,
    Year,
}

impl DateUnit {
    fn of(parts: &Captures) -> Self {
        match part(parts, "unit").unwrap_or_default() {
            "year" | "年" => Self::Year,
            "month" | "月" => Self::Month,
            word if word.starts_with("week") || word.starts_with(['周', '週', '星', '礼', '禮']) => Self::Week,
            _ => Self::Day,
        }
    }

    /// Counts have at most three digits, which a span always holds.
    fn times(self, count: i16) -> Span {
        match self {
            Self::Day => count.days(),
            Self::Week => count.weeks(),
            Self::Month => count.months(),
            Self::Year => count.years(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Wednesday.
    const TODAY: Date = Date::constant(2025, 3, 12);

    fn read(text: &str) -> String {
        let days = |(_, period): (_, Period)| format!("{} {}", period.start, period.end.yesterday().unwrap());
        mentions(text, TODAY).into_iter().map(days).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn both_languages_name_the_same_days() {
        for (texts, days) in [
            ("Yesterday|last night|昨天|1 day ago|on Tuesday|周二", "2025-03-11 2025-03-11"),
            ("the day before yesterday|前天|两天前|two days ago", "2025-03-10 2025-03-10"),
            ("last week|上周|上個禮拜", "2025-03-03 2025-03-09"),
            ("last weekend|上周末", "2025-03-08 2025-03-09"),
            ("last Wednesday|上周三", "2025-03-05 2025-03-05"),
            ("last month|上个月|in February|2025-02|今年二月|Feb 2025", "2025-02-01 2025-02-28"),
            ("in May|5月份|去年五月|May, 2024", "2024-05-01 2024-05-31"),
            ("on 23 May|May 23rd|2024/5/23|五月二十三号|2024年5月23日|23rd of May, 2024", "2024-05-23 2024-05-23"),
            ("last year|去年|in 2024|2024年", "2024-01-01 2024-12-31"),
            ("the last 3 days|最近三天|since March 9|3月9日以来", "2025-03-09 2025-03-12"),
            ("two weeks ago|两个星期前", "2025-02-23 2025-03-01"),
            ("between May 3 and May 9, 2023|2023年5月3日到2023年5月9日", "2023-05-03 2023-05-09"),
            ("it may fail|port 2024|march on|Feb 30|version 1.2.3|13月|三个月的租期", ""),
        ] {
            texts.split('|').for_each(|text| assert_eq!(read(text), days, "{text}"));
        }
    }

    #[test]
    fn a_filter_takes_one_clear_date_in_the_local_zone() {
        let now = TODAY.to_zoned_datetime(jiff::tz::TimeZone::fixed(jiff::tz::offset(8))).unwrap();
        let start = |text| period_named(text, &now).map(|period| period.start.to_string()).ok();
        for text in [" 2024-05-01 ", "MAY", "2024.5.1", "１ May 2024", "2024-04-30T16:00:00Z"] {
            assert_eq!(start(text).as_deref(), Some("2024-04-30T16:00:00Z"), "{text}");
        }
        assert_eq!(["03/04/2025", "2025-02-30", "soon", ""].map(start), [None, None, None, None]);
    }
}
