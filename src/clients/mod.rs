//! What the assistants run, and what sets them up to run it. `docs/assistants.md` describes both.

pub mod hook;
pub mod install;
pub mod mcp;

use crate::project::{Project, Scope};

/// Where a conversation in this project stands. Its client passes on the role from the user's shell.
fn scope_in(project: Project) -> Scope {
    Scope::of(Some(project), std::env::var("MEMTAIL_ROLE").ok().filter(|role| !role.is_empty()))
}
