//! Open WebUI's export. A chat has its messages twice: as a tree, and as a list of the branch that is shown.

use super::transcript::Identity;
use super::tree::{self, Node};
use super::{Format, Json, Transcript, time, words};
use crate::base::id::Id;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "open-webui",
    recognises: |record| record["chat"]["messages"].is_list() || record["chat"]["history"]["messages"].exists(),
    read,
    typed: str::to_owned,
    is_two_sided: true,
    ..Format::DEFAULT
};

fn read(record: &Json, transcript: &mut Transcript) {
    let (chat, history) = (&record["chat"], &record["chat"]["history"]);
    transcript.begin_conversation(record["id"].word().to_owned());
    transcript.expect_whole();
    transcript.date(&record["created_at"]);
    let nodes = history["messages"].fields().map(|(id, message)| Node {
        id,
        parent: message["parentId"].word(),
        time: time::parse(message["timestamp"].word()),
        message,
    });
    let (branch, listed) = (tree::shown_branch(nodes.collect(), history["currentId"].word()), chat["messages"].items());
    for message in if branch.is_empty() { listed.iter().collect() } else { branch } {
        let Some(speaker) = transcript.speaker(&message["role"]) else { continue };
        let text = words::spoken(&message["content"]);
        // Reasoning, tool calls and code that was run are inside `<details>` elements.
        let text = if speaker == Speaker::Assistant { words::without_elements(text, &["details"]) } else { text };
        transcript.date(&message["timestamp"]);
        // A message that is corrected in place keeps its id, so its text is part of the key too.
        let name = message["id"].word();
        transcript.say(speaker, &text, Identity::Key { name, key: Id::of([FORMAT.name, name, text.trim()]) });
    }
    transcript.title(if record["title"].exists() { &record["title"] } else { &chat["title"] });
}
