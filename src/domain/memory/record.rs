//! The stored records: claims, the links between them, and the user's actions.

use std::collections::HashSet;
use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Author, Kind, Scores, Source, State};
use crate::base::id::{Id, IdMap};
use crate::base::named::named_enum;
use crate::domain::project::Project;
use crate::redact::Redacted;

/// All that memories are worked out from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Records {
    pub claims: Vec<Claim>,
    pub links: Vec<Link>,
    pub actions: Vec<Action>,
    /// The claims and actions that were found to be dated in the future, with the times to play them at.
    #[serde(default)]
    pub redated: IdMap<Timestamp>,
}

impl Records {
    pub fn claims(&self) -> impl DoubleEndedIterator<Item = &Claim> + Clone {
        self.claims.iter()
    }

    pub fn extend(&mut self, more: Self) {
        self.claims.extend(more.claims);
        self.links.extend(more.links);
        self.actions.extend(more.actions);
        self.redated.extend(more.redated);
    }

    /// Removes the links of claims that a teammate forgot. Other copies have erased those claims, so here they must
    /// affect only their own memory. Links from after the user restored that memory stay.
    pub fn unlink_retired_claims(&mut self) {
        let retired: HashSet<Id> = self.actions.iter().filter_map(Action::retired_claim).collect();
        if retired.is_empty() {
            return;
        }
        let times: IdMap<Timestamp> = self.claims().map(|claim| (claim.id, claim.time)).collect();
        let revival = |action: &Action| match &action.change {
            Change::Edit { memory, patch } if patch.state == Some(State::Active) => Some((*memory, action.time)),
            _ => None,
        };
        let mut actions: Vec<&Action> = self.actions.iter().collect();
        actions.sort_by_key(|action| (action.time, action.id));
        let mut revived: IdMap<Timestamp> = IdMap::default();
        for action in actions {
            if let Some(claim) = action.retired_claim() {
                revived.remove(&claim);
            }
            revived.extend(revival(action));
        }
        self.links.retain(|link| match (retired.contains(&link.earlier), retired.contains(&link.later)) {
            (true, false) => revived.get(&link.earlier).is_some_and(|since| times.get(&link.later) > Some(since)),
            (earlier, later) => earlier == later,
        });
    }
}

/// One statement, as it was judged. Saying the same thing twice makes two claims and one memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// Follows from the source turn's key and the quoted words, so it survives a rebuild.
    pub id: Id,
    /// When it was said, not when it was read.
    pub time: Timestamp,
    pub act: Act,
    pub text: Redacted,
    /// The user's own words in the source turn, where `text` differs from them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<Redacted>,
    pub kind: Kind,
    /// `None` for what is true of the person everywhere.
    pub project: Option<Project>,
    /// Where a global claim was said, which decides whether it may leave the machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub said_in: Option<Project>,
    pub tags: Vec<String>,
    pub scores: Scores,
    /// How likely it is to be worth remembering. See [`Claim::SURE`] and [`Claim::DOUBTFUL`].
    pub confidence: f32,
    pub role: Option<String>,
    pub author: Author,
    pub origin: Origin,
    pub source: Option<Source>,
}

impl Claim {
    /// From this confidence on, a claim that scores well enough is told to conversations.
    pub const SURE: f32 = 0.5;
    /// From this confidence on, a claim is kept as a candidate. Below it, the claim can only affect other memories.
    pub const DOUBTFUL: f32 = 0.25;

    /// Makes the claim global, and keeps its project in `said_in`.
    pub fn make_global(&mut self) {
        self.said_in = self.project.take().or(self.said_in.take());
    }

    /// What the user said, as it stands in the source turn.
    pub fn own_words(&self) -> &str {
        self.quote.as_ref().unwrap_or(&self.text)
    }

    /// An edit's wording counts only through its action.
    pub fn is_played(&self) -> bool {
        self.origin != Origin::Edit
    }

    /// Whether a reflection wrote it.
    pub fn is_note(&self) -> bool {
        self.origin == Origin::Model
    }

    /// Whether the user asked outright to have it remembered or forgotten.
    pub fn is_requested(&self) -> bool {
        self.confidence >= 1.0
    }

    /// Whether it is only the judge's reading of ordinary talk.
    pub fn is_guess(&self) -> bool {
        !self.is_note() && !self.is_requested()
    }

    /// The sort key for replaying. Within a turn notes come last, since they reword the other claims.
    pub fn play_order(&self) -> (Timestamp, bool, Id) {
        (self.time, self.is_note(), self.id)
    }

    /// For claims of one turn: whether either's quote contains the other's.
    pub fn shares_words(&self, other: &Self) -> bool {
        self.own_words().contains(other.own_words()) || other.own_words().contains(self.own_words())
    }

    /// The byte range of its quote in the text of its turn.
    pub fn place_in(&self, turn: &str) -> Option<Range<usize>> {
        turn.find(self.own_words()).map(|start| start..start + self.own_words().len())
    }

    pub fn id_of(turn: Id, quote: &str) -> Id {
        Id::of([&turn.0.to_le_bytes(), quote.as_bytes()])
    }
}

named_enum! {
    /// What a statement does.
    pub enum Act {
        State = "state",
        /// Withdraws something and puts nothing in its place. It becomes no memory, unless it replaces one.
        Retract = "retract",
        /// Reports a small task as finished. It can close a todo, and becomes no memory, unless it replaces one.
        Finish = "finish",
    }
}

named_enum! {
    /// Where a claim came from.
    pub enum Origin {
        /// The local judge found it in a turn.
        Judge = "judge",
        /// A reflection wrote it, citing a turn.
        Model = "model",
        /// It was added with `remember`, or written into a Markdown file.
        Direct = "direct",
        /// It is a memory's new wording, which [`Patch::wording`] points to.
        Edit = "edit",
        /// It came from another machine.
        Synced = "synced",
    }
}

/// How a later claim bears on an earlier one. Claims that are both true have no link.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub earlier: Id,
    pub later: Id,
    pub relation: Relation,
    /// The chance that it holds. It picks the memory that was meant, where several would fit.
    pub strength: f32,
}

impl Link {
    /// A claim closes every memory that it is linked to this strongly, and of the others only the best match.
    pub const CERTAIN: f32 = 0.95;
}

named_enum! {
    pub enum Relation {
        Repeats = "repeats",
        Replaces = "replaces",
        Retracts = "retracts",
        Completes = "completes",
        /// It may change the earlier, but that is not sure enough to close it. They are told together.
        Amends = "amends",
    }
}

/// Something that was done to memories on purpose. Actions are never derived, so every rebuild replays them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub id: Id,
    pub time: Timestamp,
    pub author: Author,
    pub change: Change,
}

impl Action {
    /// The action by which a reflection marks a memory as junk. The memory stays a candidate, and closes no other.
    pub fn dropping(memory: Id, id: Id, time: Timestamp) -> Self {
        let patch = Patch { state: Some(State::Candidate), is_junk: true, ..Patch::default() };
        Self { id, time, author: Author::Assistant, change: Change::Edit { memory, patch } }
    }

    /// The id of the action that archives a claim of the user's own because a teammate forgot it.
    pub fn retiring(claim: Id) -> Id {
        Id::of(["retired", &claim.to_string()])
    }

    /// Leaves out the edits that were undone, and those that undid them.
    pub fn in_force<'a>(actions: impl IntoIterator<Item = &'a Self>) -> Vec<&'a Self> {
        let undoes = |action: &'a Self| match &action.change {
            Change::Edit { memory, patch } => Some((patch.undoes?, Some(*memory), &action.author)),
            _ => None,
        };
        let mut actions = Vec::from_iter(actions);
        let undone: HashSet<_> = actions.iter().copied().filter_map(undoes).collect();
        actions.retain(|it| undoes(it).is_none() && !undone.contains(&(it.id, it.change.memory(), &it.author)));
        actions
    }

    pub fn retired_claim(&self) -> Option<Id> {
        self.change
            .memory()
            .filter(|&claim| matches!(self.author, Author::Teammate(_)) && self.id == Self::retiring(claim))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// `memory` is the id of any of its claims.
    Edit {
        memory: Id,
        patch: Patch,
    },
    EndProject(Project),
    ResumeProject(Project),
    /// The turn of a claim was rewound, so the claim counts on no copy, unless someone has acted on it.
    Withdraw(Id),
    Reinstate(Id),
}

impl Change {
    pub fn memory(&self) -> Option<Id> {
        match self {
            Self::Edit { memory, .. } => Some(*memory),
            _ => None,
        }
    }

    /// The claim that it withdraws or reinstates.
    pub fn rewound_claim(&self) -> Option<Id> {
        match self {
            Self::Withdraw(claim) | Self::Reinstate(claim) => Some(*claim),
            _ => None,
        }
    }

    /// The claims that it drops or confirms.
    pub fn reviewed_claims(&self) -> Vec<Id> {
        let Self::Edit { memory, patch } = self else { return Vec::new() };
        let dropped = patch.answers.iter().filter(|_| patch.state == Some(State::Dropped));
        let is_review = patch.state == Some(State::Dropped) || patch.confirms.is_some();
        dropped.chain(&patch.confirms).chain(is_review.then_some(memory)).copied().collect()
    }

    pub fn project(&self) -> Option<&Project> {
        match self {
            Self::EndProject(project) | Self::ResumeProject(project) => Some(project),
            _ => None,
        }
    }
}

/// The fields to change. Those left out stay as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Patch {
    /// A claim of [`Origin::Edit`] that holds the new text, so that later statements are compared with it.
    pub wording: Option<Id>,
    pub kind: Option<Kind>,
    pub tags: Option<Vec<String>>,
    pub reach: Option<Reach>,
    /// An empty name takes the role away.
    pub role: Option<String>,
    pub state: Option<State>,
    /// Whether a reflection set the state. In a teammate's copy, `author` no longer shows that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_junk: bool,
    /// The claim whose text is confirmed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirms: Option<Id>,
    /// What the edit settles: a conflict's claims and actions, a review question, or each claim that it drops.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<Id>,
    /// An edit of this memory, by the same author, that no longer counts. One that a remote has can't be deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoes: Option<Id>,
}

/// Where a memory holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    Everywhere,
    Project(Project),
}

impl Reach {
    pub fn into_project(self) -> Option<Project> {
        match self {
            Self::Everywhere => None,
            Self::Project(project) => Some(project),
        }
    }
}
