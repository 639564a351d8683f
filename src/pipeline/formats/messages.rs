//! Plain messages in the shapes of OpenAI, Anthropic and ShareGPT: one to a record, or a conversation to a record.

use super::transcript::{Identity, MIN_UNIQUE_ID, roles};
use super::{Format, Json, Transcript, words};
use crate::base::id::Id;
use crate::domain::cursor::Flaw;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "messages",
    recognises: |record| {
        let is_said = |record: &Json| is_message(record) || is_message(&record["message"]) || is_exchange(record);
        is_said(record) || record.any(LIST).items().into_iter().any(|message| is_said(&message))
    },
    read,
    ..Format::DEFAULT
};

const LIST: &[&str] = &["messages", "conversations", "conversation", "history", "contents", "turns"];
const ROLE: &[&str] = &["role", "from", "sender", "speaker", "author"];
const CONTENT: &[&str] = &["content", "value", "text", "parts", "message"];
const TIME: &[&str] =
    &["timestamp", "time", "created_at", "createdAt", "create_time", "created", "date", "datetime", "ts"];
const SESSION: &[&str] =
    &["session_id", "sessionId", "session", "conversation_id", "conversationId", "chat_id", "thread_id"];
const PLACE: &[&str] = &["cwd", "project"];

/// How much of a conversation's opening is needed to tell it from others that start with a greeting.
const OPENING_BYTES: usize = 24;

/// The fields of a record that holds one exchange.
const PROMPT: &[&str] = &["prompt", "question", "user"];
const REPLY: &[&str] = &["response", "completion", "answer", "assistant"];

fn is_message(record: &Json) -> bool {
    record.any(ROLE).is_string() && record.any(CONTENT).exists()
}

fn is_exchange(record: &Json) -> bool {
    record.any(PROMPT).is_string() && record.any(REPLY).is_string()
}

fn read(record: &Json, transcript: &mut Transcript) {
    if record.any(LIST).is_list() {
        read_conversation(record, transcript);
    } else {
        read_message(record, record.any(SESSION).word(), transcript);
    }
}

fn read_conversation(record: &Json, transcript: &mut Transcript) {
    // In a log of requests each repeats the history, so a request's id must not be part of its turns' keys.
    let is_request = record["model"].exists();
    let (session, id) = (record.any(SESSION).word(), if is_request { "" } else { record["id"].word() });
    let name = match (session, id) {
        ("", id) if id.len() < MIN_UNIQUE_ID => Id::of([id, &opening(record)]).to_string(),
        ("", name) | (name, _) => name.to_owned(),
    };
    transcript.begin_conversation(name);
    transcript.thread.place.clear();
    transcript.locate(&Json::default(), record.any(PLACE));
    transcript.date(record.any(TIME));
    let first = transcript.messages.len();
    for message in record.any(LIST).items() {
        read_message(&message, if session.is_empty() { id } else { session }, transcript);
    }
    if !is_request && session.is_empty() && id.is_empty() {
        transcript.openings.set_apart(&mut transcript.messages[first..], &mut transcript.thread.session);
    }
    transcript.title(&record["title"]);
}

/// A conversation's first words, which stay the same as it grows.
fn opening(conversation: &Json) -> String {
    let mut text = String::new();
    for message in conversation.any(LIST).items().into_iter().filter(|message| !roles::is_machine(message.any(ROLE))) {
        text += &words::spoken(message.any(CONTENT));
        if text.len() >= OPENING_BYTES {
            break;
        }
    }
    text
}

fn read_message(record: &Json, conversation: &str, transcript: &mut Transcript) {
    let message = if is_message(&record["message"]) { &record["message"] } else { record };
    let said = if is_exchange(message) && !is_message(message) {
        vec![(Speaker::User, message.any(PROMPT)), (Speaker::Assistant, message.any(REPLY))]
    } else if message.any(ROLE).is_string() {
        let Some(speaker) = transcript.speaker(message.any(ROLE)) else { return };
        vec![(speaker, message.any(CONTENT))]
    } else {
        // An item with a type is a tool call or the like.
        if message.any(CONTENT).exists() && !message["type"].exists() {
            transcript.flaw = Some(Flaw::UnknownRole);
        }
        return;
    };
    if said.iter().any(|(_, content)| !content.exists()) && !record.mentions("_call") && !record.mentions("null") {
        transcript.flaw = Some(Flaw::NoContent);
    }
    transcript.locate(record.any(SESSION), record.any(PLACE));
    if record.any(TIME).exists() {
        transcript.date(record.any(TIME));
        transcript.seed_with_time();
    }
    let name = if said.len() == 1 { record.any(&["id", "uuid", "message_id"]).word() } else { "" };
    let within = &format!("{conversation}\0{}", transcript.thread.place);
    if name.len() >= MIN_UNIQUE_ID {
        transcript.seed(name);
    }
    for (speaker, content) in said {
        // Some logs give a prompt and its reply the id of their request, so no id alone makes a key.
        transcript.say(speaker, &words::spoken(content), Identity::Next { name, within });
    }
}
