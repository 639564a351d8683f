//! A model behind an HTTP API, over OpenAI's chat protocol or Anthropic's.

use std::io::Read;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::Value;

use super::{Completion, Failure, Fault, Question, anthropic, openai};
use crate::base::net;
use crate::config::{LanguageModel, Protocol};

const MAX_REPLY_BYTES: u64 = 4 << 20;

/// A transient failure is retried after these pauses, or after the server's `Retry-After` if that is within
/// `MAX_PAUSE`.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
const MAX_PAUSE: Duration = Duration::from_secs(10);

/// Somebody is waiting for a check, and a local server may first have to load its model.
const CHECK_TIMEOUT: Duration = Duration::from_secs(20);

pub struct ChatEndpoint {
    settings: LanguageModel,
    client: Client,
    dialect: Mutex<Dialect>,
}

/// What the server has turned out to accept.
#[derive(Clone, Copy, PartialEq)]
pub struct Dialect {
    /// OpenAI's reasoning models refuse `max_tokens`, and Ollama silently ignores its newer name.
    pub limit_field: &'static str,
    pub takes_schema: bool,
}

impl ChatEndpoint {
    pub fn new(settings: LanguageModel) -> Result<Self> {
        let is_openai = settings.base.host_str() == Some("api.openai.com");
        let limit_field = if is_openai { openai::NEW_LIMIT } else { openai::OLD_LIMIT };
        let dialect = Mutex::new(Dialect { limit_field, takes_schema: true });
        Ok(Self { client: net::client(&settings.base).build()?, dialect, settings })
    }

    /// Blocks until there is an answer, or a failure that retrying for a few seconds doesn't fix.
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

    /// Tries once, for somebody who is waiting.
    pub fn ask_quickly(&self, question: &Question) -> Result<Completion, Failure> {
        self.ask_once(question, CHECK_TIMEOUT.min(self.settings.timeout))
    }

    fn ask_once(&self, question: &Question, timeout: Duration) -> Result<Completion, Failure> {
        let mut has_switched_limit = false;
        loop {
            let dialect = *self.dialect.lock();
            let (path, mut body, read): (_, _, fn(&Value) -> Completion) = match self.settings.protocol {
                Protocol::OpenAi => (openai::PATH, openai::request(&self.settings, question, dialect), openai::read),
                Protocol::Anthropic => {
                    (anthropic::PATH, anthropic::request(&self.settings, question, dialect), anthropic::read)
                }
            };
            self.settings.extra_body.iter().for_each(|(key, value)| body[key] = value.clone());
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

    /// The server's model names that are most like the one in the settings. Both protocols list them the same way.
    pub fn models(&self) -> Option<Vec<String>> {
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
        let body = match serde_json::from_slice(&bytes).unwrap_or_default() {
            // Gemini sends its errors in a list.
            Value::Array(list) if !status.is_success() => list.into_iter().next().unwrap_or_default(),
            body => body,
        };
        // LM Studio and some gateways report errors with a status of success.
        if !status.is_success() || !body["error"].is_null() {
            return Err(Failure::of_reply(status, &headers, &body, key.as_deref()));
        }
        if body.is_object() { Ok(body) } else { Err(Fault::OtherProtocol.into()) }
    }
}
