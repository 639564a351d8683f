//! Every way to ask memtail something: commands, the hook, MCP tools, the HTTP API and the page.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::home::{Home, Process};
use crate::report::{figure, once, repeatedly, seconds};
use crate::talk::Talk;

/// One of the generator's made-up words.
const NAME_TO_FORGET: &str = "gragra";

pub struct Requests<'a> {
    home: &'a Home,
    talk: Talk,
    queries: &'a [String],
    /// The ids of the busiest project's memories.
    memories: Vec<String>,
    todos: Vec<String>,
    /// A turn of that project.
    turn: Value,
}

impl<'a> Requests<'a> {
    pub fn new(home: &'a Home, queries: &'a [String]) -> Result<Self> {
        let ids = |kind| -> Result<Vec<String>> {
            let list = home.json(&["list", "--json", "--project", &home.project(), "--kind", kind])?;
            let own = list.as_array().into_iter().flatten().filter(|memory| !memory["project"].is_null());
            Ok(own.filter_map(|memory| memory["id"].as_str().map(str::to_owned)).collect())
        };
        let turn = home.json(&["search", "--json", "tests"])?[0].take();
        Ok(Self { home, talk: Talk::new(3), queries, memories: ids("fact")?, todos: ids("todo")?, turn })
    }

    /// Times the first `remember` of a daemon whose reconciling index is cold, as it is after a few idle minutes.
    pub fn first_changes(&mut self) -> Result<()> {
        self.home.run(&["recall", &self.queries[0]])?;
        let text = self.talk.say("lasting");
        let (time, _) = seconds(|| self.home.run(&["remember", &text]))?;
        figure("remember, the first time", format!("{:.1} ms", 1000.0 * time));
        Ok(())
    }

    pub fn commands(&mut self) -> Result<()> {
        let (home, queries, memory, todo) = (self.home, self.queries, &*self.memories[0], &*self.todos[0]);
        let (talk, mut session, mut told) = (&mut self.talk, String::new(), String::new());
        repeatedly("hook, first prompt", |_| {
            talk.pick_language();
            session = talk.uuid();
            home.hook(&session, &talk.say("prompt")).map(|text| told += &text)
        })?;
        ensure!(!told.is_empty(), "the hook never said anything");
        repeatedly("hook, later prompt", |_| home.hook(&session, &talk.say("prompt")))?;
        for command in ["search --all-projects", "search", "recall --all-projects", "recall", "context"] {
            let words: Vec<&str> = command.split(' ').collect();
            repeatedly(command, |run| home.run(&[&words[..], &["--", &queries[run]]].concat()))?;
        }
        for command in ["--version", "status", "list", "todos", "project list", "sync conflicts", "export"] {
            repeatedly(command, |_| home.run(&command.split(' ').collect::<Vec<_>>()))?;
        }
        repeatedly("why", |_| home.run(&["why", memory]))?;
        repeatedly("remember", |_| home.run(&["remember", &talk.say("lasting")]))?;
        repeatedly("edit", |_| home.run(&["edit", memory, "--text", &talk.say("lasting")]))?;
        repeatedly("done", |_| home.run(&["done", todo]))?;
        repeatedly("pause and resume", |_| home.run(&["pause"]).and(home.run(&["resume"])))?;
        repeatedly("project end and resume", |_| home.run(&["project", "end"]).and(home.run(&["project", "resume"])))
    }

    /// From writing a request to a running server until its answer is read.
    pub fn servers(&mut self) -> Result<()> {
        self.mcp_tools()?;
        self.http_api()?;
        self.page()
    }

    fn mcp_tools(&mut self) -> Result<()> {
        let mut server = self.home.spawn(&["mcp"])?;
        let mut input = server.0.stdin.take().context("no input")?;
        let mut output = BufReader::new(server.0.stdout.take().context("no output")?);
        let mut ask = |method: &str, params: Value| -> Result<()> {
            let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
            input.write_all(format!("{request}\n").as_bytes())?;
            let reply: Value = jsonl::read(&mut output)?;
            ensure!(reply["error"].is_null() && reply["result"]["isError"] != true, "{request} gave {reply}");
            Ok(())
        };
        let client = json!({"name": "bench", "version": "1"});
        ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}))?;
        for tool in ["recall", "search", "read_around", "todos", "remember", "retire"] {
            repeatedly(&format!("MCP {tool}"), |run| {
                ask("tools/call", json!({"name": tool, "arguments": self.arguments(tool, run)}))
            })?;
        }
        Ok(())
    }

    fn http_api(&mut self) -> Result<()> {
        let (_server, address) = self.serve(&["api", "--port", "0"])?;
        let token = fs::read_to_string(self.home.data().join("api-token"))?;
        let operations = ["context", "brief", "recall", "search", "todos", "forget", "remember", "done", "record"];
        self.post("HTTP", &address, token.trim(), &operations, Some(self.home.project()))
    }

    /// What each view fetches. Drawing it is left out.
    fn page(&mut self) -> Result<()> {
        let (_server, link) = self.serve(&["ui", "--no-open", "--port", "0"])?;
        let (address, token) = link.split_once("/#token=").context("the link has no token")?;
        let views =
            ["pulse", "projects", "notes", "review", "timeline", "browse", "conversations", "injections", "why"];
        self.post("page", address, token, &[&views[..], &["conversation", "read_conversation"]].concat(), None)
    }

    /// The commands that go through the whole store.
    pub fn long_commands(&mut self) -> Result<()> {
        let home = self.home;
        let [backup, remote, turns] =
            ["backup.jsonl.gz", "remote.git", "turns.jsonl"].map(|name| format!("{}/{name}", home.path.display()));
        let exported = once("export --turns", || home.run(&["export", "--turns"]))?;
        fs::write(&turns, &exported)?;
        let elsewhere = format!("{}/imported", home.path.display());
        once("import of that, with no daemon", || home.run(&["import", &turns, "--home", &elsewhere]))?;
        once("backup", || home.run(&["backup", &backup]))?;
        home.wait_until_done(&["upkeep"])?;
        repeatedly("forget ID", |run| home.run(&["forget", "--yes", &self.memories[10 + run]]))?;
        let mentions = exported.lines().filter(|turn| turn.contains(NAME_TO_FORGET)).count();
        once(&format!("forget --all-about, in {mentions} turns"), || {
            home.run(&["forget", "--yes", "--all-about", NAME_TO_FORGET])
        })?;
        fs::write(home.path.join(".gitconfig"), "[user]\nname = Bench\nemail = bench@example.com\n")?;
        Command::new("git").args(["init", "--quiet", "--bare", &remote]).status()?;
        once("sync, the first time", || home.run(&["sync", "--yes", "personal", &remote]))?;
        home.run(&["remember", &self.talk.say("lasting")])?;
        once("sync, one new memory", || home.run(&["sync"]))?;
        home.run(&["sync", "remove", "--personal"])?;
        once("rebuild", || home.run(&["rebuild"]))?;
        once("restore", || home.run(&["restore", "--yes", &backup])).map(drop)
    }

    /// The server, and the line that it prints once it listens.
    fn serve(&self, arguments: &[&str]) -> Result<(Process, String)> {
        let mut server = self.home.spawn(arguments)?;
        let line = BufReader::new(server.0.stdout.as_mut().context("no output")?).lines().next();
        Ok((server, line.context("the server ended")??))
    }

    fn post(&mut self, label: &str, address: &str, token: &str, names: &[&str], project: Option<String>) -> Result<()> {
        let client = memtail::internals::client(&address.parse()?).build()?;
        names.iter().try_for_each(|name| {
            repeatedly(&format!("{label} {name}"), |run| {
                let mut body = self.arguments(name, run);
                body["project"] = json!(project);
                let response = client.post(format!("{address}/v1/{name}")).bearer_auth(token).json(&body).send()?;
                ensure!(response.status().is_success(), "{name} gave {}", response.text()?);
                Ok(response.bytes()?)
            })
        })
    }

    fn arguments(&mut self, operation: &str, run: usize) -> Value {
        let talk = &mut self.talk;
        match operation {
            "recall" | "search" => json!({"query": self.queries[run]}),
            "context" => json!({"prompt": talk.say("prompt")}),
            "brief" => json!({"prompt": talk.say("prompt"), "session": talk.uuid()}),
            "remember" => json!({"text": talk.say("lasting")}),
            "record" => json!({"question": talk.say("prompt"), "answer": talk.say("answer")}),
            "read_around" => json!({"key": self.turn["key"]}),
            "conversation" | "read_conversation" => json!({"session": self.turn["session"]}),
            "why" | "retire" => json!({"id": self.memories[run % self.memories.len()]}),
            "forget" => json!({"ids": [self.memories[2 + run % 8]]}),
            "done" => json!({"id": self.todos[run % self.todos.len()]}),
            _ => json!({}),
        }
    }
}
