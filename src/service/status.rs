//! How memtail is doing.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Operation, Service};
use crate::capture::Sources;
use crate::embed;
use crate::health::{Problem, Progress, Report};
use crate::memory::State;
use crate::stage::Phase;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GetStatus {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub running: bool,
    pub pid: Option<u32>,
    pub version: String,
    pub socket: PathBuf,
    pub home: PathBuf,
    pub turns: u64,
    /// The active ones.
    pub memories: u64,
    pub candidates: u64,
    pub disk_bytes: u64,
    /// `None` if vectors are turned off.
    pub model: Option<ModelStatus>,
    pub sources: Sources,
    pub pending: BTreeMap<Phase, u64>,
    pub progress: BTreeMap<String, Progress>,
    /// Why a stage can't go on.
    pub blocked: Option<String>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ModelStatus {
    pub name: String,
    pub installed: bool,
}

impl Operation for GetStatus {
    const NAME: &str = "status";
    type Reply = Status;

    fn run(self, service: &Service) -> Result<Status> {
        let workspace = &service.workspace;
        let mut pending: BTreeMap<Phase, u64> = Phase::ALL.iter().map(|&phase| (phase, 0)).collect();
        // In the order of the flow, so that work which moves on meanwhile is still counted somewhere.
        for stage in service.stages.all() {
            *pending.entry(stage.phase()).or_default() += stage.pending(workspace)?;
        }
        let shelf = workspace.shelf()?;
        let count = |state| shelf.ledger.memories().iter().filter(|memory| memory.state == state).count() as u64;
        let files = WalkDir::new(&workspace.paths.data).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
        let health = workspace.health.report();
        let blocked: Vec<String> = health.blocked.iter().map(|(stage, why)| format!("{stage}: {why}")).collect();
        Ok(Status {
            running: service.is_daemon,
            pid: service.is_daemon.then(std::process::id),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            socket: workspace.paths.socket(),
            home: workspace.paths.data.clone(),
            turns: workspace.store.read(|store| store.turn_count())?,
            memories: count(State::Active),
            candidates: count(State::Candidate),
            disk_bytes: files.filter(|file| file.is_file()).map(|file| file.len()).sum(),
            model: workspace.config().embedding.source()?.map(|source| ModelStatus {
                name: source.name(),
                installed: embed::is_installed(&source, &workspace.paths.models),
            }),
            sources: service.stages.capture.sources(workspace)?,
            pending,
            progress: health.progress,
            blocked: (!blocked.is_empty()).then(|| blocked.join("; ")),
            problems: health.problems.into(),
        })
    }
}

/// The part of the status that needs no store, so it is cheap enough to draw a progress bar from.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GetHealth {}

impl Operation for GetHealth {
    const NAME: &str = "health";
    type Reply = Report;

    fn run(self, service: &Service) -> Result<Report> {
        Ok(service.workspace.health.report())
    }
}
