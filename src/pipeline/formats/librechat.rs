//! LibreChat's export of a conversation: a list of messages that name their parents, or a tree of `children`.

use super::transcript::Identity;
use super::tree::{self, Node};
use super::{Format, Json, Transcript, time, words};
use crate::base::id::Id;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "librechat",
    recognises: |record| record["conversationId"].exists() && record.any(MESSAGES).mentions("\"isCreatedByUser\""),
    read,
    typed: str::to_owned,
    is_two_sided: true,
    ..Format::DEFAULT
};

const MESSAGES: &[&str] = &["messagesTree", "messages"];

fn read(conversation: &Json, transcript: &mut Transcript) {
    transcript.begin_conversation(conversation["conversationId"].word().to_owned());
    transcript.expect_whole();
    let (mut messages, mut next) = (conversation.any(MESSAGES).items(), 0);
    while let Some(message) = messages.get(next) {
        let children = message["children"].items();
        messages.extend(children);
        next += 1;
    }
    let nodes = messages.iter().map(|message| {
        let (id, parent) = (message["messageId"].word(), message["parentMessageId"].word());
        Node { id, parent, time: time::parse(message["createdAt"].word()), message }
    });
    for message in tree::shown_branch(nodes.collect(), "").into_iter().filter(|message| !message["error"].is_true()) {
        let speaker = if message["isCreatedByUser"].is_true() { Speaker::User } else { Speaker::Assistant };
        let parts = Some(words::spoken(&message["content"])).filter(|text| !text.is_empty());
        let (name, text) = (message["messageId"].word(), parts.unwrap_or_else(|| message["text"].text().into_owned()));
        transcript.date(&message["createdAt"]);
        // A message that is corrected in place keeps its id, so its text is part of the key too.
        transcript.say(speaker, &text, Identity::Key { name, key: Id::of([FORMAT.name, name, text.trim()]) });
    }
    transcript.title(&conversation["title"]);
}
