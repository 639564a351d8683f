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
//! Only what is documented here is a stable interface.

// In the order of the flow. Each imports only those above it, which `tests/memtail/layout.rs` checks.
mod base;

mod language;

mod redact;

mod domain;

mod config;

mod models;

mod store;

mod app;

mod pipeline;

mod retrieve;

mod service;

mod front;

pub use self::base::error::ErrorKind;
pub use self::base::id::Id;
pub use self::domain::memory::{Author, Kind, Memory, Scores, Source, State};
pub use self::domain::project::Project;
#[doc(hidden)]
pub use self::front::cli::main;
pub use self::front::library::{Error, MemoryClient};
pub use self::redact::Redacted;

/// What this crate's own tests, benchmarks and tools need. It may change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::app::App;
    pub use crate::base::files::{open_private, try_lock_file};
    pub use crate::base::net::client;
    pub use crate::config::{Config, Paths, days};
    pub use crate::domain::cursor::ParserState;
    pub use crate::domain::memory::told::Reason;
    pub use crate::domain::memory::{Act, Claim, Ledger, Origin, Policy, Records, Relation};
    pub use crate::domain::project::Scope;
    pub use crate::domain::turn::{InputMode, Speaker, Turn};
    pub use crate::domain::vector::{Vector, VectorIndex};
    pub use crate::language::subject::{subjects, words};
    pub use crate::language::text::{is_chinese, read_file, sentences, shared_bytes, terms, without_injected};
    pub use crate::models::embed::Embedder;
    pub use crate::models::judge::reading::ParsedTurn;
    pub use crate::models::judge::{Exchange, Finding, findings_by, meaning, network};
    pub use crate::pipeline::capture::Capture;
    pub use crate::pipeline::distil::reconcile::features::{PairFeatures, SPELLING_ROWS};
    pub use crate::pipeline::distil::reconcile::{Index, ParsedClaim, classifier, conflicts, relate, relate_by};
    pub use crate::pipeline::distil::{RULES_VERSION, direct};
    pub use crate::pipeline::embed::passages_of;
    pub use crate::pipeline::formats::{FORMATS, Format, Layout, Splitter, Transcript};
    pub use crate::pipeline::stage::{Next, Stage};
    pub use crate::redact::Redactor;
    pub use crate::retrieve::context::{ContextRequest, Prompt};
    pub use crate::service::daemon::client::Client;
    pub use crate::service::{
        Brief, Context, GetConversation, ListConversations, ListInjections, Operation, Rebuild, Search, Service,
    };
    pub use crate::store::{Passage, Store, Writer};
}
