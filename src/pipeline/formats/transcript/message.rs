//! The messages and titles that reading a transcript yields.

use std::ops::RangeInclusive;

use jiff::Timestamp;

use crate::base::id::Id;
use crate::domain::project::place::Place;
use crate::domain::turn::{InputMode, Speaker};

/// A turn as its source has it: not redacted yet, and with its project still to be resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub key: Id,
    pub name: String,
    pub session: String,
    pub place: Place,
    pub client: String,
    pub speaker: Speaker,
    pub manner: InputMode,
    pub role: Option<String>,
    pub time: Timestamp,
    /// For a prompt with no exact time, when it may have been typed.
    pub period: Option<RangeInclusive<Timestamp>>,
    pub text: String,
}

/// A client's own name for a conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct Title {
    pub session: String,
    pub place: Place,
    pub text: String,
}
