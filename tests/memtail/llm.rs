//! The two protocols of language models, their keys, and each way in which a request fails.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::chat_server::Play::{self, Raw};
use crate::reflect::{MISSED, WORDED, note, wombat};
use crate::reflect_automatic::{turn_on, with_model};
use crate::support::Sandbox;

const KEY: &str = "plain-looking-key";

fn good_reply() -> Play {
    Play::Say(json!({"notes": [wombat("u1")]}).to_string())
}

fn error(status: u16, headers: &'static str, code: &str, message: &str) -> Play {
    Raw(status, headers, json!({"error": {"type": code, "message": message}}))
}

fn chat(finish_reason: &str, message: Value) -> Play {
    Raw(200, "", json!({"choices": [{"finish_reason": finish_reason, "message": message}]}))
}

fn stopped(reason: &str) -> Play {
    Raw(200, "", json!({"stop_reason": reason, "content": [{"type": "text", "text": "{\"notes\": []}"}]}))
}

/// What `run --once` complains of. It succeeds all the same.
fn catch_up(sandbox: &Sandbox) -> String {
    let output = sandbox.command(&["run", "--once"]).output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn each_protocol_is_spoken_as_its_documents_say() {
    let (sandbox, server) = with_model("api_key_env = 'MY_KEY'");
    // A loopback address goes past any proxy, and this one would record a full address.
    let sandbox = sandbox.with_env("MY_KEY", KEY).with_env("HTTP_PROXY", &server.address);
    sandbox.chat("shop", "a", 0, &[MISSED]);
    server.play([
        error(400, "", "invalid_request_error", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."),
        error(429, "retry-after: 0.05\r\n", "rate_limit_exceeded", "Slow down"),
        Raw(400, "", json!({"error": "'response_format.type' must be 'text'"})),
        good_reply(),
    ]);
    sandbox.catch_up();
    assert_eq!(sandbox.active(), [WORDED]);
    let requests = server.requests();
    let (first, last) = (&requests[0], &requests[3].body);
    assert!(first.head.starts_with("POST /v1/chat/completions ") && first.head.contains(&format!("Bearer {KEY}")));
    assert_eq!(
        (&first.body["max_tokens"], &first.body["response_format"]["json_schema"]["strict"]),
        (&json!(8000), &json!(true))
    );
    assert_eq!(last.as_object().unwrap().keys().collect::<Vec<_>>(), ["model", "messages", "max_completion_tokens"]);
    assert!(!last["messages"][0]["content"].as_str().unwrap().contains("wombat"));

    let file = sandbox.write("key", format!("\u{feff}{KEY}\r\n"));
    turn_on(&sandbox, &server, "protocol = 'anthropic'\napi_key_file = '~/key'");
    fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    sandbox.chat("blog", "b", 0, &[MISSED]);
    assert!(catch_up(&sandbox).contains("chmod 600"));
    fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
    server.play([error(529, "retry-after-ms: 10\r\n", "overloaded_error", "Overloaded"), good_reply()]);
    sandbox.catch_up();
    assert_eq!(sandbox.active(), [WORDED, WORDED]);
    let last = &server.requests()[5];
    assert!(
        last.head.contains(&format!("x-api-key: {KEY}\r\n")) && last.head.contains("anthropic-version: 2023-06-01")
    );
    let fields: Vec<_> = last.body.as_object().unwrap().keys().collect();
    assert_eq!(fields, ["model", "max_tokens", "system", "messages", "output_config"]);
    assert_eq!(last.body["output_config"]["format"]["schema"]["additionalProperties"], false);
    assert_eq!(sandbox.status()["language_model"]["today"]["input_tokens"], 2000);
    assert!(sandbox.files_holding(KEY).is_empty());
}

#[test]
fn an_outage_loses_nothing_and_says_why() {
    let (sandbox, server) = with_model("api_key_env = 'MY_KEY'");
    let sandbox = sandbox.with_env("MY_KEY", KEY);
    sandbox.chat("shop", "a", 0, &[MISSED]);
    for (play, times, advice) in [
        (error(401, "", "authentication_error", &format!("Incorrect API key provided: {KEY}")), 1, "refused the key"),
        (error(404, "", "not_found_error", "model: tiny"), 1, "no model of that name"),
        (Raw(404, "", json!("404 page not found")), 1, "ends in /v1"),
        (Raw(200, "", json!({"error": "Unexpected endpoint or method."})), 1, "ends in /v1"),
        (Raw(200, "", json!("<html>Welcome</html>")), 1, "no chat endpoint"),
        (Raw(307, "location: /elsewhere\r\n", json!({})), 1, "redirects"),
        (error(429, "", "insufficient_quota", "You exceeded your current quota"), 1, "quota"),
        (error(400, "", "invalid_request_error", "You have reached your specified API usage limits."), 1, "quota"),
        (error(400, "", "invalid_request_error", MISSED), 1, "refused the request (400)"),
        (error(500, "retry-after: 0\r\n", "api_error", "Oops"), 3, "down or overloaded (500)"),
        (error(503, "x-should-retry: false\r\n", "api_error", "Oops"), 1, "down or overloaded (503)"),
        (Play::HangUp, 1, "broke off"),
        (Play::Stall, 1, "no answer in time"),
    ] {
        let before = server.requests().len();
        if matches!(play, Play::Stall) {
            turn_on(&sandbox, &server, "timeout_seconds = 1");
        }
        server.play(vec![play; times]);
        let complaint = catch_up(&sandbox);
        assert!(complaint.contains(advice) && !complaint.contains(KEY) && !complaint.contains("wombat"), "{complaint}");
        assert_eq!(server.requests().len() - before, times, "{advice}");
    }
    // Only the last two may have been worked on.
    let status = &sandbox.status()["language_model"];
    assert_eq!((&status["today"]["requests"], &status["waiting"]), (&json!(2), &json!(1)));
    assert!(sandbox.active().is_empty());
    turn_on(&sandbox, &server, "");
    server.play([good_reply()]);
    sandbox.catch_up();
    assert_eq!(sandbox.active(), [WORDED]);

    sandbox.chat("shop", "a", 0, &["Why is the build slow?"]);
    server.play([error(429, "retry-after: 3600\r\n", "rate_limit_error", "Later")]);
    let before = server.requests().len();
    assert!(catch_up(&sandbox).contains("limiting the rate"));
    assert!(catch_up(&sandbox).contains("no requests until") && server.requests().len() == before + 1);
}

#[test]
fn a_useless_reply_changes_nothing() {
    let (sandbox, server) = with_model("");
    // This notes when the model was turned on, so the turn is no old history once the settings are saved again.
    sandbox.catch_up();
    sandbox.chat("shop", "a", 0, &[MISSED]);
    let made_up = json!({"notes": [note(&[("u1", "I love cats")], "Cats", json!({}))]});
    for (protocol, play, times, advice) in [
        ("openai", chat("length", json!({"content": "{\"notes\": []}"})), 1, "cut off"),
        ("openai", chat("stop", json!({"content": null, "refusal": "No."})), 1, "declined"),
        ("openai", chat("content_filter", json!({"content": ""})), 1, "declined"),
        ("openai", error(400, "", "exceed_context_size_error", "exceeds the available context size"), 1, "too long"),
        ("openai", Play::Say("Sure! Here are the memories.".into()), 1, "not the JSON"),
        ("openai", Play::Say(made_up.to_string()), 1, "not the JSON"),
        ("anthropic", stopped("max_tokens"), 1, "cut off"),
        ("anthropic", stopped("refusal"), 1, "declined"),
        ("anthropic", stopped("schema_enforcement_failed"), 1, "not the JSON"),
        ("anthropic", error(413, "", "request_too_large", ""), 1, "too long"),
    ] {
        let before = server.requests().len();
        // New settings give what was set aside another try.
        turn_on(&sandbox, &server, &format!("protocol = '{protocol}'\nreply_tokens = {}", 200 + before));
        server.play(vec![play; times]);
        assert!(catch_up(&sandbox).contains(advice), "{advice}");
        assert_eq!(server.requests().len() - before, times, "{advice}");
    }
    assert!(sandbox.active().is_empty());
    assert_eq!(sandbox.status()["language_model"]["set_aside"], 1);

    // A batch that fails is split, so that only the turn at fault is left.
    sandbox.run(&["llm", "history", "--yes"]);
    sandbox.chat("shop", "a", 0, &["Something that it won't discuss"]);
    server.play([stopped("refusal"), good_reply(), stopped("refusal")]);
    sandbox.catch_up();
    assert_eq!(sandbox.active(), [WORDED]);
    assert_eq!(sandbox.status()["language_model"]["set_aside"], 1);
}

#[test]
fn a_check_explains_a_wrong_address_key_or_model() {
    let (sandbox, server) = with_model("api_key_env = 'MY_KEY'");
    assert!(sandbox.fail(&["llm", "check"]).contains("is unset"));
    let sandbox = sandbox.with_env("MY_KEY", KEY);
    assert!(sandbox.run(&["llm", "check"]).contains("answers"));
    server.play([
        error(401, "", "invalid_api_key", "Incorrect API key provided: plain-l***key"),
        error(400, "", "invalid_request_error", &format!("No vision for {KEY}")),
        error(404, "", "api_error", "model \"tiny\" not found, try pulling it first"),
    ]);
    let complaint = sandbox.fail(&["llm", "check"]);
    assert!(complaint.contains("refused the key") && !complaint.contains("plain"));
    assert!(sandbox.fail(&["llm", "check"]).contains("It said: No vision for [REDACTED]"));
    let selfcheck = sandbox.command(&["selfcheck"]).output().unwrap();
    assert!(String::from_utf8_lossy(&selfcheck.stdout).contains("It offers: tiny:1b, other"));

    // The port stays ours, as the near end of a connection, and nothing listens on it.
    let taken = std::net::TcpStream::connect(server.address.trim_start_matches("http://")).unwrap();
    sandbox.settings(format!(
        "[summary]\nmode = 'api'\napi_base = 'http://{}'\nmodel = 'tiny'",
        taken.local_addr().unwrap()
    ));
    assert!(sandbox.fail(&["llm", "check"]).contains("can't connect (Connection refused"));
    sandbox.settings("[summary]\nmode = 'api'\nmodel = 'tiny'");
    assert!(sandbox.fail(&["llm", "check"]).contains("needs an api_base"));
}

#[test]
fn a_providers_own_options_errors_and_chunks_are_understood() {
    let (sandbox, server) = with_model("extra_body = { enable_thinking = false, temperature = 0.2 }");
    server.play([Raw(400, "", json!([{"error": {"message": "API key not valid", "status": "INVALID_ARGUMENT"}}]))]);
    assert!(sandbox.fail(&["llm", "check"]).contains("refused the key"));

    sandbox.chat("shop", "a", 0, &[MISSED]);
    let reply = json!({"notes": [wombat("u1")]}).to_string();
    let (start, end) = reply.split_at(20);
    let chunks =
        json!([{"type": "thinking", "thinking": []}, {"type": "text", "text": start}, {"type": "text", "text": end}]);
    server.play([chat("stop", json!({"content": chunks}))]);
    sandbox.catch_up();
    assert_eq!(sandbox.active(), [WORDED]);
    let body = &server.requests()[1].body;
    assert_eq!((&body["enable_thinking"], &body["temperature"]), (&json!(false), &json!(0.2)));

    turn_on(&sandbox, &server, "extra_body = { stream = true }");
    assert!(sandbox.fail(&["llm", "check"]).contains("can't set stream"));
}
