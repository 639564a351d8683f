//! Fetches a model's files from a Hugging Face hub, with resume and checksums.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::blocking::{Client, Response};
use reqwest::header::{CONTENT_RANGE, RANGE};
use reqwest::redirect::Policy;
use reqwest::{StatusCode, Url};

use super::bert::{CONFIG, POOLING, PROMPTS, TOKENIZER, WEIGHTS};
use crate::base::files::{create_private_folder, open_private, sha256_of};
use crate::base::net;
use crate::config::DEFAULT_MODEL;

pub(super) const DEFAULT_WEIGHTS_SHA256: &str = "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b";
const DEFAULT_REVISION: &str = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42";
const DEFAULT_FILES: [(&str, &str); 3] = [
    (CONFIG, "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e"),
    (TOKENIZER, "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"),
    (WEIGHTS, DEFAULT_WEIGHTS_SHA256),
];

/// Above the largest BERT models, which take 2.3 GB.
const MAX_FILE_BYTES: u64 = 4 << 30;

/// How long a connection may send nothing.
const TIMEOUT: Duration = Duration::from_secs(60);

/// How far the current file has come, for another thread to watch.
#[derive(Debug, Default)]
pub struct Transfer {
    done: AtomicU64,
    total: AtomicU64,
    cancelled: AtomicBool,
}

impl Transfer {
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Bytes done, and in all.
    pub fn progress(&self) -> (u64, u64) {
        (self.done.load(Ordering::Relaxed), self.total.load(Ordering::Relaxed))
    }
}

/// The error for a download that had to be thrown away whole. Trying again soon would only waste bandwidth.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongContent(pub(super) String);

struct HubRepository<'a> {
    base: Url,
    client: Client,
    /// Mirrors may serve only the main branch, which is tried last.
    revisions: &'a [&'a str],
    folder: &'a Path,
    transfer: &'a Transfer,
}

pub(super) fn download(name: &str, folder: &Path, transfer: &Transfer) -> Result<()> {
    let setting = |name| std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|set| !set.is_empty());
    let offline =
        setting("HF_HUB_OFFLINE").is_some_and(|set| ["1", "true", "yes", "on"].contains(&&*set.to_lowercase()));
    ensure!(!offline, "{name} is not downloaded, and HF_HUB_OFFLINE is set");
    let hub = setting("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
    let base = Url::parse(&format!("{}/{name}/resolve/", hub.trim_end_matches('/')))
        .context("HF_ENDPOINT is not an address such as https://hf-mirror.com")?;
    let failed = format!("can't download {name} from {}", base.host_str().unwrap_or("HF_ENDPOINT"));
    let client = net::client(&base).redirect(Policy::limited(10)).timeout(TIMEOUT).build().context(failed.clone())?;
    let repository = HubRepository { base, client, revisions: &["main"], folder, transfer };
    match name {
        DEFAULT_MODEL => HubRepository { revisions: &[DEFAULT_REVISION, "main"], ..repository }.fetch_default(),
        _ => repository.fetch_other(),
    }
    .context(failed)
}

impl HubRepository<'_> {
    fn fetch_default(&self) -> Result<()> {
        DEFAULT_FILES.iter().try_for_each(|(file, sha256)| self.require(file, Some(sha256)))
    }

    fn fetch_other(&self) -> Result<()> {
        self.require(CONFIG, None)?;
        // Before the weights, so that a model of another kind costs no large download.
        super::bert::check_config(self.folder)?;
        self.require(TOKENIZER, None)?;
        self.fetch(POOLING, None)?;
        self.fetch(PROMPTS, None)?;
        self.require(WEIGHTS, self.stated_sha256(WEIGHTS)?.as_deref())
    }

    /// A hub states a large file's checksum in the reply that redirects to it.
    fn stated_sha256(&self, file: &str) -> Result<Option<String>> {
        let client = net::client(&self.base).timeout(TIMEOUT).build()?;
        let reply =
            client.head(self.base.join(&format!("main/{file}"))?).send().map_err(reqwest::Error::without_url)?;
        let tag = ["x-linked-etag", "etag"].iter().find_map(|name| reply.headers().get(*name)?.to_str().ok());
        Ok(tag.map(|tag| tag.trim_matches('"').to_lowercase()).filter(|tag| tag.len() == 64))
    }

    fn require(&self, file: &str, sha256: Option<&str>) -> Result<()> {
        ensure!(self.fetch(file, sha256)?, "there is no {file} under that name, or it is not public");
        Ok(())
    }

    /// False if the hub has no such file.
    fn fetch(&self, file: &str, sha256: Option<&str>) -> Result<bool> {
        let path = self.folder.join(file);
        create_private_folder(path.parent().unwrap_or(self.folder))?;
        let mut part = open_private(&path)?;
        match sha256 {
            Some(expected) if sha256_of(&path)? == expected => return Ok(true),
            Some(_) => {}
            // Resume only with a checksum, since nothing else shows that the two parts belong together.
            None => part.set_len(0)?,
        }
        let had = part.metadata()?.len();
        let Some(mut reply) = self.get(file, had)? else {
            if had == 0 {
                fs::remove_file(&path)?;
            }
            return Ok(false);
        };
        let resumes = reply.status() == StatusCode::PARTIAL_CONTENT
            && reply
                .headers()
                .get(CONTENT_RANGE)
                .is_some_and(|range| range.as_bytes().starts_with(format!("bytes {had}-").as_bytes()));
        if !resumes {
            part.set_len(0)?;
        }
        self.copy(&mut reply, &mut part).with_context(|| format!("{file} was cut short"))?;
        if let Some(expected) = sha256
            && sha256_of(&path)? != expected
        {
            fs::remove_file(&path)?;
            // The part from the earlier attempt may be the wrong one, so start afresh.
            if resumes && had > 0 {
                return self.fetch(file, sha256);
            }
            bail!(WrongContent(format!("{file} doesn't have the expected checksum")));
        }
        Ok(true)
    }

    fn get(&self, file: &str, from: u64) -> Result<Option<Response>> {
        for revision in self.revisions {
            let mut request = self.client.get(self.base.join(&format!("{revision}/{file}"))?);
            if from > 0 {
                request = request.header(RANGE, format!("bytes={from}-"));
            }
            let reply = request.send().map_err(reqwest::Error::without_url)?;
            match reply.status() {
                StatusCode::OK | StatusCode::PARTIAL_CONTENT => return Ok(Some(reply)),
                StatusCode::RANGE_NOT_SATISFIABLE if from > 0 => return self.get(file, 0),
                StatusCode::NOT_FOUND | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {}
                status => bail!("it answered {status}"),
            }
        }
        Ok(None)
    }

    fn copy(&self, reply: &mut Response, part: &mut File) -> Result<()> {
        let mut done = part.metadata()?.len();
        let total = done.saturating_add(reply.content_length().unwrap_or(0));
        self.transfer.total.store(total, Ordering::Relaxed);
        let mut buffer = vec![0; 1 << 16];
        loop {
            ensure!(done.max(total) <= MAX_FILE_BYTES, WrongContent("it is larger than 4 GiB".to_owned()));
            ensure!(!self.transfer.cancelled.load(Ordering::Relaxed), "it is no longer wanted");
            self.transfer.done.store(done, Ordering::Relaxed);
            match reply.read(&mut buffer)? {
                0 => return Ok(()),
                count => {
                    part.write_all(&buffer[..count])?;
                    done += count as u64;
                }
            }
        }
    }
}
