//! Reflection: a language model reads across a project's conversations, and writes the notes that are worth keeping.
//!
//! The turns that no model has read are the [`backlog`]. A [`page`] of them goes out in a [`Packet`], with what is
//! [`known`] already. The [`reply`] is data: each note is held against its [`evidence`], and what passes becomes
//! [`changes`] to the records, which [`keep`] stores and [`undo`] takes back. The same packet and reply serve the chat,
//! the command line and the [`Reflector`] stage.

mod backlog;
mod changes;
mod estimate;
mod evidence;
mod keep;
mod known;
mod limit;
mod negation;
mod outline;
mod packet;
mod page;
pub mod queue;
pub mod reminder;
mod reply;
mod secrets;
pub mod spending;
mod stage;

pub use self::backlog::Selection;
pub use self::estimate::Estimate;
pub use self::keep::{ReplyOutcome, keep, undo};
pub use self::limit::PageLimit;
pub use self::packet::{Packet, Ticket};
pub use self::stage::{MAX_USELESS, Reflector};

/// The lock that is held while waiting for a model's answer, so that one request is paid for at a time.
pub const LOCK: &str = "reflect.lock";
