//! The systemd user unit.

use std::path::PathBuf;

use anyhow::Result;

use super::{ServiceDefinition, ServiceManager};
use crate::config::Paths;

const UNIT_NAME: &str = "memtail.service";
const UNIT: &str = include_str!("../../../../systemd/memtail.service");
const SHIPPED_COMMAND: &str = "ExecStart=%h/.cargo/bin/memtail run";

pub struct Systemd;

impl ServiceManager for Systemd {
    fn name(&self) -> &'static str {
        "systemd"
    }

    fn is_available(&self) -> bool {
        systemctl(&["show-environment"]).is_ok()
    }

    fn file(&self, paths: &Paths) -> PathBuf {
        let settings_root = paths.settings.ancestors().nth(2).unwrap_or(&paths.user);
        settings_root.join("systemd/user").join(UNIT_NAME)
    }

    fn file_text(&self, ServiceDefinition { comment, program, variables }: &ServiceDefinition, _: &Paths) -> String {
        let variables: String =
            variables.iter().map(|(name, value)| format!("\n{}", self.variable_line(name, value))).collect();
        let command = format!("ExecStart={} run{variables}", quoted(program));
        format!("# {comment}\n{}", UNIT.replace(SHIPPED_COMMAND, &command))
    }

    fn variable_line(&self, name: &str, value: &str) -> String {
        format!("Environment={}", quoted(&format!("{name}={value}")))
    }

    fn unload(&self) -> Result<()> {
        systemctl(&["disable", "--now", UNIT_NAME])
    }

    fn reload(&self) -> Result<()> {
        systemctl(&["daemon-reload"])
    }

    fn enable(&self) -> Result<()> {
        systemctl(&["enable", UNIT_NAME])
    }

    fn start(&self, _: &Paths) -> Result<()> {
        systemctl(&["start", UNIT_NAME])
    }

    fn waits_for_readiness(&self) -> bool {
        true
    }

    fn stop(&self) -> Result<()> {
        systemctl(&["stop", UNIT_NAME])
    }

    fn is_enabled(&self) -> bool {
        systemctl(&["is-enabled", UNIT_NAME]).is_ok()
    }

    fn is_active(&self) -> bool {
        systemctl(&["is-active", UNIT_NAME]).is_ok()
    }

    fn log(&self) -> &'static str {
        "`journalctl --user -u memtail`"
    }
}

fn systemctl(arguments: &[&str]) -> Result<()> {
    super::run("systemctl", &[&["--user"], arguments].concat()).map(drop)
}

/// One word of a unit file, in which `%` starts a specifier.
fn quoted(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('%', "%%"))
}
