//! How to reach a language model.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;
use serde_json::{Map, Value};

use super::key::KeySource;
use crate::base::named::named_enum;

#[derive(Clone, Debug, PartialEq)]
pub enum ModelSettings {
    Api(LanguageModel),
    Headless(HeadlessSettings),
}

/// A model behind an HTTP API.
#[derive(Clone, Debug, PartialEq)]
pub struct LanguageModel {
    /// Ends in a slash, so that the protocol's paths can be joined to it.
    pub base: Url,
    pub protocol: Protocol,
    pub name: String,
    pub key: KeySource,
    pub reply_tokens: u32,
    pub timeout: Duration,
    pub extra_body: Map<String, Value>,
}

named_enum! {
    pub enum Protocol {
        OpenAi = "openai",
        Anthropic = "anthropic",
    }
}

/// The user's own coding assistant, run non-interactively.
#[derive(Clone, Debug, PartialEq)]
pub struct HeadlessSettings {
    pub client: HeadlessClient,
    pub program: PathBuf,
    pub model: Option<String>,
    pub timeout: Duration,
}

named_enum! {
    /// Each name is also the name of the client's program.
    pub enum HeadlessClient {
        Claude = "claude",
        Codex = "codex",
    }
}

impl HeadlessClient {
    pub fn product(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
        }
    }

    /// The vendor's page on what automated use a plan allows.
    pub fn terms(self) -> &'static str {
        match self {
            Self::Claude => "https://code.claude.com/docs/en/legal-and-compliance",
            Self::Codex => "https://openai.com/policies/terms-of-use",
        }
    }
}

impl ModelSettings {
    pub fn name(&self) -> String {
        match self {
            Self::Api(model) => model.name.clone(),
            Self::Headless(settings) => settings.client.product().to_owned(),
        }
    }

    pub fn address(&self) -> String {
        match self {
            Self::Api(model) => model.base.to_string(),
            Self::Headless(settings) => settings.program.display().to_string(),
        }
    }

    /// Describes where text is sent, for the consent question.
    pub fn destination(&self) -> String {
        match self {
            Self::Api(model) => format!("{} at {}", model.name, model.base),
            Self::Headless(settings) => {
                format!("the provider that your {} is signed in to, on your plan", settings.client.product())
            }
        }
    }

    /// The transcript format of a headless client. By default it is sent only conversations of that format.
    pub fn own_client(&self) -> Option<&'static str> {
        match self {
            Self::Api(_) => None,
            Self::Headless(HeadlessSettings { client: HeadlessClient::Claude, .. }) => Some("claude-code"),
            Self::Headless(HeadlessSettings { client: HeadlessClient::Codex, .. }) => Some("codex"),
        }
    }
}
