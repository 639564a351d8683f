//! Tells apart the conversations of one file that have no name, and open with the same words.

use super::Message;
use crate::base::id::{Id, IdMap};

/// The unnamed conversations of a file so far. Keys are hashes of text, so conversations that open alike would share
/// their first turns. Those are numbered to tell them apart.
#[derive(Debug, Default)]
pub(crate) struct Openings {
    /// For each first key, how many conversations have opened with it.
    counts: IdMap<u64>,
    /// For each key, the number of the conversation that had it first.
    owners: IdMap<u64>,
    /// For each conversation's last key, that conversation's number.
    ends: IdMap<u64>,
}

impl Openings {
    /// Gives a conversation new keys for the turns that it shares with another, unless it is a continuation of that
    /// one.
    pub fn set_apart(&mut self, messages: &mut [Message], session: &mut String) {
        let Some((last, earlier)) = messages.split_last() else { return };
        let continued = earlier.iter().rev().find_map(|message| self.ends.remove(&message.key));
        let number = continued
            .unwrap_or_else(|| *self.counts.entry(messages[0].key).and_modify(|count| *count += 1).or_default());
        self.ends.insert(last.key, number);
        if number > 0 {
            *session = Id::of([session.as_bytes(), &number.to_le_bytes()]).to_string();
        }
        for message in messages {
            message.session.clone_from(session);
            if *self.owners.entry(message.key).or_insert(number) != number {
                let (shared, own) = (message.key, Id::of([message.key.0, number].map(u64::to_le_bytes)));
                message.key = own;
                if message.name == shared.to_string() {
                    message.name = own.to_string();
                }
            }
        }
    }
}
