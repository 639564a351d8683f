//! Stages that keep the store's files in order.

pub mod backups;
pub mod clock_watch;
pub mod moves;
pub mod recovery;
pub mod sealing;
pub mod transfer;
