//! Forgetting for good: [`plan`] finds what has to go and writes a tombstone, and [`erase`] makes every file agree.

pub mod erase;
pub mod plan;
mod restatement;
pub mod retention;
