//! Finding the project that a person or a program has named.

use std::path::{self, Path};

use anyhow::{Context, Result, bail};

use super::client::Client;
use crate::base::error::ErrorKind::NotFound;
use crate::config::Paths;
use crate::domain::project::{Project, place};
use crate::service::{ListProjects, Locate};
use crate::store::Store;

impl Client {
    /// The project of a folder, which need not exist, or the one with a `chat:` or `repo:` name.
    pub fn locate(&self, folder: &str) -> Result<Project> {
        Ok(self.call(Locate { folder: absolute(folder)?, ..Locate::default() })?.project)
    }

    /// What a person typed: a folder, or a project's name as `list` or `project list` prints it.
    pub fn project_named(&self, name: &str) -> Result<Project> {
        self.find_project(name)?.ok_or_else(|| {
            NotFound.error(format!("there is no folder or project {name:?}; `memtail project list` shows the projects"))
        })
    }

    /// As [`Client::project_named`], but accepts any path, so that a project can be excluded before it is ever read.
    pub fn project_or_path(&self, name: &str) -> Result<Project> {
        if name.contains('/') { self.locate(name) } else { self.project_named(name) }
    }

    fn find_project(&self, name: &str) -> Result<Option<Project>> {
        if Path::new(name).is_dir() || Project::without_folder(name).source().is_some_and(|source| source != name) {
            return self.locate(name).map(Some);
        }
        let (located, mut known) = (self.locate(name)?, self.projects()?);
        // A name that isn't a path would be taken for a subfolder of the current project.
        let is_path = name.contains(['/', '\\']) || Project::is_folderless_name(name);
        if is_path {
            return Ok(known.iter().any(|project| located.holds(project)).then_some(located));
        }
        let is_exact = known.iter().any(|project| project.short_name() == name);
        known.retain(|it| {
            if is_exact { it.short_name() == name } else { it.short_name().to_lowercase() == name.to_lowercase() }
        });
        if known.len() > 1 {
            let paths: Vec<&str> = known.iter().map(Project::as_str).collect();
            bail!("several projects are called {name:?}; give one of {}", paths.join(", "));
        }
        Ok(known.pop())
    }

    /// All projects, including those with their own store.
    fn projects(&self) -> Result<Vec<Project>> {
        let own = Store::new(&self.paths().data).own_stores()?.into_iter();
        let mut summaries = self.call(ListProjects {})?;
        for (data, _) in own {
            summaries.extend(Self::new(Paths { data, ..self.paths().clone() }).call(ListProjects {})?);
        }
        let mut projects: Vec<Project> = summaries.into_iter().map(|summary| summary.project).collect();
        projects.sort();
        projects.dedup();
        Ok(projects)
    }
}

/// The name in a form that another process can use, whose working folder is not ours.
pub fn absolute(name: &str) -> Result<String> {
    if Project::is_folderless_name(name) || place::folder_named(name).is_some() {
        return Ok(name.to_owned());
    }
    Ok(path::absolute(name).with_context(|| format!("{name:?} names no folder"))?.to_string_lossy().into_owned())
}
