//! Cline: `sessions/ID/ID.messages.json` beside a manifest, and the older extension's `tasks/ID/ui_messages.json`.

use std::path::Path;

use super::transcript::Identity;
use super::{Format, Json, Transcript, json, time, words};
use crate::config::clients;
use crate::domain::cursor::Interface;
use crate::domain::turn::{Speaker, Withdrawal};

pub static FORMAT: Format = Format {
    name: "cline",
    folders: |home| {
        let tasks = |editor| clients::editor(editor, home).join("globalStorage/saoudrizwan.claude-dev/tasks");
        vec![
            clients::cline_data(home).join("sessions"),
            clients::cline_data(home).join("tasks"),
            tasks("Code"),
            tasks("Cursor"),
        ]
    },
    is_transcript: |path| path.to_string_lossy().ends_with(MESSAGES) || path.ends_with("ui_messages.json"),
    recognises: |record| {
        let is_session = record["agent"].is_string() && record["sessionId"].exists() && record["messages"].is_list();
        is_session || (record["ts"].exists() && record["say"].is_string())
    },
    read: |record, transcript| {
        if record["messages"].is_list() { read_session(record, transcript) } else { read_task(record, transcript) }
    },
    typed,
    templates: |home, place| {
        vec![
            clients::cline(home).join("workflows"),
            place.join(".cline/workflows"),
            place.join(".clinerules/workflows"),
        ]
    },
    ..Format::DEFAULT
};

const MESSAGES: &str = ".messages.json";

fn read_session(session: &Json, transcript: &mut Transcript) {
    transcript.thread.ignored = !matches!(session["agent"].word(), "" | "lead");
    if transcript.thread.ignored {
        return;
    }
    let manifest = json::read_file(Path::new(&transcript.path.to_string_lossy().replace(MESSAGES, ".json")));
    let manifest = manifest.as_deref().and_then(Json::parse).unwrap_or_default();
    transcript.locate(&session["sessionId"], &manifest["cwd"]);
    if manifest["interactive"].raw() == "false" {
        transcript.thread.interface = Interface::Command;
    }
    let started = time::parse(manifest["started_at"].word()).map_or(0, |time| time.as_millisecond());
    let mut last_inherited = 0;
    for message in session["messages"].items() {
        let text = words::spoken(&message["content"]);
        let speaker = match transcript.speaker(&message["role"]) {
            _ if message["metadata"]["displayRole"].word() == "system" => continue,
            // Tool results, reminders and summaries have the user's role too, but not this tag.
            Some(Speaker::User) if !text.contains("<user_") => {
                read_tools(&message, transcript);
                continue;
            }
            Some(speaker) => speaker,
            None => continue,
        };
        transcript.date(&message["ts"]);
        transcript.say(speaker, &text, Identity::Own(message["id"].word()));
        read_tools(&message, transcript);
        last_inherited = transcript.thread.given.filter(|&time| time < started).unwrap_or(last_inherited);
    }
    // Undoing starts a new session, with a copy of the messages that are kept.
    let undone = &manifest["metadata"]["restoredFromSessionId"];
    if undone.exists() {
        let session = undone.word().to_owned();
        transcript.withdrawals.push(Withdrawal::Period { session, period: last_inherited + 1..=started });
    }
}

fn read_tools(message: &Json, transcript: &mut Transcript) {
    let time = &message["ts"];
    for block in message["content"].items() {
        let (answered, content) = (block["tool_use_id"].word(), &block["content"]);
        match (block["type"].word(), block["name"].word()) {
            ("tool_use", name) => transcript.call_tool(block["id"].word(), name, &block["input"]),
            // One call runs several commands, and its result names each again.
            ("tool_result", "run_commands") => {
                for (number, ran) in content.items().iter().enumerate() {
                    let id = format!("{answered}-{number}");
                    transcript.call_shell(&id, &ran["query"].text());
                    transcript.tool_result(&id, !ran["success"].is_true(), time, || ran["result"].text().into_owned());
                }
            }
            ("tool_result", _) if transcript.awaits_result_in(&block) => {
                let has_worked = Json::parse(&content.text()).is_some_and(|outcome| outcome["success"].is_true());
                transcript.tool_result(answered, !has_worked, time, String::new);
            }
            _ => (),
        }
    }
}

/// Reads one entry of the extension's `ui_messages.json`. The first entry is the task.
fn read_task(shown: &Json, transcript: &mut Transcript) {
    let is_first = transcript.thread.stated.is_none();
    if is_first {
        locate_task(transcript);
        transcript.expect_whole();
    }
    transcript.date(&shown["ts"]);
    let speaker = match &*shown["say"].keyword() {
        _ if shown["partial"].is_true() => return,
        "task" | "user_feedback" => Speaker::User,
        "text" if is_first => Speaker::User,
        "text" | "completion_result" => Speaker::Assistant,
        _ => return,
    };
    transcript.say(speaker, &shown["text"].text(), Identity::Own(shown["ts"].word()));
}

fn locate_task(transcript: &mut Transcript) {
    let task = transcript.path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned();
    let history =
        transcript.path.ancestors().nth(3).and_then(|own| json::read_file(&own.join("state/taskHistory.json")));
    let tasks = history.as_deref().and_then(Json::parse).unwrap_or_default().items();
    if let Some(listed) = tasks.iter().find(|listed| listed["id"].word() == task) {
        transcript.locate(&listed["id"], &listed["cwdOnTaskInitialization"]);
    }
}

fn typed(prompt: &str) -> String {
    let inside = |tag: &str| {
        let (_, rest) = prompt.split_once(&format!("<{tag}"))?.1.split_once('>')?;
        Some(rest.rsplit_once(&format!("</{tag}>"))?.0)
    };
    match (inside("user_input"), inside("user_command")) {
        // A command's element holds its expanded template, which nobody typed.
        (_, Some(_)) => String::new(),
        (Some(text), _) => words::unwrapped(&words::without_elements(text.to_owned(), &["file_content"])),
        (None, None) => words::unwrapped(prompt),
    }
}
