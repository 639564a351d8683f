//! `memtail hook`: a client's event on standard input, and what its model should know on standard output.
//!
//! The user waits on it with every prompt, and some exit codes make a client refuse the prompt. So whatever is
//! wrong, it says so on standard error and exits 0 by its deadline.

use std::ffi::OsString;
use std::fs::File;
use std::io::{
    BufRead, BufReader, Read, Write, {self},
};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{
    RecvTimeoutError, {self},
};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use serde_json::json;
use signal_hook::consts::{SIGABRT, SIGBUS, SIGXFSZ};

use super::{install, scope_in};
use crate::base::clock;
use crate::base::error::panicked;
use crate::config::Paths;
use crate::domain::project::Project;
use crate::pipeline::formats::{Format, Json};
use crate::service::daemon::client::Client;
use crate::service::daemon::control;
use crate::service::{AnswerPrompt, Brief};

const DEFAULT_DEADLINE: Duration = Duration::from_millis(1500);

/// Far more than any model takes as a prompt.
const MAX_EVENT: u64 = 32 << 20;

#[derive(Debug, PartialEq)]
pub struct Hook {
    data: Option<PathBuf>,
    deadline: Duration,
}

impl Hook {
    /// `None` if the arguments ask for another command, or for help. A flag that is wrong or unknown is passed
    /// over, where the usual parser would exit with the very code that blocks a prompt.
    pub fn from_arguments(arguments: impl IntoIterator<Item = OsString>) -> Option<Self> {
        let (mut hook, mut is_hook) = (Self { data: None, deadline: DEFAULT_DEADLINE }, false);
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let word = argument.to_string_lossy();
            let (flag, attached) = word.split_once('=').map_or((&*word, None), |(flag, value)| (flag, Some(value)));
            let mut value = || attached.map(OsString::from).or_else(|| arguments.next());
            match flag {
                "-h" | "--help" => return None,
                "--home" => hook.data = value().map(PathBuf::from),
                "--deadline" => {
                    let milliseconds = value().and_then(|value| value.to_str()?.parse::<u32>().ok());
                    hook.deadline = milliseconds.map_or(DEFAULT_DEADLINE, |it| Duration::from_millis(it.into()));
                }
                "hook" => is_hook = true,
                _ if !is_hook && !flag.starts_with('-') => return None,
                _ => {}
            }
        }
        is_hook.then_some(hook)
    }

    /// The caller has to exit next, which ends the work if that is stuck.
    pub fn run(self) {
        // What a damaged model file, a stack overflow or a limit on file size raises.
        for signal in [SIGBUS, SIGABRT, SIGXFSZ] {
            _ = signal_hook::flag::register_conditional_shutdown(signal, 0, Arc::new(AtomicBool::new(true)));
        }
        let (Self { data, deadline }, (sender, answer)) = (self, mpsc::channel());
        let wanted_by = clock::now() + deadline;
        _ = thread::Builder::new().spawn(move || sender.send(respond(data.as_deref(), wanted_by)));
        let answer = answer.recv_timeout(deadline).unwrap_or_else(|error| match error {
            RecvTimeoutError::Timeout => Err(anyhow!("no answer in {} ms", deadline.as_millis())),
            RecvTimeoutError::Disconnected => Err(panicked()),
        });
        _ = match answer {
            Ok(None) => Ok(()),
            Ok(Some(output)) => writeln!(io::stdout(), "{output}"),
            Err(error) => writeln!(io::stderr(), "memtail: the prompt goes without memories: {error:#}"),
        };
    }
}

fn respond(data: Option<&Path>, wanted_by: Timestamp) -> Result<Option<serde_json::Value>> {
    let input = read_event()?;
    let (event, _) = Json::object(&input).context("the event on standard input is not a JSON object")?;
    let name = event["hook_event_name"].word();
    let (prompt, afresh) = match (name, event["source"].word()) {
        // A sub-agent shares the conversation's id, but not what that has been told.
        _ if !event["agent_id"].word().is_empty() => return Ok(None),
        ("UserPromptSubmit" | "BeforeAgent", _) => (typed(&event), false),
        ("SessionStart", "compact") => (String::new(), true),
        ("SessionStart", "startup") => return warning(&Paths::find(data)?),
        _ => return Ok(None),
    };
    // Qwen sends the event again with each tool's result, and no words.
    if prompt.trim().is_empty() && !afresh {
        return Ok(None);
    }
    let mut session = event["session_id"].text().into_owned();
    if name == "BeforeAgent"
        && let compactions @ 1.. = gemini_compactions(&event["transcript_path"].text())
    {
        session += &format!("#{compactions}");
    }

    let folder = event["cwd"].text();
    let project = Project::named(if folder.is_empty() { "." } else { &folder });
    let client = Client::new(Paths::find(data)?).for_project(&project)?;
    let brief = Brief { session, scope: scope_in(project), prompt, afresh, wanted_by: Some(wanted_by) };
    let text = client.call(AnswerPrompt(brief))?;
    Ok((!text.is_empty())
        .then(|| json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text.trim_end()}})))
}

/// For the user, not the model. Without systemd a reboot ends the daemon, and memories would silently go stale.
fn warning(paths: &Paths) -> Result<Option<serde_json::Value>> {
    let is_missed = install::is_installed(paths) && !control::is_running(paths)?;
    Ok(is_missed.then(
        || json!({"systemMessage": "memtail is not running, so nothing new is remembered. Run `memtail start`."}),
    ))
}

/// Reads until the event is whole, since not every caller ends its line or closes the pipe.
fn read_event() -> Result<String> {
    let (mut input, mut bytes) = (io::stdin().lock().take(MAX_EVENT), Vec::new());
    let decoded = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').trim().to_owned();
    loop {
        let more = input.fill_buf()?;
        let length = more.len();
        bytes.extend_from_slice(more);
        input.consume(length);
        if length == 0 || (bytes.trim_ascii_end().ends_with(b"}") && Json::object(&decoded(&bytes)).is_some()) {
            return Ok(decoded(&bytes));
        }
    }
}

/// What the user typed, as the client's transcript will give it. Qwen gives that beside the expanded prompt.
fn typed(event: &Json) -> String {
    let client = match event["hook_event_name"].word() {
        "BeforeAgent" => "gemini",
        _ if event["turn_id"].exists() => "codex",
        _ if event["submitted_prompt"].exists() => "qwen",
        _ => "claude-code",
    };
    let prompt = event.any(&["submitted_prompt", "prompt"]).text();
    Format::named(client).map_or_else(String::new, |format| (format.typed)(&prompt))
}

/// Gemini has no event for a compaction that took place. Each leaves a snapshot in the transcript, and what
/// follows it counts as a new conversation.
fn gemini_compactions(transcript: &str) -> usize {
    let Some(file) = Path::new(transcript).is_file().then(|| File::open(transcript).ok()).flatten() else { return 0 };
    let snapshot = memchr::memmem::Finder::new("<state_snapshot>");
    let (mut lines, mut line, mut count) = (BufReader::with_capacity(1 << 16, file), Vec::new(), 0);
    while lines.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        count += usize::from(snapshot.find(&line).is_some());
        line.clear();
    }
    count
}
