//! Long-term memory for AI assistants, distilled locally from the chat logs they already write.

// The domain.
pub mod bell;
pub mod config;
pub mod digest;
pub mod health;
pub mod id;
pub mod memory;
mod named;
pub mod net;
pub mod privacy;
pub mod project;
pub mod redact;
pub mod repository;
pub mod subject;
pub mod text;
pub mod told;
pub mod turn;
pub mod vector;

// Reading and keeping.
pub mod embed;
pub mod search;
pub mod shelf;
pub mod source;
pub mod store;
pub mod workspace;

// The stages.
pub mod capture;
pub mod context;
pub mod distil;

// The stages.
pub mod stage;
pub mod sync;
pub mod upkeep;
pub mod vectorize;

// The operations, and the ways to reach them.
pub mod cli;
pub mod client;
pub mod clients;
pub mod daemon;
pub mod selfcheck;
pub mod service;
