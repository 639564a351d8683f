//! GitHub Copilot CLI's event log.

use super::transcript::Identity;
use super::{Format, Json, Transcript, time, words};
use crate::config::clients;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "copilot",
    folders: |home| vec![clients::copilot(home).join("session-state")],
    is_transcript: |path| {
        let is_older = path.parent().is_some_and(|folder| folder.ends_with("session-state"));
        path.ends_with("events.jsonl") || (is_older && (Format::DEFAULT.is_transcript)(path))
    },
    recognises: |record| {
        record["data"].exists() && matches!(&*record["type"].keyword(), "session.start" | "user.message")
    },
    read,
    typed,
    ..Format::DEFAULT
};

fn read(record: &Json, transcript: &mut Transcript) {
    let (data, time) = (&record["data"], &record["timestamp"]);
    let speaker = match &*record["type"].keyword() {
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
        // Copilot cuts the rewound events from the file, and then appends one of these.
        "session.info" if data["infoType"].word() == "rewind" => return rewound(time, transcript),
        "session.snapshot_rewind" => return rewound(time, transcript),
        "session.title_changed" => return transcript.title(&data["title"]),
        "user.message" => Speaker::User,
        "assistant.message" => Speaker::Assistant,
        _ => return,
    };
    let text = words::spoken(&data["content"]);
    let is_machine = record["agentId"].exists()
        || data["parentToolCallId"].exists()
        || data["isAutopilotContinuation"].is_true()
        || words::starts_with_any(data["source"].word(), &["skill-", "agent-", "system"]);
    if !is_machine {
        transcript.date(&record["timestamp"]);
        transcript.say(speaker, &text, Identity::Own(record["id"].word()));
    }
}

fn rewound(time: &Json, transcript: &mut Transcript) {
    if let Some(now) = time::parse(time.word()) {
        transcript.withdraw(transcript.thread.given.map_or(0, |kept| kept + 1)..=now.as_millisecond());
    }
}

/// A hook is sent a skill's instructions, where the transcript has the call that was typed.
fn typed(prompt: &str) -> String {
    if let Some((name, skill)) =
        prompt.strip_prefix("The user explicitly invoked the \"").and_then(|rest| rest.split_once('"'))
    {
        let arguments = skill.rsplit_once("\nARGUMENTS: ").map_or("", |(_, arguments)| arguments);
        return format!("{name} {}", arguments.trim_end_matches("</skill-context>").trim());
    }
    let is_machine = words::starts_with_any(prompt, &["<skill-context", "<system_notification"]);
    if is_machine { String::new() } else { words::unwrapped(prompt) }
}
