//! `backup` and `restore`.

use std::path::{self, PathBuf};

use anyhow::Result;
use clap::Args;

use super::output::{self, counted, say};
use super::progress;
use crate::service::daemon::client::Client;
use crate::service::{self, BackupSummary};

#[derive(Args)]
pub struct BackupArgs {
    /// The file to write, such as memtail.jsonl.gz
    file: PathBuf,
}

impl BackupArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let summary = client.call(service::Backup { file: path::absolute(&self.file)? })?;
        say!("Wrote {} to {}.", contents(&summary), self.file.display())
    }
}

#[derive(Args)]
pub struct RestoreArgs {
    /// A file from `memtail backup`, or one from the data folder's backups/
    file: PathBuf,
    /// Don't ask
    #[arg(long, short)]
    yes: bool,
}

impl RestoreArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let file = path::absolute(&self.file)?;
        let summary = client.call(service::Restore { file: file.clone(), confirm: false })?;
        say!("This backup is from {}, and holds {}.", output::date(summary.time), contents(&summary))?;
        say!(
            "Restoring it undoes what you have added or edited since. Later turns stay, and what you forgot stays forgotten."
        )?;
        if !output::confirm("Restore it?", self.yes)? {
            return say!("Nothing was changed.");
        }
        let restored = progress::call(client, service::Restore { file, confirm: true })?;
        say!("Restored. To undo this, restore {}", restored.undo.unwrap_or_default().display())
    }
}

fn contents(summary: &BackupSummary) -> String {
    format!(
        "{} and {}",
        counted(summary.turns, "turn", "turns"),
        counted(summary.additions, "addition or edit", "additions and edits")
    )
}
