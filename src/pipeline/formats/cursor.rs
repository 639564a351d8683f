//! Cursor's agent transcripts, which state no ids, session or folder.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::Offset;

use super::transcript::Identity;
use super::{Format, Json, Transcript, time, words};
use crate::base::id::Id;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "cursor",
    folders: |home| vec![home.join(".cursor/projects")],
    is_transcript: |path| slug_of(path).is_some() && (Format::DEFAULT.is_transcript)(path),
    place,
    recognises: |record| record["role"].is_string() && record["message"]["content"].is_list(),
    read,
    ..Format::DEFAULT
};

/// The transcript is below `SLUG/agent-transcripts`.
fn slug_of(transcript: &Path) -> Option<&OsStr> {
    transcript.ancestors().find(|folder| folder.ends_with("agent-transcripts"))?.parent()?.file_name()
}

fn place(transcript: &Path) -> Option<String> {
    let name = slug_of(transcript)?.to_str()?;
    let folder = folder_for(Path::new("/"), &slug(name));
    Some(folder.map_or_else(|| format!("cursor/{name}"), |folder| folder.to_string_lossy().into_owned()))
}

/// A slug has dashes for slashes and for all else, so only the disk can tell which folder it stands for.
fn folder_for(parent: &Path, rest: &str) -> Option<PathBuf> {
    if rest.is_empty() {
        return Some(parent.to_owned());
    }
    let mut children: Vec<_> = parent.read_dir().ok()?.flatten().map(|entry| entry.file_name()).collect();
    // Reversed, so that `shop` comes before `.shop`.
    children.sort_by(|a, b| b.cmp(a));
    children.into_iter().find_map(|name| {
        let own = Some(slug(name.to_str()?)).filter(|own| !own.is_empty())?;
        let (rest, child) = (rest.strip_prefix(&own)?, parent.join(name));
        child.is_dir().then(|| folder_for(&child, rest))?
    })
}

/// Each word followed by one dash.
fn slug(name: &str) -> String {
    let words = name.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.flat_map(|word| [word, "-"]).collect()
}

fn read(record: &Json, transcript: &mut Transcript) {
    let session = transcript.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    transcript.seed(&session);
    transcript.thread.session = session;
    let text = words::spoken(&record["message"]["content"]);
    match record["role"].word() {
        "user" => {
            let minute = words::inside(&text, "timestamp").and_then(stamped);
            if let Some(time) = minute {
                transcript.date_at(time);
            }
            let untagged = Some(text.as_str()).filter(|text| !text.trim_start().starts_with('<'));
            let typed = words::inside(&text, "user_query").or(untagged).unwrap_or_default();
            let period = transcript.period_within(minute);
            if let Some(prompt) = transcript.say(Speaker::User, typed, Identity::NEXT) {
                prompt.period = Some(period);
            }
        }
        // Cursor writes this in place of the model's reasoning.
        "assistant" => {
            transcript.say(Speaker::Assistant, &text.replace("[REDACTED]", ""), Identity::NEXT);
            read_calls(record, transcript);
        }
        _ => (),
    }
}

/// The file has no results, so an edit is taken as made, and a command, which may have failed, is left out.
fn read_calls(record: &Json, transcript: &mut Transcript) {
    for block in record["message"]["content"].items() {
        if block["name"].exists() && !block["input"]["command"].exists() {
            let id = Id::of([&transcript.thread.chain.to_string(), block.raw()]).to_string();
            transcript.call_tool(&id, block["name"].word(), &block["input"]);
            transcript.tool_result(&id, false, &Json::default(), String::new);
        }
    }
}

/// Reads `Saturday, Jan 2, 2027, 9:05 AM (UTC+5:30)`.
fn stamped(stamp: &str) -> Option<Timestamp> {
    let (local, zone) = stamp.split_once(", ")?.1.strip_suffix(')')?.split_once(" (UTC")?;
    let (hours, minutes) = zone.split_once(':').unwrap_or((if zone.is_empty() { "0" } else { zone }, "0"));
    let seconds = i32::from(hours.parse::<i8>().ok()?).abs() * 3600 + i32::from(minutes.parse::<u8>().ok()?) * 60;
    let offset = Offset::from_seconds(if zone.starts_with('-') { -seconds } else { seconds }).ok()?;
    offset.to_timestamp(time::civil(local)?).ok()
}
