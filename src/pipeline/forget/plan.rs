//! Works out what forgetting something has to take with it, and writes the tombstone. [`super::erase`] does the rest.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::base::id::Id;
use crate::domain::memory::{Author, Change, Claim, Memory, Patch};
use crate::domain::privacy::{Tombstone, Tombstones};
use crate::domain::turn::{Speaker, Turn};
use crate::language::text;
use crate::pipeline::forget::restatement::{Nearness, Restatement};
use crate::store::{Reader, StoredTurn};

const MAX_EXAMPLES: usize = 8;

pub enum Target {
    /// These claims, the rest of their memories, and the sentences that say them.
    Claims(BTreeSet<Id>),
    /// The same, after another of the user's machines purged their project.
    Purged(BTreeSet<Id>),
    /// These claims and nothing else.
    ClaimsAlone(BTreeSet<Id>),
    /// All that this tombstone's topic or purge reaches.
    Reach(Tombstone),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Forgetting {
    pub memories: Vec<Memory>,
    /// How many turns lose a sentence, or with `purge` are deleted.
    pub turns: u64,
    pub sentences: u64,
    /// The first few of the sentences. Only a preview has them.
    pub examples: Vec<String>,
    /// What may still hold the text: files that were set aside, the user's originals in the inbox, and an editor's
    /// copies of the Markdown files.
    pub out_of_reach: Vec<PathBuf>,
}

/// Says what would go.
pub fn preview(app: &App, target: Target) -> Result<Forgetting> {
    Ok(plan(app, target)?.1)
}

/// Once this returns there is no way back, and erasing is pending.
pub fn decide(app: &App, target: Target) -> Result<Forgetting> {
    let (tombstone, report) = plan(app, target)?;
    app.store.change_tombstones(|tombstones| tombstones.add(tombstone))?;
    Ok(Forgetting { examples: Vec::new(), ..report })
}

fn plan(app: &App, target: Target) -> Result<(Tombstone, Forgetting)> {
    let snapshot = app.snapshot()?;
    let mut plan =
        Plan { snapshot: &snapshot, tombstone: Tombstone::new(Timestamp::now()), report: Forgetting::default() };
    plan.tombstone.purged_elsewhere = matches!(target, Target::Purged(_));
    match target {
        Target::Claims(claims) | Target::Purged(claims) => {
            let members = plan
                .take_memories(claims.iter().filter_map(|&claim| Some(snapshot.ledger.memory(claim)?.id)).collect());
            plan.tombstone.claims.extend(claims);
            app.store.read(|store| plan.take_echoes(&members, store))?;
        }
        Target::ClaimsAlone(claims) => plan.tombstone.claims = claims,
        Target::Reach(tombstone) => {
            plan.tombstone = tombstone;
            app.store.read(|store| plan.sweep(store))?;
        }
    }
    plan.keep_closed();
    Ok((plan.tombstone, plan.report))
}

struct Plan<'a> {
    snapshot: &'a Snapshot,
    tombstone: Tombstone,
    report: Forgetting,
}

impl<'a> Plan<'a> {
    /// Takes all that a topic or a purge reaches.
    fn sweep(&mut self, store: &Reader) -> Result<()> {
        // What is stored now goes even if a wrong clock has dated it in the future.
        let mut timeless = self.tombstone.clone();
        timeless.time = Timestamp::MAX;
        let reach = Tombstones::from(vec![timeless]);
        let mut touched = HashSet::new();
        for bundle in store.bundles()? {
            for StoredTurn { turn, .. } in store.turns_at(&bundle.rows)? {
                let sentences = reach.sentences_in(&turn);
                if reach.purges(&turn) {
                    self.report.turns += 1;
                    touched.insert(turn.key);
                    self.tombstone.time = self.tombstone.time.max(turn.time);
                } else if turn.time > self.tombstone.time {
                    self.take_sentences(&turn, &sentences);
                } else {
                    self.count_sentences(&turn, &sentences);
                }
            }
        }
        let from_purged = |claim: &Claim| claim.source.as_ref().is_some_and(|source| touched.contains(&source.key));
        let buried = self.snapshot.records.claims().filter(|claim| reach.covers(claim) || from_purged(claim));
        self.tombstone.claims.extend(buried.map(|claim| claim.id));

        let retagged = |memory: &&Memory| {
            memory.tags.iter().any(|tag| reach.mention(tag, memory.project.as_ref(), memory.last_seen))
        };
        let begun_by_buried = |memory: &&Memory| match self.tombstone.topic {
            Some(_) => self
                .snapshot
                .ledger
                .wording(memory.id)
                .into_iter()
                .chain([memory.id])
                .any(|id| self.tombstone.claims.contains(&id)),
            // What is true everywhere stays if it was also said in another project.
            None => {
                self.tombstone.claims.contains(&memory.id)
                    && memory.sources.iter().all(|source| touched.contains(&source.key))
            }
        };
        let memories =
            self.snapshot.ledger.memories().iter().filter(|memory| begun_by_buried(memory) || retagged(memory));
        let claims = self.take_memories(memories.map(|memory| memory.id).collect());

        // A memory can be about the topic in words that don't hold it, as in the other language.
        for claim in claims.into_iter().filter(|claim| !from_purged(claim)) {
            if let Some(source) = claim.source.as_ref().map(|source| store.turn(source.key)).transpose()?.flatten() {
                let covered = reach.sentences_in(&source.turn);
                let mut own = Restatement::new(claim, HashSet::new()).find(&source.turn, Nearness::Adjacent);
                own.retain(|range| !covered.iter().any(|known| known.contains(&range.start)));
                self.take_sentences(&source.turn, &own);
            }
        }
        Ok(())
    }

    /// Takes these memories with all of their claims, and returns the claims.
    fn take_memories(&mut self, memories: BTreeSet<Id>) -> Vec<&'a Claim> {
        let ledger = &self.snapshot.ledger;
        self.report.memories = memories.iter().filter_map(|&id| ledger.memory(id).cloned()).collect();
        self.report.memories.sort_by_key(|memory| memory.first_seen);
        let is_member = |claim: &&Claim| ledger.memory(claim.id).is_some_and(|memory| memories.contains(&memory.id));
        let claims: Vec<&Claim> = self.snapshot.records.claims().filter(is_member).collect();
        self.tombstone.claims.extend(claims.iter().map(|claim| claim.id));
        claims
    }

    fn take_echoes(&mut self, claims: &[&Claim], store: &Reader) -> Result<()> {
        let mut found: BTreeMap<i64, (Turn, Vec<Range<usize>>)> = BTreeMap::new();
        for claim in claims {
            let (echo, turns) = turns_near(claim, store)?;
            for (stored, nearness) in turns {
                let sentences = echo.find(&stored.turn, nearness);
                found.entry(stored.row).or_insert_with(|| (stored.turn, Vec::new())).1.extend(sentences);
            }
        }
        let mut blanked = Tombstones::default();
        for (turn, sentences) in found.values() {
            self.take_sentences(turn, &text::merged(sentences.clone()));
        }
        // A near miss that the judge kept from a blanked sentence holds its words too.
        blanked.add(self.tombstone.clone());
        let is_no_memory = |claim: &&Claim| self.snapshot.ledger.memory(claim.id).is_none();
        for claim in self.snapshot.records.claims().filter(is_no_memory) {
            let source =
                found.values().find(|(turn, _)| claim.source.as_ref().is_some_and(|source| source.key == turn.key));
            if source
                .and_then(|(turn, _)| blanked.blank(turn.clone()))
                .is_some_and(|turn| !turn.text.contains(claim.own_words()))
            {
                self.tombstone.claims.insert(claim.id);
            }
        }
        Ok(())
    }

    fn take_sentences(&mut self, turn: &Turn, sentences: &[Range<usize>]) {
        sentences.iter().for_each(|range| self.tombstone.add_sentence(turn, &turn.text[range.clone()]));
        self.count_sentences(turn, sentences);
    }

    fn count_sentences(&mut self, turn: &Turn, sentences: &[Range<usize>]) {
        self.report.turns += u64::from(!sentences.is_empty());
        self.report.sentences += sentences.len() as u64;
        let room = MAX_EXAMPLES - self.report.examples.len();
        let examples = sentences
            .iter()
            .take(room)
            .map(|range| format!("{}: {}", turn.speaker, text::excerpt(&turn.text[range.clone()], 160)));
        self.report.examples.extend(examples);
    }

    /// Forgetting a new value must not make the old one true again.
    fn keep_closed(&mut self) {
        let Self { snapshot, tombstone, .. } = self;
        let closed = tombstone
            .claims
            .iter()
            .filter_map(|&claim| snapshot.ledger.outcome(claim))
            .flat_map(|outcome| &outcome.closed);
        let staying = closed
            .filter(|(old, _)| !tombstone.claims.contains(old))
            .filter_map(|&(old, _)| snapshot.ledger.memory(old));
        let keep = |old: &Memory| {
            let patch = Patch { state: Some(old.state), ..Patch::default() };
            snapshot.action(Change::Edit { memory: old.id, patch }, Author::User, tombstone.time)
        };
        tombstone.actions = staying.filter(|old| !old.state.is_open()).map(keep).collect();
    }
}

/// The turns that may echo a claim: its own conversation's, and any that have one of its rarest terms.
fn turns_near<'a>(claim: &'a Claim, store: &Reader) -> Result<(Restatement<'a>, Vec<(StoredTurn, Nearness)>)> {
    const MAX_OCCURRENCES: u32 = 5000;
    let mut by_rarity = Vec::new();
    for term in Restatement::terms(&claim.text) {
        by_rarity.push((store.occurrences(&term, MAX_OCCURRENCES)?, term));
    }
    by_rarity.sort_by(|a, b| (a.0.len(), &a.1).cmp(&(b.0.len(), &b.1)));
    let few = (store.turn_count()? as usize / 200).max(20);
    let telling = by_rarity.iter().filter(|(turns, _)| turns.len() <= few).map(|(_, term)| term.clone()).collect();

    // An echo elsewhere has three quarters of the terms, so it has one of any quarter and one more.
    let rarest = by_rarity.iter().take(by_rarity.len() / 4 + 1).flat_map(|(turns, _)| turns.iter().copied());
    let mut elsewhere = store.turns_at(&rarest.collect::<Vec<_>>())?;
    elsewhere.retain(|stored| claim.project.as_ref().is_none_or(|project| *project == stored.turn.project));
    let mut turns: Vec<_> = elsewhere.into_iter().map(|stored| (stored, Nearness::Elsewhere)).collect();

    if let Some(source) = &claim.source {
        let conversation = store.conversation_after(&source.session, 0, u32::MAX)?;
        let place = conversation.iter().position(|stored| stored.turn.key == source.key);
        let users_between = |a: usize, b: usize| {
            conversation[a.min(b) + 1..a.max(b)].iter().any(|stored| stored.turn.speaker == Speaker::User)
        };
        // Only words that are not the user's own can have come from the turn before.
        let borrows = !Restatement::terms(&claim.text).is_subset(&Restatement::terms(claim.own_words()));
        for (index, stored) in conversation.iter().enumerate() {
            let adjacent = place
                .is_some_and(|place| (index > place || (borrows && index < place)) && !users_between(index, place));
            turns.push((stored.clone(), if adjacent { Nearness::Adjacent } else { Nearness::SameConversation }));
        }
    }
    Ok((Restatement::new(claim, telling), turns))
}
