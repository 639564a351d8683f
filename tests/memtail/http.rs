//! The servers of `api` and `ui`, over real connections. `tests/page` drives the page itself in a browser.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Daemon, Sandbox, eventually};

pub struct Http {
    address: String,
    token: String,
    _server: Option<Daemon>,
}

struct Answer {
    status: u16,
    head: String,
    body: String,
}

impl Http {
    pub fn api(sandbox: &Sandbox) -> Self {
        Self::spawn(sandbox, &["api", "--port", "0"])
    }

    fn page(sandbox: &Sandbox) -> Self {
        Self::spawn(sandbox, &["ui", "--port", "0", "--no-open"])
    }

    fn spawn(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut server =
            Daemon(sandbox.command(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let link = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { _server: Some(server), ..Self::at(sandbox, &link) }
    }

    fn at(sandbox: &Sandbox, link: &str) -> Self {
        let link = link.strip_prefix("http://").unwrap();
        let (address, token) = match link.split_once("/#token=") {
            Some((address, token)) => (address, token.to_owned()),
            None => (link, fs::read_to_string(sandbox.data().join("api-token")).unwrap().trim().to_owned()),
        };
        assert!(address.starts_with("127.0.0.1:"), "{address}");
        Self { address: address.to_owned(), token, _server: None }
    }

    fn send(&self, request: &str, headers: &[&str], body: &str) -> Answer {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let head = format!("{request} HTTP/1.1\r\nConnection: close\r\nContent-Length: {}\r\n", body.len());
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        // A refusal can come, and the connection be reset, before all is sent.
        _ = stream.write_all(format!("{head}{headers}\r\n{body}").as_bytes());
        let mut answer = Vec::new();
        _ = stream.read_to_end(&mut answer);
        let answer = String::from_utf8(answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        Answer { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
    }

    fn post(&self, operation: &str, body: &str) -> Answer {
        let authorization = format!("Authorization: Bearer {}", self.token);
        self.send(&format!("POST /v1/{operation}"), &["Host: localhost", &authorization], body)
    }

    #[track_caller]
    pub fn call(&self, operation: &str, request: Value) -> Value {
        let answer = self.post(operation, &request.to_string());
        assert_eq!(answer.status, 200, "{operation}: {}", answer.body);
        serde_json::from_str(&answer.body).unwrap()
    }
}

#[test]
fn both_servers_need_their_token_and_refuse_other_sites() {
    let sandbox = Sandbox::new();
    for server in [Http::api(&sandbox), Http::page(&sandbox)] {
        let (host, token) = (format!("Host: {}", server.address), format!("Authorization: bearer {}", server.token));
        let own_origin = format!("Origin: http://{}", server.address);
        let cases: [(&[&str], u16); 10] = [
            (&[&host, &token], 200),
            (&[&host, &token, &own_origin], 200),
            (&[&host], 401),
            (&[&host, &token[..token.len() - 1]], 401),
            (&[&token], 403),
            (&["Host: example.test", &token], 403),
            (&["Host: localhost.example.test:80", &token], 403),
            (&[&host, &token, "Origin: http://example.test"], 403),
            (&[&host, &token, "Origin: http://127.0.0.1:1"], 403),
            (&[&host, &token, "Origin: null"], 403),
        ];
        for (headers, status) in cases {
            let answer = server.send("POST /v1/recall", headers, "");
            assert_eq!(answer.status, status, "{headers:?}");
            assert!(answer.head.contains("default-src 'none'") && answer.head.contains("no-store"), "{}", answer.head);
        }
        for operation in ["import", "backup", "restore", "catch_up", "sync", "locate"] {
            assert_eq!(server.post(operation, "{}").status, 404, "{operation}");
        }
    }
}

#[test]
fn bad_requests_are_refused_with_their_cause() {
    let sandbox = Sandbox::new();
    let api = Http::api(&sandbox);
    let cases = [
        ("recall", "[1]".to_owned(), 400, "a JSON object"),
        ("recall", r#"{"rol": "support"}"#.to_owned(), 400, "no field"),
        ("recall", r#"{"kind": "wish"}"#.to_owned(), 400, "is not one of"),
        ("recall", r#"{"project": "shop"}"#.to_owned(), 400, "absolute path"),
        ("recall", format!(r#"{{"query": {}"#, "[".repeat(1000)), 400, "recursion limit"),
        ("record", "{}".to_owned(), 422, "give a question"),
        ("record", " ".repeat((12 << 20) + 1), 413, "12 MiB"),
        ("todos", "\u{feff}{\"role\": null}\r\n".to_owned(), 200, "[]"),
    ];
    for (operation, body, status, cause) in cases {
        let answer = api.post(operation, &body);
        assert!(answer.status == status && answer.body.contains(cause), "{cause}: {} {}", answer.status, answer.body);
    }
}

#[test]
fn the_description_s_examples_run_and_their_replies_fit_it() {
    let sandbox = Sandbox::new();
    let api = Http::api(&sandbox);
    let description: Value =
        serde_json::from_str(&api.send("GET /openapi.json", &["Host: localhost"], "").body).unwrap();
    let mut todo = Value::Null;
    for (path, methods) in description["paths"].as_object().unwrap() {
        let (name, request) = (&path[4..], &methods["post"]["requestBody"]["content"]["application/json"]);
        let mut example = request["example"].clone();
        if ["done", "answer_review"].contains(&name) {
            example["id"] = todo.clone();
        }
        let reply = api.call(name, example);
        assert!(reply != json!([]) && reply != json!(""), "{name} shows nothing");
        check(&reply, &methods["post"]["responses"]["200"]["content"]["application/json"]["schema"], &description);
        if name == "remember" {
            todo = reply["memory"]["id"].clone();
        }
        for field in request["schema"]["properties"].as_object().unwrap().keys() {
            let mut wrong = request["example"].clone();
            wrong[field] = json!(-0.5);
            assert!(api.post(name, &wrong.to_string()).body.contains("wrong arguments"), "{name} ignores {field}");
        }
    }

    sandbox.run(&["start"]);
    for name in operation_names(&sandbox) {
        let is_described = description["paths"].get(format!("/v1/{name}")).is_some();
        assert_eq!(api.post(&name, "?").status != 404, is_described, "{name}");
    }
}

/// The daemon lists them when it is asked for one that it lacks.
fn operation_names(sandbox: &Sandbox) -> Vec<String> {
    let refusal = sandbox.ask(r#"{"v":1,"op":"?"}"#);
    let (_, names) = refusal["error"].as_str().unwrap().split_once("It has: ").unwrap();
    names.split(", ").map(str::to_owned).collect()
}

#[test]
fn the_socket_s_manual_lists_every_operation() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.daemon(&[]);
    for name in operation_names(&sandbox) {
        assert!(include_str!("../../docs/socket.md").contains(&format!("| `{name}` |")), "{name}");
    }
}

/// The part of JSON Schema that the description's replies use.
fn check(value: &Value, schema: &Value, description: &Value) {
    if let Some(reference) = schema["$ref"].as_str() {
        return check(value, description.pointer(&reference[1..]).unwrap(), description);
    }
    if let Some(parts) = schema["allOf"].as_array() {
        return parts.iter().for_each(|part| check(value, part, description));
    }
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_u64() && schema["type"] == "integer" => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    assert!(schema["type"].to_string().contains(kind), "{value} is not {schema}");
    assert!(schema["enum"].as_array().is_none_or(|allowed| allowed.contains(value)), "{value} is not {schema}");
    value.as_array().into_iter().flatten().for_each(|item| check(item, &schema["items"], description));
    for name in schema["required"].as_array().into_iter().flatten() {
        assert!(value.get(name.as_str().unwrap()).is_some(), "{value} lacks {name}");
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        value.get(name).into_iter().for_each(|field| check(field, property, description));
    }
}

#[test]
fn the_daemon_serves_the_api_only_when_set_to_and_keeps_what_it_acknowledged() {
    let sandbox = Sandbox::new();
    sandbox.daemon(&[]).stop();
    assert!(!sandbox.daemon_log().contains("http://") && !sandbox.data().join("api-token").exists());

    sandbox.settings("[api]\nport = 0");
    let start = |nth: usize| {
        let (daemon, link) = (sandbox.daemon(&[]), || {
            sandbox
                .daemon_log()
                .split_whitespace()
                .filter(|word| word.starts_with("http://"))
                .nth(nth)
                .map(str::to_owned)
        });
        eventually("the API listens", || link().is_some());
        (daemon, Http::at(&sandbox, &link().unwrap()))
    };
    let exchange =
        json!({"question": "Remember that I am vegetarian.", "answer": "Noted. <private>Lyon</private>", "id": "7"});
    let (killed, first) = start(0);
    assert_eq!(first.call("record", exchange.clone())["turns"], 2);
    drop(killed);

    let (_daemon, second) = start(1);
    assert_eq!(second.token, first.token);
    assert_eq!(second.call("record", exchange)["turns"], 0);
    eventually("it is distilled", || second.call("recall", json!({"query": "vegetarian"})) != json!([]));
    assert!(sandbox.files_holding("Lyon").is_empty() && !sandbox.daemon_log().contains(&first.token));
    assert_eq!(fs::metadata(sandbox.data().join("api-token")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn requests_reach_their_project_and_its_own_store() {
    let sandbox = Sandbox::new();
    let (client, vault) = (sandbox.project("client"), sandbox.home.join("vault"));
    sandbox.write("code/client/.git/HEAD", "");
    sandbox.run(&["project", "separate", &client, "--store", vault.to_str().unwrap(), "--yes"]);
    let api = Http::api(&sandbox);
    let inside = sandbox.project("client/src");
    api.call("record", json!({"project": inside, "question": "Remember that the Quokka audit is in March."}));
    api.call("remember", json!({"text": "Quokka ships on Fridays", "reach": {"project": "chat:shop"}}));

    assert_eq!(api.call("search", json!({"project": client, "query": "Quokka"}))[0]["project"], client);
    assert!(sandbox.files_holding("audit").is_empty());
    assert_eq!(api.call("context", json!({"prompt": "When does Quokka ship?"}))["text"], "");

    assert_eq!(api.call("forget", json!({"about": "Quokka", "confirm": true}))["turns"], 1);
    assert!(!api.call("search", json!({"project": client, "query": "audit"})).to_string().contains("Quokka"));
    assert!(sandbox.memories().is_empty());
}

#[test]
fn the_timeline_says_what_became_of_each_statement() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "first", 9, &["Remember that our database is PostgreSQL 15."]);
    sandbox.chat("shop", "second", 5, &["Remember that our database is PostgreSQL 15."]);
    sandbox.chat("shop", "third", 2, &["Remember that our database is PostgreSQL 16 now."]);
    sandbox.catch_up();
    sandbox.run(&["edit", sandbox.memory("16")["id"].as_str().unwrap(), "--text", "We run PostgreSQL 17."]);
    let shop = sandbox.project("shop");
    Http::api(&sandbox).call("brief", json!({"project": shop, "prompt": "Which PostgreSQL do we run?"}));

    let page = Http::page(&sandbox);
    let verdicts = |request| -> Vec<Value> {
        page.call("timeline", request)["events"].as_array().unwrap().iter().map(|it| it["verdict"].clone()).collect()
    };
    assert_eq!(verdicts(json!({"project": shop})), ["injected", "edited", "replaced", "merged", "kept"]);
    assert_eq!(verdicts(json!({"verdicts": ["merged", "kept"], "limit": 1})), ["merged"]);
    let all = page.call("timeline", json!({}));
    assert_eq!(verdicts(json!({"until": all["days"].as_object().unwrap().keys().next()})), ["kept"]);
    assert_eq!(all["events"][1]["did"]["wording"], "We run PostgreSQL 17.");
    assert_eq!(all["events"][2]["said"]["closed"][0][0]["id"], sandbox.memory("15")["id"]);

    sandbox.settings("[summary]\nmin_score_sum = 30");
    let strict = Http::page(&sandbox).call("timeline", json!({"verdicts": ["held"]}));
    assert_eq!(strict["events"][0]["said"]["shortfall"], "score_sum");

    page.call("forget", json!({"about": "PostgreSQL", "confirm": true}));
    assert!(!page.call("timeline", json!({})).to_string().contains("PostgreSQL"));
}
