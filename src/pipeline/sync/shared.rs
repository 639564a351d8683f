//! What a remote holds: one small JSON file for each record, named by its id.
//!
//! A file changes only in one direction: a claim that was sent without its text can get it, and a replay time can
//! become earlier. So two copies' additions give the same result in any order.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::git::{FileChanges, Files};
use crate::base::id::Id;
use crate::domain::memory::{Act, Author, Kind, Link, Scores, Source, State};
use crate::domain::privacy::Topic;
use crate::language::text;

const FORMAT: u32 = 1;
const MARKER: &str = "memtail.json";

#[derive(Debug, Serialize, Deserialize)]
struct Marker {
    format: u32,
    team: bool,
}

/// A project, in terms that hold on every machine.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SharedPlace {
    Everywhere,
    Repository(String),
    /// A folder that has no remote, with `~` for the home folder, or a `chat:` name.
    Named(String),
    /// On a team remote, its project if that has no remote.
    Team,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SharedClaim {
    pub id: Id,
    pub time: Timestamp,
    /// The name of the person who shared it.
    pub by: String,
    pub author: Author,
    pub place: SharedPlace,
    /// The first commit of the project's repository, which others may know under another address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_commit: Option<String>,
    pub act: Act,
    /// Whether it is another memory's new wording.
    pub rewords: bool,
    /// Whether a language model worded it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_model: bool,
    /// Empty where the claim is no memory, and only closes one.
    pub text: String,
    pub kind: Kind,
    pub tags: Vec<String>,
    pub scores: Scores,
    pub confidence: f32,
    pub role: Option<String>,
    pub source: Option<Source>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SharedAction {
    pub id: Id,
    pub time: Timestamp,
    pub by: String,
    pub author: Author,
    pub change: SharedChange,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SharedChange {
    Edit {
        memory: Id,
        wording: Option<Id>,
        kind: Option<Kind>,
        tags: Option<Vec<String>>,
        place: Option<SharedPlace>,
        role: Option<String>,
        state: Option<State>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_junk: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        confirms: Option<Id>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        answers: Vec<Id>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        undoes: Option<Id>,
    },
    EndProject(SharedPlace),
    ResumeProject(SharedPlace),
    Withdraw(Id),
    Reinstate(Id),
}

/// A claim or a topic that is to be erased everywhere.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forgotten {
    /// The claim's id, or that of the topic's tombstone.
    pub id: Id,
    pub time: Timestamp,
    pub by: String,
    pub topic: Option<Topic>,
    /// Whether it was erased in a purge of its project, which is never sent to a team remote.
    #[serde(default)]
    pub purged: bool,
    /// Whether it is a claim or action of a reflection that was undone, so that nothing else is erased with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
}

/// On a personal remote, a memory that none of the user's machines is to offer to a team.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Withheld {
    pub id: Id,
}

/// The replay time of a claim or action that was dated in the future. Each copy sets its own, and the earliest wins.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlayTime {
    pub id: Id,
    pub time: Timestamp,
}

pub trait SharedRecord: Serialize + DeserializeOwned {
    const FOLDER: &str;
    type Key: Ord;

    fn key(&self) -> Self::Key;

    fn name(&self) -> String;

    fn path(&self) -> String {
        Self::path_of(&self.name())
    }

    /// Spread over folders, so that a commit rewrites only small trees.
    fn path_of(name: &str) -> String {
        format!("{}/{}/{name}.json", Self::FOLDER, &name[..2])
    }
}

macro_rules! named_by_id {
    ($($record:ty: $folder:literal),+) => {
        $(impl SharedRecord for $record {
            const FOLDER: &str = $folder;
            type Key = Id;

            fn key(&self) -> Id {
                self.id
            }

            fn name(&self) -> String {
                self.id.to_string()
            }
        })+
    };
}

named_by_id!(SharedClaim: "claims", SharedAction: "actions", Forgotten: "forgotten", Withheld: "withheld", PlayTime: "times");

impl SharedRecord for Link {
    const FOLDER: &str = "links";
    type Key = (Id, Id);

    fn key(&self) -> (Id, Id) {
        (self.earlier, self.later)
    }

    fn name(&self) -> String {
        format!("{}-{}", self.earlier, self.later)
    }
}

#[derive(Debug, Default)]
pub struct Shared {
    pub claims: BTreeMap<Id, SharedClaim>,
    pub links: BTreeMap<(Id, Id), Link>,
    pub actions: BTreeMap<Id, SharedAction>,
    pub forgotten: BTreeMap<Id, Forgotten>,
    pub withheld: BTreeMap<Id, Withheld>,
    pub times: BTreeMap<Id, PlayTime>,
    /// How many files are too large, malformed, or under another record's name.
    pub unreadable: u64,
}

impl Shared {
    /// Refuses a remote of the other kind, which is what keeps personal memories off a team's.
    pub fn read(files: &Files, team: bool) -> Result<Self> {
        if !files.is_empty() {
            let marker = files.get(MARKER).and_then(|bytes| serde_json::from_slice::<Marker>(bytes).ok());
            let marker = marker.context("its `memtail` branch holds something else")?;
            ensure!(marker.format <= FORMAT, "it was written by a newer memtail; upgrade this one");
            ensure!(
                marker.team == team,
                "it is a {} remote; use another repository",
                if team { "personal" } else { "team" }
            );
        }
        let mut unreadable = 0;
        let (claims, links) = (records(files, &mut unreadable), records(files, &mut unreadable));
        let (actions, forgotten) = (records(files, &mut unreadable), records(files, &mut unreadable));
        let (withheld, times) = (records(files, &mut unreadable), records(files, &mut unreadable));
        Ok(Self { claims, links, actions, forgotten, withheld, times, unreadable })
    }
}

fn records<R: SharedRecord>(files: &Files, unreadable: &mut u64) -> BTreeMap<R::Key, R> {
    let read = |(path, bytes): (&String, &Vec<u8>)| {
        let record = serde_json::from_slice::<R>(bytes).ok().filter(|record| record.path() == *path);
        *unreadable += u64::from(record.is_none());
        record.map(|record| (record.key(), record))
    };
    files.iter().filter(|(path, _)| path.split('/').next() == Some(R::FOLDER)).filter_map(read).collect()
}

pub fn add(changes: &mut FileChanges, record: &impl SharedRecord) -> Result<()> {
    changes.insert(record.path(), Some(line(record)?));
    Ok(())
}

pub fn add_marker(changes: &mut FileChanges, team: bool) -> Result<()> {
    changes.insert(MARKER.to_owned(), Some(line(&Marker { format: FORMAT, team })?));
    Ok(())
}

fn line(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = Vec::new();
    jsonl::write(&mut line, value)?;
    Ok(line)
}

/// Why a record was not taken in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Rejection {
    #[error("malformed or too large")]
    Malformed,
    #[error("holding a secret, or too long")]
    Text,
    #[error("from another repository")]
    OtherProject,
    #[error("for a project that can't be noted here now")]
    Unplaced,
}

/// The author that a record's `by` stands for. Anyone who can push can write anything there.
pub fn teammate(name: &str) -> Author {
    let plain = name.replace(|character: char| !(character.is_alphanumeric() || ".-'".contains(character)), " ");
    Author::Teammate(
        Some(text::excerpt(&plain, 40)).filter(|name| !name.is_empty()).unwrap_or_else(|| "a teammate".to_owned()),
    )
}
