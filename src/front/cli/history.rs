//! `why` and `rebuild`.

use anyhow::Result;
use clap::Args;
use console::style;

use super::output::{self, counted, date, one_line, say};
use super::progress;
use crate::domain::memory::{Change, Origin, Patch, Relation, Scores};
use crate::language::text;
use crate::service::daemon::client::Client;
use crate::service::{self, Closing, MemoryHistory, Saying};

/// How much of a source turn is shown. `--json` has all of it.
const TURN_LENGTH: usize = 300;

#[derive(Args)]
pub struct WhyArgs {
    /// The memory's id, or the start of it
    id: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl WhyArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let history = client.call(service::Why { id: self.id })?;
        if self.json {
            return output::json(&history);
        }
        let MemoryHistory { memory, said, closed, closed_by, edits } = history;
        output::memories([&memory])?;
        let Scores { long_term, importance, usability } = memory.scores;
        say!(
            "\nIt is {}. Confidence {:.2}; long term {long_term}, importance {importance}, usability {usability}, each of 10.",
            memory.state,
            memory.confidence
        )?;

        heading(&format!("Said {}", counted(said.len(), "time", "times")))?;
        said.iter().try_for_each(saying)?;
        if !closed.is_empty() {
            heading("It replaced or completed")?;
            output::memories(&closed)?;
        }
        if let Some(Closing { relation, memory: successor, said }) = closed_by {
            heading(&match (relation, successor) {
                (Relation::Replaces, Some(successor)) => format!("Replaced by {}", successor.short()),
                (Relation::Completes, _) => "Reported done".to_owned(),
                _ => "Withdrawn".to_owned(),
            })?;
            saying(&said)?;
            say!("If it is still true: memtail edit {} --state active", memory.id.short())?;
        }
        if !edits.is_empty() {
            heading("Edited")?;
        }
        edits.iter().try_for_each(|edit| match &edit.change {
            Change::Edit { patch, .. } => {
                say!("{}  {}: {}", date(edit.time), one_line(&edit.author.to_string()), changed_fields(patch))
            }
            _ => Ok(()),
        })
    }
}

fn heading(title: &str) -> Result<()> {
    say!("\n{}", style(title).bold())
}

fn saying(saying: &Saying) -> Result<()> {
    say!("{}  {}", date(saying.claim.time), style(one_line(&place_of(saying))).dim())?;
    say!("  > {}", one_line(&words_of(saying)))
}

pub fn place_of(Saying { claim, turn }: &Saying) -> String {
    match (turn, &claim.source, claim.origin) {
        (Some(turn), ..) => format!("{} in {}, conversation {}", turn.client, turn.project.short_name(), turn.session),
        (None, _, Origin::Synced) => "from another machine".to_owned(),
        (None, Some(source), _) => match source.file() {
            Some(file) => format!("imported from {file}, line {}", source.turn),
            None => format!("conversation {}", source.session),
        },
        (None, None, _) => format!("added by {}", claim.author),
    }
}

pub fn words_of(Saying { claim, turn }: &Saying) -> String {
    text::excerpt(turn.as_ref().map_or(claim.own_words(), |turn| around(&turn.text, claim.own_words())), TURN_LENGTH)
}

/// The turn from its start, unless the words lie too deep in it to be shown that way.
fn around<'a>(turn: &'a str, words: &str) -> &'a str {
    let is_deep = |start: &usize| turn[..start + words.len()].chars().count() > TURN_LENGTH;
    &turn[turn.find(words).filter(is_deep).unwrap_or(0)..]
}

fn changed_fields(patch: &Patch) -> String {
    let fields = [
        patch.wording.map(|_| if patch.reach.is_some() { "restated" } else { "text" }.to_owned()),
        patch.kind.map(|kind| format!("kind to {kind}")),
        patch.tags.as_ref().map(|_| "tags".to_owned()),
        patch
            .reach
            .as_ref()
            .filter(|_| patch.wording.is_some() || patch.confirms.is_none())
            .map(|_| "project".to_owned()),
        patch.role.as_ref().map(|_| "role".to_owned()),
        patch.confirms.map(|_| "confirmed".to_owned()).or(patch.state.map(|state| format!("state to {state}"))),
    ];
    fields.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn rebuild(client: &Client) -> Result<()> {
    let rebuilt = progress::call(client, service::Rebuild {})?;
    say!(
        "Read {} again: {} ({} before).",
        counted(rebuilt.turns, "turn", "turns"),
        counted(rebuilt.memories, "active memory", "active memories"),
        rebuilt.memories_before
    )
}
