//! The system's service manager, which starts the daemon at login and again after a crash.

mod launchd;
mod systemd;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::config::Paths;

const MANAGERS: [&dyn ServiceManager; 2] = [&systemd::Systemd, &launchd::Launchd];

pub const DATA_VARIABLE: &str = "MEMTAIL_HOME";

pub struct ServiceDefinition<'a> {
    /// A comment for the top of the file.
    pub comment: &'a str,
    pub program: &'a str,
    /// The environment variables that the manager would not set by itself.
    pub variables: &'a [(String, String)],
}

pub trait ServiceManager {
    fn name(&self) -> &'static str;
    /// Whether it runs for this user.
    fn is_available(&self) -> bool;

    /// The file that defines our service.
    fn file(&self, paths: &Paths) -> PathBuf;
    fn file_text(&self, service: &ServiceDefinition, paths: &Paths) -> String;
    /// The line of that file that sets a variable.
    fn variable_line(&self, name: &str, value: &str) -> String;

    /// Stops and unloads the service, before its file changes.
    fn unload(&self) -> Result<()>;
    /// Tells the manager that the file has changed.
    fn reload(&self) -> Result<()>;
    /// Makes the service start at login.
    fn enable(&self) -> Result<()>;
    fn start(&self, paths: &Paths) -> Result<()>;
    /// Whether `start` returns only once the daemon answers.
    fn waits_for_readiness(&self) -> bool;
    fn stop(&self) -> Result<()>;

    fn is_enabled(&self) -> bool;
    fn is_active(&self) -> bool;
    /// Where the user finds the daemon's log.
    fn log(&self) -> &'static str;

    /// Whether our service is defined, and for this data folder.
    fn serves(&self, paths: &Paths) -> bool {
        let Ok(text) = fs::read_to_string(self.file(paths)) else { return false };
        match text.lines().find(|line| line.contains(DATA_VARIABLE) && !line.starts_with('#')) {
            Some(line) => line.trim() == self.variable_line(DATA_VARIABLE, &paths.data.to_string_lossy()),
            None => Paths::default_data().is_ok_and(|default| default == paths.data),
        }
    }
}

pub fn available() -> Option<&'static dyn ServiceManager> {
    MANAGERS.into_iter().find(|manager| manager.is_available())
}

/// The manager that defines the service for this data folder, even if it can't be reached now.
pub fn defining(paths: &Paths) -> Option<&'static dyn ServiceManager> {
    MANAGERS.into_iter().find(|manager| manager.serves(paths))
}

/// The manager through which this data folder's daemon is started and stopped.
pub fn in_charge(paths: &Paths) -> Option<&'static dyn ServiceManager> {
    MANAGERS.into_iter().find(|manager| manager.serves(paths) && manager.is_available())
}

/// What a manager's command printed.
fn run(program: &str, arguments: &[&str]) -> Result<String> {
    let output = Command::new(program).args(arguments).output().with_context(|| format!("can't run {program}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} {} failed: {}", arguments.join(" "), complaint.trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
