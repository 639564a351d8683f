//! Works out what forgetting something has to take with it, and writes the tombstone. [`super::erase`] does the rest.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::restatement::{Restatements, source_sentences};
use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::base::clock;
use crate::base::id::Id;
use crate::domain::memory::told::Injection;
use crate::domain::memory::{Author, Change, Claim, Ledger, Memory, Origin, Patch};
use crate::domain::privacy::{BLANK, Tombstone, Tombstones};
use crate::domain::project::Project;
use crate::domain::turn::Turn;
use crate::language::text;
use crate::store::{Reader, StoredTurn, TurnRow};

/// The most sentences in a preview, which is more than anyone reads.
const MAX_EXAMPLES: usize = 500;

pub enum Target {
    /// These claims, the rest of their memories, other copies of those, and the sentences that say them.
    Claims(BTreeSet<Id>),
    /// As `Claims`, after another of the user's machines purged their project.
    Purged(BTreeSet<Id>),
    /// These claims and nothing else.
    ClaimsAlone(BTreeSet<Id>),
    /// All that this tombstone's topic or purge reaches.
    Reach(Box<Tombstone>),
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Forgetting {
    pub memories: Vec<Memory>,
    /// How many turns lose a sentence, or with `purge` are deleted.
    pub turns: u64,
    pub sentences: u64,
    /// How many entries leave the log of prompts.
    pub prompts: u64,
    /// The sentences and prompts, each once. Only a preview has them.
    pub examples: Vec<String>,
    /// What may still hold the text: files that were set aside, the user's originals in the inbox, an editor's
    /// copies of the Markdown files, and the closed stores.
    pub out_of_reach: Vec<PathBuf>,
    /// The data folders of projects' own stores that could not be opened.
    pub closed_stores: Vec<PathBuf>,
}

impl Forgetting {
    pub fn is_empty(&self) -> bool {
        self.memories.is_empty() && self.turns == 0 && self.prompts == 0
    }
}

/// Says what would go.
pub fn preview(app: &App, target: Target) -> Result<Forgetting> {
    let snapshot = app.snapshot()?;
    Ok(Plan::new(app, &snapshot, target)?.report)
}

/// Writes the tombstone, which makes erasing pending. This can't be undone.
pub fn decide(app: &App, target: Target) -> Result<Forgetting> {
    let (last_turn, snapshot) = (app.store.read(|store| store.last_turn_row())?, app.snapshot()?);
    let Plan { tombstone, report, prompts, printed, .. } = Plan::new(app, &snapshot, target)?;
    app.store.write_durably(|store| {
        // No tombstone names these log entries, so they are deleted before it is written.
        store.clear_injections(|it| prompts.contains(it), |it| it.printed().any(|line| printed.contains(line)))?;
        store.set_meta(&planned(tombstone.id), last_turn)
    })?;
    app.store.change_tombstones(|tombstones| tombstones.add(tombstone))?;
    Ok(Forgetting { examples: Vec::new(), ..report })
}

/// The last turn row that existed when a tombstone was planned. Up to there, it names each turn that it changes.
pub(super) fn planned_until(store: &Reader, tombstone: Id) -> Result<TurnRow> {
    Ok(store.meta(&planned(tombstone))?.unwrap_or(0))
}

fn planned(tombstone: Id) -> String {
    format!("planned {tombstone}")
}

/// A tombstone that reaches all that has been said until now.
pub fn new_tombstone(store: &Reader) -> Result<Tombstone> {
    Ok(Tombstone::reaching(store.latest_turn_time()?.unwrap_or(Timestamp::MIN), clock::now()))
}

struct Plan<'a> {
    snapshot: &'a Snapshot,
    tombstone: Tombstone,
    /// The injection log, and the entries that must leave it.
    log: Vec<Injection>,
    prompts: Vec<Injection>,
    /// The lines of context that must be erased from the injection log.
    printed: HashSet<String>,
    report: Forgetting,
}

impl<'a> Plan<'a> {
    fn new(app: &App, snapshot: &'a Snapshot, target: Target) -> Result<Self> {
        app.injections.save(&app.store)?;
        let log = app.store.read(|store| store.injections(None, u32::MAX))?;
        let mut plan = Self {
            snapshot,
            tombstone: Tombstone::new(clock::now()),
            log: log.into_iter().map(|(_, entry)| entry).collect(),
            prompts: Vec::new(),
            printed: HashSet::new(),
            report: Forgetting::default(),
        };
        plan.tombstone.purged_elsewhere = matches!(target, Target::Purged(_));
        match target {
            Target::Claims(claims) | Target::Purged(claims) => {
                app.store.read(|store| plan.take_claims(claims, store))?
            }
            Target::ClaimsAlone(claims) => plan.tombstone.claims = claims,
            Target::Reach(tombstone) => {
                let tombstone = *tombstone;
                plan.tombstone = tombstone;
                app.store.read(|store| plan.take_all_reached(store))?;
            }
        }
        plan.keep_closed();
        Ok(plan)
    }

    fn take_claims(&mut self, claims: BTreeSet<Id>, store: &Reader) -> Result<()> {
        let ledger = &self.snapshot.ledger;
        let named: Vec<&Memory> = claims.iter().filter_map(|&claim| ledger.memory(claim)).collect();
        let members = self.take_memories(with_copies(&named, ledger), store)?;
        self.tombstone.claims.extend(claims);

        let restatements = Restatements::of(&Vec::from_iter(&members), store)?;
        restatements.rare_terms().for_each(|term| self.tombstone.add_term(term));
        for (turn, sentences) in restatements.find(store)?.values() {
            self.take_sentences(turn, sentences);
            // A weak claim from a blanked sentence holds its words too.
            let text_left = turn.text.blanked(sentences, BLANK);
            let mut near_misses = store.claims_of(turn.key)?;
            near_misses.retain(|claim| ledger.memory(claim.id).is_none() && !text_left.contains(claim.own_words()));
            self.tombstone.claims.extend(near_misses.iter().map(|claim| claim.id));
        }
        self.take_prompts(|injection| restatements.is_in_prompt(&injection.prompt));
        self.take_printed(&restatements);
        Ok(())
    }

    /// Takes all that a topic or a purge reaches.
    fn take_all_reached(&mut self, store: &Reader) -> Result<()> {
        // A tombstone from another machine spares what has been said here since. Anything dated in the future was said
        // at an unknown time, and is erased.
        let (until, now) = (self.tombstone.time, clock::now());
        let is_reached = |time: Timestamp| time <= until || time > now;
        let mut timeless = Tombstone::new(Timestamp::MAX);
        (timeless.topic, timeless.project) = (self.tombstone.topic, self.tombstone.project.clone());
        let reach = Tombstones::from(vec![timeless]);
        let is_within = |project: &Project| self.tombstone.project.as_ref().is_none_or(|ours| ours.holds(project));
        let projects: Vec<Project> = store.projects()?.into_iter().filter(is_within).collect();
        let (rows, keys): (Vec<_>, Vec<_>) = store.turns_of_projects(&projects)?.into_iter().unzip();

        let is_purge = self.tombstone.is_purge();
        if is_purge {
            self.report.turns = keys.len() as u64;
            self.tombstone.turns.extend(keys);
        } else {
            for rows in rows.chunks(2000) {
                for StoredTurn { turn, .. } in store.turns_at(rows)?.iter().filter(|it| is_reached(it.turn.time)) {
                    let sentences = reach.sentences_in(turn);
                    self.tombstone.turns.extend((!sentences.is_empty()).then_some(turn.key));
                    self.count_sentences(turn, &sentences);
                }
            }
        }

        let turns = &self.tombstone.turns;
        let from_purged = |claim: &Claim| is_purge && claim.source.as_ref().is_some_and(|it| turns.contains(&it.key));
        let claims = store.all_claims()?;
        let reached =
            claims.iter().filter(|claim| (is_reached(claim.time) && reach.covers(claim)) || from_purged(claim));
        let reached: BTreeSet<Id> = reached.map(|claim| claim.id).collect();

        let ledger = &self.snapshot.ledger;
        let is_tagged = |memory: &Memory| {
            is_reached(memory.last_seen)
                && memory.tags.iter().any(|tag| reach.mention(tag, memory.project.as_ref(), memory.last_seen))
        };
        let others = claims.iter().filter(|it| it.origin != Origin::Edit && !reached.contains(&it.id));
        let said_elsewhere: HashSet<Id> = others.filter_map(|claim| Some(ledger.memory(claim.id)?.id)).collect();
        let goes = |memory: &&Memory| match is_purge {
            // What is true everywhere stays if it was also said in another project.
            true => reached.contains(&memory.id) && !said_elsewhere.contains(&memory.id),
            false => {
                ledger.wording(memory.id).into_iter().chain([memory.id]).any(|id| reached.contains(&id))
                    || is_tagged(memory)
            }
        };
        let members = self.take_memories(ledger.memories().filter(goes).map(|memory| memory.id).collect(), store)?;
        self.tombstone.claims.extend(reached);

        // A memory can be about the topic in words that don't hold it, as in the other language.
        for claim in members.iter().filter(|_| !is_purge) {
            if let Some(source) = claim.source.as_ref().map(|source| store.turn(source.key)).transpose()?.flatten() {
                let covered = reach.sentences_in(&source.turn);
                let mut own = source_sentences(claim, &source.turn);
                own.retain(|range| !covered.iter().any(|known| known.contains(&range.start)));
                self.take_sentences(&source.turn, &own);
            }
        }
        self.take_prompts(|it| reach.covers_text(&it.prompt, it.project.as_ref(), it.time));
        if self.report.is_empty() {
            // The text may be only in the log, as when a long `/remember` was answered but its transcript never read.
            for it in &self.log {
                let lines = it.printed().filter(|line| reach.mention(line, it.project.as_ref(), it.time));
                self.report.prompts += u64::from(lines.map(|line| self.report.add_example("told", line)).count() > 0);
            }
        }
        self.take_printed(&Restatements::of(&Vec::from_iter(&members), store)?);
        Ok(())
    }

    /// Takes these memories with all of their claims, and returns the claims.
    fn take_memories(&mut self, memories: BTreeSet<Id>, store: &Reader) -> Result<Vec<Claim>> {
        let ledger = &self.snapshot.ledger;
        self.report.memories = memories.iter().filter_map(|&id| ledger.memory(id).cloned()).collect();
        self.report.memories.sort_by_key(|memory| memory.first_seen);
        let claims: Vec<Id> = memories.iter().flat_map(|&memory| ledger.claims_of(memory)).collect();
        self.tombstone.claims.extend(&claims);
        store.claims(claims)
    }

    fn take_prompts(&mut self, goes: impl Fn(&Injection) -> bool) {
        self.prompts = self.log.iter().filter(|entry| goes(entry)).cloned().collect();
        self.report.prompts = self.prompts.len() as u64;
        for entry in self.prompts.iter().filter(|_| !self.tombstone.is_purge()) {
            self.report.add_example("prompt", &entry.prompt);
        }
    }

    /// Finds the logged lines that restate the memories. It goes by text, since ids may have changed in a rebuild.
    fn take_printed(&mut self, restatements: &Restatements) {
        let lines: HashSet<&str> = self.log.iter().flat_map(Injection::printed).collect();
        self.printed = lines.into_iter().filter(|line| restatements.is_in_prompt(line)).map(str::to_owned).collect();
    }

    fn take_sentences(&mut self, turn: &Turn, sentences: &[Range<usize>]) {
        sentences.iter().for_each(|range| self.tombstone.add_sentence(turn, &turn.text[range.clone()]));
        self.count_sentences(turn, sentences);
    }

    fn count_sentences(&mut self, turn: &Turn, sentences: &[Range<usize>]) {
        self.report.turns += u64::from(!sentences.is_empty());
        self.report.sentences += sentences.len() as u64;
        sentences.iter().for_each(|range| self.report.add_example(turn.speaker.name(), &turn.text[range.clone()]));
    }

    /// Forgetting a new value must not make the old one true again.
    fn keep_closed(&mut self) {
        let Self { snapshot, tombstone, .. } = self;
        let outcomes = tombstone.claims.iter().filter_map(|&claim| snapshot.ledger.outcome(claim));
        let closed: BTreeSet<Id> = outcomes.flat_map(|outcome| &outcome.closed).map(|&(old, _)| old).collect();
        let staying = closed
            .into_iter()
            .filter(|old| !tombstone.claims.contains(old))
            .filter_map(|old| snapshot.ledger.memory(old));
        let keep = |old: &Memory| {
            let patch = Patch { state: Some(old.state), ..Patch::default() };
            snapshot.action(Change::Edit { memory: old.id, patch }, Author::User, clock::now())
        };
        tombstone.actions = staying.filter(|old| !old.state.is_open()).map(keep).collect();
    }
}

impl Forgetting {
    fn add_example(&mut self, speaker: &str, sentence: &str) {
        if self.examples.len() < MAX_EXAMPLES {
            let example = format!("{speaker}: {}", text::excerpt(sentence, 160));
            if !self.examples.contains(&example) {
                self.examples.push(example);
            }
        }
    }
}

/// These memories, and those with the same words that were replaced, retired or said anew in their place.
fn with_copies(named: &[&Memory], ledger: &Ledger) -> BTreeSet<Id> {
    let words = |memory: &Memory| text::fold(memory.text.trim_end_matches(['.', '。', '!', '！']));
    let places: HashSet<_> = named.iter().map(|memory| (words(memory), memory.project.as_ref())).collect();
    let roles: HashSet<_> = named.iter().map(|memory| &memory.role).collect();
    let is_copy = |memory: &&Memory| {
        [None, memory.project.as_ref()].iter().any(|&project| places.contains(&(words(memory), project)))
            && (roles.contains(&memory.role) || !memory.state.is_open())
    };
    // What holds everywhere may have been said in any project.
    let mut projects: BTreeSet<Option<&Project>> = named.iter().map(|memory| memory.project.as_ref()).collect();
    if projects.contains(&None) {
        projects.extend(ledger.projects().map(Some));
    }
    let memories = projects.into_iter().flat_map(|project| ledger.entries_of(project)).map(|entry| &entry.memory);
    memories.filter(is_copy).map(|memory| memory.id).collect()
}
