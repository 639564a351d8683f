//! The assistants that can be set up, and where each keeps its settings.

use std::env;
use std::path::{Path, PathBuf};

use super::commands::Style;
use crate::config::{clients, variable};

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

/// How an assistant is made to run `memtail hook`. Files are named from its settings folder.
#[derive(Clone, Copy, Debug)]
pub(super) enum Hooks {
    /// A list of groups for each event, as in Claude Code. The timeout is five seconds, in the assistant's unit.
    /// An event written `EVENT/TOOL` is wanted for that tool only.
    Grouped { file: &'static str, events: &'static [&'static str], timeout: u32 },
    /// A list of commands for each event.
    Listed { file: &'static str, events: &'static [&'static str] },
    /// A `[[hooks]]` table for each event.
    Tables { file: &'static str, events: &'static [&'static str] },
    /// A JSON file of our own.
    Own { file: &'static str, events: &'static [&'static str] },
    /// A JavaScript file of our own.
    Plugin { file: &'static str, source: &'static str },
}

/// Where an assistant lists its MCP servers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Servers {
    /// Given the user's home folder.
    pub file: fn(&Path) -> PathBuf,
    pub list: &'static str,
    /// What its entries need beside the command, as JSON.
    pub fields: &'static str,
}

const SERVERS: Servers = Servers { file: Path::to_owned, list: "mcpServers", fields: "{}" };
const STDIO: &str = r#"{"type": "stdio"}"#;
const PROMPT_AND_START: &[&str] = &["UserPromptSubmit", "SessionStart"];
const MARKDOWN: Style = Style::Markdown { folder: "commands", arguments: "$ARGUMENTS" };

/// What an assistant leaves out.
const PLAIN: Assistant = Assistant {
    name: "",
    title: "",
    program: "",
    folder: Path::to_owned,
    hooks: Hooks::Grouped { file: "settings.json", events: PROMPT_AND_START, timeout: 5 },
    servers: None,
    commands: MARKDOWN,
    host: None,
    caution: None,
    advice: None,
};

const OPENCODE_PLUGIN: Hooks =
    Hooks::Plugin { file: "plugins/memtail.js", source: include_str!("plugins/opencode.js") };

pub static ASSISTANTS: &[Assistant] = &[
    Assistant {
        name: "claude-code",
        title: "Claude Code",
        program: "claude",
        folder: clients::claude_code,
        // A command that fails behind a pipe counts as a success.
        hooks: Hooks::Grouped {
            file: "settings.json",
            events: &["UserPromptSubmit", "SessionStart", "PostToolUseFailure/Bash", "PostToolUse/Bash"],
            timeout: 5,
        },
        servers: Some(Servers {
            file: |home| variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.to_owned()).join(".claude.json"),
            fields: STDIO,
            ..SERVERS
        }),
        caution: Some("Cursor and VS Code run Claude Code's hooks too, so their models are told memories as well."),
        ..PLAIN
    },
    Assistant {
        name: "codex",
        title: "Codex",
        program: "codex",
        folder: clients::codex,
        hooks: Hooks::Grouped {
            file: "hooks.json",
            events: &["UserPromptSubmit", "SessionStart", "PostToolUse/Bash"],
            timeout: 5,
        },
        servers: Some(Servers {
            file: |home| clients::codex(home).join("config.toml"),
            list: "mcp_servers",
            ..SERVERS
        }),
        commands: Style::CodexSkill,
        advice: Some(
            "Codex needs your approval before it runs a hook: start `codex`, and trust memtail's when it asks. \
             Its chat commands start with $, as in $remember.",
        ),
        ..PLAIN
    },
    Assistant {
        name: "gemini",
        title: "Gemini CLI",
        program: "gemini",
        folder: clients::gemini,
        // Text from a SessionStart hook makes it drop the first prompt when the conversation is resumed.
        hooks: Hooks::Grouped {
            file: "settings.json",
            events: &["BeforeAgent", "AfterTool/run_shell_command"],
            timeout: 5000,
        },
        servers: Some(Servers { file: |home| clients::gemini(home).join("settings.json"), ..SERVERS }),
        commands: Style::Toml,
        advice: Some("Gemini CLI uses memtail only in folders that you have told it to trust."),
        ..PLAIN
    },
    Assistant {
        name: "qwen",
        title: "Qwen Code",
        program: "qwen",
        folder: clients::qwen,
        // Newer versions count in seconds, but still read 1,000 and more as milliseconds.
        hooks: Hooks::Grouped {
            file: "settings.json",
            events: &[
                "UserPromptSubmit",
                "SessionStart",
                "PostToolUseFailure/run_shell_command",
                "PostToolUse/run_shell_command",
            ],
            timeout: 5000,
        },
        servers: Some(Servers { file: |home| clients::qwen(home).join("settings.json"), ..SERVERS }),
        commands: Style::Markdown { folder: "commands", arguments: "{{args}}" },
        advice: Some("In Qwen Code, memtail's /remember and /forget take the place of the built-in ones."),
        ..PLAIN
    },
    Assistant {
        name: "copilot",
        title: "Copilot CLI",
        program: "copilot",
        folder: clients::copilot,
        hooks: Hooks::Own { file: "hooks/memtail.json", events: &["UserPromptSubmit"] },
        servers: Some(Servers {
            file: |home| clients::copilot(home).join("mcp-config.json"),
            fields: r#"{"type": "local", "tools": ["*"]}"#,
            ..SERVERS
        }),
        commands: Style::Skill,
        caution: Some("VS Code runs Copilot CLI's hooks too, so its models are told memories as well."),
        ..PLAIN
    },
    Assistant {
        name: "vscode",
        title: "VS Code",
        program: "code",
        folder: |home| clients::editor("Code", home),
        servers: Some(Servers {
            file: |home| clients::editor("Code", home).join("mcp.json"),
            list: "servers",
            fields: STDIO,
        }),
        host: Some("copilot"),
        caution: Some("Its hook and commands are those of Copilot CLI, which gets them too."),
        ..PLAIN
    },
    Assistant {
        name: "cursor",
        title: "Cursor",
        program: "cursor-agent",
        folder: clients::cursor,
        // Only newer versions take notes with a prompt, so the opening ones come when the conversation starts.
        hooks: Hooks::Listed { file: "hooks.json", events: &["sessionStart", "beforeSubmitPrompt"] },
        servers: Some(Servers { file: |home| clients::cursor(home).join("mcp.json"), fields: STDIO, ..SERVERS }),
        commands: Style::Skill,
        ..PLAIN
    },
    Assistant {
        name: "opencode",
        title: "OpenCode",
        program: "opencode",
        folder: |home| clients::xdg_config(home).join("opencode"),
        hooks: OPENCODE_PLUGIN,
        ..PLAIN
    },
    Assistant {
        name: "kilo",
        title: "Kilo",
        program: "kilo",
        folder: |home| clients::xdg_config(home).join("kilo"),
        hooks: OPENCODE_PLUGIN,
        ..PLAIN
    },
    Assistant {
        name: "pi",
        title: "pi",
        program: "pi",
        folder: clients::pi,
        hooks: Hooks::Plugin { file: "extensions/memtail.js", source: include_str!("plugins/pi.js") },
        servers: Some(Servers {
            file: |home| clients::pi(home).join("mcp.json"),
            fields: r#"{"exposure": "direct"}"#,
            ..SERVERS
        }),
        commands: Style::Markdown { folder: "prompts", arguments: "$ARGUMENTS" },
        ..PLAIN
    },
    Assistant {
        name: "kimi",
        title: "Kimi Code",
        program: "kimi",
        folder: clients::kimi,
        hooks: Hooks::Tables { file: "config.toml", events: &["UserPromptSubmit"] },
        servers: Some(Servers { file: |home| clients::kimi(home).join("mcp.json"), ..SERVERS }),
        commands: Style::Skill,
        ..PLAIN
    },
    Assistant {
        name: "codebuddy",
        title: "CodeBuddy",
        program: "codebuddy",
        folder: clients::codebuddy,
        servers: Some(Servers {
            // It reads only the first of these that exists.
            file: |home| {
                let files = [".mcp.json", "mcp.json"].map(|name| clients::codebuddy(home).join(name));
                files.iter().find(|file| file.exists()).unwrap_or(&files[0]).clone()
            },
            fields: STDIO,
            ..SERVERS
        }),
        ..PLAIN
    },
    Assistant {
        name: "cline",
        title: "Cline",
        program: "cline",
        folder: clients::cline,
        // Its hook programs are started without waiting for an answer.
        hooks: Hooks::Plugin { file: "plugins/memtail.js", source: include_str!("plugins/cline.js") },
        servers: Some(Servers {
            file: |home| clients::cline_data(home).join("settings/cline_mcp_settings.json"),
            ..SERVERS
        }),
        commands: Style::Skill,
        ..PLAIN
    },
];

impl Hooks {
    pub fn file(self) -> &'static str {
        let (Self::Grouped { file, .. }
        | Self::Listed { file, .. }
        | Self::Tables { file, .. }
        | Self::Own { file, .. }
        | Self::Plugin { file, .. }) = self;
        file
    }
}

impl Assistant {
    /// By its name, its title or its program.
    pub fn named(typed: &str) -> Result<&'static Self, String> {
        let wanted = typed.trim().to_lowercase().replace([' ', '_'], "-");
        let is_meant =
            |it: &&Self| [it.name, it.program, &it.title.to_lowercase().replace(' ', "-")].contains(&&*wanted);
        let names = || ASSISTANTS.iter().map(|it| it.name).collect::<Vec<_>>().join(", ");
        ASSISTANTS.iter().find(is_meant).ok_or_else(|| format!("{typed:?} is not one of: {}", names()))
    }

    pub fn is_found(&self, home: &Path) -> bool {
        (self.folder)(home).is_dir()
            || self.servers.is_some_and(|servers| (servers.file)(home).is_file())
            || on_path(self.program).next().is_some()
 // Setting a guest up makes its host's folder.
|| self.sharers().any(|guest| guest.host.is_some() && guest.is_found(home))
    }

    /// The assistant in whose folder its hooks and commands are.
    pub(super) fn host(&self) -> &Self {
        ASSISTANTS.iter().find(|other| Some(other.name) == self.host).unwrap_or(self)
    }

    /// The others that have the same hooks and commands.
    pub(super) fn sharers(&self) -> impl Iterator<Item = &'static Self> {
        ASSISTANTS.iter().filter(|other| other.name != self.name && other.host().name == self.host().name)
    }
}

/// The files of this name in the folders of `$PATH`.
pub fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().map(move |folder| folder.join(program)).filter(|file| file.is_absolute() && file.is_file())
}
