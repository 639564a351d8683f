//! The Claude Code plugin, beside what `install` writes.

use std::fs;

use serde_json::{Value, json};

use crate::install::{bare, read, read_json};
use crate::support::{Sandbox, files_below};

const SETTINGS: &str = ".claude/settings.json";

fn enable(sandbox: &Sandbox, is_on: bool) {
    let mut settings = if sandbox.home.join(SETTINGS).exists() { read_json(sandbox, SETTINGS) } else { json!({}) };
    settings["enabledPlugins"] = json!({"memtail@memtail": is_on});
    sandbox.write(SETTINGS, settings.to_string());
}

#[test]
fn it_has_the_hooks_and_commands_that_install_writes() {
    let sandbox = bare();
    sandbox.run(&["install", "--yes", "--only", "claude-code"]);
    let shipped = |path: &str| serde_json::from_str::<Value>(&fs::read_to_string(path).unwrap()).unwrap();
    assert_eq!(shipped("plugin/.claude-plugin/plugin.json")["version"], env!("CARGO_PKG_VERSION"));
    let mut settings = read_json(&sandbox, SETTINGS);
    for groups in settings["hooks"].as_object_mut().unwrap().values_mut() {
        groups[0]["hooks"][0]["command"] = json!(r#""${CLAUDE_PLUGIN_ROOT}/launch" hook --plugin"#);
    }
    assert_eq!(shipped("plugin/hooks/hooks.json"), settings);

    let commands = files_below(&sandbox.home.join(".claude/commands"));
    assert_eq!(files_below("plugin/commands".as_ref()).len(), commands.len());
    for name in commands.iter().map(|file| file.file_name().unwrap().display()) {
        let written = read(&sandbox, &format!(".claude/commands/{name}"));
        let unsigned: String = written.split_inclusive('\n').filter(|line| !line.starts_with("# Written by")).collect();
        let expected = unsigned.replace("mcp__memtail__", "mcp__plugin_memtail_memtail__");
        assert_eq!(fs::read_to_string(format!("plugin/commands/{name}")).unwrap(), expected);
    }
}

#[test]
fn only_one_hook_answers_and_install_takes_its_own_out() {
    let sandbox = bare();
    let hook = |event: Value| sandbox.run_with_input(&["hook", "--plugin", "--deadline", "60000"], event.to_string());
    let recall = || hook(json!({"hook_event_name": "UserPromptSubmit", "prompt": "/memtail:recall database"}));
    let selfcheck = || String::from_utf8(sandbox.command(&["selfcheck"]).output().unwrap().stdout).unwrap();
    sandbox.run(&["install", "--yes", "--only", "claude-code"]);
    sandbox.run(&["remember", "The staging database is PostgreSQL."]);
    enable(&sandbox, true);
    assert_eq!(recall(), "");
    assert!(selfcheck().contains("plugin, and beside it: hooks, MCP server"));

    sandbox.run(&["install", "--yes"]);
    assert_eq!(read_json(&sandbox, SETTINGS), json!({"enabledPlugins": {"memtail@memtail": true}}));
    assert!(!sandbox.home.join(".claude.json").exists() && !sandbox.home.join(".claude/commands").exists());
    assert!(recall().contains("PostgreSQL") && sandbox.run(&["selfcheck"]).contains("has memtail's plugin"));

    assert!(sandbox.run(&["uninstall", "--yes"]).contains("claude plugin uninstall"));
    assert!(hook(json!({"hook_event_name": "SessionStart", "source": "startup"})).contains("has started"));
    assert_eq!(sandbox.status()["running"], true);

    enable(&sandbox, false);
    sandbox.run(&["install", "--yes"]);
    assert!(read(&sandbox, SETTINGS).contains("UserPromptSubmit"));
}

#[test]
fn a_data_folder_that_the_plugin_cannot_know_gets_hooks_of_its_own() {
    let sandbox = bare();
    enable(&sandbox, true);
    sandbox.run(&["install", "--yes", "--home", "elsewhere"]);
    sandbox.run(&["stop", "--home", "elsewhere"]);
    assert!(read(&sandbox, SETTINGS).contains("hook --home"));
}
