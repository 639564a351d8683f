//! What went wrong with a request, what the user can do about it, and whether trying again can help.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::base::clock;
use crate::language::text;
use crate::redact::{MASK, Redactor};

const MAX_RETRY_AFTER: Duration = Duration::from_hours(24);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("can't connect ({0}); check api_base under [summary], and that the server runs")]
    Unreachable(String),
    #[error("it gave no answer in time; a slow model needs a higher timeout_seconds")]
    Timeout,
    #[error("its answer broke off")]
    BrokenOff,
    #[error("it redirects elsewhere, and chat text follows no redirect; correct api_base under [summary]")]
    Redirect,
    #[error("there is no such path (404); check api_base, which mostly ends in /v1, and protocol under [summary]")]
    NotFound,
    #[error("what answers there is no chat endpoint of this kind; check api_base and protocol under [summary]")]
    OtherProtocol,
    #[error("{0}")]
    NoKey(String),
    #[error("it refused the key, or wants one; check api_key_file or api_key_env under [summary]")]
    Key,
    #[error("it has no model of that name, or none that the key may use; check model under [summary]")]
    NoSuchModel,
    #[error("the account's quota, credit or usage limit is spent")]
    Quota,
    #[error("it is limiting the rate of requests (429)")]
    RateLimit,
    #[error("it is down or overloaded ({0})")]
    Down(u16),
    #[error("it refused the token limit; check reply_tokens under [summary]")]
    LimitField,
    #[error("it refused the reply's format")]
    Schema,
    #[error("it refused the request ({0}); `memtail llm check` shows its reason")]
    BadRequest(u16),
    #[error("the request is too long for its context; lower batch_tokens and reply_tokens, or raise its context size")]
    TooLong,
    #[error("its reply was cut off; raise reply_tokens under [summary], or its context size")]
    CutOff,
    #[error("can't run it ({0}); check that it is installed and on the PATH, or give client_program under [summary]")]
    CannotRun(String),
    #[error("it is signed out; start it yourself and sign in")]
    SignedOut,
    #[error("it failed; check that it works when you start it yourself, and that it is up to date")]
    ClientFailed,
    #[error("it declined to answer")]
    Refused,
    #[error("its reply was not the JSON that was asked for; the model may be too small")]
    Nonsense,
}

impl Fault {
    /// Whether this request's text may be the cause, so that other requests can still succeed.
    pub fn depends_on_the_text(&self) -> bool {
        matches!(self, Self::TooLong | Self::CutOff | Self::Refused | Self::Nonsense)
    }

    /// Whether the server may have done the work, though no count came back.
    pub fn may_have_cost(&self) -> bool {
        matches!(self, Self::Timeout | Self::BrokenOff)
    }
}

#[derive(Debug)]
pub struct Failure {
    pub fault: Fault,
    /// Whether the same request may succeed in a moment.
    pub passes: bool,
    pub retry_after: Option<Duration>,
    /// The server's error message, without the key. It may quote the request.
    pub(super) server_message: String,
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        let passes = matches!(fault, Fault::Unreachable(_) | Fault::RateLimit | Fault::Down(_));
        Self { fault, passes, retry_after: None, server_message: String::new() }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        match error {
            _ if error.is_connect() => Fault::Unreachable(anyhow::Error::from(error).root_cause().to_string()),
            _ if error.is_timeout() => Fault::Timeout,
            _ => Fault::BrokenOff,
        }
        .into()
    }
}

impl Failure {
    pub(super) fn of_reply(status: StatusCode, headers: &HeaderMap, body: &Value, key: Option<&str>) -> Self {
        let error = &body["error"];
        let message = [&error["message"], error, &body["message"]].into_iter().find_map(Value::as_str).unwrap_or("");
        let words = format!("{message} {} {} {}", error["code"], error["type"], error["param"]).to_lowercase();
        let message = key.map_or(message.to_owned(), |key| message.replace(key, MASK));
        let mut failure = Self::quoting(fault(status.as_u16(), &words), &message);
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        failure.passes = header("x-should-retry").and_then(|says| says.parse().ok()).unwrap_or(failure.passes);
        failure.retry_after = retry_after(header("retry-after-ms"), header("retry-after"), clock::now());
        failure
    }

    pub(super) fn quoting(fault: Fault, words: &str) -> Self {
        Self { server_message: text::excerpt(&Redactor::default().redact(words), 300), ..fault.into() }
    }
}

/// Statuses alone don't tell: a spent quota comes as 400, 402 or 429, and a wrong model as 400 or 404.
fn fault(status: u16, words: &str) -> Fault {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let is_missing = says(&["not found", "not_found", "not exist", "invalid model", "unknown model", "no models"]);
    match status {
        300..=399 => Fault::Redirect,
        402 => Fault::Quota,
        _ if says(&["insufficient_quota", "credit balance", "usage limit", "spend limit", "billing_"]) => Fault::Quota,
        429 => Fault::RateLimit,
        413 => Fault::TooLong,
        _ if says(&["context_length", "context length", "context size", "context window", "too long"]) => {
            Fault::TooLong
        }
        408 | 409 | 500.. => Fault::Down(status),
        _ if says(&["model_not_found"]) || (is_missing && says(&["model"])) => Fault::NoSuchModel,
        401 | 403 => Fault::Key,
        404 | 405 => Fault::NotFound,
        _ if says(&["unexpected endpoint"]) => Fault::NotFound,
        _ if says(&["api key", "api_key"]) => Fault::Key,
        _ if says(&["content_filter", "content_policy", "invalid_prompt", "inspection_failed"]) => Fault::Refused,
        _ if says(&["max_tokens", "max_completion_tokens"]) => Fault::LimitField,
        _ if says(&["response_format", "json_schema", "output_config", "output format"]) => Fault::Schema,
        _ => Fault::BadRequest(status),
    }
}

fn retry_after(milliseconds: Option<&str>, seconds_or_date: Option<&str>, now: Timestamp) -> Option<Duration> {
    let number = |text: Option<&str>| text?.parse::<f64>().ok().filter(|number| number.is_finite());
    let date = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(seconds_or_date?).ok();
    let seconds = number(milliseconds).map(|milliseconds| milliseconds / 1000.0).or(number(seconds_or_date));
    let seconds = seconds.or_else(|| Some(date()?.duration_since(now).as_secs_f64()))?;
    Some(Duration::from_secs_f64(seconds.clamp(0.0, MAX_RETRY_AFTER.as_secs_f64())))
}

#[cfg(test)]
mod tests {
    #[test]
    fn retry_after_is_read_in_each_of_its_forms() {
        let now = "2026-10-21T07:28:00Z".parse().unwrap();
        let seconds = |milliseconds, other| super::retry_after(milliseconds, other, now).map(|wait| wait.as_secs_f64());
        assert_eq!(seconds(Some("250"), Some("9")), Some(0.25));
        assert_eq!(seconds(None, Some("1.5")), Some(1.5));
        assert_eq!(seconds(None, Some("Wed, 21 Oct 2026 07:29:30 GMT")), Some(90.0));
        assert_eq!(seconds(None, Some("-4")), Some(0.0));
        assert_eq!(seconds(None, Some("1e30")), Some(86400.0));
        assert_eq!(seconds(Some("NaN"), Some("soon")), None);
    }
}
