//! The things that memtail deals in. The glossary in `docs/architecture.md` defines each.

pub mod cursor;
pub mod memory;
pub mod privacy;
pub mod project;
pub mod turn;
pub mod vector;
pub mod work;
