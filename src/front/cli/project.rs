//! `project`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use super::output::{self, counted, one_line, say};
use super::{forget, progress};
use crate::config::Paths;
use crate::domain::project::Project;
use crate::pipeline::forget::request::check_purge;
use crate::service::daemon::client::Client;
use crate::service::daemon::control;
use crate::service::{Forget, Forgetting, ListProjects, MoveProject, SetBoundary, SetProjectEnded};
use crate::store::Store;

#[derive(Subcommand)]
pub enum ProjectCommand {
    /// List the projects that memtail knows
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Archive a project's memories
    End(Which),
    /// Undo `project end`
    Resume(Which),
    /// Stop reading a project's conversations, and offer to erase what is stored of it
    Exclude {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        purging: Purging,
    },
    /// Give a project a store of its own, and offer to erase what the main one holds of it
    Separate {
        #[command(flatten)]
        which: Which,
        /// The new store's data folder
        #[arg(long, value_name = "DIR")]
        store: PathBuf,
        #[command(flatten)]
        purging: Purging,
    },
    /// Undo `project exclude` or `project separate`
    Include {
        #[command(flatten)]
        which: Which,
        /// Go on although the project's own store is gone for good
        #[arg(long)]
        without_store: bool,
    },
    /// Give all that is stored of a project to another, as after renaming a folder that is not in Git
    Move {
        /// The project's old folder, or its name as `list` shows it
        old: String,
        /// The folder that it is in now, or the project that it is to join
        new: String,
    },
}

#[derive(Args)]
pub struct Which {
    /// The project's folder, or its name as `list` shows it [default: the current folder]
    #[arg(value_name = "DIR")]
    folder: Option<String>,
    /// The same, as other commands take it
    #[arg(long, value_name = "DIR", conflicts_with = "folder")]
    project: Option<String>,
}

#[derive(Args)]
pub struct Purging {
    /// Erase what is stored without asking
    #[arg(long)]
    purge: bool,
    /// The same
    #[arg(long, short)]
    yes: bool,
    /// Keep what is stored without asking
    #[arg(long, conflicts_with_all = ["purge", "yes"])]
    keep: bool,
}

impl Which {
    pub fn project(&self, client: &Client) -> Result<Project> {
        client.project_named(self.name())
    }

    fn name(&self) -> &str {
        self.folder.as_deref().or(self.project.as_deref()).unwrap_or(".")
    }
}

impl ProjectCommand {
    pub fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List { json } => list(client, json),
            Self::End(which) => set_ended(client, which.project(client)?, true),
            Self::Resume(which) => set_ended(client, which.project(client)?, false),
            Self::Exclude { which, purging } => {
                let project = client.project_or_path(which.name())?;
                purging.check(&which, &project)?;
                client.call(SetBoundary::Exclude { project: project.clone() })?;
                client.own_stores()?;
                say!("{} is no longer read.", one_line(project.as_str()))?;
                purging.offer(project, |request| client.forget(request, progress::call))
            }
            Self::Separate { which, store, purging } => {
                let project = client.project_or_path(which.name())?;
                purging.check(&which, &project)?;
                separate(client, project.clone(), &store)?;
                purging.offer(project, |request| progress::call(client, request.clone()))
            }
            Self::Include { which, without_store } => {
                include(client, client.project_or_path(which.name())?, without_store)
            }
            Self::Move { old, new } => move_project(client, &old, &new),
        }
    }
}

impl Purging {
    fn is_unasked(&self) -> bool {
        self.purge || self.yes
    }

    /// A purge without confirmation must name the whole project, and not a part of it.
    fn check(&self, which: &Which, project: &Project) -> Result<()> {
        if self.is_unasked() { check_purge(which.name(), project) } else { Ok(()) }
    }

    fn offer(&self, project: Project, forget: impl Fn(&Forget) -> Result<Forgetting>) -> Result<()> {
        let purge = Forget { purge: Some(project), ..Forget::default() };
        let stored = forget(&purge)?;
        if stored.is_empty() && !self.is_unasked() {
            stored.check_complete()
        } else if self.keep || !(self.is_unasked() || output::has_input()) {
            say!("What was stored of it stays. Run this again with --purge to erase that.")
        } else {
            forget::erase(&purge, &stored, self.is_unasked(), forget)
        }
    }
}

fn separate(client: &Client, project: Project, store: &Path) -> Result<()> {
    let own = Client::new(Paths::find(Some(store))?);
    let (data, main) = (own.paths().data.clone(), &client.paths().data);
    let is_free =
        data.read_dir().map_or(true, |mut files| files.next().is_none()) || Store::new(&data).has_boundaries();
    ensure!(
        is_free && !data.starts_with(main),
        "a project's own store needs an empty folder outside {}",
        main.display()
    );
    let take_in =
        |from: &PathBuf| progress::call(&own, SetBoundary::TakeIn { project: project.clone(), from: from.clone() });
    let present_store = client.for_project(&project)?.paths().data.clone();
    own.call(SetBoundary::Dedicate { boundaries: Store::new(main).boundaries()?.for_own_store(&project, main) })?;
    // Before the new store reads a transcript, it has to know what was forgotten.
    if present_store != data {
        take_in(&present_store)?;
    }
    client.call(SetBoundary::Separate { project: project.clone(), store: data.clone() })?;
    // The main store may have stored more meanwhile.
    take_in(main)?;
    control::reload(client.paths())?;
    say!(
        "{} now has its own store in {}, with its conversations and memories.",
        one_line(project.as_str()),
        data.display()
    )
}

fn include(client: &Client, project: Project, without_store: bool) -> Result<()> {
    let own_store = Store::new(&client.paths().data).boundaries()?.separate.get(&project).cloned();
    let boundaries = client.call(SetBoundary::Include { project: project.clone(), without_store })?;
    client.own_stores()?;
    control::reload(client.paths())?;
    ensure!(
        boundaries.admit(&project),
        "a folder above it is excluded or separate; `memtail project list` shows which"
    );
    if let Some(folder) = own_store.filter(|_| !without_store) {
        say!("Its own store is in the main one now. {} is no longer used, and you can delete it.", folder.display())?;
    }
    say!("{} is read again, earlier conversations too, apart from what was erased.", one_line(project.as_str()))
}

fn move_project(client: &Client, old: &str, new: &str) -> Result<()> {
    let (from, mut to) = (client.project_named(old)?, client.project_named(new)?);
    // Another checkout of the same repository: the project is to be named after that one.
    if from == to && Path::new(new).is_dir() {
        to = Project::of_folder(Path::new(new));
    }
    if from == to {
        return say!("That is {} already.", one_line(to.as_str()));
    }
    // A move within a project's own store is made in that store.
    let before = Store::new(&client.paths().data).boundaries()?;
    let within = (before.own_store(&from) == before.own_store(&to)).then(|| to.clone());
    let moved = client.call_in(within.as_ref(), MoveProject { from, to })?;
    client.own_stores()?;
    for (from, to) in &moved {
        say!("Moved {} to {}.", one_line(from.as_str()), one_line(to.as_str()))?;
        before.separate.get(from).map_or(Ok(()), |store| take_in_rest(client, to, store))?;
    }
    Ok(())
}

/// Copies to a project's own store the turns that the main store captured in the new folder before the move.
fn take_in_rest(client: &Client, project: &Project, store: &Path) -> Result<()> {
    if !Store::new(store).has_boundaries() {
        return say!("Its store in {} is closed, and follows once it is open.", store.display());
    }
    let take_in = SetBoundary::TakeIn { project: project.clone(), from: client.paths().data.clone() };
    progress::call(&client.for_project(project)?, take_in)?;
    if client.call(Forget { purge: Some(project.clone()), ..Forget::default() })?.is_empty() {
        return Ok(());
    }
    let (name, store) = (one_line(project.as_str()), store.display());
    say!("The main store has some of it too. `memtail project separate {name} --store {store} --purge` erases that.")
}

fn list(client: &Client, json: bool) -> Result<()> {
    let projects = client.call(ListProjects {})?;
    if json {
        return output::json(&projects);
    }
    let rows = projects.iter().map(|summary| {
        let mut notes = vec![counted(summary.memories, "memory", "memories")];
        notes.extend(summary.ended.then(|| "ended".to_owned()));
        notes.extend(summary.excluded.then(|| "excluded".to_owned()));
        notes.extend(summary.store.iter().map(|store| format!("own store in {}", store.display())));
        notes.extend(summary.other_checkouts.iter().map(|folder| format!("also in {}", folder.display())));
        vec![one_line(summary.project.as_str()), one_line(&notes.join(", "))]
    });
    output::table(&rows.collect::<Vec<_>>())
}

fn set_ended(client: &Client, project: Project, ended: bool) -> Result<()> {
    let (name, client) = (one_line(project.as_str()), client.for_project(&project)?);
    let memories = counted(client.call(SetProjectEnded { project, ended })?, "memory", "memories");
    if ended {
        say!("Archived {memories} of {name}. `memtail project resume` undoes this.")
    } else {
        say!("Brought back {memories} of {name}.")
    }
}
