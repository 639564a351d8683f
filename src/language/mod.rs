//! What a text says, in English and Chinese. Nothing here depends on the store.

pub mod subject;
pub mod text;
pub mod tokens;
