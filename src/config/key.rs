//! Where an endpoint's key is kept. The settings never hold the key itself, and no message shows it.

use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, ensure};

use super::Folder;
use crate::language::text;

#[derive(Clone, Debug, PartialEq)]
pub struct KeySource {
    /// The table of the settings file, for error messages.
    pub section: &'static str,
    pub file: Option<Folder>,
    pub variable: Option<String>,
}

impl KeySource {
    /// `None` if the endpoint is to get no key.
    pub fn read(&self) -> Result<Option<String>> {
        let section = self.section;
        // No error quotes either setting, since people paste the key itself there.
        let key = match (&self.file, &self.variable) {
            (Some(Folder(file)), _) => {
                let unreadable = || format!("can't read api_key_file under [{section}]");
                let mode = file.metadata().with_context(unreadable)?.permissions().mode();
                ensure!(mode & 0o077 == 0, "other users can read the key; run: chmod 600 {}", file.display());
                text::read_file(file).with_context(unreadable)?
            }
            (None, Some(variable)) => std::env::var(variable).ok().with_context(|| {
                format!(
                    "the key's variable (api_key_env under [{section}]) is unset where memtail runs; \
                     a daemon doesn't see your shell's, so consider api_key_file"
                )
            })?,
            (None, None) => return Ok(None),
        };
        let key = key.trim();
        ensure!(
            !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()),
            "the key for [{section}] is empty or more than one word; its file or variable has to hold the key alone"
        );
        Ok(Some(key.to_owned()))
    }
}
