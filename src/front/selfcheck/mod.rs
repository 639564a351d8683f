//! Tests each thing that has to work for a memory to reach a conversation, and says how to mend what doesn't.
//!
//! A check is a function and a row in [`CHECKS`]. None changes the user's store or settings.

mod round_trip;
mod setup;

use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::app::App;
use crate::config::{Config, Mode, ModelSource, Paths};
use crate::models::embed;
use crate::service::daemon::client::Client;
use crate::service::daemon::control;
use crate::service::{CheckLanguageModel, GetStatus, Status};
use crate::store::Store;

type Check = fn(&Paths) -> Result<CheckOutcome>;

/// Each check with its name, and the fix to suggest if it can't even run.
const CHECKS: &[(&str, Check, &str)] = &[
    ("Settings", settings, "correct that line, or delete it to get the default"),
    ("Store", store, "run `memtail stop`, then `memtail start`, which recovers what it can; or `memtail restore FILE`"),
    ("Socket", socket, RESTART),
    (
        "Model",
        model,
        "check [embedding] in the settings; if the model's files are damaged, delete its folder and restart",
    ),
    ("LLM", language_model, "correct that and send the daemon SIGHUP; local results stand meanwhile"),
    ("Watch limits", setup::watch_limits, "raise the sysctl fs.inotify.max_user_instances"),
    ("Service", setup::service, INSTALL),
    ("Round trip", round_trip::run, "make sure that $TMPDIR can be written; if it can, reinstall memtail"),
];

const INSTALL: &str = "run `memtail install`";
const RESTART: &str = "run `memtail stop`, then `memtail start`";

/// Far longer than a daemon takes to give its status.
const TIMEOUT: Duration = Duration::from_secs(8);

#[derive(Debug, Serialize)]
pub struct CheckResult {
    pub name: &'static str,
    pub verdict: CheckVerdict,
    pub found: String,
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckVerdict {
    Ok,
    /// Worth knowing, but it may be what the user wants.
    Note,
    Failed,
}

/// What was found, and the fix.
enum CheckOutcome {
    Ok(String),
    Note(String, String),
    Failed(String, String),
}

/// The checks run lazily, as the iterator advances.
pub fn run(paths: &Paths) -> impl Iterator<Item = CheckResult> {
    let own = CHECKS.iter().map(|&(name, check, fix)| CheckResult::of(name, check(paths), fix));
    own.chain(setup::assistants(paths))
}

impl CheckResult {
    fn of(name: &'static str, outcome: Result<CheckOutcome>, fix_for_errors: &str) -> Self {
        let (verdict, found, fix) = match outcome {
            Ok(CheckOutcome::Ok(found)) => (CheckVerdict::Ok, found, None),
            Ok(CheckOutcome::Note(found, fix)) => (CheckVerdict::Note, found, Some(fix)),
            Ok(CheckOutcome::Failed(found, fix)) => (CheckVerdict::Failed, found, Some(fix)),
            Err(error) => (CheckVerdict::Failed, format!("{error:#}"), Some(fix_for_errors.to_owned())),
        };
        Self { name, verdict, found, fix }
    }
}

fn settings(paths: &Paths) -> Result<CheckOutcome> {
    App::open(paths.clone())?;
    Ok(CheckOutcome::Ok(if paths.settings.exists() {
        paths.settings.display().to_string()
    } else {
        "the defaults".into()
    }))
}

fn store(paths: &Paths) -> Result<CheckOutcome> {
    let folder = paths.data.display();
    if !paths.data.exists() {
        return Ok(CheckOutcome::Ok(format!("none yet; it will be in {folder}")));
    }
    if fs::metadata(&paths.data)?.permissions().mode() & 0o077 != 0 {
        return Ok(CheckOutcome::Failed(
            format!("other users can look into {folder}"),
            format!("run `chmod 700` on {folder}"),
        ));
    }
    if let Err(error) =
        tempfile::tempfile_in(&paths.data).and_then(|mut file| std::io::Write::write_all(&mut file, &[1; 4096]))
    {
        return Ok(CheckOutcome::Failed(
            format!("can't write in {folder}: {error}"),
            "free some space, or make the folder yours".into(),
        ));
    }
    let turns = Store::new(&paths.data).read(|store| store.check().and_then(|()| store.turn_count()))?;
    Ok(CheckOutcome::Ok(format!("sound, with {turns} turns, in {folder}")))
}

fn socket(paths: &Paths) -> Result<CheckOutcome> {
    if !control::is_running(paths)? {
        return Ok(CheckOutcome::Failed(
            "the daemon is not running, so nothing new is read".into(),
            "run `memtail start`".into(),
        ));
    }
    let status = daemon_status(paths)?;
    Ok(match status.blocked {
        _ if !status.running => {
            CheckOutcome::Failed(format!("nothing answers at {}", status.socket.display()), RESTART.into())
        }
        _ if status.version != env!("CARGO_PKG_VERSION") => {
            CheckOutcome::Failed(format!("the daemon is still version {}", status.version), RESTART.into())
        }
        Some(why) => CheckOutcome::Note(
            format!("the daemon answers, but waits: {why}"),
            "it goes on once that is put right".into(),
        ),
        None => CheckOutcome::Ok(format!("the daemon answers at {}", status.socket.display())),
    })
}

fn daemon_status(paths: &Paths) -> Result<Status> {
    let (client, (sender, status)) = (Client::new(paths.clone()), mpsc::channel());
    thread::spawn(move || _ = sender.send(client.call(GetStatus {})));
    status.recv_timeout(TIMEOUT).map_err(|_| anyhow::anyhow!("the daemon runs, but doesn't answer"))?
}

fn model(paths: &Paths) -> Result<CheckOutcome> {
    let settings = Config::load(&paths.settings)?.embedding;
    let Some(source) = settings.source()? else {
        return Ok(CheckOutcome::Ok("turned off; matching is by keywords".into()));
    };
    if matches!(source, ModelSource::Hub(_)) && !embed::is_installed(&source, &paths.models) {
        return Ok(CheckOutcome::Note(
            format!("{} is not downloaded yet, so matching is by keywords alone", source.name()),
            "the daemon fetches it once it can reach huggingface.co; behind a firewall, set HF_ENDPOINT or HTTPS_PROXY \
             and run `memtail install` again"
                .into(),
        ));
    }
    embed::Embedder::load(&settings, &paths.models)?
        .context("its files are missing")?
        .query("Does this give a vector?")?;
    Ok(CheckOutcome::Ok(format!("{} gives vectors", source.name())))
}

/// If the daemon runs, it makes the request, since it is the daemon's environment that has to hold the key.
fn language_model(paths: &Paths) -> Result<CheckOutcome> {
    Ok(CheckOutcome::Ok(match Config::load(&paths.settings)?.summary.mode {
        Mode::Local => "none; the local judge works alone".into(),
        Mode::Api | Mode::Client => Client::new(paths.clone()).call(CheckLanguageModel {})?,
    }))
}
