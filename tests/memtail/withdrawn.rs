//! Only what the person said counts: not what they took back, what a client copied, or what a program wrote.

use std::fs::OpenOptions;
use std::io::Write;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Sandbox, text_of};

const OLD: &str = "The admin panel runs on port 7001";
const NEW: &str = "The admin panel runs on port 7002 now";

/// A moment of the day before yesterday, so that turns get sealed.
fn at(second: i64) -> Timestamp {
    let day = 24 * 3600;
    Timestamp::from_second((Timestamp::now().as_second() / day - 2) * day).unwrap() + SignedDuration::from_secs(second)
}

fn append(sandbox: &Sandbox, file: &str, records: &[Value]) -> u64 {
    let path = sandbox.home.join(file);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = OpenOptions::new().create(true).append(true).open(path).unwrap();
    records.iter().for_each(|record| writeln!(file, "{record}").unwrap());
    file.metadata().unwrap().len()
}

/// A prompt at this second, with `id`, and the reply `id` + 1.
fn claude(sandbox: &Sandbox, entry: &str, parent: Option<i64>, id: i64, prompt: &str) -> [Value; 2] {
    let uuid = |id: i64| format!("{entry}-record-{id:016}");
    let record = |role: &str, parent: Option<i64>, id: i64, text: &str| {
        json!({
            "type": role, "uuid": uuid(id), "parentUuid": parent.map(uuid), "sessionId": entry, "entrypoint": entry,
            "cwd": sandbox.project("shop"), "timestamp": at(id), "message": {"role": role, "content": text},
        })
    };
    [record("user", parent, id, prompt), record("assistant", Some(id), id + 1, &format!("Reply {id}."))]
}

fn codex_header(sandbox: &Sandbox, second: i64, base: Value) -> Value {
    let header = json!({"id": "t1", "cwd": sandbox.project("shop"), "source": "cli", "history_base": base});
    json!({"timestamp": at(second), "type": "session_meta", "payload": header})
}

fn codex(turn: &str, second: i64, prompt: &str) -> [Value; 3] {
    [
        json!({"type": "task_started", "turn_id": turn}),
        json!({"type": "user_message", "message": prompt}),
        json!({"type": "agent_message", "message": format!("Reply {second}.")}),
    ]
    .map(|event| json!({"timestamp": at(second), "type": "event_msg", "payload": event}))
}

fn gemini(id: &str, second: i64, prompt: &str) -> [Value; 2] {
    [
        json!({"id": id, "timestamp": at(second), "type": "user", "content": [{"text": prompt}]}),
        json!({"id": format!("{id}-reply"), "timestamp": at(second), "type": "gemini", "content": format!("Reply {id}.")}),
    ]
}

const GEMINI: &str = ".gemini/tmp/shop/chats/session-1.jsonl";

fn gemini_chat() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".gemini/tmp/shop/.project_root", sandbox.project("shop"));
    append(&sandbox, GEMINI, &[json!({"sessionId": "g1", "projectHash": "ab"})]);
    append(&sandbox, GEMINI, &[gemini("a", 10, OLD), gemini("b", 20, NEW)].concat());
    assert_eq!(kept(&sandbox), [NEW]);
    sandbox
}

fn kept(sandbox: &Sandbox) -> Vec<String> {
    sandbox.catch_up();
    sandbox.active()
}

fn withdrawn(sandbox: &Sandbox) -> Vec<String> {
    sandbox.turns().iter().filter(|turn| turn["manner"] == "withdrawn").map(text_of).collect()
}

fn found(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let hits = sandbox.json(&[&["search", "--json", "--all-projects"], arguments].concat());
    hits.as_array().unwrap().iter().map(text_of).collect()
}

#[test]
fn a_rewound_prompt_stops_counting_whenever_it_was_read_and_after_the_database_is_lost() {
    for is_read_first in [true, false] {
        let (sandbox, file) = (Sandbox::new(), ".claude/projects/shop/cli.jsonl");
        append(
            &sandbox,
            file,
            &[claude(&sandbox, "cli", None, 10, OLD), claude(&sandbox, "cli", Some(11), 20, NEW)].concat(),
        );
        if is_read_first {
            assert_eq!(kept(&sandbox), [NEW]);
        }
        append(&sandbox, file, &claude(&sandbox, "cli", Some(11), 30, "Add a login page."));
        assert_eq!(kept(&sandbox), [OLD]);
        assert_eq!(withdrawn(&sandbox), [NEW, "Reply 20."]);
        assert!(!found(&sandbox, &["7002"]).contains(&NEW.to_owned()));
        assert_eq!(found(&sandbox, &["--all", "7002"])[0], NEW);
        assert!(
            !sandbox
                .run(&["context", "--project", &sandbox.project("shop"), "where did we leave off?"])
                .contains("7002")
        );

        sandbox.rename_transcripts();
        assert_eq!(kept(&sandbox), [OLD]);
        std::fs::remove_dir_all(sandbox.home.join(".claude")).unwrap();
        sandbox.delete_database();
        assert_eq!(kept(&sandbox), [OLD]);
    }
}

#[test]
fn codex_rolls_back_in_place_or_reverts_in_a_new_file() {
    for is_paginated in [false, true] {
        let (sandbox, file) = (Sandbox::new(), ".codex/sessions/1/rollout-a-t1.jsonl");
        append(&sandbox, file, &[codex_header(&sandbox, 0, Value::Null)]);
        let cut = append(&sandbox, file, &codex("one", 10, OLD));
        append(&sandbox, file, &codex("two", 20, NEW));
        assert_eq!(kept(&sandbox), [NEW]);
        let (file, mark) = if is_paginated {
            let base = json!({"thread_id": "t1", "end_byte_offset": cut});
            (".codex/sessions/2/rollout-b-t1_r2.jsonl", codex_header(&sandbox, 30, base))
        } else {
            let event = json!({"type": "thread_rolled_back", "num_turns": 1});
            (file, json!({"timestamp": at(30), "type": "event_msg", "payload": event}))
        };
        append(&sandbox, file, &[mark]);
        append(&sandbox, file, &codex("three", 40, "Add a login page."));
        assert_eq!(kept(&sandbox), [OLD]);
        assert_eq!(withdrawn(&sandbox), [NEW, "Reply 20."]);
    }
}

#[test]
fn what_codex_imports_is_not_said_again_but_what_follows_it_counts() {
    let (sandbox, file) = (Sandbox::new(), ".codex/sessions/1/rollout-a-t1.jsonl");
    append(&sandbox, file, &[codex_header(&sandbox, 0, Value::Null)]);
    append(&sandbox, file, &[codex("external-import-turn-1", 10, OLD), codex("one", 20, "Add a login page.")].concat());
    sandbox.catch_up();
    assert_eq!(sandbox.said(), ["Add a login page.", "Reply 20."]);
}

#[test]
fn a_prompt_that_is_rewound_and_sent_again_counts_again() {
    let sandbox = gemini_chat();
    append(&sandbox, GEMINI, &[json!({"$rewindTo": "b"})]);
    assert_eq!(kept(&sandbox), [OLD]);
    append(&sandbox, GEMINI, &gemini("c", 30, NEW));
    assert_eq!(kept(&sandbox), [NEW]);
    append(&sandbox, GEMINI, &[json!({"$rewindTo": "c"})]);
    assert_eq!(kept(&sandbox), [OLD]);
}

#[test]
fn what_gemini_records_again_after_compressing_is_not_news() {
    let sandbox = gemini_chat();
    let summary =
        json!({"id": "s", "timestamp": at(30), "type": "user", "content": "<state_snapshot>…</state_snapshot>"});
    append(&sandbox, GEMINI, &[summary]);
    append(
        &sandbox,
        GEMINI,
        &[gemini("c", 30, "I am a senior auditor. Audit the cart."), gemini("d", 30, OLD)].concat(),
    );
    append(&sandbox, GEMINI, &[json!({"$patch": {"removeIds": ["a", "b"]}})]);
    append(&sandbox, GEMINI, &gemini("e", 30, "Add a login page."));
    assert_eq!(kept(&sandbox), [NEW]);
    assert_eq!(sandbox.said()[4..], ["Add a login page.", "Reply e."]);
    assert_eq!(withdrawn(&sandbox), [""; 0]);
}

#[test]
fn a_script_is_only_archived_and_a_person_behind_a_wrapper_is_heard() {
    let sandbox = Sandbox::new();
    let wrapped =
        format!("<host_instructions>\nAlways keep drafts in the outbox folder.\n</host_instructions>\n\n{OLD}");
    let script =
        "You are an indexer. We always answer in Latin. Name the topic of the chat below.\nUser: zebra stripes";
    append(&sandbox, ".claude/projects/shop/1.jsonl", &claude(&sandbox, "sdk-ts", None, 10, &wrapped));
    append(&sandbox, ".claude/projects/shop/2.jsonl", &claude(&sandbox, "sdk-py", None, 20, script));
    assert_eq!(kept(&sandbox), [OLD]);
    assert_eq!(sandbox.files_holding("outbox"), Vec::<std::path::PathBuf>::new());
    let handoff = sandbox.run(&["context", "--project", &sandbox.project("shop"), "where did we leave off?"]);
    assert!(handoff.contains("7001") && !handoff.contains("indexer") && !handoff.contains("Reply 20"), "{handoff}");
    assert_eq!(found(&sandbox, &["zebra"]), [""; 0]);
    assert_eq!(found(&sandbox, &["--all", "zebra"])[0], script);
    assert!(sandbox.status()["pending"].as_object().unwrap().iter().all(|(task, left)| task == "embed" || left == 0));
}

#[test]
fn a_file_that_its_client_cuts_or_rewrites_withdraws_what_is_gone() {
    let event = |kind: &str, second: i64, data: Value| json!({"type": kind, "id": format!("{second:016}"), "timestamp": at(second), "data": data});
    let copilot = |second, text: &str| event("user.message", second, json!({"content": text}));
    let rewind = event("session.info", 30, json!({"infoType": "rewind"}));
    let cursor = |text: &str| json!({"role": "user", "message": {"content": [{"type": "text", "text": format!("<user_query>{text}</user_query>")}]}});
    let start = event("session.start", 0, json!({"sessionId": "c1", "context": {"cwd": "/code/shop"}}));
    for (file, before, after) in [
        (
            ".copilot/session-state/c1/events.jsonl",
            vec![start.clone(), copilot(10, OLD), copilot(20, NEW)],
            vec![start, copilot(10, OLD), rewind],
        ),
        (
            ".cursor/projects/shop/agent-transcripts/c1.jsonl",
            vec![cursor(OLD), cursor(NEW)],
            vec![cursor(OLD), cursor("Add a login page.")],
        ),
    ] {
        let sandbox = Sandbox::new();
        append(&sandbox, file, &before);
        assert_eq!(kept(&sandbox), [NEW]);
        sandbox.write(file, "");
        append(&sandbox, file, &after);
        assert_eq!(kept(&sandbox), [OLD], "{file}");
    }
}
