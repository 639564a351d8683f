//! Forgetting for good: working out what has to go, and then having it erased.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::capture;
use crate::id::Id;
use crate::memory::{Author, Change, Claim, Memory, Patch};
use crate::privacy::{Echo, Nearness, Tombstone, Tombstones, Topic};
use crate::project::{Project, Scope};
use crate::shelf::Shelf;
use crate::store::{Reader, StoredTurn};
use crate::text;
use crate::turn::{Speaker, Turn};

const MOST_EXAMPLES: usize = 8;

/// Says what would go, and with `confirm` erases it. Exactly one of `ids`, `query`, `about` and `purge` says what.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Forget {
    pub ids: Vec<String>,
    /// The memories that have all of these words.
    pub query: Option<String>,
    /// Every memory and sentence that holds this text.
    pub about: Option<String>,
    /// All of a project.
    pub purge: Option<Project>,
    /// Narrows `query` and `about`.
    #[serde(flatten)]
    pub scope: Scope,
    pub confirm: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Forgetting {
    pub memories: Vec<Memory>,
    /// How many turns lose a sentence, or with `purge` are deleted.
    pub turns: u64,
    pub sentences: u64,
    /// The first few of the sentences. Only a preview has them.
    pub examples: Vec<String>,
    /// What may still hold the text: damaged files that were set aside, and the user's originals in the inbox.
    pub out_of_reach: Vec<PathBuf>,
}

impl Operation for Forget {
    const NAME: &str = "forget";
    const WRITES: bool = true;
    type Reply = Forgetting;

    fn run(self, service: &Service) -> Result<Forgetting> {
        let (workspace, upkeep) = (&service.workspace, &service.stages.upkeep);
        let named = [!self.ids.is_empty(), self.query.is_some(), self.about.is_some(), self.purge.is_some()];
        ensure!(named.iter().filter(|&&named| named).count() == 1, "give one of: ids, query, about, purge");
        // What waits in a Markdown file, or in a stray archive file, has to be forgotten too.
        service.finish(&upkeep.recovery)?;
        service.finish(&*upkeep.mirror)?;

        let decide = || {
            let shelf = workspace.shelf()?;
            let mut plan =
                Plan { shelf: &shelf, tombstone: Tombstone::new(Timestamp::now()), report: Forgetting::default() };
            workspace.store.read(|store| plan.make(&self, &workspace.situate(self.scope.clone()), store))?;
            let Plan { tombstone, mut report, .. } = plan;
            if self.confirm && (self.about.is_some() || self.purge.is_some() || !report.memories.is_empty()) {
                workspace.store.change_tombstones(|tombstones| tombstones.add(tombstone))?;
                report.examples.clear();
            }
            Ok::<_, anyhow::Error>(report)
        };
        let report = if self.confirm { service.holding_stages(decide) } else { decide() }?;
        service
            .finish(&upkeep.erasing)
            .context("the forgetting is not finished, and goes on when memtail next runs")?;
        let mut out_of_reach = workspace.store.files_set_aside();
        out_of_reach.extend((capture::inbox_file_count(workspace) > 0).then(|| capture::inbox(&workspace.paths)));
        Ok(Forgetting { out_of_reach, ..report })
    }
}

struct Plan<'a> {
    shelf: &'a Shelf,
    tombstone: Tombstone,
    report: Forgetting,
}

impl<'a> Plan<'a> {
    fn make(&mut self, request: &Forget, scope: &Scope, store: &Reader) -> Result<()> {
        if request.about.is_some() || request.purge.is_some() {
            if let Some(about) = &request.about {
                self.tombstone.topic = Some(Topic::new(about).context("the text to forget has no letter or digit")?);
            }
            self.tombstone.project = request.purge.clone().or(request.scope.project.clone());
            self.sweep(store)?;
        } else {
            let mut memories = request.ids.iter().map(|id| self.shelf.find(id)).collect::<Result<Vec<_>>>()?;
            if let Some(query) = &request.query {
                memories = self.matching(query, scope)?;
            }
            let claims = self.take_memories(memories.iter().map(|memory| memory.id).collect());
            self.take_echoes(&claims, store)?;
        }
        self.keep_closed();
        Ok(())
    }

    /// Erasing can't be undone, so a memory has to hold every word. Being alike in meaning is not enough.
    fn matching(&self, query: &str, scope: &Scope) -> Result<Vec<&'a Memory>> {
        let words = text::terms(query);
        let Some(phrase) = Topic::new(query).filter(|_| !words.is_empty()) else {
            bail!("{query:?} has no word that tells memories apart; give an id, or a word from the memory");
        };
        // A bigram can span two words, and then needn't be in the memory.
        let needed: Vec<&String> =
            words.iter().filter(|word| !word.starts_with(text::is_han) || word.chars().count() == 1).collect();
        let found = self.shelf.entries(scope).filter(|entry| {
            let has_all = !needed.is_empty() && needed.iter().all(|word| entry.terms().contains(word));
            has_all || entry.memory.tags.iter().any(|tag| phrase.is_in(tag))
        });
        Ok(found.map(|entry| entry.memory).collect())
    }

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
        let buried = self.shelf.records.claims.iter().filter(|claim| reach.buries(claim) || from_purged(claim));
        self.tombstone.claims.extend(buried.map(|claim| claim.id));

        let retagged = |memory: &&Memory| {
            memory.tags.iter().any(|tag| reach.mention(tag, memory.project.as_ref(), memory.last_seen))
        };
        let begun_by_buried = |memory: &&Memory| match self.tombstone.topic {
            Some(_) => self
                .shelf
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
        let memories = self.shelf.ledger.memories().iter().filter(|memory| begun_by_buried(memory) || retagged(memory));
        let claims = self.take_memories(memories.map(|memory| memory.id).collect());

        // A memory can be about the topic in words that don't hold it, as in the other language.
        for claim in claims.into_iter().filter(|claim| !from_purged(claim)) {
            if let Some(source) = claim.source.as_ref().map(|source| store.turn(source.key)).transpose()?.flatten() {
                let covered = reach.sentences_in(&source.turn);
                let mut own = Echo::new(claim, HashSet::new()).find(&source.turn, Nearness::Adjacent);
                own.retain(|range| !covered.iter().any(|known| known.contains(&range.start)));
                self.take_sentences(&source.turn, &own);
            }
        }
        Ok(())
    }

    /// Takes these memories with all of their claims, and returns the claims.
    fn take_memories(&mut self, memories: BTreeSet<Id>) -> Vec<&'a Claim> {
        let ledger = &self.shelf.ledger;
        self.report.memories = memories.iter().filter_map(|&id| ledger.memory(id).cloned()).collect();
        self.report.memories.sort_by_key(|memory| memory.first_seen);
        let is_member = |claim: &&Claim| ledger.memory(claim.id).is_some_and(|memory| memories.contains(&memory.id));
        let claims: Vec<&Claim> = self.shelf.records.claims.iter().filter(is_member).collect();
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
        let is_no_memory = |claim: &&Claim| self.shelf.ledger.memory(claim.id).is_none();
        for claim in self.shelf.records.claims.iter().filter(is_no_memory) {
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
        let room = MOST_EXAMPLES - self.report.examples.len();
        let examples = sentences
            .iter()
            .take(room)
            .map(|range| format!("{}: {}", turn.speaker, text::excerpt(&turn.text[range.clone()], 160)));
        self.report.examples.extend(examples);
    }

    /// Forgetting a new value must not make the old one true again.
    fn keep_closed(&mut self) {
        let Self { shelf, tombstone, .. } = self;
        let closed = tombstone
            .claims
            .iter()
            .filter_map(|&claim| shelf.ledger.outcome(claim))
            .flat_map(|outcome| &outcome.closed);
        let staying =
            closed.filter(|(old, _)| !tombstone.claims.contains(old)).filter_map(|&(old, _)| shelf.ledger.memory(old));
        let keep = |old: &Memory| {
            let patch = Patch { state: Some(old.state), ..Patch::default() };
            shelf.action(Change::Edit { memory: old.id, patch }, Author::User, tombstone.time)
        };
        tombstone.actions = staying.filter(|old| !old.state.is_open()).map(keep).collect();
    }
}

/// The turns that may echo a claim: its own conversation's, and any that have one of its rarest terms.
fn turns_near<'a>(claim: &'a Claim, store: &Reader) -> Result<(Echo<'a>, Vec<(StoredTurn, Nearness)>)> {
    const MOST_OCCURRENCES: u32 = 5000;
    let mut by_rarity = Vec::new();
    for term in Echo::terms(&claim.text) {
        by_rarity.push((store.occurrences(&term, MOST_OCCURRENCES)?, term));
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
        let borrows = !Echo::terms(&claim.text).is_subset(&Echo::terms(claim.own_words()));
        for (index, stored) in conversation.iter().enumerate() {
            let adjacent = place
                .is_some_and(|place| (index > place || (borrows && index < place)) && !users_between(index, place));
            turns.push((stored.clone(), if adjacent { Nearness::Adjacent } else { Nearness::SameConversation }));
        }
    }
    Ok((Echo::new(claim, telling), turns))
}
