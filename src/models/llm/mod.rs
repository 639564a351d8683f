//! Asks a language model for JSON, through an API or the user's own coding assistant. It knows nothing of memories.

mod anthropic;
mod endpoint;
mod failure;
mod headless;
mod openai;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::endpoint::{ChatEndpoint, Dialect};
pub use self::failure::{Failure, Fault};
use crate::config::{HeadlessSettings, ModelSettings};

pub struct Provider {
    settings: ModelSettings,
    route: Transport,
}

enum Transport {
    Endpoint(Box<ChatEndpoint>),
    Headless(HeadlessSettings),
}

pub struct Question {
    /// The instructions also have to describe the reply, for servers that take no schema.
    pub instructions: String,
    pub data: String,
    pub schema: Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
}

/// What a server sent with a status of success, which costs tokens even if it is of no use.
pub struct Completion {
    pub text: Result<String, Fault>,
    /// `None` if the server doesn't count.
    pub usage: Option<Usage>,
}

impl Provider {
    pub fn new(settings: ModelSettings) -> Result<Self> {
        let route = match settings.clone() {
            ModelSettings::Api(model) => Transport::Endpoint(Box::new(ChatEndpoint::new(model)?)),
            ModelSettings::Headless(client) => Transport::Headless(client),
        };
        Ok(Self { settings, route })
    }

    pub fn settings(&self) -> &ModelSettings {
        &self.settings
    }

    /// Blocks until there is an answer, or a failure that retrying for a few seconds doesn't fix.
    pub fn ask(&self, question: &Question) -> Result<Completion, Failure> {
        match &self.route {
            Transport::Endpoint(endpoint) => endpoint.ask(question),
            Transport::Headless(client) => headless::ask(client, question),
        }
    }

    /// Asks a tiny question that holds no chat text, so its error can quote the server.
    pub fn check(&self) -> Result<(), String> {
        let question = Question {
            instructions: "Reply with this JSON object and nothing else: {\"ok\": true}".to_owned(),
            data: "Are you there?".to_owned(),
            schema: object([("ok", json!({"type": "boolean"}))]),
        };
        let outcome = match &self.route {
            Transport::Endpoint(endpoint) => endpoint.ask_quickly(&question),
            Transport::Headless(client) => headless::ask(client, &question),
        };
        let Err(failure) = outcome.and_then(|completion| Ok(json_in(&completion.text?)?)) else { return Ok(()) };
        let mut explanation = self.explain(&failure.fault);
        if let (Transport::Endpoint(endpoint), Fault::NoSuchModel | Fault::NotFound) = (&self.route, &failure.fault) {
            explanation.extend(endpoint.models().map(|names| format!(". It offers: {}", names.join(", "))));
        }
        // Don't show the server's message for a wrong key, which often quotes a part of the key.
        if !failure.server_message.is_empty() && failure.fault != Fault::Key {
            explanation += &format!(". It said: {}", failure.server_message);
        }
        Err(explanation)
    }

    /// Names the server and what to do. It quotes nothing that the server sent, which may hold chat text.
    pub fn explain(&self, fault: &Fault) -> String {
        format!("the language model {} at {}: {fault}", self.settings.name(), self.settings.address())
    }
}

/// A schema that both protocols' strict modes take: every field is required, and there are no others.
pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let required: Vec<&str> = fields.iter().map(|&(name, _)| name).collect();
    json!({"type": "object", "properties": Value::from_iter(fields), "required": required, "additionalProperties": false})
}

/// The object in a reply, which local models wrap in thoughts, fences and remarks.
pub fn json_in(reply: &str) -> Result<Value, Fault> {
    let first_object = |text: &str| {
        let start = text.find('{')?;
        serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>().next()?.ok()
    };
    // A reply that starts with its object may quote the closing tag, and has no thoughts before it.
    let thoughts_end = reply.split_once("</think>").filter(|_| !reply.trim_start().starts_with('{'));
    first_object(thoughts_end.map_or(reply, |(_, answer)| answer)).ok_or(Fault::Nonsense)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_object_is_found_in_its_wrapping() {
        for reply in [
            r#" {"a": "</think>"}"#,
            "<think>{\"b\": 1}?</think>\nHere:\n```json\n{\"a\": \"</think>\"}\n```\nAnything {else}?",
        ] {
            assert_eq!(super::json_in(reply).unwrap()["a"], "</think>");
        }
        assert!(["", "Sorry.", "{\"a\": [1,"].iter().all(|reply| super::json_in(reply).is_err()));
    }
}
