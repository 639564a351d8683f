//! The launchd agent, on macOS.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use html_escape::encode_text;

use super::{ServiceDefinition, ServiceManager};
use crate::base::clock::wait_for;
use crate::config::Paths;

const LABEL: &str = "local.memtail";

/// Longer than the agent's `ExitTimeOut`.
const UNLOAD_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Launchd;

impl ServiceManager for Launchd {
    fn name(&self) -> &'static str {
        "launchd"
    }

    /// A user who has logged in only over SSH has no GUI domain.
    fn is_available(&self) -> bool {
        launchctl(&["print", &domain()]).is_ok()
    }

    fn file(&self, paths: &Paths) -> PathBuf {
        paths.user.join(format!("Library/LaunchAgents/{LABEL}.plist"))
    }

    /// The agent sets no `ProcessType` of `Background`, which would slow the answers that prompts wait for.
    fn file_text(&self, service: &ServiceDefinition, paths: &Paths) -> String {
        let ServiceDefinition { comment, program, variables } = service;
        let variables: String =
            variables.iter().map(|(name, value)| format!("\n    {}", self.variable_line(name, value))).collect();
        let (program, log) = (encode_text(program), encode_text(&paths.log().to_string_lossy()).into_owned());
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!-- {comment} -->
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key><array><string>{program}</string><string>run</string></array>
  <key>EnvironmentVariables</key>
  <dict>{variables}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>10</integer>
  <key>Nice</key><integer>10</integer>
  <key>Umask</key><integer>63</integer>
  <key>StandardErrorPath</key><string>{log}</string>
</dict>
</plist>
"#
        )
    }

    fn variable_line(&self, name: &str, value: &str) -> String {
        format!("<key>{name}</key><string>{}</string>", encode_text(value))
    }

    fn unload(&self) -> Result<()> {
        if !is_loaded() {
            return Ok(());
        }
        // It may return, even with an error, while the job is still ending. Until then it can't be loaded again.
        let asked = launchctl(&["bootout", &service()]);
        if wait_for(UNLOAD_TIMEOUT, || Ok((!is_loaded()).then_some(())))?.is_none() {
            asked?;
            bail!("launchd didn't unload the agent");
        }
        Ok(())
    }

    /// The file is read when the agent is next loaded.
    fn reload(&self) -> Result<()> {
        Ok(())
    }

    fn enable(&self) -> Result<()> {
        launchctl(&["enable", &service()]).map(drop)
    }

    fn start(&self, paths: &Paths) -> Result<()> {
        if !is_loaded() {
            launchctl(&["bootstrap", &domain(), &self.file(paths).to_string_lossy()])?;
        }
        // launchd may put off the start that loading asks for.
        launchctl(&["kickstart", &service()]).map(drop)
    }

    fn waits_for_readiness(&self) -> bool {
        false
    }

    /// Unloads the agent, since launchd could restart a loaded one. The next login loads it again.
    fn stop(&self) -> Result<()> {
        self.unload()
    }

    fn is_enabled(&self) -> bool {
        let listed = launchctl(&["print-disabled", &domain()]).unwrap_or_default();
        !["disabled", "true"].iter().any(|state| listed.contains(&format!("\"{LABEL}\" => {state}")))
    }

    fn is_active(&self) -> bool {
        launchctl(&["print", &service()]).is_ok_and(|described| described.contains("state = running"))
    }

    fn log(&self) -> &'static str {
        "daemon.log in the data folder"
    }
}

fn is_loaded() -> bool {
    launchctl(&["print", &service()]).is_ok()
}

fn domain() -> String {
    format!("gui/{}", rustix::process::geteuid().as_raw())
}

fn service() -> String {
    format!("{}/{LABEL}", domain())
}

fn launchctl(arguments: &[&str]) -> Result<String> {
    super::run("launchctl", arguments)
}
