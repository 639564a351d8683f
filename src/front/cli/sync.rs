//! `sync`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use super::output::{
    counted, one_line, say, {self},
};
use super::project::Which;
use super::scope::ScopeFlags;
use crate::domain::project::{Project, Scope};
use crate::service::daemon::client::Client;
use crate::service::{
    Keep, ListConflicts, ListRemotes, RemoveRemote, SettleConflict, {self},
};
use crate::store::Remote;

#[derive(Args)]
pub struct SyncArgs {
    #[command(subcommand)]
    command: Option<SyncCommand>,
    /// Don't ask before the first push
    #[arg(long, short, global = true)]
    yes: bool,
}

#[derive(Subcommand)]
enum SyncCommand {
    /// Carry all of your memories between your machines through this remote
    Personal {
        /// Any address that git can push to
        url: String,
    },
    /// Share one project's memories with its team through this remote
    Team {
        /// Any address that git can push to
        url: String,
        #[command(flatten)]
        which: Which,
    },
    /// List the remotes
    List,
    /// Stop syncing with a remote; what has arrived stays
    Remove {
        /// The personal remote, instead of a project's
        #[arg(long)]
        personal: bool,
        #[command(flatten)]
        which: Which,
    },
    /// List the pairs in which one person's memory has replaced another's
    Conflicts {
        #[command(flatten)]
        scope: ScopeFlags,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Answer a conflict
    Settle {
        /// The id of either memory
        id: String,
        /// Which is true: later, earlier or both
        #[arg(long)]
        keep: Keep,
    },
}

impl SyncArgs {
    pub fn run(self, client: &Client, here: impl Fn() -> Result<Client>) -> Result<()> {
        match self.command {
            None => sync_all(client),
            Some(SyncCommand::Personal { url }) => set_up(client, url, None, self.yes),
            Some(SyncCommand::Team { url, which }) => {
                set_up(&client.for_project(&which.project())?, url, Some(which.project()), self.yes)
            }
            Some(SyncCommand::List) => {
                let row = |remote: &Remote| {
                    vec![remote.name(), one_line(remote.project.as_ref().map_or("personal", Project::as_str))]
                };
                let mut rows = Vec::new();
                for store in [client].into_iter().chain(&client.own_stores()?) {
                    rows.extend(store.call(ListRemotes {})?.iter().map(row));
                }
                output::table(&rows)
            }
            Some(SyncCommand::Remove { personal, which }) => {
                let project = (!personal).then(|| which.project());
                let removed = client.call_in(project.clone().as_ref(), RemoveRemote { project })?;
                say!("No longer syncing with {}. What it holds stays there.", removed.name())
            }
            Some(SyncCommand::Conflicts { scope, json }) => {
                let conflicts = here()?.call(ListConflicts { scope: scope.or_everywhere() })?;
                if json {
                    return output::json(&conflicts);
                }
                conflicts
                    .iter()
                    .try_for_each(|pair| output::memories([&pair.earlier, &pair.later]).and_then(|()| say!()))?;
                say!(
                    "{}",
                    if conflicts.is_empty() {
                        "No open conflicts."
                    } else {
                        "Answer with `memtail sync settle ID --keep later|earlier|both`."
                    }
                )
            }
            Some(SyncCommand::Settle { id, keep }) => {
                let pair = here()?.call(SettleConflict { id, keep })?;
                output::memories([&pair.earlier, &pair.later])
            }
        }
    }
}

fn set_up(client: &Client, url: String, project: Option<Project>, yes: bool) -> Result<()> {
    ensure!(!url.starts_with('-') && !url.is_empty(), "{url:?} is no remote's address");
    let url = Path::new(&url).canonicalize().map_or(url, |folder| folder.to_string_lossy().into_owned());
    let remote = Remote { url, project, approved: false };
    let preview = client.call(service::SyncRemote { remote: remote.clone(), variables: variables_for_git() })?;
    say!("{} will go to {}:", counted(preview.sent.len(), "memory", "memories"), remote.name())?;
    output::memories(&preview.sent)?;
    match &remote.project {
        Some(project) => say!(
            "Later facts, decisions, rules, progress and todos of {} follow by themselves.",
            one_line(project.short_name())
        )?,
        None => say!("All later memories follow by themselves, personal ones too, so keep that repository private.")?,
    }
    if !output::confirm("Conversations never leave this machine. Share?", yes)? {
        return say!("Nothing was shared.");
    }
    sync(client, Remote { approved: true, ..remote })
}

/// One remote that can't be reached doesn't stop the others.
fn sync_all(client: &Client) -> Result<()> {
    let mut outcomes = Vec::new();
    for store in client.own_stores()?.iter().chain([client]) {
        outcomes.extend(store.call(ListRemotes {})?.into_iter().map(|remote| sync(store, remote)));
    }
    ensure!(
        !outcomes.is_empty(),
        "there is no remote yet; add one with `memtail sync personal URL` or `memtail sync team URL`"
    );
    let failures: Vec<String> =
        outcomes.into_iter().filter_map(|outcome| Some(format!("{:#}", outcome.err()?))).collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn sync(client: &Client, remote: Remote) -> Result<()> {
    let (name, project) = (remote.name(), remote.project.clone());
    let exchanged = client.call(service::SyncRemote { remote, variables: variables_for_git() })?;
    say!("{name}: sent {}, received {}.", exchanged.sent.len(), exchanged.received)?;
    if exchanged.refused > 0 {
        say!(
            "Refused {}: malformed, holding a secret, or from another project.",
            counted(exchanged.refused, "record", "records")
        )?;
    }
    if exchanged.deleted {
        say!(
            "What was forgotten is off the remote, but its Git history still holds the text. To purge that, delete its"
        )?;
        say!("`memtail` branch, sync again, and have the host collect its garbage.")?;
    }
    let conflicts = client.call(ListConflicts { scope: Scope::of(project, None) })?;
    if !conflicts.is_empty() {
        say!("{} to confirm: see `memtail sync conflicts`.", counted(conflicts.len(), "conflict", "conflicts"))?;
    }
    Ok(())
}

/// The daemon runs git, and should reach the remote as this shell would.
fn variables_for_git() -> BTreeMap<String, String> {
    let matters = |name: &str| {
        ["GIT_SSH", "GIT_SSL", "GIT_AUTHOR", "GIT_CONFIG", "GIT_ASKPASS", "SSH_", "GH_", "PATH"]
            .iter()
            .any(|start| name.starts_with(start))
            || name.to_lowercase().ends_with("_proxy")
    };
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    variables.filter(|(name, _)| matters(name)).collect()
}
