//! Qwen Code: Claude Code's envelope around Gemini's parts.

use super::transcript::{Held, Identity};
use super::{Format, Json, Transcript, words};
use crate::config::{clients, variable};
use crate::domain::cursor::Flaw;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "qwen",
    folders: |home| {
        let own = clients::qwen(home);
        variable("QWEN_RUNTIME_DIR").into_iter().chain([own]).map(|folder| folder.join("projects")).collect()
    },
    is_transcript: |path| {
        path.parent().is_some_and(|folder| folder.ends_with("chats")) && (Format::DEFAULT.is_transcript)(path)
    },
    recognises: |record| record["sessionId"].exists() && record["message"]["parts"].exists(),
    read,
    typed: |prompt| words::unwrapped(&words::without_elements(prompt.to_owned(), MACHINE_ELEMENTS)),
    templates: |home, place| vec![clients::qwen(home).join("commands"), place.join(".qwen/commands")],
    ..Format::DEFAULT
};

const MACHINE_ELEMENTS: &[&str] = &["qwen:user-prompt-submit-context", "system-reminder"];

fn read(record: &Json, transcript: &mut Transcript) {
    if record["isSidechain"].is_true() {
        return;
    }
    transcript.locate(&record["sessionId"], &record["cwd"]);
    let (kind, subtype) = (record["type"].keyword(), record["subtype"].keyword());
    let (payload, parent) = (&record["systemPayload"], &record["parentUuid"]);
    match (&*kind, &*subtype) {
        ("system", "rewind") => transcript.rewind_to(parent.word()),
        ("user", "") | ("system", "slash_command") => {
            transcript.date(&record["timestamp"]);
            transcript.checkpoint(parent.word());
        }
        _ => (),
    }
    let is_from_a_person = matches!(record["provenance"].word(), "" | "real_user");
    let (speaker, text) = match (&*kind, &*subtype) {
        ("user", "" | "mid_turn_user_message") if is_from_a_person => {
            (Speaker::User, transcript.held.pop().map_or_else(|| typed(record), |command| command.text))
        }
        // The next prompt is what this command expands to.
        ("system", "slash_command") if payload["phase"].word() != "result" => {
            let call = payload["rawCommand"].text();
            let (name, arguments) = call.trim().split_once(char::is_whitespace).unwrap_or((&call, ""));
            let command = Held { tag: String::new(), text: words::command(name, arguments), is_due: false };
            return transcript.held = payload["sentToModel"].is_true().then_some(command).into_iter().collect();
        }
        ("assistant", _) => (Speaker::Assistant, words::spoken(&record["message"]["parts"])),
        ("tool_result", _) => return read_results(record, transcript),
        ("system", "custom_title") => return transcript.title(&payload["customTitle"]),
        (kind, _) if !matches!(kind, "user" | "system") && record["message"].exists() => {
            return transcript.flaw = Some(Flaw::UnknownRole);
        }
        _ => return,
    };
    transcript.date(&record["timestamp"]);
    transcript.say(speaker, &text, Identity::Own(record["uuid"].word()));
    transcript.note_stated_branch(&record["gitBranch"], &record["timestamp"]);
    for part in record["message"]["parts"].items() {
        let call = &part["functionCall"];
        transcript.call_tool(call["id"].word(), call["name"].word(), &call["args"]);
    }
}

fn read_results(record: &Json, transcript: &mut Transcript) {
    if transcript.awaits_result_in(&record["message"]) {
        let is_error = matches!(record["toolCallResult"]["status"].word(), "error" | "cancelled");
        for part in record["message"]["parts"].items() {
            let id = part["functionResponse"]["id"].word();
            transcript.tool_result(id, is_error, &record["timestamp"], || words::function_response(&part));
        }
    }
}

/// Parts after the first come from hooks and referenced files, and older versions don't mark them.
fn typed(record: &Json) -> String {
    let shown = &record["systemPayload"]["displayText"];
    let first_part = || record["message"]["parts"].items().iter().map(words::block_text).find(|text| !text.is_empty());
    let text = if shown.exists() { shown.text().into_owned() } else { first_part().unwrap_or_default() };
    words::without_elements(text, MACHINE_ELEMENTS)
}
