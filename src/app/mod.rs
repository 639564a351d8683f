//! What every stage and operation shares.

pub mod injection_log;
pub mod projects;
pub mod snapshot;
pub mod withheld;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard, RwLock};

use self::injection_log::InjectionLog;
use self::projects::Survey;
use self::snapshot::Snapshot;
use self::withheld::WithheldBySession;
use crate::base::health::Health;
use crate::config::{Config, Paths};
use crate::domain::project::{Registry, Scope};
use crate::models::embed::{self, Embedder};
use crate::redact::Redactor;
use crate::store::Store;

pub struct App {
    pub paths: Paths,
    pub store: Store,
    pub health: Health,
    pub model: embed::Slot,
    pub injections: InjectionLog,
    pub withheld: WithheldBySession,
    settings: RwLock<Settings>,
    survey: Survey,
    snapshot: Mutex<Option<Arc<Snapshot>>>,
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
        self.refresh(self.refreshing.lock())
    }

    /// As [`App::snapshot`], but takes the previous one rather than wait long for another thread to read a new one.
    pub fn snapshot_or_stale(&self) -> Result<Arc<Snapshot>> {
        let guard = self.refreshing.try_lock_for(Duration::from_millis(4));
        let known = self.snapshot.lock().clone();
        match (guard, known) {
            (Some(guard), _) => self.refresh(guard),
            (None, Some(known)) => Ok(known),
            (None, None) => self.snapshot(),
        }
    }

    /// Whether no claim was changed or deleted between an earlier snapshot and the latest one.
    pub fn has_only_added_since(&self, earlier: &Snapshot) -> bool {
        self.snapshot.lock().as_ref().is_some_and(|latest| latest.generation() == earlier.generation())
    }

    fn refresh(&self, _guard: MutexGuard<()>) -> Result<Arc<Snapshot>> {
        let known = self.snapshot.lock().clone();
        let current = self.store.read(|store| Snapshot::current(known.as_ref(), store, self.config().policy()))?;
        Ok(self.snapshot.lock().insert(current).clone())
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
