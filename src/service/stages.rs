//! The background stages in the order of the flow, and running them.

use std::collections::{HashMap, HashSet};
use std::panic::{
    AssertUnwindSafe, {self},
};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::pipeline::capture::Capture;
use crate::pipeline::digest::Digester;
use crate::pipeline::distil::Distiller;
use crate::pipeline::embed::{Download, EmbedTurns};
use crate::pipeline::forget::erase::Erasing;
use crate::pipeline::forget::retention::Retention;
use crate::pipeline::maintain::backups::Backups;
use crate::pipeline::maintain::recovery::Recovery;
use crate::pipeline::maintain::sealing::Sealing;
use crate::pipeline::markdown;
use crate::pipeline::markdown::Mirror;
use crate::pipeline::review::Reviewer;
use crate::pipeline::stage::{Next, Phase, Stage};
use crate::pipeline::sync::Syncer;
use crate::retrieve::context::Briefing;

pub struct Stages {
    pub erasing: Erasing,
    pub recovery: Recovery,
    pub capture: Capture,
    pub download: Download,
    pub distiller: Distiller,
    pub reviewer: Reviewer,
    pub digester: Digester,
    pub syncer: Syncer,
    pub retention: Retention,
    pub embed: EmbedTurns,
    pub context_cache: Briefing,
    pub sealing: Sealing,
    pub mirror: Arc<Mirror>,
    pub backups: Backups,
    /// Held during each stage's step.
    step_locks: OnceLock<HashMap<&'static str, Mutex<()>>>,
    /// The stages whose last step failed.
    failing: Mutex<HashSet<&'static str>>,
}

impl Default for Stages {
    fn default() -> Self {
        let mirror = Arc::<Mirror>::default();
        Self {
            erasing: Erasing { mirror: mirror.clone() },
            recovery: Recovery::default(),
            capture: Capture::default(),
            download: Download::default(),
            distiller: Distiller::default(),
            reviewer: Reviewer::default(),
            digester: Digester::default(),
            syncer: Syncer::default(),
            retention: Retention::default(),
            embed: EmbedTurns::default(),
            context_cache: Briefing::default(),
            sealing: Sealing::default(),
            mirror,
            backups: Backups,
            step_locks: OnceLock::new(),
            failing: Mutex::default(),
        }
    }
}

impl Stages {
    /// `run --once --until PHASE` runs this list as far as that phase's last stage.
    pub fn all(&self) -> Vec<&dyn Stage> {
        vec![
            &self.erasing,
            &self.recovery,
            &self.capture,
            &self.download,
            &self.distiller,
            &self.reviewer,
            &self.digester,
            &self.syncer,
            &self.retention,
            &self.embed,
            &self.context_cache,
            &self.sealing,
            &*self.mirror,
            &self.backups,
        ]
    }

    fn take_turn(&self, stage: &dyn Stage) -> MutexGuard<'_, ()> {
        let locks =
            self.step_locks.get_or_init(|| self.all().iter().map(|stage| (stage.name(), Mutex::default())).collect());
        locks[stage.name()].lock()
    }
}

impl Service {
    /// One step of a stage, with a failure noted for `status`.
    pub fn step(&self, stage: &dyn Stage) -> Result<Next> {
        let health = &self.workspace.health;
        let step = || {
            panic::catch_unwind(AssertUnwindSafe(|| stage.step(&self.workspace)))
                .unwrap_or_else(|_| Err(anyhow!("it met a fault in memtail; the log says where")))
        };
        let next = if stage.runs_alone() {
            // Asked twice, since another thread may do the work while this one waits for the stages.
            self.if_pending(stage, || self.holding_stages(|| self.if_pending(stage, step)))
        } else {
            let lock = self.stages.take_turn(stage);
            let next = step();
            MutexGuard::unlock_fair(lock);
            next
        };
        let mut failing = self.stages.failing.lock();
        match &next {
            Err(error) => {
                failing.insert(stage.name());
                health.end(stage.name());
                health.block(stage.name(), format!("{error:#}"));
            }
            Ok(_) if failing.remove(stage.name()) => health.unblock(stage.name()),
            Ok(_) => {}
        }
        next
    }

    fn if_pending(&self, stage: &dyn Stage, step: impl FnOnce() -> Result<Next>) -> Result<Next> {
        if stage.pending(&self.workspace)? > 0 { step() } else { Ok(Next::Idle(Duration::from_secs(600))) }
    }

    /// Steps a stage until it has nothing left to do.
    pub fn finish(&self, stage: &dyn Stage) -> Result<()> {
        stage.hurry();
        while self.step(stage)? == Next::More {
            ensure!(!self.workspace.is_stopping(), "the daemon is stopping");
        }
        Ok(())
    }

    /// Takes in the edits that wait in the Markdown files, and writes those anew. A file that fails is named in
    /// `status`, and stops nothing else.
    pub(super) fn mirror_now(&self) {
        if markdown::awaits_history(&self.workspace).unwrap_or(false) {
            _ = self.finish(&self.stages.recovery).and_then(|()| self.finish(&self.stages.distiller));
        }
        _ = self.finish(&*self.stages.mirror);
    }

    /// With no daemon to go on, the memories in new turns would otherwise wait for the next run.
    pub(super) fn distil_unless_daemon(&self) -> Result<()> {
        let mut distilling =
            self.stages.all().into_iter().filter(|stage| stage.phase() == Phase::Distil && !stage.uses_network());
        if self.is_daemon { Ok(()) } else { distilling.try_for_each(|stage| self.finish(stage)) }
    }

    /// Each reply makes work for the stages before the reviewer, which it then waits for.
    fn finish_reviews(&self) -> Result<()> {
        let Stages { reviewer, distiller, erasing, .. } = &self.stages;
        loop {
            let goes_on = self.finish(reviewer).is_ok() && reviewer.is_hurried();
            self.finish(erasing)?;
            self.finish(distiller)?;
            if !goes_on || self.workspace.is_stopping() {
                return Ok(());
            }
        }
    }

    /// Does work that changes the ground under the stages, while none of them is in a step.
    pub fn holding_stages<T>(&self, work: impl FnOnce() -> T) -> T {
        let local = self.stages.all().into_iter().filter(|stage| stage.can_be_held());
        let _locks: Vec<_> = local.map(|stage| self.stages.take_turn(stage)).collect();
        work()
    }
}

/// Does the work that waits, and returns why any stage that was passed over can't go on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CatchUp {
    pub until: Option<Phase>,
    /// More files or folders to read, by absolute path.
    pub watch: Vec<PathBuf>,
}

impl Operation for CatchUp {
    const NAME: &str = "catch_up";
    const WRITES: bool = true;
    type Reply = Vec<String>;

    fn run(self, service: &Service) -> Result<Vec<String>> {
        for path in &self.watch {
            ensure!(path.is_absolute() && path.exists(), "there is no file or folder {}", path.display());
        }
        service.stages.capture.watch(&self.watch);
        let outcome = self.finish_stages(service);
        service.stages.capture.unwatch(&self.watch);
        outcome
    }
}

impl CatchUp {
    fn finish_stages(&self, service: &Service) -> Result<Vec<String>> {
        let stages = service.stages.all();
        let wanted = stages.iter().rposition(|stage| self.until.is_none_or(|phase| stage.phase() == phase));
        for &stage in &stages[..wanted.map_or(0, |last| last + 1)] {
            if stage.name() == service.stages.reviewer.name() {
                service.finish_reviews()?;
                continue;
            }
            // Being offline is no failure: what needs the network is filled in later.
            service.finish(stage).or_else(|error| if stage.uses_network() { Ok(()) } else { Err(error) })?;
        }
        Ok(service.workspace.health.report().blocked.into_values().collect())
    }
}
