//! Searching the archive by keywords. `embeddings` covers meaning.

use std::fs;

use memtail::internals::{Operation, Paths, Rebuild, Search, Service, Writer};

use crate::support::{Sandbox, eventually, files_below, text_of};

/// The texts that a search of every project finds, best first.
#[track_caller]
pub fn found(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let hits = sandbox.json(&[&["search", "--json", "--all-projects"], arguments].concat());
    hits.as_array().unwrap().iter().map(text_of).collect()
}

/// Each text in a conversation of its own.
fn archive_of(texts: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (number, text) in texts.iter().enumerate() {
        sandbox.chat("app", &format!("s{number}"), 0, &[text]);
    }
    sandbox.catch_up();
    sandbox
}

#[test]
fn words_are_found_in_any_form_and_either_script() {
    let texts = ["We bought the monitors", "資料庫連線池太小了", "Call fetchUserProfile first", "Deploy on Kubernetes"];
    let sandbox = archive_of(&texts);
    for (query, text) in ["buying a MONITOR", "连线池", "user profile", "kube"].into_iter().zip(texts) {
        assert_eq!(found(&sandbox, &[query]), [text]);
    }
    assert_eq!(found(&sandbox, &["部署"]), [texts[3]]);
    for query in ["zebra", "", "the", "\" OR * NEAR(", "'; DROP TABLE turns; --"] {
        assert!(found(&sandbox, &[query]).is_empty(), "{query}");
    }
}

#[test]
fn words_are_found_in_japanese_and_korean() {
    let texts = [
        "本番のデータベースは毎晩バックアップします",
        "데이터베이스를 새 서버로 옮겼습니다",
        "きのうすしをたべました",
        "그 책을 읽었어요",
    ];
    let sandbox = archive_of(&texts);
    for (query, text) in ["バックアップ", "서버", "すし", "책"].into_iter().zip(texts) {
        assert_eq!(found(&sandbox, &[query])[0], text);
    }
}

#[test]
fn exact_text_outranks_the_same_words_in_another_shape() {
    let texts = [
        "The config file is loaded, and we load the config file twice, so the load of each config file is slow",
        "See load_config_file",
        "See load_config_files and src/net/pool.rst, and the net pool under src, in rs",
        "It is in src/net/pool.rs",
        "The peer reset the connection, then another peer reset its connection",
        "error: Connection reset by peer",
        "Reverted in 4f2a9c81d7e3b6a05c1f",
    ];
    let sandbox = archive_of(&texts);
    for (query, best) in
        [("load_config_file", 1), ("connection reset by peer", 5), ("4f2a9c8", 6), ("src/net/pool.rs", 3)]
    {
        assert_eq!(found(&sandbox, &[query])[0], texts[best], "{query}");
    }
}

#[test]
fn a_question_finds_the_answer_beside_its_words_and_a_keyword_only_its_turn() {
    let sandbox = Sandbox::new();
    let (question, answer) = ("> Which port should the staging database use?", "Make it 6543, the usual one is taken");
    sandbox.chat("app", "one", 0, &[question, answer]);
    sandbox.chat("app", "two", 0, &["Make the header blue"]);
    sandbox.catch_up();
    assert!(
        matches!(&found(&sandbox, &["port of the staging database"])[..], both @ [_, _] if both.contains(&answer.into()))
    );
    assert_eq!(found(&sandbox, &["staging"]), [&question[2..]]);
    assert!(sandbox.run(&["search", "--all-projects", "-C1", "staging"]).ends_with(&format!("  user: {answer}\n")));
}

#[test]
fn dates_favour_and_filters_exclude() {
    let sandbox = Sandbox::new();
    let [old, middle, new] = ["The cache is cold", "The cache is warm", "> The cache is hot"];
    sandbox.chat("app", "old", 400, &[old]);
    sandbox.chat("app", "middle", 60, &[middle]);
    sandbox.chat("other", "new", 0, &[new]);
    sandbox.catch_up();
    assert_eq!(found(&sandbox, &["cache two months ago"])[0], middle);
    assert_eq!(found(&sandbox, &["两个月前"]), [middle]);
    assert_eq!(found(&sandbox, &["cache", "--since", "100 days ago", "--until", "10天前"]), [middle]);
    assert_eq!(found(&sandbox, &["cache", "--speaker", "Assistant", "--client", "Claude Code"]), [&new[2..]]);
    assert_eq!(found(&sandbox, &["cache", "--limit", "2"]).len(), 2);
    assert!(sandbox.fail(&["search", "cache", "--since", "3/4/25"]).contains("is not a clear date"));
    assert!(sandbox.fail(&["search", "cache", "--client", "claud"]).contains("the archive has claude-code"));
}

#[test]
fn a_scope_sees_only_its_project_and_role() {
    let sandbox = Sandbox::new();
    sandbox.settings("[projects.'~/code/desk']\nrole = 'support'");
    sandbox.chat("desk", "one", 0, &["Refund the order"]);
    sandbox.chat("shop", "two", 0, &["Refund button is broken"]);
    let _daemon = sandbox.daemon(&[]);
    sandbox.catch_up();
    let shop = sandbox.project("shop");
    let hits = sandbox.json(&["search", "--json", "--project", &shop, "refund"]);
    assert_eq!(hits.as_array().unwrap().iter().map(text_of).collect::<Vec<_>>(), ["Refund button is broken"]);
    assert_eq!(found(&sandbox, &["refund", "--role", "developer"]), ["Refund button is broken"]);
    assert_eq!(found(&sandbox, &["refund", "--role", "Support"]).len(), 2);
    assert_eq!(sandbox.run(&["search", "refund"]), "");

    sandbox.chat("shop", "two", 0, &["Now the \u{1b}[2Jcoupon fails"]);
    eventually("a new turn is found", || found(&sandbox, &["fails"]).len() == 1);
    assert!(!sandbox.run(&["search", "--project", &shop, "fails"]).contains('\u{1b}'));
}

#[test]
fn a_damaged_archive_file_costs_only_its_own_turns() {
    let sandbox = Sandbox::new();
    sandbox.chat("app", "older", 9, &["The first heron"]);
    sandbox.chat("app", "newer", 3, &["The second heron"]);
    sandbox.catch_up();
    fs::write(&files_below(&sandbox.data().join("archive"))[0], "torn").unwrap();
    assert_eq!(found(&sandbox, &["heron"]), ["The second heron"]);
}

#[test]
fn search_follows_changes_to_the_index() {
    let sandbox = archive_of(&["The first heron", "The second heron"]);
    let home = sandbox.home.clone();
    let paths = Paths { data: sandbox.data(), models: home.join("none"), settings: home.join("none"), user: home };
    let service = Service::open(paths).unwrap();
    let count = |query: &str| Search { query: query.into(), ..Search::default() }.run(&service).unwrap().len();
    let store = &service.app.store;
    let first = store.read(|store| store.turns_after(0, 1)).unwrap().remove(0);
    assert_eq!(count("heron"), 2);

    let reword = |store: &Writer| {
        store.unindex_turn(first.row, &first.turn.text)?;
        store.index_turn(first.row, "A kestrel")
    };
    store.write(reword).unwrap();
    assert_eq!([count("heron"), count("kestrel")], [1, 1]);
    Rebuild {}.run(&service).unwrap();
    assert_eq!([count("heron"), count("kestrel")], [2, 0]);
}
