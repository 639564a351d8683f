//! Random histories of three copies.

use serde_json::Value;

use super::{Person, Remote, git, sync_each};
use crate::support::play_seeds;

#[test]
fn all_copies_converge_in_every_field_whatever_the_order_and_the_clocks() {
    play_seeds(converges);
}

fn converges(seed: u64) {
    let (mut random, remote, is_team) = (fastrand::Rng::with_seed(seed), Remote::new(), seed.is_multiple_of(2));
    let people =
        ["Ann", "Bob", "Cy"].map(|name| if is_team { Person::in_team(name, &remote) } else { Person::new("Ann") });
    for person in people.iter().filter(|_| !is_team) {
        person.machine.run(&["sync", "personal", remote.url(), "--yes"]);
    }
    for step in 0..26 {
        let who = random.usize(..3);
        let person = &people[who];
        let service = random.choice(["gateway", "search service"]).unwrap();
        let ending = random.choice(["", "", " in every environment"]).unwrap();
        let fact = format!("the {service} listens on port 808{}{ending}.", random.u8(..3));
        let known = person.machine.memories();
        let id = known.get(random.usize(..known.len().max(1))).map(|memory| memory["id"].as_str().unwrap());
        let state = random.choice(["active", "active", "superseded", "candidate", "archived"]).unwrap();
        let command = match (random.u8(..14), id) {
            (0..4, _) => vec!["sync", "--yes"],
            (4 | 5, Some(id)) => vec!["edit", id, "--state", state],
            (6, Some(id)) => vec!["edit", id, "--text", &fact],
            (7, Some(id)) => vec!["edit", id, "--tags", service, "--kind", "decision"],
            (8, Some(id)) => vec!["forget", id, "--yes"],
            (9, _) => vec!["remember", "--project", &person.shop, "--kind", "fact", &fact],
            _ => {
                // Some clocks are days ahead.
                let (session, days_ago) = (format!("{who}-{step}"), random.i64(-5..20));
                person.machine.chat(person.name, &session, days_ago, &[&format!("Remember that {fact}")]);
                println!("seed {seed}: {who} says {fact:?} {days_ago} days ago");
                vec!["run", "--once", "--until", "distil"]
            }
        };
        println!("seed {seed}: {who} runs {command:?}\n{}", person.machine.run(&command));
    }
    people[0].remember("rule", "Never force-push");
    for _ in 0..3 {
        sync_each(&people.each_ref());
    }

    for (who, person) in people.iter().enumerate() {
        println!("seed {seed}: {who} ends with\n{}", person.machine.run(&["list", "--all"]));
    }

    // A copy also has what its owner never shared, and what a teammate has forgotten of their own.
    let (on_the_remote, claims) =
        (remote.newest(), git(&remote.0.home, &["grep", "-h", "", "memtail", "--", "claims"]));
    let is_shared = |memory: &Value| {
        let id = memory["id"].as_str().unwrap();
        claims.lines().any(|line| line.contains(&format!("\"id\":\"{id}\"")) && !line.contains("\"text\":\"\""))
    };
    assert!(on_the_remote.contains("force-push"));
    let states = people.each_ref().map(|person| person.state().into_iter().partition::<Vec<_>, _>(is_shared));
    for (who, (shared, own)) in states.iter().enumerate() {
        for (ours, theirs) in shared.iter().zip(&states[0].0) {
            assert_eq!(ours.to_string(), theirs.to_string(), "seed {seed}, copy {who}");
        }
        assert_eq!(shared.len(), states[0].0.len(), "seed {seed}, copy {who}");
        let is_untold =
            |memory: &Value| memory["state"] != "active" || on_the_remote.contains(memory["id"].as_str().unwrap());
        assert!(own.iter().all(is_untold), "seed {seed}, copy {who}: {own:#?}");
    }
}
