//! Chooses the parts of a turn that get vectors.
//!
//! Embedding costs a thousand times what indexing the words does. On real histories, search finds as much with these
//! passages as with vectors for the whole text, since keywords cover the rest.

use crate::domain::turn::Speaker;
use crate::language::text;

/// About 100 tokens, in English and in Chinese.
const PASSAGE_BYTES: usize = 400;

/// The vector of a turn as short as "OK" or 好的 is near that of any short query.
const MIN_BYTES: usize = 10;

/// Each passage with its offset in the text. A reply says what it is about in its opening. A user's question may also
/// come after a paste, so their turn has a closing passage too.
///
/// A reply `is_interim` if the assistant went on with another. A short one only announces the next step of work.
pub fn passages(text: &str, speaker: Speaker, is_interim: bool) -> Vec<(usize, String)> {
    if text.trim().len() < MIN_BYTES || is_interim && text.len() <= PASSAGE_BYTES {
        return Vec::new();
    }
    let prose = prose(text);
    let mut passages = vec![(0, prose[..prose.floor_char_boundary(PASSAGE_BYTES)].to_owned())];
    if speaker == Speaker::User && prose.len() > PASSAGE_BYTES {
        let closing = &prose[prose.ceil_char_boundary(prose.len() - PASSAGE_BYTES)..];
        passages.push((text.len().saturating_sub(closing.len()), closing.to_owned()));
    }
    passages
}

/// The text without its blocks of code, unless it has nothing else.
fn prose(text: &str) -> String {
    let sentences = text::sentences(text).into_iter().map(|sentence| &text[sentence]);
    let (code, prose): (Vec<_>, Vec<_>) = sentences.partition(|sentence| sentence.starts_with("```"));
    if prose.is_empty() { code } else { prose }.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_turn_keeps_its_opening_without_code_and_a_users_keeps_its_end_too() {
        let code = format!("```\n{}```\n", "let x = 1;\n".repeat(60));
        let text = format!("The plan.\n{code}{}{}\nSo use a queue.", "One more step. ".repeat(400), "长".repeat(900));
        let [(0, opening), (start, closing)] = &passages(&text, Speaker::User, false)[..] else { panic!() };
        assert!(opening.starts_with("The plan. One more step.") && opening.len() <= PASSAGE_BYTES);
        assert!(closing.ends_with("So use a queue.") && *start > text.len() - 2 * PASSAGE_BYTES);
        assert_eq!(passages(&text, Speaker::Assistant, true), [(0, opening.clone())]);
        assert_eq!(passages(&code, Speaker::Assistant, false).len(), 1);
    }

    #[test]
    fn an_acknowledgement_or_an_announcement_of_the_next_step_has_none() {
        assert_eq!(passages("好的。", Speaker::User, false), []);
        assert_eq!(passages("Now let me run the linter.", Speaker::Assistant, true), []);
        assert_eq!(passages("The linter is happy.", Speaker::Assistant, false).len(), 1);
    }
}
