//! `search`.

use anyhow::Result;
use clap::Args;
use console::style;

use super::output::{self, harmless, one_line, say};
use super::scope::ScopeFlags;
use crate::domain::project::Scope;
use crate::domain::turn::{Speaker, Turn};
use crate::retrieve::search::Hit;
use crate::service::daemon::client::Client;
use crate::service::{self, ReadAround};

#[derive(Args)]
pub struct SearchArgs {
    /// Words, a question, or exact text in quotes. A date such as "last week" favours those days
    #[arg(required = true)]
    query: Vec<String>,
    /// The most turns to show [default: 10]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Only turns from this client, such as claude-code or codex
    #[arg(long, value_name = "NAME")]
    client: Option<String>,
    /// Only what the user or the assistant said, or only the record of work
    #[arg(long, value_name = "user|assistant|tool")]
    speaker: Option<Speaker>,
    /// Only from this date on: 2025-03-14, "last month", 上周
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    /// Only up to and including this date
    #[arg(long, value_name = "DATE")]
    until: Option<String>,
    /// Scripted conversations, and turns that were taken back, too
    #[arg(long)]
    all: bool,

    /// Show each turn in full, with N turns before and after it
    #[arg(long, short = 'C', value_name = "N", conflicts_with = "json")]
    around: Option<u32>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scope: ScopeFlags,
}

impl SearchArgs {
    pub fn run(self, memtail: &Client) -> Result<()> {
        let Self { query, limit, client, speaker, since, until, all, around, json, scope } = self;
        let (query, scope) = (query.join(" "), scope.or_here(memtail)?);
        let mut hits =
            memtail.call(service::Search { query, scope: scope.clone(), limit, client, speaker, since, until, all })?;
        if json {
            return output::json(&hits);
        }
        hits.sort_by_key(|hit| hit.near);
        let matches = hits.partition_point(|hit| !hit.near);
        if matches == 0 {
            eprintln!("{}", nothing_found(&scope));
        }
        for (rank, hit) in hits.iter().enumerate() {
            if rank == matches {
                say!("{}{}", if rank == 0 { "" } else { "\n" }, style(service::ONLY_NEAR).bold())?;
            }
            say!("{}{}", if rank == 0 { "" } else { "\n" }, heading(&hit.turn))?;
            if around.is_none() {
                say!("{}", marked(hit))?;
                continue;
            }
            for turn in
                memtail.call(ReadAround { key: hit.turn.key, scope: scope.clone(), before: around, after: around })?
            {
                let speaker = style(format!("{}:", turn.speaker)).cyan();
                let pointer = if turn.key == hit.turn.key { '>' } else { ' ' };
                say!("{pointer} {speaker} {}", harmless(turn.text.trim()).replace('\n', "\n    "))?;
            }
        }
        Ok(())
    }
}

fn heading(turn: &Turn) -> String {
    format!(
        "{}  {}  {}  {}",
        style(output::date(turn.time)).yellow(),
        style(one_line(turn.project.short_name())).green(),
        style(if turn.manner.counts() {
            turn.speaker.to_string()
        } else {
            format!("{} ({})", turn.speaker, turn.manner)
        })
        .cyan(),
        style(one_line(&format!("{} {}", turn.client, turn.session))).dim(),
    )
}

fn marked(hit: &Hit) -> String {
    let paint = |(piece, matched): (String, bool)| match harmless(&piece) {
        piece if matched => style(piece).red().bold().to_string(),
        piece => piece,
    };
    hit.excerpt.pieces().into_iter().map(paint).collect()
}

fn nothing_found(scope: &Scope) -> String {
    match &scope.project {
        Some(project) => format!("Nothing found in {}; --all-projects looks everywhere.", one_line(project.as_str())),
        None => "Nothing found.".to_owned(),
    }
}
