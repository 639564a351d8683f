//! Memories, and the records that they are worked out from.
//!
//! Nothing stores a memory. The store keeps [`Claim`]s (what was said), [`Link`]s (how two claims bear
//! on each other) and [`Action`]s (what the user did), and the [`Ledger`] plays them in the order in
//! which they happened. So the order of reading can't matter, and a rebuild can't lose an edit.

pub mod digest;
mod due;
mod ledger;
mod policy;
mod record;
mod reflection;
pub mod timeline;
pub mod told;

use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

pub use self::ledger::{Entry, Ledger, RecordSource};
pub use self::policy::{Policy, Shortfall};
pub use self::record::{Act, Action, Change, Claim, Link, Origin, Patch, Reach, Records, Relation};
pub use self::reflection::{NoteFlaw, Reflection, Ruling};
use crate::base::id::Id;
use crate::base::named::named_enum;
use crate::domain::project::Project;
use crate::language::text;
use crate::redact::Redacted;

/// The tag of a memory about someone's health, family, money or the like.
pub const PERSONAL: &str = "personal";

/// One self-contained sentence in the user's language.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// The id of its first claim.
    pub id: Id,
    pub text: Redacted,
    pub kind: Kind,
    /// `None` for what is true of the person everywhere.
    pub project: Option<Project>,
    pub state: State,
    pub scores: Scores,
    pub confidence: f32,
    /// Whether the user has said that it is right, after which no guess changes it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confirmed: bool,
    pub tags: Vec<String>,
    pub role: Option<String>,
    pub author: Author,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
    /// A todo's due date, or the last day of the "tomorrow" or "this week" that another memory speaks of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Date>,
    pub superseded_by: Option<Id>,
    pub sources: Vec<Source>,
}

impl Memory {
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own.eq_ignore_ascii_case(tag))
    }

    /// In how many conversations it was said. One that was added by hand counts as said once.
    pub fn times_said(&self) -> usize {
        self.sources.iter().map(|source| &source.session).collect::<BTreeSet<_>>().len().max(1)
    }

    /// The id under which the memory is recorded as shown to the user. It changes when the memory becomes global.
    pub fn announcement(&self) -> Id {
        self.id.salted_hash(&[u8::from(self.project.is_none())])
    }

    /// The memory on one line for a model, with the id that commands and tools take.
    pub fn headline(&self) -> String {
        let state = if self.state == State::Active { String::new() } else { format!(", {}", self.state) };
        let author = if self.author == Author::User { String::new() } else { format!(", noted by {}", self.author) };
        format!("{} [id {}, {}, {}{state}{author}]", self.text, self.id.short(), self.kind, text::day(self.last_seen))
    }
}

named_enum! {
    pub enum Kind {
        Fact = "fact",
        Preference = "preference",
        Rule = "rule",
        Decision = "decision",
        Progress = "progress",
        Todo = "todo",
    }
}

impl Kind {
    /// Whether memories of this kind hold until they are replaced. Todos and progress end by themselves.
    pub fn lasts(self) -> bool {
        !matches!(self, Self::Progress | Self::Todo)
    }
}

named_enum! {
    pub enum State {
        Active = "active",
        /// Kept, but too unsure to tell a conversation.
        Candidate = "candidate",
        Superseded = "superseded",
        Done = "done",
        Archived = "archived",
        /// It should never have been kept, and counts as never said.
        Dropped = "dropped",
    }
}

impl State {
    /// Whether later statements can still repeat, replace or close it.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Active | Self::Candidate)
    }

    /// Whether memories in this state are left out of the Markdown files.
    pub fn is_put_away(self) -> bool {
        matches!(self, Self::Archived | Self::Dropped)
    }
}

/// Each from 0 to 10.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub long_term: u8,
    pub importance: u8,
    pub usability: u8,
}

impl Scores {
    pub const FULL: Self = Self { long_term: 10, importance: 10, usability: 10 };

    pub fn sum(self) -> u8 {
        self.long_term.saturating_add(self.importance).saturating_add(self.usability)
    }
}

/// Written as `user`, `assistant`, or a teammate's name after `@`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Author {
    #[default]
    User,
    /// A model asked for it to be remembered. It never replaces what a person said.
    Assistant,
    Teammate(String),
}

impl fmt::Display for Author {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::User => out.write_str("user"),
            Self::Assistant => out.write_str("assistant"),
            Self::Teammate(name) => write!(out, "@{name}"),
        }
    }
}

impl From<Author> for String {
    fn from(author: Author) -> Self {
        author.to_string()
    }
}

impl TryFrom<String> for Author {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match (name.as_str(), name.strip_prefix('@')) {
            ("user", _) => Ok(Self::User),
            ("assistant", _) => Ok(Self::Assistant),
            (_, Some(teammate)) => Ok(Self::Teammate(teammate.to_owned())),
            _ => Err(format!("{name:?} is not user, assistant or @NAME")),
        }
    }
}

/// The turn in which something was said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub session: String,
    pub turn: String,
    pub time: Timestamp,
    /// The turn's key.
    pub key: Id,
}

impl Source {
    /// The prefix of `session` for a rule imported from an instruction file. `turn` is then the line number.
    pub const FILE: &str = "file:";

    pub fn file(&self) -> Option<&str> {
        self.session.strip_prefix(Self::FILE)
    }
}
