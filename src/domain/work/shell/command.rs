//! One command of a shell line: its program, whether it does work, and what for.

use crate::base::named::named_enum;
use crate::domain::work::relative;

/// Programs that only look, print, filter or move files about.
const INCIDENTAL: &[&str] = &[
    ":",
    "[",
    "[[",
    "ag",
    "awk",
    "base64",
    "basename",
    "bat",
    "cat",
    "cmp",
    "column",
    "comm",
    "command",
    "cp",
    "cut",
    "date",
    "df",
    "diff",
    "dir",
    "dirname",
    "du",
    "echo",
    "egrep",
    "exit",
    "false",
    "fd",
    "file",
    "find",
    "get-childitem",
    "get-content",
    "grep",
    "head",
    "hexdump",
    "id",
    "jq",
    "less",
    "ls",
    "lsof",
    "mkdir",
    "mv",
    "nl",
    "od",
    "paste",
    "pgrep",
    "popd",
    "printenv",
    "printf",
    "ps",
    "pwd",
    "readlink",
    "realpath",
    "rg",
    "rmdir",
    "sed",
    "select-object",
    "select-string",
    "seq",
    "set",
    "sleep",
    "sort",
    "stat",
    "strings",
    "tail",
    "tee",
    "test",
    "touch",
    "tr",
    "tree",
    "true",
    "type",
    "uname",
    "uniq",
    "wait",
    "wc",
    "which",
    "whoami",
    "xargs",
    "xxd",
    "yq",
];
const READ_ONLY_GIT: &[&str] = &[
    "blame",
    "branch",
    "cat-file",
    "check-ignore",
    "describe",
    "diff",
    "for-each-ref",
    "grep",
    "log",
    "ls-files",
    "ls-remote",
    "ls-tree",
    "merge-base",
    "reflog",
    "remote",
    "rev-list",
    "rev-parse",
    "shortlog",
    "show",
    "status",
];
/// Commands that prepare the shell for the command after them.
const SETUP: &[&str] = &["cd", "pushd", "export", "unset", "source", "."];
/// Programs that run the command that follows them.
const WRAPPERS: &[&str] = &["env", "exec", "nohup", "rtk", "sudo", "time", "timeout"];
const INTERPRETERS: &[&str] = &["python", "python3", "node", "ruby", "perl", "bun", "php"];

named_enum! {
    pub enum Purpose {
        Test = "test",
        Build = "build",
        Lint = "lint",
        Run = "run",
    }
}

/// A program with its variables and arguments, as they were written.
#[derive(Debug, Default)]
pub struct SimpleCommand {
    pub words: Vec<String>,
    /// The operator after it.
    pub then: &'static str,
}

impl SimpleCommand {
    /// From the program on, without the variables and wrappers before it.
    pub fn call(&self) -> &[String] {
        let is_prefix = |word: &&String| {
            is_assignment(word) || WRAPPERS.contains(&word.as_str()) || word.starts_with(|it: char| it.is_ascii_digit())
        };
        &self.words[self.words.iter().take_while(is_prefix).count()..]
    }

    pub fn program(&self) -> &str {
        self.call().first().map_or("", |path| path.rsplit(['/', '\\']).next().unwrap_or(path))
    }

    /// The program's arguments that are no options.
    fn operands(&self) -> impl Iterator<Item = &str> {
        let takes_a_value = |option: &str| matches!(option, "-C" | "-c" | "--filter" | "--prefix" | "--cwd" | "--dir");
        let pairs = self.call().windows(2).filter(move |pair| !takes_a_value(&pair[0]));
        pairs.map(|pair| pair[1].as_str()).filter(|word| !word.starts_with('-'))
    }

    pub fn subcommand(&self) -> &str {
        let is_word = |word: &&str| word.bytes().all(|it| it.is_ascii_alphanumeric() || b":-_".contains(&it));
        self.operands().take_while(is_word).find(|word| !matches!(*word, "run" | "exec")).unwrap_or_default()
    }

    pub fn action(&self) -> String {
        format!("{} {}", self.program(), self.subcommand())
    }

    pub fn is_setup(&self) -> bool {
        self.call().is_empty() || SETUP.contains(&self.program())
    }

    pub fn is_incidental(&self) -> bool {
        let (program, call) = (self.program(), self.call());
        let is_inline_script = INTERPRETERS.contains(&program)
            && call.get(1).is_some_and(|word| matches!(word.as_str(), "-c" | "-e" | "-") || word.starts_with("<<"));
        // A script of the project's own may have any name.
        let is_own = call.first().is_some_and(|path| path.contains('/') && !path.starts_with('/'));
        is_inline_script
            || !is_own && INCIDENTAL.iter().any(|name| name.eq_ignore_ascii_case(program))
            || program == "git" && self.operands().next().is_none_or(|action| READ_ONLY_GIT.contains(&action))
    }

    /// Makes a `cd` relative to `folder`, so that it holds in any checkout. False if it only goes to `folder` itself.
    pub fn rebase(&mut self, folder: &str) -> bool {
        let [program, target] = &mut self.words[..] else { return true };
        match relative(target.trim_matches(['"', '\'']), folder).filter(|_| program == "cd") {
            Some("") => return false,
            Some(below) if !below.contains(' ') => *target = below.to_owned(),
            _ => {}
        }
        true
    }

    pub fn purpose(&self) -> Option<Purpose> {
        let words: Vec<&str> = std::iter::once(self.program()).chain(self.operands().take(3)).collect();
        let is_other = |word: &&str| matches!(*word, "install" | "add" | "remove" | "uninstall" | "i" | "get" | "help");
        let only_asks = self.words.iter().any(|word| matches!(word.as_str(), "--help" | "-h" | "--version"));
        let is_chore = matches!(words[0], "git" | "gh" | "rm" | "curl" | "chmod" | "kill" | "pkill" | "ssh" | "open");
        let rewrites =
            self.words.iter().any(|word| word.ends_with(":fix") || matches!(word.as_str(), "--fix" | "--write"));
        if self.is_setup() || only_asks || rewrites || is_chore || words.iter().any(is_other) {
            return None;
        }
        let named = |word: &&str| match word.split([':', '.']).next()? {
            "test" | "tests" | "pytest" | "unittest" | "tox" | "jest" | "vitest" | "rspec" | "phpunit" | "nextest"
            | "ctest" | "e2e" => Some(Purpose::Test),
            "build" | "compile" | "assemble" | "assembleDebug" | "xcodebuild" => Some(Purpose::Build),
            "lint" | "clippy" | "eslint" | "ruff" | "vet" | "mypy" | "pyright" | "tsc" | "typecheck" | "type-check"
            | "check" | "golangci-lint" | "rubocop" | "flake8" | "biome" | "shellcheck" => Some(Purpose::Lint),
            "dev" | "start" | "serve" | "runserver" | "uvicorn" | "bootRun" => Some(Purpose::Run),
            _ => None,
        };
        words.iter().find_map(named).or(match words[..] {
            ["make" | "ninja"] => Some(Purpose::Build),
            ["cargo" | "go" | "dotnet" | "flutter" | "flask" | "swift", "run", ..]
            | ["docker", "compose", "up", ..] => Some(Purpose::Run),
            _ => None,
        })
    }
}

pub fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_'))
}
