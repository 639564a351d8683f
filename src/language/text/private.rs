//! What the user marks as not to be stored.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// The group is there in a closing tag.
static PRIVATE_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)<(/)?private\s*>").expect("the pattern is valid"));

/// The text without its `<private>` spans. One that is never closed runs to the end.
pub fn without_private(text: &str) -> Cow<'_, str> {
    if !text.contains('<') || !PRIVATE_TAG.is_match(text) {
        return text.into();
    }
    let (mut kept, mut from, mut depth) = (String::new(), 0, 0_usize);
    for tag in PRIVATE_TAG.captures_iter(text) {
        if depth == 0 {
            kept.push_str(&text[from..tag.get_match().start()]);
        }
        depth = if tag.get(1).is_some() { depth.saturating_sub(1) } else { depth + 1 };
        from = tag.get_match().end();
    }
    (kept + if depth == 0 { &text[from..] } else { "" }).into()
}
