//! What the user marks as not to be stored.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::pattern;

/// With spaces, attributes, Markdown's escapes, or the brackets of a Chinese keyboard. Group 1 matches only in a
/// closing tag.
static PRIVATE_TAG: LazyLock<Regex> = LazyLock::new(|| {
    let attributes = r#"(?:\s+[A-Za-z-]+\s*=\s*(?:"[^"\n]*"|'[^'\n]*'|“[^”\n]*”|[^\s>＞]+))*"#;
    pattern::regex(&format!(r"\\?(?:<|＜|《|&lt;)\s*([/／])?\s*(?i-u:private){attributes}\s*\\?(?:>|＞|》|&gt;)"))
});

/// The text without its `<private>` spans.
pub fn without_private(text: &str) -> Cow<'_, str> {
    split_private(text).0
}

/// The text without its `<private>` spans, and those spans. One that is never closed runs to the end.
pub fn split_private(text: &str) -> (Cow<'_, str>, Vec<&str>) {
    let names_it = |at: usize| text.as_bytes().get(at..at + 4).is_some_and(|end| end.eq_ignore_ascii_case(b"vate"));
    if !memchr::memchr2_iter(b'v', b'V', text.as_bytes()).any(names_it) || !PRIVATE_TAG.is_match(text) {
        return (text.into(), Vec::new());
    }
    let (mut kept, mut private, mut from, mut depth) = (String::new(), Vec::new(), 0, 0_usize);
    let mut add = |part, depth| if depth == 0 { kept.push_str(part) } else { private.push(part) };
    for tag in PRIVATE_TAG.captures_iter(text) {
        add(&text[from..tag.get_match().start()], depth);
        depth = if tag.get(1).is_some() { depth.saturating_sub(1) } else { depth + 1 };
        from = tag.get_match().end();
    }
    add(&text[from..], depth);
    (kept.into(), private)
}
