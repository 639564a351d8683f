//! A project is its repository, wherever that is checked out.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::sync::{Remote, git};

const SHOP: &str = "git@example.com:acme/shop.git";
const RULE: &str = "Remember that we always use pnpm in this project.";

fn repository(sandbox: &Sandbox, name: &str, remote: Option<&str>) -> PathBuf {
    let folder = PathBuf::from(sandbox.project(name));
    git(&folder, &["init", "--quiet"]);
    git(&folder, &["commit", "--quiet", "--allow-empty", "--message", &Timestamp::now().to_string()]);
    remote.iter().for_each(|url| drop(git(&folder, &["remote", "add", "origin", url])));
    folder
}

fn clone(sandbox: &Sandbox, source: &Path, name: &str, remote: &str) -> PathBuf {
    let folder = PathBuf::from(sandbox.project(name));
    git(&folder, &["clone", "--quiet", text(source), "."]);
    git(&folder, &["remote", "set-url", "origin", remote]);
    folder
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// Writes a Claude Code conversation, each prompt in its own folder, and has it read.
fn talk(sandbox: &Sandbox, session: &str, prompts: &[(&Path, &str)]) {
    let line = |(number, (folder, prompt)): (usize, &(&Path, &str))| {
        let (id, message) = (format!("{session}-{number}"), json!({"role": "user", "content": prompt}));
        let (cwd, time) = (folder, Timestamp::now());
        format!(
            "{}\n",
            json!({"type": "user", "uuid": id, "sessionId": session, "cwd": cwd, "timestamp": time, "message": message})
        )
    };
    let lines: String = prompts.iter().enumerate().map(line).collect();
    sandbox.write(sandbox.transcript("any", session), lines);
    sandbox.catch_up();
}

fn talk_in_codex(sandbox: &Sandbox, folder: &Path, remote: &str, prompt: &str) {
    let header = json!({"id": "codex-1", "cwd": folder, "git": {"repository_url": remote}});
    let records = [("session_meta", header), ("event_msg", json!({"type": "user_message", "message": prompt}))];
    let line =
        |(kind, payload)| format!("{}\n", json!({"timestamp": Timestamp::now(), "type": kind, "payload": payload}));
    sandbox.write(".codex/sessions/rollout-1.jsonl", records.map(line).concat());
    sandbox.catch_up();
}

fn is_told(sandbox: &Sandbox, folder: &Path, word: &str) -> bool {
    sandbox.run(&["context", "--project", text(folder), "Add a dependency"]).contains(word)
}

fn projects(sandbox: &Sandbox) -> Vec<String> {
    let listed = sandbox.json(&["project", "list", "--json"]);
    listed.as_array().unwrap().iter().map(|it| it["project"].as_str().unwrap().to_owned()).collect()
}

fn read_all_again(sandbox: &Sandbox) {
    sandbox.rename_transcripts();
    sandbox.catch_up();
}

#[test]
fn memories_follow_a_rename_and_a_new_repository_at_the_old_path_inherits_nothing() {
    for remote in [Some(SHOP), None] {
        let sandbox = Sandbox::new();
        let (old, new) = (repository(&sandbox, "prototype", remote), sandbox.home.join("code/shop"));
        talk(&sandbox, "a", &[(&old, RULE)]);
        let backup = sandbox.home.join("backup.gz");
        sandbox.run(&["remember", "--project", text(&old), "--kind", "rule", "Never force-push"]);
        sandbox.run(&["backup", text(&backup)]);
        fs::rename(&old, &new).unwrap();
        repository(&sandbox, "prototype", Some("git@example.com:acme/prototype.git"));
        assert!(!is_told(&sandbox, &old, "pnpm") && is_told(&sandbox, &new, "pnpm"));

        talk(&sandbox, "b", &[(&old, "Remember that we always use bun in this project.")]);
        let assert_apart = || {
            assert_eq!(projects(&sandbox), [text(&old), text(&new)]);
            assert_eq!(
                ["bun", "pnpm", "force-push"].map(|word| sandbox.memory(word)["project"].clone()),
                [&old, &new, &new].map(|it| json!(it))
            );
            assert_eq!(sandbox.active().len(), 3);
        };
        assert_apart();
        sandbox.delete_database();
        sandbox.catch_up();
        assert_apart();
        sandbox.run(&["restore", text(&backup), "--yes"]);
        sandbox.catch_up();
        assert_apart();
    }
}

#[test]
fn a_repository_that_is_replaced_keeps_its_memories_for_its_next_clone() {
    let sandbox = Sandbox::new();
    let folder = repository(&sandbox, "work", Some(SHOP));
    talk(&sandbox, "a", &[(&folder, RULE)]);
    fs::remove_dir_all(&folder).unwrap();
    repository(&sandbox, "work", None);
    talk(&sandbox, "b", &[(&folder, "Run the tests.")]);
    assert_eq!(projects(&sandbox), [text(&folder), "repo:example.com/acme/shop"]);
    assert!(!is_told(&sandbox, &folder, "pnpm"));
    assert!(is_told(&sandbox, &repository(&sandbox, "again", Some("https://example.com/acme/shop")), "pnpm"));
}

#[test]
fn a_second_clone_shares_memories_and_settings_but_a_project_from_the_same_template_does_not() {
    let sandbox = Sandbox::new();
    let shop = repository(&sandbox, "shop", Some(SHOP));
    let (second, other) =
        (clone(&sandbox, &shop, "hotfix", "git@work:acme/shop"), clone(&sandbox, &shop, "other", SHOP));
    sandbox.settings("[projects.'~/code/hotfix']\nrole = 'support'\n");
    talk(&sandbox, "a", &[(&shop, RULE)]);
    assert!(is_told(&sandbox, &second, "pnpm") && is_told(&sandbox, &other, "pnpm"));
    assert_eq!(sandbox.memory("pnpm")["role"], "support");
    assert!(sandbox.fail(&["project", "exclude", text(&other), "--purge"]).contains("nothing was changed"));

    git(&other, &["remote", "set-url", "origin", "git@example.com:globex/shop.git"]);
    assert!(!is_told(&sandbox, &other, "pnpm"));
}

#[test]
fn an_exclusion_follows_its_repository_and_ends_with_it() {
    for (excluded, in_settings) in [("code/clients/shop", false), ("code/clients", false), ("code/clients", true)] {
        let sandbox = Sandbox::new();
        let (shop, renamed) = (repository(&sandbox, "clients/shop", Some(SHOP)), sandbox.home.join("code/store"));
        let (second, worktree) = (clone(&sandbox, &shop, "second", SHOP), sandbox.home.join("trees/fix"));
        git(&shop, &["worktree", "add", "--quiet", text(&worktree)]);
        if in_settings {
            sandbox.settings(format!("[sources]\nexclude = ['~/{excluded}']\n"));
        } else {
            sandbox.run(&["project", "exclude", excluded]);
        }
        talk_in_codex(&sandbox, &sandbox.home.join(".codex/trees/1a/web"), "https://example.com/acme/shop", "Wombat 1");
        talk(&sandbox, "a", &[(&second, "Wombat 2")]);
        talk(&sandbox, "b", &[(&worktree, "Wombat 3")]);
        talk(&sandbox, "c", &[(&shop, "Wombat 4"), (&sandbox.home, "Wombat 5")]);
        talk(&sandbox, "d", &[(&sandbox.home, "Hello"), (&shop, "Wombat 6"), (&sandbox.home, "Wombat 7")]);
        git(&shop, &["worktree", "remove", text(&worktree)]);
        fs::rename(&shop, &renamed).unwrap();
        talk(&sandbox, "e", &[(&renamed, "Wombat 8")]);
        read_all_again(&sandbox);
        assert_eq!(sandbox.said(), ["Hello"], "{excluded}");

        if excluded.ends_with("shop") {
            repository(&sandbox, "clients/shop", None);
            talk(&sandbox, "f", &[(&shop, "A new start")]);
            read_all_again(&sandbox);
            assert_eq!(sandbox.said(), ["Hello", "A new start"]);
            sandbox.run(&["project", "include", "store"]);
            sandbox.catch_up();
            assert_eq!(sandbox.said().len(), 10);
        }
    }
}

#[test]
fn a_worktree_that_was_deleted_before_it_was_read_belongs_to_its_repository() {
    let sandbox = Sandbox::new();
    talk_in_codex(&sandbox, &sandbox.home.join(".codex/worktrees/1a/web"), "https://example.com/acme/shop", RULE);
    let shop = repository(&sandbox, "shop", Some(SHOP));
    assert!(is_told(&sandbox, &shop, "pnpm"));
    talk(&sandbox, "a", &[(&sandbox.home.join(".cursor/worktrees/shop/x7"), "Run the tests.")]);
    assert_eq!(projects(&sandbox), [text(&shop)]);
}

#[test]
fn a_conversation_stays_in_its_project_when_it_changes_folder() {
    let sandbox = Sandbox::new();
    let [thesis, figures] = ["thesis", "thesis/figures"].map(|name| PathBuf::from(sandbox.project(name)));
    let (shop, library, code) =
        (repository(&sandbox, "shop", None), repository(&sandbox, "lib", None), sandbox.home.join("code"));
    talk(&sandbox, "a", &[(&thesis, "One"), (&figures, RULE)]);
    talk(&sandbox, "b", &[(&shop, "Three"), (&library, "Four")]);
    talk(&sandbox, "c", &[(&code, "Five"), (&shop, "Six")]);
    let places: Vec<Value> = sandbox.turns().iter().map(|turn| turn["project"].clone()).collect();
    assert_eq!(places, [&thesis, &thesis, &shop, &shop, &code, &shop].map(|it| json!(it)));

    sandbox.run(&["remember", "--project", text(&shop), "--kind", "rule", "Always add a dependency with bun"]);
    let event =
        json!({"hook_event_name": "UserPromptSubmit", "session_id": "b", "cwd": library, "prompt": "Add a dependency"});
    assert!(sandbox.run_with_input(&["hook", "--deadline", "60000"], event.to_string()).contains("bun"));
}

#[test]
fn a_windows_path_is_the_folder_that_wsl_sees() {
    let sandbox = Sandbox::new();
    let shop = repository(&sandbox, "shop", None);
    talk(&sandbox, "a", &[(Path::new(&format!(r"\\wsl.localhost\Ubuntu{}", text(&shop).replace('/', r"\"))), RULE)]);
    talk(&sandbox, "b", &[(Path::new(r"Q:\code\blog"), "One")]);
    talk(&sandbox, "c", &[(Path::new(r"q:\code\blog\"), "Two")]);
    assert!(is_told(&sandbox, &shop, "pnpm"));
    assert_eq!(projects(&sandbox).iter().filter(|name| name.ends_with("/q/code/blog")).count(), 1);
    assert_eq!(projects(&sandbox).len(), 2);
}

#[test]
fn clones_that_were_projects_of_their_own_become_one_unless_one_was_purged() {
    let sandbox = Sandbox::new();
    let clones = ["shop", "second", "third"].map(|name| PathBuf::from(sandbox.project(name)));
    talk(&sandbox, "a", &[(&clones[0], RULE)]);
    talk(&sandbox, "b", &[(&clones[1], "Remember that we deploy with Nomad.")]);
    talk(&sandbox, "c", &[(&clones[2], "Wombat")]);
    sandbox.run(&["project", "exclude", text(&clones[2]), "--purge"]);
    sandbox.run(&["project", "include", text(&clones[2])]);
    for name in ["shop", "second", "third"] {
        repository(&sandbox, name, Some(SHOP));
    }
    read_all_again(&sandbox);
    assert_eq!(sandbox.memory("pnpm")["project"], sandbox.memory("Nomad")["project"]);
    assert_eq!(sandbox.said().len(), 2);
    assert!(sandbox.files_holding("wombat").is_empty());
}

#[test]
fn a_move_takes_along_all_that_is_stored_and_erases_nothing() {
    let sandbox = Sandbox::new();
    let [old, below, purged] = ["thesis", "thesis/talk", "drafts"].map(|name| PathBuf::from(sandbox.project(name)));
    talk(&sandbox, "a", &[(&old, RULE)]);
    talk(&sandbox, "b", &[(&below, "Remember that the slides are in Typst.")]);
    sandbox.run(&["project", "exclude", text(&below), "--keep"]);
    sandbox.run(&["project", "exclude", text(&purged), "--purge"]);
    assert!(sandbox.fail(&["project", "move", "thesis", "drafts"]).contains("was purged"));

    let new = sandbox.home.join("code/dissertation");
    fs::rename(&old, &new).unwrap();
    sandbox.run(&["project", "move", "thesis", text(&new)]);
    talk(&sandbox, "c", &[(&new.join("talk"), "Wombat")]);
    sandbox.run(&["rebuild"]);
    read_all_again(&sandbox);
    assert!(is_told(&sandbox, &new, "pnpm"));
    assert_eq!(projects(&sandbox), [text(&new), text(&new.join("talk")), text(&purged)]);
    assert_eq!(sandbox.said().len(), 2);
}

#[test]
fn a_project_can_be_named_as_list_prints_it() {
    let sandbox = Sandbox::new();
    for (name, text) in [("shop", "Always use pnpm"), ("ann/site", "Always use Hugo"), ("bob/site", "Always use Zola")]
    {
        sandbox.run(&["remember", "--project", &sandbox.project(name), "--kind", "rule", text]);
    }
    assert!(sandbox.run(&["list", "--project", "shop"]).contains("pnpm"));
    assert!(sandbox.run(&["context", "--project", "Shop", "Add a dependency"]).contains("pnpm"));
    assert!(sandbox.fail(&["list", "--project", "site"]).contains("ann/site"));
    for unknown in ["sohp", "code/sohp", "/nowhere/shop", "repo:example.com/nothing"] {
        assert!(sandbox.fail(&["list", "--project", unknown]).contains("no folder or project"));
        assert!(sandbox.fail(&["remember", "--project", unknown, "Always use bun"]).contains("no folder or project"));
    }
}

#[test]
fn a_known_checkout_is_found_without_running_git() {
    let sandbox = Sandbox::new();
    let shop = repository(&sandbox, "shop", None);
    talk(&sandbox, "a", &[(&shop, RULE)]);
    let spy = sandbox.write("bin/git", format!("#!/bin/sh\n: > '{}/ran'\n", sandbox.home.display()));
    fs::set_permissions(&spy, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let sandbox = sandbox.with_env("PATH", text(spy.parent().unwrap()));
    let event =
        json!({"hook_event_name": "UserPromptSubmit", "session_id": "b", "cwd": shop, "prompt": "Add a dependency"});
    assert!(sandbox.run_with_input(&["hook", "--deadline", "60000"], event.to_string()).contains("pnpm"));
    assert!(!sandbox.home.join("ran").exists());
}

#[test]
fn a_backup_finds_its_repositories_on_a_new_machine_wherever_they_are() {
    for (remote, is_seen_first) in [(Some(SHOP), false), (Some(SHOP), true), (None, true)] {
        let (old, new) = (Sandbox::new(), Sandbox::new());
        let (shop, client) = (repository(&old, "shop", remote), repository(&old, "client", Some("git@h.example:a/b")));
        talk(&old, "a", &[(&shop, RULE)]);
        old.run(&["project", "exclude", text(&client)]);
        let backup = new.home.join("backup.gz");
        old.run(&["backup", text(&backup)]);
        let copy = |from: &Path, name: &str| {
            let to = PathBuf::from(new.project(name));
            assert!(Command::new("cp").args(["-R", text(&from.join(".git")), text(&to)]).status().unwrap().success());
            fs::remove_dir_all(from).unwrap();
            to
        };
        let (shop, client) = (copy(&shop, "store"), copy(&client, "work"));
        if is_seen_first {
            new.catch_up();
            assert!(!is_told(&new, &shop, "pnpm"));
        }
        new.run(&["restore", text(&backup), "--yes"]);
        talk(&new, "b", &[(&client, "Wombat")]);
        assert!(is_told(&new, &shop, "pnpm"));
        assert_eq!(new.said(), [RULE]);
    }
}

#[test]
fn a_backup_gives_nothing_to_another_repository_at_the_same_path() {
    let sandbox = Sandbox::new();
    let (folder, backup) = (repository(&sandbox, "work", Some(SHOP)), sandbox.home.join("backup.gz"));
    talk(&sandbox, "a", &[(&folder, RULE)]);
    sandbox.run(&["backup", text(&backup)]);
    [&folder, &sandbox.data(), &sandbox.home.join(".claude")].iter().for_each(|it| fs::remove_dir_all(it).unwrap());
    repository(&sandbox, "work", Some("git@example.com:acme/blog.git"));
    talk(&sandbox, "b", &[(&folder, "Remember that we always use bun in this project.")]);
    sandbox.run(&["restore", text(&backup), "--yes"]);
    sandbox.catch_up();
    assert!(is_told(&sandbox, &folder, "bun") && !is_told(&sandbox, &folder, "pnpm"));
    assert!(is_told(&sandbox, &repository(&sandbox, "shop", Some(SHOP)), "pnpm"));
}

#[test]
fn a_store_of_its_own_moves_with_its_project_even_while_it_is_closed() {
    for (is_repository, is_closed) in [(false, false), (false, true), (true, false)] {
        let sandbox = Sandbox::new();
        let old = if is_repository { repository(&sandbox, "thesis", None) } else { sandbox.project("thesis").into() };
        let [new, vault, closed] = ["code/book", "vault", "closed"].map(|name| sandbox.home.join(name));
        talk(&sandbox, "a", &[(&old, RULE)]);
        sandbox.run(&["project", "separate", text(&old), "--store", text(&vault), "--purge"]);
        assert!(sandbox.fail(&["project", "move", text(&old), &sandbox.project("other")]).contains("is still there"));
        fs::rename(&old, &new).unwrap();
        if is_closed {
            fs::rename(&vault, &closed).unwrap();
        }
        sandbox.run(&["project", "move", text(&old), text(&new)]);
        talk(&sandbox, "b", &[(&new, "Wombat")]);
        if is_closed {
            fs::rename(&closed, &vault).unwrap();
        }
        read_all_again(&sandbox);
        assert!(is_told(&sandbox, &new, "pnpm"));
        assert!(sandbox.files_holding("wombat").is_empty() && sandbox.files_holding("pnpm").is_empty());

        sandbox.run(&["project", "include", text(&new)]);
        assert_eq!(sandbox.said(), [RULE, "Wombat"]);
        assert_eq!(projects(&sandbox), [text(&new)]);
    }
}

#[test]
fn what_the_settings_exclude_is_in_no_log_and_no_memory_however_it_is_reached() {
    let sandbox = Sandbox::new();
    let (mono, client) = (repository(&sandbox, "mono", None), repository(&sandbox, "client", None));
    let acme = PathBuf::from(sandbox.project("mono/acme"));
    sandbox.settings("[sources]\nexclude = ['~/code/mono/acme', '~/code/client', '~/.claude/projects/unread']\n");
    talk(&sandbox, "a", &[(&mono, "Hello"), (&client, "Wombat 1")]);
    let (read, unread) = (sandbox.transcript("any", "a"), sandbox.transcript("unread", "c"));
    for (session, folder, transcript) in [("a", &mono, read), ("b", &acme, PathBuf::new()), ("c", &mono, unread)] {
        let event = json!({
            "hook_event_name": "UserPromptSubmit", "session_id": session, "transcript_path": transcript, "cwd": folder,
            "prompt": "Wombat 2",
        });
        sandbox.run_with_input(&["hook", "--deadline", "60000"], event.to_string());
        assert!(sandbox.files_holding("wombat").is_empty(), "{session}");
    }
    assert!(sandbox.fail(&["remember", "--project", text(&acme), "Wombat 3"]).contains("[sources] exclude"));
    let listed =
        json!({"display": "Wombat 4", "project": mono, "sessionId": "cleaned-up", "timestamp": 1_700_000_000_000_u64});
    sandbox.write(".claude/history.jsonl", format!("{listed}\n"));
    sandbox.catch_up();
    assert!(sandbox.files_holding("wombat").is_empty());
}

#[test]
fn a_clone_that_was_never_worked_in_keeps_the_others_in_too() {
    for settings in ["", "[sources]\nexclude = ['~/code/clients']", "[projects.'~/code/clients']\nlocal_only = true"] {
        for is_known in [false, true] {
            let (sandbox, remote) = (Sandbox::new(), Remote::new());
            let second = clone(&sandbox, &repository(&sandbox, "clients/shop", Some(SHOP)), "second", SHOP);
            sandbox.write(".gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n");
            if is_known {
                talk(&sandbox, "a", &[(&second, RULE)]);
            }
            sandbox.settings(settings);
            if settings.is_empty() {
                sandbox.run(&["project", "exclude", "code/clients"]);
            }
            talk(&sandbox, "b", &[(&second, "Remember that we deploy with Nomad.")]);
            sandbox.run(&["sync", "personal", remote.url(), "--yes"]);
            assert!(!remote.history().contains("claims/"), "{settings}");
            assert_eq!(sandbox.files_holding("nomad").is_empty(), !settings.contains("local_only"), "{settings}");
        }
    }
}
