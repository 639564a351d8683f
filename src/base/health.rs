//! What the stages tell `status`: how far long work has come, what blocks them, and what went wrong lately.

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

const MAX_PROBLEMS: usize = 20;

#[derive(Debug, Default)]
pub struct Health(Mutex<Report>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// By task, such as `capture` or `download`.
    pub progress: BTreeMap<String, Progress>,
    /// Why each stage that can't go on can't.
    pub blocked: BTreeMap<String, String>,
    /// Oldest first.
    pub problems: VecDeque<Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
    pub unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Bytes,
    Items,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub time: Timestamp,
    pub message: String,
}

impl Health {
    pub fn report(&self) -> Report {
        self.0.lock().clone()
    }

    /// A task that is done drops out of the report.
    pub fn progress(&self, task: &str, done: u64, total: u64, unit: Unit) {
        let progress = &mut self.0.lock().progress;
        if done < total {
            progress.insert(task.to_owned(), Progress { done, total, unit });
        } else {
            progress.remove(task);
        }
    }

    pub fn end(&self, task: &str) {
        self.0.lock().progress.remove(task);
    }

    pub fn is_busy_with(&self, task: &str) -> bool {
        self.0.lock().progress.contains_key(task)
    }

    /// Whether turns or memories are still arriving in bulk.
    pub fn is_catching_up(&self) -> bool {
        ["recovery", "capture", "import", "distil"].iter().any(|task| self.is_busy_with(task))
    }

    pub fn block(&self, stage: &str, why: String) {
        if self.0.lock().blocked.insert(stage.to_owned(), why.clone()).as_ref() != Some(&why) {
            tracing::warn!("{stage} waits: {why}");
        }
    }

    pub fn unblock(&self, stage: &str) {
        self.0.lock().blocked.remove(stage);
    }

    /// Something that work went on after. The message is logged, so it must hold no chat text.
    pub fn problem(&self, message: String) {
        let problems = &mut self.0.lock().problems;
        match problems.iter().position(|known| known.message == message) {
            Some(place) => drop(problems.remove(place)),
            None => tracing::warn!("{message}"),
        }
        if problems.len() == MAX_PROBLEMS {
            problems.pop_front();
        }
        problems.push_back(Problem { time: Timestamp::now(), message });
    }
}
