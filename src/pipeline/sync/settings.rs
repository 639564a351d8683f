//! Carries a checkout's own Git settings, such as a work address or an SSH key, over to the scratch repository.

use std::fmt::Write;

/// Who commits, how commits are signed, and how a remote is reached.
const CARRIED: [&str; 11] = [
    "user.",
    "author.",
    "committer.",
    "commit.gpgsign",
    "gpg.",
    "core.sshcommand",
    "core.askpass",
    "credential.",
    "http.",
    "ssh.",
    "url.",
];

/// A config file with the settings that hold in the checkout and not in the scratch repository. Each listing is the
/// output of `git config --list -z`.
pub fn only_in(checkout: &str, scratch: &str) -> String {
    let mut file = String::new();
    let carried = |entry: &&str| CARRIED.iter().any(|start| entry.starts_with(start));
    let mut common = scratch.split('\0').filter(carried).peekable();
    // From the first difference on, carry all the rest, since the last of a key's values counts.
    for entry in checkout.split('\0').filter(carried).skip_while(|entry| common.next_if_eq(entry).is_some()) {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        let Some((section, name)) = key.rsplit_once('.') else { continue };
        let heading = match section.split_once('.') {
            Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
            None => section.to_owned(),
        };
        _ = writeln!(file, "[{heading}]\n\t{name} = {}", quoted(value));
    }
    file
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n"))
}
