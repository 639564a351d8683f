//! Plain messages in the shapes of OpenAI, Anthropic and ShareGPT: one to a record, or a conversation to a record.

use super::transcript::{Identity, SHORTEST_UNIQUE_ID};
use super::{Flaw, Format, Json, Transcript, words};
use crate::id::Id;
use crate::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "messages",
    recognises: |record| is_message(record) || record.any(LIST).items().iter().any(is_message),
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

const USER: &[&str] = &["user", "human", "me", "用户", "我"];
const ASSISTANT: &[&str] = &["assistant", "gpt", "ai", "bot", "model", "agent", "chatgpt", "claude", "gemini", "助手"];
const MACHINE: &[&str] =
    &["system", "developer", "tool", "function", "function_call", "tool_call", "observation", "系统"];

/// Enough of a conversation's opening to tell it from others that start with a greeting.
const TELLING_BYTES: usize = 24;

fn is_message(record: &Json) -> bool {
    record.any(ROLE).is_string() && record.any(CONTENT).exists()
}

fn read(record: &Json, transcript: &mut Transcript) {
    if !record.any(LIST).is_list() {
        return read_message(record, record.any(SESSION).word(), transcript);
    }
    let messages = record.any(LIST).items();
    let stated = Some(record.any(SESSION)).filter(|session| session.exists()).unwrap_or(&record["id"]).word();
    // An id is no part of the keys: a log of requests gives each its own, and repeats the history in each.
    let within = record.any(SESSION).word();
    let is_own_name = !within.is_empty() || stated.len() >= SHORTEST_UNIQUE_ID;
    transcript.begin_conversation(if is_own_name { stated.to_owned() } else { opening(&messages).to_string() });
    transcript.thread.place.clear();
    transcript.locate(&Json::default(), record.any(PLACE));
    transcript.date(record.any(TIME));
    for message in &messages {
        read_message(message, within, transcript);
    }
    transcript.title(&record["title"]);
}

/// Names a conversation by its first words, which stay the same as it grows.
fn opening(messages: &[Json]) -> Id {
    let mut text = String::new();
    for message in messages.iter().filter(|message| has_role(message, USER) || has_role(message, ASSISTANT)) {
        text += &words::spoken(message.any(CONTENT));
        if text.len() >= TELLING_BYTES {
            break;
        }
    }
    Id::of([text])
}

fn read_message(message: &Json, within: &str, transcript: &mut Transcript) {
    let speaker = if has_role(message, USER) {
        Speaker::User
    } else if has_role(message, ASSISTANT) {
        Speaker::Assistant
    } else {
        if is_message(message) && !has_role(message, MACHINE) {
            transcript.flaw = Some(Flaw::UnknownRole);
        }
        return;
    };
    transcript.locate(message.any(SESSION), message.any(PLACE));
    if message.any(TIME).exists() {
        transcript.date(message.any(TIME));
        transcript.seed_with_time();
    }
    let name = message.any(&["id", "uuid", "message_id"]).word();
    let identity = if name.len() >= SHORTEST_UNIQUE_ID { Identity::Own(name) } else { Identity::Next { name, within } };
    transcript.say(speaker, &words::spoken(message.any(CONTENT)), identity);
}

fn has_role(message: &Json, names: &[&str]) -> bool {
    let role = message.any(ROLE).text();
    names.iter().any(|name| name.eq_ignore_ascii_case(role.trim()))
}
