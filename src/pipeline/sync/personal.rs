//! Guesses whether a memory is too personal for a team. No list of words can tell, so the guess only decides what
//! `sync --yes` leaves for the user to look at.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::pattern;
use crate::domain::memory::{Kind, Memory};
use crate::language::{subject, text};

static WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let lines = include_str!("personal.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let pattern = |entry: &str| match regex::escape(entry).replace(r"\*", "[a-z]*") {
        word if entry.is_ascii() => format!(r"(?-u:\b){word}(?-u:\b)"),
        characters => characters,
    };
    // "Let Dave go" has a name in the middle.
    let patterns = lines.flat_map(|line| line.split(", ")).map(pattern).chain([r"let(ting)? \S+ (\S+ )?go".to_owned()]);
    pattern::regex(&patterns.collect::<Vec<_>>().join("|"))
});

pub fn looks_personal(memory: &Memory) -> bool {
    let notes = memory.tags.iter().chain(&memory.role).map(String::as_str);
    is_about_oneself(&memory.text, memory.kind) || notes.chain([&*memory.text]).any(is_about_a_life)
}

/// "I use tabs here" can be a rule and "I'll fix the build" a todo, but a fact in the first person is about the speaker.
fn is_about_oneself(text: &str, kind: Kind) -> bool {
    let folded = text::fold(text).replace("我们", "");
    let says = |words: &[&str]| folded.split(|it: char| !it.is_ascii_alphabetic()).any(|word| words.contains(&word));
    says(&["my", "mine", "myself"])
        || folded.contains("我的")
        || (kind == Kind::Fact && (says(&["i", "im", "me"]) || folded.contains('我')))
}

fn is_about_a_life(text: &str) -> bool {
    const SUBJECTS: [&str; 6] = ["allergy", "family", "health", "medication", "money", "religion"];
    WORDS.is_match(&text::fold(text).replace('’', "'").replace("其他", ""))
        || subject::subjects(&subject::words(text)).iter().any(|it| SUBJECTS.contains(&it.name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_life_is_told_from_a_project_whoever_it_is_about() {
        for text in [
            "No standups on Mondays because of dialysis",
            "Marta is off until June after her knee operation",
            "Tomas gets a bonus of 9,000 if the launch holds",
            "We are letting Ines go at the end of the quarter",
            "Keep this quiet: the Lisbon office closes in autumn",
            "TODO: send the custody papers",
            "小陳下個月離職，先別說",
            "周三下午要去医院复查",
        ] {
            assert!(is_about_a_life(text), "{text}");
        }
        for text in [
            "The gateway listens on port 8080",
            "Never force-push to main",
            "We decided to keep sessions in Redis",
            "TODO: renew the TLS certificate",
            "其他的服务统一用 pnpm",
        ] {
            assert!(!is_about_a_life(text), "{text}");
        }
    }
}
