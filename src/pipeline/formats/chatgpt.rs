//! ChatGPT's export, in which a conversation is a tree of messages and abandoned edits.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::transcript::Identity;
use super::{Format, Json, Transcript, words};
use crate::base::id::Id;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "chatgpt",
    recognises: |record| record["mapping"].exists(),
    read,
    typed: str::to_owned,
    ..Format::DEFAULT
};

/// Private-use characters enclose each citation, and mark the words that it backs.
static CITATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("\u{e200}[^\u{e201}]*\u{e201}|[\u{e200}-\u{e206}]").expect("the pattern is valid"));

fn read(conversation: &Json, transcript: &mut Transcript) {
    if conversation["is_do_not_remember"].is_true() {
        return;
    }
    transcript.begin_conversation(conversation.any(&["conversation_id", "id"]).word().to_owned());
    transcript.date(&conversation["create_time"]);
    transcript.read_whole(|transcript| {
        shown_branch(conversation).into_iter().for_each(|(id, node)| read_message(id, &node["message"], transcript));
    });
    transcript.title(&conversation["title"]);
}

/// The nodes from the root to the current one or, if none is named, to the newest.
fn shown_branch<'a, 'text>(conversation: &'a Json<'text>) -> Vec<(&'a str, &'a Json<'text>)> {
    let mut nodes: HashMap<_, _> = conversation["mapping"].fields().collect();
    let created = |node: &Json| node["message"]["create_time"].word().parse().unwrap_or(0.0_f64);
    let newest = || conversation["mapping"].fields().max_by(|(_, a), (_, b)| created(a).total_cmp(&created(b)));
    let mut next = nodes.remove_entry(conversation["current_node"].word()).or_else(newest);
    let mut branch = Vec::new();
    while let Some((id, node)) = next {
        branch.push((id, node));
        next = nodes.remove_entry(node["parent"].word());
    }
    branch.reverse();
    branch
}

fn read_message(id: &str, message: &Json, transcript: &mut Transcript) {
    let Ok(speaker) = message["author"]["role"].word().parse::<Speaker>() else { return };
    let (content, metadata) = (&message["content"], &message["metadata"]);
    let is_shown = matches!(message["recipient"].word(), "" | "all")
        && !metadata["is_visually_hidden_from_conversation"].is_true();
    match content["content_type"].word() {
        "text" | "multimodal_text" if is_shown => {
            let text = words::join(content["parts"].items().iter().map(words::block_text));
            transcript.date(&message["create_time"]);
            transcript.say(speaker, &CITATION.replace_all(&text, ""), Identity::Own(id));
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
