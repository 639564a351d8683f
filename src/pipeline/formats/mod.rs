//! Chat formats: where each lives, and how its records become messages.
//!
//! A format is one file here, one row in [`FORMATS`] and one folder in `fixtures/formats`.

mod aider;
mod chatgpt;
mod claude_ai;
mod claude_code;
mod claude_history;
mod cline;
mod codebuddy;
mod codex;
mod codex_titles;
mod copilot;
mod cursor;
mod deepseek;
mod folders;
mod gemini;
mod gemini_takeout;
mod json;
mod kimi;
mod librechat;
mod members;
mod memtail;
mod messages;
mod open_webui;
mod opencode;
mod pi;
mod qwen;
mod sillytavern;
mod specstory;
mod split;
pub mod sqlite;
mod time;
mod transcript;
mod tree;
mod vscode;
mod words;

use std::path::{Path, PathBuf};

pub use self::folders::{client_folders, has_unlisted_folders, list_folders};
pub use self::json::Json;
pub use self::split::{Layout, Piece, Splitter};
pub use self::transcript::{Message, Title, Transcript};

/// In the order in which they are tried on a record, so the loosest come last.
pub static FORMATS: &[&Format] = &[
    &qwen::FORMAT,
    &codebuddy::FORMAT,
    &claude_code::FORMAT,
    &claude_history::FORMAT,
    &codex::FORMAT,
    &codex_titles::FORMAT,
    &copilot::FORMAT,
    &gemini::FORMAT,
    &pi::FORMAT,
    &cursor::FORMAT,
    &vscode::FORMAT,
    &opencode::FORMAT,
    &opencode::KILO,
    &kimi::FORMAT,
    &cline::FORMAT,
    &aider::FORMAT,
    &specstory::FORMAT,
    &deepseek::FORMAT,
    &chatgpt::FORMAT,
    &claude_ai::FORMAT,
    &gemini_takeout::FORMAT,
    &open_webui::FORMAT,
    &librechat::FORMAT,
    &sillytavern::FORMAT,
    &memtail::FORMAT,
    &messages::FORMAT,
];

#[derive(Debug)]
pub struct Format {
    /// Part of its turns' keys, so it never changes.
    pub name: &'static str,
    /// The folders or files in which the client keeps its history, given the user's home folder.
    pub folders: fn(&Path) -> Vec<PathBuf>,
    /// Whether a file in those folders is a transcript.
    pub is_transcript: fn(&Path) -> bool,
    /// For a folder with one subfolder per project, shared with other programs: the only name to enter in each. Such a
    /// folder is too large to watch, and is scanned on a timer.
    pub only_subfolder: Option<&'static str>,
    /// Where a transcript's conversation was held, for a client that doesn't write that into it.
    place: fn(&Path) -> Option<String>,
    /// Whether only this format has such a record.
    recognises: fn(&Json) -> bool,
    read: fn(&Json, &mut Transcript),
    /// Extracts what a person typed from a prompt, whether from a transcript or from a hook's event.
    typed: fn(&str) -> String,
    /// The folders of the user's own commands, given the home folder and the working one, for a client that records
    /// only what a command expands to.
    templates: fn(&Path, &Path) -> Vec<PathBuf>,
    text: Option<&'static TextFormat>,
    pub database: Option<&'static Database>,
    /// The format copies another client's conversations, and is used only for those missing from that client's own
    /// files.
    pub is_second_hand: bool,
    /// The format is an export that always has both prompts and replies.
    pub is_two_sided: bool,
}

/// For a file whose lines make sense only together.
#[derive(Debug)]
struct TextFormat {
    /// Recognises the format by the start of a file.
    recognises: fn(&str) -> bool,
    read: fn(&mut dyn Iterator<Item = String>, &mut Transcript),
}

/// The two queries that turn a client's SQLite database into records.
#[derive(Debug)]
pub struct Database {
    /// The id and last change of each conversation that has changed after the millisecond `?1`, oldest first.
    pub changed: &'static str,
    /// The conversation with the id `?1`, as JSON.
    pub record: &'static str,
}

impl Format {
    /// The defaults for the fields that a format doesn't set.
    pub const DEFAULT: Self = Self {
        name: "",
        folders: |_| Vec::new(),
        is_transcript: |path| path.extension().is_some_and(|extension| extension == "jsonl"),
        only_subfolder: None,
        place: |_| None,
        recognises: |_| false,
        read: |_, _| (),
        typed: words::unwrapped,
        templates: |_, _| Vec::new(),
        text: None,
        database: None,
        is_second_hand: false,
        is_two_sided: false,
    };

    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().copied().find(|format| format.name == name)
    }

    /// What a person typed of the prompt in a hook's event.
    pub fn typed_in(&self, prompt: &Json) -> String {
        (self.typed)(words::spoken(prompt).trim())
    }

    /// The format of a file that starts like this, if it is one whose lines make sense only together.
    pub fn of_text(head: &[u8]) -> Option<&'static Self> {
        let head = String::from_utf8_lossy(&head[..head.len().min(1024)]);
        let head = head.trim_start_matches(split::is_padding);
        FORMATS.iter().copied().find(|format| format.text.is_some_and(|text| (text.recognises)(head)))
    }

    /// Whether a file has the name of a chat in one of the Markdown formats.
    pub fn is_markdown_chat(file: &Path) -> bool {
        [&aider::FORMAT, &specstory::FORMAT].iter().any(|format| (format.is_transcript)(file))
    }

    /// The format of a database that is in no client's folder, going by its name.
    pub fn of_database(file: &Path) -> &'static Self {
        let is_named =
            |format: &&Self| file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(format.name));
        FORMATS.iter().copied().filter(|format| format.database.is_some()).find(is_named).unwrap_or(&opencode::FORMAT)
    }

    fn of_record(record: &Json) -> Option<&'static Self> {
        FORMATS.iter().copied().find(|format| (format.recognises)(record))
    }
}
