//! Keyed hashes, for texts so short that a plain hash could be reversed by guessing.

use std::fmt;

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher24;

use super::id::Id;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct HashKey(Id, Id);

impl fmt::Debug for HashKey {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("HashKey")
    }
}

/// How a record's hashes are made. Stored data depends on both functions, so they never change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keying {
    /// XXH3 with the record's salt, as in store format 1.
    #[default]
    Salted,
    /// SipHash-2-4.
    Key(HashKey),
    /// SipHash whose key is stored apart and is not loaded, so nothing matches.
    Apart,
}

impl Keying {
    pub fn random() -> Self {
        Self::Key(HashKey(Id::random(), Id::random()))
    }

    pub fn hash(self, salt: Id, bytes: &[u8]) -> Id {
        match self {
            Self::Salted => salt.salted_hash(bytes),
            Self::Key(HashKey(first, second)) => Id(SipHasher24::new_with_keys(first.0, second.0).hash(bytes)),
            Self::Apart => Id::default(),
        }
    }
}

/// A record with keyed hashes, whose keys are stored apart from it.
pub trait Keyed {
    /// The record's keyings, each with the salt that its key is stored under.
    fn keyings(&mut self) -> Vec<(Id, &mut Keying)> {
        Vec::new()
    }

    fn take_keys(&mut self) -> Vec<(Id, HashKey)> {
        let take = |(salt, keying): (Id, &mut Keying)| {
            let Keying::Key(key) = *keying else { return None };
            *keying = Keying::Apart;
            Some((salt, key))
        };
        self.keyings().into_iter().filter_map(take).collect()
    }

    fn put_keys(&mut self, key_of: impl Fn(Id) -> Option<HashKey>) {
        for (salt, keying) in self.keyings().into_iter().filter(|(_, keying)| **keying == Keying::Apart) {
            *keying = key_of(salt).map_or(Keying::Apart, Keying::Key);
        }
    }
}
