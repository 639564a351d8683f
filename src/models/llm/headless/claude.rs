//! Claude Code's print mode.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{failure, run};
use crate::config::HeadlessSettings;
use crate::models::llm::{Completion, Failure, Question, anthropic};

/// An alias that every plan includes. The client's own default could be a model that is billed on top of the plan.
const DEFAULT_MODEL: &str = "sonnet";

const FLAGS: &[&str] = &[
    "--print",
    "--safe-mode",
    // Load no settings: with them, a slow call also deletes expired transcripts.
    "--setting-sources=",
    "--tools=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--output-format=json",
];

const VARIABLES: [(&str, &str); 4] = [
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("CLAUDE_CODE_MAX_RETRIES", "0"),
    ("DISABLE_PROMPT_CACHING", "1"),
];

/// No schema is passed, since Claude Code would add a tool for it.
pub fn ask(
    settings: &HeadlessSettings,
    question: &Question,
    prompt: String,
    folder: &Path,
) -> Result<Completion, Failure> {
    let mut command = Command::new(&settings.program);
    command.args(FLAGS).envs(VARIABLES).current_dir(folder);
    command.args(["--model", settings.model.as_deref().unwrap_or(DEFAULT_MODEL)]);
    command.args(["--system-prompt", &question.instructions]);
    let output = run(&mut command, prompt, settings.timeout)?;
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    match report["result"].as_str() {
        Some(text) if report["is_error"] == false && output.status.success() => {
            Ok(Completion { text: Ok(text.to_owned()), usage: anthropic::usage(&report["usage"]) })
        }
        Some(text) => Err(failure(report["api_error_status"].as_u64(), &format!("{text} {}", report["api_error"]))),
        None => Err(failure(None, &String::from_utf8_lossy(&output.stderr))),
    }
}
