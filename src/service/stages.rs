//! The background stages in the order of the flow, and running them.

use std::collections::{HashMap, HashSet};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::base::error::panicked;
use crate::base::health::Task;
use crate::pipeline::capture::Capture;
use crate::pipeline::digest::Digester;
use crate::pipeline::distil::Distiller;
use crate::pipeline::embed::{Download, EmbedTurns};
use crate::pipeline::forget::erase::Erasing;
use crate::pipeline::forget::retention::Retention;
use crate::pipeline::maintain::backups::Backups;
use crate::pipeline::maintain::moves::Moves;
use crate::pipeline::maintain::recovery::Recovery;
use crate::pipeline::maintain::sealing::Sealing;
use crate::pipeline::markdown;
use crate::pipeline::markdown::Mirror;
use crate::pipeline::reflect::Reflector;
use crate::pipeline::stage::{Next, Phase, Scheduling, Stage};
use crate::pipeline::sync::Syncer;
use crate::retrieve::context::ContextCache;

pub struct Stages {
    pub erasing: Erasing,
    pub recovery: Recovery,
    pub capture: Capture,
    pub moves: Moves,
    pub download: Download,
    pub distiller: Distiller,
    pub reflector: Reflector,
    pub digester: Digester,
    pub syncer: Syncer,
    pub retention: Retention,
    pub embed: EmbedTurns,
    pub context_cache: ContextCache,
    pub sealing: Sealing,
    pub mirror: Arc<Mirror>,
    pub backups: Backups,
    /// Held during each stage's step.
    step_locks: OnceLock<HashMap<Task, Mutex<()>>>,
    /// The stages whose last step failed.
    failing: Mutex<HashSet<Task>>,
}

impl Default for Stages {
    fn default() -> Self {
        let mirror = Arc::<Mirror>::default();
        Self {
            erasing: Erasing { mirror: mirror.clone() },
            recovery: Recovery::default(),
            capture: Capture::default(),
            moves: Moves::default(),
            download: Download::default(),
            distiller: Distiller::default(),
            reflector: Reflector::default(),
            digester: Digester::default(),
            syncer: Syncer::default(),
            retention: Retention::default(),
            embed: EmbedTurns::default(),
            context_cache: ContextCache::default(),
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
            &self.moves,
            &self.download,
            &self.distiller,
            &self.reflector,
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

    fn lock_step(&self, stage: &dyn Stage) -> MutexGuard<'_, ()> {
        let locks =
            self.step_locks.get_or_init(|| self.all().iter().map(|stage| (stage.task(), Mutex::default())).collect());
        locks[&stage.task()].lock()
    }
}

impl Service {
    /// One step of a stage, with a failure noted for `status`.
    pub fn step(&self, stage: &dyn Stage) -> Result<Next> {
        let health = &self.app.health;
        let step =
            || panic::catch_unwind(AssertUnwindSafe(|| stage.step(&self.app))).unwrap_or_else(|_| Err(panicked()));
        let next = if stage.scheduling(&self.app) == Scheduling::Exclusive {
            // Asked twice, since another thread may do the work while this one waits for the stages.
            self.if_pending(stage, || self.with_stages_paused(|| self.if_pending(stage, step)))
        } else {
            let lock = self.stages.lock_step(stage);
            let next = step();
            MutexGuard::unlock_fair(lock);
            next
        };
        let mut failing = self.stages.failing.lock();
        match &next {
            Err(error) => {
                failing.insert(stage.task());
                health.end(stage.task());
                health.block(stage.task(), format!("{error:#}"));
            }
            Ok(_) if failing.remove(&stage.task()) => health.unblock(stage.task()),
            Ok(_) => {}
        }
        next
    }

    fn if_pending(&self, stage: &dyn Stage, step: impl FnOnce() -> Result<Next>) -> Result<Next> {
        if stage.pending(&self.app)? > 0 { step() } else { Ok(Next::Idle(Duration::from_secs(600))) }
    }

    /// Steps a stage until it has nothing left to do.
    pub fn drain(&self, stage: &dyn Stage) -> Result<()> {
        stage.run_soon();
        while self.step(stage)? == Next::More {
            ensure!(!self.app.is_stopping(), "the daemon is stopping");
        }
        Ok(())
    }

    /// Takes in the edits that wait in the Markdown files, and writes those anew. A file that fails is named in
    /// `status`, and stops nothing else.
    pub(super) fn mirror_now(&self) {
        if markdown::awaits_history(&self.app).unwrap_or(false) {
            _ = self.drain(&self.stages.recovery).and_then(|()| self.drain(&self.stages.distiller));
        }
        _ = self.drain(&*self.stages.mirror);
    }

    /// Distils new turns now if no daemon runs, since their memories would otherwise wait for the next run.
    pub(super) fn distil_unless_daemon(&self) -> Result<()> {
        let mut distilling = self
            .stages
            .all()
            .into_iter()
            .filter(|stage| stage.phase() == Phase::Distil && stage.scheduling(&self.app) != Scheduling::Remote);
        if self.is_daemon { Ok(()) } else { distilling.try_for_each(|stage| self.drain(stage)) }
    }

    /// A reply can leave a secret to erase, and the reflector sends nothing more until that is done.
    fn drain_reflections(&self) -> Result<()> {
        let Stages { reflector, distiller, erasing, .. } = &self.stages;
        loop {
            let goes_on = self.drain(reflector).is_ok() && erasing.pending(&self.app)? > 0;
            self.drain(erasing)?;
            self.drain(distiller)?;
            if !goes_on || self.app.is_stopping() {
                return Ok(());
            }
        }
    }

    /// Does work that rewrites what the stages read, while none of them is in a step.
    pub fn with_stages_paused<T>(&self, work: impl FnOnce() -> T) -> T {
        let local = self.stages.all().into_iter().filter(|stage| stage.scheduling(&self.app) != Scheduling::Remote);
        let _locks: Vec<_> = local.map(|stage| self.stages.lock_step(stage)).collect();
        work()
    }
}

/// Does all pending work, and returns the reason for each stage that is blocked.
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
        let outcome = self.drain_stages(service);
        service.stages.capture.unwatch(&self.watch);
        outcome
    }
}

impl CatchUp {
    fn drain_stages(&self, service: &Service) -> Result<Vec<String>> {
        let stages = service.stages.all();
        let wanted = stages.iter().rposition(|stage| self.until.is_none_or(|phase| stage.phase() == phase));
        for &stage in &stages[..wanted.map_or(0, |last| last + 1)] {
            if stage.task() == Task::Reflect {
                service.drain_reflections()?;
                continue;
            }
            // Being offline is no failure: what needs the network is filled in later.
            service.drain(stage).or_else(|error| {
                if stage.scheduling(&service.app) == Scheduling::Remote { Ok(()) } else { Err(error) }
            })?;
        }
        Ok(service.app.health.report().blocked.into_values().collect())
    }
}
