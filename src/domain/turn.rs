//! One thing that a person typed or an assistant answered.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::id::{Id, IdMap};
use crate::base::named::named_enum;
use crate::domain::project::Project;
use crate::domain::work::Step;
use crate::redact::Redacted;

named_enum! {
    pub enum Speaker {
        User = "user",
        Assistant = "assistant",
        /// A step in the record of work. It is stored and searched as a turn, but is no part of the talk.
        Tool = "tool",
    }
}

named_enum! {
    /// How far a user's turn can be taken as their own words about themselves.
    pub enum InputMode {
        Typed = "typed",
        /// The answer to a question that the assistant put in a form. The turn before it is the question.
        Picked = "picked",
        /// A program's prompt, or the reply to one.
        Scripted = "scripted",
        /// A prompt that was rewound, undone or edited away, or what came of it.
        Withdrawn = "withdrawn",
        /// Said in character, so true of that character's story only.
        RolePlay = "role-play",
    }
}

impl InputMode {
    /// Whether memories can come from such a turn. The others are only archived.
    pub fn counts(self) -> bool {
        !matches!(self, Self::Scripted | Self::Withdrawn)
    }
}

/// A transcript's notice that turns were taken back. They may have been read already, or not yet.
#[derive(Clone, Debug, PartialEq)]
pub enum Withdrawal {
    /// All turns of a conversation in this period were taken back. Times are in milliseconds.
    Period { session: String, period: RangeInclusive<i64> },
    /// A client's copy of an older turn, which memtail 0.1 took for a new one.
    Copy { session: String, key: Id, time: i64 },
    /// In a conversation that is saved as a whole, all turns in this period were taken back but the `kept` ones.
    AllBut { session: String, period: RangeInclusive<i64>, kept: IdMap<InputMode> },
}

/// Also the shape of a line of the archive and of `export --turns`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// The client's own id for it, where it has one.
    #[serde(rename = "turn")]
    pub name: String,
    pub session: String,
    pub project: Project,
    #[serde(rename = "role")]
    pub speaker: Speaker,
    pub time: Timestamp,
    pub text: Redacted,
    /// The format that it was read from, such as `claude-code`.
    pub client: String,
    pub manner: InputMode,
    /// The role (developer, support) that its conversation was held in.
    #[serde(rename = "work_role", default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// Unique across files, and the same in every copy of the turn, so that reading it twice is harmless.
    pub key: Id,
}

impl Turn {
    /// Whether it is a compaction summary. Like a title, that may restate anything that was said before it.
    pub fn sums_up(&self) -> bool {
        self.speaker == Speaker::Tool && matches!(Step::parse(&self.text), Some(Step::Compaction(_)))
    }

    /// The `client` of exchanges that programs record through the API.
    pub const API_CLIENT: &str = "api";

    /// Whether handoffs and searches include it by default. Scripted API turns are included, as programs record them to
    /// search.
    pub fn is_shown(&self) -> bool {
        self.manner.counts() || self.client == Self::API_CLIENT
    }
}
