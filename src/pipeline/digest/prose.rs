//! Reads a turn's Markdown as plain sentences, without its code, tables and markup.

use std::sync::LazyLock;

use regex::Regex;

use crate::language::text;

/// What matters in a long turn is at its two ends, and a paste is in the middle.
const READ_BYTES: usize = 3000;

#[derive(Clone, Debug, PartialEq)]
pub struct Sentence {
    pub text: String,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Running,
    /// The first sentence of an item in a list.
    Item,
    /// Any further one.
    RestOfItem,
    Heading,
    /// It ends with a colon.
    LeadIn,
}

pub fn sentences(turn: &str) -> Vec<Sentence> {
    static MARKER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(?:(?:[-*+•]|[0-9]{1,2}[.)]) +|[0-9]{1,2}、)(?:\[[ x]\] )?").unwrap());
    let mut found = Vec::new();
    let mut in_code = false;
    for range in text::lines(turn) {
        let line = turn[range.clone()].trim();
        if line.starts_with("```") && line.matches("```").count() == 1 {
            in_code = !in_code;
            continue;
        }
        let in_the_middle = range.start > READ_BYTES && range.end + READ_BYTES < turn.len();
        if in_code || in_the_middle || line.starts_with('|') || line.contains("───") {
            continue;
        }
        let line = &line[..line.floor_char_boundary(READ_BYTES)];
        let is_bold = line.starts_with("**") && line.ends_with("**") && line.matches("**").count() == 2;
        let is_heading = line.starts_with("# ") || line.starts_with("##") || is_bold && !line.contains(['.', '。']);
        let item = MARKER.find(line);
        let plain = without_markup(line[item.map_or(0, |marker| marker.end())..].trim_start_matches(['#', '>', ' ']));
        for (place, range) in text::sentences(&plain).into_iter().enumerate() {
            let text = plain[range].to_owned();
            let form = match item {
                Some(_) if place == 0 => Form::Item,
                Some(_) => Form::RestOfItem,
                None if is_heading => Form::Heading,
                None if text.ends_with([':', '：']) => Form::LeadIn,
                None => Form::Running,
            };
            if text.contains(char::is_alphanumeric) {
                found.push(Sentence { text, form });
            }
        }
    }
    close_lead_ins(found)
}

/// A lead-in to code or a table, which are left out, becomes a plain sentence if it says enough, or else goes too.
fn close_lead_ins(sentences: Vec<Sentence>) -> Vec<Sentence> {
    let mut closed = Vec::new();
    let mut sentences = sentences.into_iter().peekable();
    while let Some(mut sentence) = sentences.next() {
        if sentence.form == Form::LeadIn && sentences.peek().is_none_or(|next| next.form != Form::Item) {
            if sentence.text.len() < 30 && !closed.is_empty() {
                continue;
            }
            sentence.text.pop();
            sentence.text.push('…');
            sentence.form = Form::Running;
        }
        closed.push(sentence);
    }
    closed
}

fn without_markup(line: &str) -> String {
    static MARKUP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(`[^`]*`)|\[([^\]]+)\]\([^)]+\)|\*\*|\[Image[^\]]*\]|[✅✓✔❌🎉👍] ?").unwrap());
    MARKUP.replace_all(line, "$1$2").into_owned()
}

/// As many whole sentences as fit in `limit` characters, on one line. Only the first is ever cut.
pub fn join<'a>(sentences: impl IntoIterator<Item = &'a Sentence>, limit: usize) -> Option<String> {
    // A Chinese character says as much as two or three letters.
    let weight = |text: &str| text.chars().count() + text.chars().filter(|&it| text::is_han(it)).count();
    let mut joined = String::new();
    for sentence in sentences {
        let is_bare = joined.is_empty() || joined.ends_with([':', '：']);
        if !is_bare && weight(&joined) + weight(&sentence.text) >= limit {
            break;
        }
        joined += match joined.chars().last() {
            None | Some('。' | '！' | '？' | '：' | '；') => "",
            Some('…' | '.' | '!' | '?' | ':' | ';') => " ",
            Some(last) if text::is_han(last) => "；",
            Some(_) => "; ",
        };
        joined += &sentence.text;
    }
    // A lead-in whose list didn't fit leads nowhere.
    Some(text::excerpt(joined.trim_end_matches([':', '：']), limit)).filter(|joined| !joined.is_empty())
}
