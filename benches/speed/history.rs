//! Writes a history of Claude Code and Codex files, which is about 98% tool traffic as real ones are.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::talk::Talk;

/// The size of the history at scale 1. Each of these grows with the scale.
const BYTES: usize = 300_000_000;
const DAYS: f64 = 90.0;

const PROJECTS: f64 = 24.0;

/// The share of prompts that hold something worth remembering, and the share of those that are about the person.
const LASTING: f64 = 0.3;
const PERSONAL: f64 = 0.04;

#[derive(Default)]
pub struct History {
    pub files: Vec<PathBuf>,
    pub bytes: usize,
    /// Every turn.
    pub said: Vec<String>,
}

/// The busiest project is number 0.
pub fn project(home: &Path, number: usize) -> String {
    format!("{}/code/project{number}", home.display())
}

pub fn write(home: &Path, scale: usize) -> Result<History> {
    let mut talk = Talk::new(1);
    let output = (0..50_000).map(|_| talk.say("output")).collect();
    let mut author = Author { talk, output, history: History::default() };
    while author.history.bytes < scale * BYTES {
        let left = 1.0 - author.history.bytes as f64 / (scale * BYTES) as f64;
        let start = Timestamp::now() - SignedDuration::from_secs_f64((1.0 + left * DAYS * scale as f64) * 86_400.0);
        author.converse(home, start)?;
    }
    Ok(author.history)
}

struct Author {
    talk: Talk,
    /// Lines for tools to print.
    output: Vec<String>,
    history: History,
}

impl Author {
    fn converse(&mut self, home: &Path, start: Timestamp) -> Result<()> {
        self.talk.pick_language();
        let folder = project(home, self.talk.skewed(PROJECTS));
        fs::create_dir_all(&folder)?;
        let client = if self.talk.random.u8(..5) == 0 { Client::Codex } else { Client::ClaudeCode };
        let mut file = Transcript::new(client, self.talk.uuid(), folder, start);
        let path = file.path(home);
        let exchanges = if self.talk.random.u8(..50) == 0 { 60 } else { 1 + self.talk.skewed(10.0) };
        for _ in 0..exchanges {
            self.exchange(&mut file);
            if client == Client::ClaudeCode && self.talk.random.u8(..5) < 2 {
                let mut agent = Transcript::new(Client::SubAgent, file.session.clone(), file.folder.clone(), file.time);
                agent.user(&self.talk.say("prompt"));
                (0..self.talk.random.usize(2..14)).for_each(|_| self.use_tool(&mut agent));
                let name = format!("subagents/agent-{}.jsonl", self.talk.uuid());
                self.save(path.with_extension("").join(name), agent)?;
            }
        }
        self.save(path, file)
    }

    fn exchange(&mut self, file: &mut Transcript) {
        let mut prompt = self.talk.say("prompt");
        if self.talk.random.f64() < LASTING {
            let list = if self.talk.random.f64() < PERSONAL { "personal" } else { "lasting" };
            prompt = format!("{} {prompt}", self.talk.say(list));
        }
        file.user(&prompt);
        self.history.said.push(prompt);
        for list in std::iter::repeat_n("aside", self.talk.random.usize(..5)).chain(["answer"]) {
            (0..self.talk.random.usize(1..5)).for_each(|_| self.use_tool(file));
            let reply = self.talk.say(list);
            file.assistant(&reply);
            self.history.said.push(reply);
        }
    }

    fn use_tool(&mut self, file: &mut Transcript) {
        let lines = 1 + self.talk.skewed(400.0);
        let first = self.talk.random.usize(..self.output.len() - lines);
        file.tool(&format!("cat {}", self.talk.say("file")), &self.output[first..first + lines].join("\n"));
    }

    fn save(&mut self, path: PathBuf, file: Transcript) -> Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(&path, &file.lines)?;
        self.history.bytes += file.lines.len();
        self.history.files.push(path);
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Client {
    ClaudeCode,
    SubAgent,
    Codex,
}

/// One file's records.
pub struct Transcript {
    pub lines: Vec<u8>,
    client: Client,
    session: String,
    folder: String,
    time: Timestamp,
    records: u32,
}

impl Transcript {
    pub fn new(client: Client, session: String, folder: String, time: Timestamp) -> Self {
        let mut file = Self { lines: Vec::new(), client, session, folder, time, records: 0 };
        if client == Client::Codex {
            file.codex("session_meta", json!({"id": file.session, "cwd": file.folder, "source": "cli"}));
        }
        file
    }

    pub fn path(&self, home: &Path) -> PathBuf {
        home.join(match self.client {
            Client::Codex => {
                format!(".codex/sessions/{}/rollout-{}.jsonl", self.time.strftime("%Y/%m/%d"), self.session)
            }
            _ => format!(".claude/projects/{}/{}.jsonl", self.folder.replace('/', "-"), self.session),
        })
    }

    pub fn user(&mut self, text: &str) {
        if self.client != Client::Codex {
            return self.claude("user", json!(text), Value::Null);
        }
        self.codex("turn_context", json!({"turn_id": self.id(0), "cwd": self.folder}));
        self.codex_message("user", "user_message", text);
    }

    pub fn assistant(&mut self, text: &str) {
        match self.client {
            Client::Codex => self.codex_message("assistant", "agent_message", text),
            _ => self.claude("assistant", json!([{"type": "text", "text": text}]), Value::Null),
        }
    }

    fn tool(&mut self, command: &str, output: &str) {
        let (id, input) = (self.id(0), json!({"command": command}));
        if self.client == Client::Codex {
            let call = json!({"type": "function_call", "name": "shell", "call_id": id, "arguments": input.to_string()});
            self.codex("response_item", call);
            self.codex("event_msg", json!({"type": "exec_command_end", "call_id": id, "aggregated_output": output}));
            self.codex("response_item", json!({"type": "function_call_output", "call_id": id, "output": output}));
        } else {
            self.claude(
                "assistant",
                json!([{"type": "tool_use", "id": id, "name": "Bash", "input": input}]),
                Value::Null,
            );
            let result = json!([{"type": "tool_result", "tool_use_id": id, "content": output}]);
            self.claude("user", result, json!({"stdout": output, "stderr": "", "interrupted": false}));
        }
    }

    fn claude(&mut self, role: &str, content: Value, tool_result: Value) {
        let mut record = json!({
            "parentUuid": self.id(0), "isSidechain": self.client == Client::SubAgent, "userType": "external",
            "cwd": self.folder, "sessionId": self.session, "version": "2.1.200", "gitBranch": "main", "type": role,
            "message": {"role": role, "content": content}, "uuid": self.id(1), "timestamp": self.time,
        });
        if role == "assistant" {
            record["message"]["usage"] =
                json!({"input_tokens": 4, "cache_read_input_tokens": 52_000, "output_tokens": 90});
        }
        if !tool_result.is_null() {
            record["toolUseResult"] = tool_result;
        }
        self.add(&record);
    }

    fn codex_message(&mut self, role: &str, event: &str, text: &str) {
        self.codex("response_item", json!({"type": "message", "role": role, "content": [{"text": text}]}));
        self.codex("event_msg", json!({"type": event, "message": text}));
    }

    fn codex(&mut self, kind: &str, payload: Value) {
        self.add(&json!({"timestamp": self.time, "type": kind, "payload": payload}));
    }

    fn add(&mut self, record: &Value) {
        jsonl::write(&mut self.lines, record).expect("a vector takes any write");
        (self.records, self.time) = (self.records + 1, self.time + SignedDuration::from_millis(10));
    }

    /// The id of the last record, or of one that follows it.
    fn id(&self, ahead: u32) -> String {
        format!("{:.28}{:08x}", self.session, self.records + ahead)
    }
}
