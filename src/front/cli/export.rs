//! `export`.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::scope::ScopeFlags;
use crate::service::daemon::client::Client;
use crate::service::{ExportTurns, List};

#[derive(Args)]
pub struct ExportArgs {
    /// Every archived turn, instead of the memories
    #[arg(long)]
    turns: bool,
    #[command(flatten)]
    scope: ScopeFlags,
}

impl ExportArgs {
    pub fn run(self, client: &Client) -> Result<()> {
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
