//! The user's own coding assistant as a model: its unmodified program, run once with no tools, hooks or transcript.

mod claude;
mod codex;

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use rustix::process::{Pid, Signal, kill_process_group};

use super::{Completion, Failure, Fault, Question};
use crate::config::{HeadlessClient, HeadlessSettings};

pub fn ask(settings: &HeadlessSettings, question: &Question) -> Result<Completion, Failure> {
    // An empty folder has no instruction files, and nothing for a path in the text to name.
    let folder = tempfile::Builder::new().prefix("memtail-").tempdir()?;
    // The clients expand `@path` and `$skill` in a prompt. In JSON, an escape means the same.
    let prompt = question.data.replace('@', "\\u0040").replace('$', "\\u0024");
    match settings.client {
        HeadlessClient::Claude => claude::ask(settings, question, prompt, folder.path()),
        HeadlessClient::Codex => codex::ask(settings, question, prompt, folder.path()),
    }
}

/// Runs a command with `input` on its standard input. It and its children are killed at the deadline.
fn run(command: &mut Command, input: String, timeout: Duration) -> Result<Output, Failure> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    // SAFETY: `prctl` is safe to call between fork and exec. It ends the child if memtail is killed.
    #[cfg(target_os = "linux")]
    unsafe {
        command.pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?));
    }
    let mut child = command.spawn()?;
    let (group, stdin, (sender, output)) = (Pid::from_child(&child), child.stdin.take(), mpsc::channel());
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
    thread::spawn(move || sender.send(child.wait_with_output()));
    let output = output.recv_timeout(timeout);
    _ = kill_process_group(group, Signal::KILL);
    Ok(output.map_err(|_| Fault::Timeout)??)
}

/// Classifies a client's error. Its message is kept only for `llm check`, since it may quote the request.
fn failure(status: Option<u64>, words: &str) -> Failure {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.to_lowercase().contains(phrase));
    let fault = match status {
        _ if says(&["usage_limit", "usage limit", "hit your", "credit balance", "quota"]) => Fault::Quota,
        _ if says(&["no_credential", "not logged in", "/login", "401"]) => Fault::SignedOut,
        Some(401 | 403) => Fault::SignedOut,
        _ if status == Some(429) || says(&["429"]) => Fault::RateLimit,
        _ if says(&["too long", "context window"]) => Fault::TooLong,
        _ => Fault::ClientFailed,
    };
    Failure::quoting(fault, words)
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Fault::CannotRun(error.to_string()).into()
    }
}
