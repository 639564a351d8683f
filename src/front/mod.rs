//! The ways to reach memtail. Each is a thin adapter around the operations in `service`.

pub mod cli;
mod describe;
pub mod hook;
pub mod install;
pub mod library;
pub mod mcp;
mod selfcheck;
mod web;

use crate::domain::project::{Project, Scope};

/// Where a conversation in this project stands. Its client passes on the role from the user's shell.
fn scope_in(project: Project) -> Scope {
    Scope::of(Some(project), std::env::var("MEMTAIL_ROLE").ok().filter(|role| !role.is_empty()))
}
