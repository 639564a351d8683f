//! Going through what memtail has kept: the questions (`queue`), the user's answers (`answer`), and `undo`.

mod answer;
mod queue;
mod undo;

pub use self::answer::*;
pub use self::queue::*;
pub use self::undo::*;
