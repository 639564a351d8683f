//! The long-running process: a worker for each stage, the socket, signals and readiness.

pub mod control;
pub mod protocol;
mod socket;
pub mod systemd;

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use sd_notify::NotifyState;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::service::Service;
use crate::stage::Stage;
use crate::workspace::Next;

/// How long workers get to end their steps. Cutting one short loses nothing, since each is a transaction.
const GRACE: Duration = Duration::from_millis(600);

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(60);

/// Serves until SIGTERM or SIGINT. `ready` runs once the socket answers, before any catching up has to end.
pub fn run(mut service: Service, ready: impl FnOnce(&Arc<Service>) -> Result<()>) -> Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let _instance = control::become_the_instance(&service.workspace.paths)?;
    while !service.workspace.store.try_lock()? {
        if signals.pending().any(|signal| signal != SIGHUP) {
            return Ok(());
        }
        // A command holds the store. Keep systemd from giving up on us meanwhile.
        _ = sd_notify::notify(&[NotifyState::ExtendTimeoutUsec(5_000_000)]);
        thread::sleep(Duration::from_millis(50));
    }
    service.workspace.store.write(|_opened| Ok(()))?;

    service.is_daemon = true;
    let service = Arc::new(service);
    let socket = socket::serve(&service)?;
    ready(&service)?;
    _ = sd_notify::notify(&[NotifyState::Ready]);
    tracing::info!("memtail is running, with its data in {}", service.workspace.paths.data.display());
    let workers =
        (0..service.stages.all().len()).map(|index| spawn_worker(&service, index)).collect::<Result<Vec<_>>>()?;

    for _hangup in signals.forever().take_while(|&signal| signal == SIGHUP) {
        reload(&service);
    }

    _ = sd_notify::notify(&[NotifyState::Stopping]);
    drop(socket);
    service.workspace.stop();
    wake_all(&service);
    let deadline = Instant::now() + GRACE;
    while !workers.iter().all(JoinHandle::is_finished) && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(5));
    }
    tracing::info!("stopped");
    Ok(())
}

fn spawn_worker(service: &Arc<Service>, index: usize) -> Result<JoinHandle<()>> {
    let name = service.stages.all()[index].name().to_owned();
    let service = service.clone();
    Ok(thread::Builder::new().name(name).spawn(move || work(&service, service.stages.all()[index]))?)
}

fn work(service: &Service, stage: &dyn Stage) {
    let bell = stage.bell(&service.workspace);
    let mut retry = FIRST_RETRY;
    loop {
        let heard = bell.rings();
        if service.workspace.is_stopping() {
            return;
        }
        match service.step(stage) {
            Ok(Next::More) => retry = FIRST_RETRY,
            Ok(Next::Idle(longest)) => {
                retry = FIRST_RETRY;
                bell.wait(heard, longest);
            }
            Err(_shown_in_status) => {
                // The failed step's own commits have rung the bell, and must not make it spin.
                bell.wait(bell.rings(), retry);
                retry = LAST_RETRY.min(retry * 2);
            }
        }
    }
}

fn reload(service: &Service) {
    match service.workspace.reload_settings() {
        Ok(()) => tracing::info!("read the settings again"),
        Err(error) => service.workspace.health.problem(format!("kept the old settings: {error:#}")),
    }
    service.stages.all().into_iter().for_each(Stage::hurry);
    wake_all(service);
}

fn wake_all(service: &Service) {
    service.stages.all().into_iter().for_each(|stage| stage.bell(&service.workspace).ring());
}
