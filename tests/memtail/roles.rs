//! One role never sees another's memories or turns, however each role was given.

use serde_json::json;

use crate::http::Http;
use crate::support::Sandbox;

/// Each role knows the release by another code name.
const NAMES: [(&str, &str); 4] =
    [("developer", "Numbat"), ("operations", "Quokka"), ("support", "Wombat"), ("sales", "Bilby")];

#[test]
fn a_role_sees_its_own_and_what_has_none() {
    let sandbox = Sandbox::new();
    let (shop, api) = (sandbox.project("shop"), Http::api(&sandbox));
    let said = |name: &str| format!("Remember that the release code name is {name}.");
    sandbox.run(&["remember", "--project", &shop, "Each release code name is an animal."]);
    sandbox.run(&["remember", "--project", &shop, "--role", "developer", &said("Numbat")]);
    let mut by_variable = sandbox.command(&["remember", "--project", &shop, &said("Quokka")]);
    assert!(by_variable.env("MEMTAIL_ROLE", "operations").output().unwrap().status.success());
    api.call(
        "record",
        json!({"project": shop, "role": "Support", "question": said("Wombat"), "answer": "Wombat it is."}),
    );
    sandbox.settings("[projects.\"code/shop\"]\nrole = \"sales\"");
    sandbox.chat("shop", "pitch", 0, &[&said("Bilby"), "> Bilby it is."]);
    sandbox.catch_up();

    let question = "What is the release code name?";
    let names_in =
        |shown: &str| NAMES.map(|(_, name)| name).into_iter().filter(|name| shown.contains(name)).collect::<Vec<_>>();
    for (role, name) in NAMES {
        for operation in ["context", "recall", "search"] {
            let field = if operation == "context" { "prompt" } else { "query" };
            let by_api = api.call(operation, json!({"project": shop, "role": role, field: question})).to_string();
            let by_flag = sandbox.run(&[operation, "--project", &shop, "--role", role, question]);
            let has_no_turn = operation == "search" && matches!(role, "developer" | "operations");
            for shown in [by_api, by_flag] {
                assert_eq!(
                    names_in(&shown),
                    if has_no_turn { vec![] } else { vec![name] },
                    "{operation} as {role}: {shown}"
                );
                assert!(operation == "search" || shown.contains("animal"), "{operation} as {role}: {shown}");
            }
        }
    }
    for operation in ["context", "recall", "search"] {
        assert_eq!(names_in(&sandbox.run(&[operation, "--project", &shop, question])), ["Bilby"], "{operation}");
    }
}

#[test]
fn a_conversation_stays_in_one_role() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.daemon(&[]);
    let record = |role| {
        let request = json!({"v": 1, "op": "record", "args": {"session": "1", "role": role, "question": "Hello"}});
        sandbox.ask(&request.to_string())
    };
    assert_eq!(record("support")["ok"]["turns"], 1);
    assert_eq!(record("Support")["ok"]["turns"], 1);
    assert!(record("developer")["error"].as_str().unwrap().contains("another role"));
}

#[test]
fn a_roles_name_is_the_same_in_any_letter_case() {
    let sandbox = Sandbox::new();
    let shop = sandbox.project("shop");
    sandbox.run(&["remember", "--project", &shop, "--role", "Ärztin", "The clinic opens at 8"]);
    sandbox.run(&["remember", "--project", &shop, "--role", "ärztin", "The clinic opens at 9"]);
    assert!(sandbox.run(&["recall", "--project", &shop, "--role", "ÄRZTIN", "clinic"]).contains("at 9"));
}
