//! Gemini CLI: a log of messages and changes to them or, in older versions, one object that is written whole.

use std::path::Path;

use super::transcript::Identity;
use super::{Format, Json, Transcript, json, time, words};
use crate::base::id::Id;
use crate::config::clients;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "gemini",
    folders: |home| vec![clients::gemini(home).join("tmp")],
    is_transcript: |path| {
        path.parent().is_some_and(|folder| folder.ends_with("chats"))
            && path.extension().is_some_and(|extension| extension == "jsonl" || extension == "json")
    },
    place,
    recognises: |record| record["projectHash"].exists() && record["sessionId"].exists(),
    read,
    typed: |prompt| words::unwrapped(&without_client_text(prompt.to_owned())),
    templates: |home, place| vec![clients::gemini(home).join("commands"), place.join(".gemini/commands")],
    ..Format::DEFAULT
};

const SUMMARY: &str = "<state_snapshot>";
const MACHINE_OPENINGS: &[&str] = &[
    "<session_context>",
    SUMMARY,
    "This is the Gemini CLI. We are setting up the context",
    "I ran the following shell command:",
    "System: Please continue.",
];
/// The reply that Gemini records after a summary of the conversation.
const AFTER_COMPRESSION: &str = "\"Got it. Thanks for the additional context!\"";
/// After a summary, Gemini records the latest turns again, all within this many milliseconds.
const COPYING_TIME: i64 = 1000;
const REFERENCED_FILES: &str = "--- Content from referenced files ---";

/// The transcript is `tmp/PROJECT/chats/FILE`, and two other files can tell which folder `PROJECT` stands for.
fn place(transcript: &Path) -> Option<String> {
    let project = transcript.parent().filter(|folder| folder.ends_with("chats"))?.parent()?;
    let name = project.file_name()?.to_str()?;

    let marked = json::read_file(&project.join(".project_root")).map(|folder| folder.trim().to_owned());
    let listed = || {
        let registry = json::read_file(&project.ancestors().nth(2)?.join("projects.json"))?;
        let (registry, _) = Json::object(&registry)?;
        registry["projects"].fields().find(|(_, short)| short.word() == name).map(|(folder, _)| folder.to_owned())
    };
    Some(marked.or_else(listed).unwrap_or_else(|| format!("gemini/{name}")))
}

fn read(record: &Json, transcript: &mut Transcript) {
    if record["type"].exists() {
        return read_message(record, transcript);
    }
    if record["$rewindTo"].exists() {
        return transcript.rewind_to(record["$rewindTo"].word());
    }
    if record["$patch"].exists() {
        transcript.thread.copying_since = None;
    }
    let header = if record["$set"].exists() { &record["$set"] } else { record };
    transcript.thread.ignored = header["kind"].word() == "subagent";
    if transcript.thread.ignored {
        return;
    }
    transcript.locate(&record["sessionId"], &Json::default());
    transcript.title(&header["summary"]);
    if header["messages"].exists() {
        transcript.thread.chain = 0;
        header["messages"].items().iter().for_each(|message| read_message(message, transcript));
    }
}

fn read_message(message: &Json, transcript: &mut Transcript) {
    // Gemini records old turns again under new ids. So a reply's key is made from its text, and a prompt's from its
    // text and the reply before it.
    let (speaker, text, after) = match transcript.speaker(&message["type"]) {
        Some(Speaker::User) => (Speaker::User, typed(message), transcript.thread.chain),
        Some(_) if message["content"].mentions(AFTER_COMPRESSION) => return after_summary(message, transcript),
        Some(_) => (Speaker::Assistant, words::spoken(&message["content"]), 0),
        None => return,
    };
    let key = Id::of([FORMAT.name, &transcript.thread.session, speaker.name(), text.trim(), &after.to_string()]);
    transcript.date(&message["timestamp"]);
    let now = transcript.thread.stated.unwrap_or(0);
    transcript.thread.copying_since.take_if(|since| !(0..=COPYING_TIME).contains(&(now - *since)));
    if speaker == Speaker::User {
        let whole = words::spoken(&message["content"]);
        if words::starts_with_any(&whole, &[SUMMARY]) {
            transcript.note_compaction(message["id"].word(), &whole, &message["timestamp"]);
            transcript.thread.copying_since = transcript.thread.stated;
        }
        transcript.checkpoint(message["id"].word());
    }
    transcript.say(speaker, &text, Identity::Key { name: message["id"].word(), key });
    if speaker == Speaker::Assistant && !text.trim().is_empty() {
        transcript.thread.chain = key.0;
    }
    // A message is written again as its calls end.
    for call in message["toolCalls"].items().iter().filter(|call| call["result"].exists()) {
        transcript.call_tool(call["id"].word(), call["name"].word(), &call["args"]);
        let printed = || words::join(call["result"].items().iter().map(words::function_response));
        transcript.tool_result(call["id"].word(), call["status"].word() != "success", &call["timestamp"], printed);
    }
}

/// A summary without its tag looks like a prompt until [`AFTER_COMPRESSION`] follows at once. It is withdrawn then.
fn after_summary(answer: &Json, transcript: &mut Transcript) {
    let now = time::parse(answer["timestamp"].word()).map(|time| time.as_millisecond());
    let last_prompt = transcript.thread.checkpoints.last().map(|&(_, time)| time);
    let is_at_once = now.zip(last_prompt).is_some_and(|(now, then)| now.abs_diff(then) <= 5);
    if transcript.thread.copying_since.is_none() && is_at_once {
        transcript.rewind_by(1);
        transcript.thread.copying_since = now;
    }
}

fn typed(message: &Json) -> String {
    if message["content"].mentions("\"functionResponse\"") {
        return String::new();
    }
    without_client_text(words::spoken(message.any(&["displayContent", "content"])))
}

fn without_client_text(prompt: String) -> String {
    let text = words::without_elements(prompt, &["hook_context"]);
    if words::starts_with_any(&text, MACHINE_OPENINGS) {
        return String::new();
    }
    text.split(REFERENCED_FILES).next().unwrap_or_default().to_owned()
}
