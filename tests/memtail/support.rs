//! A throwaway home folder, transcripts written into it, and memtail run against it.

use std::fs::{self, File, OpenOptions};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Sandbox {
    pub home: PathBuf,
    /// Added to the otherwise empty environment of each command.
    pub env: Vec<(String, String)>,
    lines_written: AtomicU32,
    _folder: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        // Not an address, so the model's download fails at once and no test reaches a network.
        let env = vec![("HF_ENDPOINT".into(), "offline".into())];
        Self { home, env, lines_written: AtomicU32::new(0), _folder: folder }
    }

    pub fn with_env(mut self, name: &str, value: impl AsRef<str>) -> Self {
        self.env.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn data(&self) -> PathBuf {
        self.home.join(".local/share/memtail")
    }

    /// A project's folder.
    pub fn project(&self, name: &str) -> String {
        let folder = self.home.join("code").join(name);
        fs::create_dir_all(&folder).unwrap();
        folder.to_str().unwrap().to_owned()
    }

    /// Writes a file below the home folder, and returns its path.
    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn settings(&self, toml: impl AsRef<[u8]>) {
        self.write(".config/memtail/config.toml", toml);
    }

    pub fn transcript(&self, project: &str, session: &str) -> PathBuf {
        self.home.join(format!(".claude/projects/{project}/{session}.jsonl"))
    }

    /// Appends to a Claude Code conversation. A text that starts with `> ` is the assistant's.
    pub fn chat(&self, project: &str, session: &str, days_ago: i64, texts: &[&str]) {
        let path = self.transcript(project, session);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let lines: String = texts.iter().map(|text| self.line(project, session, days_ago, text)).collect();
        OpenOptions::new().create(true).append(true).open(path).unwrap().write_all(lines.as_bytes()).unwrap();
    }

    /// One record of such a conversation, with its line break.
    pub fn line(&self, project: &str, session: &str, days_ago: i64, text: &str) -> String {
        let number = self.lines_written.fetch_add(1, Ordering::Relaxed);
        let time =
            Timestamp::now() - SignedDuration::from_hours(24 * days_ago) + SignedDuration::from_millis(number.into());
        let (role, content) = match text.strip_prefix("> ") {
            Some(reply) => ("assistant", json!([{"type": "text", "text": reply}])),
            None => ("user", json!(text)),
        };
        let record = json!({
            "type": role, "uuid": format!("{session}-{number}"), "sessionId": session, "cwd": self.project(project),
            "version": "2.1.200", "timestamp": time, "message": {"role": role, "content": content},
        });
        format!("{record}\n")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_memtail"));
        command.args(arguments).current_dir(&self.home).stdin(Stdio::null()).env_clear();
        command.env("HOME", &self.home).env("TZ", "UTC").env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.envs(self.env.iter().cloned());
        command
    }

    /// Runs a command that must succeed, and returns what it printed.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        succeeded(arguments, self.command(arguments).output().unwrap())
    }

    #[track_caller]
    pub fn run_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> String {
        let mut command = self.command(arguments);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A command may exit without reading its input.
        _ = child.stdin.take().unwrap().write_all(input.as_ref());
        succeeded(arguments, child.wait_with_output().unwrap())
    }

    /// Runs a command that must fail, and returns its complaint.
    #[track_caller]
    pub fn fail(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(!output.status.success(), "{arguments:?} succeeded: {}", String::from_utf8_lossy(&output.stdout));
        String::from_utf8(output.stderr).unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(arguments)).unwrap()
    }

    #[track_caller]
    pub fn catch_up(&self) {
        self.run(&["run", "--once"]);
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        let output = self.command(&["status", "--json"]).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    }

    #[track_caller]
    pub fn turns(&self) -> Vec<Value> {
        self.run(&["export", "--turns"]).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// In every state.
    #[track_caller]
    pub fn memories(&self) -> Vec<Value> {
        serde_json::from_str(&self.run(&["list", "--all", "--json"])).unwrap()
    }

    /// The one memory whose text holds these words.
    #[track_caller]
    pub fn memory(&self, words: &str) -> Value {
        let all = self.memories();
        let found: Vec<&Value> = all.iter().filter(|memory| text_of(memory).contains(words)).collect();
        assert_eq!(found.len(), 1, "memories with {words:?} among {all:#?}");
        found[0].clone()
    }

    #[track_caller]
    pub fn id(&self, words: &str) -> String {
        self.memory(words)["id"].as_str().unwrap().to_owned()
    }

    /// The texts of all turns, in the order of capture.
    #[track_caller]
    pub fn said(&self) -> Vec<String> {
        self.turns().iter().map(text_of).collect()
    }

    /// Has every transcript read again, as under a new name.
    pub fn rename_transcripts(&self) {
        for path in files_below(&self.home.join(".claude")) {
            fs::rename(&path, path.with_file_name(format!("x{}", path.file_name().unwrap().display()))).unwrap();
        }
    }

    pub fn delete_database(&self) {
        ["", "-wal", "-shm"]
            .iter()
            .for_each(|suffix| _ = fs::remove_file(self.data().join(format!("memtail.db{suffix}"))));
    }

    /// The texts of the active memories, sorted.
    #[track_caller]
    pub fn active(&self) -> Vec<String> {
        let mut texts: Vec<String> = self.json(&["list", "--json"]).as_array().unwrap().iter().map(text_of).collect();
        texts.sort();
        texts
    }

    /// The files in the data folder that hold this text in any letter case, gzip files unpacked.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let holds = |path: &PathBuf| {
            memchr::memmem::find(&unpacked(path).to_ascii_lowercase(), text.to_ascii_lowercase().as_bytes()).is_some()
        };
        files_below(&self.data()).into_iter().filter(holds).collect()
    }

    /// Starts `memtail run`, without waiting for it.
    pub fn spawn_daemon(&self, arguments: &[&str]) -> Daemon {
        let log = File::options().create(true).append(true).open(self.home.join("daemon.log")).unwrap();
        Daemon(self.command(&[&["run"], arguments].concat()).stderr(log).spawn().unwrap())
    }

    /// Starts `memtail run`, and returns once it answers.
    #[track_caller]
    pub fn daemon(&self, arguments: &[&str]) -> Daemon {
        let mut daemon = self.spawn_daemon(arguments);
        eventually("the daemon answers", || {
            assert!(daemon.0.try_wait().unwrap().is_none(), "the daemon exited: {}", self.daemon_log());
            self.status()["running"] == true
        });
        daemon
    }

    pub fn daemon_log(&self) -> String {
        fs::read_to_string(self.home.join("daemon.log")).unwrap()
    }

    pub fn connect(&self) -> UnixStream {
        UnixStream::connect(self.status()["socket"].as_str().unwrap()).unwrap()
    }

    /// Sends one line to the daemon's socket, and returns the response.
    pub fn ask(&self, line: &str) -> Value {
        let mut socket = self.connect();
        writeln!(socket, "{line}").unwrap();
        serde_json::from_str(&BufReader::new(socket).lines().next().unwrap().unwrap()).unwrap()
    }
}

impl Drop for Sandbox {
    /// A detached daemon is nobody's child, and would outlive a failed test.
    fn drop(&mut self) {
        if self.data().join("daemon.log").exists() {
            _ = self.command(&["stop"]).output();
        }
    }
}

/// Killed when dropped.
pub struct Daemon(pub Child);

impl Daemon {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    pub fn stop(mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.0.wait().unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[track_caller]
fn succeeded(arguments: &[&str], output: Output) -> String {
    assert!(output.status.success(), "{arguments:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn text_of(record: &Value) -> String {
    record["text"].as_str().unwrap().to_owned()
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

/// A file's bytes, with gzip undone. A daemon may delete the file meanwhile.
pub fn unpacked(file: &Path) -> Vec<u8> {
    let mut bytes = fs::read(file).unwrap_or_default();
    if bytes.starts_with(&[0x1f, 0x8b]) {
        let packed = std::mem::take(&mut bytes);
        _ = flate2::read::MultiGzDecoder::new(&packed[..]).read_to_end(&mut bytes);
    }
    bytes
}

/// Plays a random test with two seeds, or with those that `MEMTAIL_TEST_SEEDS=10..60` names.
pub fn play_seeds(play: fn(u64)) {
    let seeds = std::env::var("MEMTAIL_TEST_SEEDS").unwrap_or("0..2".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let fails = |&seed: &u64| std::panic::catch_unwind(|| play(seed)).is_err();
    let failures: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap()).filter(fails).collect();
    assert_eq!(failures, [0; 0], "these seeds failed");
}

/// Waits for something that the daemon does by itself. The limit is only there to end a failed test.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}
