//! What `install` needs to know about an assistant.

use std::env;
use std::path::{Path, PathBuf};

use super::commands::Style;

#[derive(Debug)]
pub struct Assistant {
    /// As `--only` takes it.
    pub name: &'static str,
    pub title: &'static str,
    pub program: &'static str,
    /// Its settings folder, given the user's home folder.
    pub(super) folder: fn(&Path) -> PathBuf,
    pub(super) hooks: Hooks,
    /// `None` if its plugin adds the server.
    pub(super) servers: Option<Servers>,
    pub(super) commands: Style,
    /// The assistant whose hooks and commands it loads, and so shares.
    pub(super) host: Option<&'static str>,
    /// What the user has to know before agreeing.
    pub caution: Option<&'static str>,
    /// What the user has to know once it is set up.
    pub advice: Option<&'static str>,
}

/// How an assistant is made to run `memtail hook`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hooks {
    /// The file, relative to the assistant's settings folder.
    pub file: &'static str,
    pub form: HookForm,
    /// An event written `EVENT/TOOL` is wanted for that tool only.
    pub events: &'static [&'static str],
    /// Five seconds, in the assistant's unit.
    pub timeout: u32,
    /// Whether the hook has to be told the client, since its events can't be told from Claude Code's.
    pub names_client: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum HookForm {
    /// For each event, a list of groups of hooks, as in Claude Code.
    Grouped,
    /// A list of commands for each event.
    Listed,
    /// A `[[hooks]]` table for each event.
    Tables,
    /// A JSON file of our own.
    Own,
    /// A JavaScript file of our own, with this source.
    Script(&'static str),
}

/// Where an assistant lists its MCP servers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Servers {
    pub file: ServersFile,
    pub list: &'static str,
    /// The fields that an entry needs beside the command, as JSON.
    pub fields: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ServersFile {
    /// In its settings folder. It reads only the first of these that exists.
    Named(&'static [&'static str]),
    /// Given the user's home folder.
    Elsewhere(fn(&Path) -> PathBuf),
}

impl Assistant {
    pub(super) fn hooks_file(&self, home: &Path) -> PathBuf {
        (self.folder)(home).join(self.hooks.file)
    }

    pub(super) fn servers_file(&self, home: &Path) -> Option<PathBuf> {
        Some(match self.servers?.file {
            ServersFile::Elsewhere(file) => file(home),
            ServersFile::Named(names) => {
                let mut files = names.iter().map(|name| (self.folder)(home).join(name));
                files.clone().find(|file| file.exists()).or(files.next())?
            }
        })
    }
}

/// The files of this name in the folders of `$PATH`.
pub fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().map(move |folder| folder.join(program)).filter(|file| file.is_absolute() && file.is_file())
}
