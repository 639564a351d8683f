//! Forgetting for good. A [`request`] names what is to go, in one or more [`stores`]. In each, [`plan`] finds all
//! that goes with it and writes a tombstone, and [`erase`] makes every file agree.

pub mod erase;
mod main_store;
pub mod plan;
pub mod request;
mod restatement;
pub mod retention;
pub mod stores;
