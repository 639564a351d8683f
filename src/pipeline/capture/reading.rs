//! Reading one file, a bounded portion at a time.
//!
//! Plain lines are followed from their cursor. Any other file is read whole each time that it changes.
//! When in doubt a file is read again from its start, which the turns' keys make harmless.

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::io::{self, BufReader, Seek, SeekFrom};
use std::mem::take;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};

use super::database::{self, Conversations};
use super::dating;
use super::unpack::{BUFFER, NOT_JSON, Package, Text};
use crate::base::clock;
use crate::base::files::stamp;
use crate::base::id::Id;
use crate::domain::cursor::{Anchor, Cursor, Flaw, ParserState, Trouble};
use crate::domain::turn::Withdrawal;
use crate::pipeline::formats::{Database, Format, Layout, Message, Piece, Splitter, Title, Transcript};
use crate::store::Reader;

/// A portion ends after this many bytes of the file, or of text to store, which costs far more per byte.
const PORTION_BYTES: u64 = 8 << 20;
const PORTION_TEXT: usize = 256 << 10;
/// What storing a turn costs, in bytes of text.
const TURN_OVERHEAD: usize = 100;

const ANCHOR_BYTES: usize = 2048;

pub struct FileReader {
    path: PathBuf,
    format: Option<&'static Format>,
    cursor: Cursor,
    transcript: Transcript,
    whole: Option<Whole>,
    /// For a database: the conversations left to read, and its stamp.
    conversations: Option<(Conversations, Option<Id>)>,
    pub portion_bytes: u64,
    /// Whether the file was watched since it was last read, so that what is new in it has just been written.
    pub is_live: bool,
}

/// A file that is being read from its start to its end.
struct Whole {
    package: Package,
    text: Option<Text>,
    stamp: Id,
    /// The flaws of the text that is being read. They count only if that turns out to be a chat.
    trouble: Trouble,
    has_json: bool,
    has_turns: bool,
}

#[derive(Default)]
pub struct Portion {
    pub messages: Vec<Message>,
    pub titles: Vec<Title>,
    pub withdrawals: Vec<Withdrawal>,
    /// The cursor to store with the messages.
    pub cursor: Cursor,
    /// How far into the file it ends.
    pub position: u64,
    pub is_last: bool,
}

impl FileReader {
    pub fn new(path: &Path, format: Option<&'static Format>, mut cursor: Cursor) -> Self {
        if let Some(held_from) = cursor.held_from.take() {
            (cursor.offset, cursor.is_skipping) = (held_from, false);
        }
        cursor.trouble.failure = None;
        let transcript = Transcript::new(path, format, cursor.thread.clone());
        Self {
            path: path.to_owned(),
            format,
            cursor,
            transcript,
            whole: None,
            conversations: None,
            portion_bytes: PORTION_BYTES,
            is_live: false,
        }
    }

    /// A failure ends the reading, and is noted in the cursor.
    pub fn next_portion(&mut self) -> Portion {
        let is_last = self.advance().unwrap_or_else(|error| {
            let cause = error.downcast_ref::<io::Error>().filter(|cause| cause.raw_os_error().is_some());
            let is_gone = cause.is_some_and(|cause| cause.kind() == io::ErrorKind::NotFound);
            self.cursor.trouble.failure = (!is_gone).then(|| format!("{error:#}"));
            // A system error may go away without the file changing, so the next scan tries again.
            if cause.is_some() {
                self.cursor.stamp = None;
            } else if let Some(whole) = &self.whole {
                self.cursor.stamp = Some(whole.stamp);
            }
            true
        });
        if is_last && self.cursor.trouble.failure.is_none() {
            self.note_end();
        }
        dating::correct(&mut self.transcript.messages, self.transcript.modified, clock::now());
        Portion {
            messages: take(&mut self.transcript.messages),
            titles: take(&mut self.transcript.titles),
            withdrawals: take(&mut self.transcript.withdrawals),
            cursor: self.cursor.clone(),
            position: self.whole.as_mut().map_or(self.cursor.offset, |whole| whole.package.position()),
            is_last,
        }
    }

    /// Records the file's modification time, which also dates a last prompt that has no exact time.
    fn note_end(&mut self) {
        let modified = self.transcript.modified;
        self.cursor.modified = Some(modified);
        let last = self.transcript.messages.last_mut().and_then(|message| message.period.as_mut());
        if let Some(period) = last.filter(|period| period.contains(&modified)) {
            *period = modified..=modified;
        }
    }

    /// True at the file's end.
    fn advance(&mut self) -> Result<bool> {
        if self.conversations.is_some() {
            return self.read_conversations();
        }
        if let Some(mut whole) = self.whole.take() {
            let outcome = self.read_whole(&mut whole);
            self.whole = Some(whole);
            return outcome;
        }
        // Without this flag, a pipe that has taken the file's place would block for ever.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&self.path)?;
        let metadata = file.metadata()?;
        ensure!(metadata.is_file(), "it is not a regular file");
        let format = self.format.or_else(|| database::is_database(&file).then(|| Format::of_database(&self.path)));
        if let Some((format, queries)) = format.and_then(|format| Some((format, format.database?))) {
            // Closing any other handle on the file would drop SQLite's locks.
            drop(file);
            return self.open_database(format, queries, &metadata);
        }
        let was_read = self.cursor.modified.is_some();
        if self.cursor.offset == 0 || !self.has_only_grown(&file, &metadata) {
            self.cursor = self.cursor.rewound();
            self.transcript = Transcript::new(&self.path, self.format, ParserState::default());
        }
        self.transcript.modified = Timestamp::try_from(metadata.modified()?).unwrap_or_default();
        self.transcript.unread_since = match self.cursor.modified {
            Some(_) if self.is_live => Timestamp::MAX,
            Some(last_read) => last_read,
            None => metadata.created().ok().and_then(|created| created.try_into().ok()).unwrap_or(Timestamp::MAX),
        };
        (self.cursor.size, self.cursor.inode) = (metadata.len(), metadata.ino());
        let stamp = stamp(&metadata);
        self.cursor.stamp = Some(stamp);
        if self.cursor.offset == 0
            && let Some(package) = Package::of(&file, &self.path, metadata.len())?
        {
            self.cursor.stamp = None;
            self.whole = Some(Whole {
                package,
                text: None,
                stamp,
                trouble: Trouble::default(),
                has_json: false,
                has_turns: false,
            });
            return self.advance();
        }
        let is_at_end = self.read_lines(file)?;
        if !is_at_end {
            self.cursor.stamp = None;
        } else if self.cursor.trouble.is_none()
            && self.cursor.unfinished.is_none()
            && self.transcript.end_conversation()
            && was_read
        {
            // It was rewritten, perhaps only in part so far. Reading it whole again undoes any mistake.
            self.cursor.inode = 0;
        }
        Ok(is_at_end)
    }

    fn open_database(&mut self, format: &'static Format, queries: &'static Database, file: &Metadata) -> Result<bool> {
        self.transcript = Transcript::new(&self.path, Some(format), ParserState::default());
        self.transcript.modified = Timestamp::try_from(file.modified()?).unwrap_or_default();
        self.cursor.thread.learn_format(&self.transcript.thread);
        // A change is in the log a moment before readers can see it, so a fresh log is read once more.
        let is_settled = !self.is_live || self.transcript.modified + SignedDuration::from_secs(1) < clock::now();
        self.cursor.stamp = Some(stamp(file));
        let (conversations, stamp) = Conversations::changed_since(&self.path, queries, self.cursor.changed_until)?;
        self.cursor.stamp = None;
        self.conversations = Some((conversations, is_settled.then_some(stamp)));
        self.read_conversations()
    }

    fn read_conversations(&mut self) -> Result<bool> {
        let Some((conversations, stamp)) = &mut self.conversations else { return Ok(true) };
        let (mut budget, mut bytes) = (Budget::until(self.portion_bytes), 0);
        while !budget.is_spent(bytes, &self.transcript) {
            let Some((record, changed)) = conversations.next()? else {
                self.cursor.stamp = *stamp;
                return Ok(true);
            };
            self.transcript.read(Piece::Record(record.as_bytes()));
            self.transcript.end_conversation();
            self.cursor.changed_until = changed.min(clock::now().as_millisecond());
            bytes += record.len() as u64;
        }
        Ok(false)
    }

    fn has_only_grown(&self, file: &File, now: &Metadata) -> bool {
        let Cursor { stamp: known, size, inode, first, last, .. } = self.cursor;
        let holds = |anchor: Anchor| {
            let mut bytes = vec![0; anchor.length];
            file.read_exact_at(&mut bytes, anchor.offset).is_ok() && Id::of([bytes]) == anchor.hash
        };
        let is_edited = now.len() == size && known.is_some_and(|known| known != stamp(now));
        now.ino() == inode && now.len() >= size && !is_edited && first.into_iter().chain(last).all(holds)
    }

    fn read_lines(&mut self, mut file: File) -> Result<bool> {
        let (cursor, transcript) = (&mut self.cursor, &mut self.transcript);
        let unread =
            |from: &u64| *from < cursor.offset && cursor.offset - from <= PORTION_BYTES && !transcript.has_open_calls();
        if let Some(from) = cursor.calls_from.filter(unread) {
            let mut lines = vec![0; (cursor.offset - from) as usize];
            file.read_exact_at(&mut lines, from)?;
            transcript.reopen_calls(&lines);
        }
        file.seek(SeekFrom::Start(cursor.offset))?;
        let mut lines = Splitter::new(BufReader::with_capacity(BUFFER, file), Layout::Lines);
        (lines.offset, lines.is_skipping) = (cursor.offset, cursor.is_skipping);
        let (mut budget, mut unfinished) = (Budget::until(cursor.offset + self.portion_bytes), None);
        let is_at_end = loop {
            let start = cursor.offset;
            let piece = match lines.next_piece() {
                Ok(Some(Piece::Record(line))) if !line.ends_with(b"\n") => {
                    unfinished = Some(line.to_vec());
                    break Ok(true);
                }
                Ok(Some(piece)) => piece,
                other => break other.map(|_| true),
            };
            if let Piece::Record(line) = piece
                && line.len() > 2
            {
                let end = &line[line.len().saturating_sub(ANCHOR_BYTES)..];
                let offset = start + (line.len() - end.len()) as u64;
                cursor.last = Some(Anchor { offset, length: end.len(), hash: Id::of([end]) });
                cursor.first = cursor.first.or(cursor.last);
            }
            cursor.trouble.note(start, transcript.read(piece));
            cursor.calls_from = transcript.has_open_calls().then(|| cursor.calls_from.unwrap_or(start));
            cursor.held_from = transcript.is_holding().then(|| cursor.held_from.unwrap_or(start));
            (cursor.offset, cursor.is_skipping) = (lines.offset, lines.is_skipping);
            if budget.is_spent(lines.offset, transcript) {
                break Ok(false);
            }
        };
        cursor.thread = transcript.thread.clone();
        // Some writers never end their last line. It is read if it is whole, and again once it has ended.
        let last_flaw = unfinished.and_then(|line| transcript.read(Piece::Record(&line)));
        cursor.thread.learn_format(&transcript.thread);
        let is_at_end = is_at_end?;
        if is_at_end && cursor.thread.format().is_none() && cursor.size > 0 {
            bail!(no_chat(cursor.trouble.flaws.first().map(|&(_, flaw)| flaw).or(last_flaw)));
        }
        cursor.unfinished = last_flaw;
        Ok(is_at_end)
    }

    fn read_whole(&mut self, whole: &mut Whole) -> Result<bool> {
        let Some(text) = &mut whole.text else {
            if let Some((path, text)) = whole.package.next_text()? {
                let Transcript { modified, unread_since, .. } = self.transcript;
                self.transcript = Transcript::new(&path, self.format, ParserState::default());
                (self.transcript.modified, self.transcript.unread_since) = (modified, unread_since);
                (whole.text, whole.trouble, whole.has_json) = (Some(text), Trouble::default(), true);
                return self.read_whole(whole);
            }
            ensure!(whole.has_json, NOT_JSON);
            ensure!(self.cursor.thread.format().is_some(), no_chat(whole.trouble.flaws.first().map(|&(_, flaw)| flaw)));
            // A client's own file is empty until its first prompt.
            ensure!(whole.has_turns || self.format.is_some(), no_turns(&self.cursor));
            self.cursor.stamp = Some(whole.stamp);
            return Ok(true);
        };
        if let Layout::Text(name) = text.layout
            && let Some(format) = Format::named(name)
        {
            whole.trouble.note(0, self.transcript.read_text(format, text)?);
        }
        let mut budget = Budget::until(text.offset + self.portion_bytes);
        while matches!(text.layout, Layout::Text(_)) || !budget.is_spent(text.offset, &self.transcript) {
            let start = text.offset;
            let Some(piece) = text.next_piece()? else {
                if whole.trouble.is_none() {
                    self.transcript.end_conversation();
                }
                whole.has_turns |= self.transcript.has_turns || self.transcript.thread.ignored;
                if self.transcript.thread.format().is_some() {
                    self.cursor.thread.learn_format(&self.transcript.thread);
                    self.cursor.trouble.add(&whole.trouble);
                }
                whole.text = None;
                return if whole.package.is_at_end() { self.read_whole(whole) } else { Ok(false) };
            };
            whole.trouble.note(start, self.transcript.read(piece));
        }
        Ok(false)
    }
}

pub fn no_turns(cursor: &Cursor) -> String {
    let why = cursor.trouble.flaws.first().map(|(_, flaw)| format!(" ({flaw})")).unwrap_or_default();
    format!(
        "it looks like {}'s format, but no message was found in it{why}",
        cursor.thread.format().unwrap_or_default()
    )
}

impl Portion {
    /// Drops the conversations of a second-hand format that were already read from their own client's files.
    pub fn drop_second_hand(&mut self, store: &Reader) -> Result<()> {
        let Some(format) = self.cursor.thread.format().and_then(Format::named).filter(|it| it.is_second_hand) else {
            return Ok(());
        };
        let (tombstones, mut known) = (store.store().tombstones()?, HashSet::new());
        let sessions = self.messages.iter().map(|message| &message.session);
        let named: HashSet<_> =
            self.messages.iter().filter(|it| tombstones.names_turn(it.key)).map(|it| &it.session).collect();
        for session in sessions.collect::<HashSet<_>>() {
            let is_known = match store.conversation_after(session, 0, 1)?.pop() {
                Some(first) => first.turn.client != format.name,
                // Its turns have expired, and what was forgotten of them would come back under the copy's keys.
                None => tombstones.names_session(session) && !named.contains(session),
            };
            known.extend(is_known.then(|| session.clone()));
        }
        self.messages.retain(|message| !known.contains(&message.session));
        self.withdrawals.retain(|it| !matches!(it, Withdrawal::AllBut { session, .. } if known.contains(session)));
        Ok(())
    }
}

fn no_chat(flaw: Option<Flaw>) -> String {
    match flaw {
        Some(flaw) => format!("no chat history was found in it ({flaw})"),
        None => "it is no chat history: it has no message with a role and content, nor any client's records".to_owned(),
    }
}

/// How much a portion has taken so far.
struct Budget {
    end: u64,
    messages: usize,
    text: usize,
}

impl Budget {
    fn until(end: u64) -> Self {
        Self { end, messages: 0, text: 0 }
    }

    fn is_spent(&mut self, offset: u64, transcript: &Transcript) -> bool {
        let new = &transcript.messages[self.messages..];
        self.text += new.iter().map(|message| message.text.len() + TURN_OVERHEAD).sum::<usize>();
        self.messages = transcript.messages.len();
        offset >= self.end || self.text >= PORTION_TEXT
    }
}
