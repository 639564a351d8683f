//! The pi coding agent.

use super::transcript::Identity;
use super::{Format, Json, Transcript, words};
use crate::config::variable;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "pi",
    folders: |home| vec![variable("PI_CODING_AGENT_DIR").unwrap_or_else(|| home.join(".pi/agent")).join("sessions")],
    recognises: |record| record["type"].word() == "session" && record["id"].exists() && record["cwd"].exists(),
    read,
    ..Format::DEFAULT
};

fn read(record: &Json, transcript: &mut Transcript) {
    let (message, time) = (&record["message"], &record["timestamp"]);
    let speaker = match (record["type"].word(), message["role"].word()) {
        ("session", _) => return transcript.locate(&record["id"], &record["cwd"]),
        ("session_info", _) => return transcript.title(&record["name"]),
        ("compaction", _) => return transcript.note_compaction(record["id"].word(), &record["summary"].text(), time),
        ("message", "toolResult") => {
            let (id, is_error) = (message["toolCallId"].word(), message["isError"].is_true());
            return transcript.tool_result(id, is_error, time, || words::spoken(&message["content"]));
        }
        ("message", "user") => Speaker::User,
        ("message", "assistant") => Speaker::Assistant,
        _ => return,
    };
    let text = words::spoken(&message["content"]);
    let text = if speaker == Speaker::User { words::without_elements(text, &["skill"]) } else { text };
    // The oldest files get their ids only when pi rewrites them, so keys follow from times and words.
    transcript.date(time);
    transcript.seed_with_time();
    transcript.say(speaker, &text, Identity::Next { name: record["id"].word(), within: "" });
    for block in message["content"].items() {
        transcript.call_tool(block["id"].word(), block["name"].word(), &block["arguments"]);
    }
}
