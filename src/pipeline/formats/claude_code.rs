//! Claude Code. Few of its `user` records were typed, and much that was typed is in other records.

use super::transcript::{Held, Identity};
use super::{Format, Json, Transcript, words};
use crate::config::clients;
use crate::domain::cursor::{Flaw, Interface};
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "claude-code",
    folders: |home| vec![clients::claude_code(home).join("projects")],
    recognises: |record| {
        let is_turn = record["message"]["content"].exists() && record.any(&["uuid", "sessionId"]).exists();
        let is_own = matches!(record["type"].word(), "ai-title" | "custom-title" | "queue-operation" | "attachment");
        (is_turn && record["type"].exists()) || (is_own && record["sessionId"].exists())
    },
    read,
    typed: |prompt| words::unwrapped(&without_client_text(prompt.to_owned())),
    ..Format::DEFAULT
};

/// The openings of text that the client, a hook or another agent wrote in the user's role, often with no flag.
const MACHINE_OPENINGS: &[&str] = &[
    "This session is being continued",
    "<task-notification",
    "<teammate-message",
    "<local-command-",
    "<bash-stdout",
    "<bash-stderr",
    "<bash-input",
    "[Request interrupted by user",
    "Caveat: The messages below",
    "Stop hook feedback:",
    "Base directory for this skill:",
    "Unknown skill:",
    "Unknown slash command:",
];
const MACHINE_ELEMENTS: &[&str] =
    &["system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "user-prompt-submit-hook"];

/// The client starts a conversation with a plan that the user has approved, and ends it with any comment of theirs.
const PLAN: &str = "Implement the following plan:";
const PLAN_FEEDBACK: &str = "User feedback on this plan:";

const REJECTION: &str = "The user doesn't want to proceed";

/// From this version, a prompt typed while the agent works gets a record of its own.
const FIRST_TO_ATTACH_PROMPTS: [u32; 3] = [2, 1, 98];

fn read(record: &Json, transcript: &mut Transcript) {
    if record["isSidechain"].is_true() {
        return;
    }
    transcript.locate(&record["sessionId"], &record["cwd"]);
    transcript.thread.is_linked |= record["parentUuid"].exists();
    if record["version"].exists() {
        let version = record["version"].word().split('.').map(|number| number.parse().unwrap_or(u32::MAX));
        transcript.thread.legacy = version.lt(FIRST_TO_ATTACH_PROMPTS);
    }
    match &*record["type"].keyword() {
        "user" => read_user(record, transcript),
        "assistant" => read_assistant(record, transcript),
        "attachment" => read_attachment(record, transcript),
        "pr-link" => transcript.note_pull_request(&record["prUrl"].text(), &record["timestamp"]),
        "queue-operation" if transcript.thread.legacy => read_queue(record, transcript),
        "custom-title" | "ai-title" => transcript.title(record.any(&["customTitle", "aiTitle"])),
        _ if matches!(record["message"]["role"].word(), "user" | "assistant") => {
            transcript.flaw = Some(Flaw::UnknownRole)
        }
        _ => (),
    }
}

fn read_assistant(record: &Json, transcript: &mut Transcript) {
    for absorbed in transcript.held.extract_if(.., |held| held.is_due).collect::<Vec<_>>() {
        transcript.say(Speaker::User, &absorbed.text, Identity::Own(&absorbed.tag));
    }
    let message = &record["message"];
    if message["model"].word() != "<synthetic>" && !record["isApiErrorMessage"].is_true() {
        let content = &message["content"];
        transcript.note_stated_branch(&record["gitBranch"], &record["timestamp"]);
        if content.is_string() || content.mentions("\"text\"") {
            say(record, Speaker::Assistant, &words::spoken(content), transcript);
        }
        if content.mentions("\"tool_use\"") {
            for block in content.items() {
                transcript.call_tool(block["id"].word(), block["name"].word(), &block["input"]);
            }
        }
    }
}

fn read_user(record: &Json, transcript: &mut Transcript) {
    let message = &record["message"];
    let is_tool_result =
        message.mentions("\"tool_result\"") && (record["toolUseResult"].exists() || message["content"].is_list());
    let is_summary = record["isCompactSummary"].is_true();
    let (id, time) = (record["uuid"].word(), &record["timestamp"]);
    if is_tool_result {
        read_results(record, transcript);
    } else if is_summary {
        transcript.note_compaction(id, &words::spoken(&message["content"]), time);
    } else {
        follow_branch(record, transcript);
        if let Some(plan) = message.mentions(PLAN).then(|| words::spoken(&message["content"])) {
            plan.trim_start().strip_prefix(PLAN).into_iter().for_each(|plan| transcript.note_plan(id, plan, time));
        }
    }
    let is_machine = record["isMeta"].is_true()
        || is_summary
        || (record["planContent"].exists() && !message.mentions(PLAN_FEEDBACK))
        || record["promptSource"].word() == "system"
        || !is_from_a_person(record);
    if is_machine {
        return;
    }
    if !is_tool_result {
        let text = typed(&message["content"]);
        if !text.is_empty() {
            transcript.held.retain(|held| held.is_due && held.text != text);
            transcript.open_calls.clear();
        }
        say(record, Speaker::User, &text, transcript);
    } else if record["toolUseResult"].mentions("\"answers\"") && record["toolUseResult"]["answers"].exists() {
        read_answers(record, transcript);
    } else if message.mentions("\"text\"") || message.mentions("to proceed") {
        say(record, Speaker::User, &words::join(message["content"].items().iter().map(beside_a_tool)), transcript);
    }
}

fn read_results(record: &Json, transcript: &mut Transcript) {
    if transcript.awaits_result_in(&record["message"]) {
        for block in record["message"]["content"].items() {
            let (id, is_error) = (block["tool_use_id"].word(), block["is_error"].is_true());
            transcript.tool_result(id, is_error, &record["timestamp"], || words::spoken(&block["content"]));
        }
    }
}

/// A prompt that follows a rewind has the same parent as the one that it replaces.
fn follow_branch(record: &Json, transcript: &mut Transcript) {
    let parent = &record["parentUuid"];
    // Converted transcripts give no record a parent, so a null parent counts only at the start or once parents were
    // seen.
    if parent.exists() || (parent.is_null() && (transcript.thread.is_linked || transcript.thread.given.is_none())) {
        transcript.date(&record["timestamp"]);
        transcript.branch_from(parent.word());
    }
}

fn read_attachment(record: &Json, transcript: &mut Transcript) {
    let attachment = &record["attachment"];
    if attachment["type"].word() == "queued_command"
        && attachment["commandMode"].word() == "prompt"
        && !attachment["isMeta"].is_true()
        && is_from_a_person(attachment)
    {
        transcript.held.clear();
        say(record, Speaker::User, &typed(&attachment["prompt"]), transcript);
    }
}

/// Reads the prompt queue's log. In older versions, a prompt typed during a running turn is only recorded there.
fn read_queue(record: &Json, transcript: &mut Transcript) {
    let first_waiting = transcript.held.iter().position(|held| !held.is_due);
    match (record["operation"].word(), first_waiting) {
        ("enqueue", _) => {
            let text = Some(typed(&record["content"])).filter(|text| !text.starts_with(['<', '{', '/']));
            let tag = format!("queued-{}-{}", record["timestamp"].word(), record["content"].raw().len());
            transcript.held.push(Held { tag, text: text.unwrap_or_default(), is_due: false });
        }
        ("remove", Some(first)) => {
            transcript.date(&record["timestamp"]);
            transcript.held[first].is_due = true;
        }
        ("dequeue", Some(first)) => drop(transcript.held.remove(first)),
        ("popAll", _) => transcript.held.retain(|held| held.is_due),
        _ => (),
    }
}

fn read_answers(record: &Json, transcript: &mut Transcript) {
    let (result, uuid) = (&record["toolUseResult"], record["uuid"].word());
    let forms = result["questions"].items();
    transcript.date(&record["timestamp"]);
    let place_of = |question: &str| forms.iter().position(|form| form["question"].text() == question);
    let mut answers = Vec::from_iter(result["answers"].fields());
    answers.sort_by_cached_key(|&(question, _)| place_of(question).unwrap_or(usize::MAX));
    for (number, (question, answer)) in answers.into_iter().enumerate() {
        let (answer, notes) = (words::spoken(answer), result["annotations"][question]["notes"].text().into_owned());
        let asked = place_of(question).map_or_else(|| question.to_owned(), |at| words::question(&forms[at], &answer));
        let answer = if answer.contains(notes.trim()) { answer } else { words::join([answer, notes]) };
        transcript.answer(&asked, &answer, &if number == 0 { uuid.to_owned() } else { format!("{uuid}-{number}") });
    }
}

fn say(record: &Json, speaker: Speaker, text: &str, transcript: &mut Transcript) {
    if text.is_empty() {
        return;
    }
    transcript.date(&record["timestamp"]);
    transcript.seed_with_time();
    // A script can continue a person's conversation, and the other way round.
    if speaker == Speaker::User && transcript.thread.interface != interface(record) {
        (transcript.thread.interface, transcript.thread.manner) = (interface(record), None);
    }
    transcript.say(speaker, text, Identity::Own(record["uuid"].word()));
}

fn interface(record: &Json) -> Interface {
    match (record["entrypoint"].word(), record["promptSource"].word()) {
        (_, "typed" | "queued") => Interface::Chat,
        ("sdk-cli" | "mcp" | "claude-code-github-action", _) | ("" | "cli", "sdk") => Interface::Command,
        (entry, _) if entry.starts_with("sdk") => Interface::Library,
        _ => Interface::Chat,
    }
}

fn is_from_a_person(record: &Json) -> bool {
    matches!(record["origin"]["kind"].word(), "" | "human")
}

fn typed(content: &Json) -> String {
    without_client_text(words::spoken(content))
}

fn without_client_text(prompt: String) -> String {
    let text = words::without_elements(prompt, MACHINE_ELEMENTS);
    if words::starts_with_any(&text, &["<command-name>", "<command-message>"]) {
        let part = |tag| words::inside(&text, tag).unwrap_or_default();
        words::command(part("command-name"), part("command-args"))
    } else if words::starts_with_any(&text, &[PLAN]) {
        text.rsplit_once(PLAN_FEEDBACK).map_or("", |(_, feedback)| feedback.trim()).to_owned()
    } else if words::starts_with_any(&text, MACHINE_OPENINGS) {
        String::new()
    } else {
        text.trim().to_owned()
    }
}

/// What the user typed on approving or rejecting a tool call.
fn beside_a_tool(block: &Json) -> String {
    if block["type"].word() != "tool_result" {
        return Some(typed(block)).filter(|text| text != "Tool loaded.").unwrap_or_default();
    }
    if !block["is_error"].is_true() {
        return String::new();
    }
    let result = words::spoken(&block["content"]);
    let feedback = result.strip_prefix(REJECTION).and_then(|rest| rest.split_once("the user said:\n"));
    let feedback =
        feedback.map_or("", |(_, said)| said.split("\n\nNote: The user's next message").next().unwrap_or(said));
    words::without_elements(feedback.to_owned(), MACHINE_ELEMENTS)
}
