//! Backing up and restoring.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::base::fail_point;
use crate::pipeline::maintain::recovery;
use crate::pipeline::sync;
use crate::store::backup::{self, Extent, Record};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct BackupSummary {
    pub time: Timestamp,
    pub turns: u64,
    /// Memories added directly and edits. The other memories are distilled again from the turns.
    pub additions: u64,
    /// After a restore, the automatic backup that undoes it.
    pub undo: Option<PathBuf>,
}

/// Writes everything to one file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Backup {
    pub file: PathBuf,
}

impl Operation for Backup {
    const NAME: &str = "backup";
    const WRITES: bool = true;
    type Reply = BackupSummary;

    fn run(self, service: &Service) -> Result<BackupSummary> {
        let (file, stages) = (&self.file, &service.stages);
        ensure!(file.is_absolute(), "the backup's path has to be absolute");
        ensure!(!file.is_dir(), "{} is a folder; name a file in it", file.display());
        let is_free =
            file.metadata().map_or(true, |found| found.is_file() && found.len() == 0) || summarise(file).is_ok();
        ensure!(is_free, "{} exists and is no memtail backup, so it was left as it is", file.display());
        service.drain(&stages.recovery)?;
        service.drain(&stages.erasing)?;
        service.mirror_now();
        service.app.store.back_up(file, Extent::Everything)?;
        summarise(file)
    }
}

/// Checks a backup, and with `confirm` puts the memories back as it has them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Restore {
    pub file: PathBuf,
    #[serde(default)]
    pub confirm: bool,
}

impl Operation for Restore {
    const NAME: &str = "restore";
    const WRITES: bool = true;
    type Reply = BackupSummary;

    fn run(self, service: &Service) -> Result<BackupSummary> {
        let (app, stages) = (&service.app, &service.stages);
        let mut summary = summarise(&self.file)?;
        if self.confirm {
            service.with_stages_paused(|| {
                app.store.verify()?;
                app.store.give_up_side_files()?;
                recovery::load_side_files(app, &self.file)
            })?;
            service.drain(&stages.recovery)?;
            service.mirror_now();
            service.with_stages_paused(|| {
                summary.undo = Some(app.store.back_up_automatically()?);
                let before = app.full_snapshot()?;
                recovery::restore(app, &self.file)?;
                sync::note_restore(app, &before)
            })?;
            fail_point::reach("restore-committed");
            service.drain(&stages.erasing)?;
            service.drain(&service.stages.distiller)?;
            service.drain(&service.stages.digester)?;
            service.mirror_now();
        }
        Ok(summary)
    }
}

fn summarise(file: &Path) -> Result<BackupSummary> {
    let mut summary = BackupSummary::default();
    let header = backup::read(file, |record| {
        summary.turns += u64::from(matches!(record, Record::Turn(_)));
        summary.additions += u64::from(matches!(record, Record::Claim(_) | Record::Action(_)));
        Ok(())
    })?;
    Ok(BackupSummary { time: header.time, ..summary })
}
