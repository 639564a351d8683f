//! Reduces a shell command line to the part that does work, and says what that is for.
//!
//! Most of what an assistant runs only looks around, and the rest comes wrapped in `echo`, `2>&1 | tail` and whole
//! files as here-documents. None of that is worth keeping, and file contents must not be kept.

use std::borrow::Cow;

use crate::base::named::named_enum;

/// A longer argument is a script, a message or data.
const MAX_ARGUMENT: usize = 160;
/// The most bytes of a command. Arguments past that are left out whole, since half a secret would not be recognised.
const MAX_COMMAND: usize = 400;
/// Replaces the arguments that are left out.
const ELIDED: &str = "…";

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
const GIT_LOOKS: &[&str] = &[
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
const CONTROL: &[&str] = &["for", "while", "until", "if", "case", "function"];
const INTERPRETERS: &[&str] = &["python", "python3", "node", "ruby", "perl", "bun", "php"];

named_enum! {
    pub enum Purpose {
        Test = "test",
        Build = "build",
        Lint = "lint",
        Run = "run",
    }
}

/// The commands of a line that do work, with those that prepare for them.
#[derive(Debug)]
pub struct CommandLine {
    parts: Vec<Simple>,
    /// The line's exit status is that of something else, as after `| tail`.
    pub hides_status: bool,
}

/// A program with its variables and arguments, as they were written.
#[derive(Debug, Default)]
struct Simple {
    words: Vec<String>,
    /// The operator after it.
    then: &'static str,
}

impl CommandLine {
    /// `None` if it does no work, or is a script. `folder` is where it starts.
    pub fn parse(line: &str, folder: &str) -> Option<Self> {
        let mut parts: Vec<Simple> = Vec::new();
        let mut hides_status = false;
        for mut part in split(&without_here_documents(line)) {
            if CONTROL.contains(&part.program()) {
                return None;
            }
            if part.is_incidental() || !part.rebase(folder) {
                // The command that the pipe fed was dropped, so the pipe goes too.
                if let Some(last) = parts.last_mut().filter(|last| last.then == "|") {
                    (last.then, hides_status) = (";", true);
                }
                hides_status |= parts.last().is_some_and(|last| last.then != "&&");
            } else {
                hides_status |= parts.last().is_some_and(|last| last.then != "&&" && !last.is_setup());
                parts.push(part);
            }
        }
        parts.truncate(parts.iter().rposition(|part| !part.is_setup())? + 1);
        Some(Self { parts, hides_status })
    }

    /// The commands, joined on one line.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for (place, part) in self.parts.iter().enumerate() {
            match self.parts[..place].last().map(|before| before.then) {
                None => {}
                Some(";") => text += ";",
                Some(operator) => text += &format!(" {operator}"),
            }
            for word in &part.words {
                if text.len() + word.len() > MAX_COMMAND {
                    return format!("{text} {ELIDED}");
                }
                text += if text.is_empty() { "" } else { " " };
                text += word;
            }
        }
        text
    }

    /// Each program with its subcommand, such as `cargo test`. Two attempts at the same task share one of these.
    pub fn actions(&self) -> impl Iterator<Item = String> {
        self.parts.iter().filter(|part| !part.is_setup()).map(Simple::action)
    }

    pub fn targets(&self) -> Vec<String> {
        let is_filter = |word: &str| matches!(word, "-k" | "-t" | "-p" | "-run" | "--grep" | "--test");
        let is_path = |word: &str| {
            !word.starts_with('-')
                && !is_assignment(word)
                && word.contains(['/', '.', '_'])
                && !matches!(word, "." | "./...")
        };
        let pairs = self.parts.iter().filter(|part| !part.is_setup()).flat_map(|part| part.call().windows(2));
        let targets = pairs.filter(|pair| is_filter(&pair[0]) || is_path(&pair[1]));
        targets.map(|pair| pair[1].replace(['\'', '"', '\\'], "")).collect()
    }

    /// Whether this line does what `tried` attempted, however it is written. Running fewer tests doesn't count.
    pub fn achieves(&self, tried: &Self) -> bool {
        let (ours, theirs) = (self.targets(), tried.targets());
        let purposes = |line: &Self| line.parts.iter().filter_map(Simple::purpose).collect::<Vec<_>>();
        let (our_purposes, their_purposes) = (purposes(self), purposes(tried));
        let has_actions = tried.actions().all(|action| self.actions().any(|ours| ours == action));
        let has_purposes = !their_purposes.is_empty() && their_purposes.iter().all(|it| our_purposes.contains(it));
        // As with `python3 tool.py` for `python tool.py`.
        let is_other_program = !ours.is_empty()
            && ours == theirs
            && self.parts.last().map(Simple::subcommand) == tried.parts.last().map(Simple::subcommand);
        (has_actions || has_purposes) && ours.iter().all(|target| theirs.contains(target)) || is_other_program
    }

    /// Whether running it can make another command work, as installing can and testing can't.
    pub fn may_repair(&self) -> bool {
        let only_checks = |part: &Simple| matches!(part.purpose(), Some(Purpose::Test | Purpose::Lint));
        let only_reports = |part: &Simple| matches!(part.program(), "gh" | "curl") && part.subcommand() != "auth";
        let is_chore = |part: &Simple| matches!(&*part.action(), "git add" | "git commit" | "git push");
        self.parts.iter().any(|part| !(part.is_setup() || only_checks(part) || only_reports(part) || is_chore(part)))
    }

    /// Each command that tests, builds, lints or runs the project, with its setup commands. Shortened ones are left
    /// out.
    pub fn purposes(&self) -> Vec<(Purpose, String)> {
        let with_setup = |(place, part): (usize, &Simple)| {
            let purpose = part.purpose()?;
            let needed = self.parts[..place].iter().filter(|before| before.is_setup()).chain([part]);
            let text = needed.map(|part| part.words.join(" ")).collect::<Vec<_>>().join(" && ");
            (!text.contains(ELIDED)).then_some((purpose, text))
        };
        self.parts.iter().enumerate().filter_map(with_setup).collect()
    }
}

impl Simple {
    /// From the program on, without the variables and wrappers before it.
    fn call(&self) -> &[String] {
        let is_prefix = |word: &&String| {
            is_assignment(word) || WRAPPERS.contains(&word.as_str()) || word.starts_with(|it: char| it.is_ascii_digit())
        };
        &self.words[self.words.iter().take_while(is_prefix).count()..]
    }

    fn program(&self) -> &str {
        self.call().first().map_or("", |path| path.rsplit(['/', '\\']).next().unwrap_or(path))
    }

    /// The program's arguments that are no options.
    fn operands(&self) -> impl Iterator<Item = &str> {
        let takes_a_value = |option: &str| matches!(option, "-C" | "-c" | "--filter" | "--prefix" | "--cwd" | "--dir");
        let pairs = self.call().windows(2).filter(move |pair| !takes_a_value(&pair[0]));
        pairs.map(|pair| pair[1].as_str()).filter(|word| !word.starts_with('-'))
    }

    fn subcommand(&self) -> &str {
        let is_word = |word: &&str| word.bytes().all(|it| it.is_ascii_alphanumeric() || b":-_".contains(&it));
        self.operands().take_while(is_word).find(|word| !matches!(*word, "run" | "exec")).unwrap_or_default()
    }

    fn action(&self) -> String {
        format!("{} {}", self.program(), self.subcommand())
    }

    fn is_setup(&self) -> bool {
        self.call().is_empty() || SETUP.contains(&self.program())
    }

    fn is_incidental(&self) -> bool {
        let (program, call) = (self.program(), self.call());
        let is_inline_script = INTERPRETERS.contains(&program)
            && call.get(1).is_some_and(|word| matches!(word.as_str(), "-c" | "-e" | "-") || word.starts_with("<<"));
        // A script of the project's own may have any name.
        let is_own = call.first().is_some_and(|path| path.contains('/') && !path.starts_with('/'));
        is_inline_script
            || !is_own && INCIDENTAL.iter().any(|name| name.eq_ignore_ascii_case(program))
            || program == "git" && self.operands().next().is_none_or(|action| GIT_LOOKS.contains(&action))
    }

    /// Makes a `cd` relative to `folder`, so that it holds in any checkout. False if it only goes to `folder` itself.
    fn rebase(&mut self, folder: &str) -> bool {
        let [program, target] = &mut self.words[..] else { return true };
        match super::relative(target.trim_matches(['"', '\'']), folder).filter(|_| program == "cd") {
            Some("") => return false,
            Some(below) if !below.contains(' ') => *target = below.to_owned(),
            _ => {}
        }
        true
    }

    fn purpose(&self) -> Option<Purpose> {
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

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_'))
}

fn without_here_documents(text: &str) -> Cow<'_, str> {
    if !text.contains("<<") {
        return text.into();
    }
    let (mut kept, mut lines) = (String::new(), text.split_inclusive('\n'));
    while let Some(line) = lines.next() {
        kept += line;
        let after =
            line.split_once("<<").map_or("", |(_, after)| after.trim_start_matches(['-', ' ', '\'', '"', '\\']));
        let tag = after.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap_or_default();
        if !tag.is_empty() {
            lines.find(|line| line.trim() == tag);
        }
    }
    kept.into()
}

/// Splits at the operators and spaces that are outside quotes and substitutions.
fn split(line: &str) -> Vec<Simple> {
    let (mut parts, mut part, mut rest) = (Vec::new(), Simple::default(), line);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r', '(', ')']);
        let operator = ["&&", "||", "|", ";", "&", "\n"].into_iter().find(|it| rest.starts_with(it));
        if let Some(continued) = rest.strip_prefix("\\\n") {
            rest = continued;
        } else if rest.starts_with('#') {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if rest.is_empty() || operator.is_some() && !rest.starts_with("&>") {
            part.then = operator.filter(|&it| it != "\n").unwrap_or(";");
            parts.extend(Some(std::mem::take(&mut part)).filter(|part| !part.words.is_empty()));
            let Some(operator) = operator else { return parts };
            rest = &rest[operator.len()..];
        } else {
            let (word, after) = rest.split_at(word_length(rest));
            rest = after;
            let is_noise = matches!(word, "2>&1" | "{" | "}") || word.ends_with(">/dev/null");
            if word.len() > MAX_ARGUMENT || word.contains('\n') {
                part.words.push(ELIDED.to_owned());
            } else if !is_noise {
                part.words.push(word.to_owned());
            }
        }
    }
}

/// The length of the shell word that `text` starts with, which is at least one byte.
fn word_length(text: &str) -> usize {
    let (bytes, mut closers, mut at) = (text.as_bytes(), Vec::new(), 0);
    while let Some(&byte) = bytes.get(at) {
        let before = bytes[..at].last();
        match (closers.last(), byte) {
            (Some(&closer), _) if closer == byte => _ = closers.pop(),
            (Some(b'\''), _) => {}
            (_, b'\\') => at += 1,
            (Some(b'"'), b'(') if before == Some(&b'$') => closers.push(b')'),
            (Some(b'"'), _) => {}
            (_, b'(') => closers.push(b')'),
            (_, b'\'' | b'"' | b'`') => closers.push(byte),
            (None, b'&') if before.is_none_or(|&before| before == b'>') => {}
            (None, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'|' | b'&' | b')') => return at,
            _ => {}
        }
        at += 1;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn kept(line: &str) -> Option<(String, bool)> {
        CommandLine::parse(line, "/srv/shop").map(|line| (line.text(), line.hides_status))
    }

    #[test]
    fn only_the_work_is_kept() {
        for (line, text, hides_status) in [
            ("cd /srv/shop && cargo test -p tax 2>&1 | tail -20", "cargo test -p tax", true),
            ("cd /srv/shop/web\nCI=1 pnpm build && ls dist", "cd web; CI=1 pnpm build", false),
            ("echo '== a; b =='; make lint \\\n  FIX=1 # tidy", "make lint FIX=1", false),
            (
                "git add -A && git commit -m \"$(cat <<'EOF'\nIt's (half\nEOF\n)\"",
                "git add -A && git commit -m …",
                false,
            ),
            ("cat > notes.txt <<EOF\nrm everything\nEOF\n./test", "./test", false),
            ("pg_dump shop | psql copy", "pg_dump shop | psql copy", true),
        ] {
            assert_eq!(kept(line), Some((text.to_owned(), hides_status)), "{line}");
        }
        for line in ["git -C x status && ls | wc -l", "cd web", "python3 -c 'print(1)'", "for f in *; do make; done"] {
            assert_eq!(kept(line), None, "{line}");
        }
    }

    #[test]
    fn a_purpose_comes_with_its_variables() {
        let purposes = |line| CommandLine::parse(line, "").unwrap().purposes();
        assert_eq!(
            purposes("export TZ=UTC; uv run ruff check . && uv run pytest -q"),
            [
                (Purpose::Lint, "export TZ=UTC && uv run ruff check .".to_owned()),
                (Purpose::Test, "export TZ=UTC && uv run pytest -q".to_owned())
            ]
        );
        assert_eq!(purposes("npm install jest && git checkout dev && cargo test --help"), []);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 256, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_line_gives_one_short_line(line in "(cd |make|税|<<A|A|\\$\\(|[\n\r \"'`\\\\()&|;#>=]){0,40}") {
            let text = kept(&line).unwrap_or_default().0;
            prop_assert!(!text.contains('\n') && text.len() <= MAX_COMMAND + 10);
        }
    }
}
