//! One entry of the record of work, and its text.
//!
//! A step is stored as a turn whose speaker is `tool`, so it is redacted, indexed, archived and forgotten as any
//! other. Its text is its only stored form: people read it in search results, and [`Step::parse`] reads it back.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::named::named_enum;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Where the steps after it are taken. Their paths are relative to `folder`.
    Checkout {
        folder: String,
        branch: Option<String>,
    },
    Ran {
        command: String,
    },
    /// `error` is the line that names it, and is empty if none does.
    Failed {
        command: String,
        error: String,
    },
    Edited {
        path: String,
    },
    /// Its short hash, where Git printed that, and its subject.
    Commit(String),
    PullRequest(String),
    /// A plan that the user approved.
    Plan(String),
    /// The whole todo list.
    Checklist(Vec<PlanItem>),
    /// One item of the list, added or changed. Empty text leaves the text as it was.
    Item(PlanItem),
    /// What the client wrote when it compacted the conversation.
    Compaction(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanItem {
    /// For clients that change one item at a time.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub number: String,
    pub status: ItemStatus,
    pub text: String,
}

named_enum! {
    pub enum ItemStatus {
        Pending = "pending",
        InProgress = "in_progress",
        Completed = "completed",
        Cancelled = "cancelled",
    }
}

impl ItemStatus {
    pub fn tick(self) -> &'static str {
        match self {
            Self::Pending => "[ ]",
            Self::InProgress => "[>]",
            Self::Completed => "[x]",
            Self::Cancelled => "[-]",
        }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::InProgress)
    }
}

impl Step {
    /// `None` if the text is no step, as when forgetting has blanked its label.
    pub fn parse(text: &str) -> Option<Self> {
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        let (kind, subject) = first.split_once(':')?;
        let (subject, rest) = (subject.trim().to_owned(), rest.to_owned());
        Some(match kind {
            "folder" => Self::Checkout { folder: subject, branch: rest.strip_prefix("branch: ").map(str::to_owned) },
            "ran" => Self::Ran { command: subject },
            "failed" => Self::Failed { command: subject, error: rest },
            "edited" => Self::Edited { path: subject },
            "commit" => Self::Commit(subject),
            "pull request" => Self::PullRequest(subject),
            "plan" => Self::Plan(rest),
            "todo list" => Self::Checklist(rest.lines().filter_map(|line| PlanItem::parse("", line)).collect()),
            "compaction summary" => Self::Compaction(rest),
            _ => Self::Item(PlanItem::parse(kind.strip_prefix("todo ")?, &subject)?),
        })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Checkout { folder, branch: None } => write!(out, "folder: {folder}"),
            Self::Checkout { folder, branch: Some(branch) } => write!(out, "folder: {folder}\nbranch: {branch}"),
            Self::Ran { command } => write!(out, "ran: {command}"),
            Self::Failed { command, error } => write!(out, "failed: {command}\n{error}"),
            Self::Edited { path } => write!(out, "edited: {path}"),
            Self::Commit(commit) => write!(out, "commit: {commit}"),
            Self::PullRequest(url) => write!(out, "pull request: {url}"),
            Self::Plan(plan) => write!(out, "plan:\n{plan}"),
            Self::Checklist(items) => {
                write!(out, "todo list:")?;
                items.iter().try_for_each(|item| write!(out, "\n{item}"))
            }
            Self::Item(item) => write!(out, "todo {}: {item}", item.number),
            Self::Compaction(summary) => write!(out, "compaction summary:\n{summary}"),
        }
    }
}

impl PlanItem {
    fn parse(number: &str, line: &str) -> Option<Self> {
        let status = ItemStatus::ALL.iter().copied().find(|status| line.starts_with(status.tick()))?;
        Some(Self { number: number.to_owned(), status, text: line[status.tick().len()..].trim().to_owned() })
    }
}

impl fmt::Display for PlanItem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.status.tick(), self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_step_is_read_back_from_its_text() {
        let item = |number: &str, text: &str| PlanItem {
            number: number.into(),
            status: ItemStatus::InProgress,
            text: text.into(),
        };
        for step in [
            Step::Checkout { folder: r"C:\shop".into(), branch: Some("fix/tax".into()) },
            Step::Checkout { folder: "/srv/shop".into(), branch: None },
            Step::Ran { command: "npm run test:unit".into() },
            Step::Failed { command: "make".into(), error: "error: no rule".into() },
            Step::Failed { command: "make".into(), error: String::new() },
            Step::Edited { path: "src/税.rs".into() },
            Step::Commit("1a2b3c4 fix: round the tax".into()),
            Step::PullRequest("https://example.com/shop/pull/7".into()),
            Step::Plan("# Tax\nRound once.".into()),
            Step::Checklist(vec![item("", "Round: once"), item("", "Test")]),
            Step::Item(item("3", "")),
            Step::Compaction("Rounding was fixed.".into()),
        ] {
            assert_eq!(Step::parse(step.to_string().trim()), Some(step));
        }
    }
}
