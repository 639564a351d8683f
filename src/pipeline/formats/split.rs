//! Cuts a stream of bytes into records, one in memory at a time, and saves what it can from broken ones.

use std::io::{self, BufRead, Read};

use super::{Format, Json};
use crate::domain::cursor::{Flaw, MAX_RECORD};

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'a> {
    /// A record, with its line break if it has one.
    Record(&'a [u8]),
    Flawed(Flaw),
    /// A list starts, whose messages are a conversation of their own.
    List,
    /// Bytes that were stepped over.
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// A record on each line.
    Lines,
    /// Records of any number of lines, alone or in lists.
    Document,
    /// Lines that only the format of this name can make sense of, and only together.
    Text(&'static str),
}

impl Layout {
    /// Detects the layout from the start of a file, since names mislead. `None` if the file can't be a chat.
    pub fn of(head: &[u8], name: &str) -> Option<Self> {
        if let Some(format) = Format::of_text(head) {
            return Some(Self::Text(format.name));
        }
        let head = String::from_utf8_lossy(head);
        let head = head.trim_start_matches(is_padding);
        let first_line = head.split_once('\n').map(|(line, _)| line.trim_end());
        let is_list = head.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', '[', ']', '"']));
        let named_lines = name.contains(".jsonl") || name.contains(".ndjson");
        let is_document = match first_line {
            Some(line) => line == "{" || line.ends_with('[') || (!named_lines && line.ends_with([',', '{'])),
            None => !named_lines,
        };
        if is_list || (head.starts_with(['{', '[']) && is_document) {
            return Some(Self::Document);
        }
        if named_lines || head.is_empty() || head.starts_with('{') {
            return Some(Self::Lines);
        }
        // JSON may follow a comment or a code fence.
        (name.contains(".json") && head.lines().any(|line| line.starts_with(['{', '[']))).then_some(Self::Document)
    }
}

pub struct Splitter<Input> {
    input: Input,
    pub layout: Layout,
    record: Vec<u8>,
    /// Where the last piece started, and where the next does.
    pub start: u64,
    pub offset: u64,
    /// The rest of a line that was too long is still to be stepped over.
    pub is_skipping: bool,
    open_lists: usize,
    /// The records come from the `conversations` of an outer object.
    is_wrapped: bool,
}

impl<Input: BufRead> Splitter<Input> {
    pub fn new(input: Input, layout: Layout) -> Self {
        Self {
            input,
            layout,
            record: Vec::new(),
            start: 0,
            offset: 0,
            is_skipping: false,
            open_lists: 0,
            is_wrapped: false,
        }
    }

    pub fn next_piece(&mut self) -> io::Result<Option<Piece<'_>>> {
        self.record.clear();
        self.start = self.offset;
        match self.layout {
            Layout::Lines | Layout::Text(_) => self.next_line(),
            Layout::Document => self.next_value(),
        }
    }

    fn next_line(&mut self) -> io::Result<Option<Piece<'_>>> {
        let most = if self.is_skipping { 1 << 16 } else { MAX_RECORD as u64 + 1 };
        let length = self.input.by_ref().take(most).read_until(b'\n', &mut self.record)?;
        self.offset += length as u64;
        let goes_on = !self.record.ends_with(b"\n");
        Ok(if length == 0 {
            None
        } else if self.is_skipping {
            self.is_skipping = goes_on;
            Some(Piece::Nothing)
        } else if goes_on && length > MAX_RECORD {
            (self.is_skipping, self.record) = (true, Vec::new());
            Some(Piece::Flawed(Flaw::TooLong))
        } else {
            Some(Piece::Record(&self.record))
        })
    }

    fn next_value(&mut self) -> io::Result<Option<Piece<'_>>> {
        let buffer = self.input.fill_buf()?;
        let Some(&first) = buffer.first() else {
            return Ok((std::mem::take(&mut self.open_lists) > 0).then_some(Piece::Flawed(Flaw::CutOff)));
        };
        let is_between = |byte: &u8| byte.is_ascii_whitespace() || matches!(byte, b',' | 0);
        let (length, piece) = match first {
            b'{' => return self.next_object(0).map(Some),
            b'[' => {
                self.open_lists += 1;
                (1, Piece::List)
            }
            b']' if self.is_wrapped && self.open_lists == 1 => {
                (self.is_wrapped, self.open_lists) = (false, 0);
                return self.next_object(2).map(|_| Some(Piece::Nothing));
            }
            b']' => {
                self.open_lists = self.open_lists.saturating_sub(1);
                (1, Piece::Nothing)
            }
            _ if is_between(&first) => (buffer.iter().take_while(|byte| is_between(byte)).count(), Piece::Nothing),
            _ => (buffer.iter().take_while(|byte| !b"{[]".contains(byte)).count(), Piece::Flawed(Flaw::NotJson)),
        };
        self.input.consume(length);
        self.offset += length as u64;
        Ok(Some(piece))
    }

    /// Reads until `depth` and the brackets opened on the way are closed. Whether that is JSON is found out later.
    fn next_object(&mut self, mut depth: usize) -> io::Result<Piece<'_>> {
        let may_wrap = depth == 0 && self.open_lists == 0;
        let (mut in_string, mut escaped) = (false, false);
        loop {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                self.open_lists = 0;
                return Ok(Piece::Flawed(Flaw::CutOff));
            }
            let (mut used, mut pause) = (0, false);
            while !pause && let Some(&byte) = buffer.get(used) {
                used += 1;
                match byte {
                    _ if escaped => escaped = false,
                    b'"' => in_string = !in_string,
                    b'\\' => escaped = in_string,
                    _ if in_string => {
                        used += memchr::memchr2(b'"', b'\\', &buffer[used..]).unwrap_or(buffer.len() - used)
                    }
                    b'{' | b'[' => {
                        depth += 1;
                        pause = may_wrap && depth == 2 && byte == b'[';
                    }
                    b'}' | b']' => {
                        depth -= 1;
                        pause = depth == 0;
                    }
                    _ => (),
                }
            }
            self.offset += used as u64;
            let fits = self.offset - self.start <= MAX_RECORD as u64;
            if fits {
                self.record.extend_from_slice(&buffer[..used]);
            }
            self.input.consume(used);
            if depth == 0 {
                return Ok(if fits { Piece::Record(&self.record) } else { Piece::Flawed(Flaw::TooLong) });
            }
            if pause && opens_conversations(&self.record) && !opens_message(self.input.fill_buf()?) {
                (self.is_wrapped, self.open_lists) = (true, 1);
                return Ok(Piece::List);
            }
        }
    }
}

/// Whether the text ends in `"conversations": [`: a list that can be all of a large export.
fn opens_conversations(text: &[u8]) -> bool {
    let name = text.strip_suffix(b"[").and_then(|text| text.trim_ascii_end().strip_suffix(b":"));
    name.is_some_and(|name| name.trim_ascii_end().ends_with(b"\"conversations\""))
}

/// Whether a list starts with a message. In ShareGPT, `conversations` holds the messages of one conversation.
fn opens_message(text: &[u8]) -> bool {
    let fields = text.trim_ascii_start().strip_prefix(b"{").unwrap_or_default().trim_ascii_start();
    [r#""from""#, r#""value""#, r#""role""#, r#""content""#].iter().any(|name| fields.starts_with(name.as_bytes()))
}

pub(super) fn is_padding(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\0' | ',' | BYTE_ORDER_MARK)
}

/// Reads each whole object in a line. Crashes leave objects joined, padded with NULs, or behind one that was cut off.
pub(super) fn each_object(line: &[u8], mut read: impl FnMut(&Json)) -> Option<Flaw> {
    let text = str::from_utf8(line).or_else(|error| str::from_utf8(&line[..error.valid_up_to()])).unwrap_or_default();
    let mut rest = text.trim_start_matches(is_padding);
    while let Some((object, after)) = Json::object(rest) {
        read(&object);
        rest = after.trim_start_matches(is_padding);
    }
    if rest.is_empty() && text.len() == line.len() {
        return None;
    }
    let unread = &line[text.len() - rest.len()..];
    if let Some((object, _)) = last_object(unread).and_then(|last| Json::object(str::from_utf8(last).ok()?)) {
        read(&object);
    }
    Some(match serde_json::from_str::<serde_json::Value>(rest) {
        _ if text.len() < line.len() => Flaw::NotUtf8,
        Err(error) if error.to_string().starts_with("trailing comma") => Flaw::TrailingComma,
        _ => Flaw::NotJson,
    })
}

/// The object that a line ends in, found by matching brackets backwards, unless it is a field of another.
fn last_object(line: &[u8]) -> Option<&[u8]> {
    let line = Some(line.trim_ascii_end()).filter(|line| line.ends_with(b"}"))?;
    let (mut depth, mut in_string) = (0_usize, false);
    let start = (0..line.len()).rev().find(|&at| {
        match line[at] {
            b'"' => in_string ^= line[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0,
            b'}' if !in_string => depth += 1,
            b'{' if !in_string => depth -= 1,
            _ => (),
        }
        depth == 0
    })?;
    (!line[..start].trim_ascii_end().ends_with(b"\":")).then(|| &line[start..])
}
