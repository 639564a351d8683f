//! One store being served: its socket, and a worker for each stage.

use std::fs::File;
use std::sync::Arc;
use std::thread::{
    JoinHandle, {self},
};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::resources;
use super::socket::{
    Socket, {self},
};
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
        // A store that can't be opened, as on a full disk, is the stages' to report and to try again.
        if let Err(error) = service.workspace.store.verify() {
            service.workspace.health.problem(format!("{error:#}"));
        }
        service.is_daemon = true;
        service.stages.capture.listen();
        let service = Arc::new(service);
        let socket = Some(socket::serve(&service)?);
        let spawn = |(index, stage): (usize, &dyn Stage)| {
            let service = service.clone();
            thread::Builder::new().name(stage.name().into()).spawn(move || work(&service, service.stages.all()[index]))
        };
        let workers = service.stages.all().into_iter().enumerate().map(spawn).collect::<Result<_, _>>()?;
        tracing::info!("serving {}", service.workspace.paths.data.display());
        Ok(Self { service, socket, workers, _lock: lock })
    }

    pub fn reload(&self) {
        let workspace = &self.service.workspace;
        match workspace.reload_settings() {
            Ok(()) => tracing::info!("read the settings again"),
            Err(error) => workspace.health.problem(format!("kept the old settings: {error:#}")),
        }
        self.service.stages.all().into_iter().for_each(Stage::hurry);
        self.wake();
    }

    /// Gives the workers until the deadline to end their steps. Cutting one short loses nothing.
    pub fn stop(mut self, deadline: Instant) {
        self.socket.take();
        self.service.workspace.stop();
        self.wake();
        while !self.workers.iter().all(JoinHandle::is_finished) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
    }

    fn wake(&self) {
        self.service.stages.all().into_iter().for_each(|stage| stage.bell(&self.service.workspace).ring());
    }
}

fn work(service: &Service, stage: &dyn Stage) {
    resources::give_way();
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
