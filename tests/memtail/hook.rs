//! `hook`, and the chat commands that it answers.

use std::io::Write;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Sandbox, eventually};

const DATABASE: &str = "The staging database is PostgreSQL on port 6543.";
const ASKING: &str = "Which port is the staging database on?";

fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&["remember", "--project", &sandbox.project("shop"), DATABASE]);
    sandbox
}

/// What the model is told on an event in the shop, which is a prompt unless `fields` says otherwise.
fn told(sandbox: &Sandbox, fields: Value) -> String {
    let mut event = json!({"hook_event_name": "UserPromptSubmit", "session_id": "now", "cwd": sandbox.project("shop")});
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let output = sandbox.run_with_input(&["hook", "--deadline=60000"], event.to_string());
    if output.is_empty() {
        return output;
    }
    let output = &serde_json::from_str::<Value>(&output).unwrap()["hookSpecificOutput"];
    assert_eq!(output["hookEventName"], event["hook_event_name"]);
    let text = output["additionalContext"].as_str().unwrap();
    assert_eq!(memtail::internals::without_injected(text).trim(), "", "all of it is marked as ours");
    text.to_owned()
}

fn prompt(sandbox: &Sandbox, text: &str) -> String {
    told(sandbox, json!({"prompt": text}))
}

#[test]
fn the_block_comes_with_the_first_prompt_and_after_compaction() {
    let sandbox = shop();
    let _daemon = sandbox.daemon(&[]);
    let context = |query| sandbox.run(&["context", "--project", &sandbox.project("shop"), query]);
    assert_eq!(told(&sandbox, json!({"hook_event_name": "SessionStart", "source": "startup"})), "");
    assert_eq!(told(&sandbox, json!({"prompt": ASKING, "agent_id": "explorer"})), "");
    assert!(context(ASKING).contains(DATABASE));
    assert_eq!(prompt(&sandbox, ASKING), context(ASKING).trim_end());
    assert_eq!(prompt(&sandbox, ASKING), "");

    let compacted = told(&sandbox, json!({"hook_event_name": "SessionStart", "source": "compact"}));
    assert!(compacted == context("").trim_end() && compacted.contains(DATABASE));
    assert_eq!(told(&sandbox, json!({"prompt": ASKING, "session_id": "other", "cwd": sandbox.project("blog")})), "");

    let gemini =
        json!({"hook_event_name": "BeforeAgent", "prompt": ASKING, "transcript_path": sandbox.write("chat", "{}\n")});
    assert_eq!(told(&sandbox, gemini.clone()), "");
    sandbox.write("chat", "{}\n{\"content\": \"<state_snapshot>…\"}\n");
    assert!(told(&sandbox, gemini.clone()).contains(DATABASE));
    assert_eq!(told(&sandbox, gemini), "");
}

#[test]
fn it_exits_0_whatever_is_wrong() {
    let sandbox = shop();
    let event =
        json!({"hook_event_name": "UserPromptSubmit", "cwd": sandbox.project("shop"), "prompt": ASKING}).to_string();
    for input in ["", "null", "{\"prompt\": 7}", "{\"hook_event_name\": \"Stop\"}", &"[".repeat(100_000), &event[..50]]
    {
        assert_eq!(sandbox.run_with_input(&["hook"], input), "");
    }
    let odd = format!("\u{feff}{}\r\n", event.replace("\",\"", "\",\r\n\"").replace("on?", "on? \\ud83d"));
    let arguments = ["--new", "hook", "--gone", "x", "--deadline", "60000", "--home"];
    assert!(sandbox.run_with_input(&arguments, odd).contains(DATABASE));
    assert!(sandbox.fail(&["search", "hook", "--gone"]).contains("unexpected argument"));

    // A caller that never closes the pipe.
    for (input, deadline, is_told) in [("", "50", false), (&*format!("{event}\n"), "60000", true)] {
        let mut command = sandbox.command(&["hook", "--deadline", deadline]);
        let mut hook = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut pipe = hook.stdin.take().unwrap();
        pipe.write_all(input.as_bytes()).unwrap();
        let output = hook.wait_with_output().unwrap();
        assert_eq!((output.status.code(), !output.stdout.is_empty()), (Some(0), is_told));
    }

    sandbox.write(".local/share/memtail/memtail.db", "not a database".repeat(500));
    _ = std::fs::remove_file(sandbox.data().join("memtail.db-wal"));
    assert_eq!(sandbox.run_with_input(&["hook"], &event), "");
    sandbox.settings("[storage");
    assert_eq!(sandbox.run_with_input(&["hook"], &event), "");
}

#[test]
fn what_a_hung_daemon_answers_too_late_is_not_counted_as_told() {
    let sandbox = shop();
    let daemon = sandbox.daemon(&[]);
    daemon.signal(Signal::STOP);
    let event = json!({"hook_event_name": "UserPromptSubmit", "session_id": "now", "cwd": sandbox.project("shop"), "prompt": ASKING});
    assert_eq!(sandbox.run_with_input(&["hook", "--deadline", "300"], event.to_string()), "");
    daemon.signal(Signal::CONT);
    assert_eq!(sandbox.status()["running"], true);
    assert!(prompt(&sandbox, ASKING).contains(DATABASE));
}

#[test]
fn the_role_comes_from_the_environment() {
    let sandbox = Sandbox::new();
    sandbox.run(&["remember", "--project", &sandbox.project("shop"), "--role", "support", DATABASE]);
    let sandbox = sandbox.with_env("MEMTAIL_ROLE", "developer");
    assert_eq!(prompt(&sandbox, ASKING), "");
    assert!(prompt(&sandbox.with_env("MEMTAIL_ROLE", "support"), ASKING).contains(DATABASE));
}

#[test]
fn the_model_is_told_just_what_a_request_to_forget_then_does() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.daemon(&[]);
    let facts = [
        DATABASE,
        "Acme pays its invoices late.",
        "Acme wants reports on Fridays.",
        "日志保留三十天。",
        "We deploy with Nomad.",
    ];
    facts.iter().for_each(|fact| drop(sandbox.run(&["remember", "--project", &sandbox.project("shop"), fact])));
    for (request, meant) in [
        ("/forget the staging database", &facts[..1]),
        ("/forget all about Acme", &facts[1..3]),
        ("忘掉我说的日志保留的事", &facts[3..4]),
        ("Forget what I said about Nomad.", &facts[4..]),
    ] {
        let before = sandbox.active();
        let note = prompt(&sandbox, request);
        let note = &note[note.rfind("[memtail]").expect(request)..];
        assert!(note.contains("memtail retires what is listed") && note.contains("memtail forget"), "{note}");
        assert!(facts.iter().all(|fact| note.contains(fact) == meant.contains(fact)), "{note}");
        assert_eq!(sandbox.active(), before, "the transcript alone changes memories");

        sandbox.chat("shop", "now", 0, &[request]);
        eventually(request, || sandbox.active().len() == before.len() - meant.len());
    }
    assert!(prompt(&sandbox, "/forget the moon").contains("retires none"));
    sandbox.run(&["edit", sandbox.memory("Nomad")["id"].as_str().unwrap(), "--state", "active"]);
    assert_eq!(sandbox.active(), ["We deploy with Nomad."]);
}

#[test]
fn remember_and_recall_say_what_is_so() {
    let sandbox = shop();
    assert!(prompt(&sandbox, "/remember use pnpm").contains("only after `memtail start`"));
    sandbox.chat("shop", "earlier", 3, &["Why did the zeppelin test hang?"]);
    let _daemon = sandbox.daemon(&[]);
    eventually("the turn is read", || sandbox.status()["turns"] == 1);

    let expanded = "/remember use pnpm\n\n[memtail]\nInstructions.\n[/memtail]\n";
    for event in [json!({"prompt": expanded}), json!({"prompt": "$remember use pnpm", "turn_id": "1"})] {
        assert!(told(&sandbox, event).to_lowercase().contains("no tool has to save it: “use pnpm"));
    }
    let secret = format!("/remember the token is ghp_{}", "aB3dE6gH9".repeat(4));
    assert!(prompt(&sandbox, &secret).contains("a secret") && !prompt(&sandbox, &secret).contains("ghp_"));
    assert!(prompt(&sandbox, "/remember").contains("Nothing was changed"));
    assert!(prompt(&sandbox, "/recall database port").contains(DATABASE));
    assert!(prompt(&sandbox, "/recall zeppelin").contains("zeppelin test hang"));
    assert!(prompt(&sandbox, ASKING).contains(DATABASE), "the opening block has waited");
    sandbox.run(&["pause"]);
    assert!(prompt(&sandbox, "/remember use pnpm").contains("paused"));
}

#[test]
fn a_prompt_is_read_as_its_transcript_will_be() {
    let sandbox = shop();
    let recall = "staging database";
    for (session, prompt) in [
        ("ide", format!("<ide_opened_file>The user opened cart.ts.</ide_opened_file>\n/recall {recall}")),
        ("wrapper", format!("<host-instructions>\nBe brief.\n</host-instructions>\n/recall {recall}")),
    ] {
        assert!(told(&sandbox, json!({"session_id": session, "prompt": prompt})).contains("6543. [id"), "{prompt}");
    }
    let app = format!(
        "# Files mentioned by the user:\n## a.md\n## My request for Codex:\nx\n## My request:\n$recall {recall}"
    );
    assert!(told(&sandbox, json!({"turn_id": "1", "prompt": app})).contains("6543. [id"));
    assert_eq!(prompt(&sandbox, &format!("<task-notification>{ASKING}</task-notification>")), "");
    assert!(prompt(&sandbox, ASKING).contains(DATABASE));
}

#[test]
fn each_client_gets_its_answer_in_its_own_form() {
    let (sandbox, answer) = (shop(), |output: String| serde_json::from_str::<Value>(&output).unwrap());
    let folder = sandbox.project("shop");
    let hook = |client: &str, event: Value| {
        sandbox.run_with_input(&["hook", "--deadline=60000", "--client", client], event.to_string())
    };
    let asked = |session| json!({"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": folder, "prompt": ASKING});
    assert!(answer(hook("copilot", asked("1")))["additionalContext"].as_str().unwrap().contains(DATABASE));
    assert!(hook("pi", asked("2")).starts_with("[memtail]"));

    // Cursor runs other clients' hooks too, and only the first of them answers.
    let cursor = json!({"hook_event_name": "beforeSubmitPrompt", "conversation_id": "3", "workspace_roots": [folder], "prompt": ASKING});
    assert!(answer(hook("claude-code", cursor.clone()))["additional_context"].as_str().unwrap().contains(DATABASE));
    assert_eq!(hook("cursor", cursor), "");
}

#[test]
fn an_event_with_no_line_end_is_answered_while_the_pipe_is_open() {
    let sandbox = shop();
    let mut command = sandbox.command(&["hook", "--deadline=60000"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let event = json!({"hook_event_name": "UserPromptSubmit", "cwd": sandbox.project("shop"), "prompt": ASKING});
    write!(input, "{event:#}").unwrap();
    assert!(String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap().contains("6543"));
}
