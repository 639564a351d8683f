//! A team gets only what the user approved.

use super::{Person, Remote, sync_each};

#[test]
fn a_team_remote_gets_the_projects_memories_after_a_yes_and_nothing_personal() {
    let (remote, ann) = (Remote::new(), Person::new("Ann"));
    ann.machine.chat("Ann", "a", 1, &["Remember that we deploy with Nomad. Also fix the wombat page."]);
    ann.machine.catch_up();
    ann.remember("preference", "Answers should be short as a haiku");
    ann.remember("fact", "I am allergic to peanuts");
    ann.machine.run(&["remember", "--project", &ann.machine.project("other"), "--kind", "rule", "Always use Bazel"]);
    let shown = ann.machine.run_with_input(&["sync", "team", remote.url(), "--project", &ann.shop], "n\n");
    assert!(shown.contains("1 memory will go") && shown.contains("Nomad"), "{shown}");
    assert_eq!(remote.history(), "");

    ann.machine.run(&["sync", "team", remote.url(), "--project", &ann.shop, "--yes"]);
    assert!(ann.machine.fail(&["sync", "personal", remote.url(), "--yes"]).contains("repository of its own"));
    assert!(
        Person::new("Ann").machine.fail(&["sync", "personal", remote.url(), "--yes"]).contains("it is a team remote")
    );
    let history = remote.history();
    assert!(history.contains("Nomad"));
    ["haiku", "peanuts", "Bazel", "wombat", &ann.shop]
        .iter()
        .for_each(|private| assert!(!history.contains(private), "{private}"));

    let bob = Person::in_team("Bob", &remote);
    let told = bob.machine.run(&["context", "--project", &bob.shop, "how do we deploy?"]);
    assert!(told.contains("Nomad") && told.contains("Ann"), "{told}");
}

#[test]
fn a_new_value_that_is_personal_closes_the_old_one_and_stays_here() {
    let remote = Remote::new();
    let (ann, bob) = (Person::in_team("Ann", &remote), Person::in_team("Bob", &remote));
    ann.say(3, "the gateway listens on port 8080.");
    ann.sync();
    ann.say(1, "the gateway listens on port 9090.");
    ann.machine.run(&["edit", &ann.machine.id("9090"), "--kind", "preference"]);
    ann.sync();
    bob.sync();
    assert_eq!((bob.machine.memories().len(), bob.machine.active().len()), (1, 0));

    ann.machine.run(&["edit", &ann.machine.id("8080"), "--kind", "preference", "--tags", "numbat"]);
    ann.sync();
    assert!(!remote.history().contains("port 9090") && !remote.history().contains("numbat"));
}

#[test]
fn a_team_gets_only_the_words_that_the_user_approved() {
    let remote = Remote::new();
    let (ann, bob) = (Person::in_team("Ann", &remote), Person::in_team("Bob", &remote));
    bob.remember("rule", "Never force-push");
    bob.sync();
    ann.remember("decision", "Sessions are kept in Redis");
    ann.remember("todo", "Order the quokka posters");
    ann.remember("fact", "Marta is away for her knee surgery");

    // The timer and a script without `--yes` only receive.
    ann.machine.settings("");
    ann.machine.catch_up();
    assert_eq!(ann.machine.memory("force-push")["author"], "@Bob");
    assert!(ann.machine.run(&["sync"]).contains("3 memories wait"));
    assert!(ann.machine.run_with_input(&["sync"], "n\n").contains("sent 0"));
    assert!(!remote.history().contains("Redis"));

    ann.machine.run(&["sync", "withhold", &ann.machine.id("quokka")]);
    assert!(ann.machine.run_with_input(&["sync"], "y\n").contains("sent 1"));
    assert!(ann.sync().contains("look personal"));
    assert!(remote.history().contains("Redis"));
    ann.edit("Redis", &["--text", "Sessions are kept in Redis, says the wombat", "--tags", "numbat"]);
    ann.machine.run(&["sync"]);
    ["quokka", "Marta", "wombat", "numbat"].iter().for_each(|word| assert!(!remote.history().contains(word), "{word}"));

    assert_eq!(ann.machine.json(&["sync", "waiting", "--all", "--json"]).as_array().unwrap().len(), 3);
    ann.machine.run(&["sync", "approve", &ann.machine.id("Marta"), &ann.machine.id("quokka")]);
    sync_each(&[&ann, &bob]);
    assert_eq!(bob.state(), ann.state());
    assert!(bob.machine.run(&["sync", "waiting"]).contains("Nothing waits"));
}

#[test]
fn a_withheld_value_closes_the_old_one_and_can_follow_later() {
    let (remote, personal) = (Remote::new(), Remote::new());
    let [desk, laptop, bob] = ["Ann", "Ann", "Bob"].map(|name| Person::in_team(name, &remote));
    desk.say(3, "the gateway listens on port 8080.");
    desk.sync();
    desk.say(1, "the gateway listens on port 9090.");
    desk.machine.run(&["sync", "withhold", &desk.machine.id("9090")]);
    for person in [&desk, &laptop] {
        person.machine.run(&["sync", "personal", personal.url(), "--yes"]);
    }
    sync_each(&[&laptop, &desk, &bob]);
    assert!(laptop.machine.active()[0].contains("9090") && bob.machine.active().is_empty());
    assert!(!remote.history().contains("port 9090"));

    desk.machine.run(&["sync", "approve", &desk.machine.id("9090")]);
    sync_each(&[&desk, &bob]);
    assert_eq!(bob.state(), desk.state());
}

#[test]
fn a_team_gets_nothing_more_of_a_project_that_is_excluded_or_local_only() {
    for is_excluded in [true, false] {
        let remote = Remote::new();
        let ann = Person::in_team("Ann", &remote);
        ann.remember("decision", "Sessions are kept in Redis");
        ann.machine.run(&["sync", "approve", &ann.machine.id("Redis")]);
        if is_excluded {
            ann.machine.run(&["project", "exclude", &ann.shop, "--keep"]);
        } else {
            ann.machine.settings("[projects.'~/code/Ann']\nlocal_only = true\n");
        }
        ann.sync();
        assert!(!remote.history().contains("Redis"));
    }
}

#[test]
fn a_backup_brings_the_users_answers_to_a_new_machine_and_undoes_no_later_one() {
    let remote = Remote::new();
    let (old, new) = (Person::in_team("Ann", &remote), Person::new("Ann"));
    let backup = old.machine.home.join("backup.gz").to_str().unwrap().to_owned();
    old.remember("decision", "Sessions are kept in Redis");
    old.remember("todo", "Order the quokka posters");
    old.machine.run(&["sync", "approve", &old.machine.id("Redis")]);
    old.machine.run(&["sync", "withhold", &old.machine.id("quokka")]);
    old.machine.run(&["backup", &backup]);
    old.machine.run(&["sync", "withhold", &old.machine.id("Redis")]);
    old.machine.run(&["restore", &backup, "--yes"]);
    old.sync();
    assert!(!remote.history().contains("Redis"));

    new.machine.run(&["restore", &backup, "--yes"]);
    new.machine.run(&["sync", "team", remote.url(), "--project", &new.shop, "--yes"]);
    assert!(remote.history().contains("Redis") && !remote.history().contains("quokka"));
}

#[test]
fn an_archived_memory_is_asked_about_once_it_has_merged_with_a_teammates() {
    let remote = Remote::new();
    let [ann, bob] = Person::pair(&remote, true);
    ann.say(2, "the gateway listens on port 8080.");
    bob.say(3, "the gateway listens on port 8080.");
    bob.edit("8080", &["--text", "The old gateway is gone", "--state", "archived"]);
    sync_each(&[&ann, &bob, &ann]);
    assert_eq!(ann.state(), bob.state());
}
