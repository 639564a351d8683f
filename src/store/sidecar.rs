//! The side files: JSON files beside the database, which outlive it.
//!
//! Losing a file of exclusions or tombstones must not let the excluded text in. So each has a spare copy, which is used
//! until the file is repaired. If neither can be read, work stops.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Store, WRITER_LOCK};
use crate::base::clock;
use crate::base::files::{create_private_folder, stamp_at, write_private_file};
use crate::base::id::Id;
use crate::base::key::{HashKey, Keyed};
use crate::domain::privacy::{Approvals, Boundaries, Tombstones};
use crate::domain::project::{Project, Registry, repository};
use crate::language::text;
use crate::redact::KnownSecrets;

/// The folder of the spare copies.
const SPARE: &str = "spare";

/// A Git repository that memories are shared through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remote {
    pub url: String,
    /// The project of a team remote. `None` for the personal one.
    pub project: Option<Project>,
    /// Whether the user has previewed what would be sent to it, and agreed.
    pub approved: bool,
}

impl Remote {
    /// Its address without any password, for display.
    pub fn name(&self) -> String {
        repository::name_of(&self.url)
    }
}

/// The keys of the hashes in the other side files, by their salts. Automatic backups leave them out.
type HashKeys = BTreeMap<Id, HashKey>;

trait SidecarContents: Clone + Default + Keyed + Serialize + DeserializeOwned {}

impl<T: Clone + Default + Keyed + Serialize + DeserializeOwned> SidecarContents for T {}

impl Keyed for Approvals {}
impl Keyed for Boundaries {}
impl Keyed for HashKeys {}
impl Keyed for Registry {}
impl Keyed for Vec<Remote> {}

pub(super) struct Sidecars {
    boundaries: Sidecar<Boundaries>,
    tombstones: Sidecar<Tombstones>,
    secrets: Sidecar<KnownSecrets>,
    keys: Sidecar<HashKeys>,
    remotes: Sidecar<Vec<Remote>>,
    approvals: Sidecar<Approvals>,
    registry: Sidecar<Registry>,
}

impl Sidecars {
    pub fn new(folder: &Path) -> Self {
        Self {
            boundaries: Sidecar::with_spare(folder, "boundaries.json"),
            tombstones: Sidecar::with_spare(folder, "tombstones.json"),
            secrets: Sidecar::with_spare(folder, "secrets.json"),
            keys: Sidecar::with_spare(folder, "keys.json"),
            approvals: Sidecar::with_spare(folder, "approvals.json"),
            registry: Sidecar::with_spare(folder, "repositories.json"),
            // This needs no spare copy: if it is lost, nothing is sent.
            remotes: Sidecar::new(folder, "remotes.json"),
        }
    }
}

impl Store {
    /// The boundaries, with the pauses corrected for any jump of the clock.
    pub fn boundaries(&self) -> Result<Arc<Boundaries>> {
        let now = clock::now();
        self.load_adjusted(&self.sidecars.boundaries, |boundaries| {
            boundaries.pauses.adjusted_to(now).map(|pauses| Boundaries { pauses, ..boundaries.clone() })
        })
    }

    pub fn has_boundaries(&self) -> bool {
        self.sidecars.boundaries.copies().any(Path::exists)
    }

    /// The data folder of each project's own store, with the boundaries that it should have. A missing store is left
    /// out: it may be in a locked encrypted folder, and must not be created again unencrypted.
    pub fn own_stores(&self) -> Result<Vec<(PathBuf, Boundaries)>> {
        let boundaries = self.boundaries()?;
        let present = boundaries.separate.iter().filter(|(_, folder)| Self::new(folder).has_boundaries());
        Ok(present.map(|(project, folder)| (folder.clone(), boundaries.for_own_store(project, &self.folder))).collect())
    }

    /// Changes with every forgetting. `None` before the first.
    pub fn tombstones_stamp(&self) -> Option<Id> {
        stamp_at(&self.sidecars.tombstones.path)
    }

    /// Stamps that change with the boundaries and with the approvals for sharing.
    pub fn choices_stamp(&self) -> impl Iterator<Item = Id> {
        [&self.sidecars.boundaries.path, &self.sidecars.approvals.path].into_iter().filter_map(|path| stamp_at(path))
    }

    /// The tombstones, corrected for any jump of the clock so that none covers what is said from now on.
    pub fn tombstones(&self) -> Result<Arc<Tombstones>> {
        let now = clock::now();
        self.load_adjusted(&self.sidecars.tombstones, |tombstones| {
            let mut spared = tombstones.reach_the_present(now).then(|| tombstones.clone())?;
            spared.spare_the_present(now);
            Some(spared)
        })
    }

    pub fn remotes(&self) -> Result<Arc<Vec<Remote>>> {
        self.load(&self.sidecars.remotes)
    }

    pub fn approvals(&self) -> Result<Arc<Approvals>> {
        self.load(&self.sidecars.approvals)
    }

    pub fn change_approvals(&self, change: impl FnOnce(&mut Approvals)) -> Result<()> {
        self.update(&self.sidecars.approvals, change)
    }

    pub fn change_remotes(&self, change: impl FnOnce(&mut Vec<Remote>)) -> Result<()> {
        self.update(&self.sidecars.remotes, change)
    }

    pub fn change_boundaries(&self, change: impl FnOnce(&mut Boundaries)) -> Result<()> {
        self.update(&self.sidecars.boundaries, |boundaries| {
            let pauses = &mut boundaries.pauses;
            *pauses = pauses.adjusted_to(clock::now()).unwrap_or_else(|| pauses.clone());
            change(boundaries);
        })
    }

    /// Once this returns the forgetting is decided, and will be finished even after a crash.
    pub fn change_tombstones(&self, change: impl FnOnce(&mut Tombstones)) -> Result<()> {
        self.update(&self.sidecars.tombstones, change)
    }

    pub fn registry(&self) -> Result<Arc<Registry>> {
        self.load(&self.sidecars.registry)
    }

    /// Any process may change the registry, since a command has to find its project while another process is the
    /// writer. If there is no store yet, the change is only kept in memory.
    pub fn change_registry<T>(&self, change: impl FnOnce(&mut Registry) -> T) -> Result<T> {
        let sidecar = &self.sidecars.registry;
        let mut cached = sidecar.cached.lock();
        let folder = self.folder.join(WRITER_LOCK).exists().then(|| fs::File::open(&self.folder)).transpose()?;
        folder.iter().try_for_each(fs::File::lock)?;
        let mut registry = Registry::clone(&*self.current(sidecar, &mut cached)?);
        let (outcome, bytes) = (change(&mut registry), serde_json::to_vec(&registry)?);
        let written = sidecar.copies().rev().filter(|_| folder.is_some()).try_for_each(|path| write(path, &bytes));
        *cached = Some((stamp_at(&sidecar.path), Arc::new(registry)));
        self.changed.notify();
        written.map(|()| outcome)
    }

    pub fn known_secrets(&self) -> Result<Arc<KnownSecrets>> {
        self.load(&self.sidecars.secrets)
    }

    pub fn change_known_secrets(&self, change: impl FnOnce(&mut KnownSecrets)) -> Result<()> {
        self.update(&self.sidecars.secrets, change)
    }

    /// Fills in a record's missing hash keys from this store's key file.
    pub fn put_keys(&self, record: &mut impl Keyed) -> Result<()> {
        if !record.keyings().is_empty() {
            let keys = self.load(&self.sidecars.keys)?;
            record.put_keys(|salt| keys.get(&salt).copied());
        }
        Ok(())
    }

    /// Makes each side file and its spare copy agree. Returns the files that had to be written again from the copy.
    pub fn mend_side_files(&self) -> Result<Vec<PathBuf>> {
        ensure!(self.try_lock()?, "another memtail process is writing to the store");
        let Sidecars { boundaries, tombstones, secrets, keys, approvals, registry, .. } = &self.sidecars;
        Ok([approvals.mend()?, registry.mend()?, boundaries.mend()?, tombstones.mend()?, secrets.mend()?, keys.mend()?]
            .into_iter()
            .flatten()
            .collect())
    }

    /// Sets aside the side files of which no copy can be read. Only for a caller that replaces them from a backup.
    pub fn give_up_side_files(&self) -> Result<()> {
        let Sidecars { boundaries, tombstones, secrets, keys, approvals, registry, .. } = &self.sidecars;
        let lost = [
            approvals.unreadable(),
            registry.unreadable(),
            boundaries.unreadable(),
            tombstones.unreadable(),
            secrets.unreadable(),
            keys.unreadable(),
        ];
        lost.concat()
            .into_iter()
            .try_for_each(|path| self.set_aside(path, &path.file_name().unwrap_or_default().to_string_lossy()))
    }

    fn load<T: SidecarContents>(&self, sidecar: &Sidecar<T>) -> Result<Arc<T>> {
        self.current(sidecar, &mut sidecar.cached.lock())
    }

    /// Loads a side file and applies `adjusted`, which returns `None` for no change. Only the writer saves the change.
    fn load_adjusted<T: SidecarContents>(
        &self,
        sidecar: &Sidecar<T>,
        adjusted: impl Fn(&T) -> Option<T>,
    ) -> Result<Arc<T>> {
        let known = self.load(sidecar)?;
        let Some(value) = adjusted(&known) else { return Ok(known) };
        if self.lock.lock().is_some() {
            self.update(sidecar, |latest| *latest = adjusted(latest).unwrap_or_else(|| latest.clone()))?;
        }
        Ok(Arc::new(value))
    }

    /// The file is read again once it has changed, since a process that doesn't write may live long.
    fn current<T: SidecarContents>(&self, sidecar: &Sidecar<T>, cached: &mut Cached<T>) -> Result<Arc<T>> {
        let stamp = stamp_at(&sidecar.path);
        if let Some((_, value)) = cached.as_ref().filter(|(known, _)| *known == stamp) {
            return Ok(value.clone());
        }
        let mut value = sidecar.read()?;
        self.put_keys(&mut value)?;
        Ok(cached.insert((stamp, Arc::new(value))).1.clone())
    }

    fn update<T: SidecarContents>(&self, sidecar: &Sidecar<T>, change: impl FnOnce(&mut T)) -> Result<()> {
        ensure!(self.try_lock()?, "another memtail process is writing to the store");
        let mut cached = sidecar.cached.lock();
        let mut value = T::clone(&*self.current(sidecar, &mut cached)?);
        change(&mut value);
        let mut written = value.clone();
        self.keep_keys(written.take_keys())?;
        let bytes = serde_json::to_vec(&written)?;
        // The spare comes first, so that it is never the older of the two.
        sidecar.copies().rev().try_for_each(|path| write(path, &bytes))?;
        *cached = Some((stamp_at(&sidecar.path), Arc::new(value)));
        self.changed.notify();
        Ok(())
    }

    fn keep_keys(&self, keys: Vec<(Id, HashKey)>) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        let known = self.load(&self.sidecars.keys)?;
        if keys.iter().all(|(salt, _)| known.contains_key(salt)) {
            return Ok(());
        }
        self.update(&self.sidecars.keys, |known| known.extend(keys))
    }
}

type Cached<T> = Option<(Option<Id>, Arc<T>)>;

struct Sidecar<T> {
    path: PathBuf,
    spare: Option<PathBuf>,
    cached: Mutex<Cached<T>>,
}

impl<T: SidecarContents> Sidecar<T> {
    fn new(folder: &Path, name: &str) -> Self {
        Self { path: folder.join(name), spare: None, cached: Mutex::default() }
    }

    fn with_spare(folder: &Path, name: &str) -> Self {
        Self { spare: Some(folder.join(SPARE).join(name)), ..Self::new(folder, name) }
    }

    fn copies(&self) -> impl DoubleEndedIterator<Item = &Path> {
        [&*self.path].into_iter().chain(self.spare.as_deref())
    }

    fn read(&self) -> Result<T> {
        Ok(self.best_copy()?.map(|(value, _)| value).unwrap_or_default())
    }

    /// The parsed contents and the text of the file, or else of its spare. `None` if neither ever existed.
    fn best_copy(&self) -> Result<Option<(T, String)>> {
        let read = |path: &Path| match text::read_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            other => other.map_err(anyhow::Error::from).and_then(|text| Ok(Some((serde_json::from_str(&text)?, text)))),
        };
        let first = read(&self.path);
        if first.as_ref().is_ok_and(|copy| copy.as_ref().is_some_and(|(_, text)| !["[]", "{}"].contains(&text.trim())))
        {
            return first;
        }
        let best = match (first, self.spare.as_deref().map_or(Ok(None), read)) {
            (Ok(None), spare) | (_, spare @ Ok(Some(_))) => spare,
            (first, _) => first,
        };
        best.with_context(|| match self.spare {
            Some(_) => format!(
                "can't read {} or its spare copy, so nothing is stored or told until it is mended. \
                 `memtail restore FILE` takes it from a backup, such as the newest in `backups/`",
                self.path.display()
            ),
            None => format!("can't read {}; delete it to set up syncing afresh", self.path.display()),
        })
    }

    fn mend(&self) -> Result<Option<PathBuf>> {
        let _no_update = self.cached.lock();
        let Some((_, best)) = self.best_copy()? else { return Ok(None) };
        let outdated: Vec<&Path> =
            self.copies().filter(|path| text::read_file(path).ok().as_ref() != Some(&best)).collect();
        outdated.iter().try_for_each(|path| write(path, best.as_bytes()))?;
        Ok(outdated.contains(&&*self.path).then(|| self.path.clone()))
    }

    fn unreadable(&self) -> Vec<&Path> {
        self.copies().filter(|path| path.exists() && self.best_copy().is_err()).collect()
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    path.parent().map_or(Ok(()), create_private_folder)?;
    write_private_file(path, bytes)
}
