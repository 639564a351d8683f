//! Where memtail keeps its files.

use std::env;
use std::fs::{self};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::id::Id;

/// The longest path that a unix socket binds to on macOS. Linux takes four bytes more.
const MAX_SOCKET_PATH: usize = 103;

#[derive(Clone, Debug, PartialEq)]
pub struct Paths {
    /// The user's home folder, below which clients keep their histories.
    pub user: PathBuf,
    pub data: PathBuf,
    pub models: PathBuf,
    pub settings: PathBuf,
}

impl Paths {
    /// The data folder is `data` if given, else `$MEMTAIL_HOME`, `[storage] path`, or the XDG default.
    pub fn find(data: Option<&Path>) -> Result<Self> {
        Self::with_data(data.map(Path::to_owned).or_else(|| variable("MEMTAIL_HOME")))
    }

    /// The data folder that is used when neither `--home` nor `$MEMTAIL_HOME` names one.
    pub fn default_data() -> Result<PathBuf> {
        Ok(Self::with_data(None)?.data)
    }

    fn with_data(data: Option<PathBuf>) -> Result<Self> {
        let user = env::home_dir().context("HOME is not set")?;
        let xdg =
            |name, default| variable(name).filter(|path| path.is_absolute()).unwrap_or_else(|| user.join(default));
        let settings = xdg("XDG_CONFIG_HOME", ".config").join("memtail/config.toml");
        let data = match data {
            Some(chosen) => chosen,
            None => {
                super::storage_path(&settings)?.unwrap_or_else(|| xdg("XDG_DATA_HOME", ".local/share").join("memtail"))
            }
        };
        let models =
            variable("MEMTAIL_MODEL_DIR").unwrap_or_else(|| xdg("XDG_CACHE_HOME", ".cache").join("memtail/models"));
        Ok(Self { data: resolve(&data)?, models: path::absolute(models)?, settings, user })
    }

    /// The log file of a daemon that systemd doesn't run.
    pub fn log(&self) -> PathBuf {
        self.data.join("daemon.log")
    }

    /// Depends only on the data folder, since clients start memtail with few of the user's environment variables.
    pub fn socket(&self) -> PathBuf {
        let beside_the_data = self.data.join("memtail.sock");
        if beside_the_data.as_os_str().len() <= MAX_SOCKET_PATH {
            return beside_the_data;
        }
        let user = rustix::process::geteuid().as_raw();
        format!("/tmp/memtail-{user}/{}.sock", Id::of([self.data.as_os_str().as_bytes()])).into()
    }
}

/// A path from the environment. An empty variable counts as unset.
pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The canonical form of a path, whose last components need not exist yet.
fn resolve(path: &Path) -> Result<PathBuf> {
    let path = path::absolute(path)?;
    let existing = path.ancestors().find_map(|above| Some((above, fs::canonicalize(above).ok()?)));
    let (above, real) = existing.context("the root folder can't be read")?;
    Ok(real.components().chain(path.strip_prefix(above)?.components()).collect())
}
