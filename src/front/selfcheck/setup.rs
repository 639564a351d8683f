//! The checks of what surrounds memtail: the system's limits, the service and the assistants.

use std::fs;

use anyhow::Result;
use notify::{RecursiveMode, Watcher};
use walkdir::WalkDir;

use super::{CheckOutcome, CheckResult, INSTALL, RESTART};
use crate::config::{Config, Paths};
use crate::front::install::{ASSISTANTS, Aim, Assistant, Installer};
use crate::pipeline::formats::client_folders;
use crate::service::daemon::manager;

const WATCH_LIMIT: &str = "/proc/sys/fs/inotify/max_user_watches";

pub(super) fn watch_limits(paths: &Paths) -> Result<CheckOutcome> {
    let sources = Config::load(&paths.settings).unwrap_or_default().sources;
    let discovered = client_folders(paths).into_iter().filter(|_| sources.discover).map(|(_, folder)| folder);
    let roots = discovered.chain(sources.watch.iter().map(|folder| folder.0.clone()));
    let folders = roots.flat_map(WalkDir::new).flatten().filter(|entry| entry.file_type().is_dir()).count();
    let limit = fs::read_to_string(WATCH_LIMIT).ok().and_then(|limit| limit.trim().parse::<usize>().ok());

    // Editors share the limit, so only trying shows whether any of it is left.
    let scratch = tempfile::tempdir()?;
    let is_used_up = notify::recommended_watcher(|_| ())?.watch(scratch.path(), RecursiveMode::NonRecursive).is_err();
    Ok(match limit {
        Some(limit) if is_used_up || folders > limit => CheckOutcome::Failed(
            format!("the limit of {limit} watches leaves too few for {folders} folders, so new turns are read late"),
            format!(
                "run `sudo sysctl fs.inotify.max_user_watches={}`, and add that to /etc/sysctl.conf",
                2 * limit.max(folders)
            ),
        ),
        Some(limit) => CheckOutcome::Ok(format!("{folders} folders to watch, of {limit} allowed")),
        None => CheckOutcome::Ok(format!("{folders} folders to watch")),
    })
}

pub(super) fn service(paths: &Paths) -> Result<CheckOutcome> {
    let Some(manager) = manager::available() else {
        return Ok(CheckOutcome::Note(
            "there is no systemd or launchd here, so nothing starts the daemon after a reboot".into(),
            "put `memtail start` in your login profile".into(),
        ));
    };
    Ok(if !manager.serves(paths) {
        let installer = Installer::new(paths, Aim::Install)?;
        if ASSISTANTS.iter().any(|assistant| installer.is_served_by_plugin(assistant)) {
            CheckOutcome::Note("there is no user service, so only Claude Code starts the daemon".into(), INSTALL.into())
        } else {
            CheckOutcome::Failed("no user service serves this data folder".into(), INSTALL.into())
        }
    } else if !manager.is_enabled() {
        CheckOutcome::Failed("the user service doesn't start at login".into(), INSTALL.into())
    } else if !manager.is_active() {
        CheckOutcome::Failed(
            "the user service is not active".into(),
            format!("{RESTART}; {} has its log", manager.log()),
        )
    } else if !Installer::new(paths, Aim::Install)?.plan_service()?.drafts.is_empty() {
        CheckOutcome::Note(
            "the user service is active, but has another program or other variables than this shell".into(),
            INSTALL.into(),
        )
    } else {
        CheckOutcome::Ok("the user service is enabled and active".into())
    })
}

pub(super) fn assistants(paths: &Paths) -> impl Iterator<Item = CheckResult> {
    let found = ASSISTANTS.iter().filter(|assistant| assistant.is_found(&paths.user));
    found.map(|it| CheckResult::of(it.title, assistant(it, paths), "put that file right, then run `memtail install`"))
}

fn assistant(assistant: &Assistant, paths: &Paths) -> Result<CheckOutcome> {
    let (installer, uninstaller) = (Installer::new(paths, Aim::Install)?, Installer::new(paths, Aim::Uninstall)?);
    let has_ours = |assistant: &Assistant| {
        installer.is_served_by_plugin(assistant)
            || uninstaller.plan(assistant).is_ok_and(|plan| !plan.drafts.is_empty())
    };
    let fix = format!("run `memtail install --only {}`", assistant.name);
    let mut wanting: Vec<String> =
        installer.plan(assistant)?.drafts.into_iter().flat_map(|draft| draft.parts).collect();
    wanting.dedup();
    let has_plugin = installer.is_served_by_plugin(assistant);
    if wanting.is_empty() {
        return Ok(match installer.blocking_setting(assistant)? {
            Some((obstacle, fix)) => CheckOutcome::Failed(obstacle, fix),
            None if has_plugin => CheckOutcome::Ok("has memtail's plugin".into()),
            None => CheckOutcome::Ok("has the hooks, the MCP server and the chat commands".into()),
        });
    }
    Ok(if has_plugin {
        CheckOutcome::Failed(format!("has memtail's plugin, and beside it: {}", wanting.join(", ")), fix)
    } else if has_ours(assistant) {
        CheckOutcome::Failed(format!("missing or out of date: {}", wanting.join(", ")), fix)
    } else if ASSISTANTS.iter().any(has_ours) {
        CheckOutcome::Note("not set up".into(), fix)
    } else {
        CheckOutcome::Failed("not set up".into(), fix)
    })
}
