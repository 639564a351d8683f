//! Aider's `.aider.chat.history.md`. Typed lines start with `####`, Aider's own with `>`, and the rest is the model's.

use std::mem::take;
use std::path::Path;

use jiff::Timestamp;

use super::transcript::Identity;
use super::{Format, TextFormat, Transcript, time};
use crate::base::id::Id;
use crate::domain::cursor::{Flaw, Interface};
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "aider",
    is_transcript: |path| path.ends_with(FILE),
    place,
    text: Some(&TextFormat { recognises: |head| head.starts_with(STARTED), read }),
    typed,
    ..Format::DEFAULT
};

const FILE: &str = ".aider.chat.history.md";
const STARTED: &str = "# aider chat started at";

/// The commands whose argument is a prompt.
const PROMPTING: [&str; 4] = ["ask", "code", "architect", "context"];

/// Aider keeps the file at the top of the project. A copy that is elsewhere says nothing about its folder.
fn place(transcript: &Path) -> Option<String> {
    let folder = transcript.parent().filter(|_| transcript.ends_with(FILE))?;
    (!folder.ends_with("inbox") && !folder.ends_with("Downloads")).then(|| folder.to_string_lossy().into_owned())
}

fn read(lines: &mut dyn Iterator<Item = String>, transcript: &mut Transcript) {
    let lines: Vec<String> = lines.collect();
    // Aider ends its own lines in two spaces, which tells them from a reply's headings, unless an editor trimmed them.
    let is_trimmed = !lines.iter().any(|line| line.starts_with("#### ") && line.ends_with("  "));
    let is_marked = |line: &str, mark: &str| line.starts_with(mark) && (is_trimmed || line.ends_with("  "));
    let (mut speaker, mut said, mut first) = (None, String::new(), transcript.messages.len());
    for line in &lines {
        let (next, words) = match line.strip_prefix(STARTED) {
            Some(started) => {
                say(speaker.take(), &take(&mut said), transcript);
                end(first, time::parse(started.trim()), transcript);
                first = transcript.messages.len();
                begin(started, transcript);
                continue;
            }
            None if is_marked(line, "####") && !line.starts_with("#####") => (Speaker::User, line[4..].trim()),
            None if is_marked(line, ">") => {
                if line.contains(" --message") || line.contains(" -m ") {
                    transcript.thread.interface = Interface::Command;
                }
                if speaker == Some(Speaker::User) {
                    say(speaker.replace(Speaker::Assistant), &take(&mut said), transcript);
                }
                continue;
            }
            None if speaker.is_none() || (line.trim().is_empty() && speaker == Some(Speaker::User)) => continue,
            None => (Speaker::Assistant, line.as_str()),
        };
        if speaker != Some(next) {
            say(speaker.replace(next), &take(&mut said), transcript);
        }
        said.extend([words, "\n"]);
    }
    say(speaker, &said, transcript);
    end(first, None, transcript);
}

/// Only a conversation's start is dated, so its prompts may have been typed at any time until the next one began.
fn end(first: usize, next_start: Option<Timestamp>, transcript: &mut Transcript) {
    if let Some(period) = transcript.since_stated(next_start) {
        transcript.date_prompts_within(first, period);
    }
}

fn begin(started: &str, transcript: &mut Transcript) {
    let started = started.trim();
    transcript.begin_conversation(format!("aider-{}", Id::of([&transcript.thread.place, started])));
    transcript.seed(started);
    match time::parse(started) {
        Some(time) => transcript.date_at(time),
        None => transcript.flaw = Some(Flaw::UnknownTime),
    }
}

fn say(speaker: Option<Speaker>, said: &str, transcript: &mut Transcript) {
    // An edit is a file's contents, not something that was said.
    let prose =
        said.split("```").enumerate().filter(|(place, part)| place % 2 == 0 || !part.contains("<<<<<<< SEARCH"));
    let prose: String =
        prose.map(|(place, part)| if place % 2 == 0 { part.to_owned() } else { format!("```{part}```") }).collect();
    if let Some(speaker) = speaker {
        transcript.say(speaker, if speaker == Speaker::User { said } else { &prose }, Identity::NEXT);
    }
}

fn typed(prompt: &str) -> String {
    match prompt.strip_prefix('/').map(|call| call.split_once(char::is_whitespace).unwrap_or((call, ""))) {
        Some((name, rest)) if PROMPTING.contains(&name) => rest.trim().to_owned(),
        Some((name, _)) if !name.contains('/') => String::new(),
        _ if prompt.starts_with('!') || prompt == "<blank>" => String::new(),
        _ => prompt.to_owned(),
    }
}
