//! Adds a line to the end of an instruction file, and takes it back.
//!
//! The file is never replaced, so its links, permissions and every byte that it had stay as they were.

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use regex::Captures;
use serde::{Deserialize, Serialize};

use super::{Instructions, read_utf8};
use crate::base::id::Id;
use crate::base::pattern::Pattern;
use crate::language::text;

/// Lines are added under a heading of their own, since the file's last heading may be "Don't".
const HEADINGS: [&str; 2] = ["Standing instructions", "常用要求"];

/// Code, which is safe as it is; what a client would take for an import; and what would start a comment or a block.
static MARKUP: Pattern = Pattern::new(&["(`[^`]*`)", r"(^|\s)(@[\w./~-]*[\w/])", r"<!--|&#?\w+;|^[#>+*\[~<-]"]);

/// Identifies an added line, so that it can be removed again. It holds none of the text.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Addition {
    length: usize,
    hash: Id,
    made_the_file: bool,
}

/// A memory's text as an item of a Markdown list, with any markup escaped.
pub fn list_item(memory: &str) -> String {
    let plain = |found: &Captures| match (found.get(1), found.get(3)) {
        (Some(code), _) => code.as_str().to_owned(),
        (_, Some(path)) => format!("{}`{}`", &found[2], path.as_str()),
        _ => format!("\\{}", &found[0]),
    };
    format!("- {}", MARKUP.replace_all(&text::excerpt(memory, usize::MAX), plain))
}

pub fn add(path: &Path, memory: &str) -> Result<Addition> {
    let add = || {
        let made_the_file = fs::symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound);
        let old = if made_the_file { String::new() } else { read_utf8(path)? };
        ensure!(takes_a_line(&old), "it ends inside a block of code or a comment; close that first");
        let added = addition(&old, memory);
        let mut file = OpenOptions::new().append(true).create_new(made_the_file).open(path)?;
        if let Err(error) = file.write_all(added.as_bytes()) {
            return file.set_len(old.len() as u64).and(Err(error)).map_err(anyhow::Error::from);
        }
        Ok(Addition { length: added.len(), hash: Id::of([added]), made_the_file })
    };
    add().with_context(|| format!("can't add to {}", path.display()))
}

impl Addition {
    /// Removes the added line. False, with nothing changed, if the file no longer ends with it.
    pub fn take_back(&self, path: &Path) -> Result<bool> {
        let Ok(text) = read_utf8(path) else { return Ok(false) };
        let start = text.len().checked_sub(self.length);
        let Some(start) = start.filter(|&start| Id::of([&text.as_bytes()[start..]]) == self.hash) else {
            return Ok(false);
        };
        let removed = match start == 0 && self.made_the_file {
            true => fs::remove_file(path),
            false => OpenOptions::new().write(true).open(path).and_then(|file| file.set_len(start as u64)),
        };
        removed.map(|()| true).with_context(|| format!("can't change {}", path.display()))
    }
}

fn takes_a_line(old: &str) -> bool {
    let trial = format!("{old}{}", addition(old, "Trial"));
    Instructions::parse(&trial).all.last().is_some_and(|last| last.text.ends_with("Trial"))
}

fn addition(old: &str, memory: &str) -> String {
    let line_break = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let old = old.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let has_heading = Instructions::parse(&old).last_heading.is_some_and(|last| HEADINGS.contains(&&*last));
    let mut added = String::from(if old.is_empty() || old.ends_with('\n') { "" } else { "\n" });
    if !has_heading {
        let is_chinese = text::is_chinese(if old.trim().is_empty() { memory } else { &old });
        let gap = if old.trim().is_empty() || old.ends_with("\n\n") { "" } else { "\n" };
        added += &format!("{gap}## {}\n\n", HEADINGS[usize::from(is_chinese)]);
    }
    format!("{added}{}\n", list_item(memory)).replace('\n', line_break)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PIECES: &str = "(\n|\r\n|- |1\\. |# |```|<!--|-->|<b>|\\||---|: |\\*\\*|_|`|@a\\.md|\\[|\\]|> |  |\\\\|&amp;|word|Rule\\.|规则|。)";

    proptest! {
        #![proptest_config(ProptestConfig { cases: 512, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_file_gets_the_line_or_stays_and_undoing_gives_every_byte_back(
            old in prop::collection::vec(PIECES, 0..30).prop_map(|pieces| pieces.concat()),
            memory in prop::collection::vec(PIECES, 0..8).prop_map(|pieces| pieces.concat() + " holds"),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let (path, memory) = (folder.path().join("AGENTS.md"), text::excerpt(&memory, usize::MAX));
            prop_assert!(takes_a_line(&addition("", &memory)));
            fs::write(&path, &old).unwrap();
            if let Ok(addition) = add(&path, &memory) {
                prop_assert!(fs::read_to_string(&path).unwrap().starts_with(&old));
                prop_assert!(addition.take_back(&path).unwrap());
            }
            prop_assert_eq!(fs::read_to_string(&path).unwrap(), old);
        }
    }
}
