//! Lets idle workers sleep until there may be work.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

#[derive(Debug, Default)]
pub struct Bell {
    rings: Mutex<u64>,
    rung: Condvar,
}

impl Bell {
    pub fn ring(&self) {
        *self.rings.lock() += 1;
        self.rung.notify_all();
    }

    /// Take this before looking for work and pass it to [`Bell::wait`], so that no ring in between is missed.
    pub fn rings(&self) -> u64 {
        *self.rings.lock()
    }

    pub fn wait(&self, heard: u64, longest: Duration) {
        self.rung.wait_while_for(&mut self.rings.lock(), |rings| *rings == heard, longest);
    }
}
