//! The assistants' own settings that keep a hook from running though it is installed.

use anyhow::Result;
use serde_json::json;

use super::assistant::HookForm;
use super::{Assistant, Installer, is_toml, read_settings};

impl Installer<'_> {
    /// The setting that keeps the hook from running, and how to change it.
    pub fn blocking_setting(&self, assistant: &Assistant) -> Result<Option<(String, String)>> {
        let (home, file) = (&self.paths.user, assistant.hooks.file);
        let (HookForm::Grouped, Some(servers_file), None) =
            (assistant.hooks.form, assistant.servers_file(home), assistant.host)
        else {
            return Ok(None);
        };
        let hooks_file = assistant.hooks_file(home);
        let (hooks, servers) = (read_settings(&hooks_file)?, read_settings(&servers_file)?);

        let switches = [
            (&hooks, &hooks_file, "disableAllHooks", true),
            (&hooks, &hooks_file, "hooksConfig.enabled", false),
            (&servers, &servers_file, "features.hooks", false),
        ];
        for (settings, file, key, off) in switches {
            if key.split('.').fold(settings, |value, step| &value[step]) == &json!(off) {
                return Ok(Some(("its hooks are turned off".into(), format!("remove {key} from {}", file.display()))));
            }
        }

        // Codex notes its trust under the hook's file, event and position.
        let is_trusted = |path: &Vec<String>| {
            let ending = format!("{file}:user_prompt_submit:{}:{}", path[2], path[path.len() - 1]);
            let mut states = servers["hooks"]["state"].as_object().into_iter().flatten();
            states.any(|(key, state)| {
                key.ends_with(&ending) && state["trusted_hash"].is_string() && state["enabled"] != false
            })
        };
        let waits = is_toml(&servers_file) && !self.find_hooks(&hooks, "UserPromptSubmit").iter().any(is_trusted);
        Ok(waits
            .then(|| ("its hooks wait for your approval".into(), "start `codex`, and trust them when it asks".into())))
    }
}
