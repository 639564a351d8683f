//! HTTP on the loopback interface: the page, and the API for programs. Neither listens unless asked to.

mod guard;
mod operations;
mod page;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{StatusCode, header};
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::sync::Semaphore;

use crate::base::files::{create_private_folder, write_private_file};
use crate::config::Paths;
use crate::language::text;
use crate::service::daemon::client::Client;

pub const DEFAULT_API_PORT: u16 = 7747;

/// Browsers keep the choice of language and theme by port, so the page tries the same one each time.
const DEFAULT_PAGE_PORT: u16 = 7748;

/// Holds two turns of the longest that are stored whole, however their JSON is escaped.
const MAX_BODY: usize = 12 << 20;

/// Anyone on the machine can connect, and must not be able to use up the daemon's file descriptors.
const MAX_CONNECTIONS: usize = 64;
const MAX_REQUESTS_AT_ONCE: usize = 8;

/// How long a connection may go without sending a request's headers.
const TIMEOUT: Duration = Duration::from_secs(10);

const MIN_TOKEN: usize = 32;

pub struct Server {
    pub address: SocketAddr,
    pub token: String,
    listener: TcpListener,
    routes: Router,
}

impl Server {
    /// The page's server. Its token lasts as long as this process.
    pub fn page(paths: &Paths, port: Option<u16>) -> Result<Self> {
        let listener = port.map_or_else(|| listen(DEFAULT_PAGE_PORT).or_else(|_| listen(0)), listen)?;
        Self::new(paths, listener, new_token()?, operations::for_the_page(), page::files())
    }

    /// The API's server. Its token is the one in [`token_path`], made on first use.
    pub fn api(paths: &Paths, port: u16) -> Result<Self> {
        let description = ([(header::CONTENT_TYPE, "application/json")], include_str!("openapi.json"));
        let public = Router::new().route("/openapi.json", get(description));
        Self::new(paths, listen(port)?, lasting_token(paths)?, operations::for_programs(), public)
    }

    fn new(
        paths: &Paths,
        listener: TcpListener,
        token: String,
        private: Router<Arc<Client>>,
        public: Router,
    ) -> Result<Self> {
        let routes = private
            .route_layer(from_fn_with_state(token.clone(), guard::needs_token))
            .with_state(Arc::new(Client::new(paths.clone())))
            .merge(public)
            .fallback(async || refusal(StatusCode::NOT_FOUND, "there is nothing at this path"))
            .method_not_allowed_fallback(async || {
                refusal(StatusCode::METHOD_NOT_ALLOWED, "operations take POST, and files take GET")
            })
            .layer(DefaultBodyLimit::max(MAX_BODY))
            .layer(from_fn(guard::stays_local));
        Ok(Self { address: listener.local_addr()?, token, listener, routes })
    }

    /// Serves until the process ends.
    pub fn run(self) -> Result<()> {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.max_blocking_threads(MAX_REQUESTS_AT_ONCE).enable_all().build()?.block_on(self.accept())
    }

    async fn accept(self) -> Result<()> {
        self.listener.set_nonblocking(true)?;
        let mut listener = tokio::net::TcpListener::from_std(self.listener)?;
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        loop {
            let place = room.clone().acquire_owned().await?;
            let (stream, _) = axum::serve::Listener::accept(&mut listener).await;
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(TIMEOUT)
                .serve_connection(TokioIo::new(stream), TowerToHyperService::new(self.routes.clone()));
            tokio::spawn(async move {
                _ = connection.await;
                drop(place);
            });
        }
    }
}

pub fn token_path(paths: &Paths) -> PathBuf {
    paths.data.join("api-token")
}

fn listen(port: u16) -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| format!("can't listen on port {port}"))
}

fn new_token() -> Result<String> {
    Ok(format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?))
}

fn lasting_token(paths: &Paths) -> Result<String> {
    let path = token_path(paths);
    let written = match text::read_file(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => new_token()?,
        other => other.with_context(|| format!("can't read {}", path.display()))?,
    };
    let token = written.trim();
    ensure!(
        token.len() >= MIN_TOKEN && token.bytes().all(|byte| byte.is_ascii_graphic()),
        "{} must hold one word of {MIN_TOKEN} ASCII characters or more; delete it to get a new token",
        path.display()
    );
    // Writing it each time also makes private a file that the user has put there.
    create_private_folder(&paths.data)?;
    write_private_file(&path, format!("{token}\n").as_bytes())?;
    Ok(token.to_owned())
}

fn refusal(status: StatusCode, why: impl ToString) -> Response {
    (status, axum::Json(serde_json::json!({ "error": why.to_string() }))).into_response()
}
