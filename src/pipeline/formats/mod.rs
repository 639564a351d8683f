//! Chat formats: where each lives, and how its records become messages.
//!
//! A format is one file here, one row in [`FORMATS`] and one folder in `fixtures/formats`.

mod author;
mod chatgpt;
mod claude_ai;
mod claude_code;
mod codex;
mod copilot;
mod cursor;
mod folders;
mod gemini;
mod json;
mod memtail;
mod messages;
mod pi;
mod qwen;
mod sillytavern;
mod split;
mod time;
mod tools;
mod transcript;
mod words;

use std::path::{Path, PathBuf};

pub use self::folders::{client_folders, has_unlisted_folders, list_folders};
pub use self::json::Json;
pub use self::split::{Layout, Piece, Splitter};
pub use self::transcript::{Message, Title, Transcript};

/// In the order in which they are tried on a record, so the loosest come last.
pub static FORMATS: &[&Format] = &[
    &qwen::FORMAT,
    &claude_code::FORMAT,
    &codex::FORMAT,
    &copilot::FORMAT,
    &gemini::FORMAT,
    &pi::FORMAT,
    &cursor::FORMAT,
    &chatgpt::FORMAT,
    &claude_ai::FORMAT,
    &sillytavern::FORMAT,
    &memtail::FORMAT,
    &messages::FORMAT,
];

#[derive(Debug)]
pub struct Format {
    /// Part of its turns' keys, so it never changes.
    pub name: &'static str,
    /// Where the client keeps its history, given the user's home folder.
    pub folders: fn(&Path) -> Vec<PathBuf>,
    /// Whether a file in those folders is a transcript.
    pub is_transcript: fn(&Path) -> bool,
    /// Where a transcript's conversation was held, for a client that doesn't write that into it.
    place: fn(&Path) -> Option<String>,
    /// Whether only this format has such a record.
    recognises: fn(&Json) -> bool,
    read: fn(&Json, &mut Transcript),
    /// What a person typed of a prompt, whether that is from a transcript or from a hook's event.
    typed: fn(&str) -> String,
}

impl Format {
    /// What a format leaves out.
    pub const DEFAULT: Self = Self {
        name: "",
        folders: |_| Vec::new(),
        is_transcript: |path| path.extension().is_some_and(|extension| extension == "jsonl"),
        place: |_| None,
        recognises: |_| false,
        read: |_, _| (),
        typed: words::unwrapped,
    };

    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().copied().find(|format| format.name == name)
    }

    /// What a person typed of the prompt in a hook's event.
    pub fn typed_in(&self, prompt: &Json) -> String {
        (self.typed)(words::spoken(prompt).trim())
    }

    fn of_record(record: &Json) -> Option<&'static Self> {
        FORMATS.iter().copied().find(|format| (format.recognises)(record))
    }
}
