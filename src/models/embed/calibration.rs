//! Brings another model's cosines into the range of the default's, on which thresholds are tuned.
//!
//! Many models put every text in one narrow cone: with E5, unrelated sentences have a cosine of 0.75. Subtracting most
//! of the mean vector spreads them out. The mean differs by language and by prefix.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Embedder, InputKind};
use crate::base::files::write_private_file;
use crate::base::id::Id;
use crate::language::text;

/// Unrelated sentences, in English and Chinese.
const SAMPLES: &str = include_str!("calibration.txt");

/// The default model's mean cosine between the samples.
const UNRELATED: f32 = 0.05;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Calibration {
    /// By purpose, then for English and for Chinese.
    centres: [[Vec<f32>; 2]; 2],
}

impl Calibration {
    pub fn measure(embedder: &Embedder) -> Result<Self> {
        let (chinese, english): (Vec<_>, Vec<_>) = SAMPLES.lines().partition(|line| text::is_chinese(line));
        let centres = |purpose| -> Result<_> {
            Ok([centre_of(&embedder.floats(&english, purpose)?), centre_of(&embedder.floats(&chinese, purpose)?)])
        };
        Ok(Self { centres: [centres(InputKind::Query)?, centres(InputKind::Passage)?] })
    }

    pub fn centre(&self, vector: &mut [f32], text: &str, purpose: InputKind) -> Result<()> {
        let centre = &self.centres[purpose as usize][usize::from(text::is_chinese(text))];
        ensure!(centre.len() == vector.len(), "the model's vectors have changed in length since it was set up");
        vector.iter_mut().zip(centre).for_each(|(value, shared)| *value -= shared);
        Ok(())
    }

    pub fn read(folder: &Path, embedder: Id) -> Result<Option<Self>> {
        let path = path_of(folder, embedder);
        let damaged = || format!("{} is damaged", path.display());
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => serde_json::from_slice(&bytes.with_context(damaged)?).with_context(damaged),
        }
    }

    pub fn write(&self, folder: &Path, embedder: Id) -> Result<()> {
        write_private_file(&path_of(folder, embedder), &serde_json::to_vec(self)?)
    }
}

fn path_of(folder: &Path, embedder: Id) -> PathBuf {
    folder.join(format!("calibration-{embedder}.json"))
}

/// The multiple of these unit vectors' mean that, when subtracted, leaves them a mean cosine of [`UNRELATED`].
fn centre_of(vectors: &[Vec<f32>]) -> Vec<f32> {
    let count = vectors.len() as f32;
    let mut mean = vec![0.0; vectors[0].len()];
    for vector in vectors {
        mean.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value / count);
    }
    // The mean cosine is also the squared length of what the vectors share. The rest is each one's own.
    let shared = (mean.iter().map(|value| value * value).sum::<f32>() * count - 1.0) / (count - 1.0);
    let kept = (UNRELATED / (1.0 - UNRELATED) * (1.0 - shared).max(0.0) / shared.max(UNRELATED)).sqrt().min(1.0);
    mean.iter().map(|value| value * (1.0 - kept)).collect()
}
