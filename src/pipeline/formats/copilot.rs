//! GitHub Copilot CLI's event log.

use super::transcript::Identity;
use super::{Format, Json, Transcript, words};
use crate::config::variable;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "copilot",
    folders: |home| vec![variable("COPILOT_HOME").unwrap_or_else(|| home.join(".copilot")).join("session-state")],
    is_transcript: |path| {
        let is_older = path.parent().is_some_and(|folder| folder.ends_with("session-state"));
        path.ends_with("events.jsonl") || (is_older && (Format::DEFAULT.is_transcript)(path))
    },
    recognises: |record| record["data"].exists() && matches!(record["type"].word(), "session.start" | "user.message"),
    read,
    ..Format::DEFAULT
};

fn read(record: &Json, transcript: &mut Transcript) {
    let (data, time) = (&record["data"], &record["timestamp"]);
    let speaker = match record["type"].word() {
        "session.start" | "session.resume" | "session.context_changed" => {
            let context = if data["context"].exists() { &data["context"] } else { data };
            transcript.locate(&data["sessionId"], &context["cwd"]);
            return transcript.note_stated_branch(&context["branch"], time);
        }
        "tool.execution_start" => {
            return transcript.call_tool(data["toolCallId"].word(), data["toolName"].word(), &data["arguments"]);
        }
        "tool.execution_complete" => {
            let printed = || data["result"]["content"].text().into_owned();
            return transcript.tool_result(data["toolCallId"].word(), !data["success"].is_true(), time, printed);
        }
        "session.compaction_complete" => {
            return transcript.note_compaction(record["id"].word(), &data["summaryContent"].text(), time);
        }
        "session.title_changed" => return transcript.title(&data["title"]),
        "user.message" => Speaker::User,
        "assistant.message" => Speaker::Assistant,
        _ => return,
    };
    let text = words::spoken(&data["content"]);
    let is_machine = record["agentId"].exists()
        || data["parentToolCallId"].exists()
        || data["isAutopilotContinuation"].is_true()
        || words::starts_with_any(data["source"].word(), &["skill-", "agent-", "system"])
        || words::starts_with_any(&text, &["<skill-context", "<system_notification"]);
    if !is_machine {
        transcript.date(&record["timestamp"]);
        transcript.say(speaker, &text, Identity::Own(record["id"].word()));
    }
}
