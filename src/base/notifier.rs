//! Lets idle workers sleep until there may be work.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

#[derive(Debug, Default)]
pub struct Notifier {
    version: Mutex<u64>,
    changed: Condvar,
}

impl Notifier {
    pub fn notify(&self) {
        *self.version.lock() += 1;
        self.changed.notify_all();
    }

    /// Take this before looking for work and pass it to [`Notifier::wait`], so that no notification is missed.
    pub fn version(&self) -> u64 {
        *self.version.lock()
    }

    pub fn wait(&self, seen: u64, timeout: Duration) {
        self.changed.wait_while_for(&mut self.version.lock(), |version| *version == seen, timeout);
    }
}
