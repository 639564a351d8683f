//! The three models: the built-in judge, the embedding model, and an optional language model.

pub mod embed;
pub mod judge;
pub mod llm;
