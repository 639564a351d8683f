//! Runs operations: through the daemon when it runs, and on the store itself when it doesn't.

use std::io::{self, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use jsonl::ReadError;

use crate::base::error::ErrorKind::{self, Unavailable};
use crate::base::error::panicked;
use crate::base::health::Report;
use crate::config::Paths;
use crate::domain::project::Project;
use crate::pipeline::forget::stores;
use crate::service::daemon::protocol::{MAX_REQUEST, Request, Response, VERSION};
use crate::service::{Forget, Forgetting, GetHealth, Operation, Service, SetBoundary};
use crate::store::Store;

/// Far longer than any read takes, so only a hung daemon reaches it.
const READ_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Client {
    paths: Paths,
    /// Kept between reads for its caches. It never holds the writer's lock.
    reader: OnceLock<Arc<Service>>,
}

/// Where one call goes.
enum Route {
    Daemon(UnixStream),
    Direct(Arc<Service>),
}

impl Client {
    pub fn new(paths: Paths) -> Self {
        Self { paths, reader: OnceLock::new() }
    }

    pub fn paths(&self) -> &Paths {
        &self.paths
    }

    /// The client for a project's own store, if it has one.
    pub fn for_project(&self, project: &Project) -> Result<Self> {
        let Some(data) = Store::new(&self.paths.data).boundaries()?.own_store(project).cloned() else {
            return Ok(Self::new(self.paths.clone()));
        };
        ensure!(
            Store::new(&data).has_boundaries(),
            Unavailable.error(format!(
                "the store of {} is not in {}; is it mounted?",
                project.short_name(),
                data.display()
            ))
        );
        Ok(Self::new(Paths { data, ..self.paths.clone() }))
    }

    /// A client for each project's own store that can be reached now, after bringing its pauses up to date.
    pub fn own_stores(&self) -> Result<Vec<Self>> {
        let update = |(data, boundaries)| {
            let own = Self::new(Paths { data, ..self.paths.clone() });
            own.call(SetBoundary::Dedicate { boundaries }).map(|_| own)
        };
        Store::new(&self.paths.data).own_stores()?.into_iter().map(update).collect()
    }

    /// Sends the request to each store that may hold what it names, by `call`, and adds up the reports.
    pub fn forget(&self, request: &Forget, call: impl Fn(&Self, Forget) -> Result<Forgetting>) -> Result<Forgetting> {
        stores::forget_in_each(&self.paths.data, request, |data, request| {
            call(&Self::new(Paths { data: data.to_owned(), ..self.paths.clone() }), request)
        })
    }

    pub fn call<Op: Operation>(&self, operation: Op) -> Result<Op::Reply> {
        self.route(Op::WRITES)?.send(operation)
    }

    /// As [`Client::call`], in the project's own store if it has one.
    pub fn call_in<Op: Operation>(&self, project: Option<&Project>, operation: Op) -> Result<Op::Reply> {
        let own = project.map(|project| self.for_project(project)).transpose()?;
        // This client has warm caches, and a new one for the same store would not.
        own.as_ref().filter(|own| own.paths != self.paths).unwrap_or(self).call(operation)
    }

    /// As [`Client::call`], and passes the progress to `watch` several times a second.
    pub fn call_watching<Op: Operation>(&self, operation: Op, mut watch: impl FnMut(&Report)) -> Result<Op::Reply> {
        let route = self.route(Op::WRITES)?;
        let direct = match &route {
            Route::Direct(service) => Some(service.clone()),
            Route::Daemon(_) => None,
        };
        let (sender, reply) = mpsc::channel();
        thread::spawn(move || sender.send(route.send(operation)));
        loop {
            match reply.recv_timeout(Duration::from_millis(100)) {
                Ok(reply) => return reply,
                Err(RecvTimeoutError::Disconnected) => return Err(panicked()),
                Err(RecvTimeoutError::Timeout) => match &direct {
                    Some(service) => watch(&service.app.health.report()),
                    None => watch(&self.call(GetHealth {}).unwrap_or_default()),
                },
            }
        }
    }

    fn route(&self, writes: bool) -> Result<Route> {
        let mut waited = Duration::ZERO;
        loop {
            if let Some(stream) = self.connect()? {
                return Ok(Route::Daemon(stream));
            }
            if let Some(reader) = self.reader.get().filter(|_| !writes) {
                return Ok(Route::Direct(reader.clone()));
            }
            let service = Arc::new(Service::open(self.paths.clone())?);
            if !writes {
                return Ok(Route::Direct(self.reader.get_or_init(|| service).clone()));
            }
            if service.app.store.try_lock()? {
                return Ok(Route::Direct(service));
            }
            // Another command has the store, or a daemon that is about to answer.
            if waited == Duration::from_secs(2) {
                tracing::warn!("waiting for another memtail command to end");
            }
            thread::sleep(Duration::from_millis(20));
            waited += Duration::from_millis(20);
        }
    }

    fn connect(&self) -> Result<Option<UnixStream>> {
        let path = self.paths.socket();
        let connection = path.metadata().and_then(|socket| Ok((socket.uid(), UnixStream::connect(&path)?)));
        match connection {
            Ok((owner, stream)) => {
                ensure!(owner == rustix::process::geteuid().as_raw(), "{} belongs to another user", path.display());
                Ok(Some(stream))
            }
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
                Ok(None)
            }
            Err(error) => Err(Unavailable.error(format!("can't reach the daemon at {}: {error}", path.display()))),
        }
    }
}

impl Route {
    fn send<Op: Operation>(self, operation: Op) -> Result<Op::Reply> {
        match self {
            Self::Direct(service) => operation.run(&service),
            Self::Daemon(stream) => ask(stream, operation),
        }
    }
}

fn ask<Op: Operation>(mut stream: UnixStream, operation: Op) -> Result<Op::Reply> {
    let mut line = Vec::new();
    jsonl::write(&mut line, &Request { v: VERSION, op: Op::NAME.to_owned(), args: Some(operation) })?;
    ensure!(line.len() <= MAX_REQUEST, "the request is over the limit of {} MiB", MAX_REQUEST >> 20);
    stream.set_read_timeout((!Op::WRITES).then_some(READ_TIMEOUT))?;
    stream.write_all(&line).map_err(|error| Unavailable.error(format!("the daemon stopped listening: {error}")))?;
    let response: Response<Op::Reply> = jsonl::read(BufReader::new(stream)).map_err(|error| match error {
        ReadError::Io(error) if error.kind() == io::ErrorKind::WouldBlock => {
            Unavailable.error("the daemon doesn't answer; `memtail stop` and `memtail start` restart it")
        }
        ReadError::Io(_) | ReadError::Eof => Unavailable.error("the daemon stopped before it answered"),
        ReadError::Deserialize(error) => {
            Unavailable.error(format!("can't read the daemon's answer ({error}); restart it if memtail was upgraded"))
        }
    })?;
    response.ok.ok_or_else(|| response.kind.unwrap_or(ErrorKind::Invalid).error(response.error.unwrap_or_default()))
}
