//! The checks of what surrounds memtail: the system's limits, the service and the assistants.

use std::fs;

use anyhow::Result;
use notify::{RecursiveMode, Watcher};
use walkdir::WalkDir;

use super::{Finding, INSTALL, Outcome};
use crate::config::{Config, Paths};
use crate::front::install::{ASSISTANTS, Aim, Assistant, Installer};
use crate::pipeline::formats::FORMATS;
use crate::service::daemon::systemd;

const WATCH_LIMIT: &str = "/proc/sys/fs/inotify/max_user_watches";

pub(super) fn watch_limits(paths: &Paths) -> Result<Outcome> {
    let sources = Config::load(&paths.settings).unwrap_or_default().sources;
    let discovered = FORMATS.iter().filter(|_| sources.discover).flat_map(|format| (format.folders)(&paths.user));
    let roots = discovered.chain(sources.watch.iter().map(|folder| folder.0.clone()));
    let folders = roots.flat_map(WalkDir::new).flatten().filter(|entry| entry.file_type().is_dir()).count();
    let limit = fs::read_to_string(WATCH_LIMIT).ok().and_then(|limit| limit.trim().parse::<usize>().ok());

    // Editors share the limit, so only trying shows whether any of it is left.
    let scratch = tempfile::tempdir()?;
    let is_used_up = notify::recommended_watcher(|_| ())?.watch(scratch.path(), RecursiveMode::NonRecursive).is_err();
    Ok(match limit {
        Some(limit) if is_used_up || folders > limit => Outcome::Failed(
            format!("the limit of {limit} watches leaves too few for {folders} folders, so new turns are read late"),
            format!(
                "run `sudo sysctl fs.inotify.max_user_watches={}`, and add that to /etc/sysctl.conf",
                2 * limit.max(folders)
            ),
        ),
        Some(limit) => Outcome::Ok(format!("{folders} folders to watch, of {limit} allowed")),
        None => Outcome::Ok(format!("{folders} folders to watch")),
    })
}

pub(super) fn service(paths: &Paths) -> Result<Outcome> {
    if !systemd::is_available() {
        return Ok(Outcome::Note(
            "there is no systemd here, so nothing starts the daemon after a reboot".into(),
            "put `memtail start` in your login profile".into(),
        ));
    }
    let is = |state| systemd::systemctl(&[state, systemd::UNIT_NAME]).is_ok();
    Ok(if !systemd::has_unit(paths) {
        Outcome::Failed("no user service serves this data folder".into(), INSTALL.into())
    } else if !is("is-enabled") {
        Outcome::Failed(
            "the user service doesn't start at login".into(),
            "run `systemctl --user enable memtail`".into(),
        )
    } else if !is("is-active") {
        let fix = "run `memtail stop`, then `memtail start`; `journalctl --user -u memtail` has its log";
        Outcome::Failed("the user service is not active".into(), fix.into())
    } else if !Installer::new(paths, Aim::Install)?.plan_service()?.drafts.is_empty() {
        Outcome::Note(
            "the user service is active, but has another program or other variables than this shell".into(),
            INSTALL.into(),
        )
    } else {
        Outcome::Ok("the user service is enabled and active".into())
    })
}

pub(super) fn assistants(paths: &Paths) -> impl Iterator<Item = Finding> {
    let found = ASSISTANTS.iter().filter(|assistant| assistant.is_found(&paths.user));
    found.map(|it| Finding::of(it.title, assistant(it, paths), "put that file right, then run `memtail install`"))
}

fn assistant(assistant: &Assistant, paths: &Paths) -> Result<Outcome> {
    let (installer, uninstaller) = (Installer::new(paths, Aim::Install)?, Installer::new(paths, Aim::Uninstall)?);
    let has_ours = |assistant: &Assistant| uninstaller.plan(assistant).is_ok_and(|plan| !plan.drafts.is_empty());
    let fix = format!("run `memtail install --only {}`", assistant.name);
    let mut wanting: Vec<String> =
        installer.plan(assistant)?.drafts.into_iter().flat_map(|draft| draft.parts).collect();
    wanting.dedup();
    if wanting.is_empty() {
        return Ok(match installer.obstacle(assistant)? {
            Some((obstacle, fix)) => Outcome::Failed(obstacle, fix),
            None => Outcome::Ok("has the hooks, the MCP server and the chat commands".into()),
        });
    }
    Ok(if has_ours(assistant) {
        Outcome::Failed(format!("missing or out of date: {}", wanting.join(", ")), fix)
    } else if ASSISTANTS.iter().any(has_ours) {
        Outcome::Note("not set up".into(), fix)
    } else {
        Outcome::Failed("not set up".into(), fix)
    })
}
