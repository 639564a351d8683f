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

/// The scope of a conversation in this project. The role comes from the user's shell, through the client.
fn scope_in(project: Project) -> Scope {
    Scope::of(Some(project), std::env::var("MEMTAIL_ROLE").ok().filter(|role| !role.is_empty()))
}
