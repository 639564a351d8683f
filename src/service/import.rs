//! Reading an exported history once.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::domain::project::{Project, Scope};
use crate::pipeline::capture::{self, Imported};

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
        let imported = capture::import(&self.path, &self.scope, &service.app)?;
        service.distil_unless_daemon()?;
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
        Ok(capture::histories(&service.app)?.into_iter().collect())
    }
}
