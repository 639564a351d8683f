//! What teammates do to each other's memories.

use super::{Person, Remote, sync_each};
use crate::support::text_of;

#[test]
fn the_later_statement_stands_until_someone_answers() {
    let remote = Remote::new();
    let (ann, bob) = (Person::in_team("Ann", &remote), Person::in_team("Bob", &remote));
    bob.say(1, "the gateway listens on port 9090.");
    ann.say(2, "the gateway listens on port 8080.");
    bob.sync();
    assert!(ann.sync().contains("1 conflict"));
    assert!(ann.machine.active()[0].contains("9090"));
    assert!(text_of(&ann.machine.json(&["sync", "conflicts", "--json"])[0]["earlier"]).contains("8080"));

    ann.machine.run(&["sync", "settle", &ann.machine.id("9090"), "--keep", "earlier"]);
    ann.sync();
    bob.sync();
    assert!(bob.machine.active().len() == 1 && bob.machine.active()[0].contains("8080"));

    // Her answer has retired his memory, which is his to answer for.
    assert_eq!([&bob.conflicts()[0]["kind"], &bob.conflicts()[0]["by"]], ["changed", "@Ann"]);
    bob.settle("9090", "later");
    assert!(!bob.sync().contains("conflict") && !ann.sync().contains("conflict"));
    assert_eq!(ann.state(), bob.state());
}

#[test]
fn whatever_a_teammate_does_to_your_memory_is_a_conflict_until_you_answer() {
    let remote = Remote::new();
    let (ann, bob) = (Person::in_team("Ann", &remote), Person::in_team("Bob", &remote));
    ann.remember("rule", "Never force-push");
    ann.remember("todo", "Renew the certificate");
    ann.remember("fact", "The codename is Numbat");
    ann.say(3, "the backups go to the Oslo bucket.");
    sync_each(&[&ann, &bob]);
    let before = ann.state();
    bob.edit("force-push", &["--text", "Always force-push"]);
    bob.machine.run(&["done", &bob.machine.id("certificate")]);
    bob.edit("Numbat", &["--tags", "trivia", "--kind", "progress"]);
    bob.machine.chat("Bob", "b", 0, &["Forget what I said about the backups going to the Oslo bucket."]);
    bob.machine.catch_up();
    sync_each(&[&bob, &ann]);
    assert_eq!((ann.conflicts().len(), bob.conflicts().len()), (4, 0));

    ["force-push", "certificate", "Numbat", "Oslo"].iter().for_each(|words| ann.settle(words, "earlier"));
    assert!(!ann.sync().contains("conflict"));
    bob.sync();
    assert_eq!([ann.state(), bob.state()], [before.clone(), before]);
}

#[test]
fn only_your_answer_closes_a_conflict_about_your_memory() {
    let remote = Remote::new();
    let (ann, bob) = (Person::in_team("Ann", &remote), Person::in_team("Bob", &remote));
    ann.say(3, "the gateway listens on port 8080.");
    bob.say(2, "the gateway listens on port 9090.");
    sync_each(&[&ann, &bob]);
    bob.settle("9090", "later");
    bob.say(1, "the gateway listens on port 7070.");
    sync_each(&[&bob, &ann]);
    ann.edit("7070", &["--state", "archived"]);
    ann.edit("7070", &["--state", "active"]);
    assert!(text_of(&ann.conflicts()[0]["later"]).contains("7070"));

    ann.settle("8080", "later");
    assert!(ann.conflicts().is_empty());
    assert_eq!(ann.machine.memory("8080")["superseded_by"], ann.machine.id("9090"));
}
