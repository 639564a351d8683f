//! Opening a chat file: what it is packed in, and the JSON texts that it holds.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::CrcReader;
use flate2::read::{DeflateDecoder, MultiGzDecoder};
use ruzstd::decoding::StreamingDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::files::{is_named_json, is_skipped, lower_name};
use crate::pipeline::formats::{Format, Layout, Splitter};

pub const BUFFER: usize = 128 * 1024;

/// Enough to tell a file's layout from.
const HEAD: usize = 16 * 1024;

/// What an archive may unpack to. Chat packs about ten to one.
const MAX_UNPACKED: u64 = 8 << 30;
const MAX_UNPACKED_PER_BYTE: u64 = 500;
const ALWAYS_UNPACKED: u64 = 256 << 20;

pub const NOT_JSON: &str = "it is no chat history: it is not JSON, JSON Lines, or a zip, gzip or zstd file of those, nor the Markdown of SpecStory or Aider";

type PackedInput = Box<dyn Read + Send>;
pub type Text = Splitter<Box<dyn BufRead + Send>>;

/// A file that can only be read from its start to its end.
pub struct Package {
    file: File,
    parts: VecDeque<Part>,
    limit: u64,
}

struct Part {
    /// Within a zip file, its path there follows the file's own.
    path: PathBuf,
    packing: Packing,
}

enum Packing {
    None,
    Gzip,
    Zstd,
    Zipped { start: u64, packed: u64, size: u64, crc: u32, is_deflated: bool },
}

impl Package {
    /// `None` for plain lines of UTF-8, which can be followed as they grow.
    pub fn of(file: &File, path: &Path, size: u64) -> Result<Option<Self>> {
        let mut head = vec![0; HEAD];
        let length = file.read_at(&mut head, 0)?;
        let limit = size.saturating_mul(MAX_UNPACKED_PER_BYTE).clamp(ALWAYS_UNPACKED, MAX_UNPACKED);
        let whole = |packing| VecDeque::from([Part { path: path.to_owned(), packing }]);
        let parts = match &head[..length] {
            [b'P', b'K', 3 | 5, 4 | 6, ..] => zipped_parts(file, path, limit)?,
            [0x1f, 0x8b, ..] => whole(Packing::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => whole(Packing::Zstd),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => whole(Packing::None),
            head => match Layout::of(head, &lower_name(path)).context(NOT_JSON)? {
                Layout::Lines => return Ok(None),
                Layout::Document | Layout::Text(_) => whole(Packing::None),
            },
        };
        Ok(Some(Self { file: file.try_clone()?, parts, limit }))
    }

    /// How much of the file has been read.
    pub fn position(&mut self) -> u64 {
        self.file.stream_position().unwrap_or(0)
    }

    pub fn is_at_end(&self) -> bool {
        self.parts.is_empty()
    }

    /// The next text, skipping parts that aren't JSON. Texts share the file's position, so only the latest may be read.
    pub fn next_text(&mut self) -> Result<Option<(PathBuf, Text)>> {
        while let Some(Part { path, packing }) = self.parts.pop_front() {
            let mut decoded =
                DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.unpack(packing)?);
            let mut head = Vec::new();
            decoded.by_ref().take(HEAD as u64).read_to_end(&mut head)?;
            if let Some(layout) = Layout::of(&head, &lower_name(&path)) {
                let text = BufReader::with_capacity(BUFFER, io::Cursor::new(head).chain(decoded));
                return Ok(Some((path, Splitter::new(Box::new(text) as Box<dyn BufRead + Send>, layout))));
            }
        }
        Ok(None)
    }

    fn unpack(&self, packing: Packing) -> Result<PackedInput> {
        let mut file = self.file.try_clone()?;
        file.rewind()?;
        let limited = |input| Box::new(Limited { input, left: self.limit, limit: self.limit });
        Ok(match packing {
            Packing::None => Box::new(file),
            Packing::Gzip => limited(Box::new(MultiGzDecoder::new(file)) as PackedInput),
            Packing::Zstd => limited(Box::new(Frames { frame: None, input: Some(BufReader::new(file)) })),
            Packing::Zipped { start, packed, size, crc, is_deflated } => {
                file.seek(SeekFrom::Start(start))?;
                let input: PackedInput = if is_deflated {
                    Box::new(DeflateDecoder::new(file.take(packed)))
                } else {
                    Box::new(file.take(packed))
                };
                Box::new(Checked { input: CrcReader::new(input.take(size)), crc })
            }
        })
    }
}

fn zipped_parts(file: &File, path: &Path, limit: u64) -> Result<VecDeque<Part>> {
    let mut zip = ZipArchive::new(BufReader::new(file)).context("the zip file is damaged or not fully downloaded")?;
    let (mut parts, mut unpacked, mut holds_zip) = (VecDeque::new(), 0_u64, false);
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index)?;
        let Some(name) = entry.enclosed_name().filter(|_| entry.is_file()) else { continue };
        holds_zip |= lower_name(&name).ends_with(".zip");
        if !(is_named_json(&name) || Format::is_markdown_chat(&name))
            || name.components().any(|folder| is_skipped(folder.as_os_str()))
        {
            continue;
        }
        let is_deflated = entry.compression() == CompressionMethod::DEFLATE;
        ensure!(!entry.encrypted(), "the zip file has a password; unpack it first");
        ensure!(
            is_deflated || entry.compression() == CompressionMethod::STORE,
            "its compression is unusual; unpack it first"
        );
        unpacked = unpacked.saturating_add(entry.size());
        ensure!(unpacked <= limit, too_large(limit));
        let (start, packed) = (entry.data_start().context("the zip file is damaged")?, entry.compressed_size());
        let packing = Packing::Zipped { start, packed, size: entry.size(), crc: entry.crc32(), is_deflated };
        parts.push_back(Part { path: path.join(name), packing });
    }
    match (parts.is_empty(), holds_zip) {
        (true, true) => bail!("the zip file holds more zip files; unpack it first"),
        (true, false) => bail!("it is no chat history: the zip file holds no JSON file"),
        (false, _) => Ok(parts),
    }
}

fn too_large(limit: u64) -> String {
    format!("it unpacks to more than {} MiB, the limit for an archive of its size; unpack it first", limit >> 20)
}

/// Fails once more than `limit` bytes have come.
struct Limited {
    input: PackedInput,
    left: u64,
    limit: u64,
}

impl Read for Limited {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer).map_err(damaged)?;
        self.left = self.left.checked_sub(length as u64).ok_or_else(|| io::Error::other(too_large(self.limit)))?;
        Ok(length)
    }
}

/// A reader that fails at the end if the checksum doesn't match.
struct Checked {
    input: CrcReader<io::Take<PackedInput>>,
    crc: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.input.read(buffer).map_err(damaged)? {
            0 if !buffer.is_empty() && self.input.crc().sum() != self.crc => {
                Err(damaged(io::Error::other("wrong checksum")))
            }
            length => Ok(length),
        }
    }
}

fn damaged(error: io::Error) -> io::Error {
    if error.raw_os_error().is_some() { error } else { io::Error::other(format!("the archive is damaged: {error}")) }
}

/// All frames of a zstd file. The decoder stops after one.
struct Frames {
    frame: Option<StreamingDecoder<BufReader<File>, ruzstd::decoding::FrameDecoder>>,
    input: Option<BufReader<File>>,
}

impl Read for Frames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(mut input) = self.input.take()
                && !input.fill_buf()?.is_empty()
            {
                self.frame = Some(StreamingDecoder::new(input).map_err(io::Error::other)?);
            }
            let Some(frame) = &mut self.frame else { return Ok(0) };
            match frame.read(buffer)? {
                0 if !buffer.is_empty() => self.input = self.frame.take().map(StreamingDecoder::into_inner),
                length => return Ok(length),
            }
        }
    }
}
