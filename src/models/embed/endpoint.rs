//! An OpenAI-compatible embeddings endpoint.

use std::cell::Cell;
use std::io::Read;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use reqwest::blocking::Client;
use reqwest::{StatusCode, Url};
use serde::Deserialize;
use serde_json::json;

use super::InputKind;
use crate::base::net;
use crate::config::Embedding;

/// Some services take no more than this at once.
const TEXTS_PER_REQUEST: usize = 10;
const MAX_REPLY_BYTES: u64 = 16 << 20;

/// A query's timeout is short: somebody is waiting, and keywords alone give an answer too.
const QUERY_TIMEOUT: Duration = Duration::from_millis(750);
const PASSAGE_TIMEOUT: Duration = Duration::from_secs(20);

/// How long a failure is remembered, so that an outage doesn't slow every prompt.
const REST: Duration = Duration::from_secs(30);

thread_local! {
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Limits the total time of this thread's requests to an endpoint, until dropped. One prompt can take several requests.
pub struct EndpointBudget(());

impl EndpointBudget {
    pub fn of(time: Duration) -> Self {
        DEADLINE.set(Instant::now().checked_add(time));
        Self(())
    }
}

impl Drop for EndpointBudget {
    fn drop(&mut self) {
        DEADLINE.set(None);
    }
}

pub(super) struct Endpoint {
    client: Client,
    url: Url,
    model: String,
    key: Option<String>,
    failed: Mutex<Option<Instant>>,
}

#[derive(Deserialize)]
struct EmbeddingReply {
    data: Vec<EmbeddingItem>,
}

#[derive(Deserialize)]
struct EmbeddingItem {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Endpoint {
    pub fn new(url: &Url, model: &str, settings: &Embedding) -> Result<Self> {
        let key = settings.key().read()?;
        Ok(Self {
            client: net::client(url).build()?,
            url: url.clone(),
            model: model.to_owned(),
            key,
            failed: Mutex::default(),
        })
    }

    pub fn has_just_failed(&self) -> bool {
        self.failed.lock().is_some_and(|failed| failed.elapsed() < REST)
    }

    pub fn embed(&self, texts: &[String], purpose: InputKind) -> Result<Vec<Vec<f32>>> {
        let timeout = if purpose == InputKind::Query && texts.len() == 1 { QUERY_TIMEOUT } else { PASSAGE_TIMEOUT };
        let mut vectors = Vec::new();
        for texts in texts.chunks(TEXTS_PER_REQUEST) {
            let failed = || format!("the embeddings endpoint at {} failed", self.url.origin().ascii_serialization());
            let left = DEADLINE.get().map_or(timeout, |deadline| deadline.duration_since(Instant::now()));
            ensure!(!left.is_zero(), "there was no time left to ask the embeddings endpoint");
            let reply = self.request(texts, timeout.min(left));
            *self.failed.lock() = reply.is_err().then(Instant::now);
            vectors.extend(reply.with_context(failed)?);
        }
        Ok(vectors)
    }

    /// No error quotes the reply, which may quote chat text.
    fn request(&self, texts: &[String], timeout: Duration) -> Result<Vec<Vec<f32>>> {
        // An empty string is refused.
        let input: Vec<&str> = texts.iter().map(|text| if text.is_empty() { "." } else { text }).collect();
        let mut request = self.client.post(self.url.clone()).timeout(timeout);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let body = json!({"model": self.model, "input": input, "encoding_format": "float"});
        let reply = request.json(&body).send().map_err(reqwest::Error::without_url)?;
        match reply.status() {
            StatusCode::OK => {}
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => bail!("it answered {status}; check the key"),
            StatusCode::NOT_FOUND => bail!("it answered 404; check the model's name, and that api_base ends in /v1"),
            status => bail!("it answered {status}"),
        }
        let mut body = Vec::new();
        reply.take(MAX_REPLY_BYTES).read_to_end(&mut body)?;
        let EmbeddingReply { mut data } =
            serde_json::from_slice(&body).map_err(|_| anyhow!("its reply holds no embeddings"))?;
        ensure!(data.len() == texts.len(), "it gave {} vectors for {} texts", data.len(), texts.len());
        let sound = |item: &EmbeddingItem| {
            item.embedding.len() == data[0].embedding.len().max(1)
                && item.embedding.iter().all(|value| value.is_finite())
        };
        ensure!(data.iter().all(sound), "its vectors are empty or of different lengths");
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }
}
