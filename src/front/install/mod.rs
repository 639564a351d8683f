//! Sets the assistants and the service up, and undoes that. Each gets a plan, which is shown and then carried out.

mod assistant;
mod commands;
mod draft;
mod hooks;
mod json;
mod launch;
mod switches;
mod toml;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use self::assistant::Servers;
pub use self::assistant::{ASSISTANTS, Assistant, on_path};
use self::commands::COMMANDS;
pub use self::draft::Draft;
use self::draft::Receipt;
use self::launch::Launch;
use crate::config::Paths;
use crate::service::daemon::{control, systemd};

/// Marks a file that is wholly ours.
const SIGNATURE: &str = "Written by `memtail install`. Delete this line to keep changes of your own.";

/// The MCP server's name.
const SERVER: &str = "memtail";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aim {
    Install,
    Uninstall,
}

pub struct Installer<'a> {
    paths: &'a Paths,
    launch: Launch,
    aim: Aim,
    /// Whether every assistant is concerned, so that none needs what it shares with another.
    pub is_for_all: bool,
}

#[derive(Default)]
pub struct InstallPlan {
    /// The files that change.
    pub drafts: Vec<Draft>,
    /// Files of the user's own that stand where ours would go, and stay.
    pub kept: Vec<PathBuf>,
    receipt: Receipt,
}

impl<'a> Installer<'a> {
    pub fn new(paths: &'a Paths, aim: Aim) -> Result<Self> {
        Ok(Self { paths, launch: Launch::new(paths)?, aim, is_for_all: false })
    }

    /// Fails if any of the assistant's files can't be changed safely, so that it is set up wholly or not at all.
    pub fn plan(&self, assistant: &Assistant) -> Result<InstallPlan> {
        let (mut plan, host) = (InstallPlan::new(self.paths), assistant.host());
        let folder = (host.folder)(&self.paths.user);
        let keeps_shared = self.aim == Aim::Uninstall
            && if self.is_for_all {
                assistant.host.is_some() && !self.has_server(assistant)
            } else {
                assistant.sharers().any(|other| self.has_server(other))
            };
        if !keeps_shared {
            self.plan_hooks(&mut plan, host, &folder)?;
        }
        if let Some(servers) = assistant.servers {
            plan.edit(&(servers.file)(&self.paths.user), "MCP server", |draft| self.server(servers, draft))?;
        }
        for command in COMMANDS.iter().filter(|_| !keeps_shared) {
            for (path, text) in command.files(host.commands) {
                if !self.own_file(&mut plan, &folder.join(path), &format!("{} command", command.name), text)? {
                    break;
                }
            }
        }
        Ok(plan)
    }

    /// Plans anew, since a running client may have written its settings while the user was reading.
    pub fn apply(&self, assistant: &Assistant) -> Result<()> {
        self.plan(assistant)?.carry_out(self.aim, self.paths)
    }

    /// Without systemd there is no file to write.
    pub fn plan_service(&self) -> Result<InstallPlan> {
        let mut plan = InstallPlan::new(self.paths);
        let is_concerned = match self.aim {
            Aim::Install => systemd::is_available(),
            Aim::Uninstall => systemd::has_unit(self.paths),
        };
        if is_concerned {
            let unit = systemd::unit(&self.launch.program, &self.launch.service_variables());
            self.own_file(
                &mut plan,
                &systemd::unit_path(self.paths),
                "user service",
                format!("# {SIGNATURE}\n{unit}"),
            )?;
        }
        Ok(plan)
    }

    /// Leaves the daemon running, or stopped, as the aim is.
    pub fn apply_service(&self) -> Result<()> {
        let plan = self.plan_service()?;
        let changes_unit = !plan.drafts.is_empty();
        if changes_unit || self.aim == Aim::Uninstall {
            control::stop(self.paths)?;
        }
        if changes_unit && systemd::is_available() {
            // The unit may have served another data folder until now.
            if plan.drafts[0].existed {
                systemd::systemctl(&["disable", "--now", systemd::UNIT_NAME])?;
            }
            plan.carry_out(self.aim, self.paths)?;
            systemd::systemctl(&["daemon-reload"])?;
        } else {
            plan.carry_out(self.aim, self.paths)?;
        }
        if self.aim == Aim::Install {
            if systemd::manages(self.paths) {
                systemd::systemctl(&["enable", systemd::UNIT_NAME])?;
            }
            control::start(self.paths)?;
        }
        Ok(())
    }

    fn has_server(&self, assistant: &Assistant) -> bool {
        assistant.servers.is_some_and(|Servers { file, list, .. }| {
            let read = Draft::open(&file(&self.paths.user), &Receipt::default()).and_then(|draft| settings(&draft));
            read.is_ok_and(|it| {
                it[list][SERVER]["command"].as_str().is_some_and(|program| self.launch.is_program(program))
            })
        })
    }

    fn server(&self, Servers { list, fields, .. }: Servers, draft: &mut Draft) -> Result<()> {
        let is_toml = is_toml(&draft.path);
        let known = settings(draft)?[list][SERVER].clone();
        let is_ours = known["command"].as_str().is_some_and(|program| self.launch.is_program(program));
        if self.aim == Aim::Uninstall {
            return match is_ours {
                true if is_toml => toml::remove(draft, list, SERVER),
                true => json::remove(draft, &[list, SERVER]),
                false => Ok(()),
            };
        }
        ensure!(is_ours || known.is_null(), "it has an MCP server named {SERVER} that runs another program");

        // What the user has added to our entry stays.
        let mut entry = known.as_object().cloned().unwrap_or_default();
        for (name, value) in serde_json::from_str::<Map<String, Value>>(fields)? {
            entry.entry(name).or_insert(value);
        }
        entry.insert("command".into(), json!(self.launch.program));
        entry.insert("args".into(), json!(self.launch.arguments("mcp")));
        let mut variables: Map<String, Value> = known["env"].as_object().cloned().unwrap_or_default();
        variables.extend(self.launch.server_variables().into_iter().map(|(name, value)| (name, json!(value))));
        entry.extend((!variables.is_empty()).then(|| ("env".into(), variables.into())));
        if is_toml {
            let mut names = known["env_vars"].as_array().cloned().unwrap_or_default();
            let wanted = self.launch.passed_on().into_iter().map(Value::from);
            names.extend(wanted.filter(|name| !names.contains(name)).collect::<Vec<_>>());
            entry.insert("env_vars".into(), names.into());
        }
        match Value::Object(entry) {
            entry if entry == known => Ok(()),
            entry if is_toml => toml::set(draft, list, SERVER, &entry),
            entry => json::set(draft, &[list, SERVER], entry),
        }
    }

    /// Writes or deletes a file that is wholly ours. False if one of the user's stands in its place.
    fn own_file(&self, plan: &mut InstallPlan, path: &Path, part: &str, text: String) -> Result<bool> {
        let is_ours = |text: Vec<u8>| String::from_utf8_lossy(&text).contains(SIGNATURE);
        if path.symlink_metadata().is_ok() && !(path.is_file() && std::fs::read(path).is_ok_and(is_ours)) {
            plan.kept.extend((self.aim == Aim::Install).then(|| path.to_owned()));
            return Ok(false);
        }
        plan.edit(path, part, |draft| {
            match self.aim {
                Aim::Install => draft.text = text,
                Aim::Uninstall => (draft.text, draft.is_spare) = (String::new(), draft.existed),
            }
            Ok(())
        })?;
        Ok(true)
    }
}

impl InstallPlan {
    fn new(paths: &Paths) -> Self {
        Self { receipt: Receipt::read(paths), ..Self::default() }
    }

    fn edit(&mut self, path: &Path, part: &str, change: impl FnOnce(&mut Draft) -> Result<()>) -> Result<()> {
        let edit = || -> Result<()> {
            let begun = self.drafts.iter().position(|draft| draft.path == path).map(|place| self.drafts.remove(place));
            let mut draft = begun.map_or_else(|| Draft::open(path, &self.receipt), Ok)?;
            let before = draft.text.clone();
            change(&mut draft)?;
            draft.parts.extend((draft.text != before).then(|| part.to_owned()));
            if draft.is_changed() {
                draft.check_writable()?;
                self.drafts.push(draft);
            }
            Ok(())
        };
        edit().with_context(|| format!("can't change {}", path.display()))
    }

    fn carry_out(self, aim: Aim, paths: &Paths) -> Result<()> {
        self.receipt.carry_out(&self.drafts, aim, paths)
    }
}

pub fn is_installed(paths: &Paths) -> bool {
    !Receipt::read(paths).is_blank()
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml")
}

fn settings(draft: &Draft) -> Result<Value> {
    if is_toml(&draft.path) { toml::value(&draft.text) } else { json::value(&draft.text) }
}
