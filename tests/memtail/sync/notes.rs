//! What a reflection wrote, and its undoing, on other copies.

use serde_json::json;

use super::{Person, Remote, sync_each};
use crate::chat_server::ChatServer;
use crate::reflect::{MISSED, WORDED, name_model, note, wombat};

const DRAFT: &str = "We always use pnpm in this project, never npm.";

#[test]
fn notes_reach_the_other_copies_and_undoing_them_takes_nothing_else() {
    for is_team in [false, true] {
        let (remote, server) = (Remote::new(), ChatServer::start());
        let [ann, other] = Person::pair(&remote, is_team);
        name_model(&ann.machine, &server, "");
        let said = [DRAFT, MISSED, "The admin panel runs on port 7001", "The admin panel runs on port 7002 now"];
        ann.machine.chat("Ann", "a", 2, &said);
        ann.machine.catch_up();
        sync_each(&[&ann, &other]);
        let (before, draft, junk) = (ann.machine.active(), ann.machine.id("pnpm"), ann.machine.id("7002"));
        let worded = note(&[("u1", "always use pnpm")], "Use pnpm and never npm", json!({"continues": [draft]}));
        server.say(json!({"notes": [worded, wombat("u2")], "drop": [junk]}));
        ann.machine.run(&["reflect", "--project", &ann.shop, "--yes"]);
        sync_each(&[&ann, &other, &ann]);
        assert_eq!(other.machine.active(), [said[2], WORDED, "Use pnpm and never npm"]);
        assert_eq!(other.state(), ann.state());

        ann.machine.run(&["reflect", "--project", &ann.shop, "--yes", "--undo"]);
        sync_each(&[&ann, &other, &ann, &other]);
        assert_eq!((ann.machine.active(), ann.machine.said()), (before, said.map(String::from).to_vec()));
        assert_eq!(other.state(), ann.state());
        assert!(!remote.newest().contains("Use pnpm and") && other.machine.files_holding("Use pnpm and").is_empty());
        assert!(ann.conflicts().is_empty() && other.conflicts().is_empty());
    }
}
