//! Finding a person's words among the blocks and tags that clients put around them.

use super::Json;

/// memtail's commands, whose names are kept in the turn's text.
pub const MEMORY_COMMANDS: [&str; 4] = ["remember", "recall", "forget", "reflect"];

/// The text of a message's content: a string, a block or a list of blocks. Thoughts, tools and images give none.
pub fn spoken(content: &Json) -> String {
    if content.is_list() { join(content.items().iter().map(block_text)) } else { block_text(content) }
}

pub fn block_text(block: &Json) -> String {
    if !block.word().is_empty() {
        return block.text().into_owned();
    }
    let is_text = matches!(&*block["type"].keyword(), "" | "text" | "input_text" | "output_text");
    if is_text && !block["thought"].is_true() { block["text"].text().into_owned() } else { String::new() }
}

/// The parts that aren't blank, a line each.
pub fn join(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n")
}

pub fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.trim_start().starts_with(prefix))
}

/// What stands between `<tag>` and `</tag>`.
pub fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.rsplit_once(&format!("</{tag}>"))?.0.trim())
}

/// The text without these elements, which may have attributes. A tag that is never closed was typed, and stays.
pub fn without_elements(mut text: String, tags: &[&str]) -> String {
    for tag in tags {
        if !text.contains(tag) {
            continue;
        }
        let (open, close) = (format!("<{tag}"), format!("</{tag}>"));
        let kept = text.split_inclusive(&close).map(|part| {
            let start = part.match_indices(&open).find(|(at, _)| part[at + open.len()..].starts_with(['>', ' ']));
            start.filter(|_| part.ends_with(&close)).map_or(part, |(at, _)| &part[..at])
        });
        text = kept.collect();
    }
    text
}

/// The turn's text for a slash command: its arguments, and its name too if it is memtail's, as in `/memtail:remember`.
pub fn command(name: &str, arguments: &str) -> String {
    let name = name.rsplit(['/', ':']).next().unwrap_or(name);
    if name == "reflect" || MEMORY_COMMANDS.contains(&name) && !arguments.is_empty() {
        format!("/{name} {arguments}").trim_end().to_owned()
    } else {
        arguments.to_owned()
    }
}

/// A question from a form, followed by what the options that the user picked stand for.
pub fn question(form: &Json, answer: &str) -> String {
    let options = form["options"].items();
    let picked = options.iter().filter_map(|option| {
        let (label, description) = (option["label"].text(), option["description"].text());
        let is_picked = !label.is_empty() && format!(", {answer}, ").contains(&format!(", {label}, "));
        (is_picked && !description.is_empty()).then(|| format!("{label}: {description}"))
    });
    join(std::iter::once(form["question"].text().into_owned()).chain(picked))
}

/// The words that wrappers, IDEs and other memory tools name their elements with, as in `<system_instruction>`.
const WRAPPER_WORDS: &[&str] = &[
    "attached",
    "context",
    "environment",
    "harness",
    "hook",
    "ide",
    "info",
    "instruction",
    "instructions",
    "memories",
    "memory",
    "metadata",
    "notice",
    "notification",
    "preamble",
    "reminder",
    "runtime",
    "system",
    "workspace",
];

/// A prompt without the elements that a program has put before and after it.
pub fn unwrapped(prompt: &str) -> String {
    let is_wrapper = |name: &str| {
        let name = name.to_ascii_lowercase();
        // People mark up their own prompts too, but with single words such as `<context>`.
        let is_compound = name.contains(['_', '-', ':']);
        matches!(&*name, "system" | "preamble")
            || (is_compound && name.split(['_', '-', ':']).any(|word| WRAPPER_WORDS.contains(&word)))
    };
    let mut text = prompt.trim();
    while let Some(rest) = after_element(text, is_wrapper).or_else(|| before_element(text, is_wrapper)) {
        text = rest.trim();
    }
    text.to_owned()
}

/// A reply without the reasoning that it opens with. Some servers leave out the opening tag.
pub fn without_thoughts(reply: &str) -> &str {
    let is_thought = |name: &str| matches!(name, "think" | "thinking" | "thought" | "reasoning");
    let mut text = reply.trim();
    while let Some(rest) = after_element(text, is_thought) {
        text = rest.trim();
    }
    match text.split_once("\n</think>\n") {
        Some((thoughts, rest)) if !thoughts.contains("<think>") => rest.trim(),
        _ => text,
    }
}

/// What follows the element that a text starts with.
fn after_element(text: &str, is_wanted: impl Fn(&str) -> bool) -> Option<&str> {
    let name = text.strip_prefix('<')?.split(['>', ' ', '\n']).next().filter(|name| is_wanted(name))?;
    Some(text.split_once(&format!("</{name}>"))?.1)
}

/// What precedes the element that a text ends in, if that starts a line.
fn before_element(text: &str, is_wanted: impl Fn(&str) -> bool) -> Option<&str> {
    let name = Some(text.strip_suffix('>')?.rsplit_once("</")?.1).filter(|name| is_wanted(name))?;
    Some(text.rsplit_once(&format!("\n<{name}"))?.0)
}

/// A tool's output, from a `functionResponse` part of Gemini or Qwen.
pub fn function_response(part: &Json) -> String {
    part["functionResponse"]["response"].any(&["output", "error"]).text().into_owned()
}
