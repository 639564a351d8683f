//! The stages behind vectors: one installs the model, and one embeds the archived turns.

mod download;
mod passages;
mod turns;

pub use self::download::Download;
pub use self::turns::{EmbedTurns, passages_of};
