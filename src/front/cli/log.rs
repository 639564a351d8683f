//! `log` and `show`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use console::style;
use jiff::tz::TimeZone;

use super::output::{self, counted, one_line};
use super::scope::ScopeFlags;
use crate::domain::project::Checkout;
use crate::front::describe;
use crate::language::text;
use crate::service::daemon::client::Client;
use crate::service::{GetConversation, Log, LoggedConversation};

/// How many are listed for people when nothing narrows the list.
const SCREENFUL: usize = 30;

#[derive(Args)]
pub struct LogArgs {
    /// Only from this date on: monday, "last month", 2025-03-14, 上周
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    /// Only up to and including this date
    #[arg(long, value_name = "DATE")]
    until: Option<String>,
    /// Only conversations that edited this file, or one in this folder
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Only conversations on this branch
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The most to show [default: 30, or all with --since or --json]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    scope: ScopeFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl LogArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let Self { since, until, file, branch, limit, scope, json } = self;
        let (scope, cut) = (scope.or_here(client)?, (limit.is_none() && since.is_none() && !json).then_some(SCREENFUL));
        let is_one_project = scope.project.is_some();
        let found = client.call(Log {
            scope,
            since,
            until,
            file: file.map(from_top),
            branch,
            limit: limit.or(cut),
            verbatim: false,
        })?;
        if json {
            return output::json(&found);
        }
        if found.is_empty() {
            let hint = if is_one_project { " here. --all-projects looks in the other projects too" } else { "" };
            eprintln!("No conversation matches{hint}.");
        }
        output::table(&found.iter().map(|conversation| row(conversation, is_one_project)).collect::<Vec<_>>())?;
        if Some(found.len()) == cut {
            eprintln!("These are the latest {SCREENFUL}. --since or --limit shows more.");
        }
        Ok(())
    }
}

/// Makes an existing path relative to the top of its checkout, so that it matches in every worktree.
fn from_top(file: String) -> String {
    let within = || {
        let path = Path::new(&file).canonicalize().ok()?;
        let top = Checkout::of(if path.is_dir() { &path } else { path.parent()? })?.top;
        Some(path.strip_prefix(top).ok()?.to_str()?.to_owned())
    };
    within().unwrap_or(file)
}

fn row(conversation: &LoggedConversation, is_one_project: bool) -> Vec<String> {
    let LoggedConversation { session, client, project, branch, ended, topic, title, files, commits, .. } = conversation;
    let counts = [(files.len(), "file", "files"), (commits.len(), "commit", "commits")];
    let counts: Vec<String> =
        counts.iter().filter(|it| it.0 > 0).map(|&(count, one, many)| counted(count, one, many)).collect();
    let changes = if counts.is_empty() { String::new() } else { format!(" ({})", counts.join(", ")) };
    let about = text::excerpt(title.as_ref().or(topic.as_ref()).map_or("", String::as_str), 70);
    vec![
        style(one_line(describe::short_id(session))).yellow().to_string(),
        style(TimeZone::system().to_datetime(*ended).strftime("%Y-%m-%d %H:%M")).dim().to_string(),
        if is_one_project { String::new() } else { style(one_line(project.short_name())).green().to_string() },
        one_line(client),
        style(one_line(&text::excerpt(branch.as_deref().unwrap_or_default(), 28))).cyan().to_string(),
        format!("{}{}", one_line(&about), style(changes).dim()),
    ]
}

#[derive(Args)]
pub struct ShowArgs {
    /// The conversation's id, or its start, as `log` and `search` print it
    id: String,
    #[command(flatten)]
    scope: ScopeFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl ShowArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let conversation = client.call(GetConversation {
            session: self.id,
            scope: self.scope.or_everywhere(client)?,
            verbatim: false,
        })?;
        if self.json {
            return output::json(&conversation);
        }
        let rows = describe::conversation(&conversation).into_iter().flat_map(|(label, lines)| {
            let labels = std::iter::once(label).chain(std::iter::repeat(""));
            labels.zip(lines).map(|(label, line)| vec![style(label).dim().to_string(), one_line(&line)])
        });
        output::table(&rows.collect::<Vec<_>>())
    }
}
