//! The optional settings file. `docs/settings.md` describes each key.

pub mod clients;
mod embedding;
mod following;
mod key;
mod model;
mod paths;
mod summary;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::SignedDuration;
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::embedding::{DEFAULT_MODEL, Embedding, ModelSource, Pooling};
pub use self::following::Excluded;
pub use self::key::KeySource;
pub use self::model::{HeadlessClient, HeadlessSettings, LanguageModel, ModelSettings, Protocol};
pub use self::paths::{Paths, variable};
pub use self::summary::{Mode, SummarySettings};
use crate::domain::memory::Policy;
use crate::domain::project::Project;
use crate::language::text;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub sources: SourceSettings,
    pub storage: Storage,
    pub summary: SummarySettings,
    pub embedding: Embedding,
    pub retrieval: Retrieval,
    pub hook: HookSettings,
    pub lifecycle: Lifecycle,
    pub privacy: Privacy,
    pub sync: Syncing,
    pub api: ApiSettings,
    projects: BTreeMap<Folder, ProjectSettings>,
}

/// A path from the settings file, where `~` stands for the home folder and relative paths start there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "PathBuf")]
pub struct Folder(pub PathBuf);

impl From<PathBuf> for Folder {
    fn from(path: PathBuf) -> Self {
        Self(std::env::home_dir().unwrap_or_default().join(path.strip_prefix("~").unwrap_or(&path)))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceSettings {
    /// Whether to look for the clients' own history folders.
    pub discover: bool,
    pub watch: Vec<Folder>,
    /// Transcripts below these paths, and conversations held below them, are not read.
    pub exclude: Vec<Folder>,
}

impl Default for SourceSettings {
    fn default() -> Self {
        Self { discover: true, watch: Vec::new(), exclude: Vec::new() }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storage {
    pub path: Option<Folder>,
    /// The time between automatic backups. 0 turns them off.
    pub backup_minutes: u32,
    pub backups_kept: NonZeroUsize,
    pub retention_days: Option<NonZeroU32>,
}

impl Default for Storage {
    fn default() -> Self {
        Self {
            path: None,
            backup_minutes: 60,
            backups_kept: NonZeroUsize::new(24).expect("it is not zero"),
            retention_days: None,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retrieval {
    /// The most memories that a prompt after the first is told.
    pub top_k: usize,
    /// The least score at which a memory counts as relevant to a prompt.
    pub relevance_threshold: f32,
    pub keyword_weight: f32,
    pub vector_weight: f32,
    pub token_budget: usize,
    pub history_budget: usize,
}

impl Default for Retrieval {
    fn default() -> Self {
        Self {
            top_k: 3,
            relevance_threshold: 0.2,
            keyword_weight: 0.3,
            vector_weight: 0.7,
            token_budget: 1200,
            history_budget: 800,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HookSettings {
    /// Whether the user is shown a line on what was told and kept.
    pub notice: bool,
}

impl Default for HookSettings {
    fn default() -> Self {
        Self { notice: true }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lifecycle {
    pub fade_days: u32,
    pub archive_days: u32,
}

impl Default for Lifecycle {
    fn default() -> Self {
        Self { fade_days: 30, archive_days: 90 }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Privacy {
    pub patterns: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Syncing {
    /// With 0, only `memtail sync` syncs.
    pub interval_minutes: u32,
}

impl Default for Syncing {
    fn default() -> Self {
        Self { interval_minutes: 15 }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApiSettings {
    /// Without one, the daemon opens no port.
    pub port: Option<u16>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectSettings {
    pub role: Option<String>,
    /// Its text is never sent to a model's endpoint.
    pub local_only: bool,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let mut config: Self = read(path)?;
        config.check().with_context(|| path.display().to_string())?;
        let resolved =
            |(folder, settings): (Folder, _)| (Folder(Project::of_folder(&folder.0).as_str().into()), settings);
        config.projects = config.projects.into_iter().map(resolved).collect();
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        let Retrieval { keyword_weight, vector_weight, .. } = self.retrieval;
        ensure!(
            keyword_weight >= 0.0 && vector_weight >= 0.0 && keyword_weight + vector_weight > 0.0,
            "keyword_weight and vector_weight can't be negative, or both zero"
        );
        self.summary.check()?;
        self.embedding.source().map(drop)
    }

    /// The settings of the nearest listed folder that holds the project.
    pub fn project(&self, project: &Project) -> Option<&ProjectSettings> {
        let folder = Path::new(project.as_str());
        self.projects.iter().rev().find(|(listed, _)| folder.starts_with(&listed.0)).map(|(_, settings)| settings)
    }

    pub fn role_of(&self, project: &Project) -> Option<String> {
        self.project(project)?.role.clone()
    }

    /// True below any folder marked `local_only`, whatever a nearer folder says. With no project, true if any is
    /// marked.
    pub fn is_local_only(&self, project: Option<&Project>) -> bool {
        let holds = |listed: &Folder| project.is_none_or(|project| Path::new(project.as_str()).starts_with(&listed.0));
        self.projects.iter().any(|(listed, settings)| settings.local_only && holds(listed))
    }

    pub fn policy(&self) -> Policy {
        Policy {
            min_score_sum: self.summary.min_score_sum,
            min_importance: self.summary.min_importance,
            archive_progress_after: days(self.lifecycle.archive_days),
        }
    }
}

pub fn days(count: u32) -> SignedDuration {
    SignedDuration::from_hours(24 * i64::from(count))
}

/// Reads `[storage]` alone, so that a mistake elsewhere in the file doesn't hide a running daemon.
fn storage_path(settings: &Path) -> Result<Option<PathBuf>> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct OnlyStorage {
        storage: Storage,
    }
    Ok(read::<OnlyStorage>(settings)?.storage.path.map(|folder| folder.0))
}

fn read<Settings: DeserializeOwned + Default>(path: &Path) -> Result<Settings> {
    let text = match text::read_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Settings::default()),
        other => other.with_context(|| format!("can't read {}", path.display()))?,
    };
    toml::from_str(&text).map_err(|error| {
        let line = toml_error_line(&text, &error);
        anyhow!("{}, line {line}: {}", path.display(), with_suggestion(error.message()))
    })
}

/// The number of the line that an error is on, from 1.
pub fn toml_error_line(text: &str, error: &toml::de::Error) -> usize {
    error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1)
}

/// Turns serde's "unknown field `a`, expected one of `b`, `c`" into the nearest key, if one is near.
fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(wrong) = quoted.next().filter(|_| message.starts_with("unknown field")) else {
        return message.to_owned();
    };
    let likeness = |known: &&str| strsim::jaro_winkler(&wrong.to_lowercase(), known);
    match quoted.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|known| likeness(known) > 0.7) {
        Some(known) => format!("unknown key `{wrong}`; did you mean `{known}`?"),
        None => message.replacen("field", "key", 1),
    }
}
