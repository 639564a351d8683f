//! Long-term memory for AI assistants, distilled locally from the chat logs they already write.
//!
//! [`MemoryClient`] gives a Rust program the same memory that the `memtail` daemon keeps:
//!
//! ```no_run
//! # fn ask_model(notes: &str, question: &str) -> String { String::new() }
//! let memory = memtail::MemoryClient::new()?.role("support");
//!
//! let question = "Which plan is Acme on?";
//! let answer = ask_model(&memory.load(question)?, question);
//! memory.record(question, &answer)?;
//!
//! for todo in memory.todos()? {
//!     println!("{}: {}", todo.id, todo.text);
//! }
//! # Ok::<(), memtail::Error>(())
//! ```
//!
//! Only what is documented here is a stable interface. The modules are public for the binary, its tests and
//! its benchmarks, and may change in any release.

#[doc(inline)]
pub use self::{
    id::Id,
    library::{Error, MemoryClient},
    memory::{Author, Kind, Memory, Scores, Source, State},
    project::Project,
    redact::Redacted,
};

// The domain.
#[doc(hidden)]
pub mod bell;
#[doc(hidden)]
pub mod config;
#[doc(hidden)]
pub mod health;
#[doc(hidden)]
pub mod id;
#[doc(hidden)]
pub mod memory;
mod named;
#[doc(hidden)]
pub mod net;
#[doc(hidden)]
pub mod privacy;
#[doc(hidden)]
pub mod project;
#[doc(hidden)]
pub mod redact;
#[doc(hidden)]
pub mod subject;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod turn;
#[doc(hidden)]
pub mod vector;

// Reading and keeping.
#[doc(hidden)]
pub mod embed;
mod llm;
#[doc(hidden)]
pub mod search;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod workspace;

// The stages.
#[doc(hidden)]
pub mod capture;
#[doc(hidden)]
pub mod context;
#[doc(hidden)]
pub mod distil;
mod review;
#[doc(hidden)]
pub mod sync;
#[doc(hidden)]
pub mod upkeep;
#[doc(hidden)]
pub mod vectorize;

// The operations, and the ways to reach them.
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod clients;
#[doc(hidden)]
pub mod daemon;
mod library;
#[doc(hidden)]
pub mod selfcheck;
#[doc(hidden)]
pub mod service;
#[doc(hidden)]
pub mod web;
