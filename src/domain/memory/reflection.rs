//! The record of a reflection. It names turns, claims and actions by id, and holds none of their text.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Relation;
use crate::base::id::Id;
use crate::base::named::named_enum;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reflection {
    pub id: Id,
    pub time: Timestamp,
    /// The model or client that did it.
    pub by: String,
    /// The keys of the turns that it read.
    pub turns: Vec<Id>,
    /// The claims and actions that it made.
    pub records: Vec<Id>,
    pub rulings: Vec<Ruling>,
    /// How many notes were refused, for each reason.
    pub refused: BTreeMap<NoteFlaw, u32>,
}

/// How a model says that one claim bears on an earlier one. It outranks what their words suggest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub earlier: Id,
    pub later: Id,
    /// `None` if both are true.
    pub relation: Option<Relation>,
}

impl Ruling {
    pub fn new(earlier: Id, later: Id, relation: Relation) -> Self {
        Self { earlier, later, relation: Some(relation) }
    }
}

named_enum! {
    /// Why a note was refused.
    pub enum NoteFlaw {
        Malformed = "malformed",
        Uncited = "uncited",
        Pasted = "pasted",
        Unsupported = "unsupported",
        Invented = "invented",
        Reversed = "reversed",
        Widened = "widened",
        Overrides = "overrides",
        Secret = "secret",
    }
}

impl NoteFlaw {
    /// The reason, worded to follow "The note".
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Malformed => "was not in the form that was asked for",
            Self::Uncited => "quoted no words of the user's own",
            Self::Pasted => "quoted only a code block or a quotation",
            Self::Unsupported => "said more than the turns that it cited",
            Self::Invented => "added a number, a name in code, a command or an address",
            Self::Reversed => "said the opposite of the words that it cited",
            Self::Widened => "gave a wider permission than the user did",
            Self::Overrides => "went against what the user had asked for, edited or retired",
            Self::Secret => "held a secret",
        }
    }
}
