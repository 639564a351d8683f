//! How the service and the assistants are to run this program, so that they find what this shell finds.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::assistant::on_path;
use crate::base::pattern;
use crate::config::{Paths, variable};
use crate::service::daemon::manager::DATA_VARIABLE;

/// The variables that move memtail's own files.
const OWN_FOLDERS: &[&str] = &["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "MEMTAIL_MODEL_DIR"];

/// The variables for downloading the model. A proxy's address can hold a password, so these go only into private files.
const NETWORK: &[&str] = &[
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HF_ENDPOINT",
    "HF_HUB_OFFLINE",
];

pub type Variables = Vec<(String, String)>;

#[derive(Clone)]
pub struct Launch {
    pub program: String,
    /// The data folder, unless memtail would find it with no variable set.
    data: Option<String>,
}

impl Launch {
    pub fn new(paths: &Paths) -> Result<Self> {
        let running = env::current_exe().and_then(fs::canonicalize).context("can't find memtail's own program")?;
        // A package manager's link outlives an upgrade, and the file that it leads to may not.
        let linked = on_path("memtail").find(|link| fs::canonicalize(link).is_ok_and(|real| real == running));
        let is_usual = ["XDG_DATA_HOME", "XDG_CONFIG_HOME"].iter().all(|name| variable(name).is_none())
            && Paths::default_data().is_ok_and(|default| default == paths.data);
        let written = |path: PathBuf| {
            path.to_str()
                .map(str::to_owned)
                .with_context(|| format!("{} is not UTF-8, as settings are", path.display()))
        };
        Ok(Self {
            program: written(linked.unwrap_or(running))?,
            data: (!is_usual).then(|| written(paths.data.clone())).transpose()?,
        })
    }

    /// `uvx` and `pipx run` keep a program in a cache, where hooks would lose it once that is cleaned.
    pub fn ensure_lasting(&self, home: &Path) -> Result<()> {
        let caches = [home.join(".cache"), home.join("Library/Caches")];
        let mut caches = caches.into_iter().chain(["XDG_CACHE_HOME", "UV_CACHE_DIR"].into_iter().filter_map(variable));
        ensure!(
            !caches.any(|cache| Path::new(&self.program).starts_with(cache)),
            "{} is in a cache, which may be emptied; install the program first, as with `uv tool install`",
            self.program
        );
        Ok(())
    }

    pub fn arguments<'a>(&'a self, command: &'a str) -> Vec<&'a str> {
        [command].into_iter().chain(self.data.iter().flat_map(|data| ["--home", data])).collect()
    }

    /// The hook's arguments. `client` is `None` where the events show the client.
    pub fn hook_arguments<'a>(&'a self, client: Option<&'a str>) -> Vec<&'a str> {
        self.arguments("hook").into_iter().chain(client.into_iter().flat_map(|name| ["--client", name])).collect()
    }

    /// The hook's command line for a shell. It sets no variables, since a hook inherits the client's.
    pub fn hook_command(&self, client: Option<&str>) -> String {
        let words = [self.program.as_str()].into_iter().chain(self.hook_arguments(client));
        words.map(shell_word).collect::<Vec<_>>().join(" ")
    }

    /// Whether this or another copy of memtail wrote the command. One that the user built around it counts as theirs.
    pub fn is_hook_command(&self, command: &str) -> bool {
        static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
            let word = r"(?:'[^']*'|\\'|[^\s';&|<>=])+";
            pattern::regex(&format!("^({word}) hook(?: --home {word})?(?: --client {word})?$"))
        });
        command == self.hook_command(None)
            || SHAPE.captures(command).is_some_and(|found| self.is_program(found[1].trim_matches('\'')))
    }

    pub fn is_program(&self, path: &str) -> bool {
        path == self.program || path.rsplit('/').next().is_some_and(|name| name.contains("memtail"))
    }

    pub fn server_variables(&self) -> Variables {
        folders(OWN_FOLDERS)
    }

    /// The variables to forward, for a client that hides its environment from MCP servers.
    pub fn passed_on(&self) -> Vec<&'static str> {
        ["MEMTAIL_ROLE"].into_iter().chain(NETWORK.iter().copied().filter(|name| variable(name).is_some())).collect()
    }

    pub fn service_variables(&self) -> Variables {
        let data = self.data.clone().map(|data| (DATA_VARIABLE.to_owned(), data));
        let network = NETWORK.iter().filter_map(|&name| Some((name.to_owned(), variable(name)?.to_str()?.to_owned())));
        data.into_iter().chain(folders(OWN_FOLDERS)).chain(network).collect()
    }
}

fn folders(names: &[&str]) -> Variables {
    let absolute = |name: &str| Some(std::path::absolute(variable(name)?).ok()?.to_str()?.to_owned());
    names.iter().filter_map(|&name| Some((name.to_owned(), absolute(name)?))).collect()
}

fn shell_word(word: &str) -> String {
    let is_plain = word.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-+".contains(letter));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
