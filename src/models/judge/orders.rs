//! Requests to remember or forget. They count whatever the network thinks of them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::clauses::is_question;
use crate::domain::memory::Act;
use crate::language::text::trimmed;

/// What may stand before a request: the start of a clause, and a few polite words.
const OPENING: &str = r"(?i)(?:^|[,，;；] ?)(?:(?:and|also|oh|ok|so|now|just|please|pls|btw|actually|(?:can|could) you|i (?:want|need) you to),? |[请請你]|[帮幫给給]我|麻烦|[还還]有|另外|一定要|要|[务務]必)*";

static REMEMBER: LazyLock<Regex> = LazyLock::new(|| {
    let cue = r"(?:remember(?: (?:this|that|it))?(?: for (?:next time|later|the future|future))?(?:[:,]|[.!]*$)|remember that |(?:[记記][住好]|牢[记記])(?:[这這][一]?[点點条條个個])?[了啊哈哦]?[:：,，。！! ]*)";
    Regex::new(&format!("{OPENING}{cue}")).expect("the pattern is valid")
});

static FORGET: LazyLock<Regex> = LazyLock::new(|| {
    let cue = r"(?:(?:forget|disregard) (?:(?:what|everything|that) (?:i|we)(?:'ve| have| just)?|(?:all|everything)(?: you know)? about) |把[^，,别不]{1,20}忘掉|忘掉|忘[记記]我(?:之前|刚才|说))";
    Regex::new(&format!("{OPENING}{cue}")).expect("the pattern is valid")
});

#[derive(Clone, Debug)]
pub struct Order {
    pub act: Act,
    /// What is to be remembered or forgotten.
    pub about: Range<usize>,
    /// All the words that it takes up.
    pub range: Range<usize>,
}

/// The name of the slash command that the turn opens with, and where the rest begins.
pub fn command(said: &str) -> Option<(&str, usize)> {
    let typed = said.split_whitespace().next()?;
    let name = typed.strip_prefix('/').filter(|name| !name.contains(['/', '.']))?;
    // Clients put a plugin's or a server's name before it.
    Some((name.rsplit([':', '_']).next()?, said.len() - said.trim_start().len() + typed.len()))
}

pub fn orders(said: &str, sentences: &[Range<usize>]) -> Vec<Order> {
    let order = |at: usize| {
        let sentence = sentences[at].clone();
        let text = &said[sentence.clone()];
        if FORGET.is_match(text) {
            return Some(Order { act: Act::Retract, about: sentence.clone(), range: sentence });
        }
        let cue = REMEMBER.find(text)?;
        let asks_politely = cue.as_str().to_lowercase().contains(" you ");
        if is_question(text) && !asks_politely || text.trim_end_matches('。').ends_with(['吗', '嗎', '没', '沒']) {
            return None;
        }
        // With nothing after it, it means what stands before it, or the next line if it ends in a colon.
        let after = trimmed(said, sentence.start + cue.end()..sentence.end);
        let before = trimmed(said, sentence.start..sentence.start + cue.start());
        let neighbour = if text.ends_with([':', '：']) || at == 0 { at + 1 } else { at - 1 };
        let about = after.or(before).or_else(|| sentences.get(neighbour).cloned())?;
        let start = about.start.min(sentence.start + cue.start());
        Some(Order { act: Act::State, range: start..about.end.max(sentence.end), about })
    };
    (0..sentences.len()).filter_map(order).collect()
}
