//! The record of work: what is kept of tool calls, and what later conversations are told of it.

use std::cell::Cell;
use std::fs::{self, OpenOptions};
use std::io::Write;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Sandbox, text_of};

/// A Claude Code conversation in the project `shop`, written a record at a time.
struct Session<'a> {
    sandbox: &'a Sandbox,
    id: &'a str,
    folder: String,
    branch: &'a str,
    start: Timestamp,
    records: Cell<i64>,
}

impl<'a> Session<'a> {
    fn new(sandbox: &'a Sandbox, id: &'a str, branch: &'a str, hours_ago: i64) -> Self {
        let start = Timestamp::now() - SignedDuration::from_hours(hours_ago);
        Self { sandbox, id, folder: sandbox.project("shop"), branch, start, records: Cell::new(0) }
    }

    fn write(&self, role: &str, content: Value, more: Value) -> &Self {
        let number = self.records.replace(self.records.get() + 1);
        let mut record = json!({
            "type": role, "uuid": format!("{}-record-number-{number}", self.id), "sessionId": self.id,
            "cwd": self.folder, "gitBranch": self.branch, "version": "2.1.200",
            "timestamp": self.start + SignedDuration::from_secs(number), "message": {"role": role, "content": content},
        });
        record.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        let path = self.sandbox.transcript("shop", self.id);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        writeln!(OpenOptions::new().create(true).append(true).open(path).unwrap(), "{record}").unwrap();
        self
    }

    fn user(&self, text: &str) -> &Self {
        self.write("user", json!(text), Value::Null)
    }

    fn reply(&self, text: &str) -> &Self {
        self.write("assistant", json!([{"type": "text", "text": text}]), Value::Null)
    }

    fn call(&self, name: &str, input: Value) -> &Self {
        let id = format!("call-{}", self.records.get());
        self.write("assistant", json!([{"type": "tool_use", "id": id, "name": name, "input": input}]), Value::Null)
    }

    fn result(&self, output: &str) -> &Self {
        let (id, is_error) = (format!("call-{}", self.records.get() - 1), output.starts_with("Exit code"));
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error});
        self.write("user", json!([block]), Value::Null)
    }

    fn run(&self, command: &str, output: &str) -> &Self {
        self.call("Bash", json!({"command": command})).result(output)
    }

    fn edit(&self, path: &str) -> &Self {
        let input = json!({"file_path": format!("{}/{path}", self.folder), "content": "fn wombat() {}"});
        self.call("Write", input).result("File created.")
    }

    fn compact(&self, summary: &str) -> &Self {
        let text = format!("This session is being continued from a previous conversation.\n\nSummary:\n{summary}");
        self.write("user", json!(text), json!({"isCompactSummary": true}))
    }
}

fn check_out(sandbox: &Sandbox, branch: &str) {
    sandbox.write("code/shop/.git/HEAD", format!("ref: refs/heads/{branch}\n"));
}

/// What the hook adds for an event in the project `shop`.
fn hook(sandbox: &Sandbox, session: &str, mut event: Value) -> String {
    event["session_id"] = session.into();
    event.as_object_mut().unwrap().entry("cwd").or_insert(sandbox.project("shop").into());
    let output: Value = serde_json::from_str(&sandbox.run_with_input(&["hook", "--deadline=60000"], event.to_string()))
        .unwrap_or_default();
    output["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

fn prompt(sandbox: &Sandbox, session: &str, text: &str) -> String {
    hook(sandbox, session, json!({"hook_event_name": "UserPromptSubmit", "prompt": text}))
}

fn steps(sandbox: &Sandbox, query: &str) -> Vec<String> {
    let hits = sandbox.json(&["search", "--all-projects", "--speaker=tool", "--json", query]);
    hits.as_array().unwrap().iter().map(text_of).collect()
}

fn log(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let listed = sandbox.json(&[&["log", "--all-projects", "--json"], flags].concat());
    listed.as_array().unwrap().iter().map(|it| it["session"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_holds(text: &str, wanted: &[&str], unwanted: &[&str]) {
    assert!(wanted.iter().all(|it| text.contains(it)) && !unwanted.iter().any(|it| text.contains(it)), "{text}");
}

fn refund_work(sandbox: &Sandbox) {
    let todos = json!({"todos": [
        {"content": "Store the refund", "status": "completed"}, {"content": "Mail the receipt", "status": "pending"},
    ]});
    Session::new(sandbox, "refunds", "feature/refunds", 30)
        .user("Add partial refunds to the order page")
        .call("TodoWrite", todos)
        .result("ok")
        .edit("src/refund.rs")
        .run("git commit -am 'Store refunds'", "[feature/refunds 1a2b3c4] Store refunds\n 1 file changed")
        .run("gh pr create --fill", "https://example.com/acme/shop/pull/7")
        .edit("src/mail.rs")
        .reply("Added the refund table and its endpoint.")
        .user("go on")
        .reply("You've hit your limit · resets 3pm");
}

#[test]
fn a_conversation_with_a_hash_sign_in_its_id_is_handed_the_work() {
    let sandbox = Sandbox::new();
    refund_work(&sandbox);
    sandbox.catch_up();
    for session in ["team#billing", "ticket#42"] {
        assert_holds(&prompt(&sandbox, session, "continue"), &["partial refunds", "1a2b3c4"], &[]);
    }
}

#[test]
fn the_log_lists_what_each_conversation_changed() {
    let sandbox = Sandbox::new();
    refund_work(&sandbox);
    Session::new(&sandbox, "older", "main", 24 * 20)
        .user("Rename the cart module")
        .edit("src/cart/mod.rs")
        .reply("Renamed it.");
    sandbox.catch_up();

    let entry = &sandbox.json(&["log", "--project", &sandbox.project("shop"), "--json"])[0];
    assert_eq!([&entry["branch"], &entry["topic"]], ["feature/refunds", "Add partial refunds to the order page"]);
    assert_eq!(entry["files"], json!(["src/refund.rs", "src/mail.rs"]));
    assert_eq!(entry["commits"], json!(["1a2b3c4 Store refunds"]));
    assert_eq!(log(&sandbox, &[]), ["refunds", "older"]);
    assert_eq!(log(&sandbox, &["--since", "5 days ago"]), ["refunds"]);
    assert!(!log(&sandbox, &["--since", "Monday"]).contains(&"older".to_owned()));
    assert_eq!(log(&sandbox, &["--branch", "main"]), ["older"]);
    for file in ["mod.rs", "src/cart", &format!("{}/src/cart/mod.rs", sandbox.project("shop"))] {
        assert_eq!(log(&sandbox, &["--file", file]), ["older"], "{file}");
    }
    assert!(log(&sandbox, &["--file", "fund.rs"]).is_empty());

    let resume = format!("cd {} && claude --resume refunds", sandbox.project("shop"));
    assert_holds(&sandbox.run(&["show", "ref"]), &["[ ] Mail the receipt", "pull/7", &resume], &[]);
    assert!(sandbox.fail(&["show", "nothing"]).contains("no conversation"));
    assert_holds(
        &prompt(&sandbox, "new", "What did I do in the last 5 days?"),
        &["partial refunds", "1a2b3c4"],
        &["cart"],
    );
}

#[test]
fn no_file_contents_bulk_output_or_secret_is_kept_and_the_rest_can_be_forgotten() {
    let sandbox = Sandbox::new();
    let token = format!("ghp_{}", "aB3dE6gH9jK2".repeat(3));
    Session::new(&sandbox, "one", "main", 72)
        .user("Set up the deployment")
        .edit("deploy/quokka.toml")
        .run("cat > notes.txt <<EOF\nwombat\nEOF\ncat notes.txt", "wombat")
        .run(&format!("TOKEN={token} ./deploy quokka"), "Exit code 1\nwombat\na\nb\nerror: no quokka cluster")
        .compact("The quokka cluster was missing.\n```\nwombat\n```\nThe pipeline is next.")
        .reply("The deployment is set up.");
    sandbox.catch_up();
    assert_eq!(sandbox.said(), ["Set up the deployment", "The deployment is set up."]);
    assert_eq!(steps(&sandbox, "quokka").len(), 3);
    assert!(sandbox.files_holding("wombat").is_empty() && sandbox.files_holding(&token).is_empty());

    let backup = sandbox.home.join("backup").display().to_string();
    sandbox.run(&["backup", &backup]);
    sandbox.run(&["forget", "--all-about", "quokka", "--yes"]);
    sandbox.rename_transcripts();
    sandbox.run(&["restore", &backup, "--yes"]);
    sandbox.run(&["rebuild"]);
    sandbox.catch_up();
    assert!(sandbox.files_holding("quokka").is_empty());

    sandbox.run(&["project", "exclude", &sandbox.project("shop"), "--purge", "--yes"]);
    assert!(steps(&sandbox, "pipeline main").is_empty() && log(&sandbox, &[]).is_empty());
}

#[test]
fn a_summary_of_a_conversation_with_private_words_is_not_kept() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox, "one", "main", 2);
    session
        .user("<private>I am leaving for Narwhal Inc.</private>")
        .reply("Understood.")
        .user("Tidy the readme")
        .reply("Done.");
    sandbox.catch_up();
    session.compact("The user is leaving for Narwhal Inc.");
    sandbox.catch_up();
    assert!(sandbox.files_holding("narwhal").is_empty());
}

#[test]
fn a_call_finds_its_result_across_runs_and_is_recorded_once() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox, "one", "main", 2);
    session.user("Run the checks").call("Bash", json!({"command": "make check 2>&1 | tail"}));
    sandbox.catch_up();
    session.result("tax.c:3:1: error: unknown type name");
    sandbox.catch_up();
    sandbox.rename_transcripts();
    sandbox.catch_up();
    assert_eq!(steps(&sandbox, "make"), ["failed: make check\ntax.c:3:1: error: unknown type name"]);
}

#[test]
fn codex_commands_patches_and_plans_are_recorded() {
    let sandbox = Sandbox::new();
    let call = |id: &str, name: &str, arguments: Value| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()});
    let output = |id: &str, text: &str| json!({"type": "function_call_output", "call_id": id, "output": text});
    let records = [
        (
            "session_meta",
            json!({"id": "thread", "cwd": sandbox.project("shop"), "source": "cli", "git": {"branch": "tax"}}),
        ),
        ("event_msg", json!({"type": "user_message", "message": "Round the tax per invoice"})),
        ("response_item", call("a", "update_plan", json!({"plan": [{"step": "Round once", "status": "in_progress"}]}))),
        ("response_item", output("a", "Plan updated")),
        (
            "response_item",
            json!({"type": "custom_tool_call", "call_id": "b", "name": "apply_patch", "input": "*** Begin Patch\n*** Update File: tax.go\n+x"}),
        ),
        ("response_item", output("b", "Success.")),
        ("response_item", call("c", "exec_command", json!({"cmd": "go test ./..."}))),
        ("response_item", output("c", "Wall time: 1 seconds\nProcess running with session ID 41\nOutput:\n")),
        ("response_item", call("d", "write_stdin", json!({"session_id": 41}))),
        (
            "response_item",
            output("d", "Wall time: 1 seconds\nProcess exited with code 1\nOutput:\ntax.go:3:1: undefined: round"),
        ),
    ];
    let lines = records.map(|(kind, payload)| {
        format!("{}\n", json!({"timestamp": Timestamp::now(), "type": kind, "payload": payload}))
    });
    sandbox.write(".codex/sessions/rollout.jsonl", lines.concat());
    sandbox.catch_up();
    let wanted = ["on tax", "[>] Round once", "tax.go", "`go test ./...` tax.go:3:1: undefined: round"];
    assert_holds(&prompt(&sandbox, "new", "continue"), &wanted, &[]);
}

#[test]
fn cursor_gives_its_edits_and_plans_but_no_command_since_it_has_no_results() {
    let sandbox = Sandbox::new();
    let shop = sandbox.project("shop");
    let said = |role: &str, block: Value| format!("{}\n", json!({"role": role, "message": {"content": [block]}}));
    let call = |name: &str, input: Value| said("assistant", json!({"type": "tool_use", "name": name, "input": input}));
    let lines = [
        said("user", json!({"type": "text", "text": "<user_query>Round the tax per invoice</user_query>"})),
        call("TodoWrite", json!({"todos": [{"id": "1", "content": "Round once", "status": "in_progress"}]})),
        call("Read", json!({"path": format!("{shop}/cart.go")})),
        call("StrReplace", json!({"path": format!("{shop}/tax.go"), "old_string": "a", "new_string": "b"})),
        call("Shell", json!({"command": "go test ./..."})),
    ];
    sandbox.write(".cursor/projects/shop/.workspace-trusted", json!({"workspacePath": shop}).to_string());
    sandbox.write(".cursor/projects/shop/agent-transcripts/c1/c1.jsonl", lines.concat());
    sandbox.catch_up();
    assert_holds(&prompt(&sandbox, "new", "continue"), &["[>] Round once", "tax.go"], &["cart.go", "go test"]);
}

#[test]
fn continuing_takes_up_the_work_of_this_branch_or_worktree() {
    let sandbox = Sandbox::new();
    refund_work(&sandbox);
    let aside = Session::new(&sandbox, "aside", "feature/refunds", 3);
    aside.user("What time zone does the server use?").reply("I found that the server runs on UTC throughout.");
    sandbox.write("code/shop/.git/worktrees/search/HEAD", "ref: refs/heads/search\n");
    sandbox.write("code/shop/.git/worktrees/search/commondir", "../..\n");
    sandbox.write("code/tree/.git", format!("gitdir: {}/.git/worktrees/search", sandbox.project("shop")));
    let other = Session { folder: sandbox.project("tree"), ..Session::new(&sandbox, "search", "search", 1) };
    other.user("Index the product names").edit("src/index.rs").reply("Added an index of the product names.");
    check_out(&sandbox, "feature/refunds");
    sandbox.catch_up();
    let stopped =
        |text: String| text.split("## ").find(|it| it.starts_with("Where the work")).unwrap_or_default().to_owned();

    let wanted = ["partial refunds", "[x] Store the refund [ ] Mail", "src/mail.rs", "1a2b3c4", "refund table"];
    assert_holds(&stopped(prompt(&sandbox, "new", "continue")), &wanted, &["limit", "UTC", "index"]);
    let in_tree = json!({"hook_event_name": "UserPromptSubmit", "prompt": "继续", "cwd": sandbox.project("tree")});
    assert_holds(&hook(&sandbox, "newer", in_tree), &["src/index.rs"], &["Mail the receipt"]);

    let event = |source: &str| json!({"hook_event_name": "SessionStart", "source": source});
    assert_holds(&hook(&sandbox, "aside", event("compact")), &["UTC"], &["refund table", "index"]);
    assert_holds(&hook(&sandbox, "unknown", event("compact")), &[], &["refund table", "index"]);
}

#[test]
fn a_resumed_conversation_hears_once_what_has_happened_since() {
    let sandbox = Sandbox::new();
    check_out(&sandbox, "main");
    prompt(&sandbox, "old", "Speed up the cart");
    Session::new(&sandbox, "old", "cart", 90).user("Speed up the cart").reply("Added a cache to the cart.");
    refund_work(&sandbox);
    sandbox.chat("shop", "rule", 1, &["Remember: never push directly to the main branch."]);
    sandbox.catch_up();
    let told = hook(&sandbox, "old", json!({"hook_event_name": "SessionStart", "source": "resume"}));
    assert_holds(&told, &["partial refunds", "never push", "on branch main now"], &["cache"]);
    assert_eq!(prompt(&sandbox, "old", "go on"), "");
}

#[test]
fn a_command_that_fails_as_before_is_told_what_fixed_it() {
    let sandbox = Sandbox::new();
    let error =
        |line: u32| format!("Exit code 1\ndb.py:{line}: in connect\nOperationalError: no server on socket 5432");
    Session::new(&sandbox, "one", "main", 50)
        .user("Run the tests")
        .run("pytest -q", &error(3))
        .reply("The tests fail because the database container is down.")
        .run("docker compose up -d db", "Started")
        .run("pytest -q", "12 passed")
        .run("make lint --fast", "Exit code 2\nmake: unrecognized option '--fast'")
        .run("make lint", "")
        .run("npm test", "Exit code 1\nerror: expect(received).toBe(expected)")
        .edit("tax.js")
        .run("npm test", "");
    sandbox.catch_up();
    let failure = |command: &str, error: &str| json!({"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_input": {"command": command}, "error": error});

    let opening = prompt(&sandbox, "two", "Add a coupon field");
    assert_holds(
        &opening,
        &["Test: `pytest -q`", "Lint: `make lint`, after `make lint --fast` had failed"],
        &["Found out"],
    );
    let told = hook(&sandbox, "two", failure("pytest tests/", &error(9)));
    assert_holds(&told, &["`docker compose up -d db`", "container is down", "not the user's wish"], &[]);
    assert_eq!(hook(&sandbox, "two", failure("pytest tests/", &error(9))), "");

    let piped = json!({
        "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "make lint --fast | tail"},
        "tool_response": {"stdout": "", "stderr": "make: unrecognized option '--fast'"},
    });
    assert_holds(&hook(&sandbox, "two", piped), &["What worked: `make lint`"], &[]);
    assert_eq!(hook(&sandbox, "two", failure("npm test", "Exit code 1\nerror: expect(received).toBe(expected)")), "");
    let mut elsewhere = failure("pytest", &error(3));
    elsewhere["cwd"] = sandbox.project("blog").into();
    assert_eq!(hook(&sandbox, "three", elsewhere), "");
}

#[test]
fn a_prompt_that_was_answered_before_gets_the_answer_that_stood() {
    let sandbox = Sandbox::new();
    Session::new(&sandbox, "one", "main", 100)
        .user("Checkout fails with P2024 when two customers pay at once")
        .reply("The P2024 at checkout comes from a slow query, so I added an index on the orders table.")
        .user("still the same error")
        .edit("src/db/client.ts")
        .reply("The root cause of P2024 is that `client.ts` opened a pool for every checkout request. It now shares one pool.")
        .user("Thanks. Now make the footer grey")
        .reply("Changed the footer to grey.");
    sandbox.chat(
        "shop",
        "zh",
        3,
        &[
            "导出的表格用 Excel 打开是乱码",
            "> 乱码的原因是导出的 CSV 文件没有 BOM，Excel 会按本地编码读取表格。已改为用 utf-8-sig 编码写入。",
        ],
    );
    sandbox.chat("shop", "ports", 2, &["Remember that the staging port is 2024."]);
    sandbox.write("code/shop/src/db/client.ts", "changed today");
    sandbox.catch_up();

    let told = prompt(&sandbox, "two", "checkout throws error P2024 again");
    assert_holds(&told, &["shares one pool", "Changed since: client.ts"], &["added an index", "footer"]);
    assert!(!prompt(&sandbox, "two", "checkout throws error P2024 again").contains("pool"));
    assert_holds(&prompt(&sandbox, "three", "为什么导出的 CSV 在 Excel 里是乱码"), &["utf-8-sig"], &[]);
    for ordinary in ["add a coupon field to checkout", "why is the logo blurry?"] {
        assert!(!prompt(&sandbox, ordinary, ordinary).contains("pool"), "{ordinary}");
    }
    assert_holds(&prompt(&sandbox, "four", "/recall P2024"), &["no memory", "shares one pool", "key "], &["staging"]);
    assert_holds(
        &prompt(&sandbox, "four", "/recall P9999"),
        &["no memory", "Nothing in earlier"],
        &["pool", "staging"],
    );
    let hits = sandbox.json(&["search", "--all-projects", "--json", "checkout fails with P9999"]);
    assert!(hits[0].is_object() && hits.as_array().unwrap().iter().all(|hit| hit["near"] == true), "{hits}");
}
