//! `list` and `todos`.

use anyhow::Result;
use clap::Args;

use super::output::{self, one_line, say};
use super::scope::ScopeFlags;
use crate::domain::memory::{Kind, State};
use crate::service;
use crate::service::daemon::client::Client;

#[derive(Args)]
pub struct ListArgs {
    /// Memories in every state, not only the active ones
    #[arg(long)]
    all: bool,
    /// Only this state: active, candidate, superseded, done, archived or dropped
    #[arg(long)]
    state: Option<State>,
    /// Only this kind: fact, preference, rule, decision, progress or todo
    #[arg(long)]
    kind: Option<Kind>,
    /// Only this subject, such as database
    #[arg(long)]
    tag: Option<String>,
    #[command(flatten)]
    scope: ScopeFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl ListArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let Self { all, state, kind, tag, .. } = self;
        let memories = client.call(service::List {
            scope: self.scope.or_everywhere(client)?,
            all,
            state,
            kind,
            tag,
            limit: None,
        })?;
        if self.json {
            return output::json(&memories);
        }
        if memories.is_empty() {
            eprintln!("No memories to show. `memtail status` says what has been read.");
        }
        output::memories(&memories)
    }
}

#[derive(Args)]
pub struct TodosArgs {
    #[command(flatten)]
    scope: ScopeFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl TodosArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let scope = self.scope.or_here(client)?;
        let everywhere = scope.project.is_none();
        let todos = client.call(service::List { scope, kind: Some(Kind::Todo), ..Default::default() })?;
        if self.json {
            return output::json(&todos);
        }
        if todos.is_empty() {
            eprintln!(
                "No open todos{}.",
                if everywhere { "" } else { " here. --all-projects shows the other projects'" }
            );
        }
        for todo in todos.iter().rev() {
            let project = todo.project.as_ref().filter(|_| everywhere);
            let project = project.map(|project| format!("{}, ", one_line(project.short_name()))).unwrap_or_default();
            say!("- [ ] {} ({project}{}, `{}`)", one_line(&todo.text), output::date(todo.first_seen), todo.id.short())?;
        }
        Ok(())
    }
}
