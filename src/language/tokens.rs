//! The tokeniser: cuts a text into its smallest pieces, by spelling alone.
//!
//! It reads no lexicon. Learned weights hash these spellings and shapes, so a change here means training again.

use std::borrow::Cow;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::text::{fold, is_han, quotation};

/// A longer run of letters is a hash or encoded data.
const MAX_WORD_BYTES: usize = 45;

#[derive(Clone, Debug, PartialEq)]
pub struct Token<'a> {
    pub range: Range<usize>,
    /// Folded, and without apostrophes or the commas of a number: "Don’t" is `dont`, as many type it.
    pub spelling: Cow<'a, str>,
    pub shape: Shape,
}

/// What a token's spelling tells of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A word, with any hyphens inside it.
    Plain,
    /// Chinese. Each character is a token.
    Han,
    /// Has a capital that the start of a sentence doesn't explain.
    Name,
    /// All in capitals: `API`, `NEVER`.
    Capitals,
    /// Starts with a digit, or with a sign and a digit: `8080`, `v1.21`, `9:30`, `$5`, `150ms`.
    Number,
    /// A path, a file's name or a URL.
    Path,
    /// An identifier, a flag, or all that stands between backticks.
    Code,
    /// Points to something elsewhere: a commit's hash, `#42`, `@ana`.
    Reference,
    /// All that stands between quotation marks.
    Quotation,
    Emoji,
    /// Punctuation that ends a clause, or a space between Chinese characters.
    Pause,
}

impl Shape {
    /// Whether it means something only exactly as it is written.
    pub fn is_code(self) -> bool {
        matches!(self, Self::Path | Self::Code | Self::Reference)
    }

    pub fn is_name(self) -> bool {
        matches!(self, Self::Name | Self::Capitals)
    }
}

pub fn tokens(text: &str) -> Vec<Token<'_>> {
    tokens_within(text, 0..text.len())
}

/// The tokens of a part of a text, with ranges that count from the start of the whole.
pub fn tokens_within(text: &str, part: Range<usize>) -> Vec<Token<'_>> {
    let (mut tokens, mut start, mut opens_sentence) = (Vec::new(), part.start, true);
    while start < part.end {
        let (length, shape) = next_piece(&text[part.start..start], &text[start..part.end], opens_sentence);
        let written = &text[start..start + length];
        if let Some(shape) = shape {
            opens_sentence = shape == Shape::Pause && (opens_sentence || !written.starts_with([',', '，', '、']));
            tokens.push(Token { range: start..start + length, spelling: spelling(written, shape), shape });
        }
        start += length;
    }
    tokens
}

/// The length of the piece that `rest` starts with, and its shape. The shape is `None` for the space between tokens.
fn next_piece(before: &str, rest: &str, opens_sentence: bool) -> (usize, Option<Shape>) {
    let first = rest.chars().next().unwrap_or_default();
    let is_inches = first == '"' && before.ends_with(|last: char| last.is_ascii_digit());
    if let Some(length) = quotation(rest).filter(|_| !is_inches) {
        return (length, Some(if first == '`' { Shape::Code } else { Shape::Quotation }));
    }
    if is_letter(first) || "/~.@#$€£¥-_".contains(first) {
        let run = &rest[..run_length(rest)];
        let word = run.trim_end_matches(['.', ':', '-', '\'', '’', '~']);
        return match word.contains(is_letter) {
            true => (word.len(), Some(shape(word, opens_sentence))),
            false => (run.len(), run.starts_with(['.', '-']).then_some(Shape::Pause)),
        };
    }
    let shape = match first {
        _ if is_han(first) => Some(Shape::Han),
        '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}' => Some(Shape::Emoji),
        ' ' | '\u{3000}' if before.ends_with(is_han) && rest.trim_start().starts_with(is_han) => Some(Shape::Pause),
        _ => ",;:!?()\n，；：！？（）。、—–…".contains(first).then_some(Shape::Pause),
    };
    (first.len_utf8(), shape)
}

fn is_letter(character: char) -> bool {
    let is_accent = matches!(character, '\u{300}'..='\u{36f}');
    is_accent || character.is_alphanumeric() && !is_han(character)
}

/// The length of a run of letters, including the punctuation inside paths, identifiers and numbers.
fn run_length(text: &str) -> usize {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let groups_thousands =
        |at: usize| text[..at].ends_with(|last: char| last.is_ascii_digit()) && digits(&text[at + 1..]) == 3;
    let ends_run = |&(at, next): &(usize, char)| match next {
        ',' => !groups_thousands(at),
        _ => !is_letter(next) && !"/~.@#$€£¥-_:'’=+%\\".contains(next),
    };
    text.char_indices().find(ends_run).map_or(text.len(), |(at, _)| at)
}

fn spelling(written: &str, shape: Shape) -> Cow<'_, str> {
    if written.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
        return Cow::Borrowed(written);
    }
    let mut folded = fold(written);
    folded.retain(|character| !(matches!(character, '\'' | '’') || character == ',' && shape == Shape::Number));
    Cow::Owned(folded)
}

fn shape(word: &str, opens_sentence: bool) -> Shape {
    let word: Cow<str> = if word.is_ascii() { word.into() } else { word.nfkc().collect() };
    let is_digit = |character: char| character.is_ascii_digit();
    let is_hash = word.len() >= 7
        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && word.contains(is_digit)
        && word.contains(char::is_alphabetic);
    let is_issue = word.strip_prefix('#').is_some_and(|number| number.len() < 6 && number.chars().all(is_digit));
    let humps = word.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    // JavaScript and GitHub are names.
    let is_camel_case = humps.count() + usize::from(word.starts_with(char::is_lowercase)) > 1;
    if is_hash || is_issue || word.starts_with('@') {
        Shape::Reference
    } else if word.trim_start_matches(['v', '$', '€', '£', '¥', '~']).starts_with(is_digit) {
        Shape::Number
    } else if word.contains(['/', '\\', '.']) {
        Shape::Path
    } else if word.is_ascii() && word.len() > MAX_WORD_BYTES {
        Shape::Reference
    } else if is_camel_case
        || word.contains(['_', '=', '@', '#', ':', '$'])
        || word.contains(is_digit)
        || word.starts_with('-')
    {
        Shape::Code
    } else if word.len() > 1 && word.trim_end_matches('s').chars().all(|it| it.is_uppercase() || it == '-') {
        Shape::Capitals
    } else if word.chars().skip(opens_sentence.into()).any(char::is_uppercase) {
        Shape::Name
    } else {
        Shape::Plain
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Weights depend on every one of these.
    #[test]
    fn spellings_and_shapes_stay_as_they_are() {
        let text =
            "Don’t run `a b` in src/a.rs, Ana's API has 1,500 read-only getUser --dry-run #42 以後 用ｐｎｐｍ “x” ✅.";
        let found: Vec<_> = tokens(text).iter().map(|token| format!("{}:{:?}", token.spelling, token.shape)).collect();
        assert_eq!(
            found.join(" "),
            "dont:Plain run:Plain `a b`:Code in:Plain src/a.rs:Path ,:Pause anas:Name api:Capitals has:Plain \
             1500:Number read-only:Plain getuser:Code --dry-run:Code #42:Reference 以:Han 后:Han  :Pause 用:Han \
             pnpm:Plain “x”:Quotation ✅:Emoji .:Pause"
        );
    }

    proptest::proptest! {
        #[test]
        fn tokens_are_in_order_and_hold_every_letter(text in "(\\PC|[-',.:é了`\" 1]){0,24}") {
            let mut end = 0;
            for token in tokens(&text) {
                proptest::prop_assert!(token.range.start < token.range.end);
                proptest::prop_assert!(!text[end..token.range.start].contains(char::is_alphanumeric));
                end = token.range.end;
            }
            proptest::prop_assert!(!text[end..].contains(char::is_alphanumeric));
        }
    }
}
