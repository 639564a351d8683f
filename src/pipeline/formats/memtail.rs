//! Our own `export --turns` and archive files, whose turns keep their keys.

use super::{Format, Json, Message, Transcript};
use crate::domain::cursor::Flaw;
use crate::domain::turn::Turn;

pub static FORMAT: Format = Format {
    name: "memtail",
    recognises: |record| ["turn", "key", "manner"].iter().all(|field| record[field].is_string()),
    read,
    ..Format::DEFAULT
};

fn read(record: &Json, transcript: &mut Transcript) {
    match serde_json::from_str(record.raw()) {
        Ok(Turn { name, session, project, speaker, time, text, client, manner, role, key }) => {
            let (place, text) = (project.to_string().into(), text.to_string());
            transcript.has_turns = true;
            transcript.messages.push(Message {
                key,
                name,
                session,
                place,
                client,
                speaker,
                manner,
                role,
                time,
                period: None,
                text,
            });
        }
        Err(_) => transcript.flaw = Some(Flaw::WrongField),
    }
}
