//! `remember`, `edit` and `done`.

use anyhow::Result;
use clap::Args;

use super::output::{self, say};
use super::scope::ScopeFlags;
use crate::domain::memory::{Author, Kind, Reach, State};
use crate::pipeline::distil::direct::Correction;
use crate::service;
use crate::service::daemon::client::Client;

#[derive(Args)]
pub struct RememberArgs {
    /// One sentence that stands on its own
    #[arg(required = true)]
    text: Vec<String>,
    /// fact, preference, rule, decision, progress or todo [default: judged from the text]
    #[arg(long)]
    kind: Option<Kind>,
    /// Its subjects [default: judged from the text]
    #[arg(long, visible_alias = "tag", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    #[command(flatten)]
    scope: ScopeFlags,
    /// Print the memory as JSON
    #[arg(long)]
    json: bool,
}

impl RememberArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let remembered = client.call(service::Remember {
            text: self.text.join(" "),
            scope: self.scope.said_in(client)?,
            reach: self.scope.reach(client)?,
            kind: self.kind,
            tags: self.tags,
            author: Author::User,
        })?;
        if self.json {
            return output::json(&remembered.memory);
        }
        say!("{}", if remembered.known { "Known already, and refreshed:" } else { "Remembered:" })?;
        output::memories([&remembered.memory])?;
        if !remembered.closed.is_empty() {
            say!("No longer told (`memtail edit ID --state active` brings one back):")?;
        }
        output::memories(&remembered.closed)
    }
}

#[derive(Args)]
pub struct EditArgs {
    /// The memory's id, as `list` shows it
    id: String,
    /// Its new text
    #[arg(long)]
    text: Option<String>,
    /// fact, preference, rule, decision, progress or todo
    #[arg(long)]
    kind: Option<Kind>,
    /// All of its tags, with commas between them
    #[arg(long, visible_alias = "tag", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// Move it to this project
    #[arg(long, value_name = "DIR", conflicts_with = "all_projects")]
    project: Option<String>,
    /// Have it hold in every project
    #[arg(long, alias = "global")]
    all_projects: bool,
    /// Its role; "" for none
    #[arg(long)]
    role: Option<String>,
    /// active, candidate, superseded, done, archived or dropped
    #[arg(long)]
    state: Option<State>,
    /// Print the memory as JSON
    #[arg(long)]
    json: bool,
}

impl EditArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let Self { id, text, kind, tags, role, state, .. } = self;
        let project = self.project.as_deref().map(|name| client.project_named(name)).transpose()?;
        let reach = project.map(Reach::Project).or(self.all_projects.then_some(Reach::Everywhere));
        let correction = Correction { text, kind, tags, reach, role, state };
        let memory = client.call(service::Edit { id, correction, author: Author::User })?;
        if self.json { output::json(&memory) } else { output::memories([&memory]) }
    }
}

#[derive(Args)]
pub struct DoneArgs {
    /// Words that only one open todo has, or ids as `todos` shows them
    #[arg(required = true)]
    todo: Vec<String>,
    #[command(flatten)]
    scope: ScopeFlags,
}

impl DoneArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let (scope, is_id) =
            (self.scope.or_here(client)?, |word: &String| client.call(service::Why { id: word.clone() }).is_ok());
        let todos = if self.todo.first().is_some_and(is_id) { self.todo } else { vec![self.todo.join(" ")] };
        todos
            .into_iter()
            .try_for_each(|id| output::memories([&client.call(service::Done { id, scope: scope.clone() })?]))
    }
}
