//! A turn's key, which is the same in every copy of it, so that reading anything twice is harmless.

use super::Transcript;
use crate::base::id::Id;
use crate::domain::turn::Speaker;

/// A shorter id may be a mere counter, which other conversations use too.
pub(crate) const MIN_UNIQUE_ID: usize = 16;

/// What makes a turn the same in every copy.
#[derive(Clone, Copy)]
pub(crate) enum Identity<'a> {
    /// The client's id for it.
    Own(&'a str),
    /// A hash of its text and the text before it, back to the last [`Transcript::seed`]. `name` may be empty.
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

impl Transcript {
    /// Restarts the chain of hashes that keys are made from, unless it already started from this seed.
    pub(crate) fn seed(&mut self, seed: impl AsRef<[u8]>) {
        let Id(seed) = Id::of([seed]);
        if self.thread.seed != seed {
            (self.thread.seed, self.thread.chain) = (seed, seed);
        }
    }

    /// Makes the next turn's key depend only on turns of the same time, so that an edit elsewhere doesn't move it.
    pub(crate) fn seed_with_time(&mut self) {
        if let Some(stated) = self.thread.stated {
            self.seed(stated.to_le_bytes());
        }
    }

    /// The client's name for a turn, which may be empty, and its key.
    pub(super) fn name_and_key<'a>(
        &mut self,
        client: &str,
        speaker: Speaker,
        text: &str,
        identity: Identity<'a>,
    ) -> (&'a str, Id) {
        match identity {
            Identity::Own("") => ("", self.extend_chain([client, speaker.name(), text, ""])),
            Identity::Own(id) if id.len() >= MIN_UNIQUE_ID => (id, Id::of([client, id])),
            Identity::Own(id) => (id, Id::of([client, id, text, &self.thread.stated.unwrap_or(0).to_string()])),
            Identity::Next { name, within } => (name, self.extend_chain([client, speaker.name(), text, within])),
            Identity::Key { name, key } => (name, key),
        }
    }

    fn extend_chain(&mut self, parts: [&str; 4]) -> Id {
        let key = Id::of([self.thread.chain, Id::of(parts).0].map(u64::to_le_bytes));
        self.thread.chain = key.0;
        key
    }
}
