//! Reading an exported history once.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::capture::{self, Imported};
use crate::project::{Project, Scope};
use crate::stage::Phase;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Import {
    /// A file or a folder, by absolute path.
    pub path: PathBuf,
    /// The project of conversations that have no folder, and the role of all.
    #[serde(default)]
    pub scope: Scope,
}

impl Operation for Import {
    const NAME: &str = "import";
    const WRITES: bool = true;
    type Reply = Imported;

    fn run(self, service: &Service) -> Result<Imported> {
        ensure!(self.path.is_absolute(), "{} is not an absolute path", self.path.display());
        let imported = capture::import(&self.path, &self.scope, &service.workspace)?;
        // With no daemon to go on, the memories would otherwise wait for the next run.
        if !service.is_daemon {
            let mut distilling = service.stages.all().into_iter().filter(|stage| stage.phase() == Phase::Distil);
            distilling.try_for_each(|stage| service.finish(stage))?;
        }
        Ok(imported)
    }
}

/// The projects whose conversations capture reads, each with its number of chat files.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ListHistories {}

impl Operation for ListHistories {
    const NAME: &str = "histories";
    type Reply = Vec<(Project, u32)>;

    fn run(self, service: &Service) -> Result<Self::Reply> {
        Ok(capture::histories(&service.workspace)?.into_iter().collect())
    }
}
