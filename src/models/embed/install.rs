//! Gets a model ready, in a folder that several processes may share.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::calibration::Calibration;
use super::download::{Transfer, WrongContent, download};
use super::{Embedder, bert};
use crate::base::files::create_private_folder;
use crate::base::id::Id;
use crate::config::{Embedding, ModelSource};

/// Does whatever is missing for [`Embedder::load`] to succeed. If killed, it goes on from there next time.
pub fn install(settings: &Embedding, models: &Path, transfer: &Transfer) -> Result<()> {
    let Some(source) = settings.source()? else { return Ok(()) };
    let folder = folder_of(&source, models);
    create_private_folder(&folder)?;
    let lock = File::open(&folder)?;
    lock.lock().with_context(|| format!("can't lock {}", folder.display()))?;

    let embedder = match Embedder::uncalibrated(settings, &source, &folder) {
        Ok(Some(embedder)) => embedder,
        unusable => {
            match &source {
                ModelSource::Hub(name) => fetch_and_prepare(name, &folder, transfer)?,
                ModelSource::Folder(files) => bert::prepare(files, &folder)?,
                ModelSource::Endpoint { .. } => return unusable.map(drop),
            }
            Embedder::uncalibrated(settings, &source, &folder)?.context("the prepared model has vanished")?
        }
    };
    if !embedder.is_default() && !matches!(Calibration::read(&folder, embedder.id), Ok(Some(_))) {
        Calibration::measure(&embedder)?.write(&folder, embedder.id)?;
    }
    Ok(())
}

/// Checks the files without loading them. An endpoint has nothing to install.
pub fn is_installed(source: &ModelSource, models: &Path) -> bool {
    matches!(source, ModelSource::Endpoint { .. }) || folder_of(source, models).join(bert::PREPARED).exists()
}

pub(super) fn folder_of(source: &ModelSource, models: &Path) -> PathBuf {
    models.join(match source {
        ModelSource::Hub(name) => name.replace('/', "--"),
        ModelSource::Folder(folder) => format!("folder-{}", Id::of([folder.as_os_str().as_bytes()])),
        ModelSource::Endpoint { .. } => "endpoints".to_owned(),
    })
}

/// Deletes the downloaded weights once they are prepared, since they take four times the room.
fn fetch_and_prepare(name: &str, folder: &Path, transfer: &Transfer) -> Result<()> {
    let files = folder.join("download");
    download(name, &files, transfer)?;
    match bert::prepare(&files, folder) {
        // A full disk is no reason to download again.
        Err(error) if error.downcast_ref::<std::io::Error>().is_some() => Err(error),
        prepared => {
            fs::remove_dir_all(&files)?;
            prepared.context(WrongContent(format!("can't use {name}")))
        }
    }
}
