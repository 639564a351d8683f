//! Looking back: which conversations there were, and what each changed.

use std::path::Path;

use anyhow::Result;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use super::conversations::shown;
use super::{Operation, Service};
use crate::domain::memory::digest::Digest;
use crate::domain::project::{Project, Scope};
use crate::domain::work;
use crate::pipeline::digest;
use crate::retrieve::search::period_named;

/// Conversations, the latest first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Log {
    #[serde(flatten)]
    pub scope: Scope,
    /// Dates as people write them. Both days are included.
    pub since: Option<String>,
    pub until: Option<String>,
    /// Only those that edited this file, or one in this folder: its absolute path, or the end of its path.
    pub file: Option<String>,
    /// Only those that were on this branch at some time.
    pub branch: Option<String>,
    /// All if left out.
    pub limit: Option<usize>,
    /// As for [`super::ListConversations`].
    pub verbatim: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LoggedConversation {
    pub session: String,
    pub client: String,
    pub project: Project,
    pub branch: Option<String>,
    pub started: Timestamp,
    pub ended: Timestamp,
    /// Its first request, or else its plan's title, or else the client's.
    pub topic: Option<String>,
    pub title: Option<String>,
    pub last_report: Option<String>,
    /// The edited files, relative to the top of the checkout.
    pub files: Vec<String>,
    /// Each is a short hash and a subject.
    pub commits: Vec<String>,
    pub pull_requests: Vec<String>,
}

impl Operation for Log {
    const NAME: &str = "log";
    type Reply = Vec<LoggedConversation>;

    fn run(self, service: &Service) -> Result<Self::Reply> {
        let (app, now) = (&service.app, ZonedDateTime::now());
        let period = |text: &Option<String>| text.as_ref().map(|text| period_named(text, &now)).transpose();
        let start = period(&self.since)?.map_or(Timestamp::MIN, |period| period.start);
        let end = period(&self.until)?.map_or(Timestamp::MAX, |period| period.end);
        let wanted = |digest: &Digest| {
            self.branch.as_ref().is_none_or(|branch| digest.work.was_on(branch))
                && self.file.as_ref().is_none_or(|file| has_edited(digest, file))
        };
        let scope = app.resolve_scope(self.scope);
        let digests = digest::within(app, &scope, &(start..end), wanted, self.limit.unwrap_or(usize::MAX))?;
        let snapshot = app.snapshot()?;
        Ok(digests.into_iter().map(|it| shown(it, &snapshot.ledger, &scope, self.verbatim).digest.into()).collect())
    }
}

fn has_edited(digest: &Digest, file: &str) -> bool {
    let tops = digest.work.checkout.as_deref().into_iter().chain([digest.project.as_str()]);
    let from_top = tops.into_iter().find_map(|top| work::relative(file, top));
    digest.work.files.iter().map(Path::new).any(|edited| match from_top {
        Some(path) => edited.starts_with(path),
        None => edited.ancestors().any(|path| path.ends_with(file.trim_start_matches("./"))),
    })
}

impl From<Digest> for LoggedConversation {
    fn from(digest: Digest) -> Self {
        let Digest { session, client, project, started, ended, title, summary, work, .. } = digest;
        let [title, topic, last_report] = [title, summary.topic, summary.last_report].map(|it| Some(it?.to_string()));
        let topic = topic.or(work.goal).or_else(|| title.clone());
        let (branch, files, commits, pull_requests) = (work.branch, work.files, work.commits, work.pull_requests);
        Self {
            session,
            client,
            project,
            branch,
            started,
            ended,
            topic,
            title,
            last_report,
            files,
            commits,
            pull_requests,
        }
    }
}
