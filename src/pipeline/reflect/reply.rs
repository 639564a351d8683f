//! The form of a model's reply. Each item is read alone, so that a malformed one costs no other.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::domain::memory::Kind;
use crate::models::llm::{self, object};

/// A longer list means that the model is repeating itself.
const MAX_ITEMS: usize = 200;

pub struct Reply {
    pub notes: Vec<WrittenNote>,
    pub closed: Vec<WrittenClosing>,
    pub drop: Vec<String>,
    pub secrets: Vec<String>,
    pub digests: Vec<WrittenDigest>,
    /// How many notes could not be read.
    pub malformed: usize,
}

#[derive(Deserialize)]
pub struct WrittenNote {
    pub text: String,
    #[serde(default)]
    pub cites: Vec<Citation>,
    #[serde(default)]
    pub continues: Vec<String>,
    #[serde(default)]
    pub replaces: Vec<String>,
    pub kind: Kind,
    #[serde(default)]
    pub tags: Vec<String>,
    pub scores: [f32; 3],
    pub sure: Option<bool>,
    #[serde(default)]
    pub everywhere: bool,
}

#[derive(Deserialize)]
pub struct Citation {
    pub turn: String,
    pub quote: String,
}

#[derive(Deserialize)]
pub struct WrittenClosing {
    pub id: String,
    #[serde(flatten)]
    pub citation: Citation,
    #[serde(default)]
    pub done: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WrittenDigest {
    pub conversation: String,
    pub topic: String,
    pub conclusions: Vec<String>,
    pub open: Vec<String>,
    pub last_request: String,
    pub last_report: String,
}

impl Reply {
    /// `None` without a list of notes, so that an error or a usage-limit notice is never taken for a reply.
    pub fn parse(text: &str) -> Option<Self> {
        let reply = llm::json_in(text).ok()?;
        let offered = reply["notes"].as_array()?.len();
        let notes: Vec<WrittenNote> = items(&reply["notes"]);
        Some(Self {
            malformed: offered - notes.len(),
            notes,
            closed: items(&reply["closed"]),
            drop: items(&reply["drop"]),
            secrets: items(&reply["secrets"]),
            digests: items(&reply["digests"]),
        })
    }
}

fn items<Item: DeserializeOwned>(list: &Value) -> Vec<Item> {
    list.as_array().into_iter().flatten().take(MAX_ITEMS).filter_map(|item| Item::deserialize(item).ok()).collect()
}

/// The reply's JSON Schema. It has no bounds on numbers and lengths, which Anthropic refuses.
pub fn schema() -> Value {
    let [text, number, flag] = ["string", "integer", "boolean"].map(|name| move || json!({"type": name}));
    let list = |items: Value| json!({"type": "array", "items": items});
    let note = object([
        ("text", text()),
        ("cites", list(object([("turn", text()), ("quote", text())]))),
        ("continues", list(text())),
        ("replaces", list(text())),
        ("kind", json!({"type": "string", "enum": Kind::ALL})),
        ("tags", list(text())),
        ("scores", list(number())),
        ("sure", flag()),
        ("everywhere", flag()),
    ]);
    let closing = object([("id", text()), ("turn", text()), ("quote", text()), ("done", flag())]);
    let digest = object([
        ("conversation", text()),
        ("topic", text()),
        ("conclusions", list(text())),
        ("open", list(text())),
        ("last_request", text()),
        ("last_report", text()),
    ]);
    object([
        ("notes", list(note)),
        ("closed", list(closing)),
        ("drop", list(text())),
        ("secrets", list(text())),
        ("digests", list(digest)),
    ])
}
