//! One store being served: its socket, and a worker for each stage.

use std::fs::File;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::SIGHUP;

use super::socket::{self, Socket};
use crate::base::priority;
use crate::pipeline::stage::{Next, Stage};
use crate::service::Service;

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(60);

pub struct Instance {
    pub service: Arc<Service>,
    socket: Option<Socket>,
    workers: Vec<JoinHandle<()>>,
    _lock: File,
}

impl Instance {
    /// `lock` makes this the data folder's one daemon, and the service must hold the writer's lock.
    pub fn start(mut service: Service, lock: File) -> Result<Self> {
        // If the store can't be opened, as on a full disk, start anyway: the stages report that and try again.
        if let Err(error) = service.app.store.verify() {
            service.app.health.problem(format!("{error:#}"));
        }
        service.is_daemon = true;
        service.stages.capture.listen();
        let service = Arc::new(service);
        let socket = Some(socket::serve(&service)?);
        let spawn = |(index, stage): (usize, &dyn Stage)| {
            let service = service.clone();
            thread::Builder::new()
                .name(stage.task().to_string())
                .spawn(move || work(&service, service.stages.all()[index]))
        };
        let workers = service.stages.all().into_iter().enumerate().map(spawn).collect::<Result<_, _>>()?;
        tracing::info!("serving {}", service.app.paths.data.display());
        Ok(Self { service, socket, workers, _lock: lock })
    }

    pub fn reload(&self) {
        let app = &self.service.app;
        match app.reload_settings() {
            Ok(()) => tracing::info!("read the settings again"),
            Err(error) => app.health.problem(format!("kept the old settings: {error:#}")),
        }
        self.service.stages.all().into_iter().for_each(Stage::run_soon);
        self.wake();
    }

    /// Gives the workers until the deadline to end their steps. Cutting one short loses nothing.
    pub fn stop(mut self, deadline: Instant) {
        self.socket.take();
        self.service.app.stop();
        self.wake();
        while !self.workers.iter().all(JoinHandle::is_finished) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
    }

    fn wake(&self) {
        self.service.stages.all().into_iter().for_each(|stage| stage.notifier(&self.service.app).notify());
    }
}

fn work(service: &Service, stage: &dyn Stage) {
    priority::background();
    let notifier = stage.notifier(&service.app);
    let mut retry = FIRST_RETRY;
    loop {
        let seen = notifier.version();
        if service.app.is_stopping() {
            return;
        }
        // A step would write the memories back into a folder that the user has just deleted.
        if service.app.store.is_gone() {
            service.app.stop();
            _ = signal_hook::low_level::raise(SIGHUP);
            return;
        }
        match service.step(stage) {
            Ok(Next::More) => retry = FIRST_RETRY,
            Ok(Next::Idle(longest)) => {
                retry = FIRST_RETRY;
                notifier.wait(seen, longest);
            }
            Err(_shown_in_status) => {
                // Take a fresh version: the failed step's own commits have notified, and must not make it spin.
                notifier.wait(notifier.version(), retry);
                retry = LAST_RETRY.min(retry * 2);
            }
        }
    }
}
