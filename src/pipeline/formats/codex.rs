//! Codex, in its legacy and paginated dialects. Only its events are read: other records repeat them with machine text.

use super::transcript::{Held, Identity};
use super::{Format, Json, Transcript, words};
use crate::config::variable;
use crate::domain::turn::{InputMode, Speaker};

pub static FORMAT: Format = Format {
    name: "codex",
    folders: |home| {
        let codex = variable("CODEX_HOME").unwrap_or_else(|| home.join(".codex"));
        vec![codex.join("sessions"), codex.join("archived_sessions")]
    },
    is_transcript: |path| [".jsonl", ".jsonl.zst"].iter().any(|ending| path.to_string_lossy().ends_with(ending)),
    recognises: |record| {
        record["payload"].exists() && matches!(record["type"].word(), "session_meta" | "turn_context" | "event_msg")
    },
    read,
    ..Format::DEFAULT
};

/// The IDE extension and the desktop app put this between the context that they add and the prompt.
const REQUEST_HEADING: &str = "## My request for Codex:";

const MACHINE_OPENINGS: &[&str] = &[
    "# AGENTS.md instructions",
    "<environment_context>",
    "<user_instructions>",
    "<user_shell_command>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<codex_internal_context",
    "<goal_context>",
    "<hook_prompt",
    "<heartbeat>",
    "PLEASE IMPLEMENT THIS PLAN:",
];

fn read(record: &Json, transcript: &mut Transcript) {
    let payload = &record["payload"];
    match record["type"].word() {
        // A fork repeats its parent's header after its own.
        "session_meta" if transcript.thread.session.is_empty() => read_header(payload, transcript),
        "turn_context" => {
            transcript.locate(&Json::default(), &payload["cwd"]);
            enter_turn(payload, transcript);
        }
        "event_msg" => read_event(record, transcript),
        "response_item" if transcript.is_holding() || payload.mentions("request_user_input") => {
            read_form(record, transcript);
        }
        _ => (),
    }
}

fn read_header(header: &Json, transcript: &mut Transcript) {
    let source = &header["source"];
    transcript.locate(&header["id"], &header["cwd"]);
    transcript.seed(header.any(&["forked_from_id", "id"]).word());
    transcript.thread.ignored =
        source.any(&["subagent", "internal"]).exists() || header["thread_source"].word() == "subagent";
    transcript.thread.manner = matches!(source.word(), "exec" | "mcp").then_some(InputMode::Scripted);
}

/// Keys follow from a turn's id and words, which forks and both dialects share. Times and item ids they don't.
fn enter_turn(payload: &Json, transcript: &mut Transcript) {
    if payload["turn_id"].exists() {
        let turn = payload["turn_id"].word();
        // Older versions count their turns from 0 in every conversation.
        let within = if turn.parse::<u64>().is_ok() { transcript.thread.session.as_str() } else { "" };
        transcript.seed(format!("{within}{turn}"));
    }
}

fn read_event(record: &Json, transcript: &mut Transcript) {
    let (event, item) = (&record["payload"], &record["payload"]["item"]);
    let (speaker, text) = match (event["type"].word(), item["type"].word()) {
        ("task_started", _) => {
            transcript.held.clear();
            return enter_turn(event, transcript);
        }
        ("thread_name_updated", _) => return transcript.title(&event["thread_name"]),
        ("user_message", _) => (Speaker::User, typed(&event["message"])),
        ("agent_message", _) => (Speaker::Assistant, words::spoken(&event["message"])),
        ("item_completed", "UserMessage") => (Speaker::User, typed(&item["content"])),
        ("item_completed", "AgentMessage") => (Speaker::Assistant, words::spoken(&item["content"])),
        _ => return,
    };
    enter_turn(event, transcript);
    transcript.date(&record["timestamp"]);
    transcript.say(speaker, &text, Identity::Next { name: item["id"].word(), within: "" });
}

fn typed(content: &Json) -> String {
    let text = words::spoken(content);
    skill_as_command(match text.split_once(REQUEST_HEADING) {
        Some((_, request)) => request.to_owned(),
        None if words::starts_with_any(&text, MACHINE_OPENINGS) => String::new(),
        None => text,
    })
}

/// Codex calls memtail's commands as skills: `$remember …`, or a link such as `[$remember](path) …`.
pub fn skill_as_command(text: String) -> String {
    let called = || {
        let (name, rest) = match text.trim().strip_prefix("[$") {
            Some(link) => {
                link.split_once("](").and_then(|(name, rest)| Some((name, rest.split_once("SKILL.md)")?.1)))?
            }
            None => {
                text.trim().strip_prefix('$').map(|call| call.split_once(char::is_whitespace).unwrap_or((call, "")))?
            }
        };
        // PHP has variables of these names.
        let is_ours = words::MEMORY_COMMANDS.contains(&name) && !rest.trim_start().starts_with('=');
        is_ours.then(|| format!("/{name} {}", rest.trim()))
    };
    called().unwrap_or(text)
}

/// The questions are in a tool call and the answers in its output, each as JSON within a string.
fn read_form(record: &Json, transcript: &mut Transcript) {
    let item = &record["payload"];
    let call = item["call_id"].word();
    if item["type"].word() == "function_call" && item["name"].word() == "request_user_input" {
        transcript.held =
            vec![Held { tag: call.to_owned(), text: item["arguments"].text().into_owned(), is_due: false }];
    } else if let Some(asked) = transcript.held.pop_if(|held| held.tag == call) {
        let output = item["output"].text();
        let (Some((asked, _)), Some((output, _))) = (Json::object(&asked.text), Json::object(&output)) else { return };
        transcript.date(&record["timestamp"]);
        for (number, form) in asked["questions"].items().iter().enumerate() {
            let answers = output["answers"][&form["id"].text()]["answers"].items();
            let answers: Vec<_> = answers.iter().map(Json::text).collect();
            let said = answers.iter().map(|answer| answer.trim_start_matches("user_note: ").to_owned());
            transcript.answer(
                &words::question(form, &answers.join(", ")),
                &words::join(said),
                &format!("{call}-{number}"),
            );
        }
    }
}
