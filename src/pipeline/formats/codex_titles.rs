//! The names of Codex's threads, which it keeps apart from them.

use super::{Format, Json, Transcript};
use crate::config::clients;

pub static FORMAT: Format = Format {
    name: "codex-titles",
    folders: |home| vec![clients::codex(home).join("session_index.jsonl")],
    recognises: |record| record["id"].exists() && record["thread_name"].exists(),
    read,
    ..Format::DEFAULT
};

fn read(record: &Json, transcript: &mut Transcript) {
    transcript.locate(&record["id"], &Json::default());
    transcript.title(&record["thread_name"]);
}
