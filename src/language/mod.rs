//! What a text says, in English and Chinese. Nothing here depends on the store.

pub mod dates;
pub mod subject;
pub mod text;
pub mod tokens;
