//! History is judged again when `RULES_VERSION` changes, so that has to happen exactly when the results do.

use std::fs;

use memtail::Id;
use memtail::internals::RULES_VERSION;
use serde_json::Value;

use crate::support::Sandbox;

#[test]
fn the_version_is_raised_when_the_results_change() {
    let sandbox = Sandbox::new();
    // On one fixed day, since what "Friday" means, and whether it has passed, shows in the results.
    let said_on: jiff::Timestamp = "2025-03-05T00:00:00Z".parse().unwrap();
    let days_ago = jiff::Timestamp::now().duration_since(said_on).as_hours() / 24;
    for line in ["extract", "inject"]
        .map(|name| fs::read_to_string(format!("judge/cases/{name}.jsonl")).unwrap())
        .concat()
        .lines()
    {
        let case: Value = serde_json::from_str(line).unwrap();
        let (name, alone) = (case["id"].as_str().unwrap(), vec![case.clone()]);
        let (set, steps) = case["steps"].as_array().map_or(("extract", &alone), |steps| ("inject", steps));
        for (number, step) in steps.iter().enumerate() {
            let turns = step["turns"].as_array().unwrap().iter().map(|turn| {
                format!("{}{}", if turn["role"] == "user" { "" } else { "> " }, turn["text"].as_str().unwrap())
            });
            let turns: Vec<String> = turns.collect();
            let turns: Vec<&str> = turns.iter().map(String::as_str).collect();
            let project = format!("{set}-{name}");
            sandbox.chat(&project, &format!("{project}-{number}"), days_ago, &turns);
        }
    }
    sandbox.run(&["run", "--once", "--until", "distil"]);
    let result = |memory: &Value| {
        format!(
            "{} {} {} {} {}",
            memory["text"],
            memory["kind"],
            memory["state"],
            memory["tags"],
            memory["project"].is_null()
        )
    };
    let mut results: Vec<String> = sandbox.memories().iter().map(result).collect();
    results.sort();
    assert!(results.len() > 100);

    let now = format!("{RULES_VERSION} {}", Id::of(&results));
    let known = fs::read_to_string("judge/results.snapshot").unwrap();
    assert_eq!(
        known.trim(),
        now,
        "if the results are meant to change, raise RULES_VERSION, and write it and the new hash to judge/results.snapshot"
    );
}
