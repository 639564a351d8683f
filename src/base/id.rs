//! Stable identifiers, derived from content so that reading or judging anything twice gives the same one.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

/// Names a turn, a claim, a memory or an action. Written as 16 hex digits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Id(pub u64);

/// A map with a fast hasher. In the maps that hold every claim, the standard hasher would take most of the time.
pub type IdMap<Value> = HashMap<Id, Value, foldhash::fast::RandomState>;

impl Id {
    /// Hashes the parts. Stored data depends on this hash, so it never changes.
    pub fn of<Part: AsRef<[u8]>>(parts: impl IntoIterator<Item = Part>) -> Self {
        let mut hash = Xxh3::new();
        for part in parts {
            hash.update(&(part.as_ref().len() as u64).to_le_bytes());
            hash.update(part.as_ref());
        }
        Self(hash.digest())
    }

    /// For a record that has no content to derive an id from.
    pub fn random() -> Self {
        Self(getrandom::u64().expect("the system has a random source"))
    }

    /// Hashes the bytes with this id as the salt.
    pub fn salted_hash(self, bytes: &[u8]) -> Self {
        Self(xxh3_64_with_seed(bytes, self.0))
    }

    /// Enough digits for a person to type. Commands accept any unique prefix.
    pub fn short(self) -> String {
        format!("{:08x}", self.0 >> 32)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl FromStr for Id {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match u64::from_str_radix(text, 16) {
            Ok(number) if text.len() == 16 => Ok(Self(number)),
            _ => Err(format!("{text:?} is not an id of 16 hex digits")),
        }
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
