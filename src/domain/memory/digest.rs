//! A conversation in brief.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::id::Id;
use crate::domain::project::Project;
use crate::domain::work::Work;
use crate::redact::Redacted;

/// It holds no copy of a memory. The decisions, preferences and todos of a conversation are the memories that
/// were said in it, looked up when the digest is shown, so one that has been replaced drops out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    pub session: String,
    pub project: Project,
    pub role: Option<String>,
    pub client: String,
    pub started: Timestamp,
    /// The time of its last turn so far.
    pub ended: Timestamp,
    /// How many turns the user had.
    pub exchanges: u64,
    /// The client's own.
    pub title: Option<Redacted>,
    #[serde(flatten)]
    pub summary: Summary,
    /// What its tool calls show. Empty for a client that records none.
    #[serde(default)]
    pub work: Work,
}

/// The part of a digest that is drawn from the conversation's words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// What the conversation set out to do.
    pub topic: Option<Redacted>,
    /// What was done or found before the last exchange, oldest first.
    pub conclusions: Vec<Redacted>,
    /// Where the work stopped: what was last asked for,
    pub last_request: Option<Redacted>,
    /// and what came of it.
    pub last_report: Option<Redacted>,
    /// What the assistant said was left.
    pub open: Vec<Redacted>,
    pub files: Vec<Redacted>,
    pub commands: Vec<Redacted>,
    /// Commits, pull requests, versions and counts.
    pub numbers: Vec<Redacted>,
}

/// A language model's summary. It is kept apart from the digest, which can be made again at no cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub session: String,
    pub project: Project,
    /// The time of the last turn that it covers.
    pub until: Timestamp,
    /// How often it has been brought up to date since it was written from the conversation.
    pub updates: u32,
    /// The memories that the model was shown meanwhile, and may have drawn on.
    pub shown: BTreeSet<Id>,
    pub summary: Summary,
}

impl Summary {
    /// All but the key details.
    pub fn lines(&self) -> impl Iterator<Item = &Redacted> {
        let single = [&self.topic, &self.last_request, &self.last_report].into_iter().flatten();
        single.chain(&self.conclusions).chain(&self.open)
    }

    /// Whether anything was done in the conversation, as opposed to only said and acknowledged.
    pub fn reports_work(&self) -> bool {
        self.last_report.is_some() || !self.conclusions.is_empty()
    }
}

impl Digest {
    /// The key details stay as they were found, and so does where the work stopped if it has gone on since.
    pub fn with(mut self, outline: Outline) -> Self {
        let (ours, theirs) = (&mut self.summary, outline.summary);
        ours.topic = theirs.topic;
        if !theirs.conclusions.is_empty() {
            ours.conclusions = theirs.conclusions;
        }
        if outline.until >= self.ended {
            ours.open = theirs.open;
            ours.last_request = theirs.last_request.or(ours.last_request.take());
            ours.last_report = theirs.last_report.or(ours.last_report.take());
        }
        self
    }

    /// What it was about, in a line.
    pub fn about(&self) -> Option<&str> {
        self.title.as_deref().or(self.work.goal.as_deref()).or(self.summary.topic.as_deref())
    }

    /// Whether anything was done in it, by its reports or by its tool calls.
    pub fn has_work(&self) -> bool {
        self.summary.reports_work() || self.work.is_substantial()
    }

    /// Drops each piece of text that fails the test.
    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        let Summary { topic, conclusions, last_request, last_report, open, files, commands, numbers } =
            &mut self.summary;
        for one in [&mut self.title, topic, last_request, last_report] {
            one.take_if(|text| !keep(text));
        }
        for many in [conclusions, open, files, commands, numbers] {
            many.retain(|text| keep(text));
        }
        self.work.retain(keep);
    }
}
