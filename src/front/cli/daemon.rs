//! `run`, `start` and `stop`.

use std::io::{self, IsTerminal};
use std::path::{self, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::output::{counted, say};
use super::progress::{self, Bars};
use crate::pipeline::stage::Phase;
use crate::service::daemon::client::Client;
use crate::service::daemon::{self, control};
use crate::service::{CatchUp, GetStatus, Service};

#[derive(Args)]
pub struct RunArgs {
    /// Also read this file or folder of chat history
    #[arg(long, value_name = "PATH")]
    watch: Vec<PathBuf>,
    /// Catch up, then exit
    #[arg(long)]
    pub once: bool,
    /// Stop after this stage
    #[arg(long, value_name = "STAGE", requires = "once", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["capture", "distil"]).try_map(|name| name.parse::<Phase>()))]
    until: Option<Phase>,
    #[arg(long, hide = true, conflicts_with = "once")]
    detach: bool,
}

impl RunArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let watch = self.watch.iter().map(path::absolute).collect::<io::Result<Vec<_>>>()?;
        if self.once {
            return catch_up(client, CatchUp { until: self.until, watch });
        }
        if self.detach {
            control::detach(client.paths())?;
        }
        let service = Service::open(client.paths().clone())?;
        for missing in watch.iter().filter(|path| !path.exists()) {
            service.app.health.problem(format!("{} doesn't exist; it is read once it does", missing.display()));
        }
        service.stages.capture.watch(&watch);
        daemon::run(service, |service| {
            super::web::serve_api_if_set(service);
            if io::stderr().is_terminal() {
                show_progress(service.clone());
            }
            Ok(())
        })
    }
}

fn catch_up(client: &Client, request: CatchUp) -> Result<()> {
    // The main store comes first, since its sync may bring something for the others to forget.
    progress::call(client, request.clone())?;
    for own in client.own_stores()? {
        progress::call(&own, request.clone())?;
    }
    if io::stderr().is_terminal() {
        let status = client.call(GetStatus {})?;
        eprintln!(
            "Caught up: {}, {}.",
            counted(status.turns, "turn", "turns"),
            counted(status.memories, "memory", "memories")
        );
    }
    Ok(())
}

fn show_progress(service: Arc<Service>) {
    thread::spawn(move || {
        let mut bars = Bars::default();
        loop {
            let report = service.app.health.report();
            bars.show(&report);
            thread::sleep(Duration::from_millis(if report.progress.is_empty() { 250 } else { 100 }));
        }
    });
}

pub fn start(client: &Client) -> Result<()> {
    let started = control::start(client.paths())?;
    let pid = client.call(GetStatus {})?.pid.map(|pid| format!(" (pid {pid})")).unwrap_or_default();
    say!("memtail {}{pid}.", if started { "started" } else { "is already running" })
}

pub fn stop(client: &Client) -> Result<()> {
    say!("memtail {}.", if control::stop(client.paths())? { "stopped" } else { "is not running" })
}
