//! `import`.

use std::path::{self, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use super::output::{self, counted, one_line, say};
use super::progress;
use crate::domain::project::Scope;
use crate::pipeline::instructions;
use crate::service;
use crate::service::daemon::client::Client;

#[derive(Args)]
pub struct ImportArgs {
    /// An export, a transcript, a folder of them, or a Markdown file of instructions
    path: PathBuf,
    /// The project of instructions, and of conversations that have no folder [default: the file's; one named after
    /// their source]
    #[arg(long, value_name = "DIR")]
    project: Option<String>,
    /// Have the instructions hold in every project
    #[arg(long, alias = "global", conflicts_with = "project")]
    all_projects: bool,
    /// The role that the conversations were held in
    #[arg(long)]
    role: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl ImportArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        if instructions::is_instruction_file(&self.path) {
            return self.import_instructions(client);
        }
        ensure!(!self.all_projects, "--all-projects is only for a Markdown file of instructions");
        let scope = Scope::of(self.project.as_deref().map(|name| client.project_or_path(name)).transpose()?, self.role);
        let imported = progress::call(client, service::Import { path: path::absolute(self.path)?, scope })?;
        if self.json {
            output::json(&imported)?;
        } else {
            imported.troubles.iter().for_each(|trouble| eprintln!("Warning: {}", one_line(trouble)));
            let broken = match imported.broken_lines {
                0 => String::new(),
                count => format!(" {} broken, so turns may be missing.", counted(count, "line is", "lines are")),
            };
            say!(
                "Imported {} from {} ({}); {} known already.{broken}",
                counted(imported.added, "new turn", "new turns"),
                counted(imported.files, "file", "files"),
                Vec::from_iter(imported.formats).join(", "),
                counted(imported.turns - imported.added, "was", "were"),
            )?;
        }
        ensure!(!imported.is_partial, "not all of it could be read");
        Ok(())
    }

    fn import_instructions(self, client: &Client) -> Result<()> {
        let path = path::absolute(&self.path)?;
        let project = match &self.project {
            Some(name) => Some(client.project_named(name)?),
            None if self.all_projects || instructions::is_users_own(&path, &client.paths().user) => None,
            None => Some(client.locate(&instructions::folder_meant_by(&path).to_string_lossy())?),
        };
        let place = project.as_ref().map_or("every project".to_owned(), |project| one_line(project.short_name()));
        let request = service::ImportInstructions { path, scope: Scope::of(project.clone(), self.role) };
        let imported = client.call_in(project.as_ref(), request)?;
        if self.json {
            return output::json(&imported);
        }
        output::memories(&imported.added)?;
        for (memories, heading) in [
            (&imported.closed, "No longer told, since the file says otherwise, or says it no more:"),
            (&imported.outdated, "Not told, since you said otherwise after the file was saved:"),
        ] {
            memories.iter().take(1).try_for_each(|_| say!("{heading}"))?;
            output::memories(memories)?;
        }
        imported.left_out.iter().for_each(|(line, why)| eprintln!("Line {line} was left out: {why}."));
        say!(
            "Imported {} for {place}; {} known already.{}",
            counted(imported.added.len(), "new memory", "new memories"),
            counted(imported.known, "was", "were"),
            if imported.added.is_empty() { "" } else { " `memtail review undo` takes that back." }
        )
    }
}
