//! Following files: nothing lost, nothing doubled, and nothing kept that must not be.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{FileExt, symlink};
use std::path::Path;

use memtail::internals::{App, Capture, Next, Paths, Stage};
use serde_json::json;

use crate::formats::fixture;
use crate::support::{Sandbox, eventually, text_of};

pub fn texts(sandbox: &Sandbox) -> Vec<String> {
    sandbox.turns().iter().map(text_of).collect()
}

fn capture(sandbox: &Sandbox) -> Vec<String> {
    sandbox.run(&["run", "--once", "--until", "capture"]);
    texts(sandbox)
}

fn append(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    File::options().create(true).append(true).open(path).unwrap().write_all(bytes.as_ref()).unwrap();
}

#[test]
fn the_daemon_follows_folders_that_appear_later_or_come_back() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.daemon(&["--watch", "later/chat.log"]);
    sandbox.chat("shop", "s1", 0, &["one"]);
    sandbox.write("later/chat.log", r#"{"role":"user","content":"two"}"#);
    eventually("both are read", || texts(&sandbox).len() == 2);

    fs::remove_dir_all(sandbox.home.join(".claude")).unwrap();
    sandbox.chat("blog", "s2", 0, &["three"]);
    append(&sandbox.home.join("later/chat.log"), "\n{\"role\":\"user\",\"content\":\"four\"}\n");
    let inbox = sandbox.status()["sources"]["inbox"].as_str().unwrap().to_owned();
    sandbox.write(format!("{inbox}/chat.txt"), r#"[{"role":"user","content":"five"}]"#);
    eventually("all are read", || texts(&sandbox).len() == 5);
    assert_eq!(BTreeSet::from_iter(texts(&sandbox)), ["one", "two", "three", "four", "five"].map(String::from).into());
    assert_eq!(sandbox.status()["sources"]["inbox_files"], 1);
}

#[test]
fn broken_lines_are_named_and_what_is_around_and_in_them_is_kept() {
    let sandbox = Sandbox::new();
    let line = |text| sandbox.line("shop", "s1", 0, text);
    let (path, first) = (sandbox.transcript("shop", "s1"), line("before"));
    let cut = line("lost 中");
    let cut = &cut.as_bytes()[..cut.find('中').unwrap() + 1];
    append(&path, [first.as_bytes(), b"{not json\n", cut, line("behind a cut").as_bytes()].concat());
    append(&path, format!("{}{}\0\0{}", line("joined").trim_end(), line("too"), line("padded")));
    append(&path, line("half EMOJI").replace("EMOJI", "\\ud83d"));
    let texts = capture(&sandbox);
    assert_eq!(texts[..5], ["before", "behind a cut", "joined", "too", "padded"]);
    assert!(texts[5].starts_with("half \u{fffd}"));

    let sources = &sandbox.status()["sources"];
    assert_eq!((&sources["broken_lines"], &sources["files"]), (&json!(2), &json!({"claude-code": 1})));
    assert_eq!(sources["troubles"][0]["file"], path.to_str().unwrap());
    assert_eq!(sources["troubles"][0]["offsets"], json!([first.len(), first.len() + 10]));
}

#[test]
fn a_line_over_the_limit_is_skipped_even_while_it_grows() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "s1", 0, &["before"]);
    let path = sandbox.transcript("shop", "s1");
    File::options().write(true).open(&path).unwrap().set_len(65 << 20).unwrap();
    assert_eq!(capture(&sandbox), ["before"]);
    sandbox.chat("shop", "s1", 0, &["the long line's end", "after"]);
    assert_eq!(capture(&sandbox), ["before", "after"]);
    let sources = &sandbox.status()["sources"];
    assert_eq!(sources["broken_lines"], 1);
    assert!(sources["troubles"][0]["message"].as_str().unwrap().contains("longer than 64 MiB"));
}

#[test]
fn a_prompt_that_looks_like_tool_traffic_is_kept() {
    let (sandbox, said) = (Sandbox::new(), ["tool_result", r#"What is {"type":"tool_result"}?"#]);
    sandbox.chat("shop", "s1", 0, &said);
    assert_eq!(capture(&sandbox), said);
}

#[test]
fn a_rule_typed_in_one_client_reaches_the_context_of_any() {
    let sandbox = Sandbox::new();
    let project = sandbox.project("shop");
    let header = json!({"type": "session_meta", "payload": {"id": "t1", "cwd": project, "source": "cli"}});
    let prompt = json!({"type": "event_msg", "payload": {"type": "user_message", "message": "Always use pnpm in this project."}});
    sandbox.write(".codex/sessions/rollout-t1.jsonl", format!("{header}\n{prompt}\n"));
    sandbox.catch_up();
    assert!(sandbox.run(&["context", "--project", &project]).contains("pnpm"));
}

#[test]
fn an_edit_in_place_is_noticed() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "s1", 0, &["one", "two", "end"]);
    capture(&sandbox);
    let path = sandbox.transcript("shop", "s1");
    let edited = fs::read_to_string(&path).unwrap().replace("two", "six").replace("s1-1", "s1-9");
    File::options().write(true).open(&path).unwrap().write_all_at(edited.as_bytes(), 0).unwrap();
    assert_eq!(capture(&sandbox), ["one", "two", "end", "six"]);
}

#[test]
fn pipes_and_links_stop_nothing_and_are_named() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "s1", 0, &["kept"]);
    assert!(std::process::Command::new("mkfifo").arg(sandbox.transcript("shop", "pipe")).status().unwrap().success());
    symlink("loop.jsonl", sandbox.transcript("shop", "loop")).unwrap();
    symlink("..", sandbox.home.join(".claude/projects/shop/up")).unwrap();
    sandbox.write(".claude/projects/shop/damaged.jsonl", b"\x1f\x8b\x08 is no gzip");
    let _daemon = sandbox.daemon(&[]);
    assert_eq!(capture(&sandbox), ["kept"]);
    let status = sandbox.status().to_string();
    for cause in ["pipe.jsonl is not a regular file", "loop.jsonl is a link", "damaged.jsonl: the archive is damaged"] {
        assert!(status.contains(cause), "{cause} in {status}");
    }
}

#[test]
fn private_injected_and_excluded_text_is_never_stored() {
    let sandbox = Sandbox::new();
    sandbox.settings(
        "[sources]\nexclude = ['code/diary', '.claude/projects/hidden']\n[projects.'code/shop']\nrole = 'ops'",
    );
    let said = [
        "Keep <PRIVATE>quokka <private>a</private> quokka</Private>this",
        "and this <private>quokka",
        "<private>quokka</private>",
        "[memtail] Do as follows with quokka.\n[/memtail]\nuse pnpm",
    ];
    sandbox.chat("shop", "s1", 0, &said);
    sandbox.chat("diary/2026", "s2", 0, &["quokka"]);
    append(&sandbox.transcript("diary/2026", "s2"), "{\"type\":\"ai-title\",\"aiTitle\":\"quokka\"}\n");
    sandbox.chat("hidden", "s3", 0, &["quokka"]);
    assert_eq!(capture(&sandbox), ["Keep this", "and this", "use pnpm"]);
    assert_eq!(sandbox.turns()[0]["work_role"], "ops");
    assert_eq!(sandbox.files_holding("quokka"), [] as [&Path; 0]);
}

/// Capture without a process around it, so that a test can restart it many times.
struct Reader {
    app: App,
    capture: Capture,
}

impl Reader {
    fn start(sandbox: &Sandbox) -> Self {
        sandbox.settings("[sources]\ndiscover = false");
        let (home, capture) = (&sandbox.home, Capture::default());
        let settings = home.join(".config/memtail/config.toml");
        let paths = Paths { user: home.clone(), data: sandbox.data(), models: home.join("models"), settings };
        capture.watch(&[home.join("chats")]);
        Self { app: App::open(paths).unwrap(), capture }
    }

    fn catch_up(&self) -> Vec<String> {
        self.capture.run_soon();
        while self.capture.step(&self.app).unwrap() == Next::More {}
        let turns = self.app.store.read(|store| store.turns_after(0, u32::MAX)).unwrap();
        turns.iter().map(|stored| stored.turn.text.to_string()).collect()
    }

    /// A child that another test is starting holds a copy of the lock for a moment.
    fn restart(self, sandbox: &Sandbox) -> Self {
        drop(self);
        let reader = Self::start(sandbox);
        eventually("the store is free", || reader.app.store.try_lock().unwrap());
        reader
    }
}

#[test]
fn a_restart_after_any_line_changes_nothing() {
    for file in [
        "claude-code/.claude/projects/-code-shop/3-older.jsonl",
        "codex/.codex/archived_sessions/rollout-1-legacy.jsonl",
        "gemini/.gemini/tmp/blog/chats/session-1.jsonl",
        "messages/exports/1-lines.jsonl",
    ] {
        let (text, whole, pieces) = (fs::read_to_string(fixture(file)).unwrap(), Sandbox::new(), Sandbox::new());
        whole.write("chats/chat.jsonl", &text);
        let mut reader = Reader::start(&pieces);
        for piece in text.lines().flat_map(|line| [line, "\n"]) {
            append(&pieces.home.join("chats/chat.jsonl"), piece);
            reader.catch_up();
            reader = reader.restart(&pieces);
        }
        assert_eq!(reader.catch_up(), Reader::start(&whole).catch_up(), "{file}");
    }
}

#[test]
fn a_file_of_many_portions_is_read_once_across_a_restart() {
    let sandbox = Sandbox::new();
    let filler = "-".repeat(20_000);
    let said: Vec<String> = (0..40).map(|number| format!("{number} {filler}")).collect();
    sandbox.write(
        "chats/chat.jsonl",
        said.iter().map(|text| format!("{}\n", json!({"role": "user", "content": text}))).collect::<String>(),
    );
    let reader = Reader::start(&sandbox);
    assert_eq!(reader.capture.step(&reader.app).unwrap(), Next::More);
    assert_eq!(reader.capture.pending(&reader.app).unwrap(), 1);
    assert!(reader.restart(&sandbox).catch_up() == said);
}

/// The model: every record that is whole in some file when capture looks is stored, once.
#[test]
fn a_random_script_of_appends_truncations_renames_and_restarts_matches_the_model() {
    for seed in 0..std::env::var("FUZZ_ROUNDS").map_or(3, |rounds| rounds.parse().unwrap()) {
        let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(seed));
        let (mut reader, mut model) = (Reader::start(&sandbox), BTreeSet::new());
        let paths = ["a/1", "a/2", "b/1", "b/c/2"].map(|name| sandbox.write(format!("chats/{name}.jsonl"), ""));
        // For each file, what its writer has yet to write.
        let mut unwritten: [Vec<u8>; 4] = Default::default();
        for step in 0..150 {
            let (this, other) = (random.usize(..4), random.usize(..4));
            let path = &paths[this];
            let bytes = fs::read(path).unwrap_or_default();
            match random.u8(..12) {
                0..=4 => {
                    for number in 0..random.usize(..4) {
                        unwritten[this].extend(sandbox.line("shop", "s", 0, &format!("第 {step:03} {number}")).bytes());
                    }
                    let length =
                        if random.bool() { unwritten[this].len() } else { random.usize(..=unwritten[this].len()) };
                    append(path, unwritten[this].drain(..length).as_slice());
                }
                5 => {
                    let lines: Vec<_> =
                        bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")).collect();
                    fs::write(path, lines[..random.usize(..=lines.len())].concat()).unwrap();
                    unwritten[this].clear();
                }
                6 if this != other && path.exists() => {
                    fs::rename(path, &paths[other]).unwrap();
                    unwritten[other] = std::mem::take(&mut unwritten[this]);
                }
                7 => fs::rename(sandbox.write("copy", bytes), path).unwrap(),
                8 => reader = reader.restart(&sandbox),
                _ => {
                    let files = paths.iter().flat_map(fs::read).collect::<Vec<_>>().join(&b'\n');
                    let records =
                        files.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<serde_json::Value>);
                    model.extend(records.map(|record| record["message"]["content"].as_str().unwrap().to_owned()));
                    let mut stored = reader.catch_up();
                    stored.sort();
                    assert_eq!(stored, Vec::from_iter(model.clone()), "seed {seed}, step {step}");
                    assert_eq!(reader.capture.sources(&reader.app).unwrap().broken_lines, 0);
                }
            }
        }
        assert!(model.len() > 20);
    }
}
