//! The threads that share bulk work, such as reading or judging a history.
//!
//! They last as long as the process, because each regular expression keeps a cache for each thread that has used it.
//! Their work may wait for the store's writer, so the writer must not wait for them.

use std::sync::LazyLock;
use std::thread;

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::priority;

/// Fewer items than this are what a live conversation or a command brings, and are not worth waking a thread for.
const MIN_ITEMS: usize = 16;

const MAX_THREADS: usize = 4;

pub static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
    let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
    let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "bulk".into());
    builder.start_handler(|_| priority::background()).build().expect("the system can start a few threads")
});

/// Keeps the order.
pub fn map<Item: Sync, Made: Send>(items: &[Item], make: impl Fn(&Item) -> Made + Sync + Send) -> Vec<Made> {
    match items.len() {
        ..MIN_ITEMS => items.iter().map(make).collect(),
        _ => POOL.install(|| items.par_iter().map(make).collect()),
    }
}
