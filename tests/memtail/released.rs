//! Every released store format has to keep opening, whole. Its folder in `fixtures/` is never made again.

use std::fs;
use std::path::Path;

use crate::support::{Sandbox, files_below};

fn with_store(fixture: &str) -> Sandbox {
    let (sandbox, fixture) = (Sandbox::new(), Path::new("fixtures").join(fixture));
    for file in files_below(&fixture) {
        sandbox.write(sandbox.data().join(file.strip_prefix(&fixture).unwrap()), fs::read(&file).unwrap());
    }
    sandbox
}

#[track_caller]
fn assert_whole(sandbox: &Sandbox) {
    let said = sandbox.said();
    assert_eq!(said.len(), 20);
    assert!(said.contains(&"这个项目统一用 pnpm，别用 npm".to_owned()));
    assert_eq!(sandbox.memory("Helix")["state"], "active");
    assert_eq!(sandbox.memory("pnpm 10")["project"], "/demo/teashop");
    assert_eq!(sandbox.memory("TLS certificate")["state"], "done");
    assert_eq!(sandbox.memory("8443")["superseded_by"], sandbox.id("9443"));
    assert!(sandbox.run(&["search", "--all-projects", "webhook"]).contains("mock never sends"));
    assert!(sandbox.files_holding("花生").is_empty());
}

#[test]
fn a_store_of_format_1_opens() {
    let sandbox = with_store("store-1");
    assert_whole(&sandbox);
    // Reading the history again meets the same keys, and the tombstones.
    sandbox.run(&["run", "--once", "--watch", fs::canonicalize("fixtures/history").unwrap().to_str().unwrap()]);
    sandbox.run(&["rebuild"]);
    assert_whole(&sandbox);
}

#[test]
fn an_index_of_format_1_that_holds_korean_is_made_again() {
    let sandbox = with_store("store-1");
    let as_it_was_written = "INSERT INTO turn_terms (turn_terms) VALUES ('delete-all');
         INSERT INTO turn_terms (rowid, terms) VALUES (1, '서버를')";
    rusqlite::Connection::open(sandbox.data().join("memtail.db")).unwrap().execute_batch(as_it_was_written).unwrap();
    assert_whole(&sandbox);
}

#[test]
fn a_backup_of_format_1_restores() {
    let sandbox = Sandbox::new();
    sandbox.run(&["restore", "--yes", fs::canonicalize("fixtures/backup-1.jsonl.gz").unwrap().to_str().unwrap()]);
    assert_whole(&sandbox);
}

/// A model reworded one of the judge's statements, rejected another, and found a third.
#[test]
fn a_models_reviews_of_format_1_become_a_reflection() {
    let restored = Sandbox::new();
    let backup = fs::canonicalize("fixtures/backup-1-reviews.jsonl.gz").unwrap();
    restored.run(&["restore", "--yes", backup.to_str().unwrap()]);
    for sandbox in [with_store("store-1-reviews"), restored] {
        sandbox.run(&["rebuild"]);
        assert_eq!(sandbox.active(), ["Deploys use Nomad.", "The kettle queue drains at 0300."]);
        assert!(sandbox.run(&["reflect", "--list", "--all-projects"]).contains("reviews by memtail 0.1"));
        sandbox.run(&["llm", "discard", "--yes"]);
        assert_eq!(sandbox.active(), ["Never commit directly to the main branch", "We always deploy with Nomad"]);
    }
}

#[test]
fn a_store_from_a_newer_release_is_refused_and_left_alone() {
    let sandbox = with_store("store-1");
    let database = sandbox.data().join("memtail.db");
    let mut bytes = fs::read(&database).unwrap();
    // The low byte of `user_version` in SQLite's header.
    bytes[63] = 200;
    fs::write(&database, &bytes).unwrap();
    assert!(sandbox.fail(&["run", "--once"]).contains("from a newer memtail"));
    assert_eq!(fs::read(&database).unwrap(), bytes);
}

#[test]
fn the_readmes_trial_tells_only_what_is_still_true() {
    let output = std::process::Command::new("fixtures/try").arg(env!("CARGO_BIN_EXE_memtail")).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let (_, told) = printed.split_once("$ memtail context").unwrap();
    assert!(output.status.success() && told.contains("9443") && !told.contains("8443"), "{printed}");
}

#[test]
fn a_reader_waits_for_the_process_that_migrates() {
    let sandbox = with_store("store-1");
    let held = memtail::internals::try_lock_file(&sandbox.data(), "writer.lock").unwrap().unwrap();
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| sandbox.said().len());
        std::thread::sleep(std::time::Duration::from_millis(300));
        drop(held);
        assert_eq!(reader.join().unwrap(), 20);
    });
}
