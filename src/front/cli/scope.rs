//! The flags that say which project and role a command works in.

use std::path::PathBuf;

use clap::Args;

use crate::domain::memory::Reach;
use crate::domain::project::{Project, Scope};

#[derive(Args, Clone, Debug)]
pub struct ScopeFlags {
    /// The project's folder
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
    /// The current folder's project, unless the flags say otherwise.
    pub fn or_here(&self) -> Scope {
        let mut scope = self.or_everywhere();
        if !self.all_projects {
            scope.project.get_or_insert_with(|| Project::named("."));
        }
        scope
    }

    /// The folder that was named, or else the current one. It may be one of the project's worktrees.
    pub fn folder(&self) -> Option<PathBuf> {
        std::fs::canonicalize(self.project.as_deref().unwrap_or(".")).ok().filter(|_| !self.all_projects)
    }

    /// Where a new memory holds, if the flags say.
    pub fn reach(&self) -> Option<Reach> {
        self.or_everywhere().project.map(Reach::Project).or(self.all_projects.then_some(Reach::Everywhere))
    }

    /// Every project, unless the flags name one.
    pub fn or_everywhere(&self) -> Scope {
        Scope::of(self.project.as_deref().map(Project::named), self.role.clone().filter(|role| !role.is_empty()))
    }
}
