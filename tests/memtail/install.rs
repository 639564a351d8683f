//! `install` and `uninstall`, on settings files as people keep them.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Sandbox, eventually, text_of};

const ALL: &str = "claude,codex,gemini,qwen,copilot,vscode,cursor,opencode,kilo,pi,kimi,codebuddy,cline";

/// A machine that has no assistant and no systemctl.
pub fn bare() -> Sandbox {
    let sandbox = Sandbox::new();
    let programs = sandbox.home.join("bin");
    sandbox.with_env("PATH", programs.to_str().unwrap())
}

/// Every file, folder and link outside memtail's own, with its mode and contents.
fn tree(sandbox: &Sandbox) -> BTreeMap<PathBuf, (u32, String)> {
    let entries = walkdir::WalkDir::new(&sandbox.home)
        .into_iter()
        .filter_entry(|entry| !matches!(entry.file_name().to_str(), Some(".local" | ".cache")));
    let described = entries.flatten().map(|entry| {
        let (mode, text) =
            (entry.path().symlink_metadata().unwrap().permissions().mode(), fs::read_to_string(entry.path()));
        (entry.into_path(), (mode, text.unwrap_or_default()))
    });
    described.collect()
}

pub fn read(sandbox: &Sandbox, path: &str) -> String {
    fs::read_to_string(sandbox.home.join(path)).unwrap()
}

pub fn read_json(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&read(sandbox, path)).unwrap()
}

#[test]
fn uninstalling_gives_every_byte_back() {
    let sandbox = bare();
    let theirs = r#"{"hooks":[{"type":"command","command":"echo memtail hook"}]}"#;
    let dotfile =
        sandbox.write("dotfiles/claude.json", format!("{{\n\t\"hooks\": {{\"SessionStart\": [{theirs}]}}\n}}"));
    fs::set_permissions(&dotfile, Permissions::from_mode(0o640)).unwrap();
    sandbox.write(".claude/commands/recall.md", "My own.");
    symlink(&dotfile, sandbox.home.join(".claude/settings.json")).unwrap();
    sandbox.write(".claude.json", "{\n  \"big\": 1e400,\n  \"mcpServers\": {}\n}\n");
    sandbox.write(
        ".codex/config.toml",
        "\u{feff}# 我的设置\r\nmodel = 'x' # fast\r\n\r\n[mcp_servers.other]\r\ncommand = \"y\"",
    );
    sandbox.write(".gemini/settings.json", "\u{feff}// Mine.\r\n{\r\n    \"theme\": \"dark\" // At night.\r\n}\r\n");
    sandbox.write(".qwen/settings.json", "");
    sandbox.write(".cursor/hooks.json", r#"{"version": 1, "hooks": {"sessionStart": [{"command": "date"}]}}"#);
    sandbox
        .write(".kimi-code/config.toml", "[[hooks]]\r\nevent = 'Stop' # mine\r\ncommand = 'date'\r\n\r\n[a]\r\nb = 1");
    sandbox.write(".config/Code/User/mcp.json", "{\n\t\"servers\": {}\n}");
    let before = tree(&sandbox);

    assert!(sandbox.run(&["install", "--dry-run"]).contains("~/.codex/hooks.json"));
    assert!(sandbox.fail(&["install"]).contains("--yes"));
    assert!(tree(&sandbox) == before && !sandbox.data().exists());

    let report = sandbox.run(&["install", "--yes"]);
    assert!(report.contains("Codex needs your approval") && report.contains("your own"), "{report}");
    assert_eq!(sandbox.status()["running"], true);
    assert_eq!(read_json(&sandbox, "dotfiles/claude.json")["hooks"]["SessionStart"].as_array().unwrap().len(), 2);
    assert_eq!(read_json(&sandbox, ".qwen/settings.json")["mcpServers"]["memtail"]["args"], json!(["mcp"]));
    let gemini = read(&sandbox, ".gemini/settings.json");
    assert!(gemini.contains("\"dark\", // At night.\r\n    \"hooks\": {\r\n        \"BeforeAgent\""), "{gemini}");

    let installed = tree(&sandbox);
    assert!(sandbox.run(&["install", "--yes"]).contains("Nothing to change"));
    assert_eq!(tree(&sandbox), installed);

    sandbox.run(&["remember", "The codename is Numbat."]);
    sandbox.run(&["uninstall", "--yes"]);
    assert_eq!(tree(&sandbox), before);
    assert_eq!((sandbox.status()["running"].clone(), sandbox.active().len()), (json!(false), 1));
}

#[test]
fn what_was_changed_meanwhile_stays_and_what_was_made_goes() {
    let sandbox = bare();
    let before = tree(&sandbox);
    sandbox.run(&["install", "--yes", "--only", ALL]);
    let mut settings = read_json(&sandbox, ".claude/settings.json");
    let theirs = json!({"type": "command", "command": "date"});
    settings["hooks"]["UserPromptSubmit"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());
    sandbox.write(".claude/settings.json", settings.to_string());

    sandbox.run(&["uninstall", "--yes", "--only", "Claude Code"]);
    assert_eq!(
        read_json(&sandbox, ".claude/settings.json"),
        json!({"hooks": {"UserPromptSubmit": [{"hooks": [theirs]}]}})
    );
    assert_eq!(sandbox.status()["running"], true);
    fs::remove_file(sandbox.home.join(".claude/settings.json")).unwrap();
    sandbox.run(&["uninstall", "--yes"]);
    assert_eq!(tree(&sandbox), before);
}

#[test]
fn an_assistant_with_a_file_that_cannot_be_read_is_left_alone() {
    let sandbox = bare();
    sandbox.write(".claude.json", "{\"a\": 1,\n}");
    sandbox.write(".codex/config.toml", "key = \"sk-private\" x");
    sandbox.write(".qwen/settings.json", r#"{"hooks": []}"#);
    let before = tree(&sandbox);
    let complaint = sandbox.fail(&["install", "--yes", "--only", "claude,codex,gemini,qwen"]);
    for cause in
        [".claude.json: it is not valid JSON", "config.toml: it is not valid TOML", "hooks in it should be an object"]
    {
        assert!(complaint.contains(cause) && !complaint.contains("sk-private"), "{complaint}");
    }
    assert!(read(&sandbox, ".gemini/settings.json").contains("BeforeAgent"));
    fs::remove_dir_all(sandbox.home.join(".gemini")).unwrap();
    assert_eq!(tree(&sandbox), before);
}

#[test]
fn projects_that_are_left_out_are_never_read() {
    let sandbox = bare();
    for project in ["diary", "shop", "taxes"] {
        sandbox.chat(project, project, 1, &[&format!("A word about the {project}.")]);
    }
    let report = sandbox.run_with_input(&["install", "--exclude", &sandbox.project("taxes")], "1\ny\n");
    assert!(report.contains("1  ~/code/diary  1 file") && report.contains("1  ~/code/diary  left out"), "{report}");
    eventually("all is read", || sandbox.status()["turns"] != 0 && sandbox.status()["pending"]["capture"] == 0);
    assert_eq!(sandbox.turns().iter().map(text_of).collect::<Vec<_>>(), ["A word about the shop."]);
}

#[test]
fn a_moved_data_folder_reaches_the_hook_and_the_server() {
    let sandbox = bare();
    let data = sandbox.home.join("it's $my data");
    let old = json!({"type": "command", "command": "/old/memtail hook", "timeout": 9});
    sandbox.write(".codex/hooks.json", json!({"hooks": {"UserPromptSubmit": [{"hooks": [old]}]}}).to_string());
    let sandbox =
        sandbox.with_env("MEMTAIL_HOME", data.to_str().unwrap()).with_env("HTTPS_PROXY", "http://me:pw@127.0.0.1:9");
    sandbox.run(&["install", "--yes"]);
    let started = r#"{"hook_event_name":"SessionStart","source":"startup"}"#;
    assert_eq!(sandbox.run_with_input(&["hook", "--deadline", "60000"], started), "");
    sandbox.run(&["stop"]);
    assert!(sandbox.run_with_input(&["hook", "--deadline", "60000"], started).contains("`memtail start`"));
    sandbox.run(&["remember", "The staging database is PostgreSQL."]);

    let groups = &read_json(&sandbox, ".codex/hooks.json")["hooks"]["UserPromptSubmit"];
    assert!(groups[1].is_null() && groups[0]["hooks"][0]["timeout"] == 9);
    let event = sandbox.write("event", r#"{"hook_event_name":"UserPromptSubmit","prompt":"/recall database"}"#);
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(format!("{} --deadline 60000", groups[0]["hooks"][0]["command"].as_str().unwrap()));
    let told =
        shell.env_clear().env("HOME", &sandbox.home).current_dir(&sandbox.home).stdin(fs::File::open(event).unwrap());
    assert!(String::from_utf8(told.output().unwrap().stdout).unwrap().contains("PostgreSQL"));

    let config = read(&sandbox, ".codex/config.toml");
    let server = &toml::from_str::<Value>(&config).unwrap()["mcp_servers"]["memtail"];
    assert_eq!(server["args"], json!(["mcp", "--home", data]));
    assert!(server["env_vars"].as_array().unwrap().contains(&json!("HTTPS_PROXY")) && !config.contains("me:pw"));
}

#[test]
fn systemd_gets_a_private_unit_with_the_variables_that_it_lacks() {
    let sandbox =
        bare().with_env("HTTPS_PROXY", "http://a%40b:pw@127.0.0.1:9").with_env("MEMTAIL_MODEL_DIR", "my \"models\"");
    let systemctl =
        sandbox.write("bin/systemctl", "#!/bin/sh\n[ $2 = show-environment ] || echo \"$2\" >> \"$HOME/calls\"\n");
    fs::set_permissions(systemctl, Permissions::from_mode(0o755)).unwrap();
    sandbox.run(&["install", "--yes"]);

    let unit = sandbox.home.join(".config/systemd/user/memtail.service");
    let text = fs::read_to_string(&unit).unwrap();
    assert!(text.contains("\nEnvironment=\"HTTPS_PROXY=http://a%%40b:pw@127.0.0.1:9\"\n"), "{text}");
    assert!(text.contains(&format!("MEMTAIL_MODEL_DIR={}/my \\\"models\\\"\"\n", sandbox.home.display())), "{text}");
    assert_eq!(fs::metadata(&unit).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(read(&sandbox, "calls"), "daemon-reload\nenable\nstart\n");

    sandbox.run(&["uninstall", "--yes"]);
    assert!(
        read(&sandbox, "calls").ends_with("start\ndisable\ndaemon-reload\n") && !sandbox.home.join(".config").exists()
    );
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let sandbox = Sandbox::new();
    assert!(["bash", "zsh", "fish"].iter().all(|shell| sandbox.run(&["completions", shell]).contains("all-about")));
    assert!(sandbox.run(&["man"]).contains("memtail\\-selfcheck(1)"));
    sandbox.run(&["man", "man1"]);
    assert!(read(&sandbox, "man1/memtail-install.1").contains("dry\\-run"));
}

#[test]
fn the_hook_that_two_assistants_share_goes_with_the_last_of_them() {
    let sandbox = bare();
    let before = tree(&sandbox);
    sandbox.run(&["install", "--yes", "--only", "copilot,vscode"]);
    sandbox.run(&["uninstall", "--yes", "--only", "copilot"]);
    assert!(read(&sandbox, ".copilot/hooks/memtail.json").contains("hook --client copilot"));
    sandbox.run(&["uninstall", "--yes", "--only", "vscode"]);
    assert_eq!(tree(&sandbox), before);
}

#[test]
fn each_folder_of_a_client_that_install_has_seen_is_followed() {
    let mut sandbox = bare();
    for account in ["personal", "work"] {
        sandbox.env.push(("CLAUDE_CONFIG_DIR".into(), sandbox.home.join(account).to_str().unwrap().into()));
        sandbox.run(&["install", "--yes", "--only", "claude-code"]);
        sandbox.write(format!("{account}/projects/shop/1.jsonl"), sandbox.line("shop", account, 0, account));
    }
    sandbox.run(&["stop"]);
    sandbox.env.retain(|(name, _)| name != "CLAUDE_CONFIG_DIR");
    sandbox.catch_up();
    let mut said = sandbox.said();
    said.sort();
    assert_eq!(said, ["personal", "work"]);
}
