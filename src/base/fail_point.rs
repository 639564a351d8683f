//! Named places in the middle of work, where a test can have a debug build killed. A release build has none.

#[cfg(not(debug_assertions))]
#[inline(always)]
pub fn reach(_name: &str) {}

/// Kills the process if `MEMTAIL_TEST_KILL_AT` is this name.
#[cfg(debug_assertions)]
pub fn reach(name: &str) {
    use rustix::process::{Signal, getpid, kill_process};

    if std::env::var_os("MEMTAIL_TEST_KILL_AT").is_some_and(|wanted| wanted == name) {
        kill_process(getpid(), Signal::KILL).expect("a process may kill itself");
    }
}
