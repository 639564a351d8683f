//! The Markdown files, edited as people edit them.

use std::fs;
use std::path::PathBuf;

use crate::support::{Sandbox, eventually, files_below};

const TABS: &str = "Indent with tabs";
const REVIEW: &str = "合并前必须过 <b>两人</b> 评审";

/// With two global rules.
fn mirrored() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::new();
    for text in [TABS, REVIEW] {
        sandbox.run(&["remember", "--all-projects", "--kind", "rule", "--tags", "style", text]);
    }
    sandbox.catch_up();
    let rules = sandbox.data().join("memories/rules.md");
    (sandbox, rules)
}

fn read(file: &PathBuf) -> String {
    fs::read_to_string(file).unwrap()
}

fn without(contents: &str, words: &str) -> String {
    contents.split_inclusive('\n').filter(|line| !line.contains(words)).collect()
}

#[test]
fn each_entry_is_one_readable_line_and_an_idle_pass_rewrites_nothing() {
    let (sandbox, rules) = mirrored();
    let (contents, memory) = (read(&rules), sandbox.memory(TABS));
    let (day, id) = (&memory["first_seen"].as_str().unwrap()[..10], sandbox.id(TABS));
    assert!(
        contents.contains(&format!("- {TABS} {{rule, active, {day}, #style, added directly, id {id}}}\n")),
        "{contents}"
    );
    assert!(contents.contains(r"\<b>两人"));
    sandbox.catch_up();
    assert_eq!(read(&rules), contents);
}

#[test]
fn edits_additions_and_deletions_reach_a_running_daemon() {
    let (sandbox, rules) = mirrored();
    let _daemon = sandbox.daemon(&[]);
    let id = sandbox.id(TABS);
    let edited =
        without(&read(&rules), "评审").replace(TABS, "Indent with two spaces").replace("#style", "#Indentation");
    fs::write(&rules, edited + "- Never force-push\n").unwrap();
    eventually("the store follows", || sandbox.active() == ["Indent with two spaces", "Never force-push"]);
    assert_eq!((sandbox.id("two spaces"), sandbox.memory("two spaces")["tags"][0].as_str()), (id, Some("indentation")));
    assert_eq!(sandbox.memory("force-push")["kind"], "rule");

    sandbox.run(&["edit", &sandbox.id("评审"), "--state", "active"]);
    eventually("the deleted entry is back", || {
        read(&rules).contains("评审") && read(&rules).contains("force-push {rule")
    });
}

#[test]
fn a_file_reads_the_same_however_it_is_saved() {
    let utf16 = |text: String| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let savers: [fn(String) -> Vec<u8>; 6] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        utf16,
        |text| text.trim_end().replace('\n', " \n\n").into(),
        |text| text.replace("\n- ", "\n* ").replace("rule, active", "Rule, ACTIVE").into(),
        |text| text.replace(" with ", "\n  with ").replace(", added", ",\n  added").into(),
        |text| text.replace('\n', "\r").into(),
    ];
    for save in savers {
        let (sandbox, rules) = mirrored();
        fs::write(&rules, save(read(&rules).replace("tabs", "two spaces"))).unwrap();
        sandbox.catch_up();
        assert_eq!(sandbox.active(), ["Indent with two spaces", REVIEW]);
        assert!(!read(&rules).contains("Not understood"), "{}", read(&rules));
    }
}

#[test]
fn a_file_cut_off_anywhere_erases_and_adds_nothing() {
    let (sandbox, rules) = mirrored();
    let before = sandbox.memories();
    let body = |contents: String| contents.split_once('\n').unwrap().1.to_owned();
    let (whole, length) = (body(read(&rules)), read(&rules).len());
    for cut in (0..length - 4).step_by(13) {
        fs::write(&rules, &read(&rules).as_bytes()[..cut]).unwrap();
        sandbox.catch_up();
        assert_eq!((sandbox.memories(), body(read(&rules))), (before.clone(), whole.clone()), "cut at {cut}");
    }
    fs::remove_dir_all(rules.parent().unwrap()).unwrap();
    sandbox.catch_up();
    assert_eq!((sandbox.memories(), body(read(&rules))), (before, whole));
}

#[test]
fn a_stale_buffer_undoes_nothing() {
    let (sandbox, rules) = mirrored();
    let buffer = read(&rules).replace("tabs", "two spaces") + "- Never force-push\n";
    fs::write(&rules, &buffer).unwrap();
    sandbox.catch_up();
    sandbox.run(&["edit", &sandbox.id("Indent"), "--text", "Indent with four spaces"]);
    sandbox.run(&["remember", "--all-projects", "--kind", "rule", "Sign every tag"]);
    sandbox.run(&["forget", "--yes", &sandbox.id("评审"), &sandbox.id("force-push")]);
    sandbox.catch_up();

    fs::write(&rules, &buffer).unwrap();
    sandbox.catch_up();
    assert_eq!(sandbox.active(), ["Indent with four spaces", "Sign every tag"]);
    assert!(sandbox.files_holding("评审").is_empty());
}

#[test]
fn an_entry_moves_whichever_file_is_saved_first() {
    for cut_first in [true, false] {
        let (sandbox, rules) = mirrored();
        sandbox.run(&["remember", "--project", &sandbox.project("shop"), "--kind", "todo", "Renew the certificate"]);
        sandbox.catch_up();
        let in_shop =
            |name| files_below(&sandbox.data().join("memories/projects")).into_iter().find(|file| file.ends_with(name));
        let (decisions, todos) = (in_shop("decisions.md").unwrap(), in_shop("projects.md").unwrap());
        let line = read(&rules).lines().find(|line| line.contains(TABS)).unwrap().to_owned();
        let mut saves = [(&decisions, read(&decisions) + &line), (&rules, without(&read(&rules), TABS))];
        saves.rotate_left(cut_first.into());
        fs::write(&todos, read(&todos).replace("[ ]", "[x]")).unwrap();
        for (file, contents) in saves {
            fs::write(file, contents).unwrap();
            sandbox.run(&["remember", "--project", &sandbox.project("shop"), "We sell tea"]);
            sandbox.catch_up();
        }
        let moved = sandbox.memory(TABS);
        assert_eq!(
            [&moved["kind"], &moved["state"], &moved["project"]],
            ["decision", "active", &sandbox.project("shop")]
        );
        assert_eq!(sandbox.memory("certificate")["state"], "done");
    }
}

#[test]
fn what_cannot_be_understood_is_reported_with_its_line_and_kept() {
    let (sandbox, rules) = mirrored();
    let edited = read(&rules).replace("tabs {rule", "care {ruel") + "\nsome thoughts of mine\n";
    let line = edited.lines().position(|line| line.contains("ruel")).unwrap() + 1;
    fs::write(&rules, edited).unwrap();
    let complaints = String::from_utf8(sandbox.command(&["run", "--once"]).output().unwrap().stderr).unwrap();
    assert!(complaints.contains(&format!("rules.md, line {line}: detail 1 in its braces is no kind")), "{complaints}");
    assert!(read(&rules).contains("some thoughts of mine"));
    assert_eq!(sandbox.active(), [TABS, REVIEW]);

    fs::write(&rules, read(&rules).replace("ruel", "rule")).unwrap();
    sandbox.catch_up();
    assert_eq!(sandbox.active(), ["Indent with care", REVIEW]);
}
