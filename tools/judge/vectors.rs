//! The embedding model's vectors, kept between runs since making them takes longer than training.

use std::collections::HashMap;
use std::fs;

use anyhow::{Context, Result};
use memtail::internals::{Embedder, Paths, Vector};

const CACHE: &str = "target/training-vectors.json";

pub struct Vectors {
    embedder: Embedder,
    known: HashMap<String, Vec<u8>>,
}

impl Vectors {
    pub fn open() -> Result<Self> {
        let embedder = Embedder::load(&Default::default(), &Paths::find(None)?.models)?;
        let embedder = embedder.context("the embedding model is not installed; `memtail run --once` fetches it")?;
        let known = fs::read(CACHE).map_or(Ok(HashMap::new()), |bytes| serde_json::from_slice(&bytes))?;
        Ok(Self { embedder, known })
    }

    pub fn of<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) -> Result<Vec<Vector>> {
        let texts: Vec<&str> = texts.into_iter().collect();
        let mut missing: Vec<&str> = texts.iter().copied().filter(|&text| !self.known.contains_key(text)).collect();
        missing.sort_unstable_by_key(|&text| (text.len(), text));
        missing.dedup();
        for texts in missing.chunks(64) {
            let vectors = self.embedder.passages(texts)?;
            self.known.extend(texts.iter().zip(vectors).map(|(&text, vector)| (text.to_owned(), vector.to_bytes())));
        }
        Ok(texts.into_iter().map(|text| Vector::from_bytes(&self.known[text])).collect())
    }

    pub fn save(&self) -> Result<()> {
        Ok(fs::write(CACHE, serde_json::to_vec(&self.known)?)?)
    }
}
