//! ChatGPT's export, in which a conversation is a tree of messages and abandoned edits.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::transcript::Identity;
use super::tree::{self, Node};
use super::{Format, Json, Transcript, time, words};
use crate::base::id::Id;
use crate::base::pattern;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "chatgpt",
    recognises: |record| record["mapping"].exists(),
    read,
    typed: str::to_owned,
    is_two_sided: true,
    ..Format::DEFAULT
};

/// ChatGPT's inline markup: private-use characters enclose each citation, link and name, and separate its fields.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| pattern::regex("\u{e200}([^\u{e201}]*)\u{e201}|[\u{e200}-\u{e206}]"));

fn read(conversation: &Json, transcript: &mut Transcript) {
    if conversation["is_do_not_remember"].is_true() {
        return;
    }
    transcript.begin_conversation(conversation.any(&["conversation_id", "id"]).word().to_owned());
    transcript.expect_whole();
    transcript.date(&conversation["create_time"]);
    let nodes = conversation["mapping"].fields().map(|(id, node)| {
        let time = time::parse(node["message"]["create_time"].word());
        Node { id, parent: node["parent"].word(), time, message: (id, &node["message"]) }
    });
    for (id, message) in tree::shown_branch(nodes.collect(), conversation["current_node"].word()) {
        read_message(id, message, transcript);
    }
    transcript.title(&conversation["title"]);
}

/// What the page shows for a piece of markup. For a citation that is nothing.
fn shown(markup: &Captures) -> String {
    let mut parts = markup.get(1).map_or("", |inside| inside.as_str()).split('\u{e202}');
    match (parts.next().unwrap_or_default(), parts.next()) {
        ("url" | "link_title" | "video", Some(title)) => title.to_owned(),
        (kind, Some(fields)) if kind.ends_with("entity") => {
            let fields = Json::parse(fields).map(|fields| fields.items()).unwrap_or_default();
            fields.get(1).map(|name| name.text().into_owned()).unwrap_or_default()
        }
        _ => String::new(),
    }
}

fn read_message(id: &str, message: &Json, transcript: &mut Transcript) {
    let Some(speaker) = message.exists().then(|| transcript.speaker(&message["author"]["role"])).flatten() else {
        return;
    };
    let (content, metadata) = (&message["content"], &message["metadata"]);
    let is_shown = matches!(message["recipient"].word(), "" | "all")
        && !metadata["is_visually_hidden_from_conversation"].is_true();
    match &*content["content_type"].keyword() {
        "text" | "multimodal_text" if is_shown => {
            let text = words::join(content["parts"].items().iter().map(words::block_text));
            transcript.date(&message["create_time"]);
            transcript.say(speaker, &MARKUP.replace_all(&text, shown), Identity::Own(id));
        }
        // The custom instructions, which every conversation repeats.
        "user_editable_context" => {
            let written = &metadata["user_context_message_data"];
            let text =
                words::join(["about_user_message", "about_model_message"].map(|part| written[part].text().into()));
            let key = Id::of([FORMAT.name, &text]);
            transcript.say(Speaker::User, &text, Identity::Key { name: id, key });
        }
        _ => (),
    }
}
