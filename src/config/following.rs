//! Keeps a folder's settings applying to its repository after that has moved.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Config, Folder};
use crate::domain::project::Project;

/// The paths of `[sources] exclude`, as written and with their links resolved.
pub struct Excluded(Vec<PathBuf>);

impl Excluded {
    pub fn of(config: &Config) -> Self {
        let written = config.sources.exclude.iter().map(|folder| folder.0.clone());
        Self(written.flat_map(|path| [fs::canonicalize(&path).ok(), Some(path)]).flatten().collect())
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.0.iter().any(|excluded| path.starts_with(excluded))
    }
}

impl Config {
    /// The folders under `[projects]` and `[sources] exclude`.
    pub fn listed_folders(&self) -> impl Iterator<Item = &Path> {
        self.projects.keys().chain(&self.sources.exclude).map(|folder| &*folder.0)
    }

    /// A copy in which each project also has the settings of every folder that it is or was in.
    pub fn following<'a>(&self, folders: impl Iterator<Item = (&'a Path, &'a Project)>) -> Self {
        let (excluded, mut config) = (Excluded::of(self), self.clone());
        for (folder, project) in folders.filter(|(folder, project)| project.folder() != Some(folder)) {
            let (name, there) = (Folder(project.as_str().into()), Project::at(folder));
            if excluded.holds(folder) {
                config.sources.exclude.push(name.clone());
            }
            if self.project(&there).is_some() {
                let role = config.role_of(project).or_else(|| self.role_of(&there));
                let settings = config.projects.entry(name).or_default();
                (settings.role, settings.local_only) = (role, settings.local_only || self.is_local_only(Some(&there)));
            }
        }
        config
    }
}
