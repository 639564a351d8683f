//! One thing that a person typed or an assistant answered.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::id::Id;
use crate::base::named::named_enum;
use crate::domain::project::Project;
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
        /// Sent through a client's non-interactive mode: by a script, or a person behind a wrapper.
        Scripted = "scripted",
        /// Said in character, so true of that character's story only.
        RolePlay = "role-play",
    }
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
