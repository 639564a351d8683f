//! DeepSeek's export: a tree like ChatGPT's, whose messages are lists of fragments.

use super::transcript::Identity;
use super::tree::{self, Node};
use super::{Format, Json, Transcript, time, words};
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "deepseek",
    recognises: |record| record["mapping"].exists() && record["inserted_at"].exists(),
    read,
    typed: str::to_owned,
    is_two_sided: true,
    ..Format::DEFAULT
};

fn read(conversation: &Json, transcript: &mut Transcript) {
    let session = conversation["id"].word();
    transcript.begin_conversation(session.to_owned());
    transcript.expect_whole();
    transcript.date(&conversation["inserted_at"]);
    let nodes = conversation["mapping"].fields().map(|(id, node)| {
        let time = time::parse(node["message"]["inserted_at"].word());
        Node { id, parent: node["parent"].word(), time, message: (id, &node["message"]) }
    });
    for (id, message) in tree::shown_branch(nodes.collect(), "") {
        let fragments = message["fragments"].items();
        // A reply can be stamped a moment before its prompt, so only prompts set the time.
        for (kind, speaker) in [("request", Speaker::User), ("response", Speaker::Assistant)] {
            let own = fragments.iter().filter(|fragment| fragment["type"].keyword() == kind);
            let text = words::join(own.map(|fragment| fragment["content"].text().into_owned()));
            if speaker == Speaker::User && !text.is_empty() {
                transcript.date(&message["inserted_at"]);
            }
            transcript.say(speaker, &text, Identity::Own(&format!("{session}-{id}-{speaker}")));
        }
    }
    transcript.title(&conversation["title"]);
}
