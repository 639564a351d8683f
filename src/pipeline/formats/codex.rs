//! Codex, in its legacy and paginated dialects. Only its events are read: other records repeat them with machine text.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use jiff::Timestamp;
use walkdir::WalkDir;

use super::transcript::{Held, Identity};
use super::{Format, Json, Transcript, time, words};
use crate::base::id::Id;
use crate::config::clients;
use crate::domain::cursor::Interface;
use crate::domain::project::repository;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "codex",
    folders: |home| {
        let codex = clients::codex(home);
        FOLDERS.map(|name| codex.join(name)).into()
    },
    is_transcript: |path| [".jsonl", ".jsonl.zst"].iter().any(|ending| path.to_string_lossy().ends_with(ending)),
    recognises: |record| {
        record["payload"].exists()
            && matches!(&*record["type"].keyword(), "session_meta" | "turn_context" | "event_msg")
    },
    read,
    typed,
    templates: |home, _| vec![clients::codex(home).join("prompts")],
    ..Format::DEFAULT
};

const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];

/// The IDE extension and the desktop app put one of these between the context that they add and the prompt.
const REQUEST_HEADINGS: [&str; 2] = ["## My request for Codex:", "## My request:"];

/// What `/init` sends.
const INIT_PROMPT: &str = "Generate a file named AGENTS.md that serves as a contributor guide";

/// The element that holds the answers to questions which the agent asked without waiting.
const LATE_ANSWERS: &str = "send_user_message_question_reply";

/// The prefix of the ids of turns that Codex has copied from another client's history.
const IMPORTED_TURN: &str = "external-import-turn-";

/// The openings of the result of a call that was not carried out.
const REFUSALS: [&str; 5] =
    ["apply_patch verification failed", "patch rejected", "exec command rejected", "exec_command failed", "aborted"];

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
    match &*record["type"].keyword() {
        // A fork repeats its parent's header after its own.
        "session_meta" if transcript.thread.session.is_empty() => read_header(record, transcript),
        "turn_context" => {
            transcript.locate(&Json::default(), &payload["cwd"]);
            enter_turn(record, transcript);
        }
        "event_msg" => read_event(record, transcript),
        "response_item" => {
            read_tool_item(record, transcript);
            if transcript.is_holding() || payload.mentions("request_user_input") {
                read_form(record, transcript);
            }
        }
        "compacted" => transcript.note_compaction("", &payload["message"].text(), &record["timestamp"]),
        _ => (),
    }
}

fn read_header(record: &Json, transcript: &mut Transcript) {
    let header = &record["payload"];
    let source = &header["source"];
    transcript.locate(&header["id"], &header["cwd"]);
    transcript.thread.remote =
        Some(header["git"]["repository_url"].text()).filter(|url| !url.is_empty()).map(|url| repository::name_of(&url));
    transcript.seed(header.any(&["forked_from_id", "id"]).word());
    transcript.thread.ignored =
        source.any(&["subagent", "internal"]).exists() || header["thread_source"].word() == "subagent";
    transcript.thread.interface = match source.word() {
        "exec" if header["originator"].word().contains("sdk") => Interface::Library,
        "exec" | "mcp" => Interface::Command,
        _ => Interface::Chat,
    };
    if !transcript.thread.ignored {
        transcript.note_stated_branch(&header["git"]["branch"], &record["timestamp"]);
    }
    if let (Some(since), Some(now)) = (reverted_to(header, &transcript.path), time::parse(record["timestamp"].word())) {
        transcript.withdraw(since.as_millisecond()..=now.as_millisecond() - 1);
    }
}

/// A reverted thread continues in a new file, `…THREAD_ROLLOUT.jsonl`, whose header says how much of the earlier file
/// still holds. Returns the time of the first reverted record.
fn reverted_to(header: &Json, file: &Path) -> Option<Timestamp> {
    let (thread, base) = (header["id"].word(), &header["history_base"]);
    let is_reverted = base["thread_id"].word() == thread || file.to_str()?.contains(&format!("{thread}_"));
    if thread.is_empty() || !is_reverted {
        return None;
    }
    if !base.exists() {
        return Some(Timestamp::UNIX_EPOCH);
    }
    let ending = format!("{}.jsonl", base.any(&["rollout_id", "thread_id"]).word());
    let home = file.ancestors().find(|folder| FOLDERS.iter().any(|name| folder.ends_with(name)))?.parent()?;
    let earlier = FOLDERS.iter().flat_map(|name| WalkDir::new(home.join(name))).flatten().find(|entry| {
        entry.file_type().is_file() && entry.path() != file && entry.file_name().to_string_lossy().ends_with(&ending)
    })?;
    // Every record starts with its time.
    let mut start = [0; 256];
    let length = File::open(earlier.path()).ok()?.read_at(&mut start, base["end_byte_offset"].word().parse().ok()?);
    let start = String::from_utf8_lossy(&start[..length.ok()?]);
    time::parse(start.split_once("\"timestamp\"")?.1.split('"').nth(1)?)
}

/// Seeds the keys with the turn's id. Forks and both dialects share turn ids and text, but not times or item ids.
fn enter_turn(record: &Json, transcript: &mut Transcript) {
    if !record["payload"]["turn_id"].exists() {
        return;
    }
    let turn = record["payload"]["turn_id"].word();
    // Older versions count their turns from 0 in every conversation.
    let within = if turn.parse::<u64>().is_ok() { transcript.thread.session.as_str() } else { "" };
    transcript.seed(format!("{within}{turn}"));
    transcript.thread.copying_since = turn.starts_with(IMPORTED_TURN).then_some(0);
}

fn read_event(record: &Json, transcript: &mut Transcript) {
    let (event, item) = (&record["payload"], &record["payload"]["item"]);
    let (speaker, content) = match (&*event["type"].keyword(), item["type"].word()) {
        ("item_completed", "CommandExecution" | "FileChange") => return read_finished_tool(record, transcript),
        ("task_started", _) => {
            transcript.held.clear();
            transcript.open_calls.clear();
            return enter_turn(record, transcript);
        }
        ("thread_rolled_back", _) => {
            transcript.held.clear();
            return transcript.rewind_by(event["num_turns"].word().parse().unwrap_or(0));
        }
        // A goal's objective is repeated with each change of its status.
        ("thread_goal_updated", _) => {
            let objective = event["goal"]["objective"].text();
            let key = Id::of([FORMAT.name, &transcript.thread.session, &objective]);
            transcript.date(&record["timestamp"]);
            transcript.say(Speaker::User, &objective, Identity::Key { name: "", key });
            return;
        }
        ("thread_name_updated", _) => return transcript.title(&event["thread_name"]),
        ("user_message", _) => (Speaker::User, &event["message"]),
        ("agent_message", _) => (Speaker::Assistant, &event["message"]),
        ("item_completed", "UserMessage") => (Speaker::User, &item["content"]),
        ("item_completed", "AgentMessage") => (Speaker::Assistant, &item["content"]),
        _ => return,
    };
    enter_turn(record, transcript);
    transcript.date(&record["timestamp"]);
    let mut text = words::spoken(content);
    if speaker == Speaker::User {
        transcript.checkpoint("");
        text = keyed_words(text);
    }
    transcript.say(speaker, &text, Identity::Next { name: item["id"].word(), within: "" });
    if speaker == Speaker::User && text.trim_start().starts_with('<') {
        read_late_answers(&text, transcript);
    }
}

/// A call or its result, as the model saw it.
fn read_tool_item(record: &Json, transcript: &mut Transcript) {
    let item = &record["payload"];
    let (id, name) = (item["call_id"].word(), item["name"].word());
    match item["type"].word() {
        "function_call" => {
            Json::parse(&item["arguments"].text()).inspect(|arguments| transcript.call_tool(id, name, arguments));
        }
        "custom_tool_call" => transcript.call_tool(id, name, &item["input"]),
        "local_shell_call" => transcript.call_tool(id, "shell", &item["action"]),
        "function_call_output" | "custom_tool_call_output" if transcript.awaits_result_in(&item["call_id"]) => {
            let output = words::spoken(&item["output"]);
            let is_error = words::starts_with_any(&output, &REFUSALS);
            transcript.tool_result(id, is_error, &record["timestamp"], || match Json::object(&output) {
                Some((older, _)) => printed(&older["metadata"]["exit_code"], &older["output"]),
                None => output.clone(),
            });
        }
        _ => (),
    }
}

/// Reads a finished-tool event. The paginated dialect has these even for tools called from a model's script.
fn read_finished_tool(record: &Json, transcript: &mut Transcript) {
    let item = &record["payload"]["item"];
    let (id, status) = (item["id"].word(), item["status"].word());
    match item["type"].word() {
        "FileChange" => transcript.call_editor(id, item["changes"].fields().map(|(path, _)| path)),
        _ => transcript.call_tool(id, "shell", item),
    }
    let output = || printed(&item["exit_code"], &item["aggregated_output"]);
    transcript.tool_result(id, matches!(status, "failed" | "declined"), &record["timestamp"], output);
}

fn printed(exit_code: &Json, output: &Json) -> String {
    format!("Exit code: {}\nOutput:\n{}", exit_code.word(), output.text())
}

/// The part of a prompt that its key is made from. Stored keys depend on this, so add new rules to [`typed`] instead.
fn keyed_words(prompt: String) -> String {
    skill_as_command(match prompt.split_once(REQUEST_HEADINGS[0]) {
        Some((_, request)) => request.to_owned(),
        None if words::starts_with_any(&prompt, MACHINE_OPENINGS) => String::new(),
        None => prompt,
    })
}

fn typed(prompt: &str) -> String {
    // The context can quote a heading, so the last one counts.
    let request = REQUEST_HEADINGS.iter().filter_map(|heading| Some(prompt.rsplit_once(heading)?.1));
    let request = words::unwrapped(request.min_by_key(|request| request.len()).unwrap_or(prompt));
    let is_machine = words::starts_with_any(&request, MACHINE_OPENINGS)
        || words::starts_with_any(&request, &[INIT_PROMPT, &format!("<{LATE_ANSWERS}>")]);
    if is_machine { String::new() } else { skill_as_command(request) }
}

fn read_late_answers(prompt: &str, transcript: &mut Transcript) {
    let Some(answers) = words::inside(prompt, LATE_ANSWERS).and_then(Json::parse) else { return };
    let (answers, prompt_key) =
        (if answers.is_list() { answers.items() } else { vec![answers] }, transcript.thread.chain);
    for (number, form) in answers.iter().enumerate() {
        let id = format!("{}-{number}", Id(prompt_key));
        transcript.answer(&form["question"].text(), &words::spoken(&form["answer"]), &id);
    }
}

/// Codex calls memtail's commands as skills: `$remember …`, or a link such as `[$remember](path) …`.
fn skill_as_command(text: String) -> String {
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
