//! Reads `judge/corpus`, whose format `judge/README.md` gives.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail};
use memtail::internals::{Exchange, InputMode};
use memtail::{Id, Kind};
use walkdir::WalkDir;

pub struct Turn {
    /// Which file it is in, counted in the order of their names.
    #[allow(dead_code, reason = "only the trainer of pairs reads it")]
    pub file: usize,
    /// Whether it is from a history that was written to the measured shapes of real work, and not from `varied/`.
    pub is_lifelike: bool,
    pub said: String,
    pub reply: String,
    pub marks: Vec<Mark>,
}

pub struct Mark {
    pub range: Range<usize>,
    pub label: Label,
    #[allow(dead_code, reason = "only the trainer of pairs reads it")]
    pub topic: Option<Topic>,
}

/// Ties together the marks of one history that speak of the same thing.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "only the trainer of pairs reads it")]
pub struct Topic {
    pub name: Id,
    /// Whether this one takes the place of those before it.
    pub replaces: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Label {
    Memory { kind: Kind, everywhere: bool, scores: [u8; 3] },
    Habit,
    Accept,
    Retract,
    Done,
}

impl Turn {
    pub fn exchange(&self) -> Exchange<'_> {
        let (manner, reply_before) = match self.reply.strip_prefix("? ") {
            Some(question) => (InputMode::Picked, question),
            None => (InputMode::Typed, &*self.reply),
        };
        Exchange { said: &self.said, manner, reply_before, request_before: "", max_length: 200 }
    }
}

impl Label {
    /// The target confidence. A memory of low importance is borderline, and gets less.
    pub fn certainty(self) -> f32 {
        match self {
            Self::Memory { scores: [_, ..=5, _], .. } => 0.6,
            Self::Memory { scores: [_, 6, _], .. } => 0.8,
            _ => 1.0,
        }
    }
}

pub fn read(folder: &Path) -> Result<Vec<Turn>> {
    let files = WalkDir::new(folder).sort_by_file_name().into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut turns = Vec::new();
    for (file, entry) in files.iter().filter(|entry| entry.file_type().is_file()).enumerate() {
        let (path, is_lifelike) = (entry.path(), entry.depth() == 1);
        let mut reply = String::new();
        for (number, line) in (1..).zip(memtail::internals::read_file(path)?.lines()) {
            let line = line.replace("\\n", "\n");
            if line == "---" {
                reply.clear();
            } else if let Some(text) = line.strip_prefix("> ") {
                reply = text.to_owned();
            } else if !line.trim().is_empty() && !line.starts_with("# ") {
                let (said, marks) = unmark(&line).with_context(|| format!("{}, line {number}", path.display()))?;
                turns.push(Turn { file, is_lifelike, said, reply: std::mem::take(&mut reply), marks });
            }
        }
    }
    Ok(turns)
}

fn unmark(mut line: &str) -> Result<(String, Vec<Mark>)> {
    let (mut said, mut marks) = (String::new(), Vec::new());
    while let Some((before, rest)) = line.split_once("[[") {
        let (label, rest) = rest.split_once('|').context("a mark has no `|`")?;
        let (marked, after) = rest.split_once("]]").context("a mark isn't closed")?;
        said += before;
        let (label, topic) = match label.split_once(['=', '>']) {
            Some((head, name)) => (head, Some(Topic { name: Id::of([name]), replaces: label.contains('>') })),
            None => (label, None),
        };
        marks.push(Mark { range: said.len()..said.len() + marked.len(), label: parse(label.trim_end())?, topic });
        said += marked;
        line = after;
    }
    Ok((said + line, marks))
}

fn parse(label: &str) -> Result<Label> {
    Ok(match label.split(' ').collect::<Vec<_>>()[..] {
        ["accept"] => Label::Accept,
        ["retract"] => Label::Retract,
        ["done"] => Label::Done,
        ["habit"] => Label::Habit,
        [kind, scope @ ("here" | "all"), long_term, importance, usability] => Label::Memory {
            kind: kind.parse().map_err(anyhow::Error::msg)?,
            everywhere: scope == "all",
            scores: [long_term.parse()?, importance.parse()?, usability.parse()?],
        },
        _ => bail!("{label:?} is no label"),
    })
}
