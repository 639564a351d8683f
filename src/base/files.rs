//! Files and folders that only their owner can read, their locks and their checksums.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::id::Id;

/// Starts the name of a file that is still being written. Only a crash leaves one behind.
pub const DRAFT_PREFIX: &str = ".draft-";

/// Creates a folder that only its owner can enter, or restricts an existing one.
pub fn create_private_folder(folder: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .and_then(|()| fs::set_permissions(folder, Permissions::from_mode(0o700)))
        .with_context(|| format!("can't create the folder {}", folder.display()))
}

/// Replaces a file with one that only its owner can read. After a crash it is whole, old or new.
pub fn write_private_file(path: &Path, contents: &[u8]) -> Result<()> {
    replace_private_file(path, |file| Ok(file.write_all(contents)?))
}

/// As [`write_private_file`], for contents that `fill` writes. If `fill` fails, the old file stays.
pub fn replace_private_file(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder)?;
        fill(draft.as_file_mut())?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        Ok(File::open(folder)?.sync_all()?)
    };
    write().with_context(|| format!("can't write {}", path.display()))
}

/// Takes an exclusive lock that lasts as long as the file stays open, or `None` if another process has it.
pub fn try_lock_file(folder: &Path, name: &str) -> Result<Option<File>> {
    create_private_folder(folder)?;
    let file = open_private(&folder.join(name))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("can't lock {}", folder.display())),
    }
}

/// Opens a file for appending, and creates it for its owner alone.
pub fn open_private(path: &Path) -> Result<File> {
    OpenOptions::new()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path)
        .with_context(|| format!("can't open {}", path.display()))
}

pub fn sha256_of(path: &Path) -> io::Result<String> {
    let (mut file, mut hash, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()),
            count => hash.update(&buffer[..count]),
        }
    }
}

/// A hash of a file's size, inode and times, which changes whenever the file does.
pub fn stamp(file: &Metadata) -> Id {
    let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()].map(i64::cast_unsigned);
    Id::of([file.len(), file.ino()].into_iter().chain(times).map(u64::to_le_bytes))
}

/// `None` if there is no file.
pub fn stamp_at(path: &Path) -> Option<Id> {
    path.metadata().ok().as_ref().map(stamp)
}
