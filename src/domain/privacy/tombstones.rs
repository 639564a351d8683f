//! What has been forgotten, in a form that holds none of its text.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::topic::{Letters, Topic};
use crate::base::id::Id;
use crate::base::key::{Keyed, Keying};
use crate::domain::memory::{Action, Change, Claim};
use crate::domain::project::Project;
use crate::domain::turn::Turn;
use crate::language::text;
use crate::redact::{FlaggedSecret, Redacted};

/// The text that replaces a forgotten sentence.
pub const BLANK: &str = "[forgotten]";

/// How much time around the present a tombstone that is dated in the future leaves alone.
const SPARED: SignedDuration = SignedDuration::from_hours(24);

/// One act of forgetting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tombstone {
    /// Also the salt of its sentences' hashes.
    pub id: Id,
    #[serde(default)]
    keying: Keying,
    /// A topic or a purge covers only what was said until this time, so the user can say it again.
    pub time: Timestamp,
    /// Periods before `time` that the clock has shown since it was set back. Turns dated in them are newer, and stay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    spared: Vec<Range<Timestamp>>,
    /// The claims to erase. Undoing a reflection also names its actions, and the reflection itself.
    pub claims: BTreeSet<Id>,
    /// The keys of the stored turns that its topic or purge covered. They stay covered under any date or project.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub turns: BTreeSet<Id>,
    /// By turn key, the length and hash of each sentence to blank.
    sentences: BTreeMap<Id, Vec<(usize, Id)>>,
    /// The conversations of those turns, whose titles may give the sentences away.
    sessions: BTreeSet<Id>,
    /// Hashes of the rare terms of its memories, which no summary of those conversations may hold.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    terms: BTreeSet<Id>,
    pub topic: Option<Topic>,
    /// The project that the topic is forgotten in. With no topic, all of this project is purged.
    pub project: Option<Project>,
    /// Actions that keep closed the memories which the forgotten claims had replaced or completed.
    pub actions: Vec<Action>,
    /// Whether its claims were erased by a purge on another of the user's machines.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub purged_elsewhere: bool,
    /// Whether it only clears the main store of a project that has moved to its own. It is not synced.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_move: bool,
    /// Whether it undoes a reflection. On every copy, only the records that it names are then erased.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_undo: bool,
    /// Secrets to mask in all text, of any date. Only store format 1 wrote any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<FlaggedSecret>,
}

impl Tombstone {
    pub fn new(time: Timestamp) -> Self {
        Self { id: Id::random(), keying: Keying::random(), time, ..Self::default() }
    }

    /// A tombstone that undoes these claims and actions of a reflection.
    pub fn undoing(claims: BTreeSet<Id>, now: Timestamp) -> Self {
        Self { claims, is_undo: true, ..Self::new(now) }
    }

    /// A tombstone that covers everything up to `latest`, the store's latest date, in case the clock is behind.
    pub fn reaching(latest: Timestamp, now: Timestamp) -> Self {
        Self {
            spared: Vec::from_iter((latest > now).then(|| now..latest.min(now + SPARED))),
            ..Self::new(latest.max(now))
        }
    }

    pub fn add_term(&mut self, term: &str) {
        self.terms.insert(self.hash(term.as_bytes()));
    }

    pub fn add_sentence(&mut self, turn: &Turn, sentence: &str) {
        // The transcript has no blanks, so only the words between them can be found there again.
        let parts = sentence.split(BLANK).map(str::trim).filter(|part| !part.is_empty());
        let hashed: Vec<_> = parts.map(|part| (part.len(), self.hash(part.as_bytes()))).collect();
        self.sentences.entry(turn.key).or_default().extend(hashed);
        self.sessions.insert(Id::of([&turn.session]));
    }

    pub fn is_purge(&self) -> bool {
        self.topic.is_none() && self.project.is_some()
    }

    /// Whether it comes from the purge of a project, here or on another machine.
    pub fn is_of_a_purge(&self) -> bool {
        self.is_purge() || self.purged_elsewhere
    }

    /// Whether it bears on a project, or on one in a folder above or below.
    pub fn overlaps(&self, project: &Project) -> bool {
        self.project.as_ref().is_none_or(|ours| ours.holds(project) || project.holds(ours))
    }

    /// Whether its topic's key is lost, so that it can't recognise the topic in new turns.
    pub fn lacks_key(&self) -> bool {
        self.topic.is_some_and(|topic| topic.lacks_key())
    }

    /// The keys of the turns that it changes or deletes, of those that were stored when it was made.
    pub fn named_turns(&self) -> impl Iterator<Item = Id> {
        self.sentences.keys().chain(&self.turns).copied()
    }

    fn hash(&self, bytes: &[u8]) -> Id {
        self.keying.hash(self.id, bytes)
    }

    fn covers_time(&self, time: Timestamp) -> bool {
        time <= self.time && self.spared.iter().all(|spared| time <= spared.start || time > spared.end)
    }

    /// Whether it is dated after `now`, and would erase what is said in the next hours.
    fn reaches_the_present(&self, now: Timestamp) -> bool {
        let soon = self.time.min(now + SPARED / 2);
        self.time > now && !self.spared.iter().any(|spared| spared.start <= now && spared.end >= soon)
    }

    fn spare_the_present(&mut self, now: Timestamp) {
        let end = self.time.min(now + SPARED);
        match self.spared.iter_mut().filter(|spared| spared.start <= now).max_by_key(|spared| spared.start) {
            Some(spared) => spared.end = end,
            // Nobody knows when the clock was set back, so this also spares what was said shortly before.
            None => self.spared.push(now - SPARED.min(self.time.duration_since(now))..end),
        }
    }

    fn reaches(&self, project: Option<&Project>, time: Timestamp) -> bool {
        self.covers_time(time) && self.project.as_ref().is_none_or(|ours| project.is_some_and(|its| ours.holds(its)))
    }

    fn purges(&self, project: Option<&Project>, time: Timestamp) -> bool {
        self.is_purge() && self.reaches(project, time)
    }

    /// Found by hash and not by offset, so that it doesn't matter what else has been blanked or redacted.
    fn find_sentences(&self, turn: &Turn) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        // Without the key nobody can tell which sentence it was.
        if self.lacks_key() && !turn.text.contains(BLANK) {
            found.push(0..turn.text.len());
        }
        for &(length, hash) in self.sentences.get(&turn.key).into_iter().flatten() {
            let (windows, before) = (turn.text.as_bytes().windows(length).enumerate(), found.len());
            let same = windows.filter(|(_, window)| self.hash(window) == hash);
            found.extend(same.map(|(start, _)| start..start + length).filter(|range| stands_alone(&turn.text, range)));
            // The turn reads differently now, say because redaction has changed. Nothing of it is safe to keep.
            if found.len() == before && !turn.text.contains(BLANK) {
                found.push(0..turn.text.len());
            }
        }
        found
    }
}

impl Keyed for Tombstone {
    fn keyings(&mut self) -> Vec<(Id, &mut Keying)> {
        self.topic.iter_mut().map(Topic::keying).chain([(self.id, &mut self.keying)]).collect()
    }
}

/// Whether `part` is a whole phrase, not a piece of a word or clause as "ok" is in "look" and in "is it ok to".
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

impl Keyed for Tombstones {
    fn keyings(&mut self) -> Vec<(Id, &mut Keying)> {
        self.all.iter_mut().flat_map(Tombstone::keyings).collect()
    }
}

impl Tombstones {
    /// If the tombstone is already known, only its missing keys are taken.
    pub fn add(&mut self, mut tombstone: Tombstone) {
        if let Some(known) = self.all.iter_mut().find(|known| known.id == tombstone.id) {
            let keys: HashMap<_, _> = tombstone.take_keys().into_iter().collect();
            return known.put_keys(|salt| keys.get(&salt).copied());
        }
        self.claims.extend(&tombstone.claims);
        tombstone.named_turns().for_each(|turn| self.by_turn.entry(turn).or_default().push(self.all.len()));
        self.all.push(tombstone);
    }

    /// Whether a tombstone is dated in the future, and would erase what is said now. A clock was wrong then, or is now.
    pub fn reach_the_present(&self, now: Timestamp) -> bool {
        self.all.iter().any(|tombstone| tombstone.reaches_the_present(now))
    }

    pub fn spare_the_present(&mut self, now: Timestamp) {
        let ahead = self.all.iter_mut().filter(|tombstone| tombstone.reaches_the_present(now));
        ahead.for_each(|tombstone| tombstone.spare_the_present(now));
    }

    /// Empties the chosen tombstones. They keep their ids and times, so that no backup or remote brings them back.
    pub fn lift(&mut self, is_lifted: impl Fn(&Tombstone) -> bool) {
        let emptied = |old: Tombstone| {
            if is_lifted(&old) { Tombstone { id: old.id, time: old.time, ..Tombstone::default() } } else { old }
        };
        *self = std::mem::take(&mut self.all).into_iter().map(emptied).collect::<Vec<_>>().into();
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

    /// Whether a sentence of this conversation was forgotten.
    pub fn names_session(&self, session: &str) -> bool {
        let session = Id::of([session]);
        self.all.iter().any(|tombstone| tombstone.sessions.contains(&session))
    }

    pub fn secrets(&self) -> impl Iterator<Item = FlaggedSecret> {
        self.all.iter().flat_map(|tombstone| &tombstone.secrets).copied()
    }

    /// The turn with its forgotten sentences blanked, or `None` if it was purged.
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
        self.is_purged(Some(&turn.project), turn.time) || self.naming(turn).any(Tombstone::is_purge)
    }

    /// The parts of a turn that are forgotten, in order.
    pub fn sentences_in(&self, turn: &Turn) -> Vec<Range<usize>> {
        let reaching = self.all.iter().filter(|tombstone| {
            tombstone.reaches(Some(&turn.project), turn.time) || tombstone.turns.contains(&turn.key)
        });
        let mut found = text::sentences_around(&turn.text, find_topics(&turn.text, reaching));
        found.extend(self.naming(turn).flat_map(|tombstone| tombstone.find_sentences(turn)));
        text::merged(found)
    }

    /// The text of a turn that a summary may use. It also leaves out sentences that share a rare word with a memory
    /// forgotten from this conversation: they stay in the store, but would give the memory away.
    pub fn text_for_summary(&self, turn: &Turn) -> Redacted {
        let session = Id::of([&turn.session]);
        let is_about_it =
            |tombstone: &&Tombstone| tombstone.sessions.contains(&session) && tombstone.covers_time(turn.time);
        let tombstones: Vec<&Tombstone> = self.all.iter().filter(is_about_it).collect();
        let is_forgotten = |term: &String| {
            tombstones.iter().any(|tombstone| tombstone.terms.contains(&tombstone.hash(term.as_bytes())))
        };
        let mut left_out = if tombstones.is_empty() { Vec::new() } else { text::sentences(&turn.text) };
        left_out.retain(|range| text::terms(&turn.text[range.clone()]).iter().any(is_forgotten));
        left_out.extend(turn.text.match_indices(BLANK).map(|(start, _)| start..start + BLANK.len()));
        turn.text.blanked(&text::merged(left_out), "")
    }

    fn naming(&self, turn: &Turn) -> impl Iterator<Item = &Tombstone> {
        self.by_turn.get(&turn.key).into_iter().flatten().map(|&place| &self.all[place])
    }

    pub fn covers(&self, claim: &Claim) -> bool {
        let (project, time) = (claim.project.as_ref(), claim.time);
        let mut words =
            claim.quote.iter().chain([&claim.text]).map(|text| &**text).chain(claim.tags.iter().map(String::as_str));
        self.claims.contains(&claim.id)
            || self.is_purged(claim.said_in.as_ref(), time)
            || words.any(|text| self.covers_text(text, project, time))
    }

    pub fn covers_action(&self, action: &Action) -> bool {
        let Change::Edit { memory, patch } = &action.change else { return false };
        let mut tags = patch.tags.iter().flatten();
        patch.wording.iter().chain([memory, &action.id]).any(|claim| self.claims.contains(claim))
            || tags.any(|tag| self.mention(tag, None, action.time))
    }

    /// Whether a conversation's title must be dropped. A title has no date, and returns whenever the transcript is
    /// read.
    pub fn covers_title(&self, session: &str, title: &Redacted) -> bool {
        self.names_session(session) || self.all.iter().filter_map(|it| it.topic).any(|topic| topic.is_in(title))
    }

    /// Whether a text of this project and time has been purged, or holds a forgotten topic.
    pub fn covers_text(&self, text: &str, project: Option<&Project>, time: Timestamp) -> bool {
        self.is_purged(project, time) || self.mention(text, project, time)
    }

    pub fn is_purged(&self, project: Option<&Project>, time: Timestamp) -> bool {
        self.all.iter().any(|tombstone| tombstone.purges(project, time))
    }

    /// Whether a text of this project and time holds a forgotten topic.
    pub fn mention(&self, text: &str, project: Option<&Project>, time: Timestamp) -> bool {
        !find_topics(text, self.all.iter().filter(|tombstone| tombstone.reaches(project, time))).is_empty()
    }
}

fn find_topics<'a>(text: &str, tombstones: impl Iterator<Item = &'a Tombstone>) -> Vec<Range<usize>> {
    let (topics, mut letters) = (tombstones.filter_map(|tombstone| tombstone.topic), None);
    topics.flat_map(|topic| topic.find_in(letters.get_or_insert_with(|| Letters::of(text)))).collect()
}
