//! SillyTavern. It is mostly role-play, so each character is a project of its own.

use super::transcript::Identity;
use super::{Format, Json, Transcript};
use crate::domain::turn::{InputMode, Speaker};

pub static FORMAT: Format = Format {
    name: "sillytavern",
    recognises: |record| record.any(&["mes", "chat_metadata", "character_name"]).exists() && !record["role"].exists(),
    read,
    typed: str::to_owned,
    ..Format::DEFAULT
};

fn read(record: &Json, transcript: &mut Transcript) {
    let speaker = if record["is_user"].is_true() { Speaker::User } else { Speaker::Assistant };
    if transcript.thread.place.is_empty() {
        let chat = transcript.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        // Newer headers don't name the character. Its greeting does, and so does a chat named `CHARACTER - DATE`.
        let character = match (&*record["character_name"].text(), record["mes"].exists()) {
            ("" | "unused", false) => return,
            (_, true) if speaker == Speaker::Assistant && !record["is_system"].is_true() => record["name"].text(),
            (_, true) => chat.split(" - ").next().unwrap_or_default().into(),
            (name, false) => name.to_owned().into(),
        };
        transcript.thread.place = format!("{}/{character}", FORMAT.name);
        transcript.thread.session = format!("{character}/{chat}");
        transcript.thread.manner = Some(InputMode::RolePlay);
        transcript.expect_whole();
    }
    // Hiding a message from the model flags it as the system's too, but only the system's own have a type.
    let is_hidden = record["is_system"].is_true();
    let is_own =
        record["extra"]["type"].exists() || matches!(record["name"].word(), "" | "System" | "SillyTavern System");
    if record["mes"].exists() && !(is_hidden && is_own) {
        transcript.date(&record["send_date"]);
        transcript.seed_with_time();
        let (character, chain) = (transcript.thread.place.clone(), transcript.thread.chain);
        transcript.say(speaker, &record["mes"].text(), Identity::Next { name: "", within: &character });
        // Earlier releases skipped hidden messages, so they stay out of the chain, or stored keys would change.
        if is_hidden {
            transcript.thread.chain = chain;
        }
    }
}
