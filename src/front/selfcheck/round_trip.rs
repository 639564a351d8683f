//! Follows one statement from a transcript to the hook's output, with this very program in a scratch home folder.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde_json::json;

use super::CheckOutcome;
use crate::base::clock;
use crate::config::Paths;

pub(super) fn run(_: &Paths) -> Result<CheckOutcome> {
    let scratch = tempfile::tempdir()?;
    let home = scratch.path();
    let memtail = |arguments: &[&str], input: Stdio| -> Result<String> {
        let mut command = Command::new(std::env::current_exe()?);
        let output =
            command.args(arguments).env_clear().env("HOME", home).env("HF_HUB_OFFLINE", "1").stdin(input).output()?;
        ensure!(
            output.status.success(),
            "`memtail {}` failed: {}",
            arguments[0],
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    };

    let said = json!({
        "type": "user", "uuid": "1", "sessionId": "earlier", "cwd": home, "timestamp": clock::now(),
        "message": {"role": "user", "content": "Remember that the staging database is PostgreSQL on port 6543."},
    });
    let transcripts = home.join(".claude/projects/scratch");
    fs::create_dir_all(&transcripts)?;
    fs::write(transcripts.join("earlier.jsonl"), format!("{said}\n"))?;
    memtail(&["run", "--once", "--until", "distil"], Stdio::null())?;

    let asked = json!({
        "hook_event_name": "UserPromptSubmit", "session_id": "later", "cwd": home,
        "prompt": "Which port is the staging database on?",
    });
    fs::write(home.join("event"), asked.to_string())?;
    let told = memtail(&["hook", "--deadline", "30000"], File::open(home.join("event"))?.into())?;
    ensure!(told.contains("port 6543"), "a statement in a transcript didn't reach the hook's output");
    Ok(CheckOutcome::Ok("a statement went from a transcript, through a scratch store, to the hook".into()))
}
