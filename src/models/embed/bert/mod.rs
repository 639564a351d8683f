//! A BERT sentence encoder with int8 weights.
//!
//! The word table is most of a multilingual model and a text needs only a few of its rows, so it stays on disk.

mod encoder;
mod file;
mod linear;
mod prepare;
mod tokenizer;

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use self::encoder::Encoder;
use self::file::{Parts, WordTable};
pub use self::prepare::{CONFIG, POOLING, PROMPTS, TOKENIZER, WEIGHTS, check_config, prepare};
use self::tokenizer::Tokenizer;
use super::Prefixes;
use crate::base::error::panicked;
use crate::config::Pooling;

/// The prepared file's name. It has the format's number, so that two versions of memtail can share a folder.
pub const PREPARED: &str = "model-1.int8";

/// Larger batches fall out of the processor's cache.
const TOKENS_PER_BATCH: usize = 128;

pub struct Bert {
    header: Header,
    tokenizer: Tokenizer,
    encoder: Encoder,
    words: WordTable,
}

/// The first part of a prepared file.
#[derive(Debug, Serialize, Deserialize)]
struct Header {
    shape: Dimensions,
    pooling: Pooling,
    prefixes: Option<Prefixes>,
    weights_sha256: String,
    /// The weights that it was made from, and their stamp at that time.
    source: (PathBuf, Option<String>),
}

/// As `config.json` gives it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Dimensions {
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    max_position_embeddings: usize,
    vocab_size: usize,
    layer_norm_eps: f32,
}

impl Bert {
    /// `None` if nothing has been prepared in this folder, or its source has changed since.
    pub fn load(folder: &Path, pooling: Option<Pooling>) -> Result<Option<Self>> {
        let path = folder.join(PREPARED);
        let mut bert = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error).with_context(|| format!("can't read {}", path.display())),
            Ok(file) => Self::read(file).with_context(|| format!("the model file {} is damaged", path.display()))?,
        };
        bert.header.pooling = pooling.unwrap_or(bert.header.pooling);
        let (source, then) = &bert.header.source;
        let changed = stamp(source).is_some_and(|now| then.as_ref() != Some(&now));
        Ok((!changed).then_some(bert))
    }

    fn read(file: File) -> Result<Self> {
        let mut parts = Parts::new(file)?;
        let header: Header = parts.json()?;
        let tokenizer = Tokenizer::read(&mut parts)?;
        let encoder = Encoder::read(&mut parts, header.shape)?;
        Ok(Self { words: parts.word_table(header.shape)?, header, tokenizer, encoder })
    }

    pub fn identity(&self) -> String {
        format!("{} {} {}", self.header.weights_sha256, self.tokenizer.id(), self.header.pooling)
    }

    pub fn weights_sha256(&self) -> &str {
        &self.header.weights_sha256
    }

    pub(super) fn prefixes(&self) -> Option<Prefixes> {
        self.header.prefixes.clone()
    }

    pub fn embed(&self, texts: &[String], most_tokens: usize) -> Result<Vec<Vec<f32>>> {
        let most_tokens = most_tokens.min(self.header.shape.max_position_embeddings);
        let texts: Vec<Vec<u32>> = texts.iter().map(|text| self.tokenizer.encode(text, most_tokens)).collect();
        if texts.iter().map(Vec::len).sum::<usize>() <= TOKENS_PER_BATCH {
            return self.embed_on_one_core(&texts);
        }
        // A second core shortens a catch-up. The others are left to the user.
        let (first, second) = texts.split_at(texts.len() / 2);
        thread::scope(|threads| {
            let second = threads.spawn(|| self.embed_on_one_core(second));
            Ok([self.embed_on_one_core(first)?, second.join().unwrap_or_else(|_| Err(panicked()))?].concat())
        })
    }

    fn embed_on_one_core(&self, texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        // The matrix kernels spread over whichever rayon pool they run in. This one has a single thread, which
        // inherits the caller's priority and ends with the call.
        rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
            let (mut vectors, mut rest) = (Vec::new(), texts);
            while !rest.is_empty() {
                let mut tokens = 0;
                let fitting = rest.iter().take_while(|text| {
                    tokens += text.len();
                    tokens <= TOKENS_PER_BATCH
                });
                let batch;
                (batch, rest) = rest.split_at(fitting.count().max(1));
                vectors.extend(self.embed_batch(batch)?);
            }
            Ok(vectors)
        })
    }

    /// The texts' tokens are stacked as the rows of one matrix, so nothing is padded.
    fn embed_batch(&self, texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let width = self.header.shape.hidden_size;
        let mut states = Vec::new();
        for &token in texts.iter().flatten() {
            self.words.append_row(token, &mut states).context("can't read the model's word table")?;
        }
        let lengths: Vec<usize> = texts.iter().map(Vec::len).collect();
        self.encoder.run(&mut states, &lengths)?;
        ensure!(states.iter().all(|value| value.is_finite()), "the model gave numbers that are out of range");

        let mut rows = states.chunks_exact(width);
        let pool = |&length: &usize| {
            let mut sum = vec![0.0; width];
            for (place, row) in rows.by_ref().take(length).enumerate() {
                if place == 0 || self.header.pooling == Pooling::Mean {
                    sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
                }
            }
            sum
        };
        Ok(lengths.iter().map(pool).collect())
    }
}

/// Changes when the file does.
fn stamp(path: &Path) -> Option<String> {
    let file = path.metadata().ok()?;
    Some(format!("{} {}", file.len(), jiff::Timestamp::try_from(file.modified().ok()?).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{DEFAULT_MODEL, Embedding, Paths};
    use crate::domain::vector::Vector;
    use crate::models::embed::install::{folder_of, install};

    #[derive(Deserialize)]
    struct Reference {
        text: String,
        tokens: Vec<u32>,
        vector: Vec<f32>,
    }

    #[test]
    #[ignore = "downloads a model"]
    fn the_default_model_gives_the_reference_vectors() {
        check(DEFAULT_MODEL, include_str!("../../../../fixtures/embeddings/default.jsonl"));
    }

    #[test]
    #[ignore = "downloads a model"]
    fn a_word_piece_model_gives_the_reference_vectors() {
        check("intfloat/e5-small-v2", include_str!("../../../../fixtures/embeddings/e5-small-v2.jsonl"));
    }

    fn check(model: &str, references: &str) {
        let settings: Embedding = toml::from_str(&format!("model = {model:?}")).unwrap();
        let models = Paths::find(Some(Path::new("unused"))).unwrap().models;
        install(&settings, &models, &Default::default()).unwrap();
        let bert = Bert::load(&folder_of(&settings.source().unwrap().unwrap(), &models), None).unwrap().unwrap();

        let references: Vec<Reference> = references.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let texts: Vec<String> = references.iter().map(|reference| reference.text.clone()).collect();
        for (Reference { text, tokens, vector }, ours) in references.iter().zip(bert.embed(&texts, 128).unwrap()) {
            assert_eq!(&bert.tokenizer.encode(text, 128), tokens, "{text}");
            let cosine = Vector::quantize(&ours).cosine(&Vector::quantize(vector));
            println!("{model}, {} tokens: {cosine}", tokens.len());
            assert!(cosine > 0.99, "{cosine} for {text}");
        }
    }
}
