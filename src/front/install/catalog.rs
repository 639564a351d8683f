//! The assistants that can be set up, and where each keeps its settings.

use std::path::Path;

use super::assistant::HookForm::{Grouped, Listed, Own, Script, Tables};
use super::assistant::ServersFile::{Elsewhere, Named};
use super::assistant::{Assistant, Hooks, Servers, on_path};
use super::commands::Style;
use crate::config::{clients, variable};

/// The defaults. Each assistant below gives only what differs.
const DEFAULTS: Assistant = Assistant {
    name: "",
    title: "",
    program: "",
    folder: Path::to_owned,
    hooks: HOOKS,
    servers: Some(SERVERS),
    commands: Style::Skill,
    host: None,
    caution: None,
    advice: None,
};
const HOOKS: Hooks =
    Hooks { file: "settings.json", form: Grouped, events: &["UserPromptSubmit"], timeout: 5, names_client: true };
const SERVERS: Servers = Servers { file: Named(&["mcp.json"]), list: "mcpServers", fields: "{}" };

/// For assistants whose events show which client sent them, so that the hook needs no `--client`.
const SELF_IDENTIFYING: Hooks = Hooks { names_client: false, ..HOOKS };
const STDIO: Servers = Servers { fields: r#"{"type": "stdio"}"#, ..SERVERS };
const IN_SETTINGS: Servers = Servers { file: Named(&["settings.json"]), ..SERVERS };
const MARKDOWN: Style = Style::Markdown { folder: "commands", arguments: "$ARGUMENTS" };

pub(super) const CLAUDE_CODE: Assistant = Assistant {
    name: "claude-code",
    title: "Claude Code",
    program: "claude",
    folder: clients::claude_code,
    // `PostToolUse` is needed too, since a command that fails behind a pipe counts as a success.
    hooks: Hooks {
        events: &["UserPromptSubmit", "SessionStart", "PostToolUseFailure/Bash", "PostToolUse/Bash"],
        ..SELF_IDENTIFYING
    },
    servers: Some(Servers {
        file: Elsewhere(|home| variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.to_owned()).join(".claude.json")),
        ..STDIO
    }),
    commands: MARKDOWN,
    caution: Some("Cursor and VS Code run Claude Code's hooks too, so their models are told memories as well."),
    ..DEFAULTS
};

const OPENCODE: Assistant = Assistant {
    name: "opencode",
    title: "OpenCode",
    program: "opencode",
    folder: |home| clients::xdg_config(home).join("opencode"),
    hooks: Hooks { file: "plugins/memtail.js", form: Script(include_str!("plugins/opencode.js")), ..HOOKS },
    servers: None,
    commands: MARKDOWN,
    ..DEFAULTS
};

pub static ASSISTANTS: &[Assistant] = &[
    CLAUDE_CODE,
    Assistant {
        name: "codex",
        title: "Codex",
        program: "codex",
        folder: clients::codex,
        hooks: Hooks {
            file: "hooks.json",
            events: &["UserPromptSubmit", "SessionStart", "PostToolUse/Bash"],
            ..SELF_IDENTIFYING
        },
        servers: Some(Servers { file: Named(&["config.toml"]), list: "mcp_servers", ..SERVERS }),
        commands: Style::CodexSkill,
        advice: Some(
            "Codex needs your approval before it runs a hook: start `codex`, and trust memtail's when it asks. \
             Its chat commands start with $, as in $remember.",
        ),
        ..DEFAULTS
    },
    Assistant {
        name: "gemini",
        title: "Gemini CLI",
        program: "gemini",
        folder: clients::gemini,
        // No SessionStart hook: its text makes Gemini drop the first prompt when the conversation is resumed.
        hooks: Hooks { events: &["BeforeAgent", "AfterTool/run_shell_command"], timeout: 5000, ..SELF_IDENTIFYING },
        servers: Some(IN_SETTINGS),
        commands: Style::Toml,
        advice: Some("Gemini CLI uses memtail only in folders that you have told it to trust."),
        ..DEFAULTS
    },
    Assistant {
        name: "qwen",
        title: "Qwen Code",
        program: "qwen",
        folder: clients::qwen,
        hooks: Hooks {
            events: &[
                "UserPromptSubmit",
                "SessionStart",
                "PostToolUseFailure/run_shell_command",
                "PostToolUse/run_shell_command",
            ],
            // Newer versions count in seconds, but still read 1,000 and more as milliseconds.
            timeout: 5000,
            ..SELF_IDENTIFYING
        },
        servers: Some(IN_SETTINGS),
        commands: Style::Markdown { folder: "commands", arguments: "{{args}}" },
        advice: Some("In Qwen Code, memtail's /remember and /forget take the place of the built-in ones."),
        ..DEFAULTS
    },
    Assistant {
        name: "copilot",
        title: "Copilot CLI",
        program: "copilot",
        folder: clients::copilot,
        hooks: Hooks { file: "hooks/memtail.json", form: Own, ..HOOKS },
        servers: Some(Servers {
            file: Named(&["mcp-config.json"]),
            fields: r#"{"type": "local", "tools": ["*"]}"#,
            ..SERVERS
        }),
        caution: Some("VS Code runs Copilot CLI's hooks too, so its models are told memories as well."),
        ..DEFAULTS
    },
    Assistant {
        name: "vscode",
        title: "VS Code",
        program: "code",
        folder: |home| clients::editor("Code", home),
        servers: Some(Servers { list: "servers", ..STDIO }),
        host: Some("copilot"),
        caution: Some("Its hook and commands are those of Copilot CLI, which gets them too."),
        ..DEFAULTS
    },
    Assistant {
        name: "cursor",
        title: "Cursor",
        program: "cursor-agent",
        folder: clients::cursor,
        // Only newer versions accept context with a prompt, so the opening block is given when the conversation starts.
        hooks: Hooks {
            file: "hooks.json",
            form: Listed,
            events: &["sessionStart", "beforeSubmitPrompt"],
            ..SELF_IDENTIFYING
        },
        servers: Some(STDIO),
        ..DEFAULTS
    },
    OPENCODE,
    Assistant {
        name: "kilo",
        title: "Kilo",
        program: "kilo",
        folder: |home| clients::xdg_config(home).join("kilo"),
        ..OPENCODE
    },
    Assistant {
        name: "pi",
        title: "pi",
        program: "pi",
        folder: clients::pi,
        hooks: Hooks { file: "extensions/memtail.js", form: Script(include_str!("plugins/pi.js")), ..HOOKS },
        servers: Some(Servers { fields: r#"{"exposure": "direct"}"#, ..SERVERS }),
        commands: Style::Markdown { folder: "prompts", arguments: "$ARGUMENTS" },
        ..DEFAULTS
    },
    Assistant {
        name: "kimi",
        title: "Kimi Code",
        program: "kimi",
        folder: clients::kimi,
        hooks: Hooks { file: "config.toml", form: Tables, ..HOOKS },
        ..DEFAULTS
    },
    Assistant {
        name: "codebuddy",
        title: "CodeBuddy",
        program: "codebuddy",
        folder: clients::codebuddy,
        hooks: Hooks { events: &["UserPromptSubmit", "SessionStart"], ..HOOKS },
        servers: Some(Servers { file: Named(&[".mcp.json", "mcp.json"]), ..STDIO }),
        commands: MARKDOWN,
        ..DEFAULTS
    },
    Assistant {
        name: "cline",
        title: "Cline",
        program: "cline",
        folder: clients::cline,
        // A plugin, since Cline starts its hook programs without waiting for an answer.
        hooks: Hooks { file: "plugins/memtail.js", form: Script(include_str!("plugins/cline.js")), ..HOOKS },
        servers: Some(Servers {
            file: Elsewhere(|home| clients::cline_data(home).join("settings/cline_mcp_settings.json")),
            ..SERVERS
        }),
        ..DEFAULTS
    },
];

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
        let has_files = (self.folder)(home).is_dir() || self.servers_file(home).is_some_and(|file| file.is_file());
        // Setting up an assistant creates its host's folder, so the host then counts as found.
        let has_guest = || self.sharers().any(|guest| guest.host.is_some() && guest.is_found(home));
        has_files || on_path(self.program).next().is_some() || has_guest()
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
