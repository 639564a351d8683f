//! `review` and `install` in a real terminal, with real keys.

use std::fs;
use std::process::Command;

use crate::install::bare;
use crate::support::{Sandbox, eventually};

/// A command of memtail's, in a tmux server of its own.
struct Terminal<'a>(&'a Sandbox);

impl<'a> Terminal<'a> {
    fn run(sandbox: &'a Sandbox, arguments: &str, columns: u32) -> Self {
        let variables = sandbox.env.iter().map(|(name, value)| format!("{name}='{value}' ")).collect::<String>();
        let program = env!("CARGO_BIN_EXE_memtail");
        let script = format!("{variables}'{program}' {arguments}; echo \"exit $?\"; read -r line");
        let terminal = Self(sandbox);
        terminal.tmux(&["new-session", "-d", "-x", &columns.to_string(), "-y", "70", "sh", "-c", &script]);
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-S"]).arg(self.0.home.join("tmux")).args(arguments).current_dir(&self.0.home).env_clear();
        tmux.env("HOME", &self.0.home).env("LANG", "C.UTF-8").env("PATH", std::env::var_os("PATH").unwrap());
        String::from_utf8(tmux.output().expect("tmux is installed").stdout).unwrap()
    }

    /// Returns the screen once it shows these words.
    #[track_caller]
    fn shows(&self, words: &str) -> String {
        let mut screen = String::new();
        eventually(&format!("the screen shows {words:?}"), || {
            let before = std::mem::replace(&mut screen, self.tmux(&["capture-pane", "-p"]));
            if before != screen {
                println!("{}\n──────", screen.trim_end());
            }
            screen.contains(words)
        });
        screen
    }

    #[track_caller]
    fn press(&self, keys: &[&str], then_shows: &str) -> String {
        self.tmux(&[&["send-keys"], keys].concat());
        self.shows(then_shows)
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn each_key_answers_the_question_on_the_screen() {
    let sandbox = Sandbox::new();
    sandbox.chat(
        "shop",
        "a",
        4,
        &["我们这个项目的提交信息一律用中文写，并且每次提交之前都必须先把所有的单元测试跑一遍"],
    );
    sandbox.chat("shop", "b", 3, &["We always indent with tabs in this project."]);
    sandbox.chat("shop", "c", 2, &["Our staging database is on port 6543."]);
    sandbox.chat("shop", "d", 1, &["I am vegetarian."]);
    sandbox.catch_up();
    let terminal = Terminal::run(&sandbox, "review", 50);

    assert!(terminal.shows("q quit").contains("for every project  (4 left)"));
    terminal.press(&["h"], "(3 left)");
    terminal.press(&["x"], "(2 left)");
    assert_eq!(sandbox.memory("6543")["state"], "dropped");
    terminal.press(&["u"], "(3 left)");
    terminal.press(&["e"], "Enter saves");
    terminal.press(&["Escape"], "(3 left)");
    terminal.press(&["e"], "Enter saves");
    terminal.press(&["BSpace", "Left", "7", "End", " 端口", "Enter"], "(2 left)");
    terminal.press(&["j"], "(1 left)");
    terminal.press(&["k"], "(2 left)");
    // Keys that are typed ahead count too.
    terminal.press(&["g", "y"], "That was the last");
    let screen = terminal.press(&["q"], "exit 0");
    assert!(screen.contains("4 questions answered, and 0 left.") && !screen.contains("left)"), "{screen}");

    assert_eq!(sandbox.memory("vegetarian")["project"], sandbox.project("shop"));
    assert_eq!(sandbox.memory("port 6574 端口")["state"], "active");
    assert!(sandbox.memory("tabs")["project"].is_null());
    assert!(sandbox.memories().iter().all(|memory| memory["confirmed"] == true));
}

#[test]
#[ignore = "needs tmux"]
fn an_answer_to_a_question_that_has_changed_is_refused() {
    let sandbox = Sandbox::new();
    (1..=3).for_each(|day| sandbox.chat("shop", &format!("s{day}"), day, &["We always use pnpm in this project."]));
    sandbox.catch_up();
    let terminal = Terminal::run(&sandbox, "review", 100);
    assert!(terminal.shows("q quit").contains("The project's file: ~/code/shop/CLAUDE.md"));
    sandbox.run(&["edit", &sandbox.id("pnpm"), "--text", "We always use Bun"]);
    terminal.press(&["p"], "  We always use Bun");
    let file = sandbox.home.join("code/shop/CLAUDE.md");
    assert!(terminal.shows("q quit").contains("Not done: it has changed") && !file.exists());

    terminal.press(&["p"], "That was the last");
    assert_eq!(fs::read_to_string(&file).unwrap(), "## Standing instructions\n\n- We always use Bun\n");
    terminal.press(&["u"], "(1 left)");
    assert!(!file.exists());
    terminal.press(&["C-c"], "exit 0");
}

#[test]
#[ignore = "needs tmux"]
fn install_ends_with_what_it_found_and_what_to_do_next() {
    let sandbox = bare();
    sandbox.chat("shop", "a", 2, &["We always use pnpm in this project.", "> Noted.", "I am vegetarian."]);
    sandbox.chat("blog", "b", 1, &["Why is the feed empty?"]);
    let terminal = Terminal::run(&sandbox, "install", 160);
    terminal.shows("Go ahead?");
    let screen = terminal.press(&["y", "Enter"], "exit 0");
    for words in [
        "It has read 3 messages of yours, from 2 conversations in 2 projects (Claude Code).",
        "to hold everywhere:\n  - I am vegetarian",
        "A new conversation in shop is now told:",
        "  - We always use pnpm in this project (",
        "Next\n- Type /reflect",
        "`memtail review`",
    ] {
        assert!(screen.contains(words), "{words:?} is not in:\n{screen}");
    }
}
