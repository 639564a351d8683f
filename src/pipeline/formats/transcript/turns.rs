//! Adding turns and steps of work.

use std::os::unix::ffi::OsStrExt;

use jiff::Timestamp;

use super::{Identity, Message, Transcript};
use crate::base::id::Id;
use crate::domain::turn::{InputMode, Speaker, Withdrawal};
use crate::pipeline::formats::words;

impl Transcript {
    /// Adds a turn, unless it is blank or a copy. Its key is made from `text` before wrappers and reasoning are
    /// stripped, so that stripping more in a later release changes no key.
    pub(crate) fn say(&mut self, speaker: Speaker, text: &str, identity: Identity) -> Option<&mut Message> {
        let text = text.trim();
        if text.is_empty() {
            return None;
        }
        let format = self.format?;
        let (name, key) = self.name_and_key(format.name, speaker, text, identity);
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

    /// Adds the question from a form, and then the user's answer. `id` is unique to the two.
    pub(crate) fn answer(&mut self, question: &str, answer: &str, id: &str) {
        if answer.trim().is_empty() {
            return;
        }
        self.say(Speaker::Assistant, question, Identity::Own(&format!("{id}-question")));
        if let Some(message) = self.say(Speaker::User, answer, Identity::Own(id)) {
            message.manner = InputMode::Picked;
        }
    }

    /// Adds a step of work. It changes neither the last given time nor the chain, since turns' times and keys depend on
    /// them.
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
}
