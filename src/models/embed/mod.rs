//! Text to vector: a BERT model that runs here, or an endpoint of the user's choice.
//!
//! [`install`] does the slow part once: it downloads, quantises and calibrates. [`Embedder::load`] only reads
//! what that left in the models folder.

mod bert;
mod calibration;
mod download;
mod endpoint;
mod install;
mod slot;

use std::cell::LazyCell;
use std::path::Path;
use std::sync::Arc;
use std::thread;

use anyhow::Result;

use self::bert::Bert;
use self::calibration::Calibration;
pub use self::download::{Transfer, WrongContent};
use self::endpoint::Endpoint;
pub use self::endpoint::EndpointBudget;
pub use self::install::{install, is_installed};
pub use self::slot::Slot;
use crate::base::error::panicked;
use crate::base::id::Id;
use crate::config::{Embedding, ModelSource};
use crate::domain::vector::Vector;

/// The most tokens of a query. A prompt waits for its vector, and time grows with length.
const QUERY_TOKENS: usize = 48;

/// What the default model was trained on, and a bound on the time that one passage takes.
const PASSAGE_TOKENS: usize = 128;

/// A query's vector, which the first use waits for.
pub type PendingVector = LazyCell<Result<Vector>, Box<dyn FnOnce() -> Result<Vector>>>;

pub struct Embedder {
    id: Id,
    engine: Engine,
    prefixes: Prefixes,
    /// The default model needs none, since thresholds are tuned on it.
    calibration: Option<Calibration>,
}

enum Engine {
    Local(Box<Bert>),
    Remote(Endpoint),
}

/// The prefixes by which some models were trained to tell queries from passages.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
struct Prefixes {
    query: String,
    passage: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum InputKind {
    Query,
    Passage,
}

impl Embedder {
    /// Never uses the network. `None` if vectors are turned off, or the model has not been installed.
    pub fn load(settings: &Embedding, models: &Path) -> Result<Option<Self>> {
        let Some(source) = settings.source()? else { return Ok(None) };
        let folder = install::folder_of(&source, models);
        let Some(mut embedder) = Self::uncalibrated(settings, &source, &folder)? else { return Ok(None) };
        if !embedder.is_default() {
            let Some(calibration) = Calibration::read(&folder, embedder.id)? else { return Ok(None) };
            embedder.calibration = Some(calibration);
        }
        Ok(Some(embedder))
    }

    /// Vectors are comparable only if their embedders have the same id.
    pub fn id(&self) -> Id {
        self.id
    }

    /// Whether text leaves this process.
    pub fn is_remote(&self) -> bool {
        matches!(self.engine, Engine::Remote(_))
    }

    /// True for a while after an endpoint has failed, or until it answers again.
    pub fn is_down(&self) -> bool {
        matches!(&self.engine, Engine::Remote(endpoint) if endpoint.has_just_failed())
    }

    /// The vector of a question or prompt, from its opening.
    pub fn query(&self, text: &str) -> Result<Vector> {
        Ok(self.vectors(&[text], InputKind::Query)?.remove(0))
    }

    /// As [`Embedder::query`], while the caller goes on. An endpoint is waited for here, since it may be slow and the
    /// caller holds no lock yet.
    pub fn start_query(self: Arc<Self>, text: String) -> PendingVector {
        if self.is_remote() {
            let vector = self.query(&text);
            return LazyCell::new(Box::new(|| vector));
        }
        let embedding = thread::spawn(move || self.query(&text));
        LazyCell::new(Box::new(|| embedding.join().unwrap_or_else(|_| Err(panicked()))))
    }

    /// A vector for each text. Batching changes none of them.
    pub fn passages(&self, texts: &[&str]) -> Result<Vec<Vector>> {
        self.vectors(texts, InputKind::Passage)
    }

    fn uncalibrated(settings: &Embedding, source: &ModelSource, folder: &Path) -> Result<Option<Self>> {
        let (engine, identity, own) = match source {
            ModelSource::Endpoint { url, model } => {
                (Engine::Remote(Endpoint::new(url, model, settings)?), format!("{url} {model}"), None)
            }
            ModelSource::Hub(_) | ModelSource::Folder(_) => {
                let Some(bert) = Bert::load(folder, settings.pooling)? else { return Ok(None) };
                let (identity, own) = (bert.identity(), bert.prefixes());
                (Engine::Local(Box::new(bert)), identity, own)
            }
        };
        let own = own.unwrap_or_else(|| Prefixes::usual_for(&source.name()));
        let prefixes = Prefixes {
            query: settings.query_prefix.clone().unwrap_or(own.query),
            passage: settings.passage_prefix.clone().unwrap_or(own.passage),
        };
        let id = Id::of([&identity, &prefixes.query, &prefixes.passage]);
        Ok(Some(Self { id, engine, prefixes, calibration: None }))
    }

    pub fn is_default(&self) -> bool {
        matches!(&self.engine, Engine::Local(bert) if bert.weights_sha256() == download::DEFAULT_WEIGHTS_SHA256)
    }

    fn vectors(&self, texts: &[&str], purpose: InputKind) -> Result<Vec<Vector>> {
        let finish = |(mut floats, text): (Vec<f32>, &&str)| {
            if let Some(calibration) = &self.calibration {
                calibration.centre(&mut floats, text, purpose)?;
            }
            Ok(Vector::quantize(&floats).made_by(self.id))
        };
        self.floats(texts, purpose)?.into_iter().zip(texts).map(finish).collect()
    }

    /// The model's own vectors, at unit length.
    fn floats(&self, texts: &[&str], purpose: InputKind) -> Result<Vec<Vec<f32>>> {
        let (prefix, tokens) = match purpose {
            InputKind::Query => (&self.prefixes.query, QUERY_TOKENS),
            InputKind::Passage => (&self.prefixes.passage, PASSAGE_TOKENS),
        };
        // Few tokens are longer than 12 bytes, so this only spares the tokenizer a huge paste.
        let opening = |text: &str| format!("{prefix}{}", &text[..text.floor_char_boundary(12 * tokens)]);
        let texts: Vec<String> = texts.iter().map(|text| opening(text.trim())).collect();
        let mut vectors = match &self.engine {
            Engine::Local(bert) => bert.embed(&texts, tokens)?,
            Engine::Remote(endpoint) => endpoint.embed(&texts, purpose)?,
        };
        for vector in &mut vectors {
            let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            vector.iter_mut().for_each(|value| *value /= length);
        }
        Ok(vectors)
    }
}

impl Prefixes {
    /// For the families whose files don't state their prefixes.
    fn usual_for(model: &str) -> Self {
        let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
        let (query, passage) = match name {
            _ if name.split(['-', '_', ':']).any(|part| part == "e5") => ("query: ", "passage: "),
            _ if name.contains("nomic-embed") => ("search_query: ", "search_document: "),
            _ => ("", ""),
        };
        Self { query: query.to_owned(), passage: passage.to_owned() }
    }
}
