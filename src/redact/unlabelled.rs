//! Secrets with no label and no provider's form, which can be nothing else.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::labels::is_among;
use super::shapes;
use crate::base::pattern;

pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let words = text.as_bytes().split(|byte| !byte.is_ascii_graphic() || b"\"'`".contains(byte));
    words.filter(|word| (8..=160).contains(&word.len()) && word.iter().any(u8::is_ascii_digit)).filter_map(|word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let word = text[start..start + word.len()].trim_end_matches(['.', ',', ')', '?']);
        let before = text[..start].trim_end_matches(['"', '\'']);
        let (name, value) = match word.split_once('=').filter(|(_, value)| value.len() > 1) {
            Some((name, value)) => (Some(name), value),
            None => (before.strip_suffix('=').map(last_name), word),
        };
        let is_secret = match name {
            Some(name) => is_secret_variable(name, value),
            None => {
                is_password(word)
                    || is_marked_hex(word)
                    || (is_key(word)
                        && !names_no_secret(last_name(before.trim_end_matches([' ', ':', '=', '"', '\'']))))
            }
        };
        is_secret.then(|| start + word.len() - value.len()..start + word.len())
    })
}

/// Such as `Heron7!x`, which satisfies every password policy.
fn is_password(word: &str) -> bool {
    // An issue, an object in Java, an image's scale, a package's version, an inner class, and a cell of a sheet
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
        pattern::regex(
            r"^[A-Za-z0-9]+(?:#(?:L?[0-9]+|[A-Za-z]+[0-9]?)|@(?:[0-9a-f]*[a-f][0-9a-f]*|v?[0-9]{1,2}x?|[A-Za-z]+[0-9]{0,2})|(?:\$+(?:[0-9]{1,2}|[A-Za-z]+[0-9]?))+|!\$?[A-Z]{1,2}\$?[0-9]+)$",
        )
    });
    word.len() <= 32
        && word.starts_with(char::is_alphabetic)
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!@#$%^&*".contains(&byte))
        && word.trim_end_matches('!').contains(['!', '@', '#', '$'])
        && word.contains(char::is_uppercase)
        && word.contains(char::is_lowercase)
        && !OTHER.is_match(word)
}

/// Random letters of both cases and digits, with no prefix that says whose id it is.
fn is_key(word: &str) -> bool {
    let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
    (20..=64).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && !word.starts_with("0x")
        && !word.contains("0123456789")
        && 4 * capitals >= word.len()
        && shapes::is_mixed(word)
}

/// Hex digits with something that no hash has: DingTalk's signing secret, or Zhipu's key after its id.
fn is_marked_hex(word: &str) -> bool {
    let is_hex = |text: &str, length| text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    word.strip_prefix("SEC").is_some_and(|rest| is_hex(rest, 64))
        || word.split_once('.').is_some_and(|(id, key)| is_hex(id, 32) && key.len() == 16 && shapes::is_mixed(key))
}

/// An environment variable with a long random value.
fn is_secret_variable(name: &str, value: &str) -> bool {
    let is_variable = name.contains('_')
        && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    let is_hex = value.len() != 40 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_variable && value.len() >= 24 && (is_hex || shapes::is_mixed(value)) && !names_no_secret(name)
}

fn names_no_secret(name: &str) -> bool {
    const WORDS: &str = "id ids uid uuid sid hash sha md digest checksum commit rev revision ref version etag fingerprint \
        public pub publishable address account zone tenant nonce trace path dir file url";
    name.ends_with("Id") || name.split(|it: char| !it.is_ascii_alphabetic()).any(|word| is_among(word, WORDS))
}

fn last_name(text: &str) -> &str {
    let length =
        text.bytes().rev().take(64).take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)).count();
    &text[text.len() - length..]
}
