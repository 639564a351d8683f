//! Timing, and printing each figure as soon as it is known.

use std::fmt::Display;
use std::time::{Duration, Instant};

use anyhow::Result;

/// Each action is repeated this often, or as often as fits in this time.
const MAX_RUNS: usize = 60;
const MIN_RUNS: usize = 3;
const TIME_FOR_RUNS: Duration = Duration::from_millis(1200);

pub fn heading(text: impl Display) {
    println!("\n{text}");
}

pub fn figure(name: &str, value: impl Display) {
    println!("  {name:<44}{value}");
}

pub fn seconds<T>(action: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    action().map(|value| (start.elapsed().as_secs_f64(), value))
}

pub fn once<T>(name: &str, action: impl FnOnce() -> Result<T>) -> Result<T> {
    let (seconds, value) = seconds(action)?;
    figure(name, format!("{seconds:.2} s"));
    Ok(value)
}

/// The action is given the number of the run.
pub fn repeatedly<T>(name: &str, mut action: impl FnMut(usize) -> Result<T>) -> Result<()> {
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < MIN_RUNS || (times.len() < MAX_RUNS && start.elapsed() < TIME_FOR_RUNS) {
        times.push(seconds(|| action(times.len()))?.0);
    }
    spread(name, times);
    Ok(())
}

pub fn spread(name: &str, mut seconds: Vec<f64>) {
    seconds.sort_by(f64::total_cmp);
    let runs = seconds.len();
    let [median, p95] = [50, 95].map(|percent| 1000.0 * seconds[(runs * percent).div_ceil(100) - 1]);
    figure(name, format!("p50 {median:>6.1} ms   p95 {p95:>6.1} ms   {runs} runs"));
}
