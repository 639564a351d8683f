//! Reduces a shell command line to the part that does work, and says what that is for.
//!
//! Most of what an assistant runs only looks around, and the rest comes wrapped in `echo`, `2>&1 | tail` and whole
//! files as here-documents. None of that is worth keeping, and file contents must not be kept.

mod command;
mod split;

pub use self::command::Purpose;
use self::command::{SimpleCommand, is_assignment};
use self::split::{ELIDED, split};

/// The most bytes of a command. Arguments past that are left out whole, since half a secret would not be recognised.
const MAX_COMMAND: usize = 400;
/// A line with one of these keywords is a script.
const CONTROL: &[&str] = &["for", "while", "until", "if", "case", "function"];

/// The commands of a line that do work, with those that prepare for them.
#[derive(Debug)]
pub struct CommandLine {
    parts: Vec<SimpleCommand>,
    /// The line's exit status is that of something else, as after `| tail`.
    pub hides_status: bool,
}

impl CommandLine {
    /// `None` if it does no work, or is a script. `folder` is where it starts.
    pub fn parse(line: &str, folder: &str) -> Option<Self> {
        let mut parts: Vec<SimpleCommand> = Vec::new();
        let mut hides_status = false;
        for mut part in split(line) {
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
        self.parts.iter().filter(|part| !part.is_setup()).map(SimpleCommand::action)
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
        let purposes = |line: &Self| line.parts.iter().filter_map(SimpleCommand::purpose).collect::<Vec<_>>();
        let (our_purposes, their_purposes) = (purposes(self), purposes(tried));
        let has_actions = tried.actions().all(|action| self.actions().any(|ours| ours == action));
        let has_purposes = !their_purposes.is_empty() && their_purposes.iter().all(|it| our_purposes.contains(it));
        // As with `python3 tool.py` for `python tool.py`.
        let is_other_program = !ours.is_empty()
            && ours == theirs
            && self.parts.last().map(SimpleCommand::subcommand) == tried.parts.last().map(SimpleCommand::subcommand);
        (has_actions || has_purposes) && ours.iter().all(|target| theirs.contains(target)) || is_other_program
    }

    /// Whether running it can make another command work, as installing can and testing can't.
    pub fn may_repair(&self) -> bool {
        let only_checks = |part: &SimpleCommand| matches!(part.purpose(), Some(Purpose::Test | Purpose::Lint));
        let only_reports =
            |part: &SimpleCommand| matches!(part.program(), "gh" | "curl") && part.subcommand() != "auth";
        let is_chore = |part: &SimpleCommand| matches!(&*part.action(), "git add" | "git commit" | "git push");
        self.parts.iter().any(|part| !(part.is_setup() || only_checks(part) || only_reports(part) || is_chore(part)))
    }

    /// Each command that tests, builds, lints or runs the project, with its setup commands. Shortened ones are left
    /// out.
    pub fn purposes(&self) -> Vec<(Purpose, String)> {
        let with_setup = |(place, part): (usize, &SimpleCommand)| {
            let purpose = part.purpose()?;
            let needed = self.parts[..place].iter().filter(|before| before.is_setup()).chain([part]);
            let text = needed.map(|part| part.words.join(" ")).collect::<Vec<_>>().join(" && ");
            (!text.contains(ELIDED)).then_some((purpose, text))
        };
        self.parts.iter().enumerate().filter_map(with_setup).collect()
    }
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
