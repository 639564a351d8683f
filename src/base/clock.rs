//! The wall clock, which can be wrong and jump either way, and polling, which uses the monotonic clock.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

#[cfg(not(debug_assertions))]
pub fn now() -> Timestamp {
    Timestamp::now()
}

/// Tests of a debug build set the clock wrong by `MEMTAIL_TEST_CLOCK`, such as `-48h`.
#[cfg(debug_assertions)]
pub fn now() -> Timestamp {
    use std::sync::LazyLock;

    use jiff::SignedDuration;

    static ERROR: LazyLock<SignedDuration> = LazyLock::new(|| {
        std::env::var("MEMTAIL_TEST_CLOCK").map_or(SignedDuration::ZERO, |error| error.parse().expect("a duration"))
    });
    Timestamp::now() + *ERROR
}

/// Calls `attempt` every 10 ms until it returns a value or the time is up.
pub fn wait_for<T>(longest: Duration, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
    let deadline = Instant::now() + longest;
    loop {
        match attempt()? {
            None if Instant::now() < deadline => thread::sleep(Duration::from_millis(10)),
            outcome => return Ok(outcome),
        }
    }
}
