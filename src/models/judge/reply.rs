//! Reads the assistant's reply for what the user's words point to: numbered questions, a deed, or a fix.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::class::WordClass::*;
use super::clauses::is_question;
use super::wording::tidy;
use super::words::{has, words, words_of};
use crate::base::pattern;
use crate::language::text::{excerpt, sentences, trimmed};

/// A user answers the end of a reply. This many bytes of it are read.
const END_OF_A_REPLY: usize = 2000;
/// The most bytes that stand before the first of several answers, as in "sure, ".
const MAX_PREAMBLE: usize = 60;

/// A longer answer says for itself what it is about.
const MAX_ANSWER_WORDS: usize = 9;

static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let named = r"(?:(?i:option|approach|plan)|方案|选项|選項) ?([1-9A-Ea-e一二三四五])(?:[.:：)）、,，是 ]|\*\*)";
    let bare = r"(?:^|[\s:：;；,，。？(（*])(?:([1-9])(?:[.):] |[、）]|\.\p{Han})|([A-Ea-e])(?:[)）、：]|[.:] ))";
    pattern::regex(&format!("{named}|{bare}"))
});

/// People number their answers more loosely than an assistant does its questions.
static ANSWER_LABEL: LazyLock<Regex> =
    LazyLock::new(|| pattern::regex(r"(?:^|[\s,，;；。])([1-9])(?:[.:：)）、]? |[：)）、]|\.(?-u:\B))"));

static FIX: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(r"(?i)(?-u:\b)(fix|cause|solution|solved|workaround)|原因|根因|解决|解決|修复|修復")
});

pub fn end_of(reply: &str) -> &str {
    &reply[reply.ceil_char_boundary(reply.len().saturating_sub(END_OF_A_REPLY))..]
}

pub fn sentences_of(text: &str) -> Vec<&str> {
    sentences(text).into_iter().map(|range| &text[range]).collect()
}

/// The last list that counts 1, 2, 3 or A, B, C: what stands before it, and each item. The last item runs to the end.
pub fn last_list(reply: &str) -> Option<(&str, Vec<&str>)> {
    let mut lists: Vec<Vec<regex::Match>> = Vec::new();
    for found in LABEL.captures_iter(reply) {
        let place = found.iter().skip(1).flatten().next().and_then(|label| position(&label.as_str().to_lowercase()));
        match lists.last_mut() {
            _ if place == Some(0) => lists.push(vec![found.get_match()]),
            Some(list) if place == Some(list.len()) => list.push(found.get_match()),
            _ => {}
        }
    }
    let labels = lists.into_iter().rfind(|list| list.len() > 1)?;
    let ends = labels.iter().skip(1).map(regex::Match::start).chain([reply.len()]);
    // A label may open with the mark that closes the item before it.
    let with_mark = |end: usize| if reply[end..].starts_with('？') { end + '？'.len_utf8() } else { end };
    let items = labels.iter().zip(ends).map(|(label, end)| &reply[label.end()..with_mark(end)]);
    Some((&reply[..labels[0].start()], items.collect()))
}

/// The place in a list, from 0, that a label or an ordinal stands for.
pub fn position(label: &str) -> Option<usize> {
    let spellings = [
        "1 a 一 first former 前者 前一",
        "2 b 二 second",
        "3 c 三 third",
        "4 d 四 fourth",
        "5 e 五",
        "6",
        "7",
        "8",
        "9",
    ];
    spellings.into_iter().position(|spellings| spellings.split(' ').any(|spelling| spelling == label))
}

pub struct NumberedAnswer<'a> {
    /// The answer with its number, in the user's turn.
    pub labelled: Range<usize>,
    pub answer: Range<usize>,
    pub question: &'a str,
}

/// Pairs "1. yes 2. thirty days" with the questions of those numbers.
pub fn numbered_answers<'a>(said: &str, reply: &'a str) -> Vec<NumberedAnswer<'a>> {
    let mut labels: Vec<(usize, Range<usize>)> = Vec::new();
    for found in ANSWER_LABEL.captures_iter(said) {
        let Some(digit) = found.get(1) else { continue };
        let place = position(digit.as_str()).unwrap_or_default();
        let is_marked = !said[digit.end()..].starts_with(' ');
        let continues = match labels.last() {
            Some(&(last, _)) => place == last + 1 || is_marked && place > last,
            None => digit.start() == 0 && place == 0 || is_marked && digit.start() <= MAX_PREAMBLE,
        };
        labels.extend(continues.then(|| (place, digit.start()..found.get_match().end())));
    }
    let Some((_, items)) = labels.first().and_then(|_| last_list(end_of(reply))) else { return Vec::new() };
    let ends = labels.iter().skip(1).map(|(_, next)| next.start).chain([said.len()]);
    let pair = |((place, label), end): (&(usize, Range<usize>), usize)| {
        // What follows the last item's line closes the reply, and is no part of the item.
        let item = items.get(*place)?.trim_start().split("\n\n").next()?;
        let question = sentences_of(item).into_iter().find(|it| is_question(it.trim_end_matches('*')))?;
        let line_end = said[label.end..end].find('\n').map_or(end, |length| label.end + length);
        let answer = trimmed(said, label.end..line_end)?;
        (words(said, answer.clone()).len() <= MAX_ANSWER_WORDS).then(|| NumberedAnswer {
            labelled: label.start..answer.end,
            answer,
            question: question.trim_matches('*'),
        })
    };
    labels.iter().zip(ends).filter_map(pair).collect()
}

/// What the assistant says that it did, if that is one thing.
pub fn reported_action(reply: &str) -> Option<String> {
    let reports_a_deed = |sentence: &&str| {
        let words = words_of(sentence);
        let is_past = |at: usize| {
            let written = &sentence[words[at].range.clone()];
            written.ends_with("ed") || ["ran", "wrote", "made", "put", "sent", "了", "已", "已经"].contains(&written)
        };
        let has_an_agent = matches!(words.first().map(|first| first.class), Some(I | Already | Task | Change | Finish));
        (has_an_agent || !words.is_empty() && is_past(0))
            && (0..words.len()).any(is_past)
            && words.len() > 2
            && !is_question(sentence)
            && !has(&words, &[Will, Should])
    };
    let deeds: Vec<_> = sentences_of(end_of(reply)).into_iter().filter(reports_a_deed).collect();
    let [deed] = deeds[..] else { return None };
    Some(tidy(deed))
}

/// What "remember that fix" means: all that a short reply states, or those sentences of a longer one that give a
/// cause, a fix or a command. `None` if they take more than `max_length` characters, as nothing tells which is meant.
pub fn gist(reply: &str, max_length: usize) -> Option<String> {
    let mut stated = sentences_of(reply);
    stated.retain(|sentence| {
        !is_question(sentence) && words_of(sentence).iter().any(|word| word.class.is_specific())
            || FIX.is_match(sentence)
    });
    let fitting = |sentences: &[&str]| {
        let code = |sentence: &&str| match sentence.strip_prefix("```").and_then(|block| block.split_once('\n')) {
            Some((_, code)) => format!("`{}`", code.trim_end_matches('`').trim()),
            None => sentence.replace("**", ""),
        };
        let text = tidy(&sentences.iter().map(code).collect::<Vec<_>>().join(" "));
        (words_of(&text).len() > 2 && excerpt(&text, max_length) == text).then_some(text)
    };
    let whole: Vec<_> = sentences_of(reply).into_iter().filter(|sentence| !is_question(sentence)).collect();
    fitting(&whole).or_else(|| fitting(&stated))
}
