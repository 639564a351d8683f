//! Stages that keep the store's files in order.

mod backups;
mod briefing;
mod erasing;
pub mod forgetting;
pub mod markdown;
pub mod recovery;
mod retention;
mod sealing;

use std::sync::Arc;

use anyhow::Result;

use self::backups::Backups;
pub use self::briefing::Briefed;
use self::briefing::Briefing;
use self::erasing::Erasing;
pub use self::erasing::{Sieve, filter_backups};
use self::markdown::Mirror;
use self::recovery::Recovery;
use self::retention::Retention;
use self::sealing::Sealing;
use crate::workspace::Workspace;

pub struct Upkeep {
    pub recovery: Recovery,
    pub erasing: Erasing,
    pub retention: Retention,
    pub briefing: Arc<Briefing>,
    pub sealing: Sealing,
    pub mirror: Arc<Mirror>,
    pub backups: Backups,
}

impl Default for Upkeep {
    fn default() -> Self {
        let (mirror, briefing) = (Arc::<Mirror>::default(), Arc::<Briefing>::default());
        Self {
            recovery: Recovery::default(),
            erasing: Erasing { mirror: mirror.clone(), briefing: briefing.clone() },
            retention: Retention::default(),
            briefing,
            sealing: Sealing::default(),
            mirror,
            backups: Backups,
        }
    }
}

/// Whether the database has taken in what was there before it, and holds nothing that is to be erased.
pub fn is_in_order(workspace: &Workspace) -> Result<bool> {
    Ok(recovery::has_begun(workspace)? && erasing::outdated_marks(workspace)?.is_empty())
}
