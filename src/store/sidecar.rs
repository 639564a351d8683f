//! Tombstones, boundaries, remotes and approvals: JSON files beside the database, which outlive it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::base::clock;
use crate::base::files::write_private_file;
use crate::domain::privacy::{Approvals, Boundaries, Tombstones};
use crate::domain::project::{Project, repository};
use crate::language::text;

const BOUNDARIES: &str = "boundaries.json";
const TOMBSTONES: &str = "tombstones.json";
const REMOTES: &str = "remotes.json";
const APPROVALS: &str = "approvals.json";

/// A Git repository that memories are shared through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remote {
    pub url: String,
    /// The project of a team remote. `None` for the personal one.
    pub project: Option<Project>,
    /// Whether the user has seen what it would be sent, and agreed.
    pub approved: bool,
}

impl Remote {
    /// Fit to show, where the address may hold a password.
    pub fn name(&self) -> String {
        repository::name_of(&self.url)
    }
}

/// Each is read on first use.
#[derive(Default)]
pub(super) struct Sidecars {
    boundaries: Mutex<Option<Arc<Boundaries>>>,
    tombstones: Mutex<Option<Arc<Tombstones>>>,
    remotes: Mutex<Option<Arc<Vec<Remote>>>>,
    approvals: Mutex<Option<Arc<Approvals>>>,
}

impl Store {
    pub fn boundaries(&self) -> Result<Arc<Boundaries>> {
        load(&mut self.sidecars.boundaries.lock(), &self.folder.join(BOUNDARIES))
    }

    pub fn has_boundaries(&self) -> bool {
        self.folder.join(BOUNDARIES).exists()
    }

    /// The data folder of each project's own store, with the boundaries that it is to have. One that is missing
    /// may be in an encrypted folder that is closed, and must not be made anew in the open.
    pub fn own_stores(&self) -> Result<Vec<(PathBuf, Boundaries)>> {
        let boundaries = self.boundaries()?;
        let present = boundaries.separate.iter().filter(|(_, folder)| Self::new(folder).has_boundaries());
        Ok(present.map(|(project, folder)| (folder.clone(), boundaries.for_own_store(project))).collect())
    }

    /// None of them reaches what is said from now on, whatever a clock has done.
    pub fn tombstones(&self) -> Result<Arc<Tombstones>> {
        let mut tombstones = load(&mut self.sidecars.tombstones.lock(), &self.folder.join(TOMBSTONES))?;
        let now = clock::now();
        if tombstones.reach_the_present(now) {
            Arc::make_mut(&mut tombstones).spare_the_present(now);
            if self.lock.lock().is_some() {
                self.change_tombstones(|tombstones| tombstones.spare_the_present(now))?;
            }
        }
        Ok(tombstones)
    }

    pub fn remotes(&self) -> Result<Arc<Vec<Remote>>> {
        load(&mut self.sidecars.remotes.lock(), &self.folder.join(REMOTES))
    }

    pub fn approvals(&self) -> Result<Arc<Approvals>> {
        load(&mut self.sidecars.approvals.lock(), &self.folder.join(APPROVALS))
    }

    pub fn change_approvals(&self, change: impl FnOnce(&mut Approvals)) -> Result<()> {
        self.update_sidecar(&self.sidecars.approvals, APPROVALS, change)
    }

    pub fn change_remotes(&self, change: impl FnOnce(&mut Vec<Remote>)) -> Result<()> {
        self.update_sidecar(&self.sidecars.remotes, REMOTES, change)
    }

    pub fn change_boundaries(&self, change: impl FnOnce(&mut Boundaries)) -> Result<()> {
        self.update_sidecar(&self.sidecars.boundaries, BOUNDARIES, change)
    }

    /// Once this returns the forgetting is decided, and will be finished even after a crash.
    pub fn change_tombstones(&self, change: impl FnOnce(&mut Tombstones)) -> Result<()> {
        self.update_sidecar(&self.sidecars.tombstones, TOMBSTONES, change)
    }

    fn update_sidecar<T>(&self, known: &Mutex<Option<Arc<T>>>, name: &str, change: impl FnOnce(&mut T)) -> Result<()>
    where
        T: Clone + Default + Serialize + DeserializeOwned,
    {
        ensure!(self.try_lock()?, "another memtail process is writing to the store");
        let (path, mut known) = (self.folder.join(name), known.lock());
        let mut value = T::clone(&*load(&mut known, &path)?);
        change(&mut value);
        write_private_file(&path, &serde_json::to_vec(&value)?)?;
        *known = Some(Arc::new(value));
        self.changed.notify();
        Ok(())
    }
}

/// A file that can't be read stops capture, since going on without it would let in what was to stay out.
fn load<T: Default + DeserializeOwned>(known: &mut Option<Arc<T>>, path: &Path) -> Result<Arc<T>> {
    if let Some(known) = known {
        return Ok(known.clone());
    }
    let read = || match text::read_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        other => Ok::<T, anyhow::Error>(serde_json::from_str(&other?)?),
    };
    let value = read().with_context(|| format!("can't read {}", path.display()))?;
    Ok(known.insert(Arc::new(value)).clone())
}
