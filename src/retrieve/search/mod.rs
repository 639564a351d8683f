//! Finds archived turns by their words, their meaning, their neighbours and their dates.
//!
//! This file gathers the evidence from the store; `rank` weighs it. `docs/search.md` gives the formula.

mod catalog;
mod dates;
mod excerpt;
mod keywords;
mod query;
mod rank;

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::{Timestamp, ZonedDateTime};
use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};

use self::catalog::{TurnCatalog, TurnPosition};
pub use self::dates::{period_in, period_named};
pub use self::excerpt::Excerpt;
use self::keywords::Postings;
pub use self::query::codes;
use self::query::{Query, QueryTerm};
use self::rank::Evidence;
use crate::app::App;
use crate::domain::project::Scope;
use crate::domain::turn::{Speaker, Turn};
use crate::domain::vector::Vector;
use crate::language::text;
use crate::models::embed::PendingVector;
use crate::pipeline::gate::Gate;
use crate::store::{Reader, TurnRow};

/// The occurrences that one search reads, divided among its terms. A term with more than its share is too common to
/// matter.
const OCCURRENCE_BUDGET: u32 = 160_000;
const MIN_SHARE: u32 = 4000;

/// How many turns have their estimated cosines replaced by true ones, chosen by cosine and again by score.
const REFINED: usize = 128;

/// How many turns beyond the limit are read, in case they hold the query's exact text.
const CHECKED: usize = 40;

/// Search keeps about 100 bytes for each turn. Past this many turns, it does so only while searches go on.
const MAX_KEPT: usize = 25_000;
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// Which turns may be returned. The others in the scope still count as their context.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub client: Option<String>,
    pub speaker: Option<Speaker>,
    pub since: Option<Timestamp>,
    pub before: Option<Timestamp>,
    /// Whether to include scripted and withdrawn turns.
    pub all: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hit {
    #[serde(flatten)]
    pub turn: Turn,
    /// Comparable within one search only.
    pub score: f32,
    /// It has too few of the query's words to be a match, and is only near in meaning.
    #[serde(default)]
    pub near: bool,
    #[serde(flatten)]
    pub excerpt: Excerpt,
}

/// Keeps the catalog between searches.
#[derive(Default)]
pub struct Searcher {
    catalog: RwLock<TurnCatalog>,
    used: Mutex<Option<Instant>>,
}

impl Searcher {
    /// Gives back the memory of a large catalog once nobody has searched for a while.
    pub fn release_if_idle(&self) {
        let mut used = self.used.lock();
        if used.take_if(|used| used.elapsed() >= IDLE_TIMEOUT).is_some() && self.catalog.read().place_count() > MAX_KEPT
        {
            *self.catalog.write() = TurnCatalog::default();
        }
    }

    /// Best first.
    pub fn search(&self, app: &App, text: &str, scope: &Scope, filter: &Filter, limit: usize) -> Result<Vec<Hit>> {
        let query = Query::parse(text, &ZonedDateTime::now());
        let meaning = query.meaning.as_ref().and_then(|meaning| start_embedding(meaning, scope, app));
        *self.used.lock() = Some(Instant::now());
        let has_meaning = meaning.is_some();
        if !app.store.read(|store| self.catalog.read().is_current(store, has_meaning))? {
            // Locked first, so that the catalog is never ahead of our view of the store.
            let mut catalog = self.catalog.write();
            app.store.read(|store| catalog.update(store, has_meaning))?;
        }
        // What has been added to the store since then is left out.
        let catalog = self.catalog.read();
        app.store.read(|store| {
            let mut search = SearchRequest::new(store, &catalog, &query, scope, filter)?;
            search.match_words()?;
            let model = store.vector_model()?;
            match meaning.as_deref() {
                Some(Ok(vector)) if vector.model() == model && catalog.model == model => {
                    search.match_meaning(vector, limit)?
                }
                Some(Err(error)) => app.health.problem(format!("searched by keywords alone: {error:#}")),
                _ => {}
            }
            search.hits(limit)
        })
    }
}

/// `None` if no model may be given the query.
fn start_embedding(meaning: &str, scope: &Scope, app: &App) -> Option<PendingVector> {
    let embedder = Gate::new(app).ok()?.embedder(scope.project.as_ref())?;
    let text = match embedder.is_remote() {
        true => app.redactor().redact(&text::without_private(meaning)).to_string(),
        false => meaning.to_owned(),
    };
    Some(embedder.start_query(text))
}

struct SearchRequest<'a> {
    store: &'a Reader<'a>,
    evidence: Evidence<'a>,
    /// Where the passage nearest in meaning starts.
    nearest: HashMap<TurnPosition, usize>,
}

impl<'a> SearchRequest<'a> {
    fn new(
        store: &'a Reader,
        catalog: &'a TurnCatalog,
        query: &'a Query,
        scope: &Scope,
        filter: &Filter,
    ) -> Result<Self> {
        let project = scope.project.as_ref().map(|project| store.project_number(project)).transpose()?;
        let mut foreign = vec![false; catalog.session_count()];
        if scope.role.is_some() {
            for (session, role) in store.session_roles()? {
                foreign.get_mut(session as usize).into_iter().for_each(|flag| *flag = !scope.sees(None, Some(&role)));
            }
        }
        let mut seen = catalog.places();
        seen.retain(|&place| {
            let turn = &catalog[place];
            project.is_none_or(|project| project == Some(turn.project.into()))
                && !foreign[turn.session as usize]
                && (turn.is_shown || filter.all)
        });

        let client = filter.client.as_deref().map(|name| client_number(catalog, name)).transpose()?;
        let mut wanted = seen.clone();
        wanted.retain(|&place| {
            let turn = &catalog[place];
            client.is_none_or(|client| client == turn.client)
                && filter.speaker.is_none_or(|speaker| speaker == turn.speaker)
                && filter.since.is_none_or(|since| since.as_second() <= turn.second)
                && filter.before.is_none_or(|before| turn.second < before.as_second())
        });
        Ok(Self { store, evidence: Evidence::new(catalog, query, seen, wanted), nearest: HashMap::new() })
    }

    fn match_words(&mut self) -> Result<()> {
        let query = self.evidence.query;
        let share = (OCCURRENCE_BUDGET / query.terms.len().max(1) as u32).max(MIN_SHARE);
        let mut postings = Vec::new();
        for term in &query.terms {
            let turns = self.occurrences(term, share)?;
            if turns.len() < share as usize {
                postings.push(Postings { weight: term.weight, turns });
            }
        }
        if postings.is_empty() {
            for term in query.terms.iter().take(2) {
                postings.push(Postings { weight: term.weight, turns: self.occurrences(term, u32::MAX)? });
            }
        }
        self.evidence.weigh_words(&postings);
        for phrase in &query.phrases {
            if phrase.terms.len() < query.terms.len() || self.evidence.has_complete_match() {
                self.evidence.weigh_phrase(phrase, &self.store.turns_with_phrase(&phrase.terms)?);
            }
        }
        Ok(())
    }

    /// The occurrences of any of the term's forms or, if there are none, of the words that start with it.
    fn occurrences(&self, term: &QueryTerm, limit: u32) -> Result<Vec<TurnRow>> {
        let mut turns = Vec::new();
        for form in &term.forms {
            turns.extend(self.store.occurrences(form, limit)?);
        }
        match &term.prefix {
            Some(prefix) if turns.is_empty() => self.store.occurrences_starting(prefix, limit),
            _ => Ok(turns),
        }
    }

    /// Estimates every turn's cosine from the sketches in memory, and reads the vectors of those that matter.
    fn match_meaning(&mut self, meaning: &Vector, limit: usize) -> Result<()> {
        self.evidence.cosines = self.evidence.catalog.estimate_cosines(meaning);
        let promising = [self.evidence.nearest(REFINED), self.evidence.best(REFINED + limit)].concat();
        let promising: BTreeSet<TurnPosition> = promising.into_iter().map(|(place, _)| place).collect();
        for &place in &promising {
            let passages = self.store.passages_of(place.into())?;
            let cosines = passages.iter().map(|passage| (passage.vector.cosine(meaning), passage.start));
            if let Some((cosine, start)) = cosines.max_by(|a, b| a.0.total_cmp(&b.0)) {
                self.evidence.cosines[place as usize] = cosine;
                self.nearest.insert(place, start as usize);
            }
        }
        self.evidence.narrow_to(promising.into_iter().collect());
        Ok(())
    }

    fn hits(self, limit: usize) -> Result<Vec<Hit>> {
        let query = self.evidence.query;
        let ranked = self.evidence.best(limit + CHECKED).into_iter().enumerate();
        let worth_reading = ranked.filter(|&(rank, (place, _))| rank < limit || self.evidence.has_phrase(place));
        let scores: HashMap<TurnRow, f32> = worth_reading.map(|(_, (place, score))| (place.into(), score)).collect();
        let turns = self.store.turns_at(&scores.keys().copied().collect::<Vec<_>>())?;

        let mut scored: Vec<_> = turns
            .into_iter()
            .map(|stored| (scores[&stored.row] + rank::exactness(query, &stored.turn.text), stored))
            .collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.turn.time.cmp(&a.1.turn.time)));
        let hits = scored.into_iter().take(limit).map(|(score, stored)| {
            let nearest = self.nearest.get(&(stored.row as TurnPosition)).copied().unwrap_or(0);
            let near = !self.evidence.has_the_words(stored.row as TurnPosition, &stored.turn.text);
            Hit { excerpt: Excerpt::of(&stored.turn.text, query, nearest), turn: stored.turn, score, near }
        });
        Ok(hits.collect())
    }
}

/// A misspelt client would otherwise look like an empty history.
fn client_number(catalog: &TurnCatalog, name: &str) -> Result<u16> {
    let spelt = name.trim().replace([' ', '_'], "-");
    let number = catalog.clients.iter().position(|client| client.eq_ignore_ascii_case(&spelt));
    ensure!(
        number.is_some() || catalog.clients.is_empty(),
        "no turn is from a client named {name:?}; the archive has {}",
        catalog.clients.join(", ")
    );
    Ok(number.unwrap_or(0) as u16)
}
