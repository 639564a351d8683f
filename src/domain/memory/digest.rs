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
    /// The title that the client gave it.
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
    /// The user's last request.
    pub last_request: Option<Redacted>,
    /// The assistant's report on the last request.
    pub last_report: Option<Redacted>,
    /// The work that the assistant said remains.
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
    /// How often it has been updated since it was last written from the whole conversation.
    pub updates: u32,
    /// The memories that the model was shown while writing it, and may have quoted.
    pub shown: BTreeSet<Id>,
    pub summary: Summary,
}

impl Summary {
    /// Every field but the files, commands and numbers.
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
    /// Merges in a model's outline. The files, commands and numbers stay, as do the last request, last report and open
    /// items if the conversation has gone on since the outline.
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

    /// What the conversation was about, in a line.
    pub fn about(&self) -> Option<&str> {
        self.title.as_deref().or(self.work.goal.as_deref()).or(self.summary.topic.as_deref())
    }

    /// Whether anything was done in the conversation, going by the assistant's reports or tool calls.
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
