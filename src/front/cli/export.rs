//! `export`.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::output::harmless;
use super::scope::ScopeFlags;
use crate::service::daemon::client::Client;
use crate::service::{ExportInstructions, ExportTurns, List, ListQuestions, ReviewReason};

#[derive(Args)]
pub struct ExportArgs {
    /// Every archived turn, instead of the memories
    #[arg(long)]
    turns: bool,
    /// This project's notes, as a list to paste into CLAUDE.md or AGENTS.md
    #[arg(long, conflicts_with = "turns")]
    markdown: bool,
    #[command(flatten)]
    scope: ScopeFlags,
}

impl ExportArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        if self.markdown {
            let scope = self.scope.or_here(client)?;
            let list = client.call(ExportInstructions { scope: scope.clone() })?;
            let questions = client.call(ListQuestions { scope, skip: 0, limit: Some(0) })?;
            if list.is_empty() {
                eprintln!("There are no notes to write. `memtail list` shows every project's memories.");
            } else if questions.counts.contains_key(&ReviewReason::New) {
                eprintln!("Read it before you paste it, or run `memtail review` first: it may hold wrong guesses.");
            }
            return Ok(io::stdout().write_all(harmless(&list).as_bytes())?);
        }
        let scope = self.scope.or_everywhere(client)?;
        if !self.turns {
            return write_lines(&client.call(List { scope, all: true, ..List::default() })?);
        }
        let mut next = Some(0);
        while let Some(after) = next {
            let page = client.call(ExportTurns { scope: scope.clone(), after })?;
            write_lines(&page.turns)?;
            next = page.next;
            ensure!(
                next.is_some() || page.damaged.is_empty(),
                "turns are missing, since the archive is damaged ({}); `memtail run --once` recovers what it can",
                page.damaged.join(", ")
            );
        }
        Ok(())
    }
}

fn write_lines(records: &[impl Serialize]) -> Result<()> {
    let mut lines = Vec::new();
    records.iter().try_for_each(|record| jsonl::write(&mut lines, record))?;
    Ok(io::stdout().write_all(&lines)?)
}
