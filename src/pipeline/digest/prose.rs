//! Reads a turn's Markdown as plain sentences.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::base::pattern;
use crate::language::text;

/// What matters in a long turn is at its two ends, and a paste is in the middle.
const READ_BYTES: usize = 3000;

/// Bullets that Markdown doesn't know.
static BULLET: LazyLock<Regex> = LazyLock::new(|| pattern::regex("^(?:• *|[0-9]{1,2}、)"));
/// Emoji, image tags and leftover `**`, which Markdown doesn't parse as bold between Chinese punctuation and a
/// character.
static DECORATION: LazyLock<Regex> = LazyLock::new(|| pattern::regex(r"\*\*|\[Image[^\]]*\]|[✅✓✔❌🎉👍] ?"));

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
    /// A later sentence of an item.
    RestOfItem,
    Heading,
    /// A sentence that ends with a colon.
    LeadIn,
    /// A line of a block of code.
    Code,
    /// A row of a table.
    Row,
}

/// A turn's sentences, without code and tables.
pub fn sentences(turn: &str) -> Vec<Sentence> {
    let mut all = sentences_and_code(turn);
    all.retain(|sentence| !matches!(sentence.form, Form::Code | Form::Row));
    close_lead_ins(all)
}

pub fn sentences_and_code(turn: &str) -> Vec<Sentence> {
    let mut reader = LineReader::default();
    for (event, range) in Parser::new_ext(turn, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS).into_offset_iter() {
        let in_the_middle = range.start > READ_BYTES && range.end + READ_BYTES < turn.len();
        if !in_the_middle {
            reader.read(event, &turn[range]);
        }
    }
    reader.end_line();
    reader.sentences
}

/// Gathers the text of each line. In a chat a line break ends a sentence, though to Markdown it is a space.
#[derive(Default)]
struct LineReader {
    sentences: Vec<Sentence>,
    line: String,
    /// `None` in running text.
    form: Option<Form>,
    /// How much of the line is bold.
    bold_bytes: usize,
}

impl LineReader {
    fn read(&mut self, event: Event, source: &str) {
        match event {
            Event::Start(Tag::Heading { .. }) => self.begin(Some(Form::Heading)),
            Event::Start(Tag::Item) => self.begin(Some(Form::Item)),
            Event::Start(Tag::CodeBlock(_)) => self.begin(Some(Form::Code)),
            Event::Start(Tag::TableHead | Tag::TableRow) => self.begin(Some(Form::Row)),
            Event::End(TagEnd::Heading(_) | TagEnd::Item | TagEnd::CodeBlock | TagEnd::Table) => self.begin(None),
            Event::Start(Tag::TableCell) if !self.line.is_empty() => self.line += " | ",
            Event::End(TagEnd::Paragraph) | Event::SoftBreak | Event::HardBreak => self.end_line(),
            // These marks are mostly parts of names and patterns, as in `__init__.py` and `src/*.ts`.
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => self.line += &source[..1],
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if source.starts_with('_') => self.line += "__",
            Event::End(TagEnd::Strong) => self.bold_bytes = source.len().saturating_sub("****".len()),
            Event::Code(code) => self.line += &format!("`{code}`"),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                for piece in text::ends(&text, 2 * READ_BYTES).split_inclusive('\n') {
                    match self.form {
                        Some(Form::Code) => self.line += piece,
                        _ => self.line += &DECORATION.replace_all(piece, ""),
                    }
                    if piece.ends_with('\n') {
                        self.end_line();
                    }
                }
            }
            _ => {}
        }
    }

    fn begin(&mut self, form: Option<Form>) {
        self.end_line();
        self.form = form;
    }

    fn end_line(&mut self) {
        let (whole, bold_bytes) = (std::mem::take(&mut self.line), std::mem::take(&mut self.bold_bytes));
        let line = whole[..whole.floor_char_boundary(READ_BYTES)].trim();
        if !line.contains(char::is_alphanumeric) || line.contains("───") {
            return;
        }
        if let Some(form @ (Form::Code | Form::Row)) = self.form {
            return self.sentences.push(Sentence { text: line.to_owned(), form });
        }
        let bullet = BULLET.find(line).map_or(0, |bullet| bullet.end());
        let is_bold_heading = bold_bytes >= line.len() && !line.contains(['.', '。']);
        let line = &line[bullet..];
        for (place, range) in text::sentences(line).into_iter().enumerate() {
            let text = line[range].to_owned();
            let form = match self.form {
                Some(Form::Item) if place > 0 => Form::RestOfItem,
                Some(form) => form,
                None if bullet > 0 && place > 0 => Form::RestOfItem,
                None if bullet > 0 => Form::Item,
                None if is_bold_heading => Form::Heading,
                None if text.ends_with([':', '：']) => Form::LeadIn,
                None => Form::Running,
            };
            if text.contains(char::is_alphanumeric) {
                self.sentences.push(Sentence { text, form });
            }
        }
        // A further line of an item is mostly a sentence that follows the list with no blank line between.
        self.form.take_if(|form| *form == Form::Item);
    }
}

/// Handles lead-ins to code or tables, which are left out: a long one becomes a plain sentence, and a short one is
/// dropped.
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
    // Drop the colon of a lead-in whose list didn't fit.
    Some(text::excerpt(joined.trim_end_matches([':', '：']), limit)).filter(|joined| !joined.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_goes_and_names_stay() {
        let turn = "**Cause**\n\n**原因：**`a_b` in __init__.py, see [the docs](https://example.com).\n\n\
                    1. Use `Vec<u8>` for src/*.rs and lib/*.rs. Always.\n   - Nested\n\n\
                    ~~~sh\n# no heading\n~~~\n\n| a | b |\n|---|---|\n\n• Last";
        let read: Vec<_> = sentences_and_code(turn).into_iter().map(|it| (it.form, it.text)).collect();
        let expected = [
            (Form::Heading, "Cause"),
            (Form::Running, "原因：`a_b` in __init__.py, see the docs."),
            (Form::Item, "Use `Vec<u8>` for src/*.rs and lib/*.rs."),
            (Form::RestOfItem, "Always."),
            (Form::Item, "Nested"),
            (Form::Code, "# no heading"),
            (Form::Row, "a | b"),
            (Form::Item, "Last"),
        ];
        assert_eq!(read, expected.map(|(form, text)| (form, text.to_owned())));
    }
}
