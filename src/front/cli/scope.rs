//! The flags that say which project and role a command works in.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::domain::memory::Reach;
use crate::domain::project::Scope;
use crate::service::daemon::client::Client;

#[derive(Args, Clone, Debug)]
pub struct ScopeFlags {
    /// The project's folder, or its name as `list` shows it
    #[arg(long, value_name = "DIR", conflicts_with = "all_projects")]
    project: Option<String>,
    /// Every project
    #[arg(long, alias = "global")]
    all_projects: bool,
    /// Work in a role, such as developer or support, and see no other role's memories
    #[arg(long, env = "MEMTAIL_ROLE", hide_env_values = true)]
    role: Option<String>,
}

impl ScopeFlags {
    pub fn or_here(&self, client: &Client) -> Result<Scope> {
        let mut scope = self.or_everywhere(client)?;
        if !self.all_projects && scope.project.is_none() {
            scope.project = Some(client.locate(".")?);
        }
        Ok(scope)
    }

    /// Where something is said, even if it is meant for every project.
    pub fn said_in(&self, client: &Client) -> Result<Scope> {
        Self { all_projects: false, ..self.clone() }.or_here(client)
    }

    /// The folder that was named, or else the current one. It may be one of the project's worktrees.
    pub fn folder(&self) -> Option<PathBuf> {
        std::fs::canonicalize(self.project.as_deref().unwrap_or(".")).ok().filter(|_| !self.all_projects)
    }

    pub fn reach(&self, client: &Client) -> Result<Option<Reach>> {
        Ok(self.or_everywhere(client)?.project.map(Reach::Project).or(self.all_projects.then_some(Reach::Everywhere)))
    }

    pub fn or_everywhere(&self, client: &Client) -> Result<Scope> {
        let project = self.project.as_ref().map(|name| client.project_named(name)).transpose()?;
        Ok(Scope::of(project, self.role.clone().filter(|role| !role.is_empty())))
    }
}
