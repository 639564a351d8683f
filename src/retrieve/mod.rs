//! Reading back: what a conversation is told, and searching what was said.

pub mod context;
pub mod history;
pub mod search;
