//! What every stage and operation shares.

pub mod injection_log;
pub mod projects;
pub mod snapshot;
mod vectors;
pub mod withheld;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard, RwLock};

use self::injection_log::InjectionLog;
use self::projects::Survey;
use self::snapshot::{FullSnapshot, Snapshot};
use self::vectors::ClaimVectors;
use self::withheld::WithheldBySession;
use crate::base::clock;
use crate::base::health::Health;
use crate::config::{Config, Paths};
use crate::domain::project::{Registry, Scope};
use crate::domain::vector::VectorIndex;
use crate::models::embed::{self, Embedder};
use crate::redact::Redactor;
use crate::store::{Reader, Store};

/// How long a prompt waits for another thread to make a snapshot, and how old a one it takes during a catch-up.
const REFRESH_TIMEOUT: Duration = Duration::from_millis(4);
const MAX_STALENESS: Duration = Duration::from_secs(3);

pub struct App {
    pub paths: Paths,
    pub store: Store,
    pub health: Health,
    pub model: embed::Slot,
    pub injections: InjectionLog,
    pub withheld: WithheldBySession,
    settings: RwLock<Settings>,
    survey: Survey,
    vectors: ClaimVectors,
    /// With the time at which it was last known to be current.
    snapshot: Mutex<Option<(Arc<Snapshot>, Instant)>>,
    refreshing: Mutex<()>,
    stopping: AtomicBool,
}

struct Settings {
    written: Arc<Config>,
    /// The same, following each repository to where `followed` has it.
    config: Arc<Config>,
    followed: Option<Arc<Registry>>,
    redactor: Arc<Redactor>,
}

impl App {
    /// Reads the settings. The store and the model open on first use.
    pub fn open(paths: Paths) -> Result<Self> {
        let app = Self {
            store: Store::new(&paths.data),
            health: Health::default(),
            survey: Survey::default(),
            model: embed::Slot::default(),
            injections: InjectionLog::default(),
            withheld: WithheldBySession::default(),
            settings: RwLock::new(read_settings(&paths)?),
            vectors: ClaimVectors::default(),
            snapshot: Mutex::default(),
            refreshing: Mutex::default(),
            stopping: AtomicBool::new(false),
            paths,
        };
        app.follow_known_checkouts();
        Ok(app)
    }

    /// If the file has a mistake, the old settings stay.
    pub fn reload_settings(&self) -> Result<()> {
        let mut settings = read_settings(&self.paths)?;
        settings.follow(&self.store.registry()?);
        *self.settings.write() = settings;
        self.store.changed.notify();
        Ok(())
    }

    pub fn config(&self) -> Arc<Config> {
        self.settings.read().config.clone()
    }

    /// It also masks the secrets that are known so far. Capture stops by itself if those can't be read.
    pub fn redactor(&self) -> Arc<Redactor> {
        let (tombstones, known) = (self.store.tombstones().unwrap_or_default(), self.store.known_secrets());
        Arc::new(self.settings.read().redactor.knowing(tombstones.secrets()).with_known(known.unwrap_or_default()))
    }

    /// A scope that names no role takes its project's.
    pub fn resolve_scope(&self, scope: Scope) -> Scope {
        let role = scope.role.map(|role| role.trim().to_owned()).filter(|role| !role.is_empty());
        let role = role.or_else(|| self.config().role_of(scope.project.as_ref()?));
        Scope { role, ..scope }
    }

    /// The memories as of the last commit.
    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let guard = self.refreshing.lock();
        self.store.read(|store| self.refresh(store, guard))
    }

    /// As [`App::snapshot`], for a prompt that waits: it takes the previous one during a catch-up, and rather than
    /// wait long for another thread. Erasing makes a new one at once, so nothing that was forgotten is in it.
    pub fn snapshot_or_stale(&self) -> Result<Arc<Snapshot>> {
        let guard = self.refreshing.try_lock_for(REFRESH_TIMEOUT);
        let known = self.snapshot.lock().clone();
        match (guard, known) {
            (_, Some((known, checked))) if self.health.is_catching_up() && checked.elapsed() < MAX_STALENESS => {
                Ok(known)
            }
            (Some(guard), _) => self.store.read(|store| self.refresh(store, guard)),
            (None, Some((known, _))) => Ok(known),
            (None, None) => self.snapshot(),
        }
    }

    pub fn full_snapshot(&self) -> Result<FullSnapshot> {
        let guard = self.refreshing.lock();
        self.store.read(|store| {
            Ok(FullSnapshot { snapshot: self.refresh(store, guard)?, records: store.records_in_force()? })
        })
    }

    /// The guard has to be older than the view of the store, so that no snapshot is ahead of it.
    fn refresh(&self, store: &Reader, _guard: MutexGuard<()>) -> Result<Arc<Snapshot>> {
        let known = self.snapshot.lock().clone().map(|(known, _)| known);
        let current = Snapshot::current(known.as_ref(), store, (self.config().policy(), clock::now()), || {
            let index = self.vectors()?;
            Ok(move |claim| index.vector(claim).cloned())
        })?;
        *self.snapshot.lock() = Some((current.clone(), Instant::now()));
        Ok(current)
    }

    /// The index of the claims' vectors, as of the last commit. Others wait until it is dropped.
    pub fn vectors(&self) -> Result<MappedMutexGuard<'_, VectorIndex>> {
        self.vectors.current(&self.store)
    }

    /// Loads the model on first use, and never downloads it. `None` until it is installed and the stored vectors
    /// are its own, and while its endpoint is down. Before giving it text, ask the gate.
    pub fn embedder(&self) -> Option<Arc<Embedder>> {
        let embedder = self.model.get(&self.config().embedding, &self.paths.models)?;
        let stored = self.store.read(|store| store.vector_model()).ok()?;
        (!embedder.is_down() && stored.is_none_or(|stored| stored == embedder.id())).then_some(embedder)
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
        self.store.changed.notify();
    }

    /// Long work checks this between its steps.
    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }
}

fn read_settings(paths: &Paths) -> Result<Settings> {
    let written = Arc::new(Config::load(&paths.settings)?);
    let redactor = Arc::new(Redactor::new(&written.privacy.patterns)?);
    Ok(Settings { config: written.clone(), written, followed: None, redactor })
}

impl Settings {
    fn follow(&mut self, registry: &Arc<Registry>) {
        (self.config, self.followed) = (Arc::new(self.written.following(registry.folders())), Some(registry.clone()));
    }
}
