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
fn a_restore_leaves_what_judging_every_turn_again_would() {
    let sandbox = lived_in();
    sandbox.chat("shop", "ports", 5, &["Remember that the API listens on port 8080."]);
    sandbox.chat("shop", "moved", 4, &["Remember that the API now listens on port 9090."]);
    sandbox.catch_up();
    sandbox.run(&["backup", "all.gz"]);
    let before = sandbox.memories();
    sandbox.run(&["edit", &sandbox.id("pnpm"), "--text", "这个项目统一用 bun"]);
    sandbox.run(&["edit", &sandbox.id("9090"), "--state", "dropped"]);
    assert!(sandbox.active().iter().any(|text| text.contains("8080")));

    sandbox.run(&["restore", "all.gz", "--yes"]);
    assert_eq!(sandbox.memories(), before);
    sandbox.run(&["rebuild"]);
    assert_eq!(sandbox.memories(), before);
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

#[test]
fn a_damaged_archive_file_loses_only_the_turns_at_the_damage() {
    type Damage = fn(&mut Vec<u8>);
    let damages: [(Damage, usize); 3] = [
        (|bytes| bytes.truncate(bytes.len() - 3), 300),
        (|bytes| *bytes.iter_mut().nth_back(5).unwrap() ^= 1, 300),
        (|bytes| bytes[900..904].fill(0), 81),
    ];
    for (damage, least) in damages {
        let sandbox = Sandbox::new();
        let texts: Vec<String> = (0..300).map(|number| format!("> step {number} of the move is over")).collect();
        sandbox.chat("shop", "a", 3, &texts.iter().map(String::as_str).collect::<Vec<_>>());
        sandbox.catch_up();
        fs::remove_dir_all(sandbox.home.join(".claude")).unwrap();
        let (before, segment) = (sandbox.turns(), files_below(&sandbox.data().join("archive")).remove(0));
        let mut bytes = fs::read(&segment).unwrap();
        damage(&mut bytes);
        fs::write(&segment, bytes).unwrap();

        // Damage that leaves a file's size as it was shows when the file is read.
        sandbox.run(&["rebuild"]);
        sandbox.catch_up();
        let after = sandbox.turns();
        assert!(after.len() >= least && after.iter().all(|turn| before.contains(turn)), "{} turns", after.len());
    }
}

#[test]
fn a_restore_keeps_the_memories_of_turns_that_have_expired() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 50, &["Remember that we deploy with Nomad."]);
    sandbox.catch_up();
    let (backup, before) = (files_below(&sandbox.data().join("backups")).remove(0), sandbox.memories());
    sandbox.settings("[storage]\nretention_days = 20\n");
    sandbox.catch_up();
    sandbox.run(&["restore", backup.to_str().unwrap(), "--yes"]);
    assert_eq!((sandbox.said().len(), sandbox.memories()), (0, before));
}

#[test]
fn what_only_the_markdown_files_have_comes_back_with_its_author_and_role() {
    let sandbox = Sandbox::new();
    sandbox.settings("[storage]\nbackup_minutes = 0\n");
    let daemon = sandbox.daemon(&[]);
    for (text, author, role) in [
        ("Always lint before a push", "assistant", None),
        ("Never rebase the release branch", "@Mei O'Hara", None),
        ("Refunds over 50 need a manager", "user", Some("R&D, tier_2")),
    ] {
        let args = serde_json::json!({"text": text, "author": author, "role": role, "kind": "rule"});
        assert!(
            sandbox.ask(&serde_json::json!({"v": 1, "op": "remember", "args": args}).to_string())["ok"].is_object()
        );
    }
    sandbox.catch_up();
    daemon.stop();
    let provenance = || {
        let fields =
            |memory: serde_json::Value| ["id", "text", "author", "role"].map(|field| memory[field].to_string());
        sandbox.memories().into_iter().map(fields).collect::<std::collections::BTreeSet<_>>()
    };
    let before = provenance();
    sandbox.delete_database();
    sandbox.catch_up();
    assert_eq!(provenance(), before);
}
