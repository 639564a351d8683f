//! Splits a shell line into commands and their words.

use std::borrow::Cow;

use super::command::SimpleCommand;

/// A longer argument is a script, a message or data.
const MAX_ARGUMENT: usize = 160;
/// Replaces the arguments that are left out.
pub const ELIDED: &str = "…";

/// Splits at the operators and spaces that are outside quotes and substitutions. Here-documents are left out.
pub fn split(line: &str) -> Vec<SimpleCommand> {
    let line = without_here_documents(line);
    let (mut parts, mut part, mut rest) = (Vec::new(), SimpleCommand::default(), &*line);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r', '(', ')']);
        let operator = ["&&", "||", "|", ";", "&", "\n"].into_iter().find(|it| rest.starts_with(it));
        if let Some(continued) = rest.strip_prefix("\\\n") {
            rest = continued;
        } else if rest.starts_with('#') {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if rest.is_empty() || operator.is_some() && !rest.starts_with("&>") {
            part.then = operator.filter(|&it| it != "\n").unwrap_or(";");
            parts.extend(Some(std::mem::take(&mut part)).filter(|part| !part.words.is_empty()));
            let Some(operator) = operator else { return parts };
            rest = &rest[operator.len()..];
        } else {
            let (word, after) = rest.split_at(word_length(rest));
            rest = after;
            let is_noise = matches!(word, "2>&1" | "{" | "}") || word.ends_with(">/dev/null");
            if word.len() > MAX_ARGUMENT || word.contains('\n') {
                part.words.push(ELIDED.to_owned());
            } else if !is_noise {
                part.words.push(word.to_owned());
            }
        }
    }
}

fn without_here_documents(text: &str) -> Cow<'_, str> {
    if !text.contains("<<") {
        return text.into();
    }
    let (mut kept, mut lines) = (String::new(), text.split_inclusive('\n'));
    while let Some(line) = lines.next() {
        kept += line;
        let after =
            line.split_once("<<").map_or("", |(_, after)| after.trim_start_matches(['-', ' ', '\'', '"', '\\']));
        let tag = after.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap_or_default();
        if !tag.is_empty() {
            lines.find(|line| line.trim() == tag);
        }
    }
    kept.into()
}

/// The length of the shell word that `text` starts with, which is at least one byte.
fn word_length(text: &str) -> usize {
    let (bytes, mut closers, mut at) = (text.as_bytes(), Vec::new(), 0);
    while let Some(&byte) = bytes.get(at) {
        let before = bytes[..at].last();
        match (closers.last(), byte) {
            (Some(&closer), _) if closer == byte => _ = closers.pop(),
            (Some(b'\''), _) => {}
            (_, b'\\') => at += 1,
            (Some(b'"'), b'(') if before == Some(&b'$') => closers.push(b')'),
            (Some(b'"'), _) => {}
            (_, b'(') => closers.push(b')'),
            (_, b'\'' | b'"' | b'`') => closers.push(byte),
            (None, b'&') if before.is_none_or(|&before| before == b'>') => {}
            (None, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'|' | b'&' | b')') => return at,
            _ => {}
        }
        at += 1;
    }
    text.len()
}
