//! A memory's due date: a todo's deadline, or the day after which a statement about "tomorrow" is no longer true.

use std::ops::Range;

use jiff::ToSpan;
use jiff::civil::Date;

use super::Kind;
use crate::language::dates::{DateAnchor, Mention, Tense, mentions};
use crate::language::subject::{self, Cue, Word};
use crate::language::tokens::{Shape, tokens};

/// Every relative date contains one of these. Few memories do, so most are spared the date parser.
const RELATIVE_DATE_HINTS: [&str; 15] =
    ["day", "week", "month", "year", "morrow", "tmr", "night", "天", "晚", "周", "週", "月", "年", "星期", "拜"];

/// After or before these words, a date is a starting point or part of a name: "from Monday", 今天的订单.
const NOT_AFTER: [&str; 8] = ["from", "starting", "beginning", "since", "as of", "after", "从", "從"];
const NOT_BEFORE: [&str; 9] = ["'s", "’s", "on,", "onward", "起", "开始", "開始", "以后", "之后"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Due {
    pub day: Date,
    /// Whether its words would be misread on a later day, as "next week" would and "in May 2026" would not.
    pub is_relative: bool,
}

pub fn due(text: &str, kind: Kind, said_on: Date) -> Option<Due> {
    if kind != Kind::Todo && !RELATIVE_DATE_HINTS.iter().any(|sign| text.contains(sign)) {
        return None;
    }
    let counts = |mention: &Mention| {
        let (before, after) =
            (text[..mention.words.start].trim_end().to_lowercase(), text[mention.words.end..].trim_start());
        let is_a_date = !NOT_AFTER.iter().any(|word| before.ends_with(word))
            && !NOT_BEFORE.iter().any(|word| after.starts_with(word))
            && !is_quoted(text, &mention.words);
        is_a_date && (kind == Kind::Todo || ends_with_its_days(text, mention, kind, said_on))
    };
    let period = mentions(text, said_on, Tense::Future)
        .into_iter()
        .filter(counts)
        .map(|it| it.period)
        .max_by_key(|it| it.end)?;
    Some(Due { day: period.end.saturating_sub(1.day()), is_relative: period.anchor == DateAnchor::Relative })
}

fn is_quoted(text: &str, words: &Range<usize>) -> bool {
    tokens(text)
        .iter()
        .any(|token| (token.shape == Shape::Quotation || token.shape.is_code()) && token.range.contains(&words.start))
}

/// Whether a statement expires with the period that it names. "I'm away this week" does; "I moved house this week" and
/// "always plan next week first" stay true.
fn ends_with_its_days(text: &str, mention: &Mention, kind: Kind, said_on: Date) -> bool {
    if mention.period.anchor != DateAnchor::Relative {
        return false;
    }
    let words = subject::words(text);
    let has = |cues: &[Cue]| words.iter().any(|word| word.cue().is_some_and(|cue| cues.contains(&cue)));
    let recurs = has(&[Cue::Always, Cue::Now])
        || words.iter().any(|word| matches!(&*word.key(), "every" | "each" | "每" | "default"));
    // "Moved to tomorrow" changes a date, and expires. "Moving to Oslo tomorrow" changes a place, and lasts.
    let is_the_news = text[..mention.words.start].trim_end().ends_with(['到', '在', '成'])
        || text[..mention.words.start].ends_with(" to ");
    let changes = has(&[Cue::Switch, Cue::NoLonger]) && !is_the_news;
    let has_begun = mention.period.start <= said_on;
    let reports = has(&[Cue::Done, Cue::ADecision]) || kind == Kind::Decision || words.iter().any(Word::is_past);
    // A date after the first clause may be only a passing remark on a lasting fact.
    let opening = subject::clauses(&words).find(|clause| clause.iter().any(Word::is_content));
    let is_aside = matches!(kind, Kind::Fact | Kind::Preference)
        && opening.and_then(<[Word]>::last).is_some_and(|last| last.range.end <= mention.words.start);
    let is_a_name = has_begun && text[mention.words.end..].starts_with('的');
    !(recurs || changes || has_begun && reports || is_aside || is_a_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(text: &str, kind: Kind) -> String {
        let wednesday = Date::constant(2025, 3, 12);
        due(text, kind, wednesday).map(|due| due.day.to_string()).unwrap_or_default()
    }

    #[test]
    fn what_is_said_of_some_days_ends_with_them() {
        for (text, kind, last_day) in [
            ("The auditors come tomorrow at ten", Kind::Fact, "2025-03-13"),
            ("The review moved to tomorrow", Kind::Fact, "2025-03-13"),
            ("Don't merge anything, CI is down this week", Kind::Rule, "2025-03-16"),
            ("下个月我在家办公", Kind::Fact, "2025-04-30"),
            ("这两天别动数据库", Kind::Rule, "2025-03-14"),
            ("Send the estimate by Friday", Kind::Todo, "2025-03-14"),
            ("月底前要续域名", Kind::Todo, "2025-03-31"),
        ] {
            assert_eq!(day(text, kind), last_day, "{text}");
        }
    }

    #[test]
    fn what_only_begins_on_a_day_or_names_one_stays() {
        for text in [
            "Starting next week we deploy daily",
            "下周开始用新的分支模型",
            "I'm moving to Oslo next month",
            "We adopted a cat this week",
            "Every Friday I plan next week",
            "The tab is called \"this week\"",
            "首页显示今天的订单",
            "I'm diabetic, and have a party tomorrow",
            "My birthday is on March 20",
            "Standup is on Monday",
        ] {
            assert_eq!(day(text, Kind::Fact), "", "{text}");
        }
    }
}
