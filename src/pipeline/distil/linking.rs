//! Compares stored claims with one another, and stores the links between them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::reconcile::{Index, ParsedClaim};
use crate::app::App;
use crate::base::id::Id;
use crate::domain::memory::Link;
use crate::domain::vector::Vector;
use crate::pipeline::gate::Gate;
use crate::store::{ClaimCursor, Compared, Reader, StoredClaim};

/// Claims in one step. One takes about 0.1 ms by words, and 3 ms to embed.
const BY_WORDS: u32 = 256;
const BY_MEANING: u32 = 32;

/// Claims read into the index at a time, to bound the memory that reading takes.
const PAGE: u32 = 1024;

/// The index, and how far it agrees with the store.
#[derive(Default)]
pub struct Linker {
    index: Index,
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
            // Words go on meanwhile, and these claims wait as they do for a download.
            Err(outage) if embedder.is_down() => {
                app.health.problem(format!("{outage:#}"));
                return Ok(false);
            }
            vectors => vectors?,
        };
        let vectors: HashMap<String, Vector> = texts.iter().map(|&text| text.to_owned()).zip(vectors).collect();
        wanting.iter_mut().for_each(|stored| stored.vector = vectors.get(&*stored.claim.text).cloned());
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
        let partners: Vec<Vec<Id>> = app.store.read(|store| {
            self.follow(store)?;
            claims.iter().map(|stored| store.partners(stored.claim.id)).collect()
        })?;
        for stored in &claims {
            stored.vector.iter().for_each(|vector| self.index.set_vector(stored.claim.id, vector.clone()));
        }
        let mut links: Vec<Link> = Vec::new();
        for (stored, partners) in claims.iter().zip(partners) {
            links.extend(self.index.links(stored.claim.id, &partners));
        }

        app.store.write(|store| {
            for stored in &claims {
                let id = stored.claim.id;
                if let Some(vector) = stored.vector.as_ref().filter(|vector| vector.model().is_some()) {
                    store.set_claim_vector(id, vector)?;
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

    /// Adds the claims that have arrived, or starts again if any were changed or taken away.
    fn follow(&mut self, store: &Reader) -> Result<()> {
        if !store.keep_or_rewind(&mut self.read)? {
            self.index = Index::default();
        }
        let redated = store.redated()?;
        loop {
            let page = store.claims_after(self.read.arrival(), PAGE)?;
            if page.is_empty() {
                return Ok(());
            }
            for StoredClaim { arrival, mut claim, said_in, vector, .. } in page {
                claim.time = redated.get(&claim.id).copied().unwrap_or(claim.time);
                self.index.add(ParsedClaim::new(&claim, said_in, vector));
                self.read.last = Some((arrival, claim.id));
            }
        }
    }
}
