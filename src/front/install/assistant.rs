//! The assistants that can be set up, and where each keeps its settings.

use std::env;
use std::path::{Path, PathBuf};

use super::commands::Style;
use crate::config::variable;

#[derive(Debug)]
pub struct Assistant {
    /// As `--only` takes it.
    pub name: &'static str,
    pub title: &'static str,
    pub program: &'static str,
    /// Its settings folder, given the user's home folder.
    pub(super) folder: fn(&Path) -> PathBuf,
    /// The file in that folder that holds its hooks.
    pub(super) hooks: &'static str,
    pub(super) events: &'static [&'static str],
    /// Five seconds, in its own unit.
    pub(super) timeout: u32,
    /// The file that lists its MCP servers, given its settings folder.
    pub(super) servers: fn(&Path) -> PathBuf,
    pub(super) commands: Style,
    /// What the user has to know once it is set up.
    pub advice: Option<&'static str>,
}

pub static ASSISTANTS: [Assistant; 4] = [
    Assistant {
        name: "claude-code",
        title: "Claude Code",
        program: "claude",
        folder: |home| variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")),
        hooks: "settings.json",
        events: &["UserPromptSubmit", "SessionStart"],
        timeout: 5,
        servers: |folder| match variable("CLAUDE_CONFIG_DIR") {
            Some(_) => folder.join(".claude.json"),
            None => folder.with_file_name(".claude.json"),
        },
        commands: Style::Markdown { arguments: "$ARGUMENTS" },
        advice: None,
    },
    Assistant {
        name: "codex",
        title: "Codex",
        program: "codex",
        folder: |home| variable("CODEX_HOME").unwrap_or_else(|| home.join(".codex")),
        hooks: "hooks.json",
        events: &["UserPromptSubmit", "SessionStart"],
        timeout: 5,
        servers: |folder| folder.join("config.toml"),
        commands: Style::Skill,
        advice: Some(
            "Codex needs your approval before it runs a hook: start `codex`, and trust memtail's two when it asks. \
             Its chat commands are $remember, $recall and $forget.",
        ),
    },
    Assistant {
        name: "gemini",
        title: "Gemini CLI",
        program: "gemini",
        folder: |home| variable("GEMINI_CLI_HOME").unwrap_or_else(|| home.to_owned()).join(".gemini"),
        hooks: "settings.json",
        // Text from a SessionStart hook makes it drop the first prompt when the conversation is resumed.
        events: &["BeforeAgent"],
        timeout: 5000,
        servers: |folder| folder.join("settings.json"),
        commands: Style::Toml,
        advice: Some("Gemini CLI uses memtail only in folders that you have told it to trust."),
    },
    Assistant {
        name: "qwen",
        title: "Qwen Code",
        program: "qwen",
        folder: |home| variable("QWEN_HOME").unwrap_or_else(|| home.join(".qwen")),
        hooks: "settings.json",
        events: &["UserPromptSubmit", "SessionStart"],
        // Newer versions count in seconds, but still read 1,000 and more as milliseconds.
        timeout: 5000,
        servers: |folder| folder.join("settings.json"),
        commands: Style::Markdown { arguments: "{{args}}" },
        advice: Some("In Qwen Code, memtail's /remember and /forget take the place of the built-in ones."),
    },
];

impl Assistant {
    /// By its name, its title or its program.
    pub fn named(typed: &str) -> Result<&'static Self, String> {
        let wanted = typed.trim().to_lowercase().replace([' ', '_'], "-");
        let is_meant =
            |it: &&Self| [it.name, it.program, &it.title.to_lowercase().replace(' ', "-")].contains(&&*wanted);
        let names = || ASSISTANTS.each_ref().map(|it| it.name).join(", ");
        ASSISTANTS.iter().find(is_meant).ok_or_else(|| format!("{typed:?} is not one of: {}", names()))
    }

    pub fn is_found(&self, home: &Path) -> bool {
        let folder = (self.folder)(home);
        folder.is_dir() || (self.servers)(&folder).is_file() || on_path(self.program).next().is_some()
    }
}

/// The files of this name in the folders of `$PATH`.
pub(super) fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().map(move |folder| folder.join(program)).filter(|file| file.is_absolute() && file.is_file())
}
