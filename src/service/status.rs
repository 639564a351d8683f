//! How memtail is doing.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{LanguageModelStatus, Operation, Service};
use crate::app::App;
use crate::base::clock;
use crate::base::health::{Problem, Progress, Report};
use crate::domain::memory::State;
use crate::language::text;
use crate::models::embed;
use crate::pipeline::capture::Sources;
use crate::pipeline::markdown;
use crate::pipeline::stage::Phase;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GetStatus {}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Status {
    pub running: bool,
    pub pid: Option<u32>,
    pub version: String,
    pub socket: PathBuf,
    pub home: PathBuf,
    pub turns: u64,
    /// The number of active memories.
    pub memories: u64,
    pub candidates: u64,
    pub disk_bytes: u64,
    /// `None` if vectors are turned off.
    pub model: Option<ModelStatus>,
    /// `None` unless the settings turn on a language model.
    pub language_model: Option<LanguageModelStatus>,
    pub sources: Sources,
    pub pending: BTreeMap<Phase, u64>,
    pub progress: BTreeMap<String, Progress>,
    /// Why a stage can't go on.
    pub blocked: Option<String>,
    pub problems: Vec<Problem>,
    /// When capture goes on again, if it is paused.
    pub paused_until: Option<Timestamp>,
    /// The folder of the Markdown files.
    pub markdown: PathBuf,
    /// Damaged files that were set aside.
    pub set_aside: Vec<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ModelStatus {
    pub name: String,
    pub installed: bool,
}

impl Operation for GetStatus {
    const NAME: &str = "status";
    type Reply = Status;

    /// If the store can't be read, the status is still returned, with that error as `blocked`.
    fn run(self, service: &Service) -> Result<Status> {
        let app = &service.app;
        let files = WalkDir::new(&app.paths.data).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
        let mut status = Status {
            running: service.is_daemon,
            pid: service.is_daemon.then(std::process::id),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            socket: app.paths.socket(),
            home: app.paths.data.clone(),
            disk_bytes: files.filter(|file| file.is_file()).map(|file| file.len()).sum(),
            model: app.config().embedding.source()?.map(|source| ModelStatus {
                name: source.name(),
                installed: embed::is_installed(&source, &app.paths.models),
            }),
            markdown: markdown::folder(app),
            set_aside: app.store.files_set_aside(),
            pending: Phase::ALL.iter().map(|&phase| (phase, 0)).collect(),
            ..Status::default()
        };
        let unreadable = status.add_counts(service).err().map(|error| format!("{error:#}"));
        let health = app.health.report();
        let blocked: Vec<String> = health.blocked.iter().map(|(stage, why)| format!("{stage}: {why}")).collect();
        status.blocked = unreadable.or((!blocked.is_empty()).then(|| blocked.join("; ")));
        status.problems.extend(health.problems);
        Ok(Status { progress: health.progress, ..status })
    }
}

impl Status {
    fn add_counts(&mut self, service: &Service) -> Result<()> {
        let app = &service.app;
        // In the order of the flow, so that work which moves on meanwhile is still counted somewhere.
        for stage in service.stages.all() {
            *self.pending.entry(stage.phase()).or_default() += stage.pending(app)?;
        }
        let snapshot = app.snapshot()?;
        let count = |state| snapshot.ledger.count(state) as u64;
        (self.memories, self.candidates) = (count(State::Active), count(State::Candidate));
        self.turns = app.store.read(|store| store.turn_count())?;
        self.problems = app.store.read(|store| store.standing_problems())?;
        self.problems.extend(lost_keys(app)?.into_iter().map(|message| Problem { time: clock::now(), message }));
        self.sources = service.stages.capture.sources(app)?;
        self.language_model = LanguageModelStatus::of(app)?;
        self.paused_until = app.store.boundaries()?.paused_until(clock::now());
        Ok(())
    }
}

fn lost_keys(app: &App) -> Result<Vec<String>> {
    let mut lost = Vec::new();
    for tombstone in app.store.tombstones()?.all().iter().filter(|tombstone| tombstone.lacks_key()) {
        lost.push(format!(
            "the key of what you forgot on {} with --all-about is lost, so those words are not recognised in chats \
             that are read for the first time. `memtail restore` takes it from a backup that you made yourself",
            text::day(tombstone.time)
        ));
    }
    lost.dedup();
    if app.store.known_secrets()?.lacks_key() {
        lost.push(
            "the key of secrets.json is lost, so secrets that were masked before are not recognised again".into(),
        );
    }
    Ok(lost)
}

/// The part of the status that needs no store, so it is cheap enough to draw a progress bar from.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GetHealth {}

impl Operation for GetHealth {
    const NAME: &str = "health";
    type Reply = Report;

    fn run(self, service: &Service) -> Result<Report> {
        Ok(service.app.health.report())
    }
}
