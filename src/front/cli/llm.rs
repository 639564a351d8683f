//! `llm`: the optional language model.

use std::fs;

use anyhow::{Context, Result};
use clap::Subcommand;
use indicatif::HumanCount;
use jiff::SignedDuration;
use toml_edit::{DocumentMut, value};

use super::output::{self, counted, one_line, say};
use super::progress;
use crate::base::clock;
use crate::config::{Config, HeadlessClient, Mode, Paths};
use crate::front::install;
use crate::language::text;
use crate::service::daemon::client::Client;
use crate::service::daemon::control;
use crate::service::{
    CheckLanguageModel, DiscardReflections, GetStatus, HistoryEstimate, LanguageModelStatus, SendHistory,
};

#[derive(Subcommand)]
pub enum LlmCommand {
    /// Try the address, the key and the model's name with one tiny request
    Check,
    /// Estimate what the conversations that the model has not seen would cost, and send them
    History {
        /// Only this project's
        #[arg(long, value_name = "DIR")]
        project: Option<String>,
        /// Only those of the last N days
        #[arg(long, value_name = "N")]
        days: Option<u16>,
        /// Don't ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Have your own Claude Code or Codex reflect on new conversations by itself, or stop that
    Auto {
        #[arg(value_name = "claude|codex|off", value_parser = client_or_off)]
        client: AutomaticClient,
        /// Don't ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Delete all that the model said, and go back to the local judge's results
    Discard {
        /// Don't ask
        #[arg(long, short)]
        yes: bool,
    },
}

/// `None` turns it off.
#[derive(Clone)]
pub struct AutomaticClient(Option<HeadlessClient>);

fn client_or_off(word: &str) -> Result<AutomaticClient, String> {
    if word.eq_ignore_ascii_case("off") {
        Ok(AutomaticClient(None))
    } else {
        word.parse().map(|client| AutomaticClient(Some(client)))
    }
}

impl LlmCommand {
    pub fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Check => say!("{}.", one_line(&client.call(CheckLanguageModel {})?)),
            Self::History { project, days, yes } => {
                let project = project.as_deref().map(|name| client.project_named(name)).transpose()?;
                let own = project.as_ref().map(|project| client.for_project(project)).transpose()?;
                let since = days.map(|days| clock::now() - SignedDuration::from_hours(24 * i64::from(days)));
                history(own.as_ref().unwrap_or(client), SendHistory { project, since, confirm: None }, yes)
            }
            Self::Auto { client: AutomaticClient(chosen), yes } => set_automatic(client.paths(), chosen, yes),
            Self::Discard { yes } => {
                if !output::confirm("Delete the model's results? Having them again means paying again.", yes)? {
                    return say!("Nothing was changed.");
                }
                progress::call(client, DiscardReflections {})?;
                say!("The local judge's results stand again. Your own edits were kept.")
            }
        }
    }
}

fn set_automatic(paths: &Paths, chosen: Option<HeadlessClient>, yes: bool) -> Result<()> {
    let daily_tokens = Config::load(&paths.settings)?.summary.daily_tokens;
    let written = if paths.settings.exists() { text::read_file(&paths.settings)? } else { String::new() };
    let mut settings: DocumentMut = written.parse()?;
    let summary = settings["summary"].or_insert(toml_edit::table());
    summary["mode"] = value(if chosen.is_some() { Mode::Client } else { Mode::Local }.name());
    if let Some(client) = chosen {
        // The daemon's PATH is not the shell's.
        let program =
            install::on_path(client.name()).next().with_context(|| format!("`{client}` is not on the PATH"))?;
        say!(
            "From now on memtail would run {} in the background on your new {} conversations, and on no others. \
             That uses your plan, up to {} tokens a day. Check that the terms allow it for you: {}",
            program.display(),
            client.product(),
            HumanCount(daily_tokens),
            client.terms()
        )?;
        if !output::confirm("Turn it on?", yes)? {
            return say!("Nothing was changed.");
        }
        summary["client"] = value(client.name());
        summary["client_program"] = value(program.to_string_lossy().as_ref());
    }
    paths.settings.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(&paths.settings, settings.to_string())?;
    control::reload(paths)?;
    say!("Reflection by itself is {}.", if chosen.is_some() { "on; `memtail llm auto off` ends that" } else { "off" })
}

fn history(client: &Client, request: SendHistory, yes: bool) -> Result<()> {
    let HistoryEstimate { estimate, model, upto } = client.call(request.clone())?;
    if estimate.turns == 0 {
        return say!("There is nothing to send.");
    }
    say!(
        "{} of yours in {} would go to {} at {}, with parts of the assistant's replies.",
        counted(estimate.turns, "turn", "turns"),
        counted(estimate.conversations, "conversation", "conversations"),
        one_line(&model.name),
        model.address
    )?;
    let days = (estimate.input_tokens + estimate.output_tokens).div_ceil(model.daily_tokens.max(1));
    say!(
        "That is about {}, with {} tokens in and {} out: {} at the cap of {} a day.",
        counted(estimate.requests, "request", "requests"),
        HumanCount(estimate.input_tokens),
        HumanCount(estimate.output_tokens),
        counted(days, "day", "days"),
        HumanCount(model.daily_tokens)
    )?;
    if !output::confirm("Send them?", yes)? {
        return say!("Nothing was sent.");
    }
    client.call(SendHistory { confirm: Some(upto), ..request })?;
    match client.call(GetStatus {})?.running {
        true => say!("They are queued. `memtail status` shows how far the daemon has come."),
        false => say!("They are queued. `memtail run --once` or `memtail start` sends them."),
    }
}

/// The language model's lines in `status`.
pub fn status(model: &LanguageModelStatus) -> [(&'static str, String); 2] {
    let LanguageModelStatus { name, address, reviewed, waiting, set_aside, today, in_all, daily_tokens } = model;
    let mut turns = format!("{name} at {address}: {} read, {waiting} waiting", counted(reviewed, "turn", "turns"));
    if *set_aside > 0 {
        turns += &format!(", {set_aside} set aside (`memtail llm history` tries them again)");
    }
    let spent = format!(
        "{} of {} tokens today, in {}; {} in all",
        HumanCount(today.tokens()),
        HumanCount(*daily_tokens),
        counted(today.requests, "request", "requests"),
        HumanCount(in_all.tokens())
    );
    [("LLM", turns), ("Spent", spent)]
}
