//! The systemd user unit.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::config::Paths;

pub const UNIT_NAME: &str = "memtail.service";

const UNIT: &str = include_str!("../../../systemd/memtail.service");
const SHIPPED_COMMAND: &str = "ExecStart=%h/.cargo/bin/memtail run";
const HOME_SETTING: &str = "Environment=\"MEMTAIL_HOME=";

pub fn unit_path(paths: &Paths) -> PathBuf {
    let settings_root = paths.settings.ancestors().nth(2).unwrap_or(&paths.user);
    settings_root.join("systemd/user").join(UNIT_NAME)
}

/// The shipped unit, for this program, with variables that the manager doesn't have.
pub fn unit(program: &str, variables: &[(String, String)]) -> String {
    let settings: String = variables.iter().map(|(name, value)| format!("\n{}", setting(name, value))).collect();
    UNIT.replace(SHIPPED_COMMAND, &format!("ExecStart={} run{settings}", quoted(program)))
}

/// Whether a user manager runs, and has our unit for this data folder.
pub fn manages(paths: &Paths) -> bool {
    has_unit(paths) && is_available()
}

/// Whether the unit is there, and serves this data folder.
pub fn has_unit(paths: &Paths) -> bool {
    let Ok(unit) = fs::read_to_string(unit_path(paths)) else { return false };
    match unit.lines().find(|line| line.starts_with(HOME_SETTING)) {
        Some(line) => line == setting("MEMTAIL_HOME", &paths.data.to_string_lossy()),
        None => Paths::default_data().is_ok_and(|default| default == paths.data),
    }
}

pub fn is_available() -> bool {
    systemctl(&["show-environment"]).is_ok()
}

pub fn systemctl(arguments: &[&str]) -> Result<()> {
    let output = Command::new("systemctl").arg("--user").args(arguments).output().context("can't run systemctl")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "systemctl --user {} failed: {}", arguments.join(" "), complaint.trim());
    Ok(())
}

fn setting(name: &str, value: &str) -> String {
    format!("Environment={}", quoted(&format!("{name}={value}")))
}

/// One word of a unit file, in which `%` starts a specifier.
fn quoted(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('%', "%%"))
}
