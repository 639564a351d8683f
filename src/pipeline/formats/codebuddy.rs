//! CodeBuddy Code: items of OpenAI's Responses API, with Claude Code's tags in their text.

use super::transcript::Identity;
use super::{Format, Json, Transcript, words};
use crate::config::clients;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "codebuddy",
    folders: |home| vec![clients::codebuddy(home).join("projects")],
    recognises: |record| {
        record["type"].keyword() == "message" && record["providerData"].exists() && record["id"].exists()
    },
    read,
    typed: |prompt| if prompt.starts_with('!') { String::new() } else { (super::claude_code::FORMAT.typed)(prompt) },
    ..Format::DEFAULT
};

/// The start of the result of a command that was refused permission, which doesn't count as a failure.
const REFUSAL: &str = "Error: Permission to use";

fn read(record: &Json, transcript: &mut Transcript) {
    let (time, call) = (&record["timestamp"], record["callId"].word());
    transcript.locate(&record["sessionId"], &record["cwd"]);
    match &*record["type"].keyword() {
        _ if record["role"].exists() && record["content"].exists() => read_message(record, transcript),
        "resend-fork-notice" => transcript.rewind_to(record["parentId"].word()),
        "custom-title" | "ai-title" => transcript.title(record.any(&["customTitle", "aiTitle"])),
        "function_call" => {
            let arguments = record["arguments"].text();
            transcript.call_tool(call, record["name"].word(), &Json::parse(&arguments).unwrap_or_default());
        }
        "function_call_result" => {
            let is_error = record["status"].word() != "completed" || record["providerData"]["error"].exists();
            transcript.tool_result(call, is_error, time, || printed(&record["output"]));
        }
        _ => (),
    }
}

/// What a command printed, then its exit code, without the labels of the two streams.
fn printed(output: &Json) -> String {
    let text = words::spoken(output);
    if text.starts_with(REFUSAL) {
        return String::new();
    }
    let text = text.rsplit_once("\nWall Time: ").map_or(&*text, |(before, _)| before);
    let labels = ["Stdout: (empty)", "Stderr: (empty)", "Stdout: ", "Stderr: "];
    labels.iter().fold(text.to_owned(), |text, label| text.replacen(label, "", 1))
}

fn read_message(record: &Json, transcript: &mut Transcript) {
    let Some(speaker) = transcript.speaker(&record["role"]) else { return };
    let is = |flag: &str| record["providerData"][flag].is_true();
    transcript.date(&record["timestamp"]);
    if speaker == Speaker::User && !is("isCompactInternal") {
        transcript.checkpoint(record["parentId"].word());
    }
    if !["skipRun", "isMeta", "isCompactInternal", "isSummary", "isSubAgent"].into_iter().any(is) {
        transcript.say(speaker, &words::spoken(&record["content"]), Identity::Own(record["id"].word()));
    }
}
