//! Patterns over folded text, for what the lexicon of subjects doesn't cover.

use std::sync::OnceLock;

use regex::Regex;

/// Alternatives in both languages, compiled on first use.
pub struct Cues(&'static [&'static str], OnceLock<Regex>);

impl Cues {
    pub const fn new(alternatives: &'static [&'static str]) -> Self {
        Self(alternatives, OnceLock::new())
    }

    pub fn regex(&self) -> &Regex {
        // An ASCII word boundary also falls between a Chinese character and a letter, and is much faster.
        self.1.get_or_init(|| Regex::new(&self.0.join("|").replace(r"\b", r"(?-u:\b)")).expect("the tests run it"))
    }

    pub fn are_in(&self, folded: &str) -> bool {
        self.regex().is_match(folded)
    }
}
