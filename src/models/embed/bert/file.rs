//! The prepared model's file: parts in a fixed order, each behind its length and checksum, then the word table.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::os::unix::fs::FileExt;

use anyhow::{Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use super::Dimensions;

const SCALE_BYTES: usize = size_of::<f32>();

pub struct PartWriter(pub BufWriter<File>);

impl PartWriter {
    pub fn bytes(&mut self, part: &[u8]) -> Result<()> {
        self.0.write_all(&(part.len() as u64).to_le_bytes())?;
        self.0.write_all(&xxh3_64(part).to_le_bytes())?;
        Ok(self.0.write_all(part)?)
    }

    pub fn floats(&mut self, floats: &[f32]) -> Result<()> {
        self.bytes(&floats.iter().flat_map(|float| float.to_le_bytes()).collect::<Vec<_>>())
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        self.bytes(&serde_json::to_vec(value)?)
    }

    /// A matrix, as the scale of each row and then the rows in int8.
    pub fn matrix(&mut self, floats: &[f32], width: usize) -> Result<()> {
        let (scales, rows): (Vec<_>, Vec<_>) = floats.chunks(width).map(quantize).unzip();
        self.floats(&scales)?;
        self.bytes(&rows.concat())
    }

    pub fn word(&mut self, row: &[f32]) -> Result<()> {
        let (scale, row) = quantize(row);
        self.0.write_all(&scale.to_le_bytes())?;
        Ok(self.0.write_all(&row)?)
    }
}

fn quantize(row: &[f32]) -> (f32, Vec<u8>) {
    let scale = row.iter().fold(1e-20_f32, |largest, value| largest.max(value.abs())) / 127.0;
    (scale, row.iter().map(|value| (value / scale).round() as i8 as u8).collect())
}

pub struct Parts {
    file: File,
    offset: u64,
    length: u64,
}

impl Parts {
    pub fn new(file: File) -> Result<Self> {
        Ok(Self { length: file.metadata()?.len(), file, offset: 0 })
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let mut head = [[0; 8]; 2];
        ensure!(self.file.read_exact(head.as_flattened_mut()).is_ok(), "it is cut short");
        let [length, checksum] = head.map(u64::from_le_bytes);
        self.offset = length.saturating_add(self.offset + size_of_val(&head) as u64);
        ensure!(self.offset <= self.length, "it is cut short");
        let mut part = vec![0; length as usize];
        self.file.read_exact(&mut part)?;
        ensure!(xxh3_64(&part) == checksum, "a checksum is wrong");
        Ok(part)
    }

    pub fn floats(&mut self) -> Result<Vec<f32>> {
        Ok(self.bytes()?.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    }

    pub fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        Ok(serde_json::from_slice(&self.bytes()?)?)
    }

    pub(super) fn word_table(self, shape: Dimensions) -> Result<WordTable> {
        let row_bytes = SCALE_BYTES + shape.hidden_size;
        ensure!(self.length - self.offset == (shape.vocab_size * row_bytes) as u64, "it is cut short");
        Ok(WordTable { file: self.file, start: self.offset, row_bytes })
    }
}

/// Read a row at a time, since mapped pages would count as the daemon's memory.
pub struct WordTable {
    file: File,
    start: u64,
    row_bytes: usize,
}

impl WordTable {
    pub fn append_row(&self, token: u32, floats: &mut Vec<f32>) -> Result<()> {
        let mut row = vec![0; self.row_bytes];
        self.file.read_exact_at(&mut row, self.start + u64::from(token) * self.row_bytes as u64)?;
        let scale = f32::from_le_bytes(row[..SCALE_BYTES].try_into()?);
        floats.extend(row[SCALE_BYTES..].iter().map(|&value| f32::from(value as i8) * scale));
        Ok(())
    }
}
