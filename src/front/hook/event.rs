//! A client's event: what it asks for, and the form in which that client takes the answer.

use std::env;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::config::clients;
use crate::domain::memory::told::compacted_session;
use crate::domain::work::{self, CommandLine, CommandResult};
use crate::pipeline::formats::{Format, Json};

/// Far more than any model takes as a prompt.
const MAX_EVENT: u64 = 32 << 20;

pub struct HookEvent<'a> {
    pub fields: Json<'a>,
    /// The name of the client's format.
    pub client: &'a str,
}

pub enum HookOccasion {
    /// With what the user typed.
    Prompt(String),
    /// The conversation starts, in a client that accepts context only then.
    Blank,
    Compacted,
    Resumed,
    /// A shell command has failed, with the line that names the error.
    Failure(String),
    Startup,
    Other,
}

/// Reads until the event is whole, since not every caller ends its line or closes the pipe.
pub fn read() -> Result<String> {
    let (mut input, mut bytes) = (io::stdin().lock().take(MAX_EVENT), Vec::new());
    let decoded = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').trim().to_owned();
    loop {
        let more = input.fill_buf()?;
        let length = more.len();
        bytes.extend_from_slice(more);
        input.consume(length);
        if length == 0 || (bytes.trim_ascii_end().ends_with(b"}") && Json::object(&decoded(&bytes)).is_some()) {
            return Ok(decoded(&bytes));
        }
    }
}

impl<'a> HookEvent<'a> {
    /// Some clients run each other's hooks, so the event's own fields outrank the client that was `named`.
    pub fn new(fields: Json<'a>, named: Option<&'a str>) -> Self {
        let client = match fields["hook_event_name"].word() {
            "BeforeAgent" | "AfterTool" => "gemini",
            "sessionStart" | "beforeSubmitPrompt" => "cursor",
            _ if fields["cursor_version"].exists() => "cursor",
            _ if fields["client_type"].word().starts_with("kimi") => "kimi",
            _ if fields["turn_id"].exists() => named.unwrap_or("codex"),
            _ if fields["submitted_prompt"].exists() => "qwen",
            _ => named.unwrap_or("claude-code"),
        };
        Self { fields, client }
    }

    pub fn name(&self) -> &'a str {
        self.fields.any(&["hook_event_name", "hookEventName"]).word()
    }

    pub fn occasion(&self) -> HookOccasion {
        if matches!(self.name(), "PostToolUseFailure" | "PostToolUse" | "AfterTool") {
            return self.error().map_or(HookOccasion::Other, HookOccasion::Failure);
        }
        // A sub-agent has the conversation's id, but not its context.
        if self.is_of_sub_agent() || self.fields["is_internal_continuation"].is_true() {
            return HookOccasion::Other;
        }
        match (self.name(), self.fields["source"].word()) {
            // Notifications and tools' results come as prompts too, with nothing typed.
            ("UserPromptSubmit" | "BeforeAgent" | "beforeSubmitPrompt", _) => Some(self.typed())
                .filter(|typed| !typed.trim().is_empty())
                .map_or(HookOccasion::Other, HookOccasion::Prompt),
            ("sessionStart", _) => HookOccasion::Blank,
            ("SessionStart", "compact") => HookOccasion::Compacted,
            ("SessionStart", "resume") => HookOccasion::Resumed,
            ("SessionStart", "startup") if self.client != "kimi" => HookOccasion::Startup,
            _ => HookOccasion::Other,
        }
    }

    pub fn is_of_sub_agent(&self) -> bool {
        !matches!(self.fields["agent_id"].word(), "" | "main")
    }

    pub fn folder(&self) -> String {
        let roots = self.fields["workspace_roots"].items();
        let stated = roots.iter().chain([&self.fields["cwd"]]).map(Json::text).find(|folder| !folder.is_empty());
        stated.map_or_else(|| ".".to_owned(), Into::into)
    }

    /// The client's own name for the conversation.
    pub fn id(&self) -> String {
        self.fields.any(&["conversation_id", "session_id", "sessionId"]).text().into_owned()
    }

    pub fn transcript(&self) -> Option<PathBuf> {
        Some(PathBuf::from(&*self.fields["transcript_path"].text())).filter(|file| file.is_absolute())
    }

    /// The session id for the injection log. Some clients send no event after a compaction, so there each compaction
    /// starts a new session, which is told everything again.
    pub fn session(&self, home: &Path) -> String {
        let session = self.id();
        let compactions = match self.client {
            "gemini" => count_lines(Path::new(&*self.fields["transcript_path"].text()), "<state_snapshot>"),
            "copilot" => {
                let events = clients::copilot(home).join(format!("session-state/{session}/events.jsonl"));
                count_lines(&events, r#""type":"session.compaction_complete""#)
            }
            "kimi" => {
                let folders = clients::kimi(home).join("sessions").read_dir().into_iter().flatten().flatten();
                let files = folders.map(|folder| folder.path().join(format!("{session}/agents/main/wire.jsonl")));
                files.map(|file| count_lines(&file, r#""type":"full_compaction.complete""#)).sum()
            }
            // Cline keeps only the last compaction. The number of messages that it covers tells one from the next.
            "cline" => {
                let file = clients::cline_data(home).join(format!("sessions/{session}/{session}.compaction.json"));
                let saved = fs::read_to_string(file).unwrap_or_default();
                Json::parse(&saved).and_then(|it| it["source_message_count"].word().parse().ok()).unwrap_or(0)
            }
            _ => 0,
        };
        if compactions == 0 { session } else { compacted_session(&session, compactions) }
    }

    /// The output that gives the model these notes.
    pub fn answer(&self, notes: &str) -> String {
        match self.client {
            "copilot" => json!({"additionalContext": notes}).to_string(),
            "cursor" => json!({"continue": true, "additional_context": notes}).to_string(),
            "kimi" | "opencode" | "kilo" | "pi" | "cline" => notes.to_owned(),
            _ => json!({"hookSpecificOutput": self.context(notes)}).to_string(),
        }
    }

    /// Whether the client shows a `systemMessage` to a person, and keeps it from its model.
    pub fn can_show_a_line(&self) -> bool {
        match self.client {
            "claude-code" => !claude_entry_point().starts_with("sdk") && !self.is_from_vs_code(),
            other => matches!(other, "codex" | "gemini" | "codebuddy"),
        }
    }

    /// Whether the client loads its instruction files. False where that may be turned off, as on Claude Code's SDK.
    pub fn loads_instructions(&self) -> bool {
        let switches =
            ["CLAUDE_CODE_DISABLE_CLAUDE_MDS", "CLAUDE_CODE_DISABLE_AUTO_MEMORY", "OPENCODE_DISABLE_CLAUDE_CODE"];
        !matches!(&*claude_entry_point(), "sdk-ts" | "sdk-py")
            && switches.iter().all(|name| env::var_os(name).is_none())
            && !self.is_from_vs_code()
    }

    /// VS Code runs the hooks of Claude Code and of Copilot CLI, but loads different instruction files.
    fn is_from_vs_code(&self) -> bool {
        self.fields["transcript_path"].text().contains("GitHub.copilot-chat")
    }

    /// As [`HookEvent::answer`], with a line for the user.
    pub fn answer_with(&self, notes: &str, line: &str) -> String {
        let mut output = json!({"systemMessage": line});
        if !notes.is_empty() {
            output["hookSpecificOutput"] = self.context(notes);
        }
        output.to_string()
    }

    fn context(&self, notes: &str) -> Value {
        json!({"hookEventName": self.name(), "additionalContext": notes})
    }

    /// The error of the command that has just ended, as the record of work will have it. The event for success
    /// counts too, since a pipe hides a failure from the client.
    fn error(&self) -> Option<String> {
        let line = CommandLine::parse(&self.fields["tool_input"]["command"].text(), &self.folder())?;
        let response = &self.fields["tool_response"];
        let printed = match response.is_string() {
            // Codex gives no exit code, so assume a failure. Only an error that was recorded as one can have a known
            // fix.
            true => format!("Exit code 1\n{}", response.text()),
            false => {
                let parts = [&self.fields["error"], &response["llmContent"], &response["stdout"], &response["stderr"]];
                parts.map(Json::text).join("\n")
            }
        };
        match CommandResult::of(&line, self.name() == "PostToolUseFailure", &printed) {
            CommandResult::Failed(error) => Some(error).filter(|error| work::is_specific(error)),
            CommandResult::Worked | CommandResult::Unclear => None,
        }
    }

    /// What the user typed, as the transcript will have it. Qwen sends that beside the expanded prompt.
    fn typed(&self) -> String {
        Format::named(self.client)
            .unwrap_or(&Format::DEFAULT)
            .typed_in(self.fields.any(&["submitted_prompt", "prompt"]))
    }
}

fn claude_entry_point() -> String {
    env::var("CLAUDE_CODE_ENTRYPOINT").unwrap_or_default()
}

fn count_lines(file: &Path, holding: &str) -> usize {
    let Some(file) = file.is_file().then(|| File::open(file).ok()).flatten() else { return 0 };
    let finder = memchr::memmem::Finder::new(holding);
    let (mut lines, mut line, mut count) = (BufReader::with_capacity(1 << 16, file), Vec::new(), 0);
    while lines.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        count += usize::from(finder.find(&line).is_some());
        line.clear();
    }
    count
}
