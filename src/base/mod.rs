//! Plumbing that knows nothing of chats or memories.

pub mod clock;
pub mod error;
pub mod fail_point;
pub mod files;
pub mod health;
pub mod id;
pub mod job;
pub mod key;
pub mod named;
pub mod net;
pub mod notifier;
pub mod parallel;
pub mod pattern;
pub mod priority;
pub mod shared_map;
