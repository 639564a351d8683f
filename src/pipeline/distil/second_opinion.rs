//! Has the judge weigh its findings again by their vectors, where the default model is there to make them.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use crate::app::App;
use crate::base::id::Id;
use crate::domain::memory::Claim;
use crate::domain::vector::Vector;
use crate::models::embed::Embedder;
use crate::models::judge::meaning;
use crate::store::Writer;

/// Set while the store holds claims that have had no second opinion.
const MISSING: &str = "second_opinion_missing";

/// A claim as the judge's network left it.
pub struct JudgedClaim {
    pub claim: Claim,
    pub is_habit: bool,
}

/// The vectors of the drafts that were weighed, by claim. `None` if some had to go without.
pub struct Weighed(Option<HashMap<Id, Vector>>);

pub fn weigh<'a>(drafts: impl Iterator<Item = &'a mut JudgedClaim>, app: &App) -> Result<Weighed> {
    let drafts: Vec<&mut JudgedClaim> = drafts.filter(|draft| meaning::bears_on(&draft.claim)).collect();
    if drafts.is_empty() {
        return Ok(Weighed(Some(HashMap::new())));
    }
    let Some(vectors) = default_model(app).map(|model| vectors(&drafts, &model, app)).transpose()?.flatten() else {
        return Ok(Weighed(None));
    };
    let mut by_claim = HashMap::new();
    for JudgedClaim { claim, is_habit } in drafts {
        let vector = &vectors[&*claim.text];
        claim.confidence = meaning::weighed(claim.confidence, *is_habit, vector);
        by_claim.extend((claim.confidence >= Claim::DOUBTFUL).then(|| (claim.id, vector.clone())));
    }
    Ok(Weighed(Some(by_claim)))
}

impl Weighed {
    /// Reconciling needs the same vectors. Those that came from the store have no model, and are still there.
    pub fn save(&self, store: &Writer) -> Result<()> {
        let Some(vectors) = &self.0 else { return store.set_meta(MISSING, true) };
        let mut new = vectors.iter().filter(|(_, vector)| vector.model().is_some());
        new.try_for_each(|(&claim, vector)| store.set_claim_vector(claim, vector))
    }
}

/// Whether history is to be judged again because the model has arrived since.
pub fn has_become_possible(app: &App) -> Result<bool> {
    Ok(app.store.read(|store| store.meta(MISSING))? == Some(true) && default_model(app).is_some())
}

pub fn note_caught_up(store: &Writer) -> Result<()> {
    store.set_meta(MISSING, false)
}

fn default_model(app: &App) -> Option<Arc<Embedder>> {
    app.embedder().filter(|embedder| embedder.is_default())
}

/// By text. `None` if the model fails, which must not stop the judge: the embedding stage reports and mends it.
fn vectors(drafts: &[&mut JudgedClaim], model: &Embedder, app: &App) -> Result<Option<HashMap<String, Vector>>> {
    let mut known = HashMap::new();
    app.store.read(|store| {
        for JudgedClaim { claim, .. } in drafts {
            let stored = store.stored_claim(claim.id)?.filter(|stored| stored.claim.text == claim.text);
            known.extend(stored.and_then(|stored| stored.vector).map(|vector| (claim.text.to_string(), vector)));
        }
        Ok(())
    })?;
    let mut texts: Vec<&str> = drafts.iter().map(|it| &*it.claim.text).filter(|&it| !known.contains_key(it)).collect();
    texts.sort_unstable();
    texts.dedup();
    let Ok(made) = model.passages(&texts) else { return Ok(None) };
    known.extend(texts.into_iter().map(String::from).zip(made));
    Ok(Some(known))
}
