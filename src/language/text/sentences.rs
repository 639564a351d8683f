//! Where sentences begin and end, in English and Chinese.

use std::ops::Range;

/// A quotation mark that isn't closed within this many bytes is a stray one.
const MAX_QUOTATION: usize = 600;

/// Words whose full stop ends no sentence.
const ABBREVIATIONS: &[&str] =
    &["e.g", "i.e", "eg", "ie", "vs", "cf", "mr", "mrs", "ms", "dr", "prof", "st", "approx", "incl", "fig", "u.s"];

/// The byte ranges of the sentences, in order, without the space around them.
///
/// A line break always ends one. A fenced block of code is a single one, and nothing ends inside inline code, a
/// quotation, a URL, a path or a number.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut fence_start = None;
    for line in lines(text) {
        let fences = text[line.clone()].matches("```").count();
        match fence_start {
            Some(start) if fences > 0 => {
                found.extend(trimmed(text, start..line.end));
                fence_start = None;
            }
            Some(_) => {}
            None if fences == 1 && text[line.clone()].trim_start().starts_with("```") => fence_start = Some(line.start),
            None => split_line(text, line, &mut found),
        }
    }
    found.extend(fence_start.and_then(|start| trimmed(text, start..text.len())));
    found
}

/// The sentences that these parts of a text touch. In a block of code, the lines.
pub fn sentences_around(text: &str, parts: Vec<Range<usize>>) -> Vec<Range<usize>> {
    if parts.is_empty() {
        return parts;
    }
    let parts = merged(parts);
    let is_touched = |piece: &Range<usize>| {
        parts.get(parts.partition_point(|part| part.end <= piece.start)).is_some_and(|part| part.start < piece.end)
    };
    let lines_of = |sentence: Range<usize>| {
        lines(&text[sentence.clone()])
            .filter_map(move |line| trimmed(text, sentence.start + line.start..sentence.start + line.end))
    };
    sentences(text).into_iter().flat_map(lines_of).filter(is_touched).collect()
}

/// In order, with those that overlap joined.
pub fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    ranges
}

/// The byte range of each line, with its line break.
pub fn lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some(*end - line.len()..*end)
    })
}

/// The range without whitespace at its ends. `None` if it is all whitespace.
pub fn trimmed(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let is_space = |character: char| character.is_whitespace() || character == '\u{feff}';
    let rest = text[range.clone()].trim_start_matches(is_space);
    let start = range.end - rest.len();
    (!rest.is_empty()).then(|| start..start + rest.trim_end_matches(is_space).len())
}

/// The length in bytes of the quotation or inline code that `text` opens with, both marks included.
pub fn quotation(text: &str) -> Option<usize> {
    let opening = text.chars().next()?;
    let closing = match opening {
        '`' | '"' => opening,
        '“' => '”',
        '「' => '」',
        '『' => '』',
        '《' => '》',
        _ => return None,
    };
    let inside = text[opening.len_utf8()..].char_indices().take_while(|&(at, _)| at < MAX_QUOTATION);
    let (at, _) =
        inside.take_while(|&(_, character)| character != '\n').find(|&(_, character)| character == closing)?;
    Some(opening.len_utf8() + at + closing.len_utf8())
}

fn split_line(text: &str, line: Range<usize>, found: &mut Vec<Range<usize>>) {
    let (mut start, mut at) = (line.start, line.start);
    while let Some(character) = text[at..line.end].chars().next() {
        let (before, rest) = (&text[start..at], &text[at..line.end]);
        let is_inches = character == '"' && before.ends_with(|last: char| last.is_ascii_digit());
        let (length, ends) = if let Some(length) = quotation(rest).filter(|_| !is_inches) {
            (length, ends_inside(&rest[..length], &rest[length..]))
        } else if is_stop(character) {
            let after = rest.trim_start_matches(is_stop).trim_start_matches([')', '）', '”', '’', '」', '*']);
            let stops = &rest[..rest.len() - after.len()];
            (stops.len(), ends_sentence(before, stops, after))
        } else {
            (character.len_utf8(), false)
        };
        at += length;
        if ends {
            found.extend(trimmed(text, start..at));
            start = at;
        }
    }
    found.extend(trimmed(text, start..line.end));
}

fn is_stop(character: char) -> bool {
    matches!(character, '.' | '!' | '?' | '。' | '！' | '？' | '…')
}

/// Whether a sentence ends with its quotation, as in: He said "stop." Then he left.
fn ends_inside(quotation: &str, after: &str) -> bool {
    quotation.strip_suffix(['"', '”']).is_some_and(|inside| inside.ends_with(is_stop))
        && after.strip_prefix(' ').is_some_and(|next| next.starts_with(char::is_uppercase))
}

fn ends_sentence(before: &str, stops: &str, after: &str) -> bool {
    if stops.contains(['。', '！', '？']) {
        return true;
    }
    if !after.starts_with(char::is_whitespace) {
        // Chinese is typed without spaces, sometimes with Latin punctuation. `说明.文档` may be a file's name.
        let is_chinese = before.ends_with(super::is_han) && after.starts_with(super::is_han);
        return is_chinese && stops.starts_with(['!', '?']);
    }
    if stops.starts_with("..") || stops.starts_with('…') {
        return after.trim_start().starts_with(char::is_uppercase);
    }
    let word = before.rsplit([' ', '(']).next().unwrap_or_default();
    if !stops.starts_with('.') {
        return true;
    }
    let numbers_a_list = word.len() <= 2 && word.parse::<u8>().is_ok() && {
        let lead = before[..before.len() - word.len()].trim_end();
        lead.is_empty() || lead.ends_with([':', '：'])
    };
    let is_argument = word.is_empty() && after.trim_start().starts_with(|next: char| !next.is_uppercase());
    !(numbers_a_list || is_argument || ABBREVIATIONS.iter().any(|known| known.eq_ignore_ascii_case(word)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::sentences;

    #[test]
    fn sentences_end_only_where_a_reader_would_stop() {
        let cases: &[&[&str]] = &[
            &["We use Node 22.4.1.", " See src/main.rs or https://a.io/x?y=1.", " ok?"],
            &["Use a linter, e.g. ruff vs. flake8.", " Then run `a. b` and git add . again!"],
            &["他说“好。行。”就走了。", "端口是 8080！", "真的吗?", "对"],
            &["1. First thing", "\r\n2. Second... or not"],
            &["Look:", "\n```\na. B\n\nc\n```", "\nWhy?"],
            &["It says \"No. Stop.\"", " Then it exits."],
            &["A 27\" screen.", " A 13\" laptop."],
        ];
        for pieces in cases {
            let text = pieces.concat();
            let found: Vec<_> = sentences(&text).into_iter().map(|range| &text[range]).collect();
            assert_eq!(found, pieces.iter().map(|piece| piece.trim()).collect::<Vec<_>>());
        }
    }

    proptest! {
        #[test]
        fn only_space_lies_between_sentences(text in "([a1A好 \n.?。…\"“”`)]|```){0,40}") {
            let kept: String = sentences(&text).into_iter().map(|range| &text[range]).collect();
            prop_assert_eq!(kept.replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
        }
    }
}
