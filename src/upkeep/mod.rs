//! Stages that keep the store's files in order.

mod briefing;
mod sealing;

pub use self::briefing::{Briefed, Briefing};
pub use self::sealing::Sealing;
