//! Where a value starts and ends.

use std::ops::Range;

const QUOTES: [(char, char); 8] =
    [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’'), ('「', '」'), ('『', '』'), ('【', '】')];

/// Only this many bytes of a value are examined, which keeps the time linear.
const MAX_JUDGED: usize = 256;

/// Something that may be a secret.
#[derive(Clone, Debug)]
pub(super) struct MaybeSecret<'a> {
    /// The value, or the start of a very long one.
    pub text: &'a str,
    pub start: usize,
    pub quote: Option<char>,
    /// The offset past its closing quote, or of its end if it has no quotes.
    pub after: usize,
}

impl<'a> MaybeSecret<'a> {
    /// The quoted text or the bare word that starts exactly there.
    pub fn at(text: &'a str, start: usize) -> Option<Self> {
        let rest = &text[start..text.floor_char_boundary(start + MAX_JUDGED)];
        // In JSON within JSON the quotes are escaped, and in code a letter may say what kind of string it is.
        let escape =
            usize::from(["\\\"", "r'", "r\"", "b'", "b\"", "f'", "f\""].iter().any(|start| rest.starts_with(start)));
        let first = rest[escape..].chars().next()?;
        let Some(&(open, close)) = QUOTES.iter().find(|(open, _)| *open == first) else {
            return Self::bare(text, start);
        };
        let opened = escape + open.len_utf8();
        match rest[opened..].find([close, '\n']).filter(|&length| rest[opened + length..].starts_with(close)) {
            Some(length) => Some(Self {
                text: rest[opened..opened + length].trim_end_matches('\\'),
                start: start + opened,
                quote: Some(open),
                after: start + opened + length + close.len_utf8(),
            }),
            None => Self::bare(text, start + opened),
        }
    }

    /// Up to the next space, less the punctuation and the Markdown around it.
    fn bare(text: &'a str, start: usize) -> Option<Self> {
        let start = start + if text[start..].starts_with("**") { 2 } else { 0 };
        let length = text[start..].bytes().take(MAX_JUDGED).take_while(is_in_word).count();
        let word = &text[start..start + length];
        let word = word.split_once("\\n").map_or(word, |(line, _)| line);
        let word = word.split_once("</").map_or(word, |(content, _)| content);
        let word = word.trim_end_matches(['.', ',', ';', ':', '?', ')', ']', '}', '\'', '\\']).trim_end_matches("**");
        (!word.is_empty()).then_some(Self { text: word, start, quote: None, after: start + word.len() })
    }

    /// The part of it from that byte on.
    pub fn from(&self, offset: usize) -> Self {
        Self { text: &self.text[offset..], start: self.start + offset, ..self.clone() }
    }

    /// The part of it before that byte.
    pub fn until(&self, offset: usize) -> Self {
        Self { text: &self.text[..offset], after: self.start + offset, ..self.clone() }
    }

    /// The range of the whole value, even if `text` was cut short.
    pub fn place(&self, text: &str) -> Range<usize> {
        let end = self.start + self.text.len();
        let is_cut = self.text.len() + 8 > MAX_JUDGED;
        self.start..if is_cut { end + text[end..].bytes().take_while(is_in_word).count() } else { end }
    }

    /// Whether nothing but a comment follows it on its line.
    pub fn ends_line(&self, text: &str) -> bool {
        let rest = text[self.after..].trim_start_matches([' ', '\t', '\r']);
        rest.is_empty() || rest.starts_with(['\n', '#']) || rest.starts_with("\\n")
    }
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_graphic() && !b"\"`".contains(byte)
}

/// The values that start within a part of a text, in order.
pub(super) fn within(text: &str, part: Range<usize>) -> impl Iterator<Item = MaybeSecret<'_>> {
    let mut at = part.start;
    std::iter::from_fn(move || {
        while at < part.end {
            let character = text[at..].chars().next()?;
            let can_start = character.is_ascii_alphanumeric()
                || "!@#$%^&*_~/\\<{[".contains(character)
                || QUOTES.iter().any(|(open, _)| *open == character);
            // The apostrophe of "password's" opens no quotation, and nor does a code fence.
            if let Some(markup) = ["'s ", "’s ", "```"].iter().find(|markup| text[at..].starts_with(**markup)) {
                at += markup.len();
            } else if let Some(mut value) = can_start.then(|| MaybeSecret::at(text, at)).flatten() {
                if let Some(comma) = value.text.find(',').filter(|&comma| comma > 0 && value.quote.is_none()) {
                    value = value.until(comma);
                }
                at = value.after;
                return Some(value);
            } else {
                at += character.len_utf8();
            }
        }
        None
    })
}
