//! Words a statement so that it can be read without its conversation.

use std::ops::Range;

use super::class::WordClass;
use super::clauses::Clause;
use super::words::ClassedWord;
use crate::language::text::{excerpt, is_chinese, trimmed};

/// The bytes of these clauses, without the words that only lead in or trail off.
pub fn core(text: &str, clauses: &[Clause]) -> Option<Range<usize>> {
    let is_filler = |clause: &Clause| clause.words.iter().all(|word| is_filler(word.class));
    let first = clauses.iter().find(|clause| !is_filler(clause))?;
    let last = clauses.iter().rfind(|clause| !is_filler(clause))?;
    let leads_in = |word: &&ClassedWord| match word.class {
        // 好 and 行 also begin longer words, and "fine" and "great" longer phrases.
        WordClass::Yes => text[word.range.clone()].eq_ignore_ascii_case("ok"),
        WordClass::And => word.range.len() == 3 && text[word.range.clone()].is_ascii(),
        class => matches!(class, WordClass::Lead | WordClass::But | WordClass::So),
    };
    let start = first.words.iter().find(|word| !leads_in(word))?.range.start;
    let (mut end, after) = (last.range.end, &text[last.range.end..]);
    for (opening, closing) in
        [('(', ')'), ('（', '）'), ('[', ']'), ('【', '】'), ('《', '》'), ('<', '>'), ('\'', '\''), ('*', '*')]
    {
        let Some(at) = text[start..last.range.end].rfind(opening) else { continue };
        if after.starts_with(closing) {
            end = last.range.end + closing.len_utf8();
        } else if matches!(opening, '(' | '（') && !text[start + at..last.range.end].contains(closing) {
            // Cut before an unclosed bracket, rather than keep half of an aside.
            return trimmed(text, start..start + at);
        }
    }
    // Without its mark, a question would read as a statement.
    let mark = text[end..].chars().next().filter(|mark| matches!(mark, '?' | '？'));
    Some(start..end + mark.map_or(0, char::len_utf8))
}

fn is_filler(class: WordClass) -> bool {
    use WordClass::*;
    matches!(class, Lead | Yes | No | And | But | So | Please | Particle | Remember | Stress | Laugh | Emoji)
}

/// Whether a clause refers to what came before: "it runs on port 80", "keep that in mind".
pub fn leans_back(text: &str, clause: &Clause) -> bool {
    let mut words = clause.words.iter().skip_while(|word| is_filler(word.class) && word.class != WordClass::Stress);
    let (Some(first), second) = (words.next(), words.next()) else { return false };
    let is_pronoun =
        ["it", "its", "it's", "that's", "它"].iter().any(|known| text[first.range.clone()].eq_ignore_ascii_case(known));
    match first.class {
        WordClass::They | WordClass::Stress => true,
        WordClass::It => {
            is_pronoun
                || second.is_some_and(|second| {
                    matches!(
                        second.class,
                        WordClass::Be | WordClass::Must | WordClass::Should | WordClass::Will | WordClass::Stative
                    )
                })
        }
        _ => false,
    }
}

/// On one line, without the marks of a list or a sentence at its ends.
pub fn tidy(text: &str) -> String {
    let text = text.trim_start_matches([' ', '•', ':', '：', '—']).trim_start_matches("- ");
    excerpt(
        text.trim_end_matches(|last: char| last.is_whitespace() || ".,;:!?。，；：！？、".contains(last)),
        usize::MAX,
    )
}

/// "Topic: statement", or the statement alone where there is no room for both.
pub fn joined(topic: &str, statement: &str, max_length: usize) -> String {
    let both = format!("{topic}{}{statement}", if is_chinese(topic) { "：" } else { ": " });
    if topic.is_empty() || both.chars().count() > max_length { excerpt(statement, max_length) } else { both }
}
