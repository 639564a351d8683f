//! `memtail hook`: a client's event on standard input, and what its model should know on standard output.
//!
//! The user waits on it with every prompt, and some exit codes make a client refuse the prompt. So whatever is
//! wrong, it says so on standard error and exits 0 by its deadline.

mod event;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use serde_json::json;
use signal_hook::consts::{SIGABRT, SIGBUS, SIGXFSZ};

use self::event::{HookEvent, HookOccasion};
use super::install::{self, Aim, Installer};
use super::scope_in;
use crate::base::clock;
use crate::base::error::panicked;
use crate::config::Paths;
use crate::domain::project::Project;
use crate::pipeline::formats::Json;
use crate::pipeline::instructions;
use crate::service::daemon::client::Client;
use crate::service::daemon::{control, naming};
use crate::service::{AnswerPrompt, Brief, ExplainFailure, Locate, Location, PromptReply, RemindToReflect};

const DEFAULT_DEADLINE: Duration = Duration::from_millis(1500);

const STARTED: &str = "memtail has started, and reads the chats on this machine. `memtail status` shows which.";

#[derive(Debug, PartialEq)]
pub struct Hook {
    data: Option<PathBuf>,
    client: Option<String>,
    /// It is run by the Claude Code plugin.
    is_plugin: bool,
    deadline: Duration,
}

impl Hook {
    /// `None` if the arguments ask for another command, or for help. A flag that is wrong or unknown is passed
    /// over, where the usual parser would exit with the very code that blocks a prompt.
    pub fn from_arguments(arguments: impl IntoIterator<Item = OsString>) -> Option<Self> {
        let (mut hook, mut is_hook) =
            (Self { data: None, client: None, is_plugin: false, deadline: DEFAULT_DEADLINE }, false);
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let word = argument.to_string_lossy();
            let (flag, attached) = word.split_once('=').map_or((&*word, None), |(flag, value)| (flag, Some(value)));
            let mut value = || attached.map(OsString::from).or_else(|| arguments.next());
            match flag {
                "-h" | "--help" => return None,
                "--home" => hook.data = value().map(PathBuf::from),
                "--client" => hook.client = value().and_then(|name| name.into_string().ok()),
                "--plugin" => hook.is_plugin = true,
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

    /// The caller must exit afterwards, which ends the worker thread if that is stuck.
    pub fn run(self) {
        // Exit 0 on the signals that a damaged model file, a stack overflow or a limit on file size raises.
        for signal in [SIGBUS, SIGABRT, SIGXFSZ] {
            _ = signal_hook::flag::register_conditional_shutdown(signal, 0, Arc::new(AtomicBool::new(true)));
        }
        let (deadline, (sender, answer)) = (self.deadline, mpsc::channel());
        let wanted_by = clock::now() + deadline;
        _ = thread::Builder::new().spawn(move || sender.send(respond(&self, wanted_by)));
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

fn respond(hook: &Hook, wanted_by: Timestamp) -> Result<Option<String>> {
    let input = event::read()?;
    let (fields, _) = Json::object(&input).context("the event on standard input is not a JSON object")?;
    let event = HookEvent::new(fields, hook.client.as_deref());
    let occasion = event.occasion();
    if matches!(occasion, HookOccasion::Other) {
        return Ok(None);
    }
    let paths = Paths::find(hook.data.as_deref())?;
    if hook.is_plugin && Installer::new(&paths, Aim::Install)?.has_claude_hook(event.name()) {
        return Ok(None);
    }
    // With only the plugin installed, no service starts the daemon.
    let has_started = hook.is_plugin && event.name() == "SessionStart" && control::start(&paths)?;
    if matches!(occasion, HookOccasion::Startup) {
        let line = if has_started { Some(STARTED.to_owned()) } else { notice(paths, &event, hook.is_plugin)? };
        return Ok(line.map(|line| json!({"systemMessage": line}).to_string()));
    }
    let session = event.session(&paths.user);
    let client_home = instructions::home_of(event.client, &paths.user);
    let (client, project) = locate(paths, &event)?;
    let (scope, folder) = (scope_in(project), fs::canonicalize(event.folder()).ok());
    let brief = Brief {
        session,
        scope,
        folder,
        transcript: event.transcript(),
        client: event.loads_instructions().then(|| event.client.to_owned()),
        client_home,
        wanted_by: Some(wanted_by),
        ..Brief::default()
    };
    let notes = match occasion {
        HookOccasion::Failure(error) => {
            let session = if event.is_of_sub_agent() { String::new() } else { brief.session };
            client.call(ExplainFailure { session, scope: brief.scope, error })
        }
        HookOccasion::Prompt(prompt) => {
            let request = AnswerPrompt { brief: Brief { prompt, ..brief }, with_notice: event.can_show_a_line() };
            match client.call(request)? {
                PromptReply::WithNotice { text, notice } => {
                    return Ok(Some(event.answer_with(text.trim_end(), &notice)));
                }
                PromptReply::Text(text) => Ok(text),
            }
        }
        HookOccasion::Compacted => client.call(Brief { compacted: true, ..brief }),
        HookOccasion::Resumed => client.call(Brief { resumed: true, ..brief }),
        _ => client.call(Brief { afresh: true, ..brief }),
    }?;
    Ok((!notes.is_empty()).then(|| event.answer(notes.trim_end())))
}

/// The conversation's project, and the client of its store.
fn locate(paths: Paths, event: &HookEvent) -> Result<(Client, Project)> {
    let client = Client::new(paths.clone());
    let folder = naming::absolute(&event.folder())?;
    let Location { project, socket } =
        client.call(Locate { folder, session: Some(event.id()), transcript: event.transcript() })?;
    // With no daemon, this client has the store open already.
    Ok((if socket == paths.socket() { client } else { client.for_project(&project)? }, project))
}

/// A line for the user, not the model, as a conversation starts.
fn notice(paths: Paths, event: &HookEvent, is_plugin: bool) -> Result<Option<String>> {
    Ok(if !is_plugin && !install::is_installed(&paths) {
        None
    } else if !control::is_running(&paths)? {
        // Without a service manager a reboot ends the daemon, and memories would silently go stale.
        Some("memtail is not running, so nothing new is remembered. Run `memtail start`.".to_owned())
    } else {
        let (client, project) = locate(paths, event)?;
        let waiting = client.call(RemindToReflect { project })?;
        let command = if is_plugin { "/memtail:reflect" } else { "/reflect ($reflect in Codex)" };
        waiting
            .map(|turns| format!("memtail: type {command} to turn {turns} of your earlier messages here into notes."))
    })
}
