//! The export of claude.ai.

use super::transcript::Identity;
use super::{Format, Json, Transcript, words};
use crate::domain::turn::Speaker;

pub static FORMAT: Format =
    Format { name: "claude-ai", recognises: |record| record["chat_messages"].is_list(), read, ..Format::DEFAULT };

fn read(conversation: &Json, transcript: &mut Transcript) {
    transcript.begin_conversation(conversation["uuid"].word().to_owned());
    transcript.date(&conversation["created_at"]);
    for message in conversation["chat_messages"].items() {
        let speaker = match message["sender"].word() {
            "human" => Speaker::User,
            "assistant" => Speaker::Assistant,
            _ => continue,
        };
        // Where there are blocks, `text` repeats them with the model's thoughts mixed in.
        let content = if message["content"].items().is_empty() { &message["text"] } else { &message["content"] };
        transcript.date(&message["created_at"]);
        transcript.say(speaker, &words::spoken(content), Identity::Own(message["uuid"].word()));
    }
    transcript.title(&conversation["name"]);
}
