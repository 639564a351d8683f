//! The export of claude.ai.

use super::transcript::Identity;
use super::tree::{self, Node};
use super::{Format, Json, Transcript, time, words};

pub static FORMAT: Format = Format {
    name: "claude-ai",
    recognises: |record| record["chat_messages"].is_list(),
    read,
    typed: str::to_owned,
    is_two_sided: true,
    ..Format::DEFAULT
};

fn read(conversation: &Json, transcript: &mut Transcript) {
    transcript.begin_conversation(conversation["uuid"].word().to_owned());
    transcript.date(&conversation["created_at"]);
    transcript.expect_whole();
    let messages = conversation["chat_messages"].items();
    let nodes = messages.iter().map(|message| {
        let (id, parent) = (message["uuid"].word(), message["parent_message_uuid"].word());
        Node { id, parent, time: time::parse(message["created_at"].word()), message }
    });
    for message in tree::shown_branch(nodes.collect(), conversation["current_leaf_message_uuid"].word()) {
        let Some(speaker) = transcript.speaker(&message["sender"]) else { continue };
        // Where there are blocks, `text` repeats them with the model's thoughts mixed in.
        let content = if message["content"].items().is_empty() { &message["text"] } else { &message["content"] };
        transcript.date(&message["created_at"]);
        transcript.say(speaker, &words::spoken(content), Identity::Own(message["uuid"].word()));
    }
    transcript.title(&conversation["name"]);
}
