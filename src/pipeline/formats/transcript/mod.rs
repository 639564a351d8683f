//! Turns one file's records into messages. Formats write into a [`Transcript`], whose methods are grouped into the
//! files here.

mod author;
mod dates;
mod keys;
mod message;
mod openings;
mod prompts;
mod rewinds;
pub mod roles;
mod templates;
mod tools;
mod turns;
mod whole;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub(crate) use self::keys::{Identity, MIN_UNIQUE_ID};
pub use self::message::{Message, Title};
use self::openings::Openings;
use self::templates::Template;
use self::tools::OpenCall;
use self::whole::Contents;
use super::{Format, Json, Piece, split};
use crate::domain::cursor::{Flaw, ParserState};
use crate::domain::project::place::Place;
use crate::domain::turn::Withdrawal;

/// Text whose meaning depends on a later record. It is never stored, but read again after a restart.
#[derive(Debug)]
pub(crate) struct Held {
    pub tag: String,
    pub text: String,
    pub is_due: bool,
}

#[derive(Debug)]
pub struct Transcript {
    pub thread: ParserState,
    pub messages: Vec<Message>,
    pub titles: Vec<Title>,
    pub withdrawals: Vec<Withdrawal>,
    /// When the file last changed, which stands in for times that it doesn't state.
    pub modified: Timestamp,
    /// The unread part of the file was written after this time.
    pub unread_since: Timestamp,
    pub(crate) path: PathBuf,
    pub(crate) held: Vec<Held>,
    pub(crate) open_calls: Vec<OpenCall>,
    pub(crate) flaw: Option<Flaw>,
    /// The turns so far, for a conversation that is saved whole.
    contents: Option<Contents>,
    pub(crate) openings: Openings,
    /// The names of the other transcripts, for a format that has listed them.
    pub(crate) neighbours: OnceCell<HashSet<String>>,
    /// The user's own commands, and the place that they were read for.
    templates: Option<(String, Vec<Template>)>,
    /// Whether any record has given a turn or a title.
    pub has_turns: bool,
    format: Option<&'static Format>,
    stated_anew: bool,
    /// The guessed time, while the latest date is ambiguous. It is separate from `stated`, which keys depend on.
    guessed: Option<Timestamp>,
}

impl Transcript {
    /// Continues from the state `thread`. With no `format`, the first record that a format recognises decides.
    pub fn new(path: &Path, format: Option<&'static Format>, thread: ParserState) -> Self {
        let mut transcript = Self {
            format: thread.format.as_deref().and_then(Format::named),
            thread,
            messages: Vec::new(),
            titles: Vec::new(),
            withdrawals: Vec::new(),
            modified: Timestamp::UNIX_EPOCH,
            unread_since: Timestamp::MAX,
            path: path.to_owned(),
            held: Vec::new(),
            open_calls: Vec::new(),
            flaw: None,
            contents: None,
            openings: Openings::default(),
            neighbours: OnceCell::new(),
            templates: None,
            has_turns: false,
            stated_anew: false,
            guessed: None,
        };
        if let Some(format) = format.filter(|_| transcript.format.is_none()) {
            transcript.adopt(format);
        }
        transcript
    }

    /// Reads what can be read of a piece, and says what was wrong with it.
    pub fn read(&mut self, piece: Piece) -> Option<Flaw> {
        let flaw = match piece {
            Piece::Record(_) if self.thread.ignored => None,
            Piece::Record(bytes) => split::each_object(bytes, |record| self.read_record(record)),
            Piece::Flawed(flaw) => Some(flaw),
            Piece::List => {
                self.begin_conversation(String::new());
                None
            }
            Piece::Nothing => None,
        };
        let doubt = self.flaw.take();
        flaw.or(doubt)
    }

    /// Whether any text is [`Held`].
    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Whether a tool's result is still to come.
    pub fn has_open_calls(&self) -> bool {
        !self.open_calls.is_empty()
    }

    /// Recovers the calls that still wait for results from lines that were read earlier.
    pub fn reopen_calls(&mut self, lines: &[u8]) {
        let mut again = Self::new(&self.path, self.format, self.thread.clone());
        lines.split_inclusive(|&byte| byte == b'\n').for_each(|line| _ = again.read(Piece::Record(line)));
        self.open_calls = again.open_calls;
    }

    fn read_record(&mut self, record: &Json) {
        if self.format.is_none() {
            match Format::of_record(record) {
                Some(format) => self.adopt(format),
                None => {
                    let listed = record.any(&["conversations", "chats", "sessions", "data"]).items();
                    return listed.into_iter().for_each(|item| self.read_listed(&item));
                }
            }
        }
        if let Some(format) = self.format.filter(|_| !self.thread.ignored) {
            (format.read)(record, self);
        }
    }

    /// Reads a conversation from a list that an export has wrapped in an object. Lists nest no deeper.
    fn read_listed(&mut self, conversation: &Json) {
        if self.format.is_some() || Format::of_record(conversation).is_some() {
            self.read_record(conversation);
        }
    }

    fn adopt(&mut self, format: &'static Format) {
        self.format = Some(format);
        self.thread.format = Some(format.name.to_owned());
        self.thread.place = (format.place)(&self.path).unwrap_or_default();
    }

    /// Starts the next conversation of a file that has many. With an empty `session`, an id is made from the first
    /// turn.
    pub(crate) fn begin_conversation(&mut self, session: String) {
        self.end_conversation();
        let ParserState { format, place, .. } = std::mem::take(&mut self.thread);
        self.thread = ParserState { format, place, session, ..ParserState::default() };
        self.guessed = None;
    }

    pub(crate) fn locate(&mut self, session: &Json, folder: &Json) {
        let (session, folder) = (session.text(), folder.text());
        if !session.is_empty() {
            (*session).clone_into(&mut self.thread.session);
        }
        if !folder.is_empty() && folder != self.thread.place {
            self.thread.change_folder(&folder);
        }
    }

    pub(crate) fn title(&mut self, title: &Json) {
        if !title.word().is_empty() && !self.thread.session.is_empty() {
            let (session, text) = (self.thread.session.clone(), title.text().into_owned());
            self.has_turns = true;
            self.titles.pop_if(|last| last.session == session);
            self.titles.push(Title { session, place: self.place(), text });
        }
    }

    fn place(&self) -> Place {
        let ParserState { place, earlier_places, remote, .. } = &self.thread;
        let name = if place.is_empty() { self.format.map_or("", |format| format.name) } else { place };
        Place { name: name.to_owned(), earlier: earlier_places.clone(), remote: remote.clone() }
    }
}
