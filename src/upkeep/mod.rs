//! Stages that keep the store's files in order.

mod sealing;

pub use self::sealing::Sealing;
