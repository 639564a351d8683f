//! The background work, from chat files to memories. Each [`stage`] has its own durable position.

pub mod capture;
pub mod digest;
pub mod distil;
pub mod embed;
pub mod forget;
pub mod formats;
pub mod gate;
pub mod instructions;
pub mod maintain;
pub mod markdown;
pub mod reflect;
pub mod stage;
pub mod sync;
