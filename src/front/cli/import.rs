//! `import`.

use std::path::{self, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use super::output::{self, counted, one_line, say};
use super::progress;
use crate::domain::project::Scope;
use crate::service;
use crate::service::daemon::client::Client;

#[derive(Args)]
pub struct ImportArgs {
    /// An export, a transcript, or a folder of them
    path: PathBuf,
    /// The project of conversations that have no folder [default: one named after their source]
    #[arg(long, value_name = "DIR")]
    project: Option<String>,
    /// The role that the conversations were held in
    #[arg(long)]
    role: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl ImportArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let scope = Scope::of(self.project.as_deref().map(|name| client.project_or_path(name)).transpose()?, self.role);
        let imported = progress::call(client, service::Import { path: path::absolute(self.path)?, scope })?;
        if self.json {
            output::json(&imported)?;
        } else {
            imported.troubles.iter().for_each(|trouble| eprintln!("{}", one_line(trouble)));
            say!(
                "Imported {} from {} ({}); {} known already.",
                counted(imported.added, "new turn", "new turns"),
                counted(imported.files, "file", "files"),
                Vec::from_iter(imported.formats).join(", "),
                counted(imported.turns - imported.added, "was", "were"),
            )?;
        }
        ensure!(!imported.is_partial, "not all of it could be read");
        Ok(())
    }
}
