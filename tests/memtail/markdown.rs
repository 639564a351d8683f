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
        |text| {
            text.replace(" with ", "\n  with ").replace(", added", ",\n  added").replace(" one to", "\none to").into()
        },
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

fn problems(sandbox: &Sandbox) -> String {
    sandbox.status()["problems"].to_string()
}

#[test]
fn status_names_the_users_own_lines_and_files_until_they_are_mended() {
    let (sandbox, rules) = mirrored();
    fs::write(&rules, read(&rules) + "## Ask Dana\nabout the rota\n").unwrap();
    fs::write(rules.with_file_name("notes.md"), "- Never force-push\n").unwrap();
    sandbox.catch_up();
    for words in ["## Ask Dana", "about the rota"] {
        let line = read(&rules).lines().position(|line| line == words).unwrap() + 1;
        assert!(problems(&sandbox).contains(&format!("rules.md, line {line}: an entry starts with")));
    }
    assert!(problems(&sandbox).contains("notes.md is not read"));

    fs::write(&rules, without(&without(&read(&rules), "Dana"), "rota")).unwrap();
    fs::remove_file(rules.with_file_name("notes.md")).unwrap();
    sandbox.catch_up();
    assert_eq!(problems(&sandbox), "[]");
}

#[test]
fn a_file_that_cannot_be_read_stops_no_other_and_no_forgetting() {
    let (sandbox, rules) = mirrored();
    fs::File::create(rules.with_file_name("decisions.md")).unwrap().set_len(65 << 20).unwrap();
    fs::remove_file(rules.with_file_name("profiles.md")).unwrap();
    fs::create_dir(rules.with_file_name("profiles.md")).unwrap();
    fs::copy(&rules, rules.with_file_name("rules.md~")).unwrap();
    fs::write(&rules, read(&rules).replace("tabs", "two spaces")).unwrap();
    let told = sandbox.run(&["forget", "--all-about", "评审", "--yes"]);
    assert!(told.contains("damaged/decisions.md") && told.contains("rules.md~"), "{told}");
    assert_eq!(sandbox.active(), ["Indent with two spaces"]);
    assert!(!read(&rules).contains("评审"));
}

#[test]
fn a_project_with_no_memories_has_a_folder_to_write_in() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 0, &["fix the footer"]);
    sandbox.catch_up();
    let folder = fs::read_dir(sandbox.data().join("memories/projects")).unwrap().next().unwrap().unwrap().path();
    fs::write(folder.join("rules.md"), "- Never force-push").unwrap();
    sandbox.catch_up();
    assert_eq!(sandbox.memory("force-push")["project"], sandbox.project("shop"));

    // Its files stay under the editor when the last entry is deleted, and go with a purge.
    fs::write(folder.join("rules.md"), without(&read(&folder.join("rules.md")), "force-push")).unwrap();
    sandbox.catch_up();
    assert!(sandbox.active().is_empty() && folder.join("rules.md").exists());
    sandbox.run(&["project", "exclude", &sandbox.project("shop"), "--purge"]);
    assert!(!folder.exists());
}

#[test]
fn markup_in_a_memory_is_escaped_and_a_space_is_an_edit() {
    let (sandbox, rules) = mirrored();
    sandbox.run(&[
        "remember",
        "--all-projects",
        "--kind",
        "rule",
        "Keep __init__.py and `a/**` out of set_up *always*",
    ]);
    sandbox.catch_up();
    assert!(read(&rules).contains(r"Keep \_\_init\_\_.py and `a/**` out of set_up \*always\*"));
    fs::write(&rules, read(&rules).replace("out of", "outof").replace("合并前", "合并 前")).unwrap();
    sandbox.catch_up();
    assert_eq!(sandbox.active(), [TABS, "Keep __init__.py and `a/**` outof set_up *always*", REVIEW]);
}

#[test]
fn half_of_an_edited_entry_becomes_no_memory() {
    let (sandbox, rules) = mirrored();
    let edited = read(&rules).replace("tabs", "two spaces");
    fs::write(&rules, &edited[..edited.find("aces").unwrap()]).unwrap();
    (0..2).for_each(|_| sandbox.catch_up());
    assert_eq!(sandbox.active(), [TABS, REVIEW]);
    assert!(read(&rules).contains("Cut off? - Indent with two sp\n"));
}

#[test]
fn the_entries_of_a_lost_database_are_not_taken_for_new_ones() {
    for command in [&["run", "--once"][..], &["backup", "all.gz"], &["forget", "--all-about", "bilby", "--yes"]] {
        let sandbox = Sandbox::new();
        sandbox.chat("shop", "a", 9, &["Remember that we deploy with Nomad."]);
        sandbox.catch_up();
        sandbox.run(&["forget", "--all-about", "numbat", "--yes"]);
        let before = sandbox.memories();
        sandbox.delete_database();
        sandbox.run(command);
        sandbox.catch_up();
        assert_eq!(sandbox.memories(), before, "{command:?}");
    }
}
