//! Turns what users said into memories.

pub mod direct;
pub mod extract;
