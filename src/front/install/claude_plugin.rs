//! The Claude Code plugin in `plugin/`, which brings the same hooks, server and commands as `install` does.

use serde_json::Value;

use super::catalog::CLAUDE_CODE;
use super::{Assistant, Installer, read_settings};
use crate::config::Paths;

impl Installer<'_> {
    /// Whether the plugin is on in all projects, and would use this data folder. The plugin gets no `--home`.
    pub fn is_served_by_plugin(&self, assistant: &Assistant) -> bool {
        let is_ours = |(id, is_on): (&String, &Value)| id.starts_with("memtail@") && is_on == true;
        assistant.name == CLAUDE_CODE.name
            && self.claude_settings()["enabledPlugins"].as_object().is_some_and(|plugins| plugins.iter().any(is_ours))
            && Paths::find(None).is_ok_and(|found| found.data == self.paths.data)
    }

    /// Whether Claude Code's settings run our hook for this event, so that the plugin's has to keep quiet.
    pub fn has_claude_hook(&self, event: &str) -> bool {
        !self.find_hooks(&self.claude_settings(), event).is_empty()
    }

    fn claude_settings(&self) -> Value {
        read_settings(&CLAUDE_CODE.hooks_file(&self.paths.user)).unwrap_or_default()
    }
}
