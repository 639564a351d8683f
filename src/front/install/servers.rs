//! Puts `memtail mcp` into an assistant's list of MCP servers, and takes it out.

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use super::assistant::Servers;
use super::{Aim, Assistant, Draft, InstallPlan, Installer, is_toml, json, read_settings, settings, toml};

/// The server's name.
const SERVER: &str = "memtail";

impl Installer<'_> {
    pub(super) fn plan_server(&self, plan: &mut InstallPlan, assistant: &Assistant) -> Result<()> {
        let Some((servers, file)) = assistant.servers.zip(assistant.servers_file(&self.paths.user)) else {
            return Ok(());
        };
        plan.edit(&file, "MCP server", |draft| self.edit_server(servers, draft))
    }

    pub(super) fn has_server(&self, assistant: &Assistant) -> bool {
        assistant.servers.zip(assistant.servers_file(&self.paths.user)).is_some_and(|(servers, file)| {
            read_settings(&file).is_ok_and(|settings| self.is_our_server(&settings[servers.list][SERVER]))
        })
    }

    fn is_our_server(&self, entry: &Value) -> bool {
        entry["command"].as_str().is_some_and(|program| self.launch.is_program(program))
    }

    fn edit_server(&self, Servers { list, fields, .. }: Servers, draft: &mut Draft) -> Result<()> {
        let is_toml = is_toml(&draft.path);
        let known = settings(draft)?[list][SERVER].clone();
        let is_ours = self.is_our_server(&known);
        if self.aim == Aim::Uninstall {
            return match is_ours {
                true if is_toml => toml::remove(draft, list, SERVER),
                true => json::remove(draft, &[list, SERVER]),
                false => Ok(()),
            };
        }
        ensure!(is_ours || known.is_null(), "it has an MCP server named {SERVER} that runs another program");

        // What the user has added to our entry stays.
        let mut entry = known.as_object().cloned().unwrap_or_default();
        for (name, value) in serde_json::from_str::<Map<String, Value>>(fields)? {
            entry.entry(name).or_insert(value);
        }
        entry.insert("command".into(), json!(self.launch.program));
        entry.insert("args".into(), json!(self.launch.arguments("mcp")));
        let mut variables: Map<String, Value> = known["env"].as_object().cloned().unwrap_or_default();
        variables.extend(self.launch.server_variables().into_iter().map(|(name, value)| (name, json!(value))));
        entry.extend((!variables.is_empty()).then(|| ("env".into(), variables.into())));
        if is_toml {
            let mut names = known["env_vars"].as_array().cloned().unwrap_or_default();
            let wanted = self.launch.passed_on().into_iter().map(Value::from);
            names.extend(wanted.filter(|name| !names.contains(name)).collect::<Vec<_>>());
            entry.insert("env_vars".into(), names.into());
        }
        match Value::Object(entry) {
            entry if entry == known => Ok(()),
            entry if is_toml => toml::set(draft, list, SERVER, &entry),
            entry => json::set(draft, &[list, SERVER], entry),
        }
    }
}
