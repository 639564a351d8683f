//! Answers requests on a unix socket that only the same user can reach.

use std::collections::VecDeque;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::geteuid;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::oneshot;
use tokio::task::{self, JoinHandle};
use tokio::time::{sleep, timeout};

use super::protocol::{MAX_REQUEST, Request, Response, VERSION};
use crate::base::error::panicked;
use crate::base::files::create_private_folder;
use crate::service::Service;

const MAX_CONNECTIONS: usize = 128;
const MAX_REQUESTS_AT_ONCE: usize = 16;

/// How long a client may take to send a request, or to read a reply.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Dropping it ends the serving, and removes the socket's file.
pub struct Socket {
    path: PathBuf,
    _open: oneshot::Sender<()>,
}

impl Drop for Socket {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

struct Connection {
    task: JoinHandle<Result<()>>,
    /// True while an operation runs for it. At any other time, the daemon is waiting for the client.
    working: Arc<AtomicBool>,
}

/// Only the holder of the instance lock may call this, since it deletes any existing socket file.
pub fn serve(service: &Arc<Service>) -> Result<Socket> {
    let path = service.app.paths.socket();
    let folder = path.parent().context("the socket's path has no folder")?;
    let foreign = fs::symlink_metadata(folder).is_ok_and(|found| found.uid() != geteuid().as_raw());
    ensure!(!foreign, "{} belongs to another user", folder.display());
    create_private_folder(folder)?;
    _ = fs::remove_file(&path);

    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(MAX_REQUESTS_AT_ONCE)
        // A new thread would start with no caches for the regular expressions, and leave its own behind.
        .thread_keep_alive(Duration::MAX)
        .enable_all()
        .build()?;
    let listener = runtime
        .block_on(async { UnixListener::bind(&path) })
        .with_context(|| format!("can't listen on {}", path.display()))?;
    fs::set_permissions(&path, Permissions::from_mode(0o600))?;
    let service = service.clone();
    let (open, closed) = oneshot::channel();
    runtime.spawn(accept(listener, service));
    thread::Builder::new().name("socket".into()).spawn(move || runtime.block_on(closed))?;
    Ok(Socket { path, _open: open })
}

async fn accept(listener: UnixListener, service: Arc<Service>) {
    let mut connections: VecDeque<Connection> = VecDeque::new();
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                service.app.health.problem(format!("can't accept a connection: {error}"));
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        if !stream.peer_cred().is_ok_and(|peer| peer.uid() == geteuid().as_raw()) {
            continue;
        }
        connections.retain(|connection| !connection.task.is_finished());
        if connections.len() >= MAX_CONNECTIONS {
            // Stalled clients must not lock out a live one, so the oldest of them makes room.
            let stalled = connections.iter().position(|connection| !connection.working.load(Ordering::Relaxed));
            let Some(stalled) = stalled.and_then(|place| connections.remove(place)) else { continue };
            stalled.task.abort();
        }
        let working = Arc::<AtomicBool>::default();
        connections
            .push_back(Connection { task: task::spawn(converse(stream, service.clone(), working.clone())), working });
        task::yield_now().await;
    }
}

async fn converse(stream: UnixStream, service: Arc<Service>, working: Arc<AtomicBool>) -> Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut line = Vec::new();
        let mut bounded = (&mut stream).take(MAX_REQUEST as u64 + 1);
        if timeout(TIMEOUT, bounded.read_until(b'\n', &mut line)).await?? == 0 {
            return Ok(());
        }
        if line.len() > MAX_REQUEST {
            let refusal = anyhow!("the request is over the limit of {} MiB", MAX_REQUEST >> 20);
            return send(&mut stream, Err(refusal)).await;
        }
        if line.trim_ascii().is_empty() {
            continue;
        }
        working.store(true, Ordering::Relaxed);
        let service = service.clone();
        let reply = task::spawn_blocking(move || answer(&service, &line)).await;
        working.store(false, Ordering::Relaxed);
        send(&mut stream, reply.unwrap_or_else(|_| Err(panicked()))).await?;
    }
}

fn answer(service: &Service, line: &[u8]) -> Result<Box<RawValue>> {
    let request: Request<&RawValue> =
        serde_json::from_slice(line).context(r#"a request is one line such as {"v":1,"op":"status"}"#)?;
    ensure!(
        request.v == VERSION,
        "this daemon speaks protocol {VERSION}, not {}; restart it if memtail was upgraded",
        request.v
    );
    service.dispatch(&request.op, request.args.map_or("{}", RawValue::get))
}

async fn send(stream: &mut BufReader<UnixStream>, reply: Result<Box<RawValue>>) -> Result<()> {
    let mut line = Vec::new();
    jsonl::write(&mut line, &Response::from(reply))?;
    Ok(timeout(TIMEOUT, stream.write_all(&line)).await??)
}
