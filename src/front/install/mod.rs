//! Sets the assistants and the service up, and undoes that. Each gets a plan, which is shown and then carried out.

mod assistant;
mod catalog;
mod claude_plugin;
mod commands;
mod draft;
mod hooks;
mod json;
mod launch;
mod servers;
mod service;
mod switches;
mod toml;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

pub use self::assistant::{Assistant, on_path};
pub use self::catalog::ASSISTANTS;
use self::commands::COMMANDS;
pub use self::draft::Draft;
use self::draft::Receipt;
use self::launch::Launch;
use crate::config::Paths;

/// Marks a file that is wholly ours.
const SIGNATURE: &str = "Written by `memtail install`. Delete this line to keep changes of your own.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aim {
    Install,
    Uninstall,
}

#[derive(Clone)]
pub struct Installer<'a> {
    paths: &'a Paths,
    launch: Launch,
    aim: Aim,
    /// Whether all assistants are being changed, so that no shared hook has to stay for another.
    pub is_for_all: bool,
}

#[derive(Default)]
pub struct InstallPlan {
    /// The files that change.
    pub drafts: Vec<Draft>,
    /// The user's own files that are where memtail's would go. They are left alone.
    pub kept: Vec<PathBuf>,
    receipt: Receipt,
}

impl<'a> Installer<'a> {
    pub fn new(paths: &'a Paths, aim: Aim) -> Result<Self> {
        Ok(Self { paths, launch: Launch::new(paths)?, aim, is_for_all: false })
    }

    /// Fails if the program is in a cache, where hooks and the service would soon lose it.
    pub fn ensure_lasting(&self) -> Result<()> {
        self.launch.ensure_lasting(&self.paths.user)
    }

    /// Fails if any of the assistant's files can't be changed safely, so that it is set up wholly or not at all.
    pub fn plan(&self, assistant: &Assistant) -> Result<InstallPlan> {
        if self.aim_for(assistant) != self.aim {
            return Self { aim: self.aim_for(assistant), ..self.clone() }.plan(assistant);
        }
        let (mut plan, host) = (InstallPlan::new(self.paths), assistant.host());
        let folder = (host.folder)(&self.paths.user);
        let keeps_shared = self.aim == Aim::Uninstall
            && if self.is_for_all {
                assistant.host.is_some() && !self.has_server(assistant)
            } else {
                assistant.sharers().any(|other| self.has_server(other))
            };
        if !keeps_shared {
            self.plan_hooks(&mut plan, host)?;
        }
        self.plan_server(&mut plan, assistant)?;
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
        self.plan(assistant)?.carry_out(self.aim_for(assistant), self.paths)
    }

    /// An assistant that has the plugin is uninstalled from, or it would have every hook twice.
    fn aim_for(&self, assistant: &Assistant) -> Aim {
        if self.is_served_by_plugin(assistant) { Aim::Uninstall } else { self.aim }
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
                Aim::Uninstall => (draft.text, draft.is_to_delete) = (String::new(), draft.existed),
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

fn read_settings(file: &Path) -> Result<Value> {
    settings(&Draft::open(file, &Receipt::default())?)
}

fn settings(draft: &Draft) -> Result<Value> {
    if is_toml(&draft.path) { toml::value(&draft.text) } else { json::value(&draft.text) }
}
