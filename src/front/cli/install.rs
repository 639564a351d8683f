//! `install` and `uninstall`.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use console::style;

use super::output::{self, counted, harmless, say, shown_path};
use super::welcome;
use crate::domain::project::Project;
use crate::front::install::{ASSISTANTS, Aim, Assistant, InstallPlan, Installer};
use crate::pipeline::formats;
use crate::service::daemon::client::Client;
use crate::service::daemon::{control, manager};
use crate::service::{GetStatus, ListHistories, SetBoundary};

#[derive(Args)]
pub struct InstallArgs {
    #[command(flatten)]
    choice: AssistantChoice,
    /// Never read this project's conversations
    #[arg(long, value_name = "DIR")]
    exclude: Vec<String>,
}

#[derive(Args)]
pub struct AssistantChoice {
    /// Only these assistants: claude-code, codex, gemini, qwen, copilot, vscode, cursor, opencode, kilo, pi, kimi,
    /// codebuddy, cline
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = Assistant::named)]
    only: Vec<&'static Assistant>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Don't ask
    #[arg(long, short)]
    yes: bool,
}

/// The assistants that have something to change, and how many can't be changed.
struct Shown {
    changing: Vec<&'static Assistant>,
    refused: usize,
}

impl InstallArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let (paths, &AssistantChoice { dry_run, yes, .. }) = (client.paths(), &self.choice);
        let installer = Installer::new(paths, Aim::Install)?;
        installer.ensure_lasting()?;
        let (service, manager) = (installer.plan_service()?, manager::available());
        let (is_running, how) =
            (control::is_running(paths)?, manager.map_or("no service manager here", |it| it.name()));
        let is_outdated =
            is_running && client.call(GetStatus {}).map_or(true, |it| it.version != env!("CARGO_PKG_VERSION"));
        say!("{} ({how}), with its data in {}", style("Daemon").bold(), shown_path(&paths.data, &paths.user))?;
        show(&service, &paths.user)?;
        let is_disabled = manager::in_charge(paths).is_some_and(|manager| !manager.is_enabled());
        let starts = !is_running || is_outdated || is_disabled || !service.drafts.is_empty();
        say!(
            "  {}",
            if !starts {
                "running already"
            } else if is_running {
                "restart it"
            } else {
                "start it"
            }
        )?;

        let assistants = self.choice.assistants(|assistant| assistant.is_found(&paths.user));
        if assistants.is_empty() {
            say!("No assistant was found. Run this again once you have one; `memtail install --help` lists them.")?;
        }
        let Shown { changing, refused } = show_all(&installer, &assistants, &paths.user, "add")?;
        let mut left_out: Vec<Project> =
            self.exclude.iter().map(|name| client.project_or_path(name)).collect::<Result<_>>()?;
        let has_new_folders = formats::has_unlisted_folders(paths);
        if changing.is_empty() && !starts && left_out.is_empty() && !has_new_folders {
            say!("Nothing to change.")?;
            return all_done(refused);
        }

        let histories = if is_outdated { Vec::new() } else { client.call(ListHistories {})? };
        loop {
            show_histories(&histories, &left_out, &paths.user)?;
            if dry_run {
                say!("Nothing was changed, as this is a dry run.")?;
                return all_done(refused);
            }
            let or_numbers = if histories.is_empty() { "" } else { ", or the numbers of projects to leave out" };
            let answer = if yes { "y".into() } else { output::ask(&format!("Go ahead? [y/N{or_numbers}]"))? };
            if output::is_yes(&answer) {
                break;
            } else if !answer.contains(|letter: char| letter.is_ascii_digit()) {
                return say!("Nothing was changed.");
            }
            match picked(&answer, histories.len()) {
                Some(places) => left_out.extend(places.into_iter().map(|place| histories[place].0.clone())),
                None if io::stdin().is_terminal() => {
                    say!("Give numbers from 1 to {}, such as 2 5-7.", histories.len())?
                }
                None => {
                    anyhow::bail!("{answer:?} names no projects from 1 to {}; nothing was changed", histories.len())
                }
            }
        }

        if is_outdated {
            control::stop(paths)?;
        }
        // Exclude the projects before the daemon starts, so that it never reads them.
        left_out
            .iter()
            .try_for_each(|project| client.call(SetBoundary::Exclude { project: project.clone() }).map(drop))?;
        let had_read = !left_out.is_empty() && client.call(GetStatus {})?.turns > 0;
        formats::list_folders(paths)?;
        installer.apply_service()?;
        let failed = changing.iter().filter(|assistant| !went_well(installer.apply(assistant))).count();

        say!("\nmemtail is running. Conversations that you start from now on have it.")?;
        welcome::show(client, !assistants.is_empty())?;
        let reboot = "Nothing restarts the daemon after a reboot: put `memtail start` in your login profile.";
        let earlier =
            "What was read of a left-out project before stays, until `memtail project exclude DIR` erases it.";
        let advice = changing.iter().filter_map(|assistant| assistant.advice);
        let mut advice = advice.chain(manager.is_none().then_some(reboot)).chain(had_read.then_some(earlier));
        advice.try_for_each(welcome::say_step)?;
        all_done(refused + failed)
    }
}

pub fn uninstall(choice: AssistantChoice, client: &Client) -> Result<()> {
    let paths = client.paths();
    let mut installer = Installer::new(paths, Aim::Uninstall)?;
    installer.is_for_all = choice.only.is_empty();
    let service = installer.plan_service()?;
    let stops = choice.only.is_empty() && (control::is_running(paths)? || !service.drafts.is_empty());
    if stops {
        say!("{}\n  stop it", style("Daemon").bold())?;
        show(&service, &paths.user)?;
    }
    let assistants = choice.assistants(|assistant| {
        installer.is_served_by_plugin(assistant) || !installer.plan(assistant).is_ok_and(|plan| plan.drafts.is_empty())
    });
    let Shown { changing, refused } = show_all(&installer, &assistants, &paths.user, "remove")?;
    if changing.is_empty() && !stops {
        say!("Nothing to remove.")?;
    } else if choice.dry_run || !output::confirm("Go ahead?", choice.yes)? {
        say!("Nothing was changed.")?;
    } else {
        let failed = changing.iter().filter(|assistant| !went_well(installer.apply(assistant))).count();
        if stops {
            installer.apply_service()?;
        }
        say!("Removed. Your memories are still in {}.", shown_path(&paths.data, &paths.user))?;
        return all_done(refused + failed);
    }
    all_done(refused)
}

impl AssistantChoice {
    fn assistants(&self, is_concerned: impl Fn(&Assistant) -> bool) -> Vec<&'static Assistant> {
        let is_named = |assistant: &Assistant| self.only.iter().any(|named| named.name == assistant.name);
        ASSISTANTS.iter().filter(|it| if self.only.is_empty() { is_concerned(it) } else { is_named(it) }).collect()
    }
}

fn show_all(installer: &Installer, assistants: &[&'static Assistant], home: &Path, verb: &str) -> Result<Shown> {
    let mut shown = Shown { changing: Vec::new(), refused: 0 };
    for &assistant in assistants {
        say!("{}", style(assistant.title).bold())?;
        let has_plugin = installer.is_served_by_plugin(assistant);
        if has_plugin && verb == "add" {
            say!("  memtail's plugin brings the hooks, the server and the commands, so its settings need none")?;
        } else if has_plugin {
            say!(
                "  memtail's plugin stays, and starts the daemon again; `claude plugin uninstall memtail` removes it"
            )?;
        }
        match installer.plan(assistant) {
            Ok(plan) if plan.drafts.is_empty() => show(&plan, home).and_then(|()| say!("  nothing to {verb}"))?,
            Ok(plan) => {
                show(&plan, home)?;
                assistant
                    .caution
                    .filter(|_| verb == "add" && !has_plugin)
                    .into_iter()
                    .try_for_each(|caution| say!("  {caution}"))?;
                shown.changing.push(assistant);
            }
            Err(error) => {
                say!("  left as it is")?;
                shown.refused += usize::from(!went_well(Err(error)));
            }
        }
    }
    Ok(shown)
}

fn show(plan: &InstallPlan, home: &Path) -> Result<()> {
    let changed = plan.drafts.iter().map(|draft| {
        let action = if draft.is_to_delete {
            "delete"
        } else if draft.existed {
            "edit"
        } else {
            "create"
        };
        vec![format!("  {action}"), shown_path(&draft.path, home), format!("({})", draft.parts.join(", "))]
    });
    let kept = plan
        .kept
        .iter()
        .map(|path| vec!["  keep".into(), shown_path(path, home), "(your own, in place of ours)".into()]);
    output::table(&changed.chain(kept).collect::<Vec<_>>())
}

fn show_histories(histories: &[(Project, u32)], left_out: &[Project], home: &Path) -> Result<()> {
    if histories.is_empty() {
        return say!("There are no earlier conversations to read.");
    }
    say!("{}", style("It reads the conversations of these projects, and of any that you start later").bold())?;
    let rows = histories.iter().zip(1..).map(|((project, files), number)| {
        let is_left_out = left_out.iter().any(|other| other.holds(project));
        let amount = if is_left_out { "left out".to_owned() } else { counted(files, "file", "files") };
        vec![format!("{number:>3}"), shown_path(Path::new(project.as_str()), home), amount]
    });
    output::table(&rows.collect::<Vec<_>>())
}

/// The indices that an answer such as "2, 5-7" names in a list.
fn picked(answer: &str, count: usize) -> Option<Vec<usize>> {
    let mut places = Vec::new();
    for part in answer.split([',', '，', '、', ' ']).filter(|part| !part.is_empty()) {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        places.extend((1 <= first && first <= last && last <= count).then(|| first - 1..last)?);
    }
    Some(places)
}

/// Prints an error and returns false, so that one assistant's failure doesn't keep the others from being set up.
fn went_well(outcome: Result<()>) -> bool {
    outcome.inspect_err(|error| eprintln!("memtail: {}", harmless(&format!("{error:#}")))).is_ok()
}

fn all_done(left: usize) -> Result<()> {
    ensure!(
        left == 0,
        "{} left unchanged; put that right, and run this again",
        counted(left, "assistant was", "assistants were")
    );
    Ok(())
}
