//! What every stage needs to know about English and Chinese text.

mod injected;
mod private;
mod sentences;
mod terms;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use encoding_rs_io::DecodeReaderBytes;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::base::pattern;

pub use self::injected::{BLOCK_END, BLOCK_START, without_injected};
pub use self::private::{split_private, without_private};
pub use self::sentences::{lines, merged, quotation, sentences, sentences_around, trimmed};
pub use self::terms::{index_terms, is_unspaced, runs, stem, terms};

/// The form in which texts are compared: lower case, ordinary widths and Simplified characters.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // One dash or arrow shouldn't send a whole English text the slow way.
    text.split_inclusive(' ').fold(String::with_capacity(text.len()), |mut folded, word| {
        if word.is_ascii() {
            folded.extend(word.chars().map(|letter| letter.to_ascii_lowercase()));
        } else {
            folded += &fast2s::convert(&word.nfkc().flat_map(char::to_lowercase).collect::<String>());
        }
        folded
    })
}

pub fn is_han(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Chinese sentences borrow English names freely, so a few Han characters outweigh many letters.
pub fn is_chinese(text: &str) -> bool {
    let han = text.chars().filter(|&character| is_han(character)).count();
    han > 0 && han * 8 >= text.chars().filter(char::is_ascii_alphabetic).count()
}

/// The text on one line, cut to at most `limit` characters with an ellipsis.
pub fn excerpt(text: &str, limit: usize) -> String {
    let text = without_controls(text);
    let spaced = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
    let mut kept: Vec<char> = spaced.skip(1).take(limit.saturating_add(1)).collect();
    if kept.len() > limit {
        kept.truncate(limit.saturating_sub(1));
        kept.push('…');
    }
    kept.into_iter().collect()
}

/// The text without a terminal's escape sequences and other control characters, which a terminal would obey.
pub fn without_controls(text: &str) -> Cow<'_, str> {
    static CONTROLS: LazyLock<Regex> = LazyLock::new(|| {
        pattern::regex(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0e-\x1f\x7f-\x9f]")
    });
    // U+0080 to U+009F start with 0xC2.
    let may_have = text.bytes().fold(false, |found, byte| found | matches!(byte, 0..=8 | 0x0e..=0x1f | 0x7f | 0xc2));
    if may_have { CONTROLS.replace_all(text, "") } else { text.into() }
}

/// The day in the user's time zone.
pub fn day(time: jiff::Timestamp) -> jiff::civil::Date {
    jiff::tz::TimeZone::system().to_datetime(time).date()
}

/// Errs on the high side for the usual tokenizers: a token for 3.5 letters, or for one other character.
pub fn tokens_in(text: &str) -> usize {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    (2 * ascii).div_ceil(7) + text.chars().count() - ascii
}

/// How far two parts of a text overlap.
pub fn shared_bytes(one: &Range<usize>, other: &Range<usize>) -> usize {
    one.end.min(other.end).saturating_sub(one.start.max(other.start))
}

/// Reads a file that a person may have saved with a byte-order mark or as UTF-16.
pub fn read_file(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    DecodeReaderBytes::new(File::open(path)?).read_to_string(&mut text)?;
    Ok(text)
}

/// About `bytes` of a long text, two thirds of them from its start and the rest from its end.
pub fn ends(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(2 * bytes / 3), text.floor_char_boundary(text.len() - bytes / 3));
    format!("{}\n{}", &text[..head], &text[tail..]).into()
}

/// The text on one line, with as many whole words as fit. Unlike [`excerpt`] it never cuts a secret in two, so it
/// may come before redaction.
pub fn whole_words(text: &str, bytes: usize) -> String {
    let mut kept = String::new();
    for word in text.split_inclusive(|it: char| it.is_whitespace() || matches!(it, '，' | '。')) {
        if kept.len() + word.trim().len() > bytes {
            kept.push('…');
            break;
        }
        kept += word;
    }
    excerpt(&kept, usize::MAX)
}
