//! `review`: one key for each question in a terminal, and a list and one answer at a time for scripts.

mod card;
mod session;

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::PossibleValuesParser;
use console::style;

use super::output::{self, counted, one_line, say};
use super::scope::ScopeFlags;
use crate::domain::project::Scope;
use crate::service::daemon::client::Client;
use crate::service::{AnswerReview, ListQuestions, ReviewAnswer, UndoReview};

const UNDO: &str = "undo";

const NOTHING: &str = "There is nothing to review.";

#[derive(Args)]
pub struct ReviewArgs {
    /// Give this answer without being asked, or undo the latest
    #[arg(value_parser = PossibleValuesParser::new(ReviewAnswer::ALL.iter().map(|it| it.name()).chain([UNDO])))]
    answer: Option<String>,
    /// The memories that the answer is for
    id: Vec<String>,
    /// The new text, with edit
    #[arg(long, requires = "answer")]
    text: Option<String>,
    /// Only list the questions, as it does without a terminal
    #[arg(long, conflicts_with = "answer")]
    list: bool,
    /// The most questions to list
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
    #[command(flatten)]
    scope: ScopeFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl ReviewArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let scope = self.scope.or_everywhere(client)?;
        let is_interactive = io::stdin().is_terminal() && io::stdout().is_terminal() && !self.list && !self.json;
        match self.answer.as_deref() {
            Some(UNDO) => self.undo(client),
            Some(answer) => self.answer(answer.parse().map_err(anyhow::Error::msg)?, client),
            None if is_interactive => session::run(scope, client),
            None => self.list(scope, client),
        }
    }

    fn list(&self, scope: Scope, client: &Client) -> Result<()> {
        let queue = client.call(ListQuestions { scope, skip: 0, limit: Some(self.limit) })?;
        if self.json {
            return output::json(&queue);
        }
        if queue.total == 0 {
            return say!("{NOTHING}");
        }
        for item in &queue.items {
            let answers: Vec<&str> = item.answers.iter().map(|answer| answer.name()).collect();
            say!("{}  {}", style(item.memory.id.short()).yellow(), card::title(item, client.paths()))?;
            card::body(item, client.paths()).iter().try_for_each(|line| say!("  {line}"))?;
            say!("  {}\n", style(answers.join(" | ")).dim())?;
        }
        say!(
            "{} of {}. `memtail review ANSWER ID` answers one; in a terminal, `memtail review` takes a key for each.",
            queue.items.len(),
            counted(queue.total, "question", "questions")
        )
    }

    fn answer(&self, answer: ReviewAnswer, client: &Client) -> Result<()> {
        ensure!(!self.id.is_empty(), "name the memory: `memtail review {answer} ID`");
        for id in &self.id {
            let answered =
                client.call(AnswerReview { id: id.clone(), answer, text: self.text.clone(), version: None })?;
            if self.json {
                output::json(&answered)?;
            } else {
                output::memories(&answered.memories)?;
                answered.file.iter().try_for_each(|file| say!("Added to {}.", one_line(&file.to_string_lossy())))?;
            }
        }
        Ok(())
    }

    fn undo(&self, client: &Client) -> Result<()> {
        ensure!(self.id.is_empty(), "undo takes back the latest answer, and takes no id");
        let undone = client.call(UndoReview::default())?;
        if self.json {
            return output::json(&undone);
        }
        say!("Undone{}.", card::what_undoing_did(&undone, client.paths()))?;
        output::memories(&undone.memories)
    }
}
