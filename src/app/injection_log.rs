//! What prompts were told, kept in memory until a stage saves it, so that no prompt waits for the store.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use crate::domain::memory::told::{Injection, Told};
use crate::store::Store;

/// While the store can't be written, the oldest prompts are dropped past this many.
const MOST_UNSAVED: usize = 500;

/// A prompt that has been answered.
#[derive(Debug)]
pub struct Briefed {
    pub injection: Injection,
    pub told: Told,
    pub role: Option<String>,
}

#[derive(Debug, Default)]
pub struct InjectionLog {
    /// Oldest first.
    unsaved: Mutex<VecDeque<Arc<Briefed>>>,
}

impl InjectionLog {
    /// What a conversation has had, or `None` before its first prompt.
    pub fn told(&self, store: &Store, session: &str) -> Result<Option<Told>> {
        let unsaved = self.unsaved.lock().iter().rfind(|it| it.injection.session == session).cloned();
        match unsaved {
            Some(briefed) => Ok(Some(briefed.told.clone())),
            None => store.read(|store| store.told(session)),
        }
    }

    /// Never waits for the store.
    pub fn record(&self, briefed: Briefed) {
        let mut unsaved = self.unsaved.lock();
        if unsaved.len() == MOST_UNSAVED {
            unsaved.pop_front();
        }
        unsaved.push_back(Arc::new(briefed));
    }

    /// Writes what has been recorded. Call it before clearing injections, so that none comes after.
    pub fn save(&self, store: &Store) -> Result<()> {
        let batch: Vec<Arc<Briefed>> = self.unsaved.lock().iter().cloned().collect();
        if batch.is_empty() {
            return Ok(());
        }
        store.write(|store| {
            let mut latest = HashMap::new();
            for briefed in &batch {
                store.add_injection(&briefed.injection)?;
                latest.insert(&briefed.injection.session, briefed);
            }
            latest.into_iter().try_for_each(|(session, briefed)| {
                briefed.role.iter().try_for_each(|role| store.set_role(session, role))?;
                store.set_told(session, &briefed.told)
            })
        })?;
        self.unsaved.lock().retain(|briefed| !batch.iter().any(|saved| Arc::ptr_eq(saved, briefed)));
        Ok(())
    }

    pub fn unsaved_count(&self) -> usize {
        self.unsaved.lock().len()
    }
}
