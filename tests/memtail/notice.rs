//! The line that the hook gives the user.

use serde_json::{Value, json};

use crate::support::{Sandbox, eventually};

const PNPM: &str = "We always use pnpm in this project";

impl Sandbox {
    /// What the hook prints for a prompt in a project. Null if nothing.
    #[track_caller]
    pub fn prompt_in(&self, client: &str, project: &str, session: &str, prompt: &str) -> Value {
        let (name, folder) = ("UserPromptSubmit", self.project(project));
        let event = json!({"hook_event_name": name, "session_id": session, "cwd": folder, "prompt": prompt});
        let printed = self.run_with_input(&["hook", "--client", client, "--deadline", "60000"], event.to_string());
        serde_json::from_str(&printed).unwrap_or(if printed.is_empty() { Value::Null } else { printed.into() })
    }

    #[track_caller]
    fn notice(&self, project: &str, session: &str, prompt: &str) -> Option<String> {
        self.prompt_in("claude-code", project, session, prompt)["systemMessage"].as_str().map(str::to_owned)
    }
}

#[test]
fn it_says_once_what_was_kept_and_is_silent_when_nothing_happened() {
    let sandbox = Sandbox::new();
    let daemon = sandbox.daemon(&[]);
    assert_eq!(sandbox.prompt_in("claude-code", "shop", "a", PNPM), Value::Null);
    sandbox.chat("shop", "a", 0, &[PNPM]);
    sandbox.catch_up();
    assert_eq!(sandbox.notice("blog", "other", "Add a feed"), None);
    let line = format!("memtail: kept “{PNPM}” (memtail review)");
    assert_eq!(sandbox.prompt_in("claude-code", "shop", "a", "Add a cart"), json!({"systemMessage": line}));
    assert_eq!(sandbox.prompt_in("claude-code", "shop", "a", "Add a coupon"), Value::Null);
    eventually("it is logged", || sandbox.ask(r#"{"v":1,"op":"injections"}"#)["ok"][1]["notice"] == line);

    daemon.stop();
    assert_eq!(sandbox.notice("shop", "b", "Add a wishlist").unwrap(), format!("memtail: passed on “{PNPM}”"));
    assert_eq!(sandbox.notice("shop", "c", "加一个心愿单").unwrap(), format!("memtail: 已告知“{PNPM}”"));
}

#[test]
fn each_memory_that_holds_everywhere_is_named_in_a_client_that_can_show_it() {
    let sandbox = Sandbox::new();
    let facts = ["I am vegetarian", "I live in Leeds", "I am allergic to peanuts", "My name is Ann"];
    facts.iter().zip(30..).for_each(|(fact, days)| sandbox.chat("blog", &format!("s{days}"), days, &[fact]));
    sandbox.catch_up();
    for client in ["copilot", "opencode"] {
        assert!(!sandbox.prompt_in(client, "shop", client, "Add a cart").to_string().contains("systemMessage"));
    }
    let lines = [(); 2].map(|()| sandbox.notice("shop", "a", "Add a cart").unwrap());
    let named = lines.map(|line| line.split_once("now holds in every project: ").unwrap().1.to_owned()).concat();
    assert!(facts.iter().all(|fact| named.matches(fact).count() == 1), "{named}");
    assert_eq!(sandbox.notice("shop", "a", "Add a cart"), None);

    sandbox.run(&["forget", &sandbox.id("peanuts"), "--yes"]);
    assert!(sandbox.files_holding("peanuts").is_empty());
}

#[test]
fn it_can_be_turned_off() {
    let sandbox = Sandbox::new();
    sandbox.settings("[hook]\nnotice = false");
    sandbox.chat("shop", "a", 1, &[PNPM, "I am vegetarian"]);
    sandbox.catch_up();
    let printed = sandbox.prompt_in("claude-code", "shop", "b", "Add a cart").to_string();
    assert!(printed.contains(PNPM) && !printed.contains("systemMessage"), "{printed}");
}
