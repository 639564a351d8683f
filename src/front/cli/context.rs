//! `recall` and `context`.

use anyhow::Result;
use clap::Args;
use console::style;

use super::output::{self, one_line, say};
use super::scope::ScopeFlags;
use crate::domain::memory::Kind;
use crate::domain::memory::told::Explanation;
use crate::domain::project::Scope;
use crate::front::install::Assistant;
use crate::service;
use crate::service::daemon::client::Client;

#[derive(Args)]
pub struct RecallArgs {
    /// What to look for, in any words
    #[arg(required_unless_present = "tag")]
    query: Vec<String>,
    /// Only this subject, such as database
    #[arg(long)]
    tag: Option<String>,
    /// Only this kind: fact, preference, rule, decision, progress or todo
    #[arg(long)]
    kind: Option<Kind>,
    /// Memories in every state, not only the active ones
    #[arg(long)]
    all: bool,
    /// The most memories to show
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
    #[command(flatten)]
    scope: ScopeFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl RecallArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let Self { tag, kind, all, limit, .. } = self;
        let (scope, query) = (self.scope.or_here(client)?, self.query.join(" "));
        let hint = if scope.project.is_some() { " here. --all-projects looks in the other projects too" } else { "" };
        let found = client.call(service::Recall { scope, query, tag, kind, all, limit: Some(limit) })?;
        if self.json {
            return output::json(&found);
        }
        let (near, matches): (Vec<_>, Vec<_>) = found.iter().partition(|recalled| recalled.near);
        if matches.is_empty() {
            eprintln!("No memory matches{hint}. `memtail search` looks through the conversations.");
        }
        output::memories(matches.iter().map(|recalled| &recalled.memory))?;
        if !near.is_empty() {
            say!("{}{}", if matches.is_empty() { "" } else { "\n" }, style(service::ONLY_NEAR).bold())?;
        }
        output::memories(near.iter().map(|recalled| &recalled.memory))
    }
}

#[derive(Args)]
pub struct ContextArgs {
    /// The conversation's first prompt. With none, it is told where the work stands
    query: Vec<String>,
    /// Also show each memory's score, and why it was told or cut
    #[arg(long)]
    explain: bool,
    /// Leave out what this assistant loads from CLAUDE.md, AGENTS.md and the like
    #[arg(long, value_name = "NAME", value_parser = Assistant::named)]
    client: Option<&'static Assistant>,
    #[command(flatten)]
    scope: ScopeFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl ContextArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let (scope, prompt) = (self.scope.or_here(client)?, self.query.join(" "));
        let folder = self.scope.folder();
        let block = client.call(service::Context {
            scope: scope.clone(),
            prompt,
            folder,
            client: self.client.map(|it| it.name.to_owned()),
            explain: self.explain,
        })?;
        if self.json {
            return output::json(&block);
        }
        if !block.text.is_empty() {
            say!("{}", block.text.trim_end())?;
        }
        block.explanation.map_or(Ok(()), |explanation| explain(&explanation, scope, client))
    }
}

fn explain(explanation: &Explanation, scope: Scope, client: &Client) -> Result<()> {
    let memories = client.call(service::List { scope, ..Default::default() })?;
    let mut rows = vec![["id", "score", "keyword", "vector", "", "why", "memory"].map(str::to_owned).to_vec()];
    for candidate in &explanation.candidates {
        let text = memories.iter().find(|memory| memory.id == candidate.memory).map(|memory| one_line(&memory.text));
        rows.push(vec![
            style(candidate.memory.short()).yellow().to_string(),
            format!("{:.2}", candidate.relevance.score),
            format!("{:.2}", candidate.relevance.keyword),
            candidate.relevance.vector.map_or("-".into(), |vector| format!("{vector:.2}")),
            if candidate.told { style("told").green() } else { style("cut").dim() }.to_string(),
            candidate.reason.to_string(),
            text.unwrap_or_default(),
        ]);
    }
    say!("\nAbout {} tokens.", explanation.tokens)?;
    output::table(&rows)
}
