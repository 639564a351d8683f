//! Private and paused words, and the secrets that recur.

use std::fs;
use std::io::Write;

use jiff::Timestamp;
use serde_json::json;

use crate::support::{Sandbox, eventually};

#[test]
fn the_reply_to_private_words_is_private_and_so_are_later_echoes() {
    let sandbox = Sandbox::new();
    sandbox.chat(
        "shop",
        "a",
        1,
        &["Draft a leave request. <private>my sciatica is back</private>", "> Given your back, ask for a week."],
    );
    sandbox.catch_up();
    // Another process reads the rest.
    sandbox.chat("shop", "a", 1, &["> Or for two.", "shorter", "> Here it is. I need a week for sciatica. Regards."]);
    sandbox.catch_up();
    assert_eq!(sandbox.said(), ["Draft a leave request.", "shorter", "Here it is. […] Regards."]);
    assert!(sandbox.files_holding("sciatica").is_empty());
}

#[test]
fn a_private_tag_counts_however_it_is_typed() {
    let sandbox = Sandbox::new();
    let tags =
        ["<PRIVATE why='health'>", "＜private＞", "< private >", "《private》", r"\<private\>", "&lt;private&gt;"];
    for tag in tags {
        sandbox.chat(
            "shop",
            "a",
            1,
            &[&format!(
                "before {tag}bilby{}after",
                tag.to_lowercase().replace(" why='health'", "").replace("private", "/private")
            )],
        );
        assert!(sandbox.fail(&["remember", &format!("We use {tag}bilby")]).contains("<private>"));
    }
    sandbox.catch_up();
    assert_eq!(sandbox.said(), ["before after"; 6]);
}

#[test]
fn the_reply_to_a_paused_prompt_stays_out_after_the_pause() {
    let sandbox = Sandbox::new();
    sandbox.run(&["pause"]);
    sandbox.chat("shop", "a", 0, &["write to my landlord"]);
    sandbox.catch_up();
    sandbox.run(&["resume"]);
    sandbox.chat("shop", "a", 0, &["> Dear Mr Bilby", "fix the footer", "> Fixed."]);
    sandbox.catch_up();
    assert_eq!(sandbox.said(), ["fix the footer", "Fixed."]);
}

#[test]
fn a_pause_holds_for_prompts_that_have_no_exact_time() {
    for is_stamped in [false, true] {
        let sandbox = Sandbox::new();
        let path = sandbox.write(".cursor/projects/shop/agent-transcripts/a/a.jsonl", "");
        let prompt = |words: &str| {
            let stamp = Timestamp::now().strftime("<timestamp>%A, %b %-d, %Y, %-I:%M %p (UTC)</timestamp>").to_string();
            let text = format!("{}<user_query>{words}</user_query>", if is_stamped { &stamp } else { "" });
            let record = json!({"role": "user", "message": {"content": [{"type": "text", "text": text}]}});
            sandbox.status();
            writeln!(fs::File::options().append(true).open(&path).unwrap(), "{record}").unwrap();
        };
        prompt("before");
        sandbox.catch_up();
        sandbox.run(&["pause"]);
        prompt("meanwhile");
        sandbox.run(&["resume"]);
        prompt("after");
        sandbox.catch_up();
        assert_eq!(sandbox.said(), ["before", "after"]);
        sandbox.run(&["project", "include", &sandbox.project("other")]);
        sandbox.catch_up();
        assert_eq!(sandbox.said(), ["before", "after"]);
    }
}

#[test]
fn nothing_is_remembered_during_a_pause_or_from_an_excluded_project() {
    let sandbox = Sandbox::new();
    let remember =
        |project: &str| sandbox.fail(&["remember", "--project", &sandbox.project(project), "I work for Bilby"]);
    sandbox.settings("[sources]\nexclude = ['~/code/bank']");
    sandbox.run(&["project", "exclude", &sandbox.project("client")]);
    assert!(remember("client").contains("memtail project include"));
    assert!(remember("bank").contains("[sources] exclude"));
    sandbox.run(&["pause"]);
    assert!(remember("shop").contains("memtail resume"));
    assert!(sandbox.files_holding("bilby").is_empty());
}

#[test]
fn a_secret_is_masked_before_and_after_the_turn_that_gives_it_away() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "earlier", 9, &["Always try Kettle#2031 first on staging."]);
    sandbox.catch_up();
    sandbox.run(&["remember", "Ann has Kettle#2031 on a note"]);
    sandbox.chat("shop", "a", 1, &["the staging password is Kettle#2031", "> 已用 `Kettle#2031` 连上了。"]);
    sandbox.catch_up();
    assert!(sandbox.files_holding("kettle").is_empty());

    sandbox.delete_database();
    fs::remove_file(sandbox.transcript("shop", "a")).unwrap();
    sandbox.chat("blog", "later", 0, &["does Kettle#2031 work here?"]);
    sandbox.catch_up();
    assert!(sandbox.said().contains(&"does [REDACTED] work here?".to_owned()));
    assert!(sandbox.fail(&["remember", "Use Kettle#2031"]).contains("secret"));
    assert!(sandbox.files_holding("kettle").is_empty());
}

#[test]
fn a_short_secret_is_masked_within_its_conversation_only() {
    let sandbox = Sandbox::new();
    sandbox.chat("shop", "a", 2, &["my PIN is 4821"]);
    sandbox.catch_up();
    sandbox.chat("shop", "a", 2, &["> I typed 4821."]);
    sandbox.chat("shop", "b", 1, &["see issue 4821"]);
    sandbox.catch_up();
    let mut said = sandbox.said();
    said.sort();
    assert_eq!(said, ["I typed [REDACTED].", "my PIN is [REDACTED]", "see issue 4821"]);
}

#[test]
fn the_answer_to_a_request_for_a_password_is_in_no_turn_and_no_log() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.daemon(&[]);
    sandbox.chat("shop", "a", 0, &["connect to staging", "> What is its password?"]);
    eventually("the question is read", || sandbox.said().len() == 2);
    let arguments = json!({"session": "a", "project": sandbox.project("shop"), "prompt": "marmalade"});
    sandbox.ask(&json!({"v": 1, "op": "brief", "args": arguments}).to_string());
    sandbox.chat("shop", "a", 0, &["marmalade", "> Connected with marmalade."]);
    sandbox.catch_up();
    assert_eq!(sandbox.said()[2..], ["[REDACTED]", "Connected with [REDACTED]."]);
    assert!(sandbox.files_holding("marmalade").is_empty());
}

#[test]
fn a_new_pattern_reaches_tags_and_no_escape_sequence_is_stored() {
    let sandbox = Sandbox::new();
    sandbox.run(&["remember", "--tag", "CASE-90210", "The outage \x1b[31mreport is late"]);
    sandbox.chat("shop", "a", 1, &["Remember that we \x1b]0;x\x07indent with \x1b[2Jtabs."]);
    sandbox.settings("[privacy]\npatterns = ['CASE-[0-9]+']");
    sandbox.catch_up();
    assert!(sandbox.files_holding("90210").is_empty());
    assert_eq!(sandbox.said(), ["Remember that we indent with tabs."]);
    assert!(sandbox.active().contains(&"The outage report is late".to_owned()));
}

#[test]
fn what_is_remembered_in_a_local_only_project_stays_in_it() {
    let sandbox = Sandbox::new();
    sandbox.settings("[projects.'~/code/bank']\nlocal_only = true");
    sandbox.run(&["remember", "--project", &sandbox.project("bank"), "I am allergic to peanuts"]);
    assert_eq!(sandbox.memory("peanuts")["project"], sandbox.project("bank"));
}
