//! The secrets that a language model flagged in store format 1. Tombstones keep a salted hash of each.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::base::id::Id;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlaggedSecret {
    salt: Id,
    bytes: usize,
    hash: Id,
}

impl FlaggedSecret {
    pub fn id(&self) -> Id {
        self.hash
    }

    pub fn find(self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let bytes = text.as_bytes();
        let is_edge = move |at: usize| {
            let inside_a_word =
                at > 0 && bytes[at - 1].is_ascii_alphanumeric() && bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
            !inside_a_word && text.is_char_boundary(at)
        };
        let places = (0..bytes.len())
            .filter(move |&start| is_edge(start))
            .map(move |start| start..start.saturating_add(self.bytes));
        places.filter(move |place| {
            place.end <= bytes.len() && is_edge(place.end) && self.salt.salted_hash(&bytes[place.clone()]) == self.hash
        })
    }
}

#[cfg(test)]
mod tests {
    use super::FlaggedSecret;
    use crate::base::id::Id;
    use crate::redact::Redactor;

    #[test]
    fn a_flagged_secret_is_still_masked() {
        let flagged = FlaggedSecret { salt: Id(7), bytes: 6, hash: Id(7).salted_hash(b"otter9") };
        assert_eq!(&*Redactor::default().knowing([flagged]).redact("otter9, not otter99"), "[REDACTED], not otter99");
    }
}
