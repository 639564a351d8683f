//! Asks a language model for JSON, over OpenAI's chat protocol or Anthropic's. It knows nothing of memories.

mod anthropic;
mod failure;
mod openai;

use std::io::Read;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use reqwest::blocking::{Client, RequestBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::failure::{Failure, Fault};
use crate::base::net;
use crate::config::{LanguageModel, Protocol};

const MAX_REPLY_BYTES: u64 = 4 << 20;

/// A passing fault is tried again after these pauses, or the server's own if that is no longer than the limit.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
const MAX_PAUSE: Duration = Duration::from_secs(10);

/// Somebody is waiting for a check, and a local server may first have to load its model.
const CHECK_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Model {
    pub settings: LanguageModel,
    client: Client,
    dialect: Mutex<Dialect>,
}

/// What the server has turned out to accept.
#[derive(Clone, Copy, PartialEq)]
struct Dialect {
    /// OpenAI's reasoning models refuse `max_tokens`, and Ollama silently ignores its newer name.
    limit_field: &'static str,
    takes_schema: bool,
}

pub struct Question {
    /// They also have to describe the reply, for servers that take no schema.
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

impl Model {
    pub fn new(settings: LanguageModel) -> Result<Self> {
        let is_openai = settings.base.host_str() == Some("api.openai.com");
        let limit_field = if is_openai { openai::NEW_LIMIT } else { openai::OLD_LIMIT };
        let dialect = Mutex::new(Dialect { limit_field, takes_schema: true });
        Ok(Self { client: net::client(&settings.base).build()?, dialect, settings })
    }

    /// Blocks until there is an answer, or a failure that a few seconds don't mend.
    pub fn ask(&self, question: &Question) -> Result<Completion, Failure> {
        let mut pauses = PAUSES.into_iter();
        loop {
            match (self.ask_once(question, self.settings.timeout), pauses.next()) {
                (Err(failure), Some(pause))
                    if failure.passes && failure.retry_after.is_none_or(|wait| wait <= MAX_PAUSE) =>
                {
                    thread::sleep(failure.retry_after.unwrap_or(pause));
                }
                (outcome, _) => return outcome,
            }
        }
    }

    /// Asks a tiny question that holds no chat text, so its error can quote the server.
    pub fn check(&self) -> Result<(), String> {
        let question = Question {
            instructions: "Reply with this JSON object and nothing else: {\"ok\": true}".to_owned(),
            data: "Are you there?".to_owned(),
            schema: object([("ok", json!({"type": "boolean"}))]),
        };
        let failure = match self.ask_once(&question, CHECK_TIMEOUT.min(self.settings.timeout)) {
            Ok(Completion { text, .. }) => match text.and_then(|text| json_in(&text)) {
                Ok(_) => return Ok(()),
                Err(fault) => Failure::from(fault),
            },
            Err(failure) => failure,
        };
        let mut explanation = self.explain(&failure.fault);
        if matches!(failure.fault, Fault::NoSuchModel | Fault::NotFound) {
            explanation.extend(self.models().map(|names| format!(". It offers: {}", names.join(", "))));
        }
        // What a server says of a wrong key often quotes a part of it.
        if !failure.servers_words.is_empty() && failure.fault != Fault::Key {
            explanation += &format!(". It said: {}", failure.servers_words);
        }
        Err(explanation)
    }

    /// Names the server and what to do. It quotes nothing that the server sent, which may hold chat text.
    pub fn explain(&self, fault: &Fault) -> String {
        format!("the language model {} at {}: {fault}", self.settings.name, self.settings.base)
    }

    fn ask_once(&self, question: &Question, timeout: Duration) -> Result<Completion, Failure> {
        let mut has_switched_limit = false;
        loop {
            let dialect = *self.dialect.lock();
            let (path, body, read): (_, _, fn(&Value) -> Completion) = match self.settings.protocol {
                Protocol::OpenAi => (openai::PATH, openai::request(&self.settings, question, dialect), openai::read),
                Protocol::Anthropic => {
                    (anthropic::PATH, anthropic::request(&self.settings, question, dialect), anthropic::read)
                }
            };
            let request = self.client.post(format!("{}{path}", self.settings.base)).json(&body);
            match self.send(request.timeout(timeout)) {
                Err(Failure { fault: Fault::LimitField, .. }) if !has_switched_limit => {
                    has_switched_limit = true;
                    let is_old = dialect.limit_field == openai::OLD_LIMIT;
                    self.dialect.lock().limit_field = if is_old { openai::NEW_LIMIT } else { openai::OLD_LIMIT };
                }
                Err(Failure { fault: Fault::Schema, .. }) if dialect.takes_schema => {
                    self.dialect.lock().takes_schema = false;
                }
                outcome => return outcome.map(|reply| read(&reply)),
            }
        }
    }

    /// The names that are most like the one in the settings. Both protocols list them the same way.
    fn models(&self) -> Option<Vec<String>> {
        let reply = self.send(self.client.get(format!("{}models", self.settings.base)).timeout(CHECK_TIMEOUT)).ok()?;
        let mut names: Vec<&str> = reply["data"].as_array()?.iter().filter_map(|model| model["id"].as_str()).collect();
        let likeness = |name: &str| strsim::jaro_winkler(name, &self.settings.name);
        names.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)));
        (!names.is_empty()).then(|| names.into_iter().take(5).map(str::to_owned).collect())
    }

    fn send(&self, request: RequestBuilder) -> Result<Value, Failure> {
        // Read each time, so that a new key needs no restart.
        let key = self.settings.key.read().map_err(|error| Fault::NoKey(format!("{error:#}")))?;
        let request = match (self.settings.protocol, key.as_deref()) {
            (Protocol::OpenAi, Some(key)) => request.bearer_auth(key),
            (Protocol::OpenAi, None) => request,
            (Protocol::Anthropic, key) => anthropic::with_headers(request, key),
        };
        let reply = request.send()?;
        let (status, headers, mut bytes) = (reply.status(), reply.headers().clone(), Vec::new());
        reply.take(MAX_REPLY_BYTES).read_to_end(&mut bytes).map_err(|_| Fault::BrokenOff)?;
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        // LM Studio and some gateways report errors with a status of success.
        if !status.is_success() || !body["error"].is_null() {
            return Err(Failure::of_reply(status, &headers, &body, key.as_deref()));
        }
        if body.is_object() { Ok(body) } else { Err(Fault::OtherProtocol.into()) }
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
