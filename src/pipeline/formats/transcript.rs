//! One file's records on their way to messages: what the formats write into, and how turns get keys and times.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use super::author::RecordedPrompt;
use super::openings::Openings;
use super::templates::Template;
use super::tools::OpenCall;
use super::whole::Contents;
use super::{Format, Json, Piece, split, time, words};
use crate::base::id::Id;
use crate::domain::cursor::{Flaw, ParserState};
use crate::domain::project::place::Place;
use crate::domain::turn::{InputMode, Speaker, Withdrawal};

/// A shorter id may be a mere counter, which other conversations use too.
pub(super) const MIN_UNIQUE_ID: usize = 16;

/// How many prompts back a rewind is followed.
const MAX_CHECKPOINTS: usize = 100;

/// A turn as its source has it: not redacted yet, and with its project still to be resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub key: Id,
    pub name: String,
    pub session: String,
    pub place: Place,
    pub client: String,
    pub speaker: Speaker,
    pub manner: InputMode,
    pub role: Option<String>,
    pub time: Timestamp,
    /// For a prompt with no exact time, when it may have been typed.
    pub period: Option<RangeInclusive<Timestamp>>,
    pub text: String,
}

/// A client's own name for a conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct Title {
    pub session: String,
    pub place: Place,
    pub text: String,
}

/// Text that only a later record can tell the meaning of. It is never stored, but read again after a restart.
#[derive(Debug)]
pub(super) struct Held {
    pub tag: String,
    pub text: String,
    pub is_due: bool,
}

/// What makes a turn the same in every copy.
#[derive(Clone, Copy)]
pub(super) enum Identity<'a> {
    /// The client's id for it.
    Own(&'a str),
    /// Its words and those before it, back to the last [`Transcript::seed`]. `name` may be empty.
    Next {
        name: &'a str,
        within: &'a str,
    },
    Key {
        name: &'a str,
        key: Id,
    },
}

impl Identity<'_> {
    pub const NEXT: Self = Self::Next { name: "", within: "" };
}

#[derive(Debug)]
pub struct Transcript {
    pub thread: ParserState,
    pub messages: Vec<Message>,
    pub titles: Vec<Title>,
    pub withdrawals: Vec<Withdrawal>,
    /// When the file last changed, which stands in for times that it doesn't state.
    pub modified: Timestamp,
    /// What is new in the file was written since then.
    pub unread_since: Timestamp,
    pub(super) path: PathBuf,
    pub(super) held: Vec<Held>,
    pub(super) open_calls: Vec<OpenCall>,
    pub(super) flaw: Option<Flaw>,
    /// Of a conversation that is saved whole.
    pub(super) contents: Option<Contents>,
    pub(super) openings: Openings,
    /// The names of the other transcripts, for a format that has listed them.
    pub(super) neighbours: OnceCell<HashSet<String>>,
    /// The user's own commands, and the place that they were read for.
    templates: Option<(String, Vec<Template>)>,
    /// Whether any record has given a turn or a title.
    pub has_turns: bool,
    format: Option<&'static Format>,
    stated_anew: bool,
    /// The time, while the latest date is ambiguous. It is apart from the stated one, which keys depend on.
    guessed: Option<Timestamp>,
}

impl Transcript {
    /// Goes on from `thread`. Without a format, the first record that one recognises decides.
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

    /// Whether records that were read have yet to give their turns.
    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Whether a tool's result is still to come.
    pub fn has_open_calls(&self) -> bool {
        !self.open_calls.is_empty()
    }

    /// Finds the calls that wait for their results again, in lines that an earlier reading has been through.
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
        if let Some(format) = self.format {
            (format.read)(record, self);
        }
    }

    /// Reads a conversation from a list that an export has wrapped in an object. Lists nest no deeper.
    fn read_listed(&mut self, conversation: &Json) {
        if self.format.is_some() || Format::of_record(conversation).is_some() {
            self.read_record(conversation);
        }
    }

    pub(super) fn adopt(&mut self, format: &'static Format) {
        self.format = Some(format);
        self.thread.format = Some(format.name.to_owned());
        self.thread.place = (format.place)(&self.path).unwrap_or_default();
    }
}

/// What formats call.
impl Transcript {
    /// For a file of many conversations. An empty name is made up from the first turn.
    pub(super) fn begin_conversation(&mut self, session: String) {
        self.end_conversation();
        let ParserState { format, place, .. } = std::mem::take(&mut self.thread);
        self.thread = ParserState { format, place, session, ..ParserState::default() };
        self.guessed = None;
    }

    pub(super) fn locate(&mut self, session: &Json, folder: &Json) {
        let (session, folder) = (session.text(), folder.text());
        if !session.is_empty() {
            (*session).clone_into(&mut self.thread.session);
        }
        if !folder.is_empty() && folder != self.thread.place {
            self.thread.change_folder(&folder);
        }
    }

    /// Sets the time of the next turn, if the record states one.
    pub(super) fn date(&mut self, time: &Json) {
        match time::parse(&time.text()) {
            Some(time) => self.date_at(time),
            None if time.word().is_empty() => (),
            None => {
                let stated = self.thread.stated.and_then(|millis| Timestamp::from_millisecond(millis).ok());
                let guessed = time::guess(&time.text(), self.guessed.or(stated)).or(self.guessed);
                self.stated_anew |= guessed != self.guessed;
                (self.guessed, self.flaw) = (guessed, Some(Flaw::UnknownTime));
            }
        }
    }

    pub(super) fn date_at(&mut self, time: Timestamp) {
        let millis = Some(time.as_millisecond());
        self.stated_anew |= self.guessed.take().is_some() || self.thread.stated != millis;
        self.thread.stated = millis;
    }

    /// Starts the chain afresh, unless it already runs from this seed.
    pub(super) fn seed(&mut self, seed: impl AsRef<[u8]>) {
        let Id(seed) = Id::of([seed]);
        if self.thread.seed != seed {
            (self.thread.seed, self.thread.chain) = (seed, seed);
        }
    }

    /// Makes the next turn's key depend only on turns of the same time, so that an edit elsewhere doesn't move it.
    pub(super) fn seed_with_time(&mut self) {
        if let Some(stated) = self.thread.stated {
            self.seed(stated.to_le_bytes());
        }
    }

    /// Adds a turn, unless it is blank or a copy. Its key follows from `text` as it is given, before wrappers and
    /// thoughts are taken off, so that learning to take off more changes no key.
    pub(super) fn say(&mut self, speaker: Speaker, text: &str, identity: Identity) -> Option<&mut Message> {
        let text = text.trim();
        if text.is_empty() {
            return None;
        }
        let format = self.format?;
        let client = format.name;
        let (name, key) = match identity {
            Identity::Own("") => ("", self.extend_chain([client, speaker.name(), text, ""])),
            Identity::Own(id) if id.len() >= MIN_UNIQUE_ID => (id, Id::of([client, id])),
            Identity::Own(id) => (id, Id::of([client, id, text, &self.thread.stated.unwrap_or(0).to_string()])),
            Identity::Next { name, within } => (name, self.extend_chain([client, speaker.name(), text, within])),
            Identity::Key { name, key } => (name, key),
        };
        if self.thread.session.is_empty() {
            self.thread.session = Id::of([self.path.as_os_str().as_bytes(), &key.0.to_le_bytes()]).to_string();
        }
        let time = self.next_time();
        if self.thread.copying_since.is_some() {
            let session = self.thread.session.clone();
            self.withdrawals.push(Withdrawal::Copy { session, key, time: time.as_millisecond() });
            return None;
        }
        let text = match speaker {
            Speaker::User => self.take_prompt(text, format),
            _ => words::without_thoughts(text).to_owned(),
        };
        if text.is_empty() {
            return None;
        }
        self.add_message(key, name, speaker, time, text)
    }

    /// Adds a step of work. It leaves the clock and the chain alone, on which the times and keys of turns depend.
    pub(super) fn add_work(&mut self, key: Id, time: Option<Timestamp>, text: String) {
        let time = time.or_else(|| Timestamp::from_millisecond(self.thread.given?).ok()).unwrap_or(self.modified);
        if self.thread.copying_since.is_none() && !self.thread.session.is_empty() {
            self.add_message(key, "", Speaker::Tool, time, text);
        }
    }

    fn add_message(
        &mut self,
        key: Id,
        name: &str,
        speaker: Speaker,
        time: Timestamp,
        text: String,
    ) -> Option<&mut Message> {
        self.messages.push(Message {
            key,
            name: if name.is_empty() { key.to_string() } else { name.to_owned() },
            session: self.thread.session.clone(),
            place: self.place(),
            client: self.format?.name.to_owned(),
            speaker,
            manner: self.thread.manner.unwrap_or(InputMode::Typed),
            role: None,
            time,
            period: (speaker == Speaker::User && self.thread.stated.is_none()).then(|| self.period_within(None)),
            text,
        });
        self.has_turns = true;
        let message = self.messages.last_mut()?;
        self.contents.iter_mut().for_each(|contents| contents.add(message));
        Some(message)
    }

    /// When the record that is being read may have been written, given the minute that it states, if any.
    pub(super) fn period_within(&self, minute: Option<Timestamp>) -> RangeInclusive<Timestamp> {
        let (since, until) = (self.unread_since.min(self.modified), self.modified);
        let Some(start) = minute else { return since..=until };
        let end = start.checked_add(SignedDuration::from_millis(59_999)).unwrap_or(start);
        Some(since.max(start)..=until.min(end)).filter(|both| !both.is_empty()).unwrap_or(start..=end)
    }

    /// Decides who wrote a prompt, and returns their words.
    fn take_prompt(&mut self, whole: &str, format: &Format) -> String {
        let own = (format.typed)(whole);
        let own = self.command_called(&own, format).unwrap_or(own);
        let ParserState { interface, manner: before, .. } = &self.thread;
        if *before == Some(InputMode::RolePlay) {
            return own;
        }
        if (RecordedPrompt { whole, own: &own, interface: *interface, before: *before }).is_scripted() {
            self.thread.manner = Some(InputMode::Scripted);
            return whole.to_owned();
        }
        if !own.is_empty() {
            self.thread.manner = Some(InputMode::Typed);
        }
        own
    }

    /// What was typed, if a prompt is what one of the user's own commands expands to.
    fn command_called(&mut self, prompt: &str, format: &Format) -> Option<String> {
        let place = &self.thread.place;
        if self.templates.as_ref().is_none_or(|(known, _)| known != place) {
            let mut folders = (format.templates)(&std::env::home_dir()?, Path::new(place));
            folders.retain(|folder| folder.is_absolute());
            self.templates = Some((place.clone(), Template::all_in(&folders)));
        }
        let calls =
            self.templates.iter().flat_map(|(_, templates)| templates).filter_map(|template| template.call(prompt));
        calls.min_by_key(String::len)
    }

    /// Adds the question from a form, and then the user's answer. `id` is unique to the two.
    pub(super) fn answer(&mut self, question: &str, answer: &str, id: &str) {
        if answer.trim().is_empty() {
            return;
        }
        self.say(Speaker::Assistant, question, Identity::Own(&format!("{id}-question")));
        if let Some(message) = self.say(Speaker::User, answer, Identity::Own(id)) {
            message.manner = InputMode::Picked;
        }
    }

    pub(super) fn title(&mut self, title: &Json) {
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

    fn extend_chain(&mut self, parts: [&str; 4]) -> Id {
        let key = Id::of([self.thread.chain, Id::of(parts).0].map(u64::to_le_bytes));
        self.thread.chain = key.0;
        key
    }

    /// A turn with no time of its own, or the same as the last, comes a millisecond after that one.
    fn next_time(&mut self) -> Timestamp {
        let ParserState { stated, given, .. } = self.thread;
        let earliest = self.guessed.map(Timestamp::as_millisecond).or(stated).unwrap_or(self.modified.as_millisecond());
        let millis = match given {
            Some(given) if !std::mem::take(&mut self.stated_anew) => earliest.max(given + 1),
            _ => earliest,
        };
        (self.thread.given, self.stated_anew) = (Some(millis), false);
        Timestamp::from_millisecond(millis).unwrap_or(self.modified)
    }
}

/// Taking turns back.
impl Transcript {
    /// Notes that the conversation can be rewound to just before the record that was dated last.
    pub(super) fn checkpoint(&mut self, mark: &str) {
        let ParserState { checkpoints, stated: Some(stated), given, .. } = &mut self.thread else { return };
        let earliest = given.filter(|_| !self.stated_anew).map_or(*stated, |given| (*stated).max(given + 1));
        // Clients repeat records, and some are read twice.
        if checkpoints.last().is_some_and(|&(_, last)| last > earliest) {
            return;
        }
        if checkpoints.len() == MAX_CHECKPOINTS {
            checkpoints.remove(0);
        }
        checkpoints.push((Id::of([mark]).0, earliest));
    }

    /// Withdraws all since a checkpoint.
    pub(super) fn rewind_to(&mut self, mark: &str) {
        if let Some(place) = self.find_checkpoint(mark) {
            self.rewind_by(self.thread.checkpoints.len() - place);
        }
    }

    /// Withdraws all since this many checkpoints ago.
    pub(super) fn rewind_by(&mut self, count: usize) {
        let left = self.thread.checkpoints.len().saturating_sub(count);
        if let (Some(&(_, since)), Some(until)) = (self.thread.checkpoints.split_off(left).first(), self.thread.given) {
            self.withdraw(since..=until);
        }
    }

    /// For a prompt in a tree of records: it takes the place of any earlier one with the same parent.
    pub(super) fn branch_from(&mut self, parent: &str) {
        self.leave_branch(parent);
        self.checkpoint(parent);
    }

    /// The same for a record that is no prompt, and so can't be rewound to.
    pub(super) fn leave_branch(&mut self, parent: &str) {
        let earlier = self.find_checkpoint(parent).map(|place| self.thread.checkpoints[place].1);
        if earlier.is_some() && earlier < self.thread.stated {
            self.rewind_to(parent);
        }
    }

    pub(super) fn withdraw(&mut self, period: RangeInclusive<i64>) {
        if !period.is_empty() {
            self.withdrawals.push(Withdrawal::Period { session: self.thread.session.clone(), period });
        }
    }

    fn find_checkpoint(&self, mark: &str) -> Option<usize> {
        let Id(mark) = Id::of([mark]);
        self.thread.checkpoints.iter().rposition(|&(known, _)| known == mark)
    }
}
