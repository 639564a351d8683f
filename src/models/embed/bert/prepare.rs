//! Turns a model as it is published into the int8 file that loads quickly.

use std::fs::{self, File};
use std::io::{BufWriter, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use safetensors::Dtype;
use safetensors::tensor::Metadata;
use serde_json::Value;

use super::file::PartWriter;
use super::{Dimensions, Header, PREPARED, stamp, tokenizer};
use crate::base::files::{DRAFT_PREFIX, open_private, sha256_of};
use crate::config::Pooling;
use crate::language::text;
use crate::models::embed::Prefixes;

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";
/// This file and the next are optional.
pub const POOLING: &str = "1_Pooling/config.json";
pub const PROMPTS: &str = "config_sentence_transformers.json";

/// Rows of the word table to convert at a time, so that memory stays small.
const WORDS_AT_ONCE: usize = 1024;

/// The caller holds the folder's lock.
pub fn prepare(files: &Path, folder: &Path) -> Result<()> {
    let shape = read_shape(files)?;
    let path = files.join(WEIGHTS);
    let unusable = |file| format!("can't use {}", files.join(file).display());
    let weights = Weights::open(&path).with_context(|| unusable(WEIGHTS))?;
    let header = Header {
        shape,
        pooling: read_pooling(files)?,
        prefixes: read_prefixes(files)?,
        weights_sha256: sha256_of(&path)?,
        source: (path.to_string_lossy().into_owned().into(), stamp(&path)),
    };

    let draft = folder.join(format!("{DRAFT_PREFIX}{PREPARED}"));
    let file = open_private(&draft)?;
    file.set_len(0)?;
    let mut out = PartWriter(BufWriter::with_capacity(1 << 18, file));
    out.json(&header)?;
    tokenizer::prepare(&read_text(files, TOKENIZER)?, shape.vocab_size, &mut out)
        .with_context(|| unusable(TOKENIZER))?;
    weights.convert(shape, &mut out).with_context(|| format!("can't convert {}", path.display()))?;
    out.0.into_inner().map_err(|failed| failed.into_error())?.sync_all()?;
    Ok(fs::rename(draft, folder.join(PREPARED))?)
}

/// Fails if the folder's model is of a kind that can't run here.
pub fn check_config(files: &Path) -> Result<()> {
    read_shape(files).map(drop)
}

fn read_shape(files: &Path) -> Result<Dimensions> {
    let config = read_json(files, CONFIG)?;
    for (key, supported) in [("model_type", "bert"), ("hidden_act", "gelu"), ("position_embedding_type", "absolute")] {
        let given = &config[key];
        ensure!(given.is_null() || given == supported, "its {key} is {given}, and only \"{supported}\" is supported");
    }
    let shape: Dimensions =
        serde_json::from_value(config).with_context(|| format!("{CONFIG} is not a BERT model's"))?;
    let Dimensions { hidden_size, num_attention_heads, intermediate_size, max_position_embeddings, .. } = shape;
    ensure!(
        hidden_size.min(intermediate_size) > 0
            && hidden_size.is_multiple_of(num_attention_heads)
            && max_position_embeddings > 2,
        "the sizes in {CONFIG} don't fit together"
    );
    Ok(shape)
}

fn read_pooling(files: &Path) -> Result<Pooling> {
    let first = files.join(POOLING).exists() && read_json(files, POOLING)?["pooling_mode_cls_token"] == true;
    Ok(if first { Pooling::First } else { Pooling::Mean })
}

fn read_prefixes(files: &Path) -> Result<Option<Prefixes>> {
    if !files.join(PROMPTS).exists() {
        return Ok(None);
    }
    let prompts = &read_json(files, PROMPTS)?["prompts"];
    let passage = prompts["passage"].as_str().or(prompts["document"].as_str()).unwrap_or_default();
    let query = prompts["query"].as_str().filter(|query| !query.is_empty());
    Ok(query.map(|query| Prefixes { query: query.to_owned(), passage: passage.to_owned() }))
}

fn read_json(files: &Path, name: &str) -> Result<Value> {
    serde_json::from_str(&read_text(files, name)?)
        .with_context(|| format!("{} is not JSON", files.join(name).display()))
}

fn read_text(files: &Path, name: &str) -> Result<String> {
    text::read_file(&files.join(name)).with_context(|| format!("can't read {}", files.join(name).display()))
}

/// A safetensors file, read a piece at a time.
struct Weights {
    file: File,
    tensors: Metadata,
    start: u64,
}

impl Weights {
    fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let mut header_length = [0; 8];
        ensure!(file.read_exact(&mut header_length).is_ok(), "it is cut short");
        let header_length = u64::from_le_bytes(header_length);
        let header = std::io::BufReader::new((&file).take(header_length));
        let tensors: Metadata = serde_json::from_reader(header).context("it is not a safetensors file")?;
        let start = header_length.saturating_add(8);
        ensure!(file.metadata()?.len().checked_sub(start) == Some(tensors.data_len() as u64), "it is cut short");
        Ok(Self { file, tensors, start })
    }

    /// In the order in which the encoder reads.
    fn convert(&self, shape: Dimensions, out: &mut PartWriter) -> Result<()> {
        let (width, wide) = (shape.hidden_size, shape.intermediate_size);
        let segment = self.rows("embeddings.token_type_embeddings.weight", width, 0..1)?;
        let positions = 0..shape.max_position_embeddings.min(crate::models::embed::PASSAGE_TOKENS);
        let mut positions = self.rows("embeddings.position_embeddings.weight", width, positions)?;
        positions.iter_mut().zip(segment.iter().cycle()).for_each(|(position, segment)| *position += segment);
        out.floats(&positions)?;
        self.convert_norm("embeddings", width, out)?;

        for layer in 0..shape.num_hidden_layers {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            let projections = ["query", "key", "value"].map(|part| name(&format!("attention.self.{part}")));
            self.convert_linear(&projections, width, width, out)?;
            self.convert_linear(&[name("attention.output.dense")], width, width, out)?;
            self.convert_norm(&name("attention.output"), width, out)?;
            self.convert_linear(&[name("intermediate.dense")], width, wide, out)?;
            self.convert_linear(&[name("output.dense")], wide, width, out)?;
            self.convert_norm(&name("output"), width, out)?;
        }

        for start in (0..shape.vocab_size).step_by(WORDS_AT_ONCE) {
            let words = start..shape.vocab_size.min(start + WORDS_AT_ONCE);
            let rows = self.rows("embeddings.word_embeddings.weight", width, words)?;
            rows.chunks(width).try_for_each(|row| out.word(row))?;
        }
        Ok(())
    }

    /// Layers that share their input are concatenated into one matrix.
    fn convert_linear(&self, names: &[String], inputs: usize, outputs: usize, out: &mut PartWriter) -> Result<()> {
        let (mut weights, mut bias) = (Vec::new(), Vec::new());
        for name in names {
            weights.extend(self.rows(&format!("{name}.weight"), inputs, 0..outputs)?);
            bias.extend(self.rows(&format!("{name}.bias"), outputs, 0..1)?);
        }
        out.matrix(&weights, inputs)?;
        out.floats(&bias)
    }

    fn convert_norm(&self, name: &str, width: usize, out: &mut PartWriter) -> Result<()> {
        for (part, older_name) in [("weight", "gamma"), ("bias", "beta")] {
            let read = |part| self.rows(&format!("{name}.LayerNorm.{part}"), width, 0..1);
            out.floats(&read(older_name).or_else(|_| read(part))?)?;
        }
        Ok(())
    }

    fn rows(&self, name: &str, width: usize, rows: Range<usize>) -> Result<Vec<f32>> {
        let tensor = self.tensors.info(name).or_else(|| self.tensors.info(&format!("bert.{name}")));
        let tensor = tensor.with_context(|| format!("it has no tensor {name}"))?;
        let fits = tensor.shape.last() == Some(&width) && rows.end <= tensor.shape.iter().product::<usize>() / width;
        ensure!(fits, "{name} doesn't have the size that {CONFIG} gives");
        let row_bytes = width * tensor.dtype.bitsize() / 8;
        let mut bytes = vec![0; rows.len() * row_bytes];
        self.file.read_exact_at(&mut bytes, self.start + (tensor.data_offsets.0 + rows.start * row_bytes) as u64)?;
        let halves = bytes.as_chunks().0.iter().map(|&half| u16::from_le_bytes(half));
        Ok(match tensor.dtype {
            Dtype::F32 => bytes.as_chunks().0.iter().map(|&float| f32::from_le_bytes(float)).collect(),
            Dtype::F16 => halves.map(|half| rten_simd::f16::from_bits(half).to_f32()).collect(),
            Dtype::BF16 => halves.map(|half| f32::from_bits(u32::from(half) << 16)).collect(),
            other => bail!("{name} holds {other}, and only floats are supported"),
        })
    }
}
