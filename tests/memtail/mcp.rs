//! `mcp`, spoken to as a client does.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::reflect::{MISSED, WORDED, wombat};
use crate::support::{Daemon, Sandbox};

struct Session {
    server: Daemon,
    replies: Lines<BufReader<ChildStdout>>,
    /// The folder that the client has open.
    root: Option<String>,
}

impl Session {
    fn in_shop(sandbox: &Sandbox) -> Self {
        Self::start(sandbox, &sandbox.project("shop"), None)
    }

    fn start(sandbox: &Sandbox, folder: &str, root: Option<String>) -> Self {
        let capabilities = if root.is_some() { json!({"roots": {}}) } else { json!({}) };
        let mut command = sandbox.command(&["mcp"]);
        let server = command.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = Daemon(server.spawn().unwrap());
        let mut session = Self { replies: BufReader::new(server.0.stdout.take().unwrap()).lines(), server, root };
        let greeting = json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(session.ask("initialize", greeting)["serverInfo"]["name"], "memtail");
        session.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        session
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}));
        loop {
            let mut message: Value = serde_json::from_str(&self.replies.next().unwrap().unwrap()).unwrap();
            if message["method"] != "roots/list" {
                return message["result"].take();
            }
            let roots = json!([{"uri": format!("file://{}", self.root.as_ref().unwrap().replace(' ', "%20"))}]);
            self.send(json!({"jsonrpc": "2.0", "id": message["id"], "result": {"roots": roots}}));
        }
    }

    /// The tool's text, after "error: " if it failed.
    fn call(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        format!(
            "{}{}",
            if result["isError"] == true { "error: " } else { "" },
            result["content"][0]["text"].as_str().unwrap()
        )
    }
}

#[test]
fn tools_stay_in_the_project_unless_asked() {
    let sandbox = Sandbox::new();
    let long = format!("> The zeppelin test hung on a lock. {} The end.", "Then more. ".repeat(100));
    sandbox.chat("shop", "one", 2, &["Why did it hang?", &long]);
    sandbox.chat("blog", "two", 2, &["Is the zeppelin post ready?"]);
    sandbox.catch_up();
    sandbox.run(&[
        "remember",
        "--project",
        &sandbox.project("blog"),
        "--kind",
        "todo",
        "Renew the blog's certificate.",
    ]);
    let mut session = Session::in_shop(&sandbox);

    let tools = session.ask("tools/list", json!({}));
    let names: Vec<&str> =
        tools["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(
        names,
        ["log", "read_around", "recall", "reflect", "remember", "retire", "save_reflection", "search", "show", "todos"]
    );

    let hits = session.call("search", json!({"query": "zeppelin"}));
    assert!(hits.contains("hung on a lock") && !hits.contains("The end") && !hits.contains("post"), "{hits}");
    let around = session.call("read_around", json!({"key": hits.split("key ").nth(1).unwrap()[..16]}));
    assert!(around.contains("Why did it hang?") && around.contains("The end"), "{around}");
    assert!(session.call("search", json!({"query": "zeppelin", "all_projects": true})).contains("in blog"));
    assert!(session.call("search", json!({"query": "x", "since": "soonish"})).starts_with("error: "));

    assert_eq!(session.call("todos", json!({})), "There are no open todos.");
    assert!(session.call("todos", json!({"all_projects": true})).contains("Renew"));
    assert!(!session.call("recall", json!({"query": "certificate"})).contains("Renew"));
    assert!(session.call("retire", json!({"id": sandbox.memory("Renew")["id"]})).starts_with("error: no memory here"));

    drop(session.server.0.stdin.take());
    assert!(session.server.0.wait().unwrap().success());
}

#[test]
fn a_model_can_neither_replace_nor_erase_what_the_user_said() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "one", 2, &["/remember the staging database is on port 6543"]);
    sandbox.chat("shop", "two", 0, &["/remember use pnpm"]);
    sandbox.catch_up();
    let mut session = Session::in_shop(&sandbox);

    let echo = session.call("remember", json!({"text": "The user wants pnpm as the package manager."}));
    assert!(echo.starts_with("Not saved"), "{echo}");
    assert_eq!(sandbox.memory("pnpm")["author"], "user");

    sandbox.chat("shop", "two", 0, &["> Done.", "Find out why the tests fail."]);
    sandbox.catch_up();
    session.call("remember", json!({"text": "The staging database is now on port 7000."}));
    assert_eq!(
        (&sandbox.memory("7000")["author"], &sandbox.memory("6543")["state"]),
        (&json!("assistant"), &json!("active"))
    );
    assert!(session.call("recall", json!({"query": "staging database"})).contains("noted by assistant"));

    let id = sandbox.memory("6543")["id"].as_str().unwrap()[..8].to_owned();
    assert!(session.call("retire", json!({"id": id})).contains("memtail forget"));
    assert!(!session.call("recall", json!({"query": "staging database"})).contains("6543"));
    assert!(session.call("recall", json!({"query": "port 6543", "detail": true})).contains("archived]\n  said on"));
    sandbox.run(&["edit", &id, "--state", "active"]);
    assert_eq!(sandbox.memory("6543")["state"], "active");
}

#[test]
fn an_assistant_reflects_only_when_the_user_asks_and_only_on_its_own_conversations() {
    let sandbox = Sandbox::new();
    let long: Vec<String> = (0..25).map(|step| format!("Step {step}: {}", "why is it slow? ".repeat(55))).collect();
    sandbox.chat("shop", "old", 3, &[MISSED]);
    sandbox.chat("shop", "old", 3, &long.iter().map(String::as_str).collect::<Vec<_>>());
    let other = json!({"role": "user", "content": "Where is the zeppelin?", "cwd": sandbox.project("shop")});
    let other = sandbox.write("other.jsonl", format!("{other}\n"));
    sandbox.run(&["import", other.to_str().unwrap(), "--project", &sandbox.project("shop")]);
    let mut session = Session::in_shop(&sandbox);
    let reply = json!({"reply": json!({"notes": [wombat("u1")]}).to_string()});
    assert!(session.call("reflect", json!({})).contains("error: the user has not asked"));
    assert!(session.call("save_reflection", reply.clone()).contains("error: no packet is out"));

    sandbox.chat("shop", "now", 0, &["/reflect"]);
    let first = session.call("reflect", json!({}));
    assert!(first.contains("careful colleague") && first.contains(MISSED) && first.len() < 24_200, "{first}");
    assert!(session.call("save_reflection", reply.clone()).contains("error: the packet has more parts"));
    let last = session.call("reflect", json!({}));
    assert!(last.contains("Step 24") && last.contains("ends here") && !(first + &last).contains("zeppelin"));
    assert!(session.call("save_reflection", json!({"reply": "I'd rather not."})).contains("error: nothing was saved"));
    let summary = session.call("save_reflection", reply.clone());
    assert!(summary.contains("Notes added: 1") && summary.contains("`/reflect all` hands you"), "{summary}");
    assert_eq!(sandbox.active(), [WORDED]);
    assert!(session.call("save_reflection", reply).contains("error: no packet is out"));

    sandbox.chat("shop", "now", 0, &["> Done.", "/reflect all"]);
    assert!(session.call("reflect", json!({})).contains("zeppelin"));
    sandbox.chat("shop", "now", 0, &["> Reading.", "never mind, fix the footer"]);
    assert!(session.call("reflect", json!({})).contains("error: the user has not asked"));
}

#[test]
fn a_server_that_is_started_in_no_project_takes_the_clients_root() {
    let sandbox = Sandbox::new();
    let shop = sandbox.project("my shop");
    sandbox.run(&["remember", "--project", &shop, "The staging database is on port 6543."]);
    assert!(Session::start(&sandbox, "/", Some(shop)).call("recall", json!({"query": "staging"})).contains("6543"));

    let mut session = Session::start(&sandbox, sandbox.home.to_str().unwrap(), None);
    assert!(!session.call("recall", json!({"query": "staging"})).contains("6543"));
    session.call("remember", json!({"text": "The invoices are due on the ninth."}));
    assert_eq!(sandbox.memory("ninth")["project"], "chat:mcp");
}
