//! Admits messages to the store, whether from a file or from a program.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use super::{Gate, echoes, secrets};
use crate::base::id::Id;
use crate::domain::privacy::Tombstones;
use crate::domain::project::Project;
use crate::domain::turn::{InputMode, Speaker, Turn};
use crate::language::text;
use crate::pipeline::formats::{Message, Title};
use crate::redact::{KnownSecrets, Redacted, Redactor, Secret};
use crate::store::{NewTurn, TurnRow, Writer};

/// A longer turn is a pasted file. Its start and end are kept, since that is where people write.
const MAX_TURN: usize = 1 << 20;

/// Replaces a part of a turn that was left out.
const GAP: &str = "[…]";

/// What passed the gate.
#[derive(Debug, Default)]
pub struct Admitted {
    pub turns: Vec<NewTurn>,
    titles: Vec<(String, Redacted)>,
    /// The conversations with private or paused words. They get no title, since the client's title may sum those up.
    untitled: BTreeSet<String>,
    /// The keys of paused prompts with no exact time. They are recorded, since a later reading would date them
    /// differently.
    paused: Vec<Id>,
    secrets: Vec<Secret>,
}

/// Some messages on their way through the gate, in the order in which they were said.
struct Admission<'a> {
    gate: &'a Gate<'a>,
    redactor: Arc<Redactor>,
    tombstones: Arc<Tombstones>,
    admitted: Admitted,
    /// By session, the index in `admitted` of the user's or the assistant's last turn.
    last_said: HashMap<String, usize>,
    /// A local copy of each session's `WithheldWords::is_being_answered`, since another thread may be reading another
    /// file of the same conversation.
    is_being_answered: HashMap<String, bool>,
}

impl Gate<'_> {
    /// What may be kept of some messages, which are in the order in which they were said.
    pub fn admit_all(&self, messages: Vec<Message>, titles: Vec<Title>) -> Result<Admitted> {
        self.app.store.known_secrets()?;
        let mut admission = Admission {
            gate: self,
            redactor: self.app.redactor(),
            tombstones: self.app.store.tombstones()?,
            admitted: Admitted::default(),
            last_said: HashMap::new(),
            is_being_answered: HashMap::new(),
        };
        messages.into_iter().try_for_each(|message| admission.add(message))?;
        titles.into_iter().try_for_each(|title| admission.add_title(title))?;
        Ok(admission.admitted)
    }

    /// The text that a prompt's turn will be stored with. This records nothing.
    pub fn preview(&self, session: &str, prompt: &str) -> Result<Redacted> {
        let (prompt, previous) = (plain(prompt), self.last_stored(session, Timestamp::MAX)?);
        let (text, _) = self.app.redactor().redact_turn(text::without_private(&prompt).trim(), &previous);
        Ok(self.without_short_secrets(session, text))
    }

    /// The last turn of a conversation, if it came before that time.
    fn last_stored(&self, session: &str, time: Timestamp) -> Result<Redacted> {
        let last = self.app.store.read(|store| store.conversation_before(session, TurnRow::MAX, 1))?.pop();
        Ok(last.filter(|last| last.turn.time <= time).map(|last| last.turn.text).unwrap_or_default())
    }

    fn without_short_secrets(&self, session: &str, text: Redacted) -> Redacted {
        self.app.withheld.get(session).and_then(|withheld| text.masking(&withheld.lock().secrets)).unwrap_or(text)
    }
}

impl Admission<'_> {
    fn add(&mut self, message: Message) -> Result<()> {
        let Some(located) = self.gate.places.locate(&message.place, message.time)? else { return Ok(()) };
        let project = located.project.clone();
        let Some(text) = self.open_words(&message)? else { return Ok(()) };
        let Message { key, name, session, client, speaker, manner, role, time, .. } = message;
        let (text, secrets) = match self.last_said.get(&session) {
            _ if speaker == Speaker::Tool => self.redactor.redact_turn(&text, ""),
            Some(&last) => self.redactor.redact_turn(&text, &self.admitted.turns[last].turn.text),
            None => self.redactor.redact_turn(&text, &self.gate.last_stored(&session, time)?),
        };
        let text = self.shortened(self.gate.without_short_secrets(&session, text));
        let role = role.or_else(|| self.gate.config.role_of(&project));
        let turn = Turn { name, session, project, speaker, time, text, client, manner, role, key };
        self.admitted.secrets.extend(self.gate.remember_secrets(&turn, secrets)?);
        let may_restate = |turn: &Turn| turn.sums_up() && self.tombstones.covers_title(&turn.session, &turn.text);
        let blank_as = |turn: Turn, name: &Project| self.tombstones.blank(Turn { project: name.clone(), ..turn });
        if let Some(turn) = located
            .other_names
            .iter()
            .chain([&located.project])
            .try_fold(turn, blank_as)
            .filter(|turn| !may_restate(turn))
        {
            if speaker != Speaker::Tool {
                self.last_said.insert(turn.session.clone(), self.admitted.turns.len());
            }
            self.admitted.turns.push(NewTurn::from(turn));
        }
        Ok(())
    }

    /// The words of a message that are not private or paused, and neither answer nor repeat any that are.
    fn open_words(&mut self, message: &Message) -> Result<Option<String>> {
        let (app, whole) = (self.gate.app, plain(&message.text));
        let (open, mut private) = text::split_private(&whole);
        let (mut open, is_paused) = (open.trim(), self.is_paused(message)?);
        if is_paused {
            (open, private) = ("", vec![&*whole]);
        }
        if !private.is_empty() {
            self.admitted.untitled.insert(message.session.clone());
        }
        // A choice in a form is part of the reply that put the question.
        let is_prompt = message.speaker == Speaker::User && message.manner != InputMode::Picked;
        let is_private = message.speaker == Speaker::User && !private.is_empty();
        let withheld = if is_private {
            Some(app.withheld.get_or_add(&message.session))
        } else {
            app.withheld.get(&message.session)
        };
        let mut open = open.to_owned();
        if let Some(withheld) = withheld.filter(|_| !whole.trim().is_empty()) {
            let mut withheld = withheld.lock();
            let is_being_answered =
                self.is_being_answered.entry(message.session.clone()).or_insert(withheld.is_being_answered);
            if is_private || is_prompt {
                (*is_being_answered, withheld.is_being_answered) = (is_private, is_private);
                private.iter().for_each(|words| echoes::note_withheld(&mut withheld, words));
                echoes::note_open(&mut withheld, &open);
            } else if *is_being_answered || withheld.replies.contains(&message.key) {
                withheld.replies.insert(message.key);
                return Ok(None);
            } else if message.speaker != Speaker::User {
                let echoes = echoes::find(&mut withheld, &open, &app.store)?;
                // Drop a whole step: with a gap in it, it would misreport what was done.
                if message.speaker == Speaker::Tool && !echoes.is_empty() {
                    return Ok(None);
                }
                echoes.into_iter().rev().for_each(|sentence| open.replace_range(sentence, GAP));
            }
        }
        Ok(Some(open).filter(|open| !open.is_empty() && open != GAP))
    }

    /// A prompt with no exact time counts as paused if it may have been.
    fn is_paused(&mut self, message: &Message) -> Result<bool> {
        let boundaries = &self.gate.boundaries;
        let Some(period) = message.period.as_ref().filter(|_| boundaries.has_pauses()) else {
            return Ok(boundaries.paused_until(message.time).is_some());
        };
        if boundaries.is_paused_within(period) {
            self.admitted.paused.push(message.key);
            return Ok(true);
        }
        self.gate.app.store.read(|store| Ok(store.meta::<bool>(&paused_mark(message.key))?.is_some()))
    }

    fn add_title(&mut self, title: Title) -> Result<()> {
        let text = self.redactor.redact(text::without_private(&plain(&title.text)).trim());
        let text = self.shortened(self.gate.without_short_secrets(&title.session, text));
        let is_kept_out = self.gate.project(&title.place, Timestamp::MAX)?.is_none()
            || self.tombstones.covers_title(&title.session, &text);
        if !text.is_empty() && !is_kept_out {
            self.admitted.titles.push((title.session, text));
        }
        Ok(())
    }

    /// A text is cut only after redaction, since half a secret would no longer be recognised.
    fn shortened(&self, text: Redacted) -> Redacted {
        if text.len() <= MAX_TURN {
            return text;
        }
        let (head, tail) = (text.floor_char_boundary(MAX_TURN / 2), text.ceil_char_boundary(text.len() - MAX_TURN / 2));
        self.redactor.redact(&format!("{}\n{GAP}\n{}", &text[..head], &text[tail..]))
    }
}

impl Admitted {
    pub fn append(&mut self, mut other: Self) {
        self.turns.append(&mut other.turns);
        self.titles.append(&mut other.titles);
        self.untitled.append(&mut other.untitled);
        self.paused.append(&mut other.paused);
        self.secrets.append(&mut other.secrets);
    }

    /// Returns how many turns were new.
    pub fn store(mut self, store: &Writer) -> Result<u64> {
        if !self.secrets.is_empty() {
            secrets::keep(&self.secrets, store)?;
            let found = KnownSecrets::of(&self.secrets);
            secrets::mask_in(&mut self.turns, &found);
            self.titles.retain(|(_, title)| title.masking(&found).is_none());
        }
        self.paused.iter().try_for_each(|&key| store.set_meta(&paused_mark(key), true))?;
        self.untitled.iter().try_for_each(|session| store.refuse_titles(session))?;
        let added = store.add_turns(&self.turns)?;
        self.titles.iter().try_for_each(|(session, title)| store.set_title(session, title))?;
        Ok(added)
    }
}

/// A text without memtail's injected blocks, and without control characters.
fn plain(text: &str) -> String {
    text::without_controls(&text::without_injected(text)).into_owned()
}

fn paused_mark(key: Id) -> String {
    format!("paused {key}")
}
