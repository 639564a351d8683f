//! A throwaway home folder, and the real binary run in it.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use memtail::internals::Paths;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::history;

pub struct Home {
    pub path: PathBuf,
    binary: PathBuf,
    /// The user's own model folder, so that the model is downloaded at most once.
    models: PathBuf,
    _folder: TempDir,
}

impl Home {
    pub fn new(binary: PathBuf, keep: bool) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("memtail-bench-").disable_cleanup(keep).tempdir()?;
        let models = Paths::find(Some(folder.path()))?.models;
        Ok(Self { path: folder.path().canonicalize()?, binary, models, _folder: folder })
    }

    pub fn data(&self) -> PathBuf {
        self.path.join(".local/share/memtail")
    }

    /// The busiest project.
    pub fn project(&self) -> String {
        history::project(&self.path, 0)
    }

    pub fn spawn(&self, arguments: &[&str]) -> Result<Process> {
        let passed_on = ["PATH", "HF_", "SSL_", "HTTPS_PROXY", "https_proxy"];
        let mut command = Command::new(&self.binary);
        command.args(arguments).current_dir(self.project()).env_clear();
        command.envs(env::vars().filter(|(name, _)| passed_on.iter().any(|start| name.starts_with(start))));
        command.env("HOME", &self.path).env("MEMTAIL_MODEL_DIR", &self.models);
        let log = memtail::internals::open_private(&self.path.join("stderr.log"))?;
        Ok(Process(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn()?))
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        self.run_with_input(arguments, "")
    }

    pub fn json(&self, arguments: &[&str]) -> Result<Value> {
        Ok(serde_json::from_str(&self.run(arguments)?)?)
    }

    /// What a conversation in the busiest project is told.
    pub fn hook(&self, session: &str, prompt: &str) -> Result<String> {
        let event = json!({"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": self.project(), "prompt": prompt});
        self.run_with_input(&["hook"], &event.to_string())
    }

    /// Returns the most memory that the command had resident, in MB.
    pub fn run_for_peak(&self, arguments: &[&str]) -> Result<f64> {
        let (mut process, mut peak) = (self.spawn(arguments)?, 0.0);
        while process.0.try_wait()?.is_none() {
            peak = process.megabytes("VmHWM").unwrap_or(peak);
            thread::sleep(Duration::from_millis(4));
        }
        self.check(arguments, process).map(|()| peak)
    }

    /// Starts the daemon, and returns once its socket exists.
    pub fn start_daemon(&self) -> Result<Process> {
        let daemon = self.spawn(&["run"])?;
        wait_for(Duration::from_millis(5), || Ok(self.data().join("memtail.sock").exists()))?;
        Ok(daemon)
    }

    /// Whether any of these phases has work left.
    pub fn is_busy(&self, phases: &[&str]) -> Result<bool> {
        let status = self.json(&["status", "--json"])?;
        ensure!(status["blocked"].is_null(), "the daemon is blocked: {}", status["blocked"]);
        Ok(phases.iter().any(|&phase| status["pending"][phase] != 0))
    }

    pub fn wait_until_done(&self, phases: &[&str]) -> Result<()> {
        wait_for(Duration::from_millis(200), || Ok(!self.is_busy(phases)?))
    }

    fn run_with_input(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut process = self.spawn(arguments)?;
        process.0.stdin.take().context("no input")?.write_all(input.as_bytes())?;
        let output = io::read_to_string(process.0.stdout.take().context("no output")?)?;
        self.check(arguments, process).map(|()| output)
    }

    fn check(&self, arguments: &[&str], mut process: Process) -> Result<()> {
        let code = process.0.wait()?.code();
        let complaint = || fs::read_to_string(self.path.join("stderr.log")).unwrap_or_default();
        // `status` exits 3 when no daemon runs.
        ensure!(
            matches!(code, Some(0 | 3)),
            "{arguments:?} failed: {}",
            complaint().lines().last().unwrap_or_default()
        );
        Ok(())
    }
}

/// A child process that is stopped when dropped.
pub struct Process(pub Child);

impl Process {
    /// A field of `/proc/PID/status`: `RssAnon` is the private memory, and `VmHWM` the most that was resident.
    pub fn megabytes(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let line = status.lines().find(|line| line.starts_with(field)).context("it has ended")?;
        Ok(line.split_whitespace().nth(1).unwrap_or_default().parse::<f64>()? / 1024.0)
    }

    pub fn descriptors(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.0.id()))?.count())
    }

    /// The CPU time of all its threads, including those that have ended.
    pub fn cpu_time(&self) -> Result<Duration> {
        let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
        // SAFETY: each call only fills in the variable that it is given.
        let known = unsafe {
            libc::clock_getcpuclockid(self.0.id().cast_signed(), &mut clock) == 0
                && libc::clock_gettime(clock, &mut time) == 0
        };
        ensure!(known, "it has ended");
        Ok(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
            _ = self.0.wait();
        }
    }
}

pub fn wait_for(pause: Duration, mut condition: impl FnMut() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !condition()? {
        ensure!(start.elapsed() < Duration::from_mins(30), "waited half an hour");
        thread::sleep(pause);
    }
    Ok(())
}
