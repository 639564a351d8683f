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

use self::backups::Backups;
pub use self::briefing::Briefed;
use self::briefing::Briefing;
use self::erasing::Erasing;
use self::markdown::Mirror;
use self::recovery::Recovery;
use self::retention::Retention;
use self::sealing::Sealing;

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
