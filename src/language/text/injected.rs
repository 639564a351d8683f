//! The markers around all that memtail tells a conversation, so that none of it comes back as a turn.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::pattern;

/// Starts the first line of a block.
pub const BLOCK_START: &str = "[memtail]";
/// The last line of a block.
pub const BLOCK_END: &str = "[/memtail]";

/// Either marker, also as Markdown, JSON and HTML escape it. Group 1 matches only in an end marker.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(r"(?:\\*\[|&#91;|&#x5[bB];)(\\*/|&#47;|&#x2[fF];)?memtail(?:\\*\]|&#93;|&#x5[dD];)")
});

/// The text without our blocks. A sentence that only mentions the markers stays.
pub fn without_injected(text: &str) -> Cow<'_, str> {
    if !text.contains("memtail") {
        return text.into();
    }
    let (mut kept, mut from) = (String::new(), 0);
    let mut markers = MARKER.captures_iter(text).map(|found| (found.get_match(), found.get(1).is_some())).peekable();
    while let Some((start, is_end)) = markers.next() {
        if is_end || start.start() < from {
            continue;
        }
        let before = text[..start.start()].trim_end_matches([' ', '\t']);
        let opens_line = before.is_empty() || before.ends_with(['\n', '>']);
        // A memory may itself quote a marker, so a block runs to the last end before the next block.
        let mut end = None;
        while let Some((marker, is_end)) = markers
            .next_if(|(marker, is_end)| *is_end || (opens_line && end.is_none() && !starts_line(text, marker.start())))
        {
            end = is_end.then(|| marker.end());
        }
        let end = match end {
            Some(end) if opens_line || has_line_break(&text[start.end()..end]) => end,
            None if opens_line => start.start() + cut_off_block(&text[start.start()..]),
            _ => continue,
        };
        kept.push_str(&text[from..start.start()]);
        from = end;
    }
    (kept + &text[from..]).into()
}

fn starts_line(text: &str, at: usize) -> bool {
    text[..at].ends_with('\n')
}

fn has_line_break(text: &str) -> bool {
    ["\n", "\\n", "&#10;"].iter().any(|line_break| text.contains(line_break))
}

/// The length of a block whose end a client has cut off: its marker and label, if a list follows, and that list.
fn cut_off_block(text: &str) -> usize {
    let mut lines = text.split_inclusive('\n');
    let is_marker_alone = lines.clone().next().is_some_and(|line| line.trim_end() == BLOCK_START);
    let head: usize = lines.by_ref().take(1 + usize::from(is_marker_alone)).map(str::len).sum();
    let is_listed = |line: &&str| line.trim().is_empty() || line.starts_with(['-', '#']) || line.trim().ends_with(':');
    let list: usize = lines.take_while(is_listed).map(str::len).sum();
    if text[head..][..list].trim().is_empty() { 0 } else { head + list }
}

#[cfg(test)]
mod tests {
    use super::without_injected;

    #[test]
    fn blocks_go_however_a_client_wraps_them() {
        for (text, rest) in [
            ("Hi\n[memtail] Notes:\n- Use pnpm.\n[/memtail]\nthere", "Hi\n\nthere"),
            ("<x>[memtail] Notes:\r\n- Use pnpm.\r\n[/memtail]</x>Hi", "<x></x>Hi"),
            (r#"{"c":"[memtail] Notes:\n- Use pnpm.\n[\/memtail]"}"#, r#"{"c":""}"#),
            ("\\[memtail\\] Notes:\n- Use pnpm.\n\\[/memtail\\]Hi", "Hi"),
            ("[memtail]\n- From [memtail] to [/memtail].\n- Use pnpm.\n[/memtail]Hi", "Hi"),
            ("[memtail]\na\n[/memtail]\nHi\n[memtail]\nb\n[/memtail]", "\nHi\n"),
            ("[memtail] Notes:\n- Use pnpm.\n- Use ta\nHi", "Hi"),
            ("[memtail]\nThese are notes.\n## Rules\n- Use ta\nHi", "Hi"),
        ] {
            assert_eq!(without_injected(text), rest);
        }
    }

    #[test]
    fn a_mention_stays() {
        for text in ["[memtail] is in my log. Why?\nIt is new.", "It goes from [memtail] to [/memtail], I think."] {
            assert_eq!(without_injected(text), text);
        }
    }
}
