//! The way in for messages, from a file or a program.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Gate;
use crate::domain::turn::Turn;
use crate::language::text;
use crate::pipeline::formats::{Message, Title};
use crate::redact::Redacted;
use crate::store::{NewTurn, Writer};

/// A longer turn is a pasted file. Its start and end are kept, since that is where people write.
const MAX_TURN: usize = 1 << 20;

/// What passed the gate.
#[derive(Debug, Default)]
pub struct Admitted {
    pub turns: Vec<NewTurn>,
    titles: Vec<(String, Redacted)>,
    /// The conversations with words that are private or were said in a pause, which a client's title may sum up.
    untitled: BTreeSet<String>,
}

impl Gate<'_> {
    /// `None` if nothing of it may be kept.
    pub fn admit(&self, message: Message) -> Result<Option<NewTurn>> {
        let Message { key, name, session, place, client, speaker, manner, role, time, text } = message;
        let project = self.project(&place).filter(|_| self.boundaries.paused_until(time).is_none());
        let Some((text, project)) = project.and_then(|project| Some((self.clean(&text)?, project))) else {
            return Ok(None);
        };
        let role = role.or_else(|| self.config.role_of(&project));
        let turn = Turn { name, session, project, speaker, time, text, client, manner, role, key };
        let tombstones = self.app.store.tombstones()?;
        let may_restate = |turn: &Turn| turn.sums_up() && tombstones.covers_title(&turn.session, &turn.text);
        Ok(tombstones.blank(turn).filter(|turn| !may_restate(turn)).map(NewTurn::from))
    }

    pub fn admit_all(&self, messages: Vec<Message>, titles: Vec<Title>) -> Result<Admitted> {
        let is_held_back = |message: &&Message| {
            self.boundaries.paused_until(message.time).is_some()
                || text::without_private(&message.text).len() < message.text.len()
        };
        let tombstones = self.app.store.tombstones()?;
        let admit_title = |title: Title| {
            self.project(&title.place)?;
            let text = self.clean(&title.text).filter(|text| !tombstones.covers_title(&title.session, text))?;
            Some((title.session, text))
        };
        Ok(Admitted {
            untitled: messages.iter().filter(is_held_back).map(|message| message.session.clone()).collect(),
            turns: messages.into_iter().filter_map(|message| self.admit(message).transpose()).collect::<Result<_>>()?,
            titles: titles.into_iter().filter_map(admit_title).collect(),
        })
    }

    fn clean(&self, text: &str) -> Option<Redacted> {
        let redactor = self.app.redactor();
        let text = text::without_injected(text);
        let text = text::without_private(&text);
        let text = redactor.redact(Some(text.trim()).filter(|text| !text.is_empty())?);
        if text.len() <= MAX_TURN {
            return Some(text);
        }
        // Cut only now, since half a secret would no longer be recognised.
        let (head, tail) = (MAX_TURN / 2, text.len() - MAX_TURN / 2);
        let cut = [&text[..text.floor_char_boundary(head)], "\n[…]\n", &text[text.ceil_char_boundary(tail)..]].concat();
        Some(redactor.redact(&cut))
    }
}

impl Admitted {
    pub fn append(&mut self, mut other: Self) {
        self.turns.append(&mut other.turns);
        self.titles.append(&mut other.titles);
        self.untitled.append(&mut other.untitled);
    }

    /// Returns how many turns were new.
    pub fn store(&self, store: &Writer) -> Result<u64> {
        self.untitled.iter().try_for_each(|session| store.refuse_titles(session))?;
        let added = store.add_turns(&self.turns)?;
        self.titles.iter().try_for_each(|(session, title)| store.set_title(session, title))?;
        Ok(added)
    }
}
