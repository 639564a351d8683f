//! The log of injections: it holds what the hook printed, and nothing that may not be stored.

use memtail::internals::ListInjections;
use serde_json::{Value, json};

use crate::support::Sandbox;

const SUPPLIER: &str = "Our supplier is Quillfeather.";

impl Sandbox {
    /// What the hook gives the model for a prompt in the shop.
    fn printed_for(&self, session: &str, prompt: &str) -> String {
        let event = json!({"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": self.project("shop"), "prompt": prompt});
        let output = self.run_with_input(&["hook", "--deadline=60000"], event.to_string());
        let output: Value = serde_json::from_str(&output).unwrap_or_default();
        output["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
    }

    fn keep_in_shop(&self, kind: &str, text: &str) -> String {
        self.run(&["remember", "--project", &self.project("shop"), "--kind", kind, text]);
        self.id(text)
    }

    /// Oldest first, and `None` where it was erased.
    fn logged_texts(&self) -> Vec<Option<String>> {
        let log = self.client().call(ListInjections::default()).unwrap();
        log.into_iter().rev().map(|entry| Some(entry.injection.text?.to_string())).collect()
    }
}

#[test]
fn the_log_holds_what_was_printed_whatever_changes_later() {
    let sandbox = Sandbox::new();
    let todo = sandbox.keep_in_shop("todo", "Rotate the staging keys");
    let supplier = sandbox.keep_in_shop("fact", SUPPLIER);
    let mut printed = vec![sandbox.printed_for("one", "continue")];
    sandbox.run(&["done", &todo]);
    let prompts = [
        ("go on", "has been done"),
        ("/recall supplier", "Quillfeather. [id"),
        ("/forget our supplier is Quillfeather", "Quillfeather. [id"),
        ("/remember the logo is teal", "teal"),
        ("/remember", "Nothing was changed"),
        ("Remember that refunds need a ticket.", "need a ticket"),
    ];
    for (prompt, expected) in prompts {
        printed.push(sandbox.printed_for("one", prompt));
        assert!(printed.last().unwrap().contains(expected), "{prompt}: {printed:#?}");
    }
    sandbox.run(&["edit", &supplier, "--text", "Our supplier is Marlowe."]);
    assert_eq!(sandbox.logged_texts(), printed.into_iter().map(Some).collect::<Vec<_>>());
}

#[test]
fn a_pause_or_an_exclusion_logs_nothing_and_notes_are_still_told_once() {
    for boundary in [&["pause"][..], &["project", "exclude", "code/shop"]] {
        let sandbox = Sandbox::new();
        sandbox.run(&["remember", "--global", "Always answer in short sentences."]);
        let shop = sandbox.project("shop");
        sandbox.run(&boundary.iter().map(|&word| if word == "code/shop" { &*shop } else { word }).collect::<Vec<_>>());
        assert!(sandbox.printed_for("one", "continue").contains("short sentences"));
        assert_eq!(sandbox.printed_for("one", "continue"), "");
        assert_ne!(sandbox.printed_for("one", "/remember the logo is teal"), "");
        assert_eq!(sandbox.logged_texts(), []);
    }
}

#[test]
fn forgetting_erases_what_was_printed_of_it_and_leaves_the_rest() {
    for by_id in [true, false] {
        let sandbox = Sandbox::new();
        let unrelated = sandbox.printed_for("zero", "/remember the logo is teal");
        let supplier = sandbox.keep_in_shop("fact", SUPPLIER);
        sandbox.printed_for("one", "continue");
        sandbox.printed_for("two", "/recall");
        sandbox.run(&["edit", &supplier, "--state", "archived"]);
        assert!(sandbox.printed_for("one", "go on").contains("Quillfeather.” no longer holds"));

        let target = if by_id { &[&*supplier][..] } else { &["--all-about", "Quillfeather"] };
        sandbox.run(&[&["forget", "--yes"], target].concat());
        assert_eq!(sandbox.logged_texts(), [Some(unrelated), None, None, None]);
        assert!(sandbox.files_holding("Quillfeather").is_empty());
    }
}

#[test]
fn what_only_the_log_has_can_be_found_and_erased() {
    let sandbox = Sandbox::new();
    let prompt = format!("/remember the {} supplier is Quillfeather", "very ".repeat(30));
    assert!(sandbox.printed_for("one", &prompt).contains("Quillfeather"));
    assert!(sandbox.run(&["forget", "--yes", "--all-about", "Quillfeather"]).contains("1 logged prompt"));
    assert!(sandbox.files_holding("Quillfeather").is_empty());
}

#[test]
fn a_new_secret_pattern_reaches_what_was_printed() {
    let sandbox = Sandbox::new();
    sandbox.keep_in_shop("fact", "The depot is called QF-4471.");
    assert!(sandbox.printed_for("one", "continue").contains("QF-4471"));
    sandbox.settings("[privacy]\npatterns = ['QF-[0-9]+']\n");
    sandbox.catch_up();
    assert_eq!(sandbox.logged_texts(), [None]);
}
