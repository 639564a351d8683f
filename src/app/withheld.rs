//! The private and paused words of each conversation being read, so that replies which repeat them are kept out too.
//!
//! Even hashes would give such words away, so all of this is in memory only. After a restart, capture reads the
//! transcript again from its start.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::base::id::Id;
use crate::redact::KnownSecrets;

/// Past this many, the conversation that has been idle longest is dropped.
const MAX_CONVERSATIONS: usize = 200;

/// The words that were kept out of one conversation.
#[derive(Default)]
pub struct WithheldWords {
    /// Whether the last prompt had private or paused words.
    pub is_being_answered: bool,
    /// The keys of the replies to such prompts, since a record can be read twice.
    pub replies: HashSet<Id>,
    /// The terms of the withheld words, and a hash of each run of three terms.
    pub terms: HashSet<String>,
    pub phrases: HashSet<Id>,
    /// Secrets so short that they are only masked within this conversation.
    pub secrets: KnownSecrets,
}

/// By session, the most recently used last. Few conversations have an entry.
#[derive(Default)]
pub struct WithheldBySession(Mutex<Vec<(String, Arc<Mutex<WithheldWords>>)>>);

impl WithheldBySession {
    pub fn get(&self, session: &str) -> Option<Arc<Mutex<WithheldWords>>> {
        let mut entries = self.0.lock();
        let place = entries.iter().rposition(|(name, _)| name == session)?;
        entries[place..].rotate_left(1);
        entries.last().map(|(_, withheld)| withheld.clone())
    }

    pub fn get_or_add(&self, session: &str) -> Arc<Mutex<WithheldWords>> {
        self.get(session).unwrap_or_else(|| {
            let (mut entries, withheld) = (self.0.lock(), Arc::<Mutex<WithheldWords>>::default());
            if entries.len() == MAX_CONVERSATIONS {
                entries.remove(0);
            }
            entries.push((session.to_owned(), withheld.clone()));
            withheld
        })
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
