//! One daemon for each data folder, and starting and stopping it.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use daemonize::Daemonize;
use rustix::process::{Pid, Signal, kill_process};

use super::manager;
use crate::base::clock::wait_for;
use crate::base::files::{create_private_folder, open_private, try_lock_file};
use crate::config::Paths;

/// Locked while a daemon lives, and holds its process id.
const INSTANCE_LOCK: &str = "daemon.lock";

const START_TIMEOUT: Duration = Duration::from_secs(20);
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

/// A detached daemon starts its log afresh when it has grown past this.
const MAX_LOG: u64 = 1 << 20;

pub(super) fn lock_instance(paths: &Paths) -> Result<File> {
    // Wait a little: `is_running` holds the lock for an instant, and a killed daemon takes a moment to release it.
    let lock = wait_for(Duration::from_millis(500), || try_lock_file(&paths.data, INSTANCE_LOCK))?;
    let Some(mut lock) = lock else {
        let pid = written_pid(paths).map(|pid| format!(" (pid {pid})")).unwrap_or_default();
        bail!("memtail is already running{pid} for {}", paths.data.display());
    };
    lock.set_len(0)?;
    // On a full disk the daemon should still start, and say so in `status`.
    _ = writeln!(lock, "{}", std::process::id());
    Ok(lock)
}

/// Whether a daemon lives, even one that doesn't answer.
pub fn is_running(paths: &Paths) -> Result<bool> {
    Ok(paths.data.join(INSTANCE_LOCK).exists() && try_lock_file(&paths.data, INSTANCE_LOCK)?.is_none())
}

fn written_pid(paths: &Paths) -> Option<i32> {
    fs::read_to_string(paths.data.join(INSTANCE_LOCK)).ok()?.trim().parse().ok()
}

/// Starts the daemon and returns once it answers. False if it was running already.
pub fn start(paths: &Paths) -> Result<bool> {
    // One start at a time: a second daemon would wait for the first one's lock, and take over if that is stopped.
    let one_at_a_time = open_log(paths)?;
    one_at_a_time.lock()?;
    let answers = || UnixStream::connect(paths.socket()).is_ok();
    if answers() {
        return Ok(false);
    }
    let logged_before = one_at_a_time.metadata()?.len() as usize;
    let is_launched = match manager::in_charge(paths) {
        Some(manager) if manager.waits_for_readiness() => return manager.start(paths).map(|()| true),
        Some(manager) => manager.start(paths).map(|()| true)?,
        None => launch_detached(paths)?,
    };
    let complaint = || {
        let log = fs::read(paths.log()).unwrap_or_default();
        let new = String::from_utf8_lossy(log.get(logged_before..).unwrap_or_default()).into_owned();
        new.lines().find_map(|line| line.strip_prefix("memtail: ").map(str::to_owned))
    };
    if is_launched {
        wait_for(START_TIMEOUT, || Ok((answers() || (complaint().is_some() && !is_running(paths)?)).then_some(())))?;
    }
    match complaint() {
        _ if answers() => Ok(true),
        Some(complaint) => bail!("the daemon didn't start: {complaint}"),
        None if is_running(paths)? => bail!("the daemon waits for another memtail command to end, and will start then"),
        None => bail!("the daemon didn't start; see {}", paths.log().display()),
    }
}

fn launch_detached(paths: &Paths) -> Result<bool> {
    let launch = Command::new(std::env::current_exe()?)
        .arg("--home")
        .arg(&paths.data)
        .args(["run", "--detach"])
        .env("MEMTAIL_MODEL_DIR", &paths.models)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(open_log(paths)?)
        .status()?;
    Ok(launch.success())
}

/// Stops the daemon and returns once it is gone. False if it wasn't running.
pub fn stop(paths: &Paths) -> Result<bool> {
    if !is_running(paths)? {
        return Ok(false);
    }
    if let Some(manager) = manager::in_charge(paths) {
        manager.stop()?;
    }
    // It may have been started by hand, even though the service is installed.
    if is_running(paths)? {
        let pid = signal(paths, Signal::TERM)?;
        let gone = wait_for(STOP_TIMEOUT, || Ok((!is_running(paths)?).then_some(())))?;
        ensure!(gone.is_some(), "the daemon didn't stop; `kill -9 {pid}` ends it, and loses nothing");
    }
    Ok(true)
}

/// Makes a running daemon read its settings again.
pub fn reload(paths: &Paths) -> Result<()> {
    if is_running(paths)? {
        signal(paths, Signal::HUP)?;
    }
    Ok(())
}

fn signal(paths: &Paths, signal: Signal) -> Result<i32> {
    let pid = written_pid(paths).and_then(Pid::from_raw).context("the daemon's process id is unknown")?;
    kill_process(pid, signal).context("can't signal the daemon")?;
    Ok(pid.as_raw_pid())
}

/// Goes on in the background, with standard error in the log. It forks, so no thread may have started.
pub fn detach(paths: &Paths) -> Result<()> {
    Daemonize::new().umask(0o077).stderr(open_log(paths)?).start().context("can't detach")
}

fn open_log(paths: &Paths) -> Result<File> {
    create_private_folder(&paths.data)?;
    let log = open_private(&paths.log())?;
    if log.metadata()?.len() > MAX_LOG {
        log.set_len(0)?;
    }
    Ok(log)
}
