//! OpenCode, and Kilo, which is built on it. Their history is a database, whose sessions are read in the shape
//! that `opencode export` gives them.

use std::path::{Path, PathBuf};

use super::transcript::Identity;
use super::{Database, Format, Json, Transcript, words};
use crate::base::clock;
use crate::base::id::Id;
use crate::config::{clients, variable};
use crate::domain::cursor::Interface;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "opencode",
    folders: |home| files("opencode", "OPENCODE_DB", home),
    is_transcript: |_| true,
    recognises: |record| record["info"]["directory"].exists() && record["messages"].is_list(),
    read,
    database: Some(&DATABASE),
    typed,
    templates: |home, place| templates("opencode", home, place),
    ..Format::DEFAULT
};

pub static KILO: Format = Format {
    name: "kilo",
    folders: |home| files("kilo", "KILO_DB", home),
    recognises: |_| false,
    templates: |home, place| templates("kilo", home, place),
    ..FORMAT
};

/// The database holds logins too. These two queries are all that is ever read from it.
static DATABASE: Database = Database {
    // A session's own time is that of its last prompt or step, so a day covers any reply that is still being written.
    changed: "SELECT id, max(time_updated, coalesce((SELECT max(time_updated) FROM message WHERE session_id = session.id), 0))
                     AS updated
              FROM session WHERE parent_id IS NULL AND time_updated > ?1 - 86400000 AND updated > ?1 ORDER BY updated",
    record: "SELECT json_object(
                 'info', json_object('id', id, 'directory', directory, 'title', title, 'revert', json(revert),
                                     'permission', permission),
                 'messages', json((
                     SELECT json_group_array(json_object(
                         'info', json_object('id', message.id, 'role', message.data -> 'role',
                                             'time', message.data -> 'time',
                                             'summary', json_type(message.data, '$.summary')),
                         'parts', json((
                             SELECT json_group_array(json_remove(part.data, '$.state.attachments') ORDER BY part.id)
                             FROM part WHERE message_id = message.id AND part.data ->> 'type' IN ('text', 'tool')
                             AND part.data ->> 'tool' IS NOT 'read'))
                     ) ORDER BY message.time_created, message.id)
                     FROM message WHERE session_id = session.id)))
             FROM session WHERE id = ?1",
};

/// What the built-in commands send.
const MACHINE_OPENINGS: &[&str] = &[
    "Create or update `AGENTS.md` for this repository",
    "Please analyze this codebase and create an AGENTS.md",
    "You are a code reviewer. Your job is to review code changes",
];

/// The database and its write-ahead log, which is where changes go while the client runs.
fn files(client: &str, moved_by: &str, home: &Path) -> Vec<PathBuf> {
    let database =
        clients::xdg_data(home).join(client).join(variable(moved_by).unwrap_or_else(|| format!("{client}.db").into()));
    vec![format!("{}-wal", database.display()).into(), database]
}

fn templates(client: &str, home: &Path, place: &Path) -> Vec<PathBuf> {
    let owners = [clients::xdg_config(home).join(client), place.join(format!(".{client}"))];
    owners.iter().flat_map(|owner| [owner.join("commands"), owner.join("command")]).collect()
}

fn read(session: &Json, transcript: &mut Transcript) {
    let info = &session["info"];
    if info["parentID"].exists() {
        return;
    }
    transcript.begin_conversation(String::new());
    transcript.locate(&info["id"], &info["directory"]);
    transcript.expect_whole();
    // `opencode run` forbids questions, since nobody could answer them.
    if info["permission"].mentions("question") && info["permission"].mentions("deny") {
        transcript.thread.interface = Interface::Command;
    }
    let mut is_undone = false;
    for message in session["messages"].items() {
        is_undone |=
            info["revert"]["messageID"].exists() && message["info"]["id"].word() == info["revert"]["messageID"].word();
        transcript.date(&message["info"]["time"]["created"]);
        if !is_undone {
            read_message(&message, transcript);
        }
    }
    if is_undone {
        transcript.saved_at(clock::now());
    }
    if !info["title"].word().starts_with("New session - ") {
        transcript.title(&info["title"]);
    }
}

fn read_message(message: &Json, transcript: &mut Transcript) {
    let (info, parts) = (&message["info"], message["parts"].items());
    let spoken = parts.iter().filter(|part| !part["synthetic"].is_true() && !part["ignored"].is_true());
    let is_run = transcript.thread.interface == Interface::Command;
    let (speaker, text) = match transcript.speaker(&info["role"]) {
        Some(Speaker::User) => (Speaker::User, words::join(spoken.map(|part| typed_part(part, is_run)))),
        // A summary is a compaction, and a reply that isn't complete is still being written.
        Some(_) if info["time"]["completed"].exists() && !matches!(info["summary"].raw(), "true" | "\"true\"") => {
            (Speaker::Assistant, words::join(spoken.map(words::block_text)))
        }
        _ => return,
    };
    // A fork copies messages under new ids, but with their times. Kilo copies OpenCode's.
    let key = Id::of([FORMAT.name, info["time"]["created"].word(), speaker.name(), text.trim()]);
    transcript.say(speaker, &text, Identity::Key { name: info["id"].word(), key });
    for part in parts.iter().filter(|part| part["tool"].exists()) {
        let (id, state) = (part["callID"].word(), &part["state"]);
        let is_error = state["status"].word() != "completed" || !matches!(state["metadata"]["exit"].word(), "" | "0");
        transcript.call_tool(id, part["tool"].word(), &state["input"]);
        transcript.tool_result(id, is_error, &state["time"]["end"], || state["output"].text().into_owned());
    }
}

fn typed_part(part: &Json, is_run: bool) -> String {
    // Our plugin notes what was typed to call a command.
    let called = &part["metadata"]["memtail"];
    let text = if called.exists() { called["arguments"].text().into_owned() } else { words::block_text(part) };
    // `opencode run` puts its arguments in quotation marks.
    let quoted = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).filter(|_| is_run);
    let text = quoted.map_or_else(|| text.clone(), |text| text.replace("\\\"", "\""));
    if called.exists() { words::command(called["command"].word(), &text) } else { text }
}

fn typed(prompt: &str) -> String {
    if words::starts_with_any(prompt, MACHINE_OPENINGS) { String::new() } else { words::unwrapped(prompt) }
}
