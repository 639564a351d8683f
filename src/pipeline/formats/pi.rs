//! The pi coding agent.

use std::path::{Path, PathBuf};

use super::transcript::Identity;
use super::{Format, Json, Transcript, json, words};
use crate::config::{clients, variable};
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "pi",
    folders,
    recognises: |record| record["type"].keyword() == "session" && record["id"].exists() && record["cwd"].exists(),
    read,
    typed: |prompt| words::unwrapped(&words::without_elements(prompt.to_owned(), &["skill", "file"])),
    templates: |home, place| vec![clients::pi(home).join("prompts"), place.join(".pi/prompts")],
    ..Format::DEFAULT
};

/// A variable or a setting can name another folder. A relative one differs for each project, so it is skipped.
fn folders(home: &Path) -> Vec<PathBuf> {
    let settings = json::read_file(&clients::pi(home).join("settings.json"));
    let set = settings.as_deref().and_then(Json::parse).map(|settings| PathBuf::from(&*settings["sessionDir"].text()));
    let named = variable("PI_CODING_AGENT_SESSION_DIR").into_iter().chain(set);
    let named = named.map(|folder| folder.strip_prefix("~").map_or(folder.clone(), |below| home.join(below)));
    named.filter(|folder| folder.is_absolute()).chain([clients::pi(home).join("sessions")]).collect()
}

fn read(record: &Json, transcript: &mut Transcript) {
    let (message, time) = (&record["message"], &record["timestamp"]);
    let role = message["role"].keyword();
    if record["parentId"].exists() || record["parentId"].is_null() {
        transcript.date(time);
        match &*role {
            "user" => transcript.branch_from(record["parentId"].word()),
            _ => transcript.leave_branch(record["parentId"].word()),
        }
    }
    let speaker = match (&*record["type"].keyword(), &*role) {
        ("session", _) => return transcript.locate(&record["id"], &record["cwd"]),
        ("session_info", _) => return transcript.title(&record["name"]),
        ("compaction", _) => return transcript.note_compaction(record["id"].word(), &record["summary"].text(), time),
        ("message", "toolresult") => {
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
