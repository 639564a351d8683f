//! What the user has asked to be forgotten or kept out.
//!
//! Tombstones and boundaries live in files apart from the database, so neither restoring a backup nor starting afresh
//! undoes them.

mod approvals;
mod boundaries;
mod pauses;
mod tombstones;
mod topic;

pub use self::approvals::Approvals;
pub use self::boundaries::Boundaries;
pub use self::pauses::Pauses;
pub use self::tombstones::{BLANK, Tombstone, Tombstones, stands_alone};
pub use self::topic::{Phrase, Topic};
