//! Exported histories.

use std::fs;
use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::capture::texts;
use crate::formats::fixture;
use crate::support::Sandbox;

fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

fn added(sandbox: &Sandbox, name: &str, contents: impl AsRef<[u8]>) -> u64 {
    sandbox.write(name, contents);
    let imported = sandbox.json(&["import", "--json", name]);
    assert_eq!(imported["troubles"], json!([]), "{name}");
    imported["added"].as_u64().unwrap()
}

#[test]
fn a_newer_export_adds_only_what_is_new_however_it_is_packed() {
    let sandbox = Sandbox::new();
    let chatgpt = fs::read_to_string(fixture("chatgpt/exports/conversations.json")).unwrap();
    let older = chatgpt.replace(r#""current_node": "n5""#, r#""current_node": "n4""#);
    let beside =
        [("user.json", &br#"{"email":"a@example.com"}"#[..]), ("chat.html", b"<html>"), ("__MACOSX/._a.json", b"\0")];
    assert_eq!(
        added(&sandbox, "older.zip", zipped(&[&[("conversations-000.json", older.as_bytes())], &beside[..]].concat())),
        3
    );
    assert_eq!(added(&sandbox, "wrapped.json", format!(r#"{{"a": [1], "conversations": {chatgpt}, "b": ["]"]}}"#)), 1);
    assert_eq!(added(&sandbox, "packed.json.gz", gzipped(chatgpt.as_bytes())), 0);
    assert_eq!(added(&sandbox, "line.json", format!("{{\"conversations\":{}}}\n", chatgpt.replace('\n', ""))), 0);

    let (first, second) = (r#"{"role":"user","content":"hi"}"#, r#"{"role":"user","content":"bye"}"#);
    assert_eq!(added(&sandbox, "monday.jsonl", first), 1);
    assert_eq!(added(&sandbox, "tuesday.json", format!("[[{first}, {second}], [{first}]]")), 1);
    assert_eq!(added(&sandbox, "ours.jsonl", sandbox.run(&["export", "--turns"])), 0);
}

#[test]
fn turns_without_times_keep_their_order_and_take_the_given_project_and_role() {
    let sandbox = Sandbox::new();
    let project = sandbox.project("shop");
    sandbox.write("chat.jsonl", "{\"role\":\"user\",\"content\":\"ok\"}\n".repeat(3));
    assert!(sandbox.run(&["import", "chat.jsonl", "--project", &project, "--role", "ops"]).contains("3 new turns"));
    let turns = sandbox.turns();
    assert!(turns.iter().all(|turn| turn["project"] == project && turn["work_role"] == "ops"));
    let times = turns.iter().map(|turn| turn["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    assert!(times.is_sorted_by(|a, b| a < b));
}

#[test]
fn a_file_that_is_no_chat_history_gets_its_cause() {
    let sandbox = Sandbox::new();
    let zip = zipped(&[("a.json", br#"[{"role":"user","content":"hi"}]"#)]);
    let patched = |field: usize| {
        let (mut zip, directory) = (zip.clone(), zip.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap());
        zip[directory + field + 3] ^= 0x7f;
        zip
    };
    for (name, contents, cause) in [
        ("notes.txt", b"User: hi".to_vec(), "it is not JSON"),
        ("package.json", br#"{"name": "shop"}"#.to_vec(), "no message with a role and content"),
        ("empty.jsonl", Vec::new(), "is empty"),
        ("gbk.jsonl", b"{\"role\":\"user\",\"content\":\"\xc4\xe3\"}\n".to_vec(), "not UTF-8"),
        ("comma.json", br#"{"messages": [{"role": "user", "content": "hi"},]}"#.to_vec(), "a comma stands before"),
        ("gbk.md", b"# aider chat started at 2026-03-02 10:00:00\n#### \xc4\xe3\n".to_vec(), "not UTF-8"),
        ("cut.json", br#"[{"role":"user","con"#.to_vec(), "ends in the middle"),
        ("deep.json", [&b"{\"a\":"[..], &[b'['; 100_000], &[b']'; 100_000], b"}"].concat(), "no message"),
        ("photos.zip", zipped(&[("a.png", b"")]), "holds no JSON file"),
        ("nested.zip", zipped(&[("a.zip", &zip)]), "more zip files"),
        ("cut.zip", zip[..60].to_vec(), "not fully downloaded"),
        ("checksum.zip", patched(16), "the archive is damaged"),
        ("bomb.zip", patched(24), "unpacks to more than 256 MiB"),
    ] {
        sandbox.write(name, contents);
        let complaint = sandbox.fail(&["import", name]);
        assert!(complaint.contains(name) && complaint.contains(cause), "{complaint}");
    }
    assert!(sandbox.fail(&["import", "missing.json"]).contains("No such file"));
}

#[test]
fn what_can_be_read_is_kept_and_the_rest_is_named() {
    let sandbox = Sandbox::new();
    let lines = [
        r#"{"role":"user","content":"one","time":"01/02/2027"}"#,
        r#"{"role":"Ann","content":"who?"}"#,
        r#"{"role":"assistant","content":"two"}"#,
        r#"{"role":"user","cont"#,
    ];
    sandbox.write("chat.jsonl", lines.join("\n"));
    let report = sandbox.json(&["import", "--json", "chat.jsonl"])["troubles"][0].to_string();
    for cause in ["3 broken lines", "at byte 0: kept, but its time is ambiguous", "at byte 52: its role", "not a JSON"]
    {
        assert!(report.contains(cause), "{report}");
    }
    assert!(sandbox.run(&["import", "chat.jsonl"]).contains("3 lines are broken, so turns may be missing."));
    sandbox.write("pasted.json", "```json\n[{\"role\": \"User:\", \"content\": \"three\"}]\n```\n");
    sandbox.run(&["import", "pasted.json"]);
    assert_eq!(texts(&sandbox), ["one", "two", "three"]);
}

#[test]
fn an_import_that_yields_nothing_or_only_one_side_fails() {
    let sandbox = Sandbox::new();
    let unknown = json!([{"id": "c", "mapping": {"1": {"message": {"speaker": "person", "body": "Hello"}}}}]);
    let named = json!({"messages": [{"sender": "User", "text": "Hello"}, {"sender": "Some model", "text": "Hi"}]});
    for (contents, cause) in [
        (unknown, "no message was found"),
        (named, "none of the assistant's messages could be read"),
        (json!({"messages": [{"text": "Hello"}, {"role": "bot", "text": "Hi"}]}), "none of the user's messages"),
        (json!([{"role": "user", "content": "<private>Hello</private>"}]), "private, paused"),
    ] {
        sandbox.write("chat.json", contents.to_string());
        let output = sandbox.command(&["import", "chat.json"]).output().unwrap();
        let complaint = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && complaint.contains(cause), "{complaint}");
    }
}

#[test]
fn conversations_that_only_open_alike_each_keep_their_turns() {
    let sandbox = Sandbox::new();
    let chat = |texts: &[&str]| {
        let said =
            texts.iter().zip(["human", "gpt"].iter().cycle()).map(|(text, from)| json!({"from": from, "value": text}));
        json!({"conversations": said.collect::<Vec<_>>()})
    };
    let opening = "Can you convert a price for me, please?";
    let (euros, yen) = (chat(&[opening, "Which?", "Euros."]), chat(&[opening, "Which?", "Yen."]));
    assert_eq!(added(&sandbox, "one.json", json!([euros]).to_string()), 3);
    assert_eq!(added(&sandbox, "two.json", json!([euros, yen]).to_string()), 3);
    let longer = chat(&[opening, "Which?", "Yen.", "160."]);
    assert_eq!(added(&sandbox, "grown.json", json!([euros, yen, longer]).to_string()), 1);
    let turns = sandbox.turns();
    assert_eq!(turns.chunk_by(|a, b| a["session"] == b["session"]).map(<[_]>::len).collect::<Vec<_>>(), [3, 4]);
}

#[test]
fn a_newer_export_withdraws_what_was_edited_away_and_an_older_one_does_not_bring_it_back() {
    let sandbox = Sandbox::new();
    let message = |id: u32, parent: u32, sender: &str, text: &str| {
        json!({
            "uuid": format!("{id:016}"), "parent_message_uuid": format!("{parent:016}"), "sender": sender, "text": text,
            "created_at": format!("2026-03-02T10:0{id}:00Z"),
        })
    };
    let messages = [
        message(1, 0, "human", "I am allergic to walnuts."),
        message(2, 1, "assistant", "Noted."),
        message(3, 0, "human", "Is a walnut a nut?"),
        message(4, 3, "assistant", "A seed."),
    ];
    let export = |count: usize| json!([{"uuid": "c", "chat_messages": messages[..count]}]).to_string();
    assert_eq!((added(&sandbox, "older.json", export(2)), sandbox.active().len()), (2, 1));
    assert_eq!((added(&sandbox, "newer.json", export(4)), sandbox.active().len()), (2, 0));
    assert_eq!((added(&sandbox, "older.json", export(2)), sandbox.active().len()), (0, 0));
}

#[test]
fn names_and_link_titles_stay_in_a_chatgpt_reply() {
    let sandbox = Sandbox::new();
    let reply = "Ask \u{e200}entity\u{e202}[\"people\",\"Ada\",0]\u{e201} on \u{e200}url\u{e202}the forum\u{e202}x\u{e201}.\u{e200}cite\u{e202}turn0\u{e201}";
    let node = |parent, role, text| json!({"parent": parent, "message": {"author": {"role": role}, "content": {"content_type": "text", "parts": [text]}}});
    added(
        &sandbox,
        "c.json",
        json!([{"id": "c", "mapping": {"1": node("0", "user", "Who?"), "2": node("1", "assistant", reply)}}])
            .to_string(),
    );
    assert_eq!(texts(&sandbox), ["Who?", "Ask Ada on the forum."]);
}
