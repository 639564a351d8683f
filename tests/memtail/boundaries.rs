//! Pauses, excluded projects, and projects with a store of their own.

use std::fs;

use serde_json::json;

use crate::support::{Sandbox, eventually};

#[test]
fn what_is_said_during_a_pause_stays_out_for_good() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 0, &["before"]);
    sandbox.run(&["pause"]);
    assert!(sandbox.run(&["pause", "--for", "2h"]).contains("Paused until 2"));
    assert!(sandbox.status()["paused_until"].is_string());
    sandbox.chat("shop", "a", 0, &["meanwhile"]);
    sandbox.status();
    sandbox.run(&["resume"]);
    sandbox.chat("shop", "a", 0, &["after"]);
    for _ in 0..2 {
        sandbox.catch_up();
        assert_eq!(sandbox.said(), ["before", "after"]);
        sandbox.delete_database();
    }
}

#[test]
fn an_excluded_project_is_not_read_and_can_be_purged() {
    let sandbox = Sandbox::new();
    let client = sandbox.project("client");
    sandbox.chat("client", "a", 9, &["Remember that this project's codename is Numbat."]);
    sandbox.chat("shop", "b", 9, &["fix the footer"]);
    sandbox.catch_up();
    assert!(sandbox.run(&["project", "exclude", &client]).contains("--purge"));
    sandbox.chat("client/api", "c", 0, &["ship the bilby patch"]);
    sandbox.catch_up();
    assert_eq!(sandbox.said().len(), 2);

    assert!(sandbox.run_with_input(&["project", "exclude", &client], "y\n").contains("Erased 1 memory and 1 turn"));
    assert!(sandbox.files_holding("numbat").is_empty());
    assert!(sandbox.run(&["project", "list"]).contains("excluded"));

    sandbox.run(&["project", "include", &client]);
    sandbox.chat("client", "d", 0, &["back again"]);
    sandbox.catch_up();
    assert_eq!(sandbox.said(), ["fix the footer", "back again"]);
}

#[test]
fn a_separate_project_lives_in_its_own_store() {
    let sandbox = Sandbox::new();
    let (client, vault) = (sandbox.project("client"), sandbox.home.join("vault"));
    let _daemon = sandbox.daemon(&[]);
    sandbox.run(&["project", "separate", &client, "--store", vault.to_str().unwrap()]);
    sandbox.chat("client", "a", 0, &["Remember that this project's codename is Numbat."]);
    sandbox.chat("shop", "b", 0, &["fix the footer"]);
    eventually("its own store has the memory", || sandbox.run(&["list", "--project", &client]).contains("Numbat"));
    eventually("the main store has the other turn", || sandbox.said() == ["fix the footer"]);
    assert_eq!(sandbox.run(&["--home", vault.to_str().unwrap(), "export", "--turns"]).lines().count(), 1);
    assert!(sandbox.files_holding("numbat").is_empty());

    sandbox.run(&["forget", "--all-about", "numbat", "--yes"]);
    assert_eq!(sandbox.run(&["list", "--json", "--project", &client]), "[]\n");
}

#[test]
fn a_closed_store_is_not_made_anew_in_the_open() {
    let sandbox = Sandbox::new();
    let (client, vault) = (sandbox.project("client"), sandbox.home.join("vault"));
    sandbox.run(&["project", "separate", &client, "--store", vault.to_str().unwrap()]);
    fs::remove_dir_all(&vault).unwrap();
    sandbox.chat("client", "a", 0, &["ship the bilby patch"]);
    sandbox.catch_up();
    assert!(sandbox.fail(&["remember", "--project", &client, "We use Nomad"]).contains("is it mounted?"));
    assert!(sandbox.fail(&["forget", "--all-about", "numbat", "--yes"]).contains("nothing was erased in one store"));
    assert!(!vault.exists() && sandbox.files_holding("bilby").is_empty());
}

#[test]
fn the_log_of_prompts_keeps_out_what_capture_does() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.daemon(&[]);
    let prompt = |project: &str, prompt: &str| {
        let arguments = json!({"session": project, "project": sandbox.project(project), "prompt": prompt});
        assert!(sandbox.ask(&json!({"v": 1, "op": "brief", "args": arguments}).to_string())["ok"].is_string());
    };
    sandbox.run(&["project", "exclude", &sandbox.project("client")]);
    prompt("client", "ship the bilby patch");
    prompt("shop", "fix the numbat page <private>for bilby</private>");
    sandbox.run(&["pause"]);
    prompt("shop", "and call bilby");
    sandbox.catch_up();
    assert!(sandbox.files_holding("bilby").is_empty() && !sandbox.files_holding("numbat").is_empty());
    sandbox.run(&["forget", "--all-about", "numbat", "--yes"]);
    assert!(sandbox.files_holding("numbat").is_empty());
}

#[test]
fn a_title_does_not_give_away_what_was_kept_out() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 0, &["fix the login of <private>Bilby</private>"]);
    sandbox.chat("shop", "b", 0, &["fix the footer"]);
    sandbox.catch_up();
    for (session, title) in [("a", "Login of Bilby"), ("b", "Numbat footer")] {
        let (path, record) =
            (sandbox.transcript("shop", session), json!({"type": "ai-title", "aiTitle": title, "sessionId": session}));
        fs::write(&path, format!("{}{record}\n", fs::read_to_string(&path).unwrap())).unwrap();
    }
    sandbox.catch_up();
    assert!(sandbox.files_holding("bilby").is_empty() && !sandbox.files_holding("numbat").is_empty());
}

#[test]
fn a_purge_reaches_the_projects_own_store() {
    let sandbox = Sandbox::new();
    let (client, vault) = (sandbox.project("client"), sandbox.home.join("vault"));
    let turns = || sandbox.run(&["--home", vault.to_str().unwrap(), "export", "--turns"]).lines().count();
    sandbox.run(&["project", "separate", &client, "--store", vault.to_str().unwrap()]);
    sandbox.chat("client", "a", 1, &["ship the bilby patch"]);
    sandbox.catch_up();
    assert_eq!(turns(), 1);
    sandbox.run(&["project", "exclude", &client, "--purge"]);
    assert_eq!(turns(), 0);
}

#[test]
fn a_project_takes_its_memories_and_what_was_forgotten_from_store_to_store() {
    let sandbox = Sandbox::new();
    let (client, vault) = (sandbox.project("client"), sandbox.home.join("vault"));
    let in_vault = |arguments: &[&str]| sandbox.run(&[&["--home", vault.to_str().unwrap()], arguments].concat());
    let memories = || sandbox.run(&["list", "--project", &client]);
    sandbox.chat("client", "old", 50, &["Remember that this project's codename is Numbat."]);
    sandbox.chat("client", "a", 9, &["ship the bilby patch", "ship the quoll patch"]);
    sandbox.chat("shop", "b", 9, &["fix the quoll footer"]);
    sandbox.catch_up();
    fs::remove_file(sandbox.transcript("client", "old")).unwrap();
    sandbox.run(&["remember", "--project", &client, "Deployments go through Nomad"]);
    sandbox.run(&["forget", "--all-about", "bilby", "--yes"]);

    for _twice in 0..2 {
        sandbox.run(&["project", "separate", &client, "--store", vault.to_str().unwrap(), "--purge"]);
        sandbox.catch_up();
        assert!(memories().contains("Numbat") && memories().contains("Nomad"));
        let turns = in_vault(&["export", "--turns"]);
        assert!(turns.contains("quoll patch") && !turns.contains("bilby") && !turns.contains("footer"));
        assert!(sandbox.files_holding("numbat").is_empty());
    }

    in_vault(&["forget", "--all-about", "quoll", "--yes"]);
    sandbox.run(&["project", "include", &client]);
    sandbox.catch_up();
    assert!(memories().contains("Numbat") && memories().contains("Nomad"));
    assert!(sandbox.files_holding("bilby").is_empty() && sandbox.files_holding("quoll patch").is_empty());
    assert!(sandbox.said().contains(&"fix the quoll footer".to_owned()));
}

#[test]
fn a_store_that_was_closed_forgets_what_it_missed() {
    let sandbox = Sandbox::new();
    let (client, [vault, closed]) = (sandbox.project("client"), ["vault", "closed"].map(|it| sandbox.home.join(it)));
    sandbox.run(&["project", "separate", &client, "--store", vault.to_str().unwrap()]);
    sandbox.chat("client", "a", 1, &["Call it Numbat. Fix the footer."]);
    sandbox.catch_up();
    fs::rename(&vault, &closed).unwrap();
    sandbox.fail(&["forget", "--all-about", "numbat", "--yes"]);
    fs::rename(&closed, &vault).unwrap();
    sandbox.catch_up();
    assert!(sandbox.run(&["--home", vault.to_str().unwrap(), "export", "--turns"]).contains("[forgotten] Fix the"));
}

#[test]
fn a_purge_takes_what_was_remembered_there_for_everywhere_unless_it_was_said_elsewhere_too() {
    let sandbox = Sandbox::new();
    let [client, shop] = ["client", "shop"].map(|name| sandbox.project(name));
    for (project, text) in
        [(&client, "I am allergic to quinoa"), (&client, "I live in Tartu"), (&shop, "I live in Tartu")]
    {
        sandbox.command(&["remember", text]).current_dir(project).output().unwrap();
    }
    assert!(sandbox.memory("quinoa")["project"].is_null());
    sandbox.run(&["project", "exclude", &client, "--purge"]);
    assert_eq!(sandbox.active(), ["I live in Tartu"]);
}

#[test]
fn a_project_comes_back_from_a_closed_store_only_on_purpose() {
    let sandbox = Sandbox::new();
    let (client, vault) = (sandbox.project("client"), sandbox.home.join("vault"));
    sandbox.run(&["project", "separate", &client, "--store", vault.to_str().unwrap()]);
    fs::remove_dir_all(&vault).unwrap();
    sandbox.chat("client", "a", 0, &["ship the patch"]);
    assert!(sandbox.fail(&["project", "include", &client]).contains("--without-store"));
    sandbox.run(&["project", "include", &client, "--without-store"]);
    sandbox.catch_up();
    assert_eq!(sandbox.said(), ["ship the patch"]);
}

#[test]
fn losing_a_side_file_lets_nothing_in() {
    for damage in [None, Some(""), Some("{}"), Some("[{")] {
        let sandbox = Sandbox::new();
        sandbox.run(&["project", "exclude", &sandbox.project("client")]);
        sandbox.run(&["forget", "--all-about", "numbat", "--yes"]);
        for name in ["boundaries.json", "tombstones.json", "keys.json"] {
            let path = sandbox.data().join(name);
            damage.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text)).unwrap();
        }
        sandbox.chat("client", "a", 1, &["ship the bilby patch"]);
        sandbox.chat("shop", "b", 1, &["Call it Numbat. Fix the footer."]);
        sandbox.catch_up();
        assert_eq!(sandbox.said(), ["[forgotten] Fix the footer."]);
        assert!(fs::read_to_string(sandbox.data().join("boundaries.json")).unwrap().contains("client"));
    }
}

#[test]
fn with_no_copy_of_a_side_file_nothing_is_read_until_a_restore() {
    let sandbox = Sandbox::new();
    let backup = sandbox.home.join("backup.gz").to_str().unwrap().to_owned();
    sandbox.run(&["project", "exclude", &sandbox.project("client")]);
    sandbox.run(&["backup", &backup]);
    fs::remove_dir_all(sandbox.data().join("spare")).unwrap();
    fs::write(sandbox.data().join("boundaries.json"), "").unwrap();
    sandbox.chat("client", "a", 1, &["ship the bilby patch"]);
    sandbox.chat("shop", "b", 1, &["fix the footer"]);
    assert!(sandbox.fail(&["run", "--once"]).contains("memtail restore"));
    sandbox.run(&["restore", &backup, "--yes"]);
    sandbox.catch_up();
    assert_eq!(sandbox.said(), ["fix the footer"]);
}

#[test]
fn an_automatic_backup_has_no_keys_and_still_keeps_forgotten_words_out() {
    let (old, new) = (Sandbox::new(), Sandbox::new());
    old.chat("shop", "a", 9, &["Call it Numbat. Fix the footer."]);
    old.catch_up();
    old.run(&["forget", "--all-about", "numbat", "--yes"]);
    fs::remove_dir_all(old.data().join("backups")).unwrap();
    old.run(&["remember", "Deployments go through Nomad"]);
    old.catch_up();
    let keys: serde_json::Value = serde_json::from_slice(&fs::read(old.data().join("keys.json")).unwrap()).unwrap();
    for key in keys.as_object().unwrap().values() {
        assert!(old.files_holding(key[0].as_str().unwrap()).iter().all(|path| path.ends_with("keys.json")));
    }

    let backup = fs::read_dir(old.data().join("backups")).unwrap().next().unwrap().unwrap().path();
    new.run(&["restore", backup.to_str().unwrap(), "--yes"]);
    new.write(".claude/projects/shop/a.jsonl", fs::read(old.transcript("shop", "a")).unwrap());
    new.catch_up();
    assert_eq!(new.said(), ["[forgotten]"]);
    assert!(new.status()["problems"].to_string().contains("is lost"));

    let whole = old.home.join("backup.gz");
    old.run(&["backup", whole.to_str().unwrap()]);
    new.run(&["restore", whole.to_str().unwrap(), "--yes"]);
    assert_eq!(new.status()["problems"], json!([]));
}

#[test]
fn the_daemon_stops_when_its_data_folder_is_deleted() {
    let sandbox = Sandbox::new();
    sandbox.run(&["remember", "The staging box is called Bilby"]);
    let mut daemon = sandbox.daemon(&[]);
    eventually("it is idle", || sandbox.status()["pending"].as_object().unwrap().values().all(|count| count == 0));
    // In one step, as a file manager deletes.
    fs::rename(sandbox.data(), sandbox.home.join("trash")).unwrap();
    eventually("it stops", || daemon.0.try_wait().unwrap().is_some());
    assert!(sandbox.files_holding("bilby").is_empty());
}
