//! VS Code's chat: a log of changes to one object or, in older versions and in exports, that object.

use std::path::Path;

use reqwest::Url;

use super::transcript::Identity;
use super::{Format, Json, TextFormat, Transcript, json, split, time, words};
use crate::base::id::Id;
use crate::config::clients;
use crate::domain::cursor::Flaw;
use crate::domain::turn::Speaker;

pub static FORMAT: Format = Format {
    name: "vscode",
    folders: |home| {
        let users = ["Code", "Code - Insiders", "VSCodium"].map(|editor| clients::editor(editor, home));
        users
            .iter()
            .flat_map(|user| [user.join("workspaceStorage"), user.join("globalStorage/emptyWindowChatSessions")])
            .collect()
    },
    is_transcript: |path| {
        let is_chat = |folder: &Path| folder.ends_with("chatSessions") || folder.ends_with("emptyWindowChatSessions");
        path.parent().is_some_and(is_chat)
            && path.extension().is_some_and(|ending| ending == "jsonl" || ending == "json")
    },
    only_subfolder: Some("chatSessions"),
    place,
    recognises: |record| record["requests"].is_list() && record.any(&["responderUsername", "creationDate"]).exists(),
    read: |record, transcript| EditorChat::of(record).tell(transcript),
    text: Some(&TextFormat { recognises: is_log, read: replay }),
    typed,
    ..Format::DEFAULT
};

/// What the log's lines do, by their `kind`. Deleting, the fourth, concerns nothing that is read here.
const WHOLE: &str = "0";
const SET: &str = "1";
const APPEND: &str = "2";

/// The parts of the object that matter.
#[derive(Default)]
struct EditorChat {
    id: String,
    title: String,
    created: String,
    requests: Vec<EditorExchange>,
}

#[derive(Default)]
struct EditorExchange {
    id: String,
    time: String,
    prompt: String,
    reply: Vec<String>,
    is_answered: bool,
    /// The user undid it. VS Code removes it when the next prompt is sent.
    is_undone: bool,
}

/// The transcript is `workspaceStorage/HASH/chatSessions/FILE`.
fn place(transcript: &Path) -> Option<String> {
    let workspace = json::read_file(&transcript.ancestors().nth(2)?.join("workspace.json"))?;
    let workspace = Json::parse(&workspace)?;
    let address = Url::parse(&workspace.any(&["folder", "workspace"]).text()).ok()?;
    let Some(path) = address.to_file_path().ok().filter(|_| address.scheme() == "file") else {
        return Some(format!("vscode/{}", address.path_segments()?.next_back()?));
    };
    // A workspace of several folders is a file, which is usually in the main one.
    let folder = if workspace["folder"].exists() { &*path } else { path.parent()? };
    Some(folder.to_string_lossy().into_owned())
}

fn is_log(head: &str) -> bool {
    let start: String = head.chars().filter(|letter| !letter.is_whitespace()).take(16).collect();
    [r#"{"kind":0,"v":{"#, r#"{"v":{"#].iter().any(|opening| start.starts_with(opening))
}

fn replay(lines: &mut dyn Iterator<Item = String>, transcript: &mut Transcript) {
    let mut chat = EditorChat::default();
    let mut last_flaw = None;
    for line in lines.filter(|line| !line.trim().is_empty()) {
        transcript.flaw = transcript.flaw.or(last_flaw);
        last_flaw = split::each_object(line.as_bytes(), |change| chat.apply(change));
    }
    // A last line that is still being written is read with the next change.
    transcript.flaw = transcript.flaw.or(last_flaw.filter(|flaw| *flaw != Flaw::NotJson));
    chat.tell(transcript);
}

impl EditorChat {
    fn of(whole: &Json) -> Self {
        Self {
            id: whole["sessionId"].word().to_owned(),
            title: whole["customTitle"].raw().to_owned(),
            created: whole["creationDate"].word().to_owned(),
            requests: whole["requests"].items().iter().map(EditorExchange::of).collect(),
        }
    }

    fn apply(&mut self, change: &Json) {
        let (path, value) = (change["k"].items(), &change["v"]);
        let part = path.first().map(Json::keyword);
        let path: Vec<&str> = part.as_deref().into_iter().chain(path.iter().skip(1).map(|key| key.word())).collect();
        // Appending first cuts the list, if the line says where.
        let kept = if change["kind"].word() == SET { 0 } else { change["i"].word().parse().unwrap_or(usize::MAX) };
        match (change["kind"].word(), &path[..]) {
            (WHOLE, _) => *self = Self::of(value),
            (SET, ["customtitle"]) => value.raw().clone_into(&mut self.title),
            (SET | APPEND, ["requests"]) => {
                self.requests.truncate(kept);
                self.requests.extend(value.items().iter().map(EditorExchange::of));
            }
            (SET | APPEND, ["requests", place, field @ ..]) => {
                if let Some(exchange) = place.parse().ok().and_then(|place: usize| self.requests.get_mut(place)) {
                    exchange.set(field, value, kept);
                }
            }
            _ => (),
        }
    }

    fn tell(self, transcript: &mut Transcript) {
        transcript.begin_conversation(self.id);
        transcript.expect_whole();
        let (mut stated, last) = (self.created, self.requests.len().saturating_sub(1));
        for (place, EditorExchange { id, time, prompt, reply, is_answered, is_undone }) in
            self.requests.into_iter().enumerate()
        {
            stated = if time.is_empty() { stated } else { time };
            time::parse(&stated).into_iter().for_each(|time| transcript.date_at(time));
            if is_undone {
                transcript.saved_at(transcript.modified);
                continue;
            }
            transcript.say(Speaker::User, &prompt, Identity::Own(&id));
            if is_answered || place < last {
                let key = Id::of([FORMAT.name, &id, &reply.concat()]);
                transcript.say(Speaker::Assistant, &reply.concat(), Identity::Key { name: "", key });
            }
        }
        transcript.title(&Json::parse(&self.title).unwrap_or_default());
    }
}

impl EditorExchange {
    fn of(request: &Json) -> Self {
        let mut exchange = Self { is_answered: !request["modelState"].exists(), ..Self::default() };
        request.fields().for_each(|(field, value)| exchange.set(&[field], value, 0));
        // Pressing "Continue", and a background task that ends, send prompts of their own.
        if request["confirmation"].exists() || request["isSystemInitiated"].is_true() {
            exchange.prompt.clear();
        }
        exchange
    }

    fn set(&mut self, field: &[&str], value: &Json, kept: usize) {
        match field {
            [] => *self = Self::of(value),
            ["requestId"] => value.word().clone_into(&mut self.id),
            ["timestamp"] => value.word().clone_into(&mut self.time),
            ["message"] => self.prompt = words::block_text(value),
            ["response"] => {
                self.reply.truncate(kept);
                self.reply.extend(value.items().iter().map(shown));
            }
            // Complete, cancelled or failed.
            ["modelState"] => self.is_answered = matches!(value["value"].word(), "1" | "2" | "3"),
            ["shouldBeRemovedOnSend"] => self.is_undone = value.exists() && !value["afterUndoStop"].exists(),
            _ => (),
        }
    }
}

/// The words in one part of a reply.
fn shown(part: &Json) -> String {
    match part["kind"].word() {
        // A file edit stands between two bare code fences.
        "" if part["value"].text().trim().trim_matches('`').is_empty() && part["value"].mentions("```") => {
            "\n".to_owned()
        }
        "" => part["value"].text().into_owned(),
        "markdownContent" => part["content"]["value"].text().into_owned(),
        "inlineReference" => {
            let name =
                [&part["name"], part["inlineReference"].any(&["name", "path"])].into_iter().find(|it| it.exists());
            name.map(|name| name.text().rsplit('/').next().unwrap_or_default().to_owned()).unwrap_or_default()
        }
        "toolInvocationSerialized" => "\n".to_owned(),
        _ => String::new(),
    }
}

fn typed(prompt: &str) -> String {
    let is_template = prompt.starts_with("Follow instructions in [");
    words::unwrapped(if is_template { prompt.split_once('\n').map_or("", |(_, rest)| rest) } else { prompt })
}
