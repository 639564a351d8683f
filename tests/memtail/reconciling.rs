//! From chats to what is still true, and `why` and `rebuild`.

use rusqlite::Connection;
use serde_json::Value;

use crate::support::{Sandbox, eventually};

const OLD: &str = "Remember that the gateway port is 8443";
const NEW: &str = "Remember that the gateway port is 9443";

fn id_of(memory: &Value) -> &str {
    memory["id"].as_str().unwrap()
}

fn alter_store(sandbox: &Sandbox, statements: &str) {
    Connection::open(sandbox.data().join("memtail.db")).unwrap().execute_batch(statements).unwrap();
}

#[test]
fn what_was_said_last_wins_though_it_was_read_first() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "recent", 1, &[NEW]);
    sandbox.catch_up();
    sandbox.chat("shop", "old", 20, &[OLD]);
    sandbox.catch_up();

    let (old, new) = (sandbox.memory("8443"), sandbox.memory("9443"));
    assert_eq!((&old["state"], &old["superseded_by"]), (&"superseded".into(), &new["id"]));
    assert_eq!(sandbox.active().len(), 1);
}

#[test]
fn why_shows_the_turns_and_both_sides_of_a_replacement() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "first", 20, &[OLD]);
    sandbox.chat("shop", "second", 1, &[NEW]);
    sandbox.catch_up();
    let (old, new) = (sandbox.memory("8443"), sandbox.memory("9443"));

    let shown = sandbox.run(&["why", &id_of(&new)[..6]]);
    assert!([NEW, "conversation second", "importance", "8443"].iter().all(|part| shown.contains(part)), "{shown}");
    let history = sandbox.json(&["why", id_of(&old), "--json"]);
    assert_eq!(history["said"][0]["turn"]["text"], OLD);
    assert_eq!(history["closed_by"]["memory"], new["id"]);
    assert!(sandbox.fail(&["why", "nonsense"]).contains("not a memory's id"));
}

#[test]
fn a_rebuild_keeps_ids_additions_and_edits() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "first", 20, &[OLD, "> Noted.", "记住：日志保留七天"]);
    sandbox.chat("shop", "second", 1, &[NEW]);
    sandbox.catch_up();
    sandbox.run(&["remember", "Invoices are immutable once sent"]);
    sandbox.run(&["edit", id_of(&sandbox.memory("七天")), "--text", "日志保留三十天"]);
    sandbox.run(&["edit", id_of(&sandbox.memory("8443")), "--state", "active"]);
    let before = sandbox.memories();
    assert_eq!(sandbox.active().len(), 4);

    alter_store(&sandbox, "DELETE FROM links; DELETE FROM claims WHERE NOT pinned");
    assert!(sandbox.run(&["rebuild"]).contains("4 active memories"));
    assert_eq!(sandbox.memories(), before);
}

#[test]
fn another_judge_rebuilds_by_itself_and_keeps_what_has_no_turn() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "first", 2, &[OLD, "记住：日志保留七天"]);
    sandbox.catch_up();
    let before = sandbox.memories();

    alter_store(
        &sandbox,
        "UPDATE claims SET body = replace(body, '8443', 'misread'); UPDATE claims SET turn = 1 WHERE body LIKE '%七天%';
         UPDATE marks SET value = 0 WHERE name = 'distil_version'",
    );
    assert_ne!(sandbox.memories(), before);
    sandbox.catch_up();
    assert_eq!(sandbox.memories(), before);
}

#[test]
fn the_daemon_reconciles_chats_with_additions_and_edits() {
    let sandbox = Sandbox::new();
    let (_daemon, project) = (sandbox.daemon(&[]), sandbox.project("shop"));
    sandbox.run(&["remember", "--project", &project, "Our queue is RabbitMQ"]);
    sandbox.run(&["edit", id_of(&sandbox.memory("RabbitMQ")), "--text", "The gateway port is 8443"]);

    sandbox.chat("shop", "later", -1, &[NEW]);
    eventually("the edited memory is replaced", || sandbox.memory("8443")["state"] == "superseded");
}

#[test]
fn a_memory_that_was_moved_answers_to_its_new_project() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "first", 2, &[OLD]);
    sandbox.catch_up();
    sandbox.run(&["edit", &sandbox.id("8443"), "--project", &sandbox.project("blog")]);

    sandbox.chat("shop", "second", -1, &[NEW]);
    sandbox.chat("blog", "third", -2, &["Remember that the gateway port is 7443"]);
    sandbox.catch_up();
    assert_eq!(sandbox.memory("8443")["superseded_by"], sandbox.memory("7443")["id"]);
    assert_eq!(sandbox.active().len(), 2);
}

#[test]
fn statements_that_differ_in_one_place_are_all_kept() {
    let sandbox = Sandbox::new();
    let parts = ["logo", "header", "footer", "side bar", "badge", "toolbar", "spinner"];
    let mut statements = parts.map(|part| format!("Repaint the {part}")).to_vec();
    statements.extend(["密码", "手机号", "住址"].map(|secret| format!("日志里不要打印{secret}")));
    for statement in statements.iter().chain(&statements) {
        sandbox.run(&["remember", "--all-projects", "--kind", "todo", statement]);
    }
    let mut active = sandbox.active();
    active.sort();
    statements.sort();
    assert_eq!(active, statements);
}

#[test]
fn a_correction_within_one_message_is_followed() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "first", 2, &["Remember that the gateway port is 8443. Sorry, I mean 9443."]);
    sandbox.chat("blog", "second", 2, &["Remember that port 25 is blocked. Remember that port 587 is blocked."]);
    sandbox.catch_up();
    let active = sandbox.active().join("\n");
    assert!(
        ["port is 9443", "port 25", "port 587"].iter().all(|part| active.contains(part)) && !active.contains("8443"),
        "{active}"
    );
}

#[test]
fn what_was_said_of_some_days_expires_and_a_todo_falls_due() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "old", 40, &["Remember that the office is closed tomorrow", "> Noted.", "记住：下周机房停电"]);
    sandbox.chat("blog", "new", 0, &["Remember that the auditors come tomorrow"]);
    sandbox.catch_up();
    sandbox.run(&["remember", "--kind", "todo", "Send the estimate by 3 March 2031"]);

    assert_eq!(
        ["office", "机房", "auditors"].map(|word| sandbox.memory(word)["state"].clone()),
        ["archived", "archived", "active"]
    );
    assert_eq!(sandbox.memory("estimate")["due"], "2031-03-03");
    sandbox.run(&["edit", &sandbox.id("office"), "--state", "active"]);
    assert_eq!(sandbox.memory("office")["state"], "active");
}
