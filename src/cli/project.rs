//! `project`.

use anyhow::Result;
use clap::{Args, Subcommand};

use super::output::{self, counted, one_line, say};
use crate::client::Client;
use crate::project::Project;
use crate::service::{ListProjects, SetProjectEnded};

#[derive(Subcommand)]
pub enum Command {
    /// List the projects that memtail knows
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Archive a project's memories
    End(Which),
    /// Undo `project end`
    Resume(Which),
}

#[derive(Args)]
pub struct Which {
    /// The project's folder [default: the current one]
    #[arg(value_name = "DIR")]
    folder: Option<String>,
    /// The same, as other commands take it
    #[arg(long, value_name = "DIR", conflicts_with = "folder")]
    project: Option<String>,
}

impl Which {
    pub fn project(&self) -> Project {
        Project::named(self.folder.as_deref().or(self.project.as_deref()).unwrap_or("."))
    }
}

impl Command {
    pub fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List { json } => list(client, json),
            Self::End(which) => set_ended(client, which.project(), true),
            Self::Resume(which) => set_ended(client, which.project(), false),
        }
    }
}

fn list(client: &Client, json: bool) -> Result<()> {
    let projects = client.call(ListProjects {})?;
    if json {
        return output::json(&projects);
    }
    let rows = projects.iter().map(|summary| {
        let state = if summary.ended { ", ended" } else { "" };
        vec![one_line(summary.project.as_str()), counted(summary.memories, "memory", "memories") + state]
    });
    output::table(&rows.collect::<Vec<_>>())
}

fn set_ended(client: &Client, project: Project, ended: bool) -> Result<()> {
    let name = one_line(project.as_str());
    let memories = counted(client.call(SetProjectEnded { project, ended })?, "memory", "memories");
    if ended {
        say!("Archived {memories} of {name}. `memtail project resume` undoes this.")
    } else {
        say!("Brought back {memories} of {name}.")
    }
}
