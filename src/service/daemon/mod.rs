//! The long-running process: signals, readiness, and the stores that it serves.

pub mod client;
pub mod control;
mod heap;
mod instance;
pub mod manager;
pub mod naming;
pub mod protocol;
mod socket;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sd_notify::NotifyState;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use self::instance::Instance;
use crate::base::clock::wait_for;
use crate::config::Paths;
use crate::domain::privacy::Boundaries;
use crate::service::{Operation, Service, SetBoundary};

/// How long workers get to end their steps.
const STOP_TIMEOUT: Duration = Duration::from_millis(600);

/// Serves until SIGTERM or SIGINT, or until the data folder is gone. `ready` runs once the socket answers, before any catching up has to end.
pub fn run(service: Service, ready: impl FnOnce(&Arc<Service>) -> Result<()>) -> Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let lock = control::lock_instance(&service.app.paths)?;
    while !service.app.store.try_lock()? {
        if signals.pending().any(|signal| signal != SIGHUP) {
            return Ok(());
        }
        // A command holds the store. Keep systemd from giving up on us meanwhile.
        _ = sd_notify::notify(&[NotifyState::ExtendTimeoutUsec(5_000_000)]);
        thread::sleep(Duration::from_millis(50));
    }
    let main = Instance::start(service, lock)?;
    heap::return_memory_after(main.service.app.store.changed.clone());
    let mut own_stores = BTreeMap::new();
    serve_own_stores(&main.service, &mut own_stores);
    ready(&main.service)?;
    _ = sd_notify::notify(&[NotifyState::Ready]);

    for _hangup in signals.forever().take_while(|&signal| signal == SIGHUP) {
        if main.service.app.store.is_gone() {
            tracing::warn!("the data folder {} is gone", main.service.app.paths.data.display());
            break;
        }
        own_stores.values().chain([&main]).for_each(Instance::reload);
        serve_own_stores(&main.service, &mut own_stores);
    }

    _ = sd_notify::notify(&[NotifyState::Stopping]);
    let deadline = Instant::now() + STOP_TIMEOUT;
    own_stores.into_values().chain([main]).for_each(|instance| instance.stop(deadline));
    tracing::info!("stopped");
    Ok(())
}

/// Projects that have a store of their own are served by this process too, each on its own socket.
fn serve_own_stores(main: &Service, served: &mut BTreeMap<PathBuf, Instance>) {
    let app = &main.app;
    let mut earlier = std::mem::take(served);
    for (data, boundaries) in app.store.own_stores().unwrap_or_default() {
        let paths = Paths { data: data.clone(), ..app.paths.clone() };
        let running = earlier.remove(&data).filter(|instance| !instance.service.app.is_stopping());
        match running.map_or_else(|| start_own_store(paths, boundaries), Ok) {
            Ok(instance) => _ = served.insert(data, instance),
            Err(error) => app.health.problem(format!("can't serve the store in {}: {error:#}", data.display())),
        }
    }
    earlier.into_values().for_each(|instance| instance.stop(Instant::now() + STOP_TIMEOUT));
}

fn start_own_store(paths: Paths, boundaries: Boundaries) -> Result<Instance> {
    let lock = control::lock_instance(&paths)?;
    let service = Service::open(paths)?;
    let is_ours = wait_for(Duration::from_secs(5), || Ok(service.app.store.try_lock()?.then_some(())))?;
    ensure!(is_ours.is_some(), "a command is using it; send SIGHUP once that has ended");
    SetBoundary::Dedicate { boundaries }.run(&service)?;
    Instance::start(service, lock)
}
