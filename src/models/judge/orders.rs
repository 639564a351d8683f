//! Requests to remember or forget. They count whatever the network thinks of them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::class::WordClass;
use super::clauses::is_question;
use super::words::words;
use crate::base::pattern;
use crate::domain::memory::Act;
use crate::language::text::trimmed;

/// What may stand before a request: the start of a clause, and a few polite words.
const OPENING: &str = r"(?i)(?:^|[,，;；] ?)(?:(?:and|also|oh|ok|so|now|just|please|pls|btw|actually|(?:can|could) you|i (?:want|need) you to),? |[请請你]|[帮幫给給]我|麻烦|[还還]有|另外|一定要|要|[务務]必)*";

static REMEMBER: LazyLock<Regex> = LazyLock::new(|| {
    let cue = r"(?:remember(?: (?:this|that|it))?(?: for (?:next time|later|the future|future))?(?:[:,]|[.!]*$)|remember that |(?:[记記][住好]|牢[记記])(?:[这這][一]?[点點条條个個])?[了啊哈哦]?[:：,，。！! ]*)";
    pattern::regex(&format!("{OPENING}{cue}"))
});

/// Phrases that point to something in the assistant's reply, such as "that fix".
const POINTED_AT: &str = r"(?:(?:that|this|the|your) (?:[a-z]+ )?(?:fix|solution|workaround|command|approach|trick|answer|steps|procedure|query|setting|flag|cause|recipe)(?: for (?:next time|later|the future))?|(?:[这這那][个個条條种種]|[刚剛]才的?|你的)\p{Han}{0,3}?(?:[办辦方解做]法|方案|命令|指令|修[复復]|步[骤驟]|配置|原因|答案|坑))";

static POINTER: LazyLock<Regex> =
    LazyLock::new(|| pattern::regex(&format!("(?i)^(?:{POINTED_AT}|that|this|[这這那][个個])[.!。！]*$")));

static REMEMBER_POINTED_AT: LazyLock<Regex> = LazyLock::new(|| {
    let cue = format!(
        "(?:(?:remember |[记記][住下好]){POINTED_AT}|把{POINTED_AT}[记記](?:住|下[来來]?))(?:,? please|[吧啊哈哦])?(?:[.!?。！]*$|[,，])"
    );
    pattern::regex(&format!("{OPENING}{cue}"))
});

static FORGET: LazyLock<Regex> = LazyLock::new(|| {
    let cue = r"(?:(?:forget|disregard) (?:(?:what|everything|that) (?:i|we)(?:'ve| have| just)?|(?:all|everything)(?: you know)? about) |把[^，,别不]{1,20}忘掉|忘掉|忘[记記]我(?:之前|刚才|说))";
    pattern::regex(&format!("{OPENING}{cue}"))
});

#[derive(Clone, Debug)]
pub struct Order {
    pub act: Act,
    /// What is to be remembered or forgotten.
    pub about: Range<usize>,
    /// The whole request, including its cue.
    pub range: Range<usize>,
    /// Whether it names only something in the assistant's reply, as "remember that fix" does.
    pub points_to_reply: bool,
}

/// The name of the slash command that the turn opens with, and where the rest begins.
pub fn command(said: &str) -> Option<(&str, usize)> {
    let typed = said.split_whitespace().next()?;
    let name = typed.strip_prefix('/').filter(|name| !name.contains(['/', '.']))?;
    // Clients put a plugin's or a server's name before it.
    Some((name.rsplit(':').next()?.rsplit("__").next()?, said.len() - said.trim_start().len() + typed.len()))
}

/// The request that a slash command makes, or else those that are put in words in these sentences.
pub fn in_turn(said: &str, sentences: &[Range<usize>]) -> Vec<Order> {
    let (act, start) = match command(said) {
        Some(("remember", start)) => (Act::State, start),
        Some(("forget", start)) => (Act::Retract, start),
        Some(("recall" | "reflect", _)) => return Vec::new(),
        _ => return in_words(said, sentences),
    };
    let order = |about: Range<usize>| {
        let points_to_reply = act == Act::State && POINTER.is_match(&said[about.clone()]);
        Order { act, range: 0..said.len(), about, points_to_reply }
    };
    trimmed(said, start..said.len()).map(order).into_iter().collect()
}

fn in_words(said: &str, sentences: &[Range<usize>]) -> Vec<Order> {
    let order = |at: usize| {
        let sentence = sentences[at].clone();
        let text = &said[sentence.clone()];
        if FORGET.is_match(text) {
            return Some(Order { act: Act::Retract, about: sentence.clone(), range: sentence, points_to_reply: false });
        }
        let to_reply =
            Order { act: Act::State, about: sentence.clone(), range: sentence.clone(), points_to_reply: true };
        if REMEMBER_POINTED_AT.is_match(text) && (!is_question(text) || text.to_lowercase().contains(" you ")) {
            return Some(to_reply);
        }
        let cue = REMEMBER.find(text)?;
        let asks_politely = cue.as_str().to_lowercase().contains(" you ");
        if is_question(text) && !asks_politely || text.trim_end_matches('。').ends_with(['吗', '嗎', '没', '沒']) {
            return None;
        }
        // A request with nothing after it refers to the text before it, or to the next line if it ends in a colon.
        let after = trimmed(said, sentence.start + cue.end()..sentence.end);
        let before = trimmed(said, sentence.start..sentence.start + cue.start());
        let neighbour = if text.ends_with([':', '：']) || at == 0 { at + 1 } else { at - 1 };
        // Skip text such as "thanks" or "in all projects", which can't be the thing to remember.
        let says_something = |about: &Range<usize>| {
            words(said, about.clone()).iter().any(|word| word.class.is_content() && word.class != WordClass::Quality)
        };
        let own = [after.clone(), before, sentences.get(neighbour).cloned().filter(|_| after.is_none())];
        let Some(about) = own.into_iter().flatten().find(says_something).or(after) else {
            return (!text.ends_with([':', '：'])).then_some(to_reply);
        };
        let start = about.start.min(sentence.start + cue.start());
        Some(Order { act: Act::State, range: start..about.end.max(sentence.end), about, points_to_reply: false })
    };
    (0..sentences.len()).filter_map(order).collect()
}
