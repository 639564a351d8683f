//! The `[summary]` settings: what becomes a memory, and whether a language model reflects.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Url;
use serde::Deserialize;

use super::model::{HeadlessClient, HeadlessSettings, LanguageModel, ModelSettings, Protocol};
use super::{Folder, KeySource};
use crate::base::named::named_enum;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SummarySettings {
    /// Exchanges between two updates of a conversation's digest, and between two automatic reflections on a project.
    pub trigger_rounds: u32,
    /// The most characters in a memory.
    pub max_length: usize,
    pub min_score_sum: u8,
    pub min_importance: u8,

    pub mode: Mode,
    api_base: Option<String>,
    protocol: Option<Protocol>,
    model: Option<String>,
    api_key_env: Option<String>,
    api_key_file: Option<Folder>,
    /// A provider's own options, which are added to each request.
    extra_body: serde_json::Map<String, serde_json::Value>,
    client: Option<HeadlessClient>,
    client_program: Option<Folder>,
    client_model: Option<String>,
    /// Whether to suggest `/reflect` in the chat once enough turns are unreflected.
    pub remind: bool,
    pub daily_tokens: u64,
    /// The most tokens of conversation in one request.
    pub batch_tokens: usize,
    pub reply_tokens: u32,
    timeout_seconds: u32,
}

impl Default for SummarySettings {
    fn default() -> Self {
        Self {
            trigger_rounds: 5,
            max_length: 200,
            min_score_sum: 15,
            min_importance: 5,
            mode: Mode::Local,
            api_base: None,
            protocol: None,
            model: None,
            api_key_env: None,
            api_key_file: None,
            extra_body: serde_json::Map::new(),
            client: None,
            client_program: None,
            client_model: None,
            remind: true,
            daily_tokens: 200_000,
            batch_tokens: 8000,
            reply_tokens: 8000,
            timeout_seconds: 300,
        }
    }
}

named_enum! {
    pub enum Mode {
        Local = "local",
        Api = "api",
        Client = "client",
    }
}

impl SummarySettings {
    pub(super) fn check(&self) -> Result<()> {
        ensure!(self.trigger_rounds > 0, "trigger_rounds must be at least 1");
        ensure!(self.max_length >= 40, "max_length must be at least 40");
        ensure!(self.min_score_sum <= 30, "min_score_sum can't be over 30, the sum of three full scores");
        ensure!(self.min_importance <= 10, "min_importance can't be over 10");
        ensure!((500..=100_000).contains(&self.batch_tokens), "batch_tokens must be from 500 to 100,000");
        ensure!(self.reply_tokens >= 200, "reply_tokens must be at least 200");
        ensure!(self.timeout_seconds > 0, "timeout_seconds must be at least 1");
        let taken =
            ["model", "messages", "system", "stream"].into_iter().find(|&key| self.extra_body.contains_key(key));
        taken.map_or(Ok(()), |key| bail!("extra_body under [summary] can't set {key}"))?;
        self.automatic_model().map(drop)
    }

    /// The model for automatic reflection. Only the settings file enables one, never an environment variable.
    pub fn automatic_model(&self) -> Result<Option<ModelSettings>> {
        Ok(match self.mode {
            Mode::Local => None,
            Mode::Api => Some(ModelSettings::Api(self.api()?)),
            Mode::Client => {
                let client =
                    self.client.context("mode = \"client\" under [summary] needs client = \"claude\" or \"codex\"")?;
                Some(ModelSettings::Headless(self.headless(client, None)))
            }
        })
    }

    /// The model for a reflection that the user asks for, which works even when automatic reflection is off.
    pub fn named_model(&self) -> Result<Option<ModelSettings>> {
        match self.mode {
            Mode::Local if self.api_base.is_some() => Ok(Some(ModelSettings::Api(self.api()?))),
            _ => self.automatic_model(),
        }
    }

    pub fn headless(&self, client: HeadlessClient, model: Option<String>) -> HeadlessSettings {
        let is_named = self.client == Some(client);
        let program = self.client_program.as_ref().filter(|_| is_named).map(|path| path.0.clone());
        HeadlessSettings {
            client,
            program: program.unwrap_or_else(|| client.name().into()),
            model: model.or_else(|| self.client_model.clone().filter(|_| is_named)),
            timeout: Duration::from_secs(self.timeout_seconds.into()),
        }
    }

    fn api(&self) -> Result<LanguageModel> {
        let typed = self.api_base.as_deref().context("mode = \"api\" under [summary] needs an api_base")?.trim();
        let base = Url::parse(typed).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut base = base.context("api_base under [summary] must be an address such as http://localhost:11434/v1")?;
        ensure!(
            base.username().is_empty() && base.password().is_none() && base.query().is_none(),
            "api_base under [summary] can't hold a login or a query; give the key with api_key_file or api_key_env"
        );
        let path = base.path().trim_end_matches('/').to_owned();
        let is_anthropic = base.host_str() == Some("api.anthropic.com") || path.ends_with("/messages");
        let protocol = self.protocol.unwrap_or(if is_anthropic { Protocol::Anthropic } else { Protocol::OpenAi });
        // Providers' own pages give the address with the whole path, with `/v1`, or with neither.
        let path = path.trim_end_matches("/chat/completions").trim_end_matches("/messages");
        let lacks_version = path.is_empty() || (protocol == Protocol::Anthropic && !path.ends_with("/v1"));
        base.set_path(&format!("{path}{}/", if lacks_version { "/v1" } else { "" }));

        let usual_variable = match (base.scheme(), base.host_str()) {
            ("https", Some("api.openai.com")) => Some("OPENAI_API_KEY".to_owned()),
            ("https", Some("api.anthropic.com")) => Some("ANTHROPIC_API_KEY".to_owned()),
            _ => None,
        };
        let name = self.model.as_deref().map(str::trim).filter(|name| !name.is_empty());
        Ok(LanguageModel {
            base,
            protocol,
            name: name.context("mode = \"api\" under [summary] needs a model")?.to_owned(),
            key: KeySource {
                section: "summary",
                file: self.api_key_file.clone(),
                variable: self.api_key_env.clone().or(usual_variable),
            },
            reply_tokens: self.reply_tokens,
            timeout: Duration::from_secs(self.timeout_seconds.into()),
            extra_body: self.extra_body.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Protocol::*;
    use super::SummarySettings;

    #[test]
    fn an_address_is_understood_as_providers_print_it() {
        for (typed, base, protocol, variable) in [
            ("http://localhost:11434", "http://localhost:11434/v1/", OpenAi, None),
            (" http://localhost:1234/v1/chat/completions/", "http://localhost:1234/v1/", OpenAi, None),
            ("https://example.com/api/paas/v4", "https://example.com/api/paas/v4/", OpenAi, None),
            ("https://example.com/anthropic/v1/messages", "https://example.com/anthropic/v1/", Anthropic, None),
            ("https://api.openai.com/v1", "https://api.openai.com/v1/", OpenAi, Some("OPENAI_API_KEY")),
            ("https://api.openai.com.example.com", "https://api.openai.com.example.com/v1/", OpenAi, None),
            ("https://API.anthropic.com", "https://api.anthropic.com/v1/", Anthropic, Some("ANTHROPIC_API_KEY")),
        ] {
            let settings: SummarySettings =
                toml::from_str(&format!("mode = 'API'\nmodel = 'm'\napi_base = '{typed}'")).unwrap();
            let model = settings.api().unwrap();
            assert_eq!(
                (model.base.as_str(), model.protocol, model.key.variable.as_deref()),
                (base, protocol, variable)
            );
        }
    }
}
