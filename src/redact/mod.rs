//! Takes secrets out of text before anything stores, embeds, logs or sends it.
//!
//! Four finders run over each text: the `redact-secret` rule set for providers' key formats, our own
//! [`rules`] for what people type by hand, the user's patterns, and the secrets that are [`known`].
//! All that any of them finds is masked.

mod known;
mod rules;
mod shapes;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use redact_secret::{BuiltInRegistry, DefaultPolicy, WholeInputLimits};
use regex::Regex;
use serde::{Deserialize, Serialize};

pub use self::known::KnownSecret;

/// What stands where a secret was.
pub const MASK: &str = "[REDACTED]";

/// A mask changes what stands next to other text, so a masked text is searched again. Two passes are the norm.
const MAX_PASSES: usize = 8;

static RULE_SET: LazyLock<Option<BuiltInRegistry>> = LazyLock::new(|| BuiltInRegistry::with_built_in().ok());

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

    /// With a mark in place of each of these parts, which are in order and apart.
    pub fn blanked(&self, parts: &[Range<usize>], mark: &'static str) -> Self {
        let mut text = self.0.clone();
        parts.iter().rev().for_each(|part| text.replace_range(part.clone(), mark));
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

/// Costs nothing to make: each rule is compiled when a text first needs it.
#[derive(Debug, Default)]
pub struct Redactor {
    own_patterns: Vec<Regex>,
    known: Vec<KnownSecret>,
}

impl Redactor {
    pub fn new(own_patterns: &[String]) -> Result<Self> {
        let compile = |pattern: &String| {
            Regex::new(pattern).context("a pattern under [privacy] is not a valid regular expression")
        };
        Ok(Self { own_patterns: own_patterns.iter().map(compile).collect::<Result<_>>()?, known: Vec::new() })
    }

    pub fn knowing(&self, more: impl IntoIterator<Item = KnownSecret>) -> Self {
        Self { own_patterns: self.own_patterns.clone(), known: self.known.iter().copied().chain(more).collect() }
    }

    /// Redacting the result again changes nothing. A text that can't be checked is masked whole.
    pub fn redact(&self, text: &str) -> Redacted {
        let mut text = text.to_owned();
        for _ in 0..MAX_PASSES {
            let Some(secrets) = self.find(&text) else { break };
            if secrets.is_empty() {
                return Redacted(text);
            }
            let masked = mask(&text, secrets);
            if masked == text {
                return Redacted(text);
            }
            text = masked;
        }
        Redacted(MASK.to_owned())
    }

    fn find(&self, text: &str) -> Option<Vec<Range<usize>>> {
        let limits = WholeInputLimits::new(usize::MAX, usize::MAX).ok()?;
        // The policy only labels findings, and would let weak passwords through. We mask them all.
        let findings = RULE_SET.as_ref()?.scan_with_limits(text, &DefaultPolicy, &limits).ok()?;
        let mut secrets: Vec<_> = findings.iter().map(|found| found.range().start()..found.range().end()).collect();
        secrets.extend(rules::find(text));
        secrets.extend(self.own_patterns.iter().flat_map(|own| own.find_iter(text)).map(|found| found.range()));
        secrets.extend(self.known.iter().flat_map(|known| known.find(text)));
        secrets.retain(|secret| !secret.is_empty());
        Some(secrets)
    }
}

/// Secrets that overlap share one mask, as does a secret that overlaps an earlier mask.
fn mask(text: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.extend(text.match_indices(MASK).map(|(start, _)| start..start + MASK.len()));
    secrets.sort_by_key(|secret| secret.start);
    let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        if secret.start >= copied {
            masked.push_str(&text[copied..secret.start]);
            masked.push_str(MASK);
        }
        copied = copied.max(secret.end);
    }
    masked + &text[copied..]
}
