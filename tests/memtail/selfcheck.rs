//! `selfcheck`.

use serde_json::Value;

use crate::install::bare;
use crate::support::Sandbox;

/// Each failure, as its name and its fix.
fn failures(sandbox: &Sandbox) -> Vec<String> {
    let output = sandbox.command(&["selfcheck", "--json"]).output().unwrap();
    let findings: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    let failed = findings.iter().filter(|finding| finding["verdict"] == "failed");
    let failed: Vec<String> =
        failed.map(|it| format!("{}: {}", it["name"].as_str().unwrap(), it["fix"].as_str().unwrap())).collect();
    assert_eq!(output.status.success(), failed.is_empty());
    failed
}

#[test]
fn a_fresh_install_passes_and_each_fault_comes_with_its_fix() {
    let sandbox = bare();
    sandbox.run(&["install", "--yes", "--only", "claude,gemini"]);
    assert_eq!(failures(&sandbox), [""; 0]);

    sandbox.run(&["install", "--yes", "--only", "codex"]);
    sandbox.run(&["stop"]);
    sandbox.write(".claude/settings.json", "{}");
    sandbox.write(".gemini/settings.json", "{");
    sandbox.write(".local/share/memtail/memtail.db", "not a database".repeat(500));
    _ = std::fs::remove_file(sandbox.data().join("memtail.db-wal"));
    let expected = [
        "Store: run `memtail stop`, then `memtail start`",
        "Socket: run `memtail start`",
        "Claude Code: run `memtail install --only claude-code`",
        "Codex: start `codex`, and trust them",
        "Gemini CLI: put that file right",
    ];
    let failed = failures(&sandbox);
    assert!(
        failed.len() == expected.len() && failed.iter().zip(expected).all(|(it, start)| it.starts_with(start)),
        "{failed:#?}"
    );
}
