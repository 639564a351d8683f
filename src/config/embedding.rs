//! The `[embedding]` settings: which model turns text into vectors.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use serde::Deserialize;

use super::{Folder, KeySource};
use crate::base::named::named_enum;

pub const DEFAULT_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Embedding {
    model: Option<String>,
    api_base: Option<String>,
    api_key_env: Option<String>,
    api_key_file: Option<Folder>,
    /// This and the two prefixes override the model's own files.
    pub pooling: Option<Pooling>,
    pub query_prefix: Option<String>,
    pub passage_prefix: Option<String>,
}

named_enum! {
    /// How the vectors of a text's tokens become one.
    pub enum Pooling {
        Mean = "mean",
        First = "cls",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ModelSource {
    /// A repository on a Hugging Face hub, as `owner/name`.
    Hub(String),
    Folder(PathBuf),
    Endpoint {
        url: Url,
        model: String,
    },
}

impl Embedding {
    pub fn key(&self) -> KeySource {
        KeySource { section: "embedding", file: self.api_key_file.clone(), variable: self.api_key_env.clone() }
    }

    /// `None` if vectors are turned off.
    pub fn source(&self) -> Result<Option<ModelSource>> {
        let model = self.model.as_deref().map(str::trim);
        if model.is_some_and(|model| model.eq_ignore_ascii_case("none")) {
            return Ok(None);
        }
        if let Some(base) = &self.api_base {
            let base = base.trim().trim_end_matches('/').trim_end_matches("/embeddings");
            let url = Url::parse(&format!("{base}/embeddings")).ok().filter(|url| url.scheme().starts_with("http"));
            let url = url.context("api_base under [embedding] must be an address such as http://localhost:11434/v1")?;
            let model = model.context("api_base under [embedding] needs a model beside it")?.to_owned();
            return Ok(Some(ModelSource::Endpoint { url, model }));
        }
        let model = model.unwrap_or(DEFAULT_MODEL);
        if model.starts_with(['/', '~', '.']) {
            return Ok(Some(ModelSource::Folder(Folder::from(PathBuf::from(model)).0)));
        }
        let is_part = |part: &str| {
            part.starts_with(char::is_alphanumeric)
                && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
        };
        ensure!(
            model.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name)),
            "model under [embedding] must be owner/name, a folder that starts with / or ~, or \"none\""
        );
        Ok(Some(ModelSource::Hub(model.to_owned())))
    }
}

impl ModelSource {
    pub fn name(&self) -> String {
        match self {
            Self::Hub(name) | Self::Endpoint { model: name, .. } => name.clone(),
            Self::Folder(folder) => folder.display().to_string(),
        }
    }
}
