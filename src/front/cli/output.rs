//! Printing for people and for scripts, and asking before a change.

use std::fmt::Display;
use std::io::{self, BufRead, BufWriter, IsTerminal, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use console::{Alignment, measure_text_width, pad_str, style};
use serde::Serialize;
use tracing::Level;

use super::progress::AboveTheBars;
use crate::domain::memory::{Author, Memory, State};
use crate::language::text;
pub(super) use crate::language::text::day as date;

/// `println!` that returns an error where that would panic, as on a closed pipe.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write;
        writeln!(std::io::stdout(), $($argument)*).map_err(anyhow::Error::from)
    }};
}

pub(super) use say;

/// The daemon logs with times and levels; a command only warns.
pub fn start_logging(as_daemon: bool) {
    let logger = tracing_subscriber::fmt()
        .with_writer(|| AboveTheBars)
        .with_target(false)
        .with_ansi(console::colors_enabled_stderr());
    if as_daemon {
        logger.with_max_level(Level::INFO).init();
    } else {
        logger.with_max_level(Level::WARN).without_time().init();
    }
}

pub fn json(value: &impl Serialize) -> Result<()> {
    say!("{}", serde_json::to_string(value)?)
}

/// Replaces escape sequences and direction overrides, so that chat text can't drive the terminal.
pub fn harmless(text: &str) -> String {
    let shown = |character: char| match character {
        '\n' | '\t' => character,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.replace("\r\n", "\n").chars().map(shown).collect()
}

/// The text on one line, safe for a terminal.
pub fn one_line(text: &str) -> String {
    harmless(&text::excerpt(text, usize::MAX))
}

/// With `~` for the home folder.
pub fn shown_path(path: &Path, home: &Path) -> String {
    one_line(&path.strip_prefix(home).map_or(path.to_owned(), |below| Path::new("~").join(below)).to_string_lossy())
}

/// "1 memory", "2 memories".
pub fn counted(count: impl Display, one: &str, many: &str) -> String {
    let count = count.to_string();
    format!("{count} {}", if count == "1" { one } else { many })
}

/// Prints rows with their columns aligned by width on screen, where a Chinese character takes two cells.
pub fn table(rows: &[Vec<String>]) -> Result<()> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width =
        |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| measure_text_width(cell)).max();
    let widths: Vec<usize> = (0..columns.saturating_sub(1)).map(|column| width(column).unwrap_or(0)).collect();
    let mut out = BufWriter::new(io::stdout().lock());
    for row in rows {
        let Some((last, cells)) = row.split_last() else { continue };
        for (cell, &width) in cells.iter().zip(&widths).filter(|&(_, &width)| width > 0) {
            write!(out, "{}  ", pad_str(cell, width, Alignment::Left, None))?;
        }
        writeln!(out, "{last}")?;
    }
    Ok(out.flush()?)
}

/// One memory a line.
pub fn memories<'a>(memories: impl IntoIterator<Item = &'a Memory>) -> Result<()> {
    table(&memories.into_iter().map(memory_row).collect::<Vec<_>>())
}

fn memory_row(memory: &Memory) -> Vec<String> {
    let mut notes: Vec<String> = memory.tags.iter().map(|tag| format!(" #{tag}")).collect();
    notes.extend(memory.role.iter().map(|role| format!(" (as {role})")));
    notes.extend((memory.author != Author::User).then(|| format!(" (by {})", memory.author)));
    vec![
        style(memory.id.short()).yellow().to_string(),
        style(date(memory.last_seen)).dim().to_string(),
        style(memory.kind).cyan().to_string(),
        if memory.state == State::Active { String::new() } else { style(memory.state).magenta().to_string() },
        style(one_line(memory.project.as_ref().map_or("everywhere", |project| project.short_name())))
            .green()
            .to_string(),
        format!("{}{}", one_line(&memory.text), style(harmless(&notes.concat())).dim()),
    ]
}

/// Whether anybody is there to answer a question.
pub fn has_input() -> bool {
    io::stdin().is_terminal() || io::stdin().lock().fill_buf().is_ok_and(|waiting| !waiting.is_empty())
}

/// Asks a yes-or-no question, unless `--yes` has answered it.
pub fn confirm(question: &str, yes: bool) -> Result<bool> {
    Ok(yes || is_yes(&ask(&format!("{question} [y/N]"))?))
}

pub fn ask(question: &str) -> Result<String> {
    eprint!("{question} ");
    let mut answer = String::new();
    let answered = io::stdin().read_line(&mut answer)? > 0;
    if !answered || !io::stdin().is_terminal() {
        eprintln!();
    }
    ensure!(answered, "nobody answered, so nothing was changed; pass --yes to go ahead");
    Ok(answer.trim().to_owned())
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.to_lowercase().as_str(), "y" | "yes" | "是")
}
