//! Reflection by itself, within the daily cap, and through a client's own program.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::chat_server::{ChatServer, Play};
use crate::reflect::{MISSED, RULE, WORDED, digest, name_model, note, wombat};
use crate::support::{Sandbox, eventually};

/// `more` goes on under `[summary]`.
pub fn turn_on(sandbox: &Sandbox, server: &ChatServer, more: &str) {
    name_model(sandbox, server, &format!("mode = 'api'\n{more}"));
}

pub fn with_model(more: &str) -> (Sandbox, ChatServer) {
    let (sandbox, server) = (Sandbox::new(), ChatServer::start());
    turn_on(&sandbox, &server, more);
    (sandbox, server)
}

#[test]
fn only_the_mode_turns_it_on_and_old_history_waits_to_be_asked_for() {
    let server = ChatServer::start();
    let sandbox = Sandbox::new().with_env("OPENAI_API_KEY", "k").with_env("OPENAI_BASE_URL", &server.address);
    name_model(&sandbox, &server, "");
    sandbox.chat("shop", "a", 3, &[MISSED]);
    sandbox.catch_up();
    assert!(sandbox.status()["language_model"].is_null());
    turn_on(&sandbox, &server, "");
    sandbox.catch_up();
    assert!(sandbox.run(&["llm", "history", "--days", "1"]).contains("nothing to send"));
    assert!(sandbox.fail(&["llm", "history"]).contains("--yes") && server.requests().is_empty());

    assert!(sandbox.run(&["llm", "history", "--yes"]).starts_with("1 turn of yours in 1 conversation"));
    server.say(json!({"notes": [wombat("u1")]}));
    sandbox.catch_up();
    assert_eq!(sandbox.active(), [WORDED]);
    // That key goes to no other server than its provider's.
    assert!(!server.requests()[0].head.contains("authorization"));
    let today = &sandbox.status()["language_model"]["today"];
    assert_eq!(*today, json!({"requests": 1, "input_tokens": 1000, "output_tokens": 100}));

    // What was undone is not paid for again unasked.
    sandbox.run(&["reflect", "--project", &sandbox.project("shop"), "--undo", "--yes"]);
    sandbox.catch_up();
    assert_eq!((sandbox.active().len(), server.requests().len()), (0, 1));
}

#[test]
fn the_daemon_batches_and_neither_forgetting_nor_stopping_waits_for_a_reply() {
    let (sandbox, server) = with_model("trigger_rounds = 2");
    let daemon = sandbox.daemon(&[]);
    sandbox.chat("shop", "a", 0, &[MISSED]);
    eventually("the turn is queued", || sandbox.status()["language_model"]["waiting"] == 1);
    assert!(server.requests().is_empty());

    server.play([Play::Stall, Play::Stall]);
    sandbox.chat("shop", "a", 0, &["Is the yak herd big?"]);
    eventually("the page is sent", || server.requests().len() == 1);
    sandbox.run(&["forget", "--all-about", "0300", "--yes"]);
    let drains = note(&[("u1", "the wombat queue drains")], "The wombat queue drains.", json!({}));
    server.release(json!({"notes": [drains], "digests": digest("The wombat queue")}));
    eventually("what is left is sent again", || server.requests().len() == 2);
    assert_eq!(server.requests()[1].said(), ["Is the yak herd big?"]);
    assert_eq!(sandbox.files_holding("wombat"), [] as [PathBuf; 0]);

    assert!(daemon.stop().success());
    sandbox.catch_up();
    assert_eq!(server.requests()[2].said(), ["Is the yak herd big?"]);
}

#[test]
fn the_daily_cap_holds_and_the_rest_waits() {
    let (sandbox, server) = with_model("daily_tokens = 2600\nreply_tokens = 200");
    sandbox.chat("shop", "a", 0, &[MISSED]);
    sandbox.chat("blog", "b", 0, &[RULE]);
    let output = sandbox.command(&["run", "--once"]).output().unwrap();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("today's 2600 tokens"));
    assert_eq!((server.requests().len(), &sandbox.status()["language_model"]["waiting"]), (1, &json!(1)));
    let status = sandbox.command(&["status"]).output().unwrap();
    assert!(String::from_utf8_lossy(&status.stdout).contains("1,100 of 2,600 tokens today, in 1 request"));

    turn_on(&sandbox, &server, "");
    sandbox.catch_up();
    assert_eq!(server.requests()[1].said(), [MISSED]);
}

/// Puts a shell script on the `PATH` as `claude`. `tests/clients` runs the real one.
fn with_claude(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let program = sandbox.write("bin/claude", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(&program, Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", program.parent().unwrap().display());
    sandbox.with_env("PATH", path)
}

#[test]
fn a_client_reflects_by_itself_only_once_turned_on_and_only_on_its_own_conversations() {
    let report = json!({"is_error": false, "result": json!({"notes": [wombat("u1")]}).to_string()});
    let sandbox = with_claude("cat >> ~/prompts; cat ~/report");
    sandbox.write("report", report.to_string());
    sandbox.run(&["install", "--yes"]);
    sandbox.run(&["stop"]);
    assert!(sandbox.status()["language_model"].is_null());

    assert!(sandbox.run_with_input(&["llm", "auto", "claude"], "y\n").contains("legal-and-compliance"));
    sandbox.chat("shop", "a", 0, &[&format!("{MISSED} See @notes.md and $deploy.")]);
    let other = json!({"role": "user", "content": "Where is the zeppelin?", "cwd": sandbox.project("shop")});
    sandbox.run(&["import", sandbox.write("other.jsonl", format!("{other}\n")).to_str().unwrap()]);
    sandbox.catch_up();
    assert_eq!(sandbox.active(), [WORDED]);
    let prompts = fs::read_to_string(sandbox.home.join("prompts")).unwrap();
    assert!(prompts.contains(r"\u0040notes.md") && !prompts.contains(['@', '$']) && !prompts.contains("zeppelin"));

    sandbox.run(&["llm", "auto", "off"]);
    assert!(sandbox.status()["language_model"].is_null());
}

#[test]
fn a_limit_notice_is_no_answer_and_a_hung_client_is_killed() {
    let arguments = ["reflect", "--all-projects", "--with", "claude", "--yes"];
    let notice = json!({"is_error": true, "subtype": "success", "result": "You have hit your limit"});
    let sandbox = with_claude(&format!("echo '{notice}'; exit 1"));
    sandbox.chat("shop", "a", 0, &[MISSED]);
    assert!(sandbox.fail(&arguments).contains("usage limit"));
    assert!(sandbox.fail(&["reflect", "--all-projects", "--with", "codex", "--yes"]).contains("can't run it"));

    let sandbox = with_claude("sleep 600 & echo $! > ~/child; wait");
    sandbox.settings("[summary]\ntimeout_seconds = 1");
    sandbox.chat("shop", "a", 0, &[MISSED]);
    assert!(sandbox.fail(&arguments).contains("no answer in time"));
    let child = fs::read_to_string(sandbox.home.join("child")).unwrap();
    let state = Path::new("/proc").join(child.trim()).join("stat");
    eventually("its child has ended", || fs::read_to_string(&state).map_or(true, |stat| stat.contains(") Z")));
    assert!(sandbox.run(&["reflect", "--all-projects", "--with", "claude", "--dry-run"]).starts_with("shop: 1 turn"));
}

#[test]
fn the_user_hears_of_reflection_once_a_day_when_enough_has_built_up() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 2, &["Why is it slow?"; 30]);
    sandbox.chat("blog", "b", 2, &["Why is it slow?"]);
    sandbox.run(&["install", "--yes"]);
    sandbox.catch_up();
    let start = |project: &str| {
        let event = json!({"hook_event_name": "SessionStart", "source": "startup", "cwd": sandbox.project(project)});
        sandbox.run_with_input(&["hook", "--deadline", "30000"], event.to_string())
    };
    assert_eq!(start("blog"), "");
    assert!(start("shop").contains("type /reflect"));
    assert_eq!(start("shop"), "");
}
