//! The days that a text names, in English or Chinese: "last week", "下个月", "in May", "2025-03-14".

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::Date;
use jiff::{Span, ToSpan};
use regex::{Captures, Regex};

use super::subject::number_named;
use crate::base::pattern;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// Which "Friday" or "May 3" is meant: a search asks about the last one, and a plan is for the next.
#[derive(Clone, Copy, PartialEq)]
pub enum Tense {
    Past,
    Future,
}

pub struct Mention {
    pub words: Range<usize>,
    pub period: Period,
}

/// From the first day to just before `end`.
#[derive(Clone, Copy, Debug)]
pub struct Period {
    pub start: Date,
    pub end: Date,
    pub anchor: DateAnchor,
}

/// What the words leave open, and so what had to be taken from the day on which they were said.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DateAnchor {
    /// Nothing: "3 May 2025".
    Fixed,
    /// The year: "3 May". The nearest occurrence is taken.
    Yearly,
    /// The week: "on Friday".
    Weekly,
    /// The whole date: "tomorrow", "next week".
    Relative,
}

type DateRule = fn(&Captures, Date, Tense) -> Option<Period>;

/// The date patterns. Where two match the same words, the earlier one wins. `%` is the edge of an English word.
fn rules(tense: Tense) -> Vec<(Regex, DateRule)> {
    let month = "(?<month>january|february|march|april|may|june|july|august|september|october|november|december\
                 |jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)";
    let (day, year) = ("(?<day>[0-9]{1,2})(?:st|nd|rd|th)?", "(?<year>(?:19|20)[0-9]{2})");
    let digits = "(?:[0-9]{1,3}|[一二两兩三四五六七八九十]{1,3})";
    let count = format!(
        "(?<count>{digits}|an?|(?:a )?few|(?:a )?couple of|one|two|three|four|five|six|seven|eight|nine|ten|[几幾])"
    );
    let (unit, han_unit) = ("(?<unit>day|week|month|year)s?", "[个個]?(?<unit>天|[周週]|星期|[礼禮]拜|月|年)");
    let (which, han_week, han_day, leads) = match tense {
        Tense::Past => ("last|this", "上上|[上这這本]", "今昨去前", "in|of|during|since"),
        Tense::Future => ("next|this", "下下|[下这這本]", "今明后後", "in|of|by|before|until|due"),
    };
    let mut rules: Vec<(String, DateRule)> = vec![
        (format!("%{year}[-/.](?<month>[0-9]{{1,2}})(?:[-/.](?<day>[0-9]{{1,2}}))?%"), calendar),
        (
            format!(
                "(?:(?<year>[0-9]{{4}}|[今去前明]) ?年 ?)?(?<month>{digits}) ?月份?(?: ?(?<day>{digits}) ?[日号號])?"
            ),
            calendar,
        ),
        (format!("%{day} (?:of )?{month}(?:,? ?{year})?%"), calendar),
        (format!("%{month}\\.? {day}(?:(?:, ?| ){year})?%"), calendar),
        (format!("%{month},? (?:of )?{year}%"), calendar),
        (format!("%(?:{leads}|{which}|early|late|mid)[ -]{month}%"), calendar),
        (format!("%(?:{leads}) {year}%"), calendar),
        (format!("{year} ?年"), calendar),
    ];
    match tense {
        Tense::Past => rules.extend([
            (format!("%(?:last|past) {count} {unit}%"), lately as DateRule),
            (format!("%(?:past|in the last) {unit}%"), lately),
            (format!("(?:最近|[过過]去|近) ?{count} ?{han_unit}"), lately),
            (format!("[这這前](?<count>[两兩几幾]){han_unit}"), lately),
            (format!("%{count} {unit} ago%"), ago),
            (format!("{count} ?{han_unit}[之以]?前"), ago),
            ("%(?<which>day before yesterday|yesterday|today|tonight)%".into(), relative),
        ]),
        Tense::Future => rules.extend([
            // Words that only look like a date: 看一下周报 is "look at the weekly report".
            (
                "一下[周週月]|[说說证證声聲发發注写寫标標][明][天年]|[以之然最][后後][天年]".into(),
                (|_, _, _| None) as DateRule,
            ),
            (format!("%(?:in|the next) {count} {unit}%"), ahead),
            (format!("{count} ?{han_unit}[之以]?[后後]"), ahead),
            (format!("(?:[这這]|接下[来來]的?|未[来來]){count} ?{han_unit}"), ahead),
            ("%(?<which>day after tomorrow|tomorrow|tmrw?|today|tonight)%".into(), relative),
            (format!("%(?<which>end|rest) of (?:the )?{unit}%"), relative),
        ]),
    }
    let of_day = if tense == Tense::Past { "on" } else { "on|by|before|until|due" };
    rules.extend([
        (
            format!("%(?:(?<which>{which})|{of_day}) (?<weekday>mon|tues|wednes|thurs|fri|satur|sun)day%"),
            weekday as DateRule,
        ),
        (format!("(?<which>{han_week})?[个個]?(?:[周週]|星期|[礼禮]拜)(?<weekday>[一二三四五六日天])"), weekday),
        (format!("%(?<which>{which}) (?<unit>weekend|week|month|year|night|morning|afternoon|evening)%"), relative),
        (format!("(?<which>{han_week})[个個]?(?<unit>[周週]末|[周週]|星期|[礼禮]拜|月)"), relative),
        (format!("(?<which>[{han_day}])(?<unit>[天晚年])"), relative),
    ]);
    rules.extend((tense == Tense::Future).then(|| ("(?<unit>[月年])(?<which>底)".into(), relative as DateRule)));
    let compile = |pattern: &str| pattern::regex(&pattern.replace('%', r"(?-u:\b)"));
    rules.into_iter().map(|(pattern, reading)| (compile(&pattern), reading)).collect()
}

/// The dates in a text, in order. "From A to B" is one period, and "since A" runs until today.
pub fn mentions(text: &str, today: Date, tense: Tense) -> Vec<Mention> {
    static RULES: [LazyLock<Vec<(Regex, DateRule)>>; 2] =
        [LazyLock::new(|| rules(Tense::Past)), LazyLock::new(|| rules(Tense::Future))];
    let text = text.to_ascii_lowercase();
    let mut matched: Vec<(Range<usize>, Option<Period>)> = Vec::new();
    for (pattern, reading) in RULES[tense as usize].iter() {
        for parts in pattern.captures_iter(&text) {
            let words = parts.get_match().range();
            if matched.iter().all(|(taken, _)| taken.end <= words.start || words.end <= taken.start) {
                matched.push((words, reading(&parts, today, tense)));
            }
        }
    }
    let mut found: Vec<_> =
        matched.into_iter().filter_map(|(words, period)| Some(Mention { words, period: period? })).collect();
    found.sort_by_key(|mention| mention.words.start);
    found.dedup_by(|later, Mention { words, period }| {
        let link = text[words.end..later.words.start].trim();
        let is_range = ["to", "until", "through", "-", "到", "至"].contains(&link)
            || link == "and" && text[..words.start].trim_end().ends_with("between");
        // In "May 3 to May 9, 2024" the year is given once.
        let year = if period.anchor == DateAnchor::Yearly { later.period.start.year() } else { period.start.year() };
        let start = period.start.with().year(year).build().ok().filter(|start| is_range && *start < later.period.end);
        start.map(|start| (words.end, *period) = (later.words.end, Period { start, ..later.period })).is_some()
    });
    for Mention { words, period } in &mut found {
        let since = text[words.start..].starts_with("since") || text[..words.start].ends_with("since ");
        if since || ["以来", "以來"].iter().any(|word| text[words.end..].starts_with(word)) {
            *period = Period { end: today.saturating_add(1.day()), anchor: DateAnchor::Fixed, ..*period };
        }
    }
    found
}

fn calendar(parts: &Captures, today: Date, tense: Tense) -> Option<Period> {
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
        // The 29th of February can be eight years away.
        None if tense == Tense::Past => {
            (0..8).filter_map(|back| in_year(today.year() - back)).find(|start| *start <= today)?
        }
        None => {
            (0..8).filter_map(|on| in_year(today.year() + on)).find(|start| start.saturating_add(length) > today)?
        }
    };
    let anchor = if parts.name("year").is_some() { DateAnchor::Fixed } else { DateAnchor::Yearly };
    Some(Period { anchor, ..lasting(start, length)? })
}

/// "The last three days", up to now.
fn lately(parts: &Captures, today: Date, _: Tense) -> Option<Period> {
    let count = part(parts, "count").map_or(Some(1), number)?;
    let start = today.checked_sub(DateUnit::of(parts).times(count)).ok()?;
    Some(Period { start, ..lasting(today, 1.day())? })
}

/// "Two weeks ago" is the week around that day, and "a few days ago" any of them.
fn ago(parts: &Captures, today: Date, tense: Tense) -> Option<Period> {
    let (count, unit) = (part(parts, "count")?, DateUnit::of(parts));
    if count.ends_with("few") || ["几", "幾"].contains(&count) {
        return lately(parts, today, tense);
    }
    let day = today.checked_sub(unit.times(number(count)?)).ok()?;
    let half = day.until(day.checked_add(unit.times(1)).ok()?).ok()?.get_days() / 2;
    lasting(day.checked_sub(half.days()).ok()?, (2 * half + 1).days())
}

/// "In two weeks", or the last day of "the next two weeks".
fn ahead(parts: &Captures, today: Date, _: Tense) -> Option<Period> {
    lasting(today.checked_add(DateUnit::of(parts).times(number(part(parts, "count")?)?)).ok()?, 1.day())
}

/// "Last Friday" is the latest before today, and 上周五 the one of last week.
fn weekday(parts: &Captures, today: Date, tense: Tense) -> Option<Period> {
    let (name, which) = (part(parts, "weekday")?, part(parts, "which"));
    let named = WEEKDAYS.iter().position(|day| name.starts_with(day)).map(|index| index as i16 + 1);
    let back = i16::from(today.weekday().to_monday_one_offset()) - named.or_else(|| number(name)).unwrap_or(7);
    let back = match which {
        None | Some("this") if tense == Tense::Future => -(-back).rem_euclid(7),
        None | Some("this") => back.rem_euclid(7),
        Some("last") => (back - 1).rem_euclid(7) + 1,
        Some(week) => back + 7 * steps_back(week),
    };
    let anchor = if which.is_some() { DateAnchor::Relative } else { DateAnchor::Weekly };
    Some(Period { anchor, ..lasting(today.checked_sub(back.days()).ok()?, 1.day())? })
}

/// A whole day, week, month or year of the calendar.
fn relative(parts: &Captures, today: Date, _: Tense) -> Option<Period> {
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
    Some(Period { start, end: start.checked_add(length).ok()?, anchor: DateAnchor::Relative })
}

fn part<'a>(parts: &Captures<'a>, name: &str) -> Option<&'a str> {
    Some(parts.name(name)?.as_str())
}

fn steps_back(word: &str) -> i16 {
    match word {
        "last" | "yesterday" | "上" | "昨" | "去" => 1,
        "day before yesterday" | "上上" | "前" => 2,
        "next" | "tomorrow" | "tmr" | "tmrw" | "下" | "明" => -1,
        "day after tomorrow" | "下下" | "后" | "後" => -2,
        _ => 0,
    }
}

/// Digits, a month's name, or a number in words.
fn number(word: &str) -> Option<i16> {
    let month = MONTHS.iter().position(|name| word.starts_with(name)).map(|index| index as i16 + 1);
    match word.trim_start_matches("a ") {
        "a" | "an" => Some(1),
        "couple of" => Some(2),
        "few" | "几" | "幾" => Some(5),
        _ => word.parse().ok().or(month).or_else(|| Some(number_named(word).filter(|&count| count < 1e3)? as i16)),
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

    fn read(text: &str, tense: Tense) -> String {
        let days = |Mention { period, .. }| format!("{} {}", period.start, period.end.yesterday().unwrap());
        mentions(text, TODAY, tense).into_iter().map(days).collect::<Vec<_>>().join(", ")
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
            texts.split('|').for_each(|text| assert_eq!(read(text, Tense::Past), days, "{text}"));
        }
    }

    #[test]
    fn a_plan_is_for_the_days_to_come() {
        for (texts, days) in [
            ("tomorrow|明天|明晚|by Thursday|this Thursday|周四前", "2025-03-13 2025-03-13"),
            ("the day after tomorrow|后天|in two days|两天后|by March 14|3月14号", "2025-03-14 2025-03-14"),
            ("next week|下周|下個禮拜", "2025-03-17 2025-03-23"),
            ("next Friday|下周五", "2025-03-21 2025-03-21"),
            ("by the end of the month|月底|this month", "2025-03-01 2025-03-31"),
            ("by March 3", "2026-03-03 2026-03-03"),
            ("before June|六月", "2025-06-01 2025-06-30"),
            ("next year|明年", "2026-01-01 2026-12-31"),
            ("看一下周报|说明天气接口|以后天天跑|the next step", ""),
        ] {
            texts.split('|').for_each(|text| assert_eq!(read(text, Tense::Future), days, "{text}"));
        }
    }
}
