//! `sync`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};

use super::output::{self, counted, one_line, say};
use super::project::Which;
use super::scope::ScopeFlags;
use crate::base::id::Id;
use crate::domain::memory::{Author, Memory};
use crate::domain::project::{Project, Scope};
use crate::pipeline::sync::conflicts::{Conflict, ConflictKind};
use crate::pipeline::sync::{Exchanged, RoundOptions, Unshared};
use crate::service::daemon::client::Client;
use crate::service::{
    ApproveSharing, Keep, ListConflicts, ListRemotes, ListUnshared, RemoveRemote, SettleConflict, SyncRemote,
    WithholdMemories,
};
use crate::store::Remote;

#[derive(Args)]
pub struct SyncArgs {
    #[command(subcommand)]
    command: Option<SyncCommand>,
    /// Don't ask: share what waits, except what looks personal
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
    /// List the memories that wait for your approval before a team gets them
    Waiting {
        #[command(flatten)]
        scope: ScopeFlags,
        /// Those that you have withheld too
        #[arg(long)]
        all: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Let the team have these memories at the next sync
    Approve {
        /// Their ids, as `sync waiting` shows them
        #[arg(required = true)]
        ids: Vec<String>,
    },
    /// Keep these memories from the team, and stop asking about them
    Withhold {
        /// Their ids, as `sync waiting` shows them
        #[arg(required = true)]
        ids: Vec<String>,
    },
    /// Replace a remote's Git history, which still holds what was forgotten, with one commit
    Squash {
        /// The personal remote, instead of a project's
        #[arg(long)]
        personal: bool,
        #[command(flatten)]
        which: Which,
    },
    /// List what teammates have replaced, changed or forgotten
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
            None => sync_all(client, self.yes),
            Some(SyncCommand::Personal { url }) => set_up(client, url, None, self.yes),
            Some(SyncCommand::Team { url, which }) => {
                let project = which.project(client)?;
                set_up(&client.for_project(&project)?, url, Some(project), self.yes)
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
                let project = (!personal).then(|| which.project(client)).transpose()?;
                let removed = client.call_in(project.clone().as_ref(), RemoveRemote { project })?;
                say!("No longer syncing with {}. What it holds stays there.", removed.name())
            }
            Some(SyncCommand::Waiting { scope, all, json }) => {
                let unshared = here()?.call(ListUnshared { scope: scope.or_everywhere(client)?, all })?;
                match json {
                    true => output::json(&unshared),
                    false if unshared.is_empty() => say!("Nothing waits to be shared."),
                    false => show_unshared(&unshared).and_then(|()| say!("{HOW_TO_DECIDE}")),
                }
            }
            Some(SyncCommand::Approve { ids }) => approve(&here()?, &ids),
            Some(SyncCommand::Withhold { ids }) => {
                let withheld = here()?.call(WithholdMemories { ids })?;
                say!("Withheld. What a team has of these already stays there until you `memtail forget` it:")?;
                output::memories(&withheld)
            }
            Some(SyncCommand::Squash { personal: true, .. }) => squash(client, None, self.yes),
            Some(SyncCommand::Squash { which, .. }) => {
                let project = which.project(client)?;
                squash(&client.for_project(&project)?, Some(project), self.yes)
            }
            Some(SyncCommand::Conflicts { scope, json }) => {
                let conflicts = here()?.call(ListConflicts { scope: scope.or_everywhere(client)? })?;
                if json { output::json(&conflicts) } else { show_conflicts(&conflicts) }
            }
            Some(SyncCommand::Settle { id, keep }) => {
                let Conflict { earlier, later, .. } = here()?.call(SettleConflict { id, keep })?;
                output::memories([&earlier].into_iter().chain((later.id != earlier.id).then_some(&later)))
            }
        }
    }
}

const HOW_TO_DECIDE: &str = "Decide one by one with `memtail sync approve ID` or `memtail sync withhold ID`.";

fn set_up(client: &Client, url: String, project: Option<Project>, yes: bool) -> Result<()> {
    ensure!(!url.starts_with('-') && !url.is_empty(), "{url:?} is no remote's address");
    let url = Path::new(&url).canonicalize().map_or(url, |folder| folder.to_string_lossy().into_owned());
    let remote = Remote { url, project, approved: false };
    let preview = round(client, &remote, false)?;
    let (personal, plain): (Vec<_>, Vec<_>) = preview.waiting.iter().partition(|it| it.looks_personal);
    let going: Vec<&Memory> = preview.sent.iter().chain(plain.iter().map(|it| &it.memory)).collect();
    say!("{} will go to {}:", counted(going.len(), "memory", "memories"), remote.name())?;
    output::memories(going)?;
    if !personal.is_empty() {
        say!("These look personal, and stay here:")?;
        output::memories(personal.iter().map(|it| &it.memory))?;
    }
    match &remote.project {
        Some(project) => {
            say!("Later memories of {} wait until you approve them in `memtail sync`.", one_line(project.short_name()))?
        }
        None => say!("All later memories follow by themselves, personal ones too, so keep that repository private.")?,
    }
    if !output::confirm("Conversations never leave this machine. Share?", yes)? {
        return say!("Nothing was shared.");
    }
    sync(client, &Remote { approved: true, ..remote }, |_| Ok(plain.iter().map(|it| it.version).collect()))
}

/// One remote that can't be reached doesn't stop the others.
fn sync_all(client: &Client, yes: bool) -> Result<()> {
    let sync_store = |store: &Client| -> Result<Vec<Result<()>>> {
        let remotes = store.call(ListRemotes {})?;
        Ok(remotes.iter().map(|remote| sync(store, remote, |waiting| ask_about(waiting, yes))).collect())
    };
    // The main store comes first, since it may receive something for the others to forget.
    let mut outcomes = sync_store(client)?;
    for own in client.own_stores()? {
        outcomes.extend(sync_store(&own)?);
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

/// `choose` picks which of the waiting memories to share. It is called after the teammates' changes are received.
fn sync(client: &Client, remote: &Remote, choose: impl Fn(&[Unshared]) -> Result<Vec<Id>>) -> Result<()> {
    let mut exchanged = round(client, remote, false)?;
    let versions = choose(&exchanged.waiting)?;
    if !versions.is_empty() {
        client.call(ApproveSharing { versions })?;
        let first = std::mem::replace(&mut exchanged, round(client, remote, false)?);
        exchanged.sent.extend(first.sent);
        exchanged.received += first.received;
        exchanged.deleted |= first.deleted;
    }
    say!("{}: sent {}, received {}.", remote.name(), exchanged.sent.len(), exchanged.received)?;
    for (reason, &count) in &exchanged.reasons {
        say!("Refused {}: {reason}.", counted(count, "record", "records"))?;
    }
    if !exchanged.waiting.is_empty() {
        let count = counted(exchanged.waiting.len(), "memory waits", "memories wait");
        say!("{count} for your approval: see `memtail sync waiting`.")?;
    }
    if exchanged.deleted {
        let flag = if remote.project.is_some() { "" } else { " --personal" };
        say!("What was forgotten is off the remote, but its Git history still holds the text.")?;
        say!("`memtail sync squash{flag}` replaces that history.")?;
    }
    let conflicts = client.call(ListConflicts { scope: Scope::of(remote.project.clone(), None) })?;
    if !conflicts.is_empty() {
        say!("{} to confirm: see `memtail sync conflicts`.", counted(conflicts.len(), "conflict", "conflicts"))?;
    }
    Ok(())
}

fn round(client: &Client, remote: &Remote, squash: bool) -> Result<Exchanged> {
    client.call(SyncRemote { remote: remote.clone(), options: RoundOptions { variables: variables_for_git(), squash } })
}

/// Asks which memories to share. Neither `--yes` nor one answer for all covers those that look personal. With nobody to
/// ask, none is shared.
fn ask_about(waiting: &[Unshared], yes: bool) -> Result<Vec<Id>> {
    let plain: Vec<Id> = waiting.iter().filter(|it| !it.looks_personal).map(|it| it.version).collect();
    show_unshared(waiting)?;
    if plain.is_empty() || !(yes || output::has_input()) {
        return Ok(Vec::new());
    }
    let which = if plain.len() < waiting.len() { "the first " } else { "" };
    let question = format!("Share {which}{} with the team?", counted(plain.len(), "memory", "memories"));
    Ok(if output::confirm(&question, yes)? { plain } else { Vec::new() })
}

fn show_unshared(unshared: &[Unshared]) -> Result<()> {
    let mut groups: BTreeMap<(bool, bool, &str), Vec<&Memory>> = BTreeMap::new();
    for it in unshared {
        groups.entry((it.withheld, it.looks_personal && !it.withheld, &it.remote)).or_default().push(&it.memory);
    }
    groups.into_iter().try_for_each(|(group, memories)| {
        match group {
            (true, _, remote) => say!("Withheld from {remote}:"),
            (_, true, remote) => say!("These look personal, and go to {remote} only if you approve each:"),
            (_, _, remote) => say!("New for {remote}:"),
        }?;
        output::memories(memories)
    })
}

fn approve(client: &Client, ids: &[String]) -> Result<()> {
    let unshared = client.call(ListUnshared { all: true, ..ListUnshared::default() })?;
    let version = |id: &String| {
        let start = id.trim().to_ascii_lowercase();
        match unshared.iter().filter(|it| it.memory.id.to_string().starts_with(&start)).collect::<Vec<_>>()[..] {
            [one] if start.len() >= 4 => Ok(one.version),
            _ => bail!("{id:?} is not the id of one memory that waits; `memtail sync waiting --all` lists them"),
        }
    };
    let approved = client.call(ApproveSharing { versions: ids.iter().map(version).collect::<Result<_>>()? })?;
    say!("The team gets these at the next sync:")?;
    output::memories(&approved)
}

fn squash(client: &Client, project: Option<Project>, yes: bool) -> Result<()> {
    let remote = client.call(ListRemotes {})?.into_iter().find(|remote| remote.project == project);
    let remote = remote.context("there is no such remote; `memtail sync list` shows them")?;
    let question = format!("Replace the history of the `memtail` branch of {} with one commit?", remote.name());
    if !output::confirm(&question, yes)? {
        return say!("Nothing was changed.");
    }
    round(client, &remote, true)?;
    say!(
        "The branch now holds only what is shared today. The host keeps the old commits until it collects its garbage."
    )
}

fn show_conflicts(conflicts: &[Conflict]) -> Result<()> {
    for Conflict { kind, by, earlier, later, .. } in conflicts {
        let by = if *by == Author::User { "You".to_owned() } else { one_line(&by.to_string()) };
        match kind {
            ConflictKind::Replaced => say!("{by} replaced the earlier with the later:"),
            ConflictKind::Changed => say!("{by} changed your memory from the earlier to the later:"),
            ConflictKind::Forgotten => say!("{by} forgot your memory, which is off the remote and archived here:"),
        }?;
        output::memories([earlier, later])?;
        say!()?;
    }
    if conflicts.is_empty() {
        say!("No open conflicts.")
    } else {
        say!("Answer with `memtail sync settle ID --keep later|earlier|both`.")
    }
}

/// The daemon runs git, and should reach the remote as this shell would.
fn variables_for_git() -> BTreeMap<String, String> {
    let matters = |name: &str| {
        ["GIT_SSH", "GIT_SSL", "GIT_AUTHOR", "GIT_CONFIG", "GIT_ASKPASS", "GNUPG", "GPG_", "SSH_", "GH_", "PATH"]
            .iter()
            .any(|start| name.starts_with(start))
            || name.to_lowercase().ends_with("_proxy")
    };
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    variables.filter(|(name, _)| matters(name)).collect()
}
