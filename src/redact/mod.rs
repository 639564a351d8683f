//! Takes secrets out of text before anything stores, embeds, logs or sends it.
//!
//! A secret is found by its own form ([`rules`], [`unlabelled`]), by one of the [`labels`] near it ([`assignments`] in files and code,
//! [`prose`] in sentences), by a pattern of the user's, or by having been found before ([`known`]). The surer a label
//! is, the less the value's [shape](shapes) has to look like a secret.

mod assignments;
mod checksums;
mod flagged;
mod known;
mod labels;
mod pointed_out;
mod prose;
mod rules;
mod shapes;
#[cfg(test)]
mod tests;
mod unlabelled;
mod values;

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use anyhow::{Context, Result};
use regex::Regex;
use serde::{Deserialize, Serialize};

pub use self::flagged::FlaggedSecret;
pub use self::known::{Ambiguity, KnownSecrets, Secret};

/// What stands where a secret was.
pub const MASK: &str = "[REDACTED]";

/// A mask changes what stands next to other text, so a masked text is searched again. Two passes are the norm.
const MAX_PASSES: usize = 8;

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

    /// Replaces each part with `mark`. The parts must be in order and not overlap.
    pub fn blanked(&self, parts: &[Range<usize>], mark: &'static str) -> Self {
        let mut text = self.0.clone();
        parts.iter().rev().for_each(|part| text.replace_range(part.clone(), mark));
        Self(text)
    }

    /// With these secrets masked as well. `None` if it holds none of them.
    pub fn masking(&self, secrets: &KnownSecrets) -> Option<Self> {
        Some(secrets.find(self)).filter(|places| !places.is_empty()).map(|places| Self(mask(self, places)))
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
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    own_patterns: Vec<Regex>,
    flagged: Vec<FlaggedSecret>,
    known: Arc<KnownSecrets>,
}

impl Redactor {
    pub fn new(own_patterns: &[String]) -> Result<Self> {
        let compile = |pattern: &String| {
            Regex::new(pattern).context("a pattern under [privacy] is not a valid regular expression")
        };
        Ok(Self { own_patterns: own_patterns.iter().map(compile).collect::<Result<_>>()?, ..Self::default() })
    }

    pub fn knowing(&self, more: impl IntoIterator<Item = FlaggedSecret>) -> Self {
        Self { flagged: self.flagged.iter().copied().chain(more).collect(), ..self.clone() }
    }

    /// A redactor that also masks these secrets.
    pub fn also_masking(&self, secrets: &[Secret]) -> Self {
        let mut known = KnownSecrets::clone(&self.known);
        secrets.iter().for_each(|secret| known.add(secret));
        self.clone().with_known(known.into())
    }

    pub fn with_known(self, known: Arc<KnownSecrets>) -> Self {
        Self { known, ..self }
    }

    /// Redacting the result again changes nothing.
    pub fn redact(&self, text: &str) -> Redacted {
        self.redact_turn(text, "").0
    }

    /// Also masks the answer, if the turn before asked for a secret. Returns the secrets that could recur.
    pub fn redact_turn(&self, text: &str, previous: &str) -> (Redacted, Vec<Secret>) {
        let (mut text, mut secrets, mut answers) = (text.to_owned(), Vec::new(), prose::in_answer(text, previous));
        for _ in 0..MAX_PASSES {
            let mut places = recognised(&text);
            places.append(&mut answers);
            secrets.extend(places.iter().filter_map(|place| Secret::at(&text, place)));
            if !secrets.is_empty() {
                places.extend(KnownSecrets::of(&secrets).find(&text));
            }
            places.extend(self.known.find(&text));
            places.extend(self.flagged.iter().flat_map(|flagged| flagged.find(&text)));
            places.extend(self.own_patterns.iter().flat_map(|own| own.find_iter(&text)).map(|found| found.range()));
            places.retain(|place| !place.is_empty());
            match (!places.is_empty()).then(|| mask(&text, places)) {
                Some(masked) if masked != text => text = masked,
                _ => break,
            }
        }
        (Redacted(text), secrets)
    }
}

/// The secrets that the text itself gives away, by their form or by a label.
fn recognised(text: &str) -> Vec<Range<usize>> {
    let mut places = rules::find(text);
    places.extend(unlabelled::find(text));
    let mut masked_to = 0;
    for label in labels::find(text) {
        // Skip labels inside a masked value: a long key contains many by chance.
        if label.place.start < masked_to {
            continue;
        }
        let assigned = assignments::value_of(text, &label);
        masked_to = assigned.as_ref().map_or(0, |place| place.end);
        match assigned {
            Some(place) => places.push(place),
            None => places.extend(prose::after(text, &label)),
        }
        places.extend(prose::before(text, &label));
        places.extend(assignments::column_of(text, &label));
    }
    places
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
