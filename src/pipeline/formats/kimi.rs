//! Kimi Code: `sessions/FOLDER/SESSION/agents/main/wire.jsonl`, with the working folder in the session's `state.json`.

use super::transcript::Identity;
use super::{Format, Json, Transcript, json, words};
use crate::config::clients;
use crate::domain::cursor::Flaw;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "kimi",
    folders: |home| vec![clients::kimi(home).join("sessions")],
    is_transcript: |path| path.ends_with("main/wire.jsonl"),
    recognises: |record| record["type"].keyword() == "turn.prompt" && record["input"].is_list(),
    read,
    typed,
    ..Format::DEFAULT
};

/// Ends the instructions of a skill that the user called.
const SKILL_END: &str = "</skill-loaded>";

fn read(record: &Json, transcript: &mut Transcript) {
    let (event, time) = (&record["event"], &record["time"]);
    match (&*record["type"].keyword(), &*event["type"].keyword()) {
        _ if !matches!(record["agentId"].word(), "" | "main") => (),
        ("turn.prompt" | "turn.steer", _) => read_prompt(record, transcript),
        ("context.undo", _) => match record["count"].word().parse::<f64>() {
            Ok(count) => transcript.rewind_by(count as usize),
            Err(_) => transcript.flaw = Some(Flaw::WrongField),
        },
        (_, "content.part") => {
            transcript.date(time);
            transcript.say(Speaker::Assistant, &words::block_text(&event["part"]), Identity::Own(event["uuid"].word()));
        }
        (_, "tool.call") => transcript.call_tool(event["toolCallId"].word(), event["name"].word(), &event["args"]),
        (_, "tool.result") => {
            let (id, result) = (event["toolCallId"].word(), &event["result"]);
            transcript.tool_result(id, result["isError"].is_true(), time, || words::spoken(&result["output"]));
        }
        _ => (),
    }
}

fn read_prompt(record: &Json, transcript: &mut Transcript) {
    let origin = &record["origin"];
    let text = match &*origin["kind"].keyword() {
        _ if record["trigger"].word() == "continue" => return,
        "" | "user" => words::spoken(&record["input"]),
        "skill_activation" | "plugin_command" if origin["trigger"].word() == "user-slash" => {
            words::command(origin["skillName"].word(), &origin.any(&["skillArgs", "commandArgs"]).text())
        }
        _ => return,
    };
    if transcript.thread.place.is_empty() {
        locate(transcript);
    }
    transcript.date(&record["time"]);
    transcript.seed_with_time();
    // An undo counts prompts, but not what was typed during a turn.
    if record["type"].keyword() == "turn.prompt" {
        transcript.checkpoint("");
    }
    transcript.say(Speaker::User, &text, Identity::Own(record["promptId"].word()));
}

fn locate(transcript: &mut Transcript) {
    let state = transcript.path.ancestors().nth(3).and_then(|session| json::read_file(&session.join("state.json")));
    if let Some(state) = state.as_deref().and_then(Json::parse) {
        transcript.locate(&state["id"], state.any(&["cwd", "workDir"]));
    }
}

fn typed(prompt: &str) -> String {
    let prompt = words::unwrapped(prompt.rsplit(SKILL_END).next().unwrap_or(prompt));
    // A conversation that was imported from another client is one long prompt.
    if prompt.starts_with("<imported_conversation>") { String::new() } else { prompt }
}
