//! What is forgotten, purged or taken back on one copy.

use serde_json::{Value, json};

use super::{Person, Remote, git, sync_each};
use crate::support::text_of;

#[test]
fn a_personal_remote_carries_everything_and_forgetting_reaches_the_other_machines_turns() {
    let (remote, desk, laptop) = (Remote::new(), Person::new("Ann"), Person::new("Ann"));
    desk.say(3, "this project's codename is Numbat.");
    desk.machine.run(&["remember", "--all-projects", "I am allergic to peanuts"]);
    for person in [&desk, &laptop] {
        person.machine.run(&["sync", "personal", remote.url(), "--yes"]);
    }
    assert_eq!(laptop.state(), desk.state());
    assert_eq!(laptop.machine.memory("Numbat")["project"], "repo:example.com/acme/shop");
    assert!(laptop.machine.run(&["recall", "--project", &laptop.shop, "codename"]).contains("Numbat"));
    laptop.say(1, "the gateway listens on port 8080.");
    laptop.sync();
    assert_eq!(laptop.machine.memory("Numbat")["project"], laptop.shop);

    laptop.machine.run(&["forget", &laptop.machine.id("Numbat"), "--yes"]);
    laptop.machine.run(&["forget", "--all-about", "peanuts", "--yes"]);
    assert!(laptop.sync().contains("history still holds the text"));
    desk.sync();
    for word in ["Numbat", "peanuts"] {
        assert!(desk.machine.files_holding(word).is_empty() && laptop.machine.files_holding(word).is_empty());
        assert!(!remote.newest().contains(word));
    }

    // In a new repository the branch becomes the default one, which can't be deleted.
    git(&remote.0.home, &["symbolic-ref", "HEAD", "refs/heads/memtail"]);
    assert!(remote.history().contains("Numbat"));
    desk.machine.run(&["sync", "squash", "--personal", "--yes"]);
    laptop.sync();
    assert!(remote.history().contains("8080") && !remote.history().contains("Numbat"));
}

#[test]
fn a_teammates_forgetting_only_retires_your_own_memory() {
    let remote = Remote::new();
    let [ann, bob, cy] = ["Ann", "Bob", "Cy"].map(|name| Person::in_team(name, &remote));
    ann.remember("fact", "The codename is Numbat");
    sync_each(&[&ann, &bob, &cy]);
    bob.machine.run(&["forget", "--all-about", "numbat", "--yes"]);
    // Erasing must not get in the way of what the same sync has to send.
    cy.remember("rule", "Never force-push");
    cy.machine.run(&["edit", &cy.machine.id("Numbat"), "--text", "The codename is Numbat for now"]);
    sync_each(&[&bob, &ann, &cy]);
    assert!(cy.machine.files_holding("numbat").is_empty());
    assert_eq!(ann.machine.memory("Numbat")["state"], "archived");

    assert_eq!(ann.conflicts()[0]["kind"], "forgotten");
    ann.settle("Numbat", "earlier");
    assert!(!ann.sync().contains("conflict"));
    assert_eq!(ann.machine.memory("Numbat")["state"], "active");
    assert!(!remote.newest().contains("Numbat"));
}

#[test]
fn forgetting_a_new_value_leaves_the_old_one_closed_for_everyone() {
    let remote = Remote::new();
    let [ann, bob, cy] = ["Ann", "Bob", "Cy"].map(|name| Person::in_team(name, &remote));
    cy.say(5, "the gateway listens on port 8080.");
    ann.say(1, "the gateway listens on port 9090.");
    sync_each(&[&cy, &ann, &bob, &cy]);
    bob.machine.run(&["forget", &bob.machine.id("9090"), "--yes"]);
    sync_each(&[&bob, &ann, &cy, &bob]);
    assert!(ann.machine.active().is_empty() && bob.machine.active().is_empty() && cy.machine.active().is_empty());
    assert!(text_of(&cy.conflicts()[0]["earlier"]).contains("8080"));
}

#[test]
fn a_purge_reaches_your_other_machine_but_not_the_team() {
    let (team, personal) = (Remote::new(), Remote::new());
    let (desk, laptop) = (Person::in_team("Ann", &team), Person::new("Annie"));
    desk.remember("fact", "The codename is Numbat");
    for person in [&desk, &laptop] {
        person.machine.run(&["sync", "personal", personal.url(), "--yes"]);
    }
    desk.sync();
    laptop.machine.run(&["project", "exclude", "repo:example.com/acme/shop", "--purge"]);
    sync_each(&[&laptop, &desk, &desk]);
    assert!(desk.machine.memories().is_empty() && team.newest().contains("Numbat"));
}

#[test]
fn a_secret_that_is_found_late_leaves_the_remote_and_the_other_copies() {
    for (is_team, by_pattern) in [(false, false), (true, false), (false, true)] {
        let remote = Remote::new();
        let [ann, other] = Person::pair(&remote, is_team);
        ann.say(2, "we always use marmalade42 for staging.");
        ann.remember("fact", "The nightly job connects with marmalade42");
        ann.remember("rule", "Never force-push");
        sync_each(&[&ann, &other]);
        assert_eq!(other.machine.active().len(), 3);
        if by_pattern {
            ann.machine.settings("[privacy]\npatterns = ['marmalade[0-9]+']\n");
        } else {
            ann.machine.chat("Ann", "late", 0, &["the staging password is marmalade42"]);
        }
        ann.machine.catch_up();
        sync_each(&[&ann, &other, &ann]);
        assert!(!remote.newest().contains("marmalade") && !other.sync().contains("Refused"));
        assert!(
            ann.machine.files_holding("marmalade").is_empty() && other.machine.files_holding("marmalade").is_empty()
        );
        assert_eq!(ann.machine.active(), ["Never force-push", "The nightly job connects with [REDACTED]"]);
    }
}

#[test]
fn a_topic_leaves_the_teams_remote_after_its_project_was_purged_here() {
    let remote = Remote::new();
    let ann = Person::in_team("Ann", &remote);
    ann.remember("fact", "The codename is Numbat");
    ann.remember("rule", "Never force-push");
    ann.sync();
    ann.machine.run(&["project", "exclude", &ann.shop, "--purge"]);
    ann.machine.run(&["forget", "--all-about", "numbat", "--yes"]);
    ann.sync();
    assert!(!remote.newest().contains("Numbat") && remote.newest().contains("force-push"));
}

#[test]
fn a_prompt_that_is_rewound_after_it_was_shared_counts_on_no_copy() {
    for is_team in [false, true] {
        let remote = Remote::new();
        let [ann, other] = Person::pair(&remote, is_team);
        // An export shows the branch that was last written to.
        let prompts = [
            (None, "Remember that the gateway listens on port 8080."),
            (Some("0"), "Noted."),
            (Some("1"), "Remember that the gateway listens on port 9090."),
            (Some("1"), "Add a login page."),
            (Some("2"), "Add a cart."),
        ];
        let export_until = |last: usize| {
            let node = |(id, (parent, prompt)): (usize, &(Option<&str>, &str))| {
                let (content, time) = (json!({"content_type": "text", "parts": [prompt]}), 1_750_000_000 + id);
                let role = if id == 1 { "assistant" } else { "user" };
                let message = json!({"author": {"role": role}, "create_time": time, "content": content});
                (id.to_string(), json!({"parent": parent, "message": message}))
            };
            let mapping = Value::from_iter(prompts[..=last].iter().enumerate().map(node));
            let export =
                json!([{"id": "chat", "title": "Ports", "current_node": last.to_string(), "mapping": mapping}]);
            let file = ann.machine.write(format!("{last}.json"), export.to_string());
            ann.machine.run(&["import", file.to_str().unwrap(), "--project", &ann.shop]);
            sync_each(&[&ann, &other, &ann]);
            assert_eq!(ann.state(), other.state());
            other.machine.active()
        };
        for (last, port) in [(2, 9090), (3, 8080), (4, 9090)] {
            assert_eq!(export_until(last), [format!("the gateway listens on port {port}")]);
        }
    }
}
