//! What has been forgotten, in a form that holds none of its text.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::topic::{Letters, Topic};
use crate::base::id::Id;
use crate::domain::memory::{Action, Change, Claim};
use crate::domain::project::Project;
use crate::domain::turn::Turn;
use crate::language::text;
use crate::redact::{KnownSecret, Redacted};

/// What stands where a forgotten sentence was.
pub const BLANK: &str = "[forgotten]";

/// One act of forgetting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tombstone {
    /// Also the salt of its sentences' hashes.
    pub id: Id,
    /// A topic or a purge reaches only what was said until then: the user can always say it again.
    pub time: Timestamp,
    pub claims: BTreeSet<Id>,
    /// By turn key, the length and hash of each sentence to blank.
    sentences: BTreeMap<Id, Vec<(usize, Id)>>,
    /// The conversations of those turns, whose titles may give the sentences away.
    sessions: BTreeSet<Id>,
    pub topic: Option<Topic>,
    /// The project that the topic is forgotten in. With no topic, all of this project is purged.
    pub project: Option<Project>,
    /// Keeps closed what the forgotten claims had replaced or completed.
    pub actions: Vec<Action>,
    /// Whether its claims went in a purge on another of the user's machines.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub purged_elsewhere: bool,
    /// Masked wherever and whenever they stand.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<KnownSecret>,
}

impl Tombstone {
    pub fn new(time: Timestamp) -> Self {
        let (claims, sentences, sessions, topic, project, actions, purged_elsewhere, secrets) = Default::default();
        Self { id: Id::random(), time, claims, sentences, sessions, topic, project, actions, purged_elsewhere, secrets }
    }

    pub fn add_sentence(&mut self, turn: &Turn, sentence: &str) {
        // The transcript has no blanks, so only the words between them can be found there again.
        let parts = sentence.split(BLANK).map(str::trim).filter(|part| !part.is_empty());
        self.sentences
            .entry(turn.key)
            .or_default()
            .extend(parts.map(|part| (part.len(), self.id.salting(part.as_bytes()))));
        self.sessions.insert(Id::of([&turn.session]));
    }

    pub fn is_purge(&self) -> bool {
        self.topic.is_none() && self.project.is_some()
    }

    fn reaches(&self, project: Option<&Project>, time: Timestamp) -> bool {
        time <= self.time && self.project.as_ref().is_none_or(|ours| project.is_some_and(|its| ours.holds(its)))
    }

    fn purges(&self, project: Option<&Project>, time: Timestamp) -> bool {
        self.is_purge() && self.reaches(project, time)
    }

    /// Found by hash and not by offset, so that it doesn't matter what else has been blanked or redacted.
    fn find_sentences(&self, turn: &Turn) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for &(length, hash) in &self.sentences[&turn.key] {
            let (windows, before) = (turn.text.as_bytes().windows(length).enumerate(), found.len());
            let same = windows.filter(|(_, window)| self.id.salting(window) == hash);
            found.extend(same.map(|(start, _)| start..start + length).filter(|range| stands_alone(&turn.text, range)));
            // The turn reads differently now, say because redaction has changed. Nothing of it is safe to keep.
            if found.len() == before && !turn.text.contains(BLANK) {
                found.push(0..turn.text.len());
            }
        }
        found
    }
}

/// Whether a part of a text is no mere piece of a word or clause, as "ok" is in "look" and in "is it ok to".
pub fn stands_alone(text: &str, part: &Range<usize>) -> bool {
    let (Some(before), Some(after)) = (text.get(..part.start), text.get(part.end..)) else { return false };
    let runs_on = text[..part.end].ends_with(char::is_alphanumeric)
        && after.trim_start_matches(' ').starts_with(char::is_alphanumeric);
    !runs_on && !before.trim_end_matches(' ').ends_with(char::is_alphanumeric)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Tombstone>", into = "Vec<Tombstone>")]
pub struct Tombstones {
    all: Vec<Tombstone>,
    claims: HashSet<Id>,
    by_turn: HashMap<Id, Vec<usize>>,
}

impl From<Vec<Tombstone>> for Tombstones {
    fn from(all: Vec<Tombstone>) -> Self {
        let mut tombstones = Self::default();
        all.into_iter().for_each(|tombstone| tombstones.add(tombstone));
        tombstones
    }
}

impl From<Tombstones> for Vec<Tombstone> {
    fn from(tombstones: Tombstones) -> Self {
        tombstones.all
    }
}

impl Tombstones {
    pub fn add(&mut self, tombstone: Tombstone) {
        if self.all.iter().all(|known| known.id != tombstone.id) {
            self.claims.extend(&tombstone.claims);
            tombstone.sentences.keys().for_each(|&turn| self.by_turn.entry(turn).or_default().push(self.all.len()));
            self.all.push(tombstone);
        }
    }

    pub fn all(&self) -> &[Tombstone] {
        &self.all
    }

    pub fn claims(&self) -> &HashSet<Id> {
        &self.claims
    }

    pub fn names_turn(&self, key: Id) -> bool {
        self.by_turn.contains_key(&key)
    }

    pub fn secrets(&self) -> impl Iterator<Item = KnownSecret> {
        self.all.iter().flat_map(|tombstone| &tombstone.secrets).copied()
    }

    /// What may be kept of a turn, or `None` if it was purged.
    pub fn blank(&self, mut turn: Turn) -> Option<Turn> {
        if self.purges(&turn) {
            return None;
        }
        let sentences = self.sentences_in(&turn);
        if !sentences.is_empty() {
            turn.text = turn.text.blanked(&sentences, BLANK);
        }
        Some(turn)
    }

    pub fn purges(&self, turn: &Turn) -> bool {
        self.is_purged(Some(&turn.project), turn.time)
    }

    /// The parts of a turn that are forgotten, in order.
    pub fn sentences_in(&self, turn: &Turn) -> Vec<Range<usize>> {
        let mut found =
            text::sentences_around(&turn.text, self.find_topics(&turn.text, Some(&turn.project), turn.time));
        let naming_it = self.by_turn.get(&turn.key).into_iter().flatten();
        found.extend(naming_it.flat_map(|&place| self.all[place].find_sentences(turn)));
        text::merged(found)
    }

    pub fn covers(&self, claim: &Claim) -> bool {
        let (project, time) = (claim.project.as_ref(), claim.time);
        let mut words =
            claim.quote.iter().chain([&claim.text]).map(|text| &**text).chain(claim.tags.iter().map(String::as_str));
        self.claims.contains(&claim.id) || words.any(|text| self.covers_text(text, project, time))
    }

    pub fn covers_action(&self, action: &Action) -> bool {
        let Change::Edit { memory, patch } = &action.change else { return false };
        let mut tags = patch.tags.iter().flatten();
        patch.wording.iter().chain([memory]).any(|claim| self.claims.contains(claim))
            || tags.any(|tag| self.mention(tag, None, action.time))
    }

    /// A title has no time, and comes back with every reading of its transcript.
    pub fn covers_title(&self, session: &str, title: &Redacted) -> bool {
        let session = Id::of([session]);
        self.all.iter().any(|tombstone| {
            tombstone.sessions.contains(&session) || tombstone.topic.is_some_and(|topic| topic.is_in(title))
        })
    }

    /// Whether a text from there and then has been purged, or holds a forgotten topic.
    pub fn covers_text(&self, text: &str, project: Option<&Project>, time: Timestamp) -> bool {
        self.is_purged(project, time) || self.mention(text, project, time)
    }

    pub fn is_purged(&self, project: Option<&Project>, time: Timestamp) -> bool {
        self.all.iter().any(|tombstone| tombstone.purges(project, time))
    }

    /// Whether a text from there and then holds a forgotten topic.
    pub fn mention(&self, text: &str, project: Option<&Project>, time: Timestamp) -> bool {
        !self.find_topics(text, project, time).is_empty()
    }

    fn find_topics(&self, text: &str, project: Option<&Project>, time: Timestamp) -> Vec<Range<usize>> {
        let reaching =
            self.all.iter().filter(|tombstone| tombstone.topic.is_some() && tombstone.reaches(project, time));
        let mut letters = None;
        let topics = reaching.filter_map(|tombstone| tombstone.topic);
        topics.flat_map(|topic| topic.find_in(letters.get_or_insert_with(|| Letters::of(text)))).collect()
    }
}
