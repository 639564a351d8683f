//! The log of the context that each prompt was given. It stays in memory until a stage saves it, so that no prompt
//! waits for the store.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use crate::base::id::Id;
use crate::domain::memory::Memory;
use crate::domain::memory::told::{InjectedSet, Injection};
use crate::store::Store;

/// While the store can't be written, the oldest prompts are dropped past this many.
const MAX_UNSAVED: usize = 500;

/// A prompt that has been answered.
#[derive(Debug)]
pub struct LogEntry {
    pub session: String,
    /// `None` while nothing of the conversation may be stored.
    pub injection: Option<Injection>,
    /// Every memory that the conversation has been told so far. `None` leaves the stored set unchanged.
    pub told: Option<InjectedSet>,
    pub role: Option<String>,
    pub announced: Vec<Id>,
}

#[derive(Debug, Default)]
pub struct InjectionLog {
    /// Oldest first.
    unsaved: Mutex<VecDeque<Arc<LogEntry>>>,
    /// Caches the announcements already made, so that the store is asked about each only once.
    announced: Mutex<HashSet<Id>>,
}

impl InjectionLog {
    /// The memories that a conversation has been told, or `None` before its first prompt.
    pub fn told(&self, store: &Store, session: &str) -> Result<Option<InjectedSet>> {
        let unsaved =
            self.unsaved.lock().iter().rev().filter(|it| it.session == session).find_map(|it| it.told.clone());
        if unsaved.is_some() { Ok(unsaved) } else { store.read(|store| store.told(session)) }
    }

    /// Removes the memories that the user has already been shown in some conversation.
    pub fn retain_unannounced(&self, store: &Store, memories: &mut Vec<&Memory>) -> Result<()> {
        let mut announced = self.announced.lock();
        let unknown: Vec<Id> =
            memories.iter().map(|it| it.announcement()).filter(|it| !announced.contains(it)).collect();
        if !unknown.is_empty() {
            announced.extend(store.read(|store| store.announced_among(&unknown))?);
        }
        memories.retain(|memory| !announced.contains(&memory.announcement()));
        Ok(())
    }

    /// Never waits for the store.
    pub fn record(&self, entry: LogEntry) {
        self.announced.lock().extend(&entry.announced);
        let mut unsaved = self.unsaved.lock();
        if unsaved.len() == MAX_UNSAVED {
            unsaved.pop_front();
        }
        unsaved.push_back(Arc::new(entry));
    }

    /// Writes the unsaved entries. Call it before clearing injections, or an entry could be saved after the clearing.
    pub fn save(&self, store: &Store) -> Result<()> {
        let batch: Vec<Arc<LogEntry>> = self.unsaved.lock().iter().cloned().collect();
        if batch.is_empty() {
            return Ok(());
        }
        store.write(|store| {
            let mut latest = HashMap::new();
            for entry in &batch {
                entry.injection.iter().try_for_each(|injection| store.add_injection(injection))?;
                entry.announced.iter().try_for_each(|&announcement| store.add_announced(announcement))?;
                latest.extend(entry.told.as_ref().map(|told| (&entry.session, (told, &entry.role))));
            }
            latest.into_iter().try_for_each(|(session, (told, role))| {
                role.iter().try_for_each(|role| store.set_role(session, role))?;
                store.set_told(session, told)
            })
        })?;
        self.unsaved.lock().retain(|entry| !batch.iter().any(|saved| Arc::ptr_eq(saved, entry)));
        Ok(())
    }

    pub fn unsaved_count(&self) -> usize {
        self.unsaved.lock().len()
    }
}
