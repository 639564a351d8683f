//! Secrets that were masked once, and are masked again wherever they recur. Only a keyed hash of each is kept.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::labels::is_among;
use super::shapes::{self, Likeness};
use crate::base::id::Id;
use crate::base::key::{Keyed, Keying};

/// Passwords that are names as well. Masking them elsewhere would hide much and protect nothing.
const DEFAULTS: &str = "admin root postgres mysql mariadb mongo redis oracle elastic guest test testing example demo \
    user docker grafana rabbitmq keycloak airflow minio neo4j ubuntu vagrant raspberry laravel wordpress django local";

/// A secret is looked up by this many bytes from its end.
const TAIL: usize = 4;

/// A secret this long is found at the end of a longer word too, as in `-pX`.
const MIN_INFIX_BYTES: usize = 8;

/// A secret in clear text. It is never stored, and `Debug` doesn't print it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret(String);

/// How likely it is that the same characters mean something else in another text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ambiguity {
    /// `h7Kp!zz9`
    None,
    /// `swordfish`, `hunter2`: it may be a name that the user works with.
    Some,
    /// `4821`, `otter`: a match in another conversation would be a coincidence.
    High,
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("Secret")
    }
}

impl Secret {
    /// The secret at `place`, or `None` if it is too short, long or ordinary to mask elsewhere.
    pub(super) fn at(text: &str, place: &Range<usize>) -> Option<Self> {
        // A sentence's punctuation may have been masked with it.
        let value = text[place.clone()].trim_end_matches(|character: char| !character.is_ascii_alphanumeric());
        let is_usable = (TAIL..=256).contains(&value.len()) && !value.contains('\n') && !value.contains(super::MASK);
        // A weak value that also occurs earlier is a name, as in `DB_USER=shop` above `DB_PASSWORD=shop`.
        let above = &text[text.ceil_char_boundary(place.start.saturating_sub(4000))..place.start];
        let is_a_name = || is_among(value, DEFAULTS) || (shapes::of(value) < Likeness::Weak && above.contains(value));
        (is_usable && !is_a_name()).then(|| Self(value.to_owned()))
    }

    pub fn ambiguity(&self) -> Ambiguity {
        match shapes::of(&self.0) {
            _ if self.0.len() >= 16 => Ambiguity::None,
            Likeness::Strong => Ambiguity::None,
            Likeness::Weak if self.0.len() >= 7 => Ambiguity::Some,
            _ if self.0.len() >= MIN_INFIX_BYTES => Ambiguity::Some,
            _ => Ambiguity::High,
        }
    }

    /// The clear text, for searching the index. Never store or log it.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

/// What is kept of a secret.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct SecretHash {
    bytes: usize,
    hash: Id,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KnownSecrets {
    salt: Id,
    keying: Keying,
    /// Bucketed by twelve bits of a hash of their last bytes, so that few words of a text need the full hash.
    by_bucket: HashMap<u16, Vec<SecretHash>, foldhash::fast::RandomState>,
    /// How many secrets were found after text holding them had been stored. Each one triggers an erasing.
    #[serde(default)]
    pub found_late: u32,
}

impl Keyed for KnownSecrets {
    fn keyings(&mut self) -> Vec<(Id, &mut Keying)> {
        vec![(self.salt, &mut self.keying)]
    }
}

impl KnownSecrets {
    pub fn of<'a>(secrets: impl IntoIterator<Item = &'a Secret>) -> Self {
        let mut known = Self::default();
        secrets.into_iter().for_each(|secret| known.add(secret));
        known
    }

    pub fn add(&mut self, secret: &Secret) {
        if !matches!(self.keying, Keying::Key(_)) {
            *self =
                Self { salt: Id::random(), keying: Keying::random(), found_late: self.found_late, ..Self::default() };
        }
        if !self.holds(secret) {
            let bytes = secret.0.as_bytes();
            let (bucket, hash) = (bucket_of(bytes, self.multiplier()), self.hash(bytes));
            self.by_bucket.entry(bucket).or_default().push(SecretHash { bytes: bytes.len(), hash });
        }
    }

    pub fn holds(&self, secret: &Secret) -> bool {
        self.find(&secret.0).contains(&(0..secret.0.len()))
    }

    pub fn are_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.by_bucket.is_empty()
    }

    /// Whether it holds secrets but has lost their key, and so can't recognise them.
    pub fn lacks_key(&self) -> bool {
        self.keying == Keying::Apart && !self.is_empty()
    }

    /// Takes one pass over the text, however many secrets there are.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        let (bytes, mut places) = (text.as_bytes(), Vec::new());
        if self.is_empty() {
            return places;
        }
        let multiplier = self.multiplier();
        let is_word = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
        for end in (TAIL..=bytes.len()).filter(|&end| is_word(end - 1) && !is_word(end)) {
            for secret in self.by_bucket.get(&bucket_of(&bytes[..end], multiplier)).into_iter().flatten() {
                let Some(start) = end.checked_sub(secret.bytes) else { continue };
                let stands_apart = end - start >= MIN_INFIX_BYTES || start == 0 || !is_word(start - 1);
                if stands_apart && self.hash(&bytes[start..end]) == secret.hash {
                    let symbols = bytes[end..].iter().take_while(|byte| b"!@#$%^&=".contains(byte)).count();
                    places.push(start..if is_word(end + symbols) { end } else { end + symbols });
                }
            }
        }
        places
    }

    fn hash(&self, bytes: &[u8]) -> Id {
        self.keying.hash(self.salt, bytes)
    }

    fn multiplier(&self) -> u64 {
        self.hash(b"buckets").0 | 1
    }
}

fn bucket_of(bytes: &[u8], multiplier: u64) -> u16 {
    let tail = bytes.last_chunk::<TAIL>().map_or(0, |tail| u32::from_le_bytes(*tail));
    (u64::from(tail).wrapping_mul(multiplier) >> 52) as u16
}
