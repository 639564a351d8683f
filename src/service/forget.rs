//! Forgetting for good.

use anyhow::{Context, Result};

use super::{Operation, Service};
use crate::pipeline::capture;
pub use crate::pipeline::forget::plan::Forgetting;
use crate::pipeline::forget::plan::{self, Target};
pub use crate::pipeline::forget::request::Forget;

impl Operation for Forget {
    const NAME: &str = "forget";
    const WRITES: bool = true;
    type Reply = Forgetting;

    fn run(self, service: &Service) -> Result<Forgetting> {
        let (app, stages) = (&service.app, &service.stages);
        // Take in pending Markdown edits and stray archive files first, so that they are forgotten too.
        service.drain(&stages.recovery)?;
        service.mirror_now();
        let report = match self.target(app)? {
            Target::Claims(none) if none.is_empty() => Forgetting::default(),
            target if self.confirm => service.with_stages_paused(|| plan::decide(app, target))?,
            target => plan::preview(app, target)?,
        };
        if self.confirm {
            service
                .drain(&stages.erasing)
                .context("the forgetting is not finished, and goes on when memtail next runs")?;
        }
        let mut out_of_reach = app.store.files_set_aside();
        out_of_reach.extend((capture::inbox_file_count(app) > 0).then(|| capture::inbox(&app.paths)));
        out_of_reach.extend(stages.mirror.unmanaged_files(app));
        Ok(Forgetting { out_of_reach, ..report })
    }
}
