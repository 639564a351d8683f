//! Where each client keeps its files, given the user's home folder.

use std::path::{Path, PathBuf};

use super::variable;

pub fn claude_code(home: &Path) -> PathBuf {
    env_or("CLAUDE_CONFIG_DIR", home, ".claude")
}

pub fn cline(home: &Path) -> PathBuf {
    env_or("CLINE_DIR", home, ".cline")
}

pub fn cline_data(home: &Path) -> PathBuf {
    env_or("CLINE_DATA_DIR", &cline(home), "data")
}

pub fn codebuddy(home: &Path) -> PathBuf {
    env_or("CODEBUDDY_CONFIG_DIR", home, ".codebuddy")
}

pub fn codex(home: &Path) -> PathBuf {
    env_or("CODEX_HOME", home, ".codex")
}

pub fn copilot(home: &Path) -> PathBuf {
    env_or("COPILOT_HOME", home, ".copilot")
}

pub fn cursor(home: &Path) -> PathBuf {
    home.join(".cursor")
}

pub fn gemini(home: &Path) -> PathBuf {
    variable("GEMINI_CLI_HOME").unwrap_or_else(|| home.to_owned()).join(".gemini")
}

pub fn kimi(home: &Path) -> PathBuf {
    env_or("KIMI_CODE_HOME", home, ".kimi-code")
}

pub fn pi(home: &Path) -> PathBuf {
    env_or("PI_CODING_AGENT_DIR", home, ".pi/agent")
}

pub fn qwen(home: &Path) -> PathBuf {
    env_or("QWEN_HOME", home, ".qwen")
}

/// OpenCode and Kilo follow the XDG rules, on macOS too.
pub fn xdg_config(home: &Path) -> PathBuf {
    env_or("XDG_CONFIG_HOME", home, ".config")
}

pub fn xdg_data(home: &Path) -> PathBuf {
    env_or("XDG_DATA_HOME", home, ".local/share")
}

/// The `User` folder of VS Code, or of an editor that is built on it.
pub fn editor(name: &str, home: &Path) -> PathBuf {
    let above = if cfg!(target_os = "macos") { home.join("Library/Application Support") } else { xdg_config(home) };
    above.join(name).join("User")
}

fn env_or(name: &str, above: &Path, usual: &str) -> PathBuf {
    variable(name).unwrap_or_else(|| above.join(usual))
}
