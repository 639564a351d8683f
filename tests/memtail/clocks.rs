//! One wrong date must not win for ever, swallow new data or expire a history.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};

use crate::support::{Sandbox, files_below};

const A_YEAR_AHEAD: i64 = 365;

/// Runs a command with the clock wrong by so many days.
#[track_caller]
fn run_at(sandbox: &Sandbox, days: i64, arguments: &[&str]) {
    let output = sandbox.command(arguments).env("MEMTAIL_TEST_CLOCK", format!("{}h", 24 * days)).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn say_port(sandbox: &Sandbox, session: &str, days_ago: i64, port: u16) {
    sandbox.chat("shop", session, days_ago, &[&format!("Remember that the proxy listens on port {port}.")]);
}

#[track_caller]
fn assert_port(sandbox: &Sandbox, port: u16) {
    let active = sandbox.active();
    assert!(active.len() == 1 && active[0].contains(&port.to_string()), "{active:?}");
}

#[test]
fn a_turn_dated_in_the_future_was_said_when_its_file_was_written() {
    let sandbox = Sandbox::new();
    say_port(&sandbox, "older", 2, 7001);
    say_port(&sandbox, "ahead", -A_YEAR_AHEAD, 7002);
    sandbox.catch_up();
    assert_port(&sandbox, 7002);
    let times = sandbox.turns().into_iter().map(|turn| turn["time"].as_str().unwrap().parse::<Timestamp>().unwrap());
    assert!(times.max().unwrap() <= Timestamp::now());
    say_port(&sandbox, "newer", 0, 7003);
    sandbox.catch_up();
    assert_port(&sandbox, 7003);
}

#[test]
fn a_new_turn_dated_1970_is_new() {
    let sandbox = Sandbox::new();
    say_port(&sandbox, "a", 2, 7001);
    sandbox.catch_up();
    say_port(&sandbox, "a", Timestamp::now().as_second() / 86_400, 7002);
    sandbox.catch_up();
    assert_port(&sandbox, 7002);
}

#[test]
fn what_was_said_under_a_wrong_clock_takes_its_turn() {
    for error in [A_YEAR_AHEAD, -A_YEAR_AHEAD] {
        let sandbox = Sandbox::new();
        let shop = sandbox.project("shop");
        say_port(&sandbox, "before", 2, 7001);
        sandbox.catch_up();
        run_at(&sandbox, error, &["remember", "--project", &shop, "The proxy listens on port 7002"]);
        assert_port(&sandbox, 7002);
        run_at(&sandbox, error, &["edit", &sandbox.id("7002"), "--state", "active"]);
        say_port(&sandbox, "after", 0, 7003);
        sandbox.catch_up();
        assert_port(&sandbox, 7003);

        sandbox.run(&["backup", "all.gz"]);
        sandbox.run(&["rebuild"]);
        assert_port(&sandbox, 7003);
        fs::remove_dir_all(sandbox.data()).unwrap();
        sandbox.run(&["restore", "all.gz", "--yes"]);
        assert_port(&sandbox, 7003);
    }
}

#[test]
fn a_transcript_whose_file_is_dated_ahead_too_does_not_win() {
    let sandbox = Sandbox::new();
    say_port(&sandbox, "ahead", -A_YEAR_AHEAD, 7001);
    let later = SystemTime::now() + Duration::from_hours(24 * A_YEAR_AHEAD as u64 + 1);
    File::open(sandbox.transcript("shop", "ahead")).unwrap().set_modified(later).unwrap();
    sandbox.catch_up();
    sandbox.run(&["remember", "--project", &sandbox.project("shop"), "The proxy listens on port 7002"]);
    sandbox.run(&["rebuild"]);
    assert_port(&sandbox, 7002);
}

#[test]
fn a_purge_keeps_out_a_misdated_turn_and_nothing_new() {
    let sandbox = Sandbox::new();
    let shop = sandbox.project("shop");
    sandbox.chat("shop", "a", -A_YEAR_AHEAD, &["feed the axolotl"]);
    sandbox.catch_up();
    sandbox.run(&["project", "exclude", &shop, "--purge"]);
    sandbox.run(&["project", "include", &shop]);
    sandbox.chat("shop", "a", 0, &["fix the footer"]);
    sandbox.run(&["remember", "--project", &shop, "--kind", "rule", "Always squash commits"]);
    sandbox.catch_up();
    sandbox.run(&["forget", "--all-about", "something else", "--yes"]);
    assert_eq!(
        (sandbox.said(), sandbox.active()),
        (vec!["fix the footer".into()], vec!["Always squash commits".into()])
    );
}

#[test]
fn forgetting_under_a_wrong_clock_takes_the_past_and_spares_what_follows() {
    for error in [A_YEAR_AHEAD, -A_YEAR_AHEAD] {
        let sandbox = Sandbox::new();
        sandbox.chat("shop", "read", 3, &["feed the axolotl"]);
        sandbox.catch_up();
        sandbox.chat("shop", "unread", 9, &["buy an axolotl"]);
        run_at(&sandbox, error, &["forget", "--all-about", "axolotl", "--yes"]);
        sandbox.chat("shop", "later", 0, &["draw an axolotl"]);
        for _ in 0..2 {
            sandbox.catch_up();
            let mut said = sandbox.said();
            said.sort();
            assert_eq!(said, ["[forgotten]", "[forgotten]", "draw an axolotl"], "{error} days");
            sandbox.delete_database();
        }
    }
}

#[test]
fn a_jump_ahead_expires_nothing_until_the_clock_has_kept_to_it() {
    let sandbox = Sandbox::new();
    sandbox.settings("[storage]\nretention_days = 30\n");
    sandbox.chat("shop", "a", 1, &["fix the footer"]);
    sandbox.catch_up();
    for _ in 0..2 {
        run_at(&sandbox, A_YEAR_AHEAD, &["run", "--once"]);
        assert_eq!(sandbox.said(), ["fix the footer"]);
    }
    run_at(&sandbox, A_YEAR_AHEAD + 40, &["run", "--once"]);
    assert!(sandbox.said().is_empty());
    sandbox.catch_up();
    assert_eq!(sandbox.said(), ["fix the footer"], "its transcript still has it");
}

#[test]
fn recovery_takes_the_last_backup_and_not_the_one_with_the_latest_date() {
    let sandbox = Sandbox::new();
    sandbox.run(&["remember", "I have a cat"]);
    run_at(&sandbox, A_YEAR_AHEAD, &["run", "--once"]);
    sandbox.run(&["edit", &sandbox.id("cat"), "--state", "archived"]);
    sandbox.catch_up();
    assert_eq!(files_below(&sandbox.data().join("backups")).len(), 2);
    sandbox.delete_database();
    sandbox.catch_up();
    assert_eq!(sandbox.memory("cat")["state"], "archived");
}

#[test]
fn a_pause_holds_until_it_is_resumed_whatever_the_clock_does() {
    let jumps = [A_YEAR_AHEAD, -A_YEAR_AHEAD].into_iter().flat_map(|off| [vec![off, 0], vec![0, off], vec![0, off, 0]]);
    for shown in jumps {
        let (paused_at, resumed_at) = (shown[0], shown[shown.len() - 1]);
        let sandbox = Sandbox::new();
        sandbox.chat("shop", "before", 5, &["before"]);
        sandbox.catch_up();
        run_at(&sandbox, paused_at, &["pause"]);
        for &days in &shown {
            sandbox.chat("shop", &format!("during{days}"), -days, &["during"]);
            let written = Timestamp::now() + SignedDuration::from_hours(24 * days);
            let file = File::open(sandbox.transcript("shop", &format!("during{days}"))).unwrap();
            file.set_modified(written.try_into().unwrap()).unwrap();
            run_at(&sandbox, days, &["run", "--once"]);
        }
        run_at(&sandbox, resumed_at, &["resume"]);
        sandbox.catch_up();
        sandbox.chat("shop", "later", 0, &["later"]);
        sandbox.delete_database();
        fs::remove_dir_all(sandbox.data().join("archive")).unwrap();
        sandbox.catch_up();
        let mut said = sandbox.said();
        said.sort();
        assert_eq!(said, ["before", "later"], "the clock was {shown:?} days off");
    }
}

#[test]
fn an_ambiguous_date_from_years_ago_is_old() {
    for date in ["05/06/2020 09:30", "5/6/20", "05-06-2020", "Spring 2020"] {
        let sandbox = Sandbox::new();
        say_port(&sandbox, "a", 7, 7002);
        sandbox.catch_up();
        let old = serde_json::json!({"role": "user", "content": "the proxy was new then", "time": date});
        let file = sandbox.write("old.jsonl", format!("{old}\n"));
        sandbox.run(&["import", file.to_str().unwrap()]);
        assert!(sandbox.turns()[1]["time"].as_str().unwrap().starts_with("2020-"), "{date}");
    }
}
