//! `review`: what is asked, what each answer does for good, and undoing it.

use serde_json::{Value, json};

use crate::chat_server::ChatServer;
use crate::reflect::{name_model, note};
use crate::support::{Sandbox, text_of};
use crate::sync::git;

const PNPM: &str = "We always use pnpm in this project, never npm";
const MYSQL: &str = "Our database is MySQL";
const POSTGRES: &str = "We moved our database from MySQL to Postgres";

impl Sandbox {
    #[track_caller]
    fn operation(&self, name: &str, arguments: Value) -> Value {
        let reply = self.ask(&json!({"v": 1, "op": name, "args": arguments}).to_string());
        reply.get("ok").unwrap_or_else(|| panic!("{reply}")).clone()
    }

    /// Each question's reason and text.
    #[track_caller]
    pub fn questions(&self) -> Vec<(String, String)> {
        let queue = self.operation("review", json!({}));
        let items = queue["items"].as_array().unwrap().iter();
        items.map(|item| (item["reason"].as_str().unwrap().to_owned(), text_of(&item["memory"]))).collect()
    }

    #[track_caller]
    pub fn answer(&self, answer: &str, words: &str) -> Value {
        self.operation("answer_review", json!({"id": self.id(words), "answer": answer}))
    }
}

#[test]
fn a_dropped_statement_counts_as_never_said() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 3, &[MYSQL]);
    sandbox.chat("shop", "b", 2, &[POSTGRES]);
    let _daemon = sandbox.daemon(&[]);
    sandbox.catch_up();
    let item = &sandbox.operation("review", json!({}))["items"][0];
    assert_eq!((&item["reason"], &item["source"]["turn"]["text"]), (&json!("new"), &json!(POSTGRES)));
    assert!(text_of(&item["replaced"][0]).contains("MySQL"));

    let before = sandbox.memories();
    assert_eq!(sandbox.answer("drop", "Postgres")["memories"].as_array().unwrap().len(), 2);
    sandbox.run(&["rebuild"]);
    assert_eq!(sandbox.active(), [MYSQL]);
    assert_eq!(sandbox.memory("Postgres")["state"], "dropped");
    sandbox.operation("undo_review", json!({}));
    assert_eq!(sandbox.memories(), before);
}

#[test]
fn said_again_it_stays_dropped_unless_the_user_asks_for_it() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 3, &[PNPM]);
    let _daemon = sandbox.daemon(&[]);
    sandbox.catch_up();
    sandbox.answer("drop", "pnpm");
    sandbox.chat("shop", "b", 0, &[PNPM]);
    sandbox.chat("shop", "older", 9, &[PNPM]);
    sandbox.catch_up();
    assert_eq!((sandbox.active(), sandbox.questions()), (vec![], vec![]));
    sandbox.chat("shop", "c", 0, &[&format!("/remember {PNPM}")]);
    sandbox.catch_up();
    assert_eq!(sandbox.active(), [PNPM]);
}

#[test]
fn a_guess_stands_beside_a_confirmed_memory_until_the_user_chooses() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 3, &[MYSQL]);
    let _daemon = sandbox.daemon(&[]);
    sandbox.catch_up();
    sandbox.answer("keep", MYSQL);
    sandbox.chat("shop", "b", 0, &[POSTGRES]);
    sandbox.catch_up();
    assert_eq!(sandbox.active(), [MYSQL, POSTGRES]);

    for (answer, active) in [("earlier", vec![MYSQL]), ("later", vec![POSTGRES]), ("both", vec![MYSQL, POSTGRES])] {
        assert_eq!(sandbox.questions(), [("contradiction".into(), POSTGRES.into())]);
        sandbox.answer(answer, "Postgres");
        sandbox.run(&["rebuild"]);
        assert_eq!(sandbox.active(), active);
        assert_eq!(sandbox.questions(), []);
        sandbox.operation("undo_review", json!({}));
    }
}

#[test]
fn what_was_said_three_times_is_offered_to_the_projects_file() {
    let sandbox = Sandbox::new();
    (1..=3).for_each(|day| sandbox.chat("shop", &format!("s{day}"), day, &[PNPM]));
    let old = "\u{feff}# Shop\r\n\r\n## Don't\r\n- Push to main";
    let file = sandbox.write("code/shop/CLAUDE.md", old);
    let _daemon = sandbox.daemon(&[]);
    sandbox.catch_up();
    assert_eq!(sandbox.questions(), [("repeated".into(), PNPM.into())]);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), old);

    sandbox.answer("add_to_file", "pnpm");
    let new = format!("{old}\r\n\r\n## Standing instructions\r\n\r\n- {PNPM}\r\n");
    assert_eq!((std::fs::read_to_string(&file).unwrap(), sandbox.questions()), (new, vec![]));
    sandbox.operation("undo_review", json!({}));
    assert_eq!(std::fs::read_to_string(&file).unwrap(), old);
}

#[test]
fn a_script_can_list_answer_and_undo() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&["review"]), "There is nothing to review.\n");
    assert!(sandbox.fail(&["review", "undo"]).contains("no answer to undo"));
    sandbox.chat("shop", "a", 3, &[MYSQL, PNPM]);
    sandbox.catch_up();
    let (ids, before) = ([sandbox.id("MySQL"), sandbox.id("pnpm")], sandbox.memories());
    let listed = sandbox.run(&["review"]);
    assert!(listed.contains(&ids[0][..8]) && listed.contains("keep | drop | edit | everywhere"), "{listed}");
    assert!(sandbox.fail(&["review", "both", &ids[0]]).contains("give one of: keep, drop"));
    assert!(sandbox.fail(&["review", "edit", &ids[0]]).contains("a text goes with edit"));

    sandbox.run(&["review", "edit", &ids[0], "--text", "Our database is MariaDB"]);
    sandbox.run(&["review", "drop", &ids[0], &ids[1]]);
    assert_eq!((sandbox.active(), &sandbox.json(&["review", "--json"])["total"]), (vec![], &json!(0)));
    (0..3).for_each(|_| _ = sandbox.run(&["review", "undo"]));
    assert_eq!(sandbox.memories(), before);
}

#[test]
fn any_answers_are_undone_without_a_trace() {
    let sandbox = Sandbox::new();
    let said = [MYSQL, PNPM, "I am vegetarian", PNPM, POSTGRES, PNPM, "We always indent with tabs here"];
    said.iter().zip(0..).for_each(|(text, day)| sandbox.chat("shop", &format!("s{day}"), 9 - day, &[text]));
    let _daemon = sandbox.daemon(&[]);
    sandbox.catch_up();
    let state =
        || (sandbox.memories(), sandbox.questions(), std::fs::read(sandbox.home.join("code/shop/CLAUDE.md")).ok());
    let (mut random, mut before) = (fastrand::Rng::with_seed(1), Vec::new());
    for step in 0..40 {
        let queue = sandbox.operation("review", json!({}));
        match random.choice(queue["items"].as_array().unwrap()).filter(|_| before.is_empty() || random.u8(..3) > 0) {
            Some(item) => {
                before.push(state());
                let answer = random.choice(item["answers"].as_array().unwrap()).unwrap();
                let text = (answer == "edit").then(|| format!("Rule number {step} holds"));
                let (id, version) = (&item["memory"]["id"], &item["version"]);
                sandbox
                    .operation("answer_review", json!({"id": id, "answer": answer, "text": text, "version": version}));
            }
            None => {
                sandbox.operation("undo_review", json!({}));
                assert_eq!(state(), before.pop().unwrap(), "step {step}");
            }
        }
    }
}

#[test]
fn a_newer_judge_that_cuts_the_words_differently_does_not_bring_them_back() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 3, &["We always use pnpm in this project, and we never commit the lock file to main"]);
    sandbox.catch_up();
    let memories = sandbox.memories();
    memories.iter().for_each(|memory| _ = sandbox.run(&["review", "drop", memory["id"].as_str().unwrap()]));
    // An earlier judge would have given its claims other ids.
    let database = rusqlite::Connection::open(sandbox.data().join("memtail.db")).unwrap();
    for (memory, number) in memories.iter().zip(1..) {
        let (old, new) = (memory["id"].as_str().unwrap(), format!("{number:016x}"));
        database
            .execute_batch(&format!(
                "DELETE FROM links; UPDATE actions SET body = replace(body, '{old}', '{new}');
             UPDATE claims SET id = {number}, body = json_set(body, '$.id', '{new}', '$.text', 'other words {number}',
                 '$.quote', coalesce(body ->> 'quote', body ->> 'text')) WHERE body ->> 'id' = '{old}'"
            ))
            .unwrap();
    }
    sandbox.run(&["rebuild"]);
    let states: Vec<Value> = sandbox.memories().iter().map(|memory| memory["state"].clone()).collect();
    assert!(!states.is_empty() && states == vec!["dropped"; memories.len()], "{states:?}");
}

#[test]
fn done_takes_words_that_only_one_todo_has() {
    let sandbox = Sandbox::new();
    let shop = sandbox.project("shop");
    for todo in ["Renew the staging certificate", "Renew the domain", "给订单表加索引", "Upgrade server 12"] {
        sandbox.run(&["remember", "--kind=todo", "--project", &shop, todo]);
    }
    let done = |words: &[&'static str]| [&["done", "--project", &shop], words].concat();
    assert!(sandbox.fail(&done(&["renew"])).contains("several todos"));
    assert!(sandbox.fail(&done(&["renew", "the", "passport"])).contains("The nearest"));
    assert!(sandbox.fail(&done(&["server", "1"])).contains("no open todo"));
    assert!(sandbox.fail(&["done", "domain", "--project", &sandbox.project("blog")]).contains("no open todo"));
    assert_eq!(sandbox.active().len(), 4);
    sandbox.run(&done(&["renewed", "the", "cert"]));
    sandbox.run(&done(&["订单索引"]));
    sandbox.run(&["done", &sandbox.id("server")[..6]]);
    assert_eq!(sandbox.active(), ["Renew the domain"]);
}

#[test]
fn a_reflection_changes_nothing_that_was_reviewed() {
    let (sandbox, server) = (Sandbox::new(), ChatServer::start());
    name_model(&sandbox, &server, "");
    sandbox.chat("shop", "a", 3, &[MYSQL, "> Noted.", PNPM]);
    sandbox.catch_up();
    let (kept, dropped) = (sandbox.id("MySQL"), sandbox.id("pnpm"));
    sandbox.run(&["review", "keep", &kept]);
    sandbox.run(&["review", "drop", &dropped]);

    let reworded =
        note(&[("u1", MYSQL)], "The database is MySQL", json!({"continues": [&kept[..8]], "everywhere": true}));
    server.say(
        json!({"notes": [reworded, note(&[("u2", "always use pnpm")], "Use pnpm", json!({}))], "drop": [&kept[..8]]}),
    );
    sandbox.run(&["reflect", "--project", &sandbox.project("shop"), "--yes"]);
    assert_eq!(server.requests().len(), 1);
    assert_eq!(
        (sandbox.active(), &sandbox.memory("MySQL")["project"]),
        (vec![MYSQL.into()], &json!(sandbox.project("shop")))
    );
}

/// Machines of one person, or of a team, with a remote of this kind.
fn synced<const COUNT: usize>(remote: &Sandbox, kind: &str) -> [Sandbox; COUNT] {
    git(&remote.home, &["init", "--bare", "--quiet"]);
    [(); COUNT].map(|()| {
        let machine = Sandbox::new();
        machine.write(".gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n");
        let (shop, url) = (machine.project("shop"), remote.home.to_str().unwrap());
        let place = if kind == "team" { vec!["--project", &shop] } else { vec![] };
        machine.run(&[&["sync", kind, url, "--yes"], &place[..]].concat());
        machine
    })
}

#[test]
fn answers_and_their_undoing_reach_the_users_other_machine() {
    let remote = Sandbox::new();
    let [laptop, desktop] = synced(&remote, "personal");
    let sync = || [&laptop, &laptop, &desktop].map(|machine| machine.run(&["sync", "--yes"]));
    laptop.chat("shop", "a", 3, &[MYSQL, PNPM]);
    laptop.catch_up();
    sync();
    laptop.run(&["review", "keep", &laptop.id("MySQL")]);
    laptop.run(&["review", "drop", &laptop.id("pnpm")]);
    sync();
    assert_eq!((desktop.active(), &desktop.memory("MySQL")["confirmed"]), (vec![MYSQL.into()], &json!(true)));
    assert_eq!(desktop.json(&["review", "--json"])["total"], 0);

    laptop.run(&["review", "undo"]);
    sync();
    assert_eq!([laptop.active(), desktop.active()], [[MYSQL, PNPM]; 2]);

    laptop.run(&["review", "undo"]);
    sync();
    for machine in [&laptop, &desktop] {
        assert_eq!(machine.memory("MySQL")["confirmed"], Value::Null);
        assert_eq!(machine.json(&["review", "--json"])["counts"], json!({"new": 2}));
    }
    desktop.chat("shop", "b", 1, &[POSTGRES]);
    desktop.catch_up();
    assert_eq!(desktop.active(), [PNPM, POSTGRES]);
}

#[test]
fn a_team_gets_only_what_is_shared() {
    let remote = Sandbox::new();
    let [ann] = synced(&remote, "team");
    ann.chat("shop", "a", 3, &[MYSQL, "Our staging server is on port 6543"]);
    ann.catch_up();
    assert_eq!(ann.json(&["review", "--json"])["counts"], json!({"unshared": 2}));
    ann.run(&["review", "share", &ann.id("MySQL")]);
    ann.run(&["review", "share", &ann.id("6543")]);
    ann.run(&["review", "undo"]);
    assert_eq!(ann.json(&["review", "--json"])["counts"], json!({"unshared": 1}));
    ann.run(&["review", "withhold", &ann.id("6543")]);
    ann.run(&["sync", "--yes"]);
    let history = git(&remote.home, &["log", "--all", "--patch"]);
    assert!(history.contains("MySQL") && !history.contains("port 6543"));
}
