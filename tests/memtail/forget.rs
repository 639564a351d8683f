//! Forgetting for good.

use std::fs;
use std::path::PathBuf;

use crate::support::{Sandbox, eventually};

const NOWHERE: [PathBuf; 0] = [];

fn with_a_secret_name() -> Sandbox {
    let sandbox = Sandbox::new();
    for (session, days_ago) in [("old", 20), ("new", 0)] {
        sandbox.chat(
            "shop",
            session,
            days_ago,
            &[
                "Remember that the launch is called Wombatline. Now fix the footer.",
                "> Noted: Wombatline. The footer is fixed.",
                "Remember that we deploy with Nomad.",
            ],
        );
    }
    sandbox.catch_up();
    assert!(!sandbox.files_holding("wombatline").is_empty());
    sandbox
}

#[track_caller]
fn assert_only_the_name_is_gone(sandbox: &Sandbox) {
    assert_eq!(sandbox.files_holding("wombatlin"), NOWHERE);
    let said = sandbox.said();
    assert_eq!(said.iter().filter(|text| *text == "[forgotten] Now fix the footer.").count(), 2, "{said:?}");
    assert_eq!(said.iter().filter(|text| *text == "[forgotten] The footer is fixed.").count(), 2, "{said:?}");
    assert_eq!(sandbox.memory("Nomad")["state"], "active");
}

#[test]
fn what_is_forgotten_never_comes_back() {
    for by_id in [true, false] {
        let sandbox = with_a_secret_name();
        let backup = sandbox.home.join("backup.gz").to_str().unwrap().to_owned();
        sandbox.run(&["backup", &backup]);
        let id = sandbox.id("Wombatline");
        let what = if by_id { vec![&id[..8]] } else { vec!["--all-about", "WOMBATLINE"] };
        let told = sandbox.run(&[&["forget", "--yes"], &what[..]].concat());
        assert!(
            told.contains("1 memory, and 4 sentences in 4 turns") && told.contains("own transcript still has"),
            "{told}"
        );
        assert_only_the_name_is_gone(&sandbox);

        sandbox.run(&["rebuild"]);
        assert_only_the_name_is_gone(&sandbox);
        sandbox.delete_database();
        fs::remove_dir_all(sandbox.data().join("archive")).ok();
        sandbox.catch_up();
        assert_only_the_name_is_gone(&sandbox);
        sandbox.delete_database();
        sandbox.run(&["restore", &backup, "--yes"]);
        assert_only_the_name_is_gone(&sandbox);
    }
}

#[test]
fn a_running_daemon_keeps_no_copy_either() {
    let sandbox = with_a_secret_name();
    let _daemon = sandbox.daemon(&[]);
    assert_eq!(sandbox.json(&["search", "--json", "--all-projects", "wombatline"]).as_array().unwrap().len(), 4);
    sandbox.run(&["forget", "--project", &sandbox.project("shop"), "--yes", "launch", "called"]);
    assert_only_the_name_is_gone(&sandbox);
    assert_eq!(sandbox.run(&["search", "--json", "--all-projects", "wombatline"]), "[]\n");
}

#[test]
fn the_next_sentence_is_still_a_memory_after_a_rebuild() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 1, &["The launch is called Wombatline. Remember that we deploy with Nomad."]);
    sandbox.catch_up();
    let id = sandbox.id("Nomad");
    sandbox.run(&["forget", "--all-about", "wombatline", "--yes"]);
    sandbox.run(&["rebuild"]);
    assert_eq!(sandbox.id("Nomad"), id);
}

#[test]
fn nothing_goes_without_a_yes() {
    let sandbox = with_a_secret_name();
    assert!(sandbox.fail(&["forget", "--all-about", "wombatline"]).contains("pass --yes"));
    let shown = sandbox.run_with_input(&["forget", "--all-about", "wombatline"], "n\n");
    assert!(shown.contains("assistant: Noted: Wombatline.") && shown.contains("Nothing was erased"), "{shown}");
    assert!(sandbox.fail(&["forget", "--all-projects", "--yes", "kangaroo"]).contains("no memory here"));
    assert!(sandbox.fail(&["forget", "--all-about", "...", "--yes"]).contains("no letter or digit"));
    assert_eq!(sandbox.memory("Wombatline")["state"], "active");
}

#[test]
fn a_topic_is_kept_out_of_older_chats_but_can_be_said_again() {
    let sandbox = Sandbox::new();
    sandbox.run(&["forget", "--all-about", "体检", "--yes"]);
    sandbox.chat("home", "old", 3, &["上週的體檢報告出來了。晚飯吃什麼？"]);
    sandbox.chat("home", "new", 0, &["帮我约体检"]);
    sandbox.catch_up();
    let mut said = sandbox.said();
    said.sort();
    assert_eq!(said, ["[forgotten]晚飯吃什麼？", "帮我约体检"]);
}

#[test]
fn forgetting_a_new_value_does_not_revive_the_old_one() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 9, &["Remember that the gateway listens on port 8080."]);
    sandbox.chat("shop", "b", 2, &["Remember that the gateway listens on port 9090."]);
    sandbox.catch_up();
    sandbox.run(&["forget", &sandbox.id("9090"), "--yes"]);
    sandbox.run(&["rebuild"]);
    assert_eq!(sandbox.memory("8080")["state"], "superseded");
    assert_eq!(sandbox.said().iter().filter(|text| text.contains("port")).count(), 1);
}

#[test]
fn a_forgetting_that_was_decided_is_finished_after_a_crash() {
    let (crashed, finished) = (with_a_secret_name(), Sandbox::new());
    // The tombstones are written first, so this is what a crash right after that leaves.
    finished.run(&["forget", "--all-about", "wombatline", "--yes"]);
    for name in ["keys.json", "tombstones.json"] {
        fs::copy(finished.data().join(name), crashed.data().join(name)).unwrap();
    }
    crashed.run(&["run", "--once", "--until", "capture"]);
    assert_only_the_name_is_gone(&crashed);
}

#[test]
fn a_new_pattern_cleans_what_is_stored() {
    let sandbox = with_a_secret_name();
    sandbox.run(&["remember", "The Wombatline launch needs a press kit"]);
    let daemon = sandbox.daemon(&[]);
    sandbox.settings("[privacy]\npatterns = ['Wombat\\w+']\n");
    daemon.signal(rustix::process::Signal::HUP);
    eventually("the name is in no file", || sandbox.files_holding("wombatlin").is_empty());
    assert!(sandbox.said().contains(&"Noted: [REDACTED]. The footer is fixed.".to_owned()));
    assert_eq!(sandbox.memory("launch")["text"], "The [REDACTED] launch needs a press kit");
}

#[test]
fn retention_deletes_old_turns_and_keeps_their_memories() {
    let sandbox = Sandbox::new();
    sandbox.settings("[storage]\nretention_days = 30\n");
    sandbox.chat("shop", "old", 40, &["Remember that we deploy with Nomad.", "> The pangolin test passes."]);
    sandbox.chat("shop", "new", 5, &["fix the footer"]);
    for _ in 0..2 {
        sandbox.catch_up();
        sandbox.run(&["rebuild"]);
        assert_eq!(sandbox.said(), ["fix the footer"]);
        assert_eq!(sandbox.files_holding("pangolin"), NOWHERE);
        assert_eq!(sandbox.memory("Nomad")["state"], "active");
        sandbox.rename_transcripts();
    }
}

#[test]
fn a_short_sentence_is_not_blanked_inside_others() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "b", -1, &["Tim\nTime the Timer"]);
    sandbox.catch_up();
    sandbox.run(&["forget", "--all-about", "Tim", "--yes"]);
    assert!(sandbox.said().contains(&"[forgotten]\nTime the Timer".to_owned()), "{:?}", sandbox.said());
}

#[test]
fn a_purge_of_a_subfolder_is_refused_and_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("code/mono/.git/HEAD", "ref: refs/heads/main\n");
    sandbox.chat("mono", "a", 1, &["Remember that we deploy with Nomad."]);
    sandbox.catch_up();
    for part in [sandbox.project("mono/vendor"), format!("{}/misspelt", sandbox.project("mono"))] {
        assert!(sandbox.fail(&["project", "exclude", &part, "--purge"]).contains("only be erased as a whole"));
    }
    sandbox.chat("mono", "a", 0, &["still read"]);
    sandbox.catch_up();
    assert_eq!(sandbox.said().len(), 2);
    sandbox.run(&["project", "exclude", &sandbox.project("mono"), "--purge", "--yes"]);
    assert_eq!(sandbox.files_holding("nomad"), NOWHERE);
}

#[test]
fn words_with_other_punctuation_are_other_words() {
    for all_about in [true, false] {
        let sandbox = Sandbox::new();
        let texts = ["The engine is in C++", "The launcher is in C#", "The NAS is 10.1.1.2", "The router is 10.1.2.1"];
        for (project, text) in ["a", "b", "c", "d"].iter().zip(texts) {
            sandbox.run(&["remember", "--project", &sandbox.project(project), text]);
        }
        for words in ["c++", "10.1.1.2"] {
            sandbox.run(&["forget", "--yes", if all_about { "--all-about" } else { "--all-projects" }, words]);
        }
        assert_eq!(sandbox.active(), [texts[1], texts[3]]);
    }
}

#[test]
fn a_like_sentence_with_another_value_stays() {
    let sandbox = Sandbox::new();
    let same = ["Remember that the queue worker runs on port 6001.", "> The queue worker is on port 6001, then."];
    let others = ["> The old queue worker runs on port 6002.", "> Yes, the queue worker runs on Fargate."];
    sandbox.chat("shop", "a", 3, &[same[0], same[1], "and before?", others[0]]);
    sandbox.chat("shop", "b", 2, &["where?", others[0], others[1], "> The queue worker runs on port 6001 today."]);
    sandbox.catch_up();
    sandbox.run(&["forget", &sandbox.id("6001"), "--yes"]);
    let mut said = sandbox.said();
    said.retain(|text| text.contains("worker"));
    said.sort();
    assert_eq!(said, [&others[0][2..], &others[0][2..], &others[1][2..]]);
}

#[test]
fn a_number_is_not_taken_for_the_start_of_an_id() {
    let sandbox = Sandbox::new();
    let id = (0..).find_map(|number| {
        sandbox.run(&["remember", &format!("The crate is called larch{number}x")]);
        Some(sandbox.id(&format!("larch{number}x"))).filter(|id| id[..4].parse::<u32>().is_ok())
    });
    let (id, before) = (id.unwrap(), sandbox.memories());
    assert!(sandbox.fail(&["forget", &id[..4], "--yes"]).contains("no memory here"));
    assert_eq!(sandbox.memories(), before);
    sandbox.run(&["forget", &id[..8], "--yes"]);
    assert_eq!(sandbox.memories().len(), before.len() - 1);
}

#[test]
fn a_retired_copy_goes_too() {
    let sandbox = Sandbox::new();
    sandbox.run(&["remember", "My locker is number 5521"]);
    sandbox.run(&["edit", &sandbox.id("5521"), "--state", "superseded"]);
    sandbox.run(&["remember", "My locker is number 5521"]);
    let active = sandbox.json(&["list", "--json"]);
    assert!(sandbox.run(&["forget", active[0]["id"].as_str().unwrap(), "--yes"]).contains("Erased 2 memories"));
    assert_eq!(sandbox.files_holding("locker"), NOWHERE);
}

#[test]
fn a_prompt_that_only_the_log_has_is_found_and_erased() {
    for by_id in [true, false] {
        let sandbox = Sandbox::new();
        sandbox.run(&["remember", "My landlord is Mr Oakenshaw"]);
        let prompt = serde_json::json!({
            "hook_event_name": "UserPromptSubmit", "session_id": "unread", "cwd": sandbox.project("shop"),
            "prompt": "My landlord is Mr Oakenshaw. Draft a letter.",
        });
        sandbox.run_with_input(&["hook", "--deadline", "60000"], prompt.to_string());
        let id = sandbox.id("Oakenshaw");
        let what = if by_id { vec![&*id] } else { vec!["--all-about", "oakenshaw"] };
        let told = sandbox.run(&[&["forget", "--yes"], &what[..]].concat());
        assert!(told.contains("1 logged prompt") && told.contains("Draft a letter"), "{told}");
        assert_eq!(sandbox.files_holding("oakenshaw"), NOWHERE);
    }
}

#[test]
fn the_prompts_that_were_logged_after_a_compaction_go_with_their_conversation() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 1, &["Remember that my landlord is Mr Oakenshaw."]);
    sandbox.catch_up();
    let compacted = sandbox.write("compacted.jsonl", "<state_snapshot>\n");
    let prompt = serde_json::json!({
        "hook_event_name": "BeforeAgent", "session_id": "a", "transcript_path": compacted,
        "cwd": sandbox.project("shop"), "prompt": "Write to him about the quokka smell",
    });
    sandbox.run_with_input(&["hook", "--client", "gemini", "--deadline", "60000"], prompt.to_string());
    assert!(!sandbox.files_holding("a#compacted-1").is_empty() && !sandbox.files_holding("quokka").is_empty());
    sandbox.run(&["forget", &sandbox.id("Oakenshaw"), "--yes"]);
    assert_eq!(sandbox.files_holding("quokka"), NOWHERE);
}

#[test]
fn the_other_turns_are_back_in_the_archive_and_no_other_file_is_read() {
    let sandbox = Sandbox::new();
    sandbox.run(&["forget", "--all-about", "an earlier topic", "--yes"]);
    sandbox.chat("shop", "a", 9, &["fix the footer"]);
    sandbox.chat("shop", "b", 5, &["Remember that we deploy with Nomad.", "rename the header"]);
    sandbox.catch_up();
    fs::remove_dir_all(sandbox.home.join(".claude")).unwrap();
    // Reading this file would have it set aside as damaged.
    let unrelated = crate::support::files_below(&sandbox.data().join("archive")).remove(0);
    let bytes = fs::read(&unrelated).unwrap();
    fs::write(&unrelated, vec![0; bytes.len()]).unwrap();
    sandbox.run(&["forget", &sandbox.id("Nomad"), "--yes"]);
    assert!(!sandbox.data().join("damaged").exists());

    fs::write(&unrelated, bytes).unwrap();
    sandbox.delete_database();
    sandbox.catch_up();
    assert_eq!(sandbox.said(), ["fix the footer", "[forgotten]", "rename the header"]);
}

#[test]
fn one_request_reaches_every_store_that_has_a_copy() {
    let sandbox = with_a_secret_name();
    let (shop, vault) = (sandbox.project("shop"), sandbox.home.join("vault"));
    sandbox.run(&["project", "separate", &shop, "--store", vault.to_str().unwrap(), "--keep"]);
    sandbox.catch_up();
    let in_vault = || sandbox.run(&["--home", vault.to_str().unwrap(), "export", "--turns"]);
    assert!(in_vault().contains("Wombatline"));
    sandbox.run(&["forget", "--project", &shop, "--yes", "launch", "called"]);
    assert!(!in_vault().contains("Wombatline") && in_vault().contains("Nomad"));
    assert_eq!(sandbox.files_holding("wombatlin"), NOWHERE);

    fs::rename(&vault, sandbox.home.join("closed")).unwrap();
    assert!(sandbox.fail(&["forget", "--all-about", "Nomad", "--yes"]).contains("is it mounted?"));
    assert_eq!(sandbox.files_holding("nomad"), NOWHERE);
}

#[test]
fn a_summary_does_not_give_a_forgotten_memory_away() {
    let sandbox = Sandbox::new();
    let texts =
        ["Remember that I take warfarin.", "> Noted.", "Can I eat kale on warfarin?", "> Only in steady amounts."];
    sandbox.chat("home", "a", 1, &texts);
    sandbox.chat("home", "a", 1, &["Now plan the week's dinners", "> Added seven dinners to the plan."]);
    sandbox.catch_up();
    sandbox.run(&["forget", &sandbox.id("warfarin"), "--yes"]);
    sandbox.catch_up();
    let told = sandbox.run(&["context", "--project", &sandbox.project("home"), "continue"]);
    assert!(told.contains("dinners") && !told.contains("warfarin") && !told.contains("[forgotten]"), "{told}");
    assert!(sandbox.said().contains(&texts[2].to_owned()));
}

#[test]
fn a_restatement_is_found_among_many_turns_that_only_have_its_name() {
    let sandbox = Sandbox::new();
    let asides: Vec<String> = (0..30).map(|number| format!("> Nomad printed line {number}.")).collect();
    sandbox.chat("shop", "asides", 3, &asides.iter().map(String::as_str).collect::<Vec<_>>());
    sandbox.chat("shop", "said", 2, &["Remember that the invoice worker deploys with Nomad."]);
    sandbox.chat("shop", "echo", 1, &["Go on.", "> As you know, the invoice job deploys with Nomad."]);
    sandbox.catch_up();
    sandbox.run(&["forget", "--yes", &sandbox.id("invoice")]);
    assert_eq!(sandbox.files_holding("invoice"), NOWHERE);
    assert_eq!(sandbox.said().iter().filter(|text| text.contains("Nomad")).count(), 30);
}

#[test]
fn a_second_hand_copy_brings_nothing_back_after_the_turns_have_expired() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 400, &["Remember that the release is called Bilby."]);
    sandbox.catch_up();
    sandbox.run(&["forget", "--yes", &sandbox.id("Bilby")]);
    sandbox.settings("[storage]\nretention_days = 30");
    sandbox.catch_up();
    assert!(sandbox.turns().is_empty());

    fs::remove_dir_all(sandbox.home.join(".claude")).unwrap();
    let listed = serde_json::json!({
        "display": "Remember that the release is called Bilby.", "timestamp": 1_700_000_000_000_u64,
        "project": sandbox.project("shop"), "sessionId": "a",
    });
    sandbox.write(".claude/history.jsonl", format!("{listed}\n"));
    sandbox.catch_up();
    assert_eq!(sandbox.files_holding("bilby"), NOWHERE);
}
