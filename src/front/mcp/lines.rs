//! Memories and turns as lines of a tool's result.

use crate::domain::memory::Memory;
use crate::domain::turn::Turn;
use crate::language::text;
use crate::retrieve::context::escape_for_context;
use crate::service::ONLY_NEAR;

pub fn list(lines: impl Iterator<Item = String>, if_none: &str) -> String {
    lines.reduce(|all, line| format!("{all}\n{line}")).unwrap_or_else(|| if_none.to_owned())
}

/// Lists the matches, and then under a heading the lines that are only near in meaning.
pub fn matches_first(lines: impl Iterator<Item = (String, bool)>, if_none: &str) -> String {
    let (near, matches): (Vec<_>, Vec<_>) = lines.partition(|&(_, near)| near);
    let heading = near.first().map(|_| ONLY_NEAR.to_owned());
    let matches = list(matches.into_iter().map(|(line, _)| line), if_none);
    list([matches].into_iter().chain(heading).chain(near.into_iter().map(|(line, _)| line)), "")
}

pub fn memory_line(memory: &Memory, with_project: bool) -> String {
    let project = memory.project.as_ref().filter(|_| with_project);
    escape_for_context(&format!(
        "- {}{}",
        memory.headline(),
        project.map(|it| format!(" in {}", it.short_name())).unwrap_or_default()
    ))
}

pub fn provenance(memory: &Memory) -> String {
    let latest = memory.sources.iter().rev().take(3);
    let said =
        latest.map(|source| format!("\n  said on {}, in the turn with key {}", text::day(source.time), source.key));
    said.chain(memory.superseded_by.map(|new| format!("\n  replaced by {}", new.short()))).collect()
}

pub fn label(turn: &Turn, with_project: bool) -> String {
    let project =
        if with_project { format!(", in {}", escape_for_context(turn.project.short_name())) } else { String::new() };
    format!("[key {}, {}, {}{project}]", turn.key, text::day(turn.time), turn.speaker)
}
