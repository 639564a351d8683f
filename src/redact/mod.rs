//! Takes secrets out of text before anything stores, embeds, logs or sends it.

use std::fmt;
use std::ops::Deref;

use anyhow::{Context, Result};
use regex::Regex;
use serde::{Deserialize, Serialize};

/// What stands where a secret was.
pub const MASK: &str = "[REDACTED]";

/// Text that has been through a [`Redactor`]: the only kind that the store accepts.
///
/// It deserializes unchecked, for reading back our own files. Text from anywhere else is a `String`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Redacted(String);

impl Redacted {
    /// Text read back from the store.
    pub(crate) fn stored(text: String) -> Self {
        Self(text)
    }

    pub fn held_a_secret(&self) -> bool {
        self.0.contains(MASK)
    }
}

impl Deref for Redacted {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Redacted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.0)
    }
}

#[derive(Debug, Default)]
pub struct Redactor {
    own_patterns: Vec<Regex>,
}

impl Redactor {
    pub fn new(own_patterns: &[String]) -> Result<Self> {
        let compile = |pattern: &String| {
            Regex::new(pattern).context("a pattern under [privacy] is not a valid regular expression")
        };
        Ok(Self { own_patterns: own_patterns.iter().map(compile).collect::<Result<_>>()? })
    }

    pub fn redact(&self, text: &str) -> Redacted {
        Redacted(
            self.own_patterns
                .iter()
                .fold(text.to_owned(), |text, pattern| pattern.replace_all(&text, MASK).into_owned()),
        )
    }
}
