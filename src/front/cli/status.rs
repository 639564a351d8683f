//! `status`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use console::style;
use indicatif::HumanBytes;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::output::{self, counted, one_line};
use crate::service::daemon::client::Client;
use crate::service::{self, GetStatus};

/// What init scripts return for a service that is not running.
const NOT_RUNNING: u8 = 3;

#[derive(Args)]
pub struct StatusArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl StatusArgs {
    pub fn run(self, client: &Client) -> Result<ExitCode> {
        let status = client.call(GetStatus {})?;
        if self.json { output::json(&status) } else { output::table(&rows(&status)) }?;
        Ok(if status.running { ExitCode::SUCCESS } else { NOT_RUNNING.into() })
    }
}

fn rows(status: &service::Status) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    let mut add = |label: &str, value: String| rows.push(vec![style(label).bold().to_string(), one_line(&value)]);

    add(
        "Daemon",
        match status.pid {
            Some(pid) => format!("running (pid {pid}, version {})", status.version),
            None => "not running; `memtail start` starts it".to_owned(),
        },
    );
    add("Data", format!("{} ({})", status.home.display(), HumanBytes(status.disk_bytes)));
    add(
        "Kept",
        format!(
            "{}, {}, {}",
            counted(status.turns, "turn", "turns"),
            counted(status.memories, "memory", "memories"),
            counted(status.candidates, "candidate", "candidates"),
        ),
    );
    add(
        "Model",
        match &status.model {
            Some(model) if model.installed => model.name.clone(),
            Some(model) => format!("{}, not installed yet; vectors wait for it", model.name),
            None => "none; matching is by keywords alone".to_owned(),
        },
    );

    status.language_model.iter().flat_map(super::llm::status).for_each(|(label, value)| add(label, value));
    add("Markdown", status.markdown.display().to_string());
    match status.paused_until {
        Some(until) if until == Timestamp::MAX => add("Paused", "until `memtail resume`".to_owned()),
        Some(until) => add("Paused", format!("until {}", moment(until))),
        None => {}
    }

    let sources = &status.sources;
    let read: Vec<String> = sources.files.iter().map(|(format, files)| format!("{format} {files}")).collect();
    add("Files", if read.is_empty() { "none read yet".to_owned() } else { read.join(", ") });
    for path in &sources.followed {
        add("Follows", path.display().to_string());
    }
    let originals = match sources.inbox_files {
        0 => "drop exported histories here".to_owned(),
        count => format!("holds {} of yours, unredacted: delete once read", counted(count, "original", "originals")),
    };
    add("Inbox", format!("{} ({originals})", sources.inbox.display()));

    let waiting = status.pending.iter().filter(|&(_, &count)| count > 0);
    let backlog: Vec<String> = waiting.map(|(phase, count)| format!("{phase} {count}")).collect();
    add("Backlog", if backlog.is_empty() { "none".to_owned() } else { backlog.join(", ") });
    for (task, progress) in &status.progress {
        add("Busy", format!("{task}, {}% done", progress.done * 100 / progress.total));
    }
    if let Some(why) = &status.blocked {
        add("Blocked", why.clone());
    }
    for trouble in &sources.troubles {
        add("Skipped", trouble.message.clone());
    }
    if sources.troubled_files > sources.troubles.len() as u64 {
        add("Skipped", format!("{} files in all, with {} broken lines", sources.troubled_files, sources.broken_lines));
    }
    for file in &status.set_aside {
        add(
            "Damaged",
            format!(
                "{} was set aside; delete it once nothing is missing, or `memtail restore` a backup",
                file.display()
            ),
        );
    }
    for problem in &status.problems {
        add("Problem", format!("{} {}", moment(problem.time), problem.message));
    }
    rows
}

fn moment(time: Timestamp) -> String {
    TimeZone::system().to_datetime(time).strftime("%b %d %H:%M").to_string()
}
