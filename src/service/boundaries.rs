//! Pausing capture, and keeping projects out or apart.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::base::clock;
use crate::domain::privacy::Boundaries;
use crate::domain::project::Project;
use crate::pipeline::maintain::{moves, transfer};
use crate::store::Store;

/// Changes a boundary, and returns them all.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "change")]
pub enum SetBoundary {
    /// With no end, until resumed.
    Pause {
        until: Option<Timestamp>,
    },
    Resume,
    Exclude {
        project: Project,
    },
    /// Undoes `Exclude` and `Separate`, and takes in what the project's own store holds.
    Include {
        project: Project,
        /// Goes ahead although the project's own store is gone for good.
        #[serde(default)]
        without_store: bool,
    },
    /// Copies a project from the store in another data folder, with what was forgotten of it.
    TakeIn {
        project: Project,
        from: PathBuf,
    },
    /// Leaves the project to the store in this data folder.
    Separate {
        project: Project,
        store: PathBuf,
    },
    /// Makes this the store of one project, and has it follow the main store's pauses, renamings and forgettings.
    Dedicate {
        boundaries: Boundaries,
    },
}

impl Operation for SetBoundary {
    const NAME: &str = "set_boundary";
    const WRITES: bool = true;
    type Reply = Boundaries;

    fn run(self, service: &Service) -> Result<Boundaries> {
        let (store, now) = (&service.app.store, clock::now());
        let latest = store.read(|store| store.latest_turn_time())?.unwrap_or(now);
        let (before, is_dedication) = (store.boundaries()?, matches!(self, Self::Dedicate { .. }));
        let widens = match &self {
            Self::Include { .. } => true,
            Self::Dedicate { boundaries } => {
                !before.excluded.is_subset(&boundaries.excluded) || before.only != boundaries.only
            }
            _ => false,
        };
        if let Self::Dedicate { boundaries } = &self
            && before.only != boundaries.only
        {
            service.rededicate(boundaries)?;
        }
        if let Self::TakeIn { project, from } = &self {
            service.take_in(project, from)?;
        } else if let Self::Include { project, without_store: false } = &self
            && let Some(folder) = store.boundaries()?.separate.get(project)
        {
            transfer::check_open(project, folder)?;
            service.take_in(project, folder)?;
        }
        service.with_stages_paused(|| {
            store.change_boundaries(|boundaries| match self {
                Self::Pause { until } => boundaries.pauses.begin(now, until.unwrap_or(Timestamp::MAX), latest),
                Self::Resume => boundaries.pauses.resume(now),
                Self::Exclude { project } => _ = boundaries.excluded.insert(project),
                Self::TakeIn { .. } => {}
                Self::Include { project, .. } => {
                    boundaries.excluded.remove(&project);
                    boundaries.separate.remove(&project);
                }
                Self::Separate { project, store } => _ = boundaries.separate.insert(project, store),
                Self::Dedicate { boundaries: given } => *boundaries = given,
            })?;
            if widens {
                store.write(|store| store.drop_cursors())?;
                service.stages.capture.start_over();
            }
            Ok::<_, anyhow::Error>(())
        })?;
        store.boundaries()?.projects().try_for_each(|project| service.app.note_project(project))?;
        service.app.search_restricted_folders()?;
        if is_dedication && before.only.is_some() {
            service.drain(&service.stages.erasing)?;
        }
        Ok((*store.boundaries()?).clone())
    }
}

impl Service {
    /// Changes which project this store is for. It must be unused, or its project renamed by the main store.
    fn rededicate(&self, wanted: &Boundaries) -> Result<()> {
        let (app, store) = (&self.app, &self.app.store);
        if let (Some(from), Some(to), Some(main)) = (&store.boundaries()?.only, &wanted.only, &wanted.main)
            && Store::new(main).registry()?.was_called(to, from)
        {
            self.drain(&self.stages.recovery)?;
            self.mirror_now();
            let pairs = moves::with_those_below(app, from, to)?;
            return self
                .with_stages_paused(|| pairs.iter().try_for_each(|(from, to)| moves::move_project(app, from, to)));
        }
        let is_unused = !store.has_boundaries() && store.read(|store| store.turn_count())? == 0;
        ensure!(is_unused, "{} holds another store already", app.paths.data.display());
        Ok(())
    }

    fn take_in(&self, project: &Project, from: &Path) -> Result<()> {
        ensure!(from.is_absolute() && from != self.app.paths.data, "name another data folder, by its absolute path");
        self.drain(&self.stages.recovery)?;
        self.with_stages_paused(|| transfer::take_in(&self.app, project, from))?;
        self.drain(&self.stages.erasing)?;
        self.distil_unless_daemon()
    }
}
