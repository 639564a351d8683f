//! `ui` and `api`.

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::Result;
use clap::Args;

use super::output::say;
use crate::base::files::{create_private_folder, write_private_file};
use crate::config::Paths;
use crate::front::web::{self, Server};
use crate::service::Service;
use crate::service::daemon::client::Client;

/// Long enough for a browser to start.
const OPENING_TIME: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct UiArgs {
    /// Listen on this port [default: 7748, or any free one]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
}

impl UiArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let server = Server::page(client.paths(), self.port)?;
        // A browser sends what follows `#` nowhere, so the token stays out of requests and referrers.
        let link = format!("http://{}/#token={}", server.address, server.token);
        say!("{link}")?;
        eprintln!("Open this link to see your memories, and keep it to yourself. Ctrl-C closes the page.");
        if !self.no_open {
            let paths = client.paths().clone();
            thread::spawn(move || open_in_browser(&link, &paths));
        }
        server.run()
    }
}

/// Opens the link through a private file, since other users can read a command's arguments.
fn open_in_browser(link: &str, paths: &Paths) -> Result<()> {
    let has = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let opener = match () {
        () if cfg!(target_os = "macos") => "open",
        () if has("DISPLAY") || has("WAYLAND_DISPLAY") => "xdg-open",
        () => return Ok(()),
    };
    let door = paths.data.join("open-page.html");
    create_private_folder(&paths.data)?;
    write_private_file(
        &door,
        format!(r#"<!doctype html><meta http-equiv="refresh" content="0;url={link}">"#).as_bytes(),
    )?;
    let browser =
        Command::new(opener).arg(&door).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    thread::sleep(OPENING_TIME);
    fs::remove_file(door)?;
    Ok(browser?.wait().map(drop)?)
}

#[derive(Args)]
pub struct ApiArgs {
    /// Listen on this port; 0 takes any free one
    #[arg(long, default_value_t = web::DEFAULT_API_PORT)]
    port: u16,
}

impl ApiArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let server = Server::api(client.paths(), self.port)?;
        say!("http://{}", server.address)?;
        eprintln!("The token is in {}. Ctrl-C stops the API.", web::token_path(client.paths()).display());
        server.run()
    }
}

/// Serves the API from the daemon if the settings ask for it. A port that is taken stops nothing else.
pub fn serve_api_if_set(service: &Service) {
    let app = &service.app;
    match app.config().api.port.map(|port| Server::api(&app.paths, port)) {
        Some(Ok(server)) => {
            tracing::info!("the API is at http://{}", server.address);
            thread::spawn(|| server.run().inspect_err(|error| tracing::error!("the API stopped: {error:#}")));
        }
        Some(Err(error)) => app.health.problem(format!("the API is off: {error:#}")),
        None => {}
    }
}
