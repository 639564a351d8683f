//! The time of day. It can be wrong, and it can jump either way.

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
