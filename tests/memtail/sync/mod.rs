//! Three data folders and a local bare repository.

mod approval;
mod conflicts;
mod converging;
mod forgetting;
mod notes;
mod personal;
mod remotes;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::Sandbox;

pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=Mallory", "-c", "user.email=m@example.com"]).args(arguments).current_dir(folder);
    let output = git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", folder).output().unwrap();
    assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub struct Remote(Sandbox);

impl Remote {
    pub fn new() -> Self {
        let host = Sandbox::new();
        git(&host.home, &["init", "--bare", "--quiet"]);
        Self(host)
    }

    pub fn url(&self) -> &str {
        self.0.home.to_str().unwrap()
    }

    pub fn history(&self) -> String {
        git(&self.0.home, &["log", "--all", "--patch"])
    }

    pub fn newest(&self) -> String {
        git(&self.0.home, &["archive", "memtail"])
    }
}

/// A machine with a checkout of the shop, at a path of its own.
struct Person {
    machine: Sandbox,
    name: &'static str,
    shop: String,
}

impl Person {
    fn new(name: &'static str) -> Self {
        let machine = Sandbox::new();
        machine.write(".gitconfig", format!("[user]\nname = {name}\nemail = {name}@example.com\n"));
        machine.settings("[sync]\ninterval_minutes = 0\n");
        let url = if name == "Ann" { "git@example.com:acme/shop.git" } else { "https://example.com/acme/shop" };
        machine.write(format!("code/{name}/.git/config"), format!("[remote \"origin\"]\nurl = {url}\n"));
        Self { shop: machine.project(name), machine, name }
    }

    fn in_team(name: &'static str, remote: &Remote) -> Self {
        let person = Self::new(name);
        person.machine.run(&["sync", "team", remote.url(), "--project", &person.shop, "--yes"]);
        person
    }

    fn with_personal(remote: &Remote) -> Self {
        let person = Self::new("Ann");
        person.machine.run(&["sync", "personal", remote.url(), "--yes"]);
        person
    }

    /// Two of the user's machines, or two teammates.
    fn pair(remote: &Remote, is_team: bool) -> [Self; 2] {
        ["Ann", "Bob"].map(|name| if is_team { Self::in_team(name, remote) } else { Self::with_personal(remote) })
    }

    fn remember(&self, kind: &str, text: &str) {
        self.machine.run(&["remember", "--project", &self.shop, "--kind", kind, text]);
    }

    fn say(&self, days_ago: i64, text: &str) {
        self.machine.chat(
            self.name,
            &format!("{}{days_ago}", self.name),
            days_ago,
            &[&format!("Remember that {text}")],
        );
        self.machine.run(&["run", "--once", "--until", "distil"]);
    }

    fn sync(&self) -> String {
        self.machine.run(&["sync", "--yes"])
    }

    fn conflicts(&self) -> Vec<Value> {
        serde_json::from_value(self.machine.json(&["sync", "conflicts", "--json"])).unwrap()
    }

    fn settle(&self, words: &str, keep: &str) {
        self.machine.run(&["sync", "settle", &self.machine.id(words), "--keep", keep]);
    }

    fn edit(&self, words: &str, flags: &[&str]) {
        self.machine.run(&[&["edit", &self.machine.id(words)], flags].concat());
    }

    /// Every field of every memory, in terms that hold on each machine.
    fn state(&self) -> Vec<Value> {
        let mut memories = self.machine.memories();
        for memory in &mut memories {
            if memory["author"] == "user" {
                memory["author"] = json!(format!("@{}", self.name));
            }
            if memory["project"] == self.shop || memory["project"] == "repo:example.com/acme/shop" {
                memory["project"] = json!("shop");
            }
            // A team isn't told the names of conversations and turns.
            for source in memory["sources"].as_array_mut().unwrap() {
                *source = json!([source["key"], source["time"]]);
            }
        }
        memories.sort_by_key(|memory| memory["id"].to_string());
        memories
    }
}

fn sync_each(people: &[&Person]) {
    people.iter().for_each(|person| drop(person.sync()));
}
