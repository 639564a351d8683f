//! Puts `memtail hook` into an assistant's settings, in each of the forms that assistants have, and takes it out.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::assistant::{HookForm, Hooks};
use super::{Aim, Assistant, Draft, InstallPlan, Installer, SIGNATURE, json, toml};

impl Installer<'_> {
    pub(super) fn plan_hooks(&self, plan: &mut InstallPlan, assistant: &Assistant) -> Result<()> {
        let Hooks { form, events, timeout, names_client, .. } = assistant.hooks;
        let (path, client) = (assistant.hooks_file(&self.paths.user), names_client.then_some(assistant.name));
        let command = self.launch.hook_command(client);
        match form {
            HookForm::Grouped => plan.edit(&path, "hooks", |draft| {
                let hooks = json!([{"type": "command", "command": command, "timeout": timeout}]);
                events.iter().try_for_each(|event| match event.split_once('/') {
                    Some((event, tool)) => {
                        self.edit_event(draft, event, &command, &json!({"matcher": tool, "hooks": hooks}))
                    }
                    None => self.edit_event(draft, event, &command, &json!({"hooks": hooks})),
                })
            }),
            HookForm::Listed => plan.edit(&path, "hooks", |draft| self.edit_lists(draft, assistant.hooks, &command)),
            HookForm::Tables => plan.edit(&path, "hooks", |draft| {
                let wanted = events.iter().filter(|_| self.aim == Aim::Install);
                let wanted = wanted.map(|event| json!({"event": event, "command": command, "timeout": timeout}));
                toml::set_listed(draft, "hooks", |hook| self.is_our_hook(hook), &wanted.collect::<Vec<_>>())
            }),
            HookForm::Own => {
                // Copilot CLI reads `bash`, and VS Code `command`.
                let hook = json!([{"type": "command", "bash": command, "command": command, "timeoutSec": timeout}]);
                let hooks: Map<String, Value> = events.iter().map(|&event| (event.to_owned(), hook.clone())).collect();
                let text = format!("{:#}\n", json!({"description": SIGNATURE, "version": 1, "hooks": hooks}));
                self.own_file(plan, &path, "hooks", text).map(drop)
            }
            HookForm::Script(source) => {
                let launch = json!({
                    "program": self.launch.program,
                    "hook": self.launch.hook_arguments(client),
                    "mcp": self.launch.arguments("mcp"),
                    "env": Map::from_iter(self.launch.server_variables().into_iter().map(|(name, it)| (name, it.into()))),
                });
                let shared = include_str!("plugins/hook.js").replace("LAUNCH", &format!("{launch:#}"));
                self.own_file(plan, &path, "plugin", format!("// {SIGNATURE}\n{shared}\n{source}")).map(drop)
            }
        }
    }

    /// Cursor wants a `version` beside the hooks. If install added it, it is removed with the last hook.
    fn edit_lists(&self, draft: &mut Draft, Hooks { events, timeout, .. }: Hooks, command: &str) -> Result<()> {
        const MADE_BY_US: &str = "version";
        if self.aim == Aim::Install && json::value(&draft.text)?["version"].is_null() {
            json::set(draft, &["version"], json!(1))?;
            draft.empties.insert(MADE_BY_US.to_owned(), String::new());
        }
        let hook = json!({"command": command, "timeout": timeout});
        events.iter().try_for_each(|event| self.edit_event(draft, event, command, &hook))?;
        if self.aim == Aim::Uninstall
            && json::value(&draft.text)?["hooks"].as_object().is_none_or(Map::is_empty)
            && draft.empties.remove(MADE_BY_US).is_some()
        {
            json::remove(draft, &["version"])?;
        }
        Ok(())
    }

    /// Our hooks are appended, and later updated in place, since Codex ties its trust in each hook to its position.
    fn edit_event(&self, draft: &mut Draft, event: &str, command: &str, entry: &Value) -> Result<()> {
        let mut found = self.find_hooks(&json::value(&draft.text)?, event);
        if self.aim == Aim::Install && found.is_empty() {
            return json::set(draft, &["hooks", event, json::END], entry.clone());
        }
        let kept = (self.aim == Aim::Install).then(|| found.remove(0));
        for path in found.iter().rev() {
            let path: Vec<&str> = path.iter().map(String::as_str).collect();
            let is_alone = json::value(&draft.text)?.pointer(&format!("/{}/hooks/1", path[..3].join("/"))).is_none();
            json::remove(draft, if is_alone { &path[..3] } else { &path })?;
        }
        if let Some(path) = kept {
            let path: Vec<&str> = path.iter().map(String::as_str).chain(["command"]).collect();
            if json::value(&draft.text)?.pointer(&format!("/{}", path.join("/"))) != Some(&json!(command)) {
                json::set(draft, &path, json!(command))?;
            }
        }
        Ok(())
    }

    /// The path of each of our hooks for an event: `hooks/EVENT/N`, and in a group `…/hooks/N` after that.
    pub(super) fn find_hooks(&self, settings: &Value, event: &str) -> Vec<Vec<String>> {
        let mut found = Vec::new();
        for (place, entry) in settings["hooks"][event].as_array().into_iter().flatten().enumerate() {
            let path = vec!["hooks".to_owned(), event.to_owned(), place.to_string()];
            let members = entry["hooks"].as_array().into_iter().flatten().enumerate();
            let ours = members.filter(|(_, hook)| self.is_our_hook(hook));
            found.extend(ours.map(|(place, _)| [&path[..], &["hooks".to_owned(), place.to_string()]].concat()));
            found.extend(self.is_our_hook(entry).then_some(path));
        }
        found
    }

    fn is_our_hook(&self, hook: &Value) -> bool {
        hook["command"].as_str().is_some_and(|command| self.launch.is_hook_command(command))
    }
}
