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
use self::projects::CheckedFolders;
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

/// How long a prompt waits for another thread's refresh, and how old a snapshot it accepts during a catch-up.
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
    survey: CheckedFolders,
    vectors: ClaimVectors,
    /// The latest snapshot, and when it was last known to be current.
    snapshot: Mutex<Option<(Arc<Snapshot>, Instant)>>,
    refreshing: Mutex<()>,
    stopping: AtomicBool,
}

struct Settings {
    written: Arc<Config>,
    /// `written`, with each folder's settings extended to the projects that the registry `followed` has for it.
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
            survey: CheckedFolders::default(),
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

    /// A redactor that also masks the known secrets. If those can't be read, capture notices and stops by itself.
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

    /// As [`App::snapshot`], for a waiting prompt: returns the previous snapshot during a catch-up, or if another
    /// thread is slow to refresh. Erasing refreshes at once, so a stale snapshot holds nothing forgotten.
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

    /// Take the guard before opening `store`, so that the cached snapshot is never newer than that view.
    fn refresh(&self, store: &Reader, _guard: MutexGuard<()>) -> Result<Arc<Snapshot>> {
        let known = self.snapshot.lock().clone().map(|(known, _)| known);
        let current = Snapshot::current(known.as_ref(), store, (self.config().policy(), clock::now()), || {
            let index = self.vectors()?;
            Ok(move |claim| index.vector(claim).cloned())
        })?;
        *self.snapshot.lock() = Some((current.clone(), Instant::now()));
        Ok(current)
    }

    /// The index of the claims' vectors, as of the last commit. It stays locked until the guard is dropped.
    pub fn vectors(&self) -> Result<MappedMutexGuard<'_, VectorIndex>> {
        self.vectors.current(&self.store)
    }

    /// Loads the model on first use, and never downloads it. `None` if it isn't installed, if the stored vectors are
    /// another model's, or if its endpoint is down. Ask the gate before giving it text.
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
