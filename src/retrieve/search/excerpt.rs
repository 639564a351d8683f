//! The part of a turn that matched.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::query::Query;
use crate::language::text;

/// About three lines of a terminal, in either language.
const BYTES: usize = 280;
/// How many bytes are shown before the first match.
const LEAD: usize = 60;
/// Bounds the time spent on one huge turn.
const MAX_MATCHES: usize = 2000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Excerpt {
    /// On one line, with an ellipsis where it was cut.
    pub excerpt: String,
    /// Where the matching words start and end in it, counted in characters.
    pub marks: Vec<(usize, usize)>,
}

impl Excerpt {
    /// An excerpt around the most matching words or, if there are none, from the offset `nearest`.
    pub(super) fn of(text: &str, query: &Query, nearest: usize) -> Self {
        let range = around(text, focus(text, query).unwrap_or(nearest));
        let ellipsis = |cut: &str| if cut.trim().is_empty() { "" } else { "…" };
        let (before, after) = (ellipsis(&text[..range.start]), ellipsis(&text[range.end..]));
        let excerpt = format!("{before}{}{after}", text::excerpt(&text[range], usize::MAX));

        let mut marks: Vec<(usize, usize)> = Vec::new();
        for (range, _) in matches(&excerpt, query) {
            let [start, end] = [range.start, range.end].map(|offset| excerpt[..offset].chars().count());
            match marks.last_mut().filter(|last| start <= last.1) {
                Some(last) => last.1 = last.1.max(end),
                None => marks.push((start, end)),
            }
        }
        Self { excerpt, marks }
    }

    /// The excerpt in pieces, each with whether it matched.
    pub fn pieces(&self) -> Vec<(String, bool)> {
        let (mut letters, mut at) = (self.excerpt.chars(), 0);
        let ends = self.marks.iter().flat_map(|&(start, end)| [(start, false), (end, true)]);
        let cut = |(end, matched): (usize, bool)| {
            let length = end.saturating_sub(std::mem::replace(&mut at, end));
            (letters.by_ref().take(length).collect(), matched)
        };
        ends.chain([(usize::MAX, false)]).map(cut).collect()
    }
}

/// Where the query's exact text is, or else the stretch with the most of its terms.
fn focus(text: &str, query: &Query) -> Option<usize> {
    let lower = text.to_ascii_lowercase();
    query.phrases.iter().rev().find_map(|phrase| lower.find(&phrase.text)).or_else(|| {
        let found = matches(text, query);
        let worth = |first: &usize| {
            let near = found[*first..].iter().take_while(|(range, _)| range.end < found[*first].0.start + BYTES - LEAD);
            let terms: HashSet<usize> = near.map(|(_, term)| *term).collect();
            terms.into_iter().map(|term| (4.0 * query.terms[term].weight) as u32).sum::<u32>()
        };
        Some(found[(0..found.len()).rev().max_by_key(worth)?].0.start)
    })
}

/// Cut between words, where there are spaces.
fn around(text: &str, focus: usize) -> Range<usize> {
    let start = text.floor_char_boundary(focus.saturating_sub(LEAD).min(text.len().saturating_sub(BYTES)));
    let end = text.floor_char_boundary(start + BYTES);
    let is_near = |distance: &usize| *distance < LEAD / 3;
    let skipped = text[start..end].find(char::is_whitespace).filter(|_| start > 0).filter(is_near);
    let spare =
        text[start..end].rfind(char::is_whitespace).map(|space| end - start - space).filter(|_| end < text.len());
    start + skipped.unwrap_or(0)..end - spare.filter(is_near).unwrap_or(0)
}

/// The place of each word that matches, with the number of its term.
fn matches(text: &str, query: &Query) -> Vec<(Range<usize>, usize)> {
    let forms = || query.terms.iter().flat_map(|term| &term.forms);
    // Single characters would mark half of a Chinese text.
    let width = 1 + usize::from(forms().any(|form| form.starts_with(text::is_unspaced) && form.chars().count() == 2));
    let words = text::runs(text).flat_map(|run| {
        if !text[run.clone()].starts_with(text::is_unspaced) {
            return vec![run];
        }
        let edges: Vec<usize> = run.clone().chain([run.end]).filter(|&edge| text.is_char_boundary(edge)).collect();
        edges.windows(width + 1).map(|edges| edges[0]..edges[width]).collect()
    });
    let term_of = |word: &str| {
        // Most words are ruled out before the costlier stemming.
        let may_match = |form: &String| form.as_bytes()[0].eq_ignore_ascii_case(&word.as_bytes()[0]);
        if word.is_ascii() && !forms().any(may_match) && !word[1..].contains(char::is_uppercase) {
            return None;
        }
        let stems = if word.starts_with(text::is_unspaced) { vec![text::fold(word)] } else { text::index_terms(word) };
        query.terms.iter().position(|term| {
            let begins = |stem: &String| term.prefix.as_ref().is_some_and(|prefix| stem.starts_with(prefix));
            stems.iter().any(|stem| term.forms.contains(stem) || begins(stem))
        })
    };
    words.filter_map(|word| Some((word.clone(), term_of(&text[word])?))).take(MAX_MATCHES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, query: &str) -> String {
        let excerpt = Excerpt::of(text, &Query::parse(query, &jiff::ZonedDateTime::now()), 0);
        excerpt
            .pieces()
            .into_iter()
            .map(|(piece, matched)| if matched { format!("[{piece}]") } else { piece })
            .collect()
    }

    #[test]
    fn matching_words_are_marked_in_any_form() {
        assert_eq!(
            shown("We wrote\nthe Tests for getUser.", "write user test"),
            "We [wrote] the [Tests] for [getUser]."
        );
        assert_eq!(shown("把資料庫換成分区表，数一数", "资料库 分区"), "把[資料庫]換成[分区]表，数一数");
        assert_eq!(shown("このデータベースは 서버를", "データベース 서버"), "この[データベース]は [서버]를");
    }

    #[test]
    fn a_long_turn_is_cut_where_the_most_terms_meet() {
        let filler = "Nothing of note here. ".repeat(30);
        let shown = shown(&format!("A cache. {filler}The cache has expired. {filler}"), "expiring cache");
        assert!(
            shown.starts_with('…') && shown.ends_with('…') && shown.contains("The [cache] has [expired]."),
            "{shown}"
        );
    }
}
