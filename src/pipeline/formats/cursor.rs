//! Cursor's agent transcripts, which state no ids, session or folder.

use std::path::{Path, PathBuf};

use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::transcript::Identity;
use super::{Format, Json, Transcript, json, sqlite, time, words};
use crate::base::id::Id;
use crate::config::clients;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "cursor",
    folders: |home| vec![clients::cursor(home).join("projects")],
    is_transcript: |path| slug_folder(path).is_some() && (Format::DEFAULT.is_transcript)(path),
    place,
    recognises: |record| record["role"].is_string() && record["message"]["content"].is_list(),
    read,
    templates: |home, place| vec![clients::cursor(home).join("commands"), place.join(".cursor/commands")],
    ..Format::DEFAULT
};

/// The transcript is below `SLUG/agent-transcripts`.
fn slug_folder(transcript: &Path) -> Option<&Path> {
    transcript.ancestors().find(|folder| folder.ends_with("agent-transcripts"))?.parent()
}

/// The working folder. A slug can match many paths, so Cursor's own records of the folder are tried first.
fn place(transcript: &Path) -> Option<String> {
    let own = slug_folder(transcript)?;
    let (name, home) = (own.file_name()?.to_str()?, own.ancestors().nth(3)?);
    let trusted =
        || Some(Json::parse(&json::read_file(&own.join(".workspace-trusted"))?)?["workspacePath"].text().into_owned());
    let indexed = || indexed_folder(home, transcript.file_stem()?.to_str()?);
    let on_disk = || Some(folder_on_disk(name, home)?.to_string_lossy().into_owned());
    let is_path = |folder: &String| folder.starts_with('/');
    Some(
        trusted()
            .filter(is_path)
            .or_else(|| indexed().filter(is_path))
            .or_else(on_disk)
            .unwrap_or_else(|| format!("cursor/{name}")),
    )
}

/// The working folder in the editor's database.
fn indexed_folder(home: &Path, session: &str) -> Option<String> {
    let sql = sqlite::open(&clients::editor("Cursor", home).join("globalStorage/state.vscdb")).ok()?;
    let query = "SELECT CAST(value AS TEXT) ->> '$.workspaceIdentifier.uri.fsPath' FROM cursorDiskKV WHERE key = ?";
    sql.query_row(query, [format!("composerData:{session}")], |row| row.get(0)).ok()
}

/// The one folder on disk that matches a slug, or `None` if in doubt. A Chinese name leaves only dashes, or nothing.
fn folder_on_disk(name: &str, home: &Path) -> Option<PathBuf> {
    let mut found = Vec::new();
    find_folders(Path::new("/"), &words_of(name), 0, &mut found);
    let dashed = |text: &str| text.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let is_exact = |folder: &&PathBuf| dashed(&folder.to_string_lossy()[1..]) == dashed(name);
    let exact: Vec<&PathBuf> = found.iter().filter(is_exact).collect();
    if name.ends_with('-') || !name.is_ascii() {
        return exact.first().filter(|_| exact.len() == 1).map(|&folder| folder.clone());
    }
    // The slug may name the plain folder, or one below it whose name left no trace in the slug. Prefer a repository.
    let repositories: Vec<&PathBuf> =
        found.iter().filter(|folder| *folder != home && folder.join(".git").exists()).collect();
    let leaves: Vec<&PathBuf> =
        found.iter().filter(|folder| found.iter().filter(|it| it.starts_with(folder)).count() == 1).collect();
    let plain = found.iter().find(|folder| folder.to_string_lossy().is_ascii());
    match (&repositories[..], &leaves[..], plain) {
        (_, _, Some(plain)) if repositories.contains(&plain) || leaves.contains(&plain) => Some(plain.clone()),
        ([only], ..) | ([], [only], _) => Some((*only).clone()),
        _ => None,
    }
}

/// Adds the folders at or below `parent` whose relative path has the words in `rest`. `wordless` counts the folder
/// names so far that have no ASCII word.
fn find_folders(parent: &Path, rest: &str, wordless: usize, found: &mut Vec<PathBuf>) {
    const MAX_WORDLESS: usize = 3;
    found.extend(rest.is_empty().then(|| parent.to_owned()));
    let mut children: Vec<_> =
        parent.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()).collect();
    // Reversed, so that `shop` comes before `.shop`.
    children.sort_by(|a, b| b.cmp(a));
    for name in children.iter().filter_map(|name| name.to_str()) {
        let (own, child) = (words_of(name), parent.join(name));
        let wordless = wordless + usize::from(own.is_empty());
        if let Some(rest) = rest.strip_prefix(&own).filter(|_| wordless <= MAX_WORDLESS && child.is_dir()) {
            find_folders(&child, rest, wordless, found);
        }
    }
}

/// The ASCII words of a name, each followed by one dash.
fn words_of(name: &str) -> String {
    let words = name.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.flat_map(|word| [word, "-"]).collect()
}

fn read(record: &Json, transcript: &mut Transcript) {
    let session = transcript.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    if transcript.thread.session.is_empty() {
        transcript.expect_whole();
    }
    transcript.seed(&session);
    transcript.thread.session = session;
    let text = words::spoken(&record["message"]["content"]);
    match record["role"].exists().then(|| transcript.speaker(&record["role"])).flatten() {
        Some(Speaker::User) => {
            let minute = words::inside(&text, "timestamp").and_then(stamped);
            if let Some(time) = minute {
                transcript.date_at(time);
                transcript.saved_at(time.checked_add(SignedDuration::from_mins(1)).unwrap_or(time));
            }
            let untagged = Some(text.as_str()).filter(|text| !text.trim_start().starts_with('<'));
            let typed = words::inside(&text, "user_query").or(untagged).unwrap_or_default();
            let period = transcript.period_within(minute.map(time::minute_from));
            if let Some(prompt) = transcript.say(Speaker::User, typed, Identity::NEXT) {
                prompt.period = Some(period);
            }
        }
        // Cursor writes this in place of the model's reasoning.
        Some(_) => {
            transcript.say(Speaker::Assistant, &text.replace("[REDACTED]", ""), Identity::NEXT);
            read_calls(record, transcript);
        }
        None => (),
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
