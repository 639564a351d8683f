//! Each format gives its typed turns and nothing else, however its file was saved, and no input breaks a parser.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use memtail::internals::{FORMATS, Format, Layout, ParserState, Splitter, Transcript};
use serde_json::{Value, json};

use crate::support::{Sandbox, eventually, files_below, text_of};

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/formats").join(path)
}

/// Kilo's is OpenCode's, and Codex's titles are no turns.
fn with_fixtures() -> impl Iterator<Item = &'static Format> {
    FORMATS.iter().copied().filter(|format| !matches!(format.name, "kilo" | "codex-titles"))
}

/// The files of a format's fixture that hold chats.
fn transcripts(format: &Format) -> Vec<PathBuf> {
    let is_export = |file: &Path| file.parent().unwrap().ends_with("exports");
    let is_chat = |file: &PathBuf| is_export(file) || (format.database.is_none() && (format.is_transcript)(file));
    files_below(&fixture(format.name)).into_iter().filter(is_chat).collect()
}

/// A home folder with a format's fixture in it, each file changed by `save`.
fn home_with(format: &str, save: impl Fn(String) -> Vec<u8>) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.home.join("exports")).unwrap();
    let chats = transcripts(Format::named(format).unwrap());
    for file in files_below(&fixture(format)) {
        let text = fs::read_to_string(&file).unwrap();
        let bytes = if chats.contains(&file) { save(text) } else { text.into_bytes() };
        sandbox.write(file.strip_prefix(fixture(format)).unwrap(), bytes);
    }
    sandbox
}

/// The turns in the form of `expected.txt`.
fn captured(sandbox: &Sandbox) -> String {
    sandbox.run(&["run", "--once", "--until", "capture", "--watch", "exports"]);
    let mut turns = sandbox.turns();
    turns.sort_by_key(|turn| turn["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    let mut listing = String::new();
    for conversation in turns.chunk_by(|a, b| a["session"] == b["session"]) {
        listing += &format!("# {}\n", conversation[0]["project"].as_str().unwrap());
        for turn in conversation {
            let (role, manner) = (turn["role"].as_str().unwrap(), turn["manner"].as_str().unwrap());
            let manner = if role == "user" && manner != "typed" { format!(" ({manner})") } else { String::new() };
            listing += &format!("{role}{manner}: {}\n", text_of(turn).replace('\n', "\\n"));
        }
    }
    listing.replace(sandbox.home.to_str().unwrap(), "~")
}

fn every_fixture_reads_as_expected(save: fn(String) -> Vec<u8>) {
    for format in with_fixtures() {
        let sandbox = home_with(format.name, save);
        let expected = fs::read_to_string(sandbox.home.join("expected.txt")).unwrap();
        assert_eq!(captured(&sandbox), expected, "{}", format.name);
        assert_eq!(sandbox.status()["sources"]["troubles"], json!([]), "{}", format.name);
    }
}

#[test]
fn each_format_gives_its_typed_turns_and_nothing_else() {
    every_fixture_reads_as_expected(String::into_bytes);
}

#[test]
fn a_purge_leaves_no_turn_and_no_title_of_any_format() {
    for format in with_fixtures() {
        let sandbox = home_with(format.name, String::into_bytes);
        sandbox.run(&["run", "--once", "--watch", "exports"]);
        let (turns, backups) = (sandbox.turns(), sandbox.data().join("backups"));
        for project in BTreeSet::from_iter(turns.iter().map(|turn| turn["project"].as_str().unwrap())) {
            sandbox.run(&["project", "exclude", project, "--purge"]);
        }
        let is_distinct = |text: &String| text.len() > 12;
        for text in turns.iter().map(text_of).filter(is_distinct) {
            assert!(sandbox.files_holding(&text).is_empty(), "{}: {text}", format.name);
        }
        assert!(backups.exists() && sandbox.files_holding("{\"title\":").is_empty(), "{}", format.name);
    }
}

#[test]
fn a_mark_crlf_blank_lines_and_no_last_line_break_change_nothing() {
    every_fixture_reads_as_expected(|text| format!("\u{feff}\r\n{}", text.trim_end().replace('\n', "\r\n\r\n")).into());
}

#[test]
fn carriage_returns_alone_change_nothing() {
    every_fixture_reads_as_expected(|text| text.replace('\n', "\r").into());
}

#[test]
fn the_spelling_of_a_role_changes_nothing() {
    every_fixture_reads_as_expected(|text| {
        if text.contains("\"manner\"") {
            return text.into();
        }
        let role = r#"("(?:role|type|sender|from|say)": ?")(user|human|assistant|gemini|message|user[._]message|turn.prompt)""#;
        let shout = |found: &regex::Captures| format!("{} {}.\"", &found[1], found[2].to_uppercase());
        regex::Regex::new(role).unwrap().replace_all(&text, shout).into_owned().into()
    });
}

#[test]
fn the_order_of_keys_changes_nothing() {
    fn reversed(value: Value) -> Value {
        match value {
            Value::Object(fields) => fields.into_iter().rev().map(|(key, value)| (key, reversed(value))).collect(),
            Value::Array(items) => items.into_iter().map(reversed).collect(),
            other => other,
        }
    }
    every_fixture_reads_as_expected(|text| {
        let rewritten = |json: &str| Some(reversed(serde_json::from_str(json).ok()?).to_string() + "\n");
        let by_line = || text.split_inclusive('\n').map(|line| rewritten(line).unwrap_or(line.to_owned())).collect();
        rewritten(&text).unwrap_or_else(by_line).into()
    });
}

#[test]
fn a_role_that_is_unknown_is_reported() {
    let by_role =
        ["chatgpt", "cline", "codebuddy", "cursor", "messages", "open-webui", "opencode"].map(|it| (it, "role"));
    let by_type = ["claude-code", "gemini", "qwen"].map(|it| (it, "type"));
    for (format, field) in by_role.into_iter().chain(by_type).chain([("claude-ai", "sender")]) {
        let role = regex::Regex::new(&format!(r#"("{field}": ?)"(?:user|human)""#)).unwrap();
        let sandbox = home_with(format, |text| role.replace_all(&text, "$1\"usr\"").into_owned().into());
        captured(&sandbox);
        let troubles = sandbox.status()["sources"]["troubles"].to_string();
        assert!(troubles.contains("its role is neither"), "{format}: {troubles}");
    }
}

#[test]
fn a_broken_line_in_a_log_of_changes_is_reported_unless_it_is_still_being_written() {
    for (ending, troubles) in [("\n{\"kind\":2,", 0), ("\n{\"kind\":2,\n{}\n", 1)] {
        let sandbox = home_with("vscode", String::into_bytes);
        let log = ".config/Code/User/workspaceStorage/ab12/chatSessions/1.jsonl";
        sandbox.write(log, fs::read_to_string(sandbox.home.join(log)).unwrap() + ending);
        assert_eq!(captured(&sandbox), fs::read_to_string(sandbox.home.join("expected.txt")).unwrap());
        assert_eq!(sandbox.status()["sources"]["troubled_files"], troubles);
    }
}

#[test]
fn utf_16_changes_nothing() {
    every_fixture_reads_as_expected(|text| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    });
}

#[test]
fn a_copy_of_a_transcript_is_recognised_without_its_folder_and_adds_nothing() {
    for format in with_fixtures() {
        let sandbox = home_with(format.name, String::into_bytes);
        captured(&sandbox);
        let first = &transcripts(format)[0];
        let copy = sandbox.write(Path::new("copies").join(first.file_name().unwrap()), fs::read(first).unwrap());
        let imported = sandbox.json(&["import", "--json", copy.to_str().unwrap()]);
        assert_eq!((&imported["formats"], &imported["added"]), (&json!([format.name]), &json!(0)));
    }
}

#[test]
fn a_rollout_that_codex_compresses_is_read_and_not_doubled() {
    let sandbox = home_with("codex", String::into_bytes);
    let plain = sandbox.home.join(".codex/archived_sessions/rollout-1-legacy.jsonl");
    let bytes = fs::read(&plain).unwrap();
    let mut packed = fs::File::create(plain.with_extension("jsonl.zst")).unwrap();
    for frame in bytes.chunks(700) {
        packed
            .write_all(&ruzstd::encoding::compress_to_vec(frame, ruzstd::encoding::CompressionLevel::Fastest))
            .unwrap();
    }
    fs::remove_file(&plain).unwrap();
    let count = captured(&sandbox).lines().filter(|line| !line.starts_with('#')).count();
    assert_eq!(count, 13);
    fs::write(&plain, bytes).unwrap();
    captured(&sandbox);
    assert_eq!(sandbox.turns().len(), count);
}

#[test]
fn a_cursor_conversation_finds_its_folder_and_its_time() {
    let sandbox = Sandbox::new();
    let project = sandbox.project("my-shop/web_app");
    let slug = project[1..].replace(|character: char| !character.is_ascii_alphanumeric(), "-");
    let transcript = fixture("cursor/.cursor/projects/code-gone/agent-transcripts/cursor-1/cursor-1.jsonl");
    sandbox.write(format!(".cursor/projects/{slug}/agent-transcripts/c1.jsonl"), fs::read(transcript).unwrap());
    sandbox.run(&["run", "--once", "--until", "capture"]);
    let turn = &sandbox.turns()[0];
    assert_eq!([&turn["project"], &turn["session"], &turn["time"]], [&project, "c1", "2026-03-02T16:05:00Z"]);
}

#[test]
fn a_cursor_folder_with_a_chinese_name_is_never_taken_for_the_one_above_it() {
    let project_of = |others: &[&str], note: Option<&str>, ending: &str| {
        let sandbox = Sandbox::new();
        let shop = sandbox.project("项目/商城");
        others.iter().for_each(|other| drop(sandbox.project(other)));
        let slug =
            sandbox.project("")[1..].trim_end_matches('/').replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        let prompt = json!({"role": "user", "message": {"content": [{"type": "text", "text": "Hello."}]}});
        sandbox.write(format!(".cursor/projects/{slug}{ending}/agent-transcripts/c1.jsonl"), prompt.to_string());
        if let Some(note) = note {
            sandbox
                .write(format!(".cursor/projects/{slug}{ending}/{note}"), json!({"workspacePath": shop}).to_string());
        }
        sandbox.run(&["run", "--once", "--until", "capture"]);
        sandbox.turns()[0]["project"].as_str().unwrap().replace(&shop, "shop")
    };
    assert_eq!(project_of(&["项目/博客"], Some(".workspace-trusted"), ""), "shop");
    assert_eq!(project_of(&[], None, ""), "shop");
    assert_eq!(project_of(&["项目/个人博客"], None, "------"), "shop");
    assert!(project_of(&["项目/博客"], None, "").starts_with("chat:cursor/"));
}

#[test]
fn a_database_is_followed_through_its_log_and_left_as_it_is() {
    for client in ["opencode", "kilo"] {
        let sandbox = Sandbox::new();
        let path = sandbox.write(format!(".local/share/{client}/{client}.db"), "");
        let sql = rusqlite::Connection::open(&path).unwrap();
        sql.execute_batch(
            "PRAGMA journal_mode = WAL;
             CREATE TABLE account (token TEXT); INSERT INTO account VALUES ('zq-login');
             CREATE TABLE session (id, parent_id, directory, title, revert, permission, time_updated);
             CREATE TABLE message (id, session_id, time_created, time_updated, data);
             CREATE TABLE part (id, message_id, data);
             INSERT INTO session VALUES ('s', NULL, '/code/bot', 'Ports', NULL, NULL, 0);",
        )
        .unwrap();
        let mut time = jiff::Timestamp::now().as_millisecond() - 60_000;
        let mut change = |statements: &str| {
            time += 1000;
            let statements = format!("BEGIN; {statements}; UPDATE session SET time_updated = NOW; COMMIT");
            sql.execute_batch(&statements.replace("NOW", &time.to_string())).unwrap();
        };
        let prompt = |id: &str, port: &str| {
            format!(
                r#"INSERT INTO message VALUES ('{id}', 's', NOW, NOW, '{{"role":"user","time":{{"created":NOW}}}}');
                   INSERT INTO part VALUES ('{id}', '{id}', '{{"type":"text","text":"The admin panel runs on port {port}"}}')"#
            )
        };
        let until_kept =
            |port: &str| eventually(port, || sandbox.active() == [format!("The admin panel runs on port {port}")]);
        let daemon = sandbox.daemon(&[]);
        change(&prompt("a", "7001"));
        until_kept("7001");
        change(&prompt("b", "7002 now"));
        until_kept("7002 now");
        change(r#"UPDATE session SET revert = '{"messageID":"b"}'"#);
        until_kept("7001");
        change("UPDATE session SET revert = NULL");
        until_kept("7002 now");
        daemon.stop();

        drop(sql);
        let before = fs::read(&path).unwrap();
        sandbox.catch_up();
        let imported = sandbox.json(&["import", "--json", path.to_str().unwrap()]);
        assert_eq!((&imported["formats"], &imported["added"], sandbox.turns().len()), (&json!([client]), &json!(0), 2));
        assert_eq!((files_below(path.parent().unwrap()), fs::read(&path).unwrap()), (vec![path], before));
        assert!(sandbox.files_holding("zq-login").is_empty());
    }
}

#[test]
fn codex_keeps_its_titles_in_an_index() {
    let sandbox = home_with("codex", String::into_bytes);
    captured(&sandbox);
    sandbox.write(".codex/session_index.jsonl", "{\"id\":\"codex-5\",\"thread_name\":\"Quokka errors\"}\n");
    sandbox.catch_up();
    assert!(!sandbox.files_holding("Quokka").is_empty());
}

#[test]
fn a_second_hand_copy_adds_nothing_to_a_conversation_that_is_known() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "story-1", 400, &["Icons are always SVG."]);
    sandbox.catch_up();
    fs::remove_dir_all(sandbox.home.join(".claude")).unwrap();
    let listed = json!({"display": "Icons are always SVG.", "timestamp": 1_700_000_000_000_u64, "project": "/code/shop", "sessionId": "story-1"});
    sandbox.write(".claude/history.jsonl", format!("{listed}\n"));
    sandbox.catch_up();
    assert!(sandbox.run(&["import", fixture("specstory/exports").to_str().unwrap()]).contains("0 new turns"));
    assert_eq!((sandbox.turns().len(), &sandbox.turns()[0]["manner"]), (1, &json!("typed")));
}

/// Damages the bytes, or puts a value of another type somewhere in a record that stays valid.
fn mutated(original: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    fn replace_a_value(value: &mut Value, random: &mut fastrand::Rng) {
        let children: Vec<&mut Value> = match value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(fields) => fields.values_mut().collect(),
            _ => Vec::new(),
        };
        if let Some(child) = random.choice(children).filter(|_| random.u8(..8) > 0) {
            return replace_a_value(child, random);
        }
        let odd = json!([
            null,
            [],
            {},
            "",
            "é<",
            -1,
            1e300,
            true,
            [[{}]],
            "9999-12-31T23:59:59Z",
            "n1",
            "<timestamp>a, b (UTC-128:255)</timestamp>"
        ]);
        *value = random.choice(odd.as_array().unwrap()).unwrap().clone();
    }
    if random.bool() {
        let records = serde_json::Deserializer::from_slice(original).into_iter::<Value>().flatten();
        let change = |mut record| {
            replace_a_value(&mut record, random);
            format!("{record}\n").into_bytes()
        };
        return records.flat_map(change).collect();
    }
    let pieces: [&[u8]; 10] = [b"", b"\"", b"\\", b"{", b"}", b"[", b"]", b"\n\0", b"\\ud83d", b"\xe4"];
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..6) {
        let start = random.usize(..=bytes.len());
        let end = (start + random.usize(..3) * random.usize(..40)).min(bytes.len());
        bytes.splice(start..end, random.choice(pieces).unwrap().iter().copied());
    }
    bytes
}

#[test]
fn mutated_files_are_read_to_their_end_and_give_sound_turns() {
    let mut random = fastrand::Rng::with_seed(1);
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap());
    for format in with_fixtures() {
        let mut turns = 0;
        for file in &transcripts(format) {
            let original = fs::read(file).unwrap();
            for _ in 0..rounds {
                let bytes = mutated(&original, &mut random);
                let layout = Layout::of(&bytes, "").filter(|_| random.bool()).unwrap_or(Layout::Document);
                let known = [None, Some(format), random.choice(FORMATS).copied()][random.usize(..3)];
                let (mut pieces, mut transcript) =
                    (Splitter::new(&bytes[..], layout), Transcript::new(file, known, ParserState::default()));
                if let Layout::Text(name) = layout {
                    transcript.read_text(Format::named(name).unwrap(), &mut pieces).unwrap();
                }
                while let Some(piece) = pieces.next_piece().unwrap() {
                    transcript.read(piece);
                }
                assert_eq!(pieces.offset, bytes.len() as u64);
                for message in transcript.messages.iter().filter(|_| format.name != "memtail") {
                    assert!(
                        ![&message.text, &message.name, &message.session, &message.place.name]
                            .iter()
                            .any(|field| field.is_empty())
                    );
                }
                turns += transcript.messages.len();
            }
        }
        assert!(turns > 0, "{} never got as far as a turn", format.name);
    }
}
