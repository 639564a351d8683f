//! What the stages tell `status`: how far long work has come, what blocks them, and what went wrong lately.

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::named::named_enum;
use crate::base::clock;

const MAX_PROBLEMS: usize = 20;

named_enum! {
    /// A stage, or a long command, as `status` names it.
    pub enum Task {
        Erasing = "erasing",
        Recovery = "recovery",
        Capture = "capture",
        Import = "import",
        Projects = "projects",
        Download = "download",
        Distil = "distil",
        Reflect = "reflect",
        Digest = "digest",
        Sync = "sync",
        Retention = "retention",
        Embed = "embed",
        Context = "briefing",
        Sealing = "sealing",
        Markdown = "markdown",
        Backups = "backups",
    }
}

#[derive(Debug, Default)]
pub struct Health(Mutex<Report>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// By task, such as `capture` or `download`.
    pub progress: BTreeMap<String, Progress>,
    /// The reason why each blocked stage is blocked.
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
    pub fn progress(&self, task: Task, done: u64, total: u64, unit: Unit) {
        let progress = &mut self.0.lock().progress;
        if done < total {
            progress.insert(task.to_string(), Progress { done, total, unit });
        } else {
            progress.remove(task.name());
        }
    }

    pub fn end(&self, task: Task) {
        self.0.lock().progress.remove(task.name());
    }

    pub fn is_busy_with(&self, task: Task) -> bool {
        self.0.lock().progress.contains_key(task.name())
    }

    /// Whether turns or memories are still arriving in bulk.
    pub fn is_catching_up(&self) -> bool {
        [Task::Recovery, Task::Capture, Task::Import, Task::Distil].into_iter().any(|task| self.is_busy_with(task))
    }

    pub fn block(&self, stage: Task, why: String) {
        if self.0.lock().blocked.insert(stage.to_string(), why.clone()).as_ref() != Some(&why) {
            tracing::warn!("{stage} waits: {why}");
        }
    }

    pub fn unblock(&self, stage: Task) {
        self.0.lock().blocked.remove(stage.name());
    }

    /// Reports an error that didn't stop the work. The message is logged, so it must hold no chat text.
    pub fn problem(&self, message: String) {
        let problems = &mut self.0.lock().problems;
        match problems.iter().position(|known| known.message == message) {
            Some(place) => drop(problems.remove(place)),
            None => tracing::warn!("{message}"),
        }
        if problems.len() == MAX_PROBLEMS {
            problems.pop_front();
        }
        problems.push_back(Problem { time: clock::now(), message });
    }
}
