//! Holds the embedder from its first use on.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Embedder;
use crate::config::Embedding;

/// How long to wait before looking for a missing model again.
const RETRY: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Slot(Mutex<Option<Attempt>>);

struct Attempt {
    settings: Embedding,
    time: Instant,
    embedder: Option<Arc<Embedder>>,
}

impl Slot {
    /// `None` for a damaged model too. Installing repairs it, or says why it can't.
    pub fn get(&self, settings: &Embedding, models: &Path) -> Option<Arc<Embedder>> {
        let mut last = self.0.lock();
        last.take_if(|last| last.settings != *settings || last.embedder.is_none() && last.time.elapsed() > RETRY);
        let load = || {
            let embedder = Embedder::load(settings, models).ok().flatten().map(Arc::new);
            Attempt { settings: settings.clone(), time: Instant::now(), embedder }
        };
        last.get_or_insert_with(load).embedder.clone()
    }

    /// Unloads a local model after it has failed. Loading it again shows whether its file is damaged.
    pub fn doubt_files(&self) {
        self.0.lock().take_if(|last| last.embedder.as_ref().is_some_and(|embedder| !embedder.is_remote()));
    }

    /// Makes the next use read the files again.
    pub fn empty(&self) {
        self.0.lock().take();
    }
}
