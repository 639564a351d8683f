//! What may be stored: the [`Gate`] for new messages, and the [`ErasureFilter`] for what was stored before.

mod admit;
mod filter;

pub use self::admit::{Admitted, Excluded, Gate};
pub use self::filter::{ClaimsByTurn, ErasureFilter};
