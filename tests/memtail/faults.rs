//! Kills, a full disk and a jumping clock. Nothing may be lost or doubled.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::Signal;
use serde_json::Value;

use crate::support::{Daemon, Sandbox, eventually, files_below};

/// Eight days of conversations, read but not yet sealed, whose transcripts are gone.
fn history() -> Sandbox {
    let sandbox = Sandbox::new();
    for day in 1..=8 {
        let fact = format!("Remember that the gateway listens on port 80{day}0.");
        sandbox.chat("shop", &format!("s{day}"), day, &[&fact, "> Noted. The wombat page is next.", "fix the footer"]);
    }
    sandbox.run(&["run", "--once", "--until", "distil"]);
    sandbox.run(&["edit", &sandbox.id("8010"), "--tags", "gateway"]);
    fs::remove_dir_all(sandbox.home.join(".claude")).unwrap();
    sandbox
}

fn contents(sandbox: &Sandbox) -> (Vec<Value>, Vec<Value>) {
    (sandbox.turns(), sandbox.memories())
}

/// Runs a command whole, and then has it killed at each of these fail points, each time from the same start.
/// `check` gets the contents from before and after the whole run, once a catch-up has followed the kill.
fn kill_at(points: &[&str], sandbox: &Sandbox, arguments: &[&str], check: impl Fn([&(Vec<Value>, Vec<Value>); 2])) {
    let start = tempfile::tempdir().unwrap();
    let copy = |from: &Path, to: &Path| {
        fs::remove_dir_all(to).unwrap();
        assert!(Command::new("cp").arg("-a").args([from, to]).status().unwrap().success());
    };
    copy(&sandbox.home, start.path());
    let before = contents(sandbox);
    sandbox.run(arguments);
    let after = contents(sandbox);
    for point in points {
        copy(start.path(), &sandbox.home);
        let output = sandbox.command(arguments).env("MEMTAIL_TEST_KILL_AT", point).output().unwrap();
        assert_eq!(output.status.signal(), Some(Signal::KILL.as_raw()), "{arguments:?} never reached {point}");
        sandbox.catch_up();
        println!("killed at {point}");
        check([&before, &after]);
        assert_eq!(sandbox.status()["set_aside"], Value::Array(Vec::new()));
    }
}

#[test]
fn a_kill_during_sealing_leaves_each_turn_in_the_archive_once() {
    let sandbox = history();
    sandbox.write(sandbox.data().join("archive/.draft-left"), "half a file");
    kill_at(&["seal-named", "seal-written"], &sandbox, &["run", "--once"], |[before, _]| {
        assert_eq!(&contents(&sandbox), before);
        let archive = files_below(&sandbox.data().join("archive"));
        let unpacked = Command::new("gzip").arg("-dc").args(archive).output().unwrap();
        assert!(unpacked.status.success(), "{}", String::from_utf8_lossy(&unpacked.stderr));
        assert_eq!(String::from_utf8(unpacked.stdout).unwrap().lines().count(), before.0.len());
    });
}

#[test]
fn a_kill_during_forgetting_is_made_up_for() {
    let sandbox = history();
    sandbox.catch_up();
    let points = [
        "erase-decided",
        "erase-records-revised",
        "erase-turns-revised",
        "seal-written",
        "erase-markdown-written",
        "erase-backups-filtered",
    ];
    kill_at(&points, &sandbox, &["forget", "--all-about", "8030", "--yes"], |[_, after]| {
        assert_eq!(&contents(&sandbox), after);
        assert!(sandbox.files_holding("port 8030").is_empty());
    });
}

#[test]
fn a_kill_during_recovery_loses_and_doubles_nothing() {
    let sandbox = history();
    sandbox.catch_up();
    let whole = (sandbox.said().len(), sandbox.active());
    sandbox.delete_database();
    kill_at(&["recovery-adopted", "seal-written", "restore-uncommitted"], &sandbox, &["run", "--once"], |_| {
        assert_eq!((sandbox.said().len(), sandbox.active()), whole);
    });
}

#[test]
fn a_kill_during_retention_is_made_up_for() {
    let sandbox = history();
    sandbox.catch_up();
    sandbox.settings("[storage]\nretention_days = 4\n");
    kill_at(&["erase-turns-revised", "retention-turns-deleted"], &sandbox, &["run", "--once"], |[before, after]| {
        assert_eq!(contents(&sandbox), (after.0.clone(), before.1.clone()));
        assert_eq!(files_below(&sandbox.data().join("archive")).len(), 3, "one for each day that is kept");
    });
}

#[test]
fn a_kill_during_a_rebuild_changes_nothing() {
    let sandbox = history();
    kill_at(&["distil-judged"], &sandbox, &["rebuild"], |[before, _]| assert_eq!(&contents(&sandbox), before));
}

#[test]
fn a_kill_during_a_restore_leaves_the_old_memories_or_the_backups() {
    let sandbox = history();
    sandbox.run(&["backup", "all.gz"]);
    sandbox.run(&["remember", "I have a cat"]);
    sandbox.catch_up();
    kill_at(&["restore-uncommitted", "restore-committed"], &sandbox, &["restore", "all.gz", "--yes"], |states| {
        assert_ne!(states[0], states[1]);
        assert!(states.contains(&&contents(&sandbox)));
    });
}

#[test]
fn a_kill_during_a_sync_is_made_up_for_by_the_next() {
    let sandbox = history();
    sandbox.write(".gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n");
    sandbox.settings("[sync]\ninterval_minutes = 0\n");
    let remote = sandbox.home.join("remote").to_str().unwrap().to_owned();
    assert!(
        Command::new("git")
            .args(["init", "--quiet", "--bare", &remote])
            .env("HOME", &sandbox.home)
            .status()
            .unwrap()
            .success()
    );
    let set_up = ["sync", "personal", &remote, "--yes"];
    kill_at(&["sync-received", "sync-pushed"], &sandbox, &set_up, |[before, _]| {
        // The killed command's git may still hold the remote's lock for a moment.
        eventually("a sync goes through", || sandbox.command(&set_up).output().unwrap().status.success());
        assert_eq!(&contents(&sandbox), before);
        let other = tempfile::tempdir().unwrap();
        let there =
            |arguments: &[&str]| sandbox.run(&[&["--home", other.path().to_str().unwrap()], arguments].concat());
        there(&set_up);
        assert_eq!(serde_json::from_str::<Vec<Value>>(&there(&["list", "--all", "--json"])).unwrap(), before.1);
    });
}

/// A limit on the size of files makes writes fail as a full disk does, and needs no privilege.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_blocks_capture_until_there_is_room_again() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let sandbox = history();
    let plain = sandbox.command(&["run"]);
    let mut shell = Command::new("sh");
    shell.args(["-c", "trap '' XFSZ; exec \"$0\" run"]).arg(plain.get_program()).stderr(Stdio::null());
    let daemon = Daemon(
        shell.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?)))).spawn().unwrap(),
    );
    let is_idle = |status: Value| status["running"] == true && status["pending"]["upkeep"] == 0;
    eventually("the daemon is idle", || is_idle(sandbox.status()));
    let room = |current| {
        prlimit(Some(Pid::from_child(&daemon.0)), Resource::Fsize, Rlimit { current, maximum: None }).unwrap()
    };

    let mut expected = sandbox.said();
    room(Some(0));
    sandbox.chat("shop", "new", 0, &["said on a full disk"]);
    eventually("status says why", || {
        sandbox.status()["blocked"].as_str().is_some_and(|why| why.contains("capture: ") && why.contains("disk"))
    });
    assert!(sandbox.fail(&["remember", "I have a cat"]).contains("disk"));
    let refusal = sandbox.ask(r#"{"v":1,"op":"remember","args":{"text":"I have a cat"}}"#);
    assert!(refusal["kind"].as_str().unwrap().starts_with("storage"), "{refusal}");
    assert_eq!(sandbox.said(), expected);

    room(None);
    expected.push("said on a full disk".to_owned());
    eventually("capture goes on", || sandbox.said() == expected);
    eventually("status is clear", || !sandbox.status()["blocked"].as_str().unwrap_or("").contains("capture: "));
}

#[test]
#[ignore = "needs libfaketime"]
fn a_clock_that_jumps_loses_nothing() {
    let library =
        files_below("/usr/lib".as_ref()).into_iter().find(|file| file.ends_with("libfaketimeMT.so.1")).unwrap();
    let sandbox = history();
    sandbox.run(&["remember", "--kind", "progress", "The checkout page is finished"]);
    let (clock, before) = (sandbox.write("clock", "+0d"), sandbox.active());
    let mut command = sandbox.command(&["run"]);
    command
        .env("LD_PRELOAD", library)
        .env("FAKETIME_TIMESTAMP_FILE", &clock)
        .env("FAKETIME_NO_CACHE", "1")
        .env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    let daemon = Daemon(command.stderr(Stdio::null()).spawn().unwrap());
    eventually("the daemon answers", || sandbox.status()["running"] == true);

    let mut expected = sandbox.said();
    for (jump, progress) in [("+400d", "archived"), ("-400d", "active"), ("+0d", "active")] {
        fs::write(&clock, jump).unwrap();
        daemon.signal(Signal::HUP);
        sandbox.chat("shop", "new", 0, &[jump]);
        expected.push(jump.to_owned());
        eventually("the turn is captured", || sandbox.said() == expected);
        sandbox.catch_up();
        assert_eq!(sandbox.memory("checkout")["state"], progress);
    }
    assert_eq!(sandbox.active(), before);
}
