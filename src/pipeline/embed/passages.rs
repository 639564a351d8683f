//! Cuts a long turn into passages that the model can take in whole.

use std::ops::Range;

use crate::language::text;

/// The most bytes in a passage: about 110 tokens, in English and in Chinese.
const PASSAGE_BYTES: usize = 480;

/// How many passages of a long reply are embedded: its subject at the start, and its conclusion at the end. Keywords
/// still cover the rest.
const OPENING: usize = 6;
const CLOSING: usize = 2;

/// Byte ranges, in order. Blocks of code are left to keywords, unless there is nothing else.
pub fn passages(text: &str) -> Vec<Range<usize>> {
    let mut sentences = text::sentences(text);
    let is_prose = |sentence: &Range<usize>| !text[sentence.clone()].starts_with("```");
    if sentences.iter().any(is_prose) {
        sentences.retain(is_prose);
    }
    let mut passages: Vec<Range<usize>> = Vec::new();
    for Range { mut start, end } in sentences {
        while start < end {
            let cut = text.floor_char_boundary(start + PASSAGE_BYTES).min(end);
            match passages.last_mut().filter(|last| cut - last.start <= PASSAGE_BYTES) {
                Some(last) => last.end = cut,
                None => passages.push(start..cut),
            }
            start = cut;
        }
    }
    if passages.len() > OPENING + CLOSING {
        passages.drain(OPENING..passages.len() - CLOSING);
    }
    passages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_reply_keeps_its_opening_and_its_conclusion_but_no_code() {
        let code = format!("```\n{}```\n", "let x = 1;\n".repeat(60));
        let text = format!("The plan.\n{code}{}{}\nSo use a queue.", "One more step. ".repeat(400), "长".repeat(900));
        let cut: Vec<&str> = passages(&text).into_iter().map(|range| &text[range]).collect();
        assert_eq!((cut.len(), cut[0]), (OPENING + CLOSING, "The plan."));
        assert!(cut.last().unwrap().ends_with("So use a queue."));
        assert!(cut.iter().all(|passage| passage.len() <= PASSAGE_BYTES && !passage.contains("let x")));
        assert_eq!(passages(&code).len(), 2);
    }
}
