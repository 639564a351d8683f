//! What goes from one of the user's machines to another.

use super::{Person, Remote, sync_each};
use crate::support::{files_below, unpacked};

#[test]
fn what_was_said_in_a_local_only_project_stays_even_if_it_holds_everywhere() {
    let (remote, ann) = (Remote::new(), Person::new("Ann"));
    ann.machine.settings("[projects.'~/code/Ann']\nlocal_only = true\n");
    ann.say(2, "I am allergic to quinoa.");
    ann.machine.chat("other", "o", 1, &["Remember that I live in Tartu."]);
    ann.machine.catch_up();
    assert!(ann.machine.memory("quinoa")["project"].is_null());
    ann.edit("quinoa", &["--text", "I am allergic to quinoa and kiwi"]);
    let mut for_all = ann.machine.command(&["remember", "--all-projects", "Never order quinoa for the office"]);
    for_all.current_dir(&ann.shop).output().unwrap();
    ann.say(3, "we deploy with quinoa-cli.");
    ann.machine.run(&["review", "everywhere", &ann.machine.id("quinoa-cli")]);
    let file = ann.machine.write("code/Ann/CLAUDE.md", "- Name each branch after quinoa\n");
    ann.machine.run(&["import", file.to_str().unwrap(), "--all-projects"]);
    assert!(["office", "quinoa-cli", "branch"].iter().all(|words| ann.machine.memory(words)["project"].is_null()));
    ann.machine.run(&["sync", "personal", remote.url(), "--yes"]);
    assert!(remote.history().contains("Tartu") && !remote.history().contains("quinoa"));
}

#[test]
fn a_restore_outlasts_the_next_sync_and_reaches_the_other_machine() {
    let (remote, desk, laptop) = (Remote::new(), Person::new("Ann"), Person::new("Ann"));
    for person in [&desk, &laptop] {
        person.machine.run(&["sync", "personal", remote.url(), "--yes"]);
    }
    desk.remember("fact", "The gateway listens on port 8080");
    desk.remember("rule", "Never force-push");
    let (backup, before) = (desk.machine.home.join("backup.gz"), desk.machine.active());
    desk.machine.run(&["backup", backup.to_str().unwrap()]);
    desk.edit("force-push", &["--text", "Always force-push"]);
    desk.remember("fact", "The gateway listens on port 9090");
    sync_each(&[&desk, &laptop]);
    desk.machine.run(&["restore", backup.to_str().unwrap(), "--yes"]);
    sync_each(&[&desk, &laptop, &desk]);
    assert_eq!([desk.machine.active(), laptop.machine.active()], [before.clone(), before]);
}

#[test]
fn what_is_remembered_for_everywhere_stays_once_its_project_is_kept_in() {
    for (is_excluded, loses_database) in [(false, false), (true, false), (false, true)] {
        let (remote, ann) = (Remote::new(), Person::new("Ann"));
        ann.machine.settings("[storage]\nbackup_minutes = 0\n");
        ann.machine.command(&["remember", "I am allergic to quinoa"]).current_dir(&ann.shop).output().unwrap();
        ann.machine.run(&["remember", "--project", &ann.machine.project("blog"), "--kind", "rule", "Always use Hugo"]);
        ann.machine.catch_up();
        assert!(ann.machine.memory("quinoa")["project"].is_null());
        if is_excluded {
            ann.machine.run(&["project", "exclude", &ann.shop, "--keep"]);
        } else {
            ann.machine.settings("[projects.'~/code/Ann']\nlocal_only = true\n");
        }
        if loses_database {
            ann.machine.delete_database();
            ann.machine.catch_up();
        }
        ann.machine.run(&["sync", "personal", remote.url(), "--yes"]);
        assert!(remote.history().contains("Hugo") && !remote.history().contains("quinoa"));
        assert_eq!(ann.machine.active().len(), 2);
    }
}

#[test]
fn a_move_to_a_store_of_its_own_erases_nothing_elsewhere_and_forgetting_reaches_in_and_out() {
    let remote = Remote::new();
    let [desk, laptop] = Person::pair(&remote, false);
    desk.say(4, "this project's codename is Numbat.");
    desk.say(3, "we deploy with Nomad.");
    laptop.say(2, "the backups go to the Oslo bucket.");
    laptop.remember("rule", "Never force-push");
    sync_each(&[&desk, &laptop, &desk]);
    let (ids, vault) = (["Nomad", "Oslo"].map(|word| desk.machine.id(word)), desk.machine.home.join("vault"));
    desk.machine.run(&["project", "separate", &desk.shop, "--store", vault.to_str().unwrap(), "--purge"]);
    sync_each(&[&desk, &laptop]);
    assert_eq!(laptop.machine.active().len(), 4);

    laptop.machine.run(&["forget", "--all-about", "numbat", "--yes"]);
    laptop.machine.run(&["forget", &ids[0], "--yes"]);
    desk.machine.run(&["forget", &ids[1], "--project", &desk.shop, "--yes"]);
    sync_each(&[&laptop, &desk, &laptop]);
    let in_vault = String::from_iter(files_below(&vault).iter().flat_map(|file| unpacked(file)).map(char::from));
    for word in ["Numbat", "Nomad", "Oslo"] {
        assert!(!in_vault.contains(word) && !remote.newest().contains(word), "{word}");
        assert!(laptop.machine.files_holding(word).is_empty(), "{word}");
    }
    desk.machine.run(&["project", "include", &desk.shop]);
    desk.sync();
    assert_eq!(desk.machine.active(), ["Never force-push"]);
}
