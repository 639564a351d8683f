//! Backups, restoring, and recovering from damaged files.

use std::fs;

use crate::support::{Sandbox, files_below};

/// Sealed and recent turns whose transcripts are gone, an edited memory, and one added directly.
fn lived_in() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "old", 20, &["Remember that we deploy with Nomad.", "> Noted."]);
    sandbox.chat("shop", "new", 0, &["记住：这个项目统一用 pnpm"]);
    sandbox.run(&["run", "--once", "--until", "distil"]);
    sandbox.run(&["edit", &sandbox.id("Nomad"), "--text", "We deploy with Nomad 1.9"]);
    sandbox.run(&["remember", "My editor is Helix"]);
    sandbox.catch_up();
    fs::remove_dir_all(sandbox.home.join(".claude")).unwrap();
    sandbox
}

fn contents(sandbox: &Sandbox) -> (Vec<String>, Vec<serde_json::Value>) {
    let mut said = sandbox.said();
    said.sort();
    (said, sandbox.memories())
}

#[test]
fn a_backup_restores_everything_on_another_machine() {
    let (old, new) = (lived_in(), Sandbox::new());
    let file = new.home.join("all.gz").to_str().unwrap().to_owned();
    assert!(old.run(&["backup", &file]).contains("3 turns"));
    new.run(&["restore", &file, "--yes"]);
    assert_eq!(contents(&new), contents(&old));
    assert!(new.run(&["search", "--all-projects", "nomad"]).contains("deploy"));
}

#[test]
fn a_restore_undoes_later_edits_keeps_later_turns_and_can_be_undone() {
    let sandbox = lived_in();
    let (file, before) = (sandbox.home.join("all.gz").to_str().unwrap().to_owned(), sandbox.active());
    sandbox.run(&["backup", &file]);
    let _daemon = sandbox.daemon(&[]);
    sandbox.run(&["edit", &sandbox.id("Helix"), "--state", "archived"]);
    sandbox.run(&["remember", "I have a cat"]);
    sandbox.chat("shop", "later", 0, &["fix the footer"]);
    sandbox.catch_up();
    let after = sandbox.active();

    let told = sandbox.run(&["restore", &file, "--yes"]);
    assert_eq!((sandbox.active(), sandbox.said().len()), (before, 4));
    sandbox.run(&["restore", told.trim().rsplit(' ').next().unwrap(), "--yes"]);
    assert_eq!(sandbox.active(), after);
}

#[test]
fn a_bad_backup_changes_nothing_and_no_other_file_is_overwritten() {
    let sandbox = lived_in();
    let before = contents(&sandbox);
    sandbox.run(&["backup", "all.gz"]);
    let bytes = fs::read(sandbox.home.join("all.gz")).unwrap();
    sandbox.write("cut.gz", &bytes[..bytes.len() - 6]);
    sandbox.write("notes.txt", "my notes");
    assert!(sandbox.fail(&["restore", "cut.gz", "--yes"]).contains("damaged or cut short"));
    assert!(sandbox.fail(&["restore", "notes.txt", "--yes"]).contains("not a memtail backup"));
    assert!(sandbox.fail(&["backup", "notes.txt"]).contains("left as it is"));
    assert_eq!(contents(&sandbox), before);
}

#[test]
fn a_damaged_database_is_set_aside_and_recovered() {
    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes.truncate(bytes.len() / 2), |bytes| bytes[..100].fill(7), |bytes| bytes[16_384..].fill(7)];
    for damage in damages {
        let sandbox = lived_in();
        let (before, database) = (contents(&sandbox), sandbox.data().join("memtail.db"));
        let mut bytes = fs::read(&database).unwrap();
        damage(&mut bytes);
        fs::write(&database, &bytes).unwrap();
        assert!(sandbox.fail(&["list"]).contains("the database is damaged. Restart the daemon"));

        let _daemon = sandbox.daemon(&[]);
        sandbox.catch_up();
        assert_eq!(contents(&sandbox), before);
        assert!(files_below(&sandbox.data().join("damaged")).iter().any(|file| fs::read(file).unwrap() == bytes));
        assert!(sandbox.run(&["status"]).contains("was set aside"));
    }
}

#[test]
fn a_truncated_archive_file_is_named_and_refilled_from_the_transcripts() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 20, &["Remember that we deploy with Nomad.", "> Noted."]);
    sandbox.chat("shop", "b", 10, &["fix the footer"]);
    sandbox.catch_up();
    let (before, segment) = (contents(&sandbox), files_below(&sandbox.data().join("archive")).remove(0));
    fs::write(&segment, &fs::read(&segment).unwrap()[..40]).unwrap();
    assert!(sandbox.fail(&["export", "--turns"]).contains(segment.file_name().unwrap().to_str().unwrap()));
    assert!(sandbox.run(&["search", "--all-projects", "footer nomad"]).contains("footer"));

    sandbox.catch_up();
    assert_eq!(contents(&sandbox), before);
    assert_eq!(sandbox.status()["set_aside"].as_array().unwrap().len(), 1);
}

#[test]
fn automatic_backups_follow_changes_and_are_rotated() {
    let sandbox = lived_in();
    let folder = sandbox.data().join("backups");
    let first = files_below(&folder).remove(0);
    for day in 1..=12 {
        for hour in [1, 2] {
            fs::copy(&first, folder.join(format!("2020-01-{day:02}T0{hour}-00-00.000Z.jsonl.gz"))).unwrap();
        }
    }
    fs::remove_file(first).unwrap();
    sandbox.settings("[storage]\nbackups_kept = 3\n");
    sandbox.catch_up();
    assert_eq!(files_below(&folder).len(), 24, "nothing has changed");
    sandbox.run(&["remember", "I have a cat"]);
    sandbox.catch_up();
    assert_eq!(files_below(&folder).len(), 3 + 7);
}
