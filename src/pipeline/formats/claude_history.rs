//! Claude Code's list of typed prompts. It has no replies, but outlasts the transcripts, which go after a month.

use jiff::SignedDuration;
use walkdir::WalkDir;

use super::transcript::Identity;
use super::{Format, Json, Transcript, time, words};
use crate::base::clock;
use crate::config::clients;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "claude-history",
    folders: |home| vec![clients::claude_code(home).join("history.jsonl")],
    recognises: |record| record["display"].is_string() && record["project"].is_string() && record["timestamp"].exists(),
    read,
    typed,
    is_second_hand: true,
    ..Format::DEFAULT
};

/// Claude Code deletes transcripts after this long. A younger one that is missing is yet to be written, or was deleted
/// on purpose, so its prompts are skipped.
const CLEANED_UP_AFTER: SignedDuration = SignedDuration::from_hours(30 * 24);

fn read(record: &Json, transcript: &mut Transcript) {
    let session = record["sessionId"].word();
    let Some(time) = time::parse(record["timestamp"].word()) else { return };
    if session.is_empty() || time > clock::now() - CLEANED_UP_AFTER || has_transcript(session, transcript) {
        return;
    }
    transcript.begin_conversation(String::new());
    transcript.locate(&record["sessionId"], &record["project"]);
    transcript.date_at(time);
    transcript.say(
        Speaker::User,
        &record["display"].text(),
        Identity::Own(&format!("{session}-{}", time.as_millisecond())),
    );
}

fn has_transcript(session: &str, transcript: &Transcript) -> bool {
    let listed = transcript.neighbours.get_or_init(|| {
        let files = WalkDir::new(transcript.path.with_file_name("projects")).max_depth(2).into_iter().flatten();
        files.filter_map(|file| Some(file.path().file_stem()?.to_str()?.to_owned())).collect()
    });
    listed.contains(session)
}

fn typed(prompt: &str) -> String {
    match prompt.strip_prefix('/').map(|call| call.split_once(char::is_whitespace).unwrap_or((call, ""))) {
        Some((name, arguments)) if words::MEMORY_COMMANDS.contains(&name) => words::command(name, arguments),
        Some((name, _)) if !name.contains('/') => String::new(),
        _ if prompt.starts_with('!') => String::new(),
        _ => prompt.to_owned(),
    }
}
