//! `review`: what is asked, what each answer does for good, and undoing it.

use serde_json::{Value, json};

use crate::support::{Sandbox, text_of};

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
