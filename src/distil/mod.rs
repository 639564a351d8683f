//! Turns what users said into memories.

pub mod extract;
