//! How far a chat file has been read, and what was wrong with it. All of this is stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::turn::InputMode;
use crate::base::id::Id;

pub const MAX_RECORD: usize = 64 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// A hash of the file's size, times and inode. `None` until the file has been read to its end.
    pub stamp: Option<Id>,
    pub size: u64,
    pub inode: u64,
    /// Just past the last whole line.
    pub offset: u64,
    /// The offset is within a line that is too long to read.
    pub is_skipping: bool,
    /// The offset of the first record whose turn is not complete yet. The next reading starts there.
    pub held_from: Option<u64>,
    /// The offset of the first tool call whose result has not arrived yet.
    pub calls_from: Option<u64>,
    /// Hashes of the first and last lines that were read. If both still match, the file has only grown.
    pub first: Option<Anchor>,
    pub last: Option<Anchor>,
    /// The file's modification time when it was last read to its end.
    pub modified: Option<Timestamp>,
    /// Whether words were kept out of this conversation. Recognising repeats of them takes a reading from the start.
    pub has_withheld: bool,
    /// For a client's database: the time in milliseconds up to which its changes have been read.
    pub changed_until: i64,
    pub thread: ParserState,
    /// The flaw of a last line with no line break, which may still be being written.
    pub unfinished: Option<Flaw>,
    pub trouble: Trouble,
}

/// A hash of some of a file's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    pub offset: u64,
    pub length: usize,
    pub hash: Id,
}

/// The parser's state between records. It is stored with the file's cursor, so it holds no chat text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ParserState {
    pub format: Option<String>,
    pub session: String,
    pub place: String,
    /// The folders that the conversation was in before `place`, from the first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier_places: Vec<String>,
    /// The name of the Git remote of the folder that it began in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<String>,
    /// A hash of the folder and branch in the last `Step::Checkout`.
    pub checkout: Option<Id>,
    pub interface: Interface,
    /// The input mode of the last prompt, which its replies share.
    pub manner: Option<InputMode>,
    /// The latest points that the conversation can be rewound to: a hash of the client's mark, and the time.
    pub checkpoints: Vec<(u64, i64)>,
    /// Whether the records name their parents.
    pub is_linked: bool,
    /// The time from which the records have been copies of older ones.
    pub copying_since: Option<i64>,
    /// The whole file is a conversation between agents.
    pub ignored: bool,
    /// An older version of the client wrote the file, with a quirk that needs special handling.
    pub legacy: bool,
    /// A running hash of `seed` and the text of every turn since.
    pub chain: u64,
    pub seed: u64,
    /// The last time found in a record, and the last time given to a turn, in milliseconds.
    pub stated: Option<i64>,
    pub given: Option<i64>,
}

/// How prompts reach a client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interface {
    #[default]
    Chat,
    /// Through the client's SDK.
    Library,
    /// Through the client's non-interactive mode, such as `claude -p`.
    Command,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trouble {
    /// Why the file, or the rest of it, can't be read.
    pub failure: Option<String>,
    pub broken_lines: u64,
    /// The first few broken lines, with their offsets.
    pub flaws: Vec<(u64, Flaw)>,
    /// The offset up to which broken lines are counted, so that lines which are read twice count once.
    counted_to: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    #[error("not a JSON object")]
    NotJson,
    #[error("a comma stands before a closing bracket, which JSON doesn't allow")]
    TrailingComma,
    #[error("a field is missing, or has a value that it can't have")]
    WrongField,
    #[error("not UTF-8 text")]
    NotUtf8,
    #[error("longer than {} MiB", MAX_RECORD >> 20)]
    TooLong,
    #[error("the file ends in the middle of a record")]
    CutOff,
    #[error("its role is neither the user's nor an assistant's")]
    UnknownRole,
    #[error("its words are in none of the usual fields, such as content or text")]
    NoContent,
    #[error("kept, but its time is ambiguous or unknown; write it like 2027-01-31 14:00")]
    UnknownTime,
}

impl Cursor {
    /// A cursor at the start of the same file.
    pub fn rewound(&self) -> Self {
        Self { modified: self.modified, ..Self::default() }
    }
}

impl ParserState {
    /// Past this many folders, the first and the latest are kept.
    const MAX_EARLIER_PLACES: usize = 64;

    pub fn change_folder(&mut self, folder: &str) {
        let left = std::mem::replace(&mut self.place, folder.to_owned());
        let has_spoken = self.given.is_some();
        if has_spoken && !left.is_empty() && !self.earlier_places.contains(&left) {
            if self.earlier_places.len() == Self::MAX_EARLIER_PLACES {
                self.earlier_places.remove(1);
            }
            self.earlier_places.push(left);
        }
    }

    /// Every folder that the conversation has been in, oldest first.
    pub fn folders(self) -> Vec<String> {
        self.earlier_places.into_iter().chain([self.place]).filter(|folder| !folder.is_empty()).collect()
    }

    pub fn learn_format(&mut self, other: &Self) {
        self.format = self.format.take().or_else(|| other.format.clone());
    }

    /// The format's name, once it is known.
    pub fn format(&self) -> Option<&str> {
        self.format.as_deref()
    }
}

impl Trouble {
    const FLAWS_NAMED: usize = 5;

    pub fn note(&mut self, offset: u64, flaw: Option<Flaw>) {
        if let Some(flaw) = flaw.filter(|_| offset >= self.counted_to) {
            self.counted_to = offset + 1;
            self.add(&Self { broken_lines: 1, flaws: vec![(offset, flaw)], ..Self::default() });
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.broken_lines += other.broken_lines;
        self.flaws.extend(&other.flaws);
        self.flaws.truncate(Self::FLAWS_NAMED);
    }

    pub fn is_none(&self) -> bool {
        self.failure.is_none() && self.flaws.is_empty()
    }
}
