//! What the user has corrected by hand stays corrected.

use std::fs;

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn a_memory_that_was_brought_back_stays_when_its_replacer_is_repeated() {
    let sandbox = Sandbox::new();
    let say = |session, days_ago, port| {
        sandbox.chat("shop", session, days_ago, &[&format!("Remember that the proxy listens on port {port}.")]);
        sandbox.catch_up();
    };
    say("a", 3, 7001);
    say("b", 2, 7002);
    sandbox.run(&["edit", &sandbox.id("7001"), "--state", "active"]);
    say("c", 0, 7002);
    assert_eq!(sandbox.active().len(), 2);
    say("d", 0, 7003);
    assert_eq!(sandbox.memory("7002")["state"], "superseded");
}

#[test]
fn the_old_words_of_a_memory_that_has_moved_are_not_told_where_they_were_said() {
    let sandbox = Sandbox::new();
    let texts = ["Remember that the proxy listens on port 7001.", "> Updated the proxy settings to port 7001."];
    sandbox.chat("shop", "a", 1, &texts);
    sandbox.catch_up();
    let id = sandbox.id("7001");
    sandbox.run(&["edit", &id, "--text", "The proxy listens on port 7002"]);
    sandbox.run(&["edit", &id, "--project", &sandbox.project("edge")]);
    let told = sandbox.run(&["context", "--project", &sandbox.project("shop"), "continue"]);
    assert!(!told.contains("7001"), "{told}");
}

#[test]
fn tags_stay_as_they_were_typed_also_through_the_markdown_file() {
    let sandbox = Sandbox::new();
    sandbox.run(&["remember", "The importer needs the SDK.", "--tags", "#dotnet #Build tools,C#,＃部署#f# ##x"]);
    let tags = json!(["dotnet", "build-tools", "c#", "部署", "f#", "x"]);
    assert_eq!(sandbox.memory("importer")["tags"], tags);
    sandbox.catch_up();
    let file =
        sandbox.files_holding("needs the SDK").into_iter().find(|it| it.extension().is_some_and(|it| it == "md"));
    let file = file.unwrap();
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("#x", "#y")).unwrap();
    sandbox.catch_up();
    assert_eq!(sandbox.memory("importer")["tags"], json!(["dotnet", "build-tools", "c#", "部署", "f#", "y"]));
}
