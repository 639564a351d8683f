//! Compares stored claims with one another, and stores the links between them.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::reconcile::{Index, ParsedClaim};
use crate::app::App;
use crate::base::id::Id;
use crate::base::parallel;
use crate::domain::memory::Link;
use crate::domain::vector::Vector;
use crate::pipeline::gate::Gate;
use crate::store::{ClaimCursor, Compared, Reader, StoredClaim};

/// Claims in one step. One takes about 0.1 ms by words, and 3 ms to embed.
const BY_WORDS: u32 = 256;
const BY_MEANING: u32 = 32;

/// How many of the latest claims with a word are read from the store.
const WITH_A_WORD: u32 = 100;

/// Holds the index, into which stored claims are loaded only as they are needed.
#[derive(Default)]
pub struct Linker {
    index: Index,
    /// The keys whose claims have been read.
    read_keys: HashSet<Id>,
    read: ClaimCursor,
    used: Option<Instant>,
}

impl Linker {
    /// Compares the next claims that nothing has been compared with. False if there were none.
    pub fn compare_by_words(&mut self, app: &App) -> Result<bool> {
        let claims = app.store.read(|store| store.claims_to_compare(Compared::ByWords, BY_WORDS))?;
        self.compare(app, claims, Compared::ByWords)
    }

    /// Embeds the next claims and compares them again. False if there were none, or there is no model.
    pub fn compare_by_meaning(&mut self, app: &App) -> Result<bool> {
        let mut claims = app.store.read(|store| store.claims_to_compare(Compared::ByMeaning, BY_MEANING))?;
        let Some(embedder) = claims.first().and_then(|_| app.embedder()) else { return Ok(false) };
        let gate = Gate::new(app)?;
        let may_embed =
            |stored: &StoredClaim| !embedder.is_remote() || gate.may_send(stored.said_in.as_ref(), stored.claim.time);
        let mut wanting: Vec<&mut StoredClaim> =
            claims.iter_mut().filter(|stored| stored.wants_vector() && may_embed(stored)).collect();
        let mut texts: Vec<&str> = wanting.iter().map(|stored| &*stored.claim.text).collect();
        texts.sort_unstable();
        texts.dedup();
        let vectors = match embedder.passages(&texts) {
            // Comparing by words goes on meanwhile, and these claims wait as they would for a download.
            Err(outage) if embedder.is_down() => {
                app.health.problem(format!("{outage:#}"));
                return Ok(false);
            }
            vectors => vectors?,
        };
        let vectors: HashMap<String, Vector> = texts.iter().map(|&text| text.to_owned()).zip(vectors).collect();
        // Store the vectors first, so that the claims of one step find each other in the index.
        app.store.write(|store| {
            wanting.iter_mut().try_for_each(|stored| {
                let vector = stored.vector.insert(vectors[&*stored.claim.text].clone());
                store.set_claim_vector(stored.claim.id, vector)
            })
        })?;
        self.compare(app, claims, Compared::ByMeaning)
    }

    /// Gives the index's memory back once it has gone unused for so long.
    pub fn release_after(&mut self, idle: Duration) {
        if self.used.is_some_and(|used| used.elapsed() >= idle) {
            *self = Self::default();
        }
    }

    fn compare(&mut self, app: &App, claims: Vec<StoredClaim>, how: Compared) -> Result<bool> {
        if claims.is_empty() {
            return Ok(false);
        }
        self.used = Some(Instant::now());
        let parsed = parallel::map(&claims, |stored| {
            ParsedClaim::new(&stored.claim, stored.said_in.clone(), stored.vector.clone())
        });
        let mut proposed = nearest_in_meaning(app, &parsed)?;
        app.store.read(|store| {
            // A claim's existing links are judged again too.
            for (stored, proposed) in claims.iter().zip(&mut proposed) {
                proposed.extend(store.partners(stored.claim.id)?);
            }
            self.read_around(store, &claims, &parsed, proposed.concat())
        })?;
        for stored in &claims {
            stored.vector.iter().for_each(|vector| self.index.set_vector(stored.claim.id, vector.clone()));
        }
        let proposed = Vec::from_iter(claims.iter().zip(proposed));
        let links = parallel::map(&proposed, |(stored, others)| self.index.links(stored.claim.id, others)).concat();

        app.store.write(|store| {
            for (stored, parsed) in claims.iter().zip(&parsed) {
                let id = stored.claim.id;
                if how == Compared::ByWords {
                    store.set_claim_keys(id, parsed.filed_keys())?;
                }
                store.set_compared(id, if stored.wants_vector() { how } else { Compared::ByMeaning })?;
            }
            claims.iter().map(|stored| stored.claim.id).try_for_each(|id| {
                // Either of a link's two claims may be the one that found it.
                let own: Vec<Link> =
                    links.iter().filter(|link| link.earlier == id || link.later == id).copied().collect();
                store.set_links(id, &own)
            })
        })?;
        Ok(true)
    }

    /// Loads these claims into the index, with all claims that they may be linked to.
    fn read_around(
        &mut self,
        store: &Reader,
        claims: &[StoredClaim],
        parsed: &[ParsedClaim],
        mut wanted: Vec<Id>,
    ) -> Result<()> {
        if !store.keep_or_rewind(&mut self.read)? {
            (self.index, self.read_keys) = Default::default();
        }
        self.read.last = claims.iter().map(|stored| (stored.arrival, stored.claim.id)).chain(self.read.last).max();
        for key in parsed.iter().flat_map(ParsedClaim::sought_keys).filter(|&key| self.read_keys.insert(key)) {
            wanted.extend(store.claims_with_key(key, WITH_A_WORD)?);
        }
        wanted.extend(claims.iter().map(|stored| stored.claim.id));

        let redated = store.redated()?;
        for id in wanted {
            if !self.index.has(id)
                && let Some(StoredClaim { mut claim, said_in, vector, .. }) = store.stored_claim(id)?
            {
                claim.time = redated.get(&id).copied().unwrap_or(claim.time);
                self.index.add(ParsedClaim::new(&claim, said_in, vector));
            }
        }
        Ok(())
    }
}

/// The nearest claims for each claim. Each search also links vectors into the graph, so a catch-up soon needs no scan.
fn nearest_in_meaning(app: &App, claims: &[ParsedClaim]) -> Result<Vec<Vec<Id>>> {
    let nearest = |claim: &ParsedClaim| {
        if claim.meaning().is_none() {
            return Ok(Vec::new());
        }
        let mut index = app.vectors()?;
        index.link(2);
        Ok(claim.nearest_in(&index))
    };
    claims.iter().map(nearest).collect()
}
