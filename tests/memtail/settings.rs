//! The settings file, as people really save it.

use crate::support::Sandbox;

#[test]
fn a_wrong_key_gets_its_line_and_a_suggestion() {
    let sandbox = Sandbox::new();
    sandbox.settings("# mine\n[retrieval]\n\ntoken_budgt = 800\n");
    let complaint = sandbox.fail(&["list"]);
    assert!(
        complaint.contains("config.toml, line 4: unknown key `token_budgt`; did you mean `token_budget`?"),
        "{complaint}"
    );
}

#[test]
fn every_usual_encoding_reads_the_same() {
    let plain = "[storage]\npath = \"~/记忆\"";
    let windows = format!("\u{feff}{}\r\n\r\n", plain.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [plain.as_bytes(), windows.as_bytes(), &utf16] {
        let sandbox = Sandbox::new();
        sandbox.settings(bytes);
        assert_eq!(sandbox.status()["home"], sandbox.home.join("记忆").to_str().unwrap());
    }
}
