//! Regular expressions that are written in the source.

use std::ops::Deref;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};

/// The most that each expression keeps of the states that it has worked out. With the default of 2 MB, a long history
/// leaves the daemon holding a dozen megabytes of them.
const MAX_CACHE_BYTES: usize = 64 << 10;

/// Alternatives, compiled on first use. Flags at the start of the first one hold for all.
pub struct Pattern(&'static [&'static str], OnceLock<Regex>);

impl Pattern {
    pub const fn new(alternatives: &'static [&'static str]) -> Self {
        Self(alternatives, OnceLock::new())
    }
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        self.1.get_or_init(|| compile(&self.0.join("|")))
    }
}

/// Makes `\b` and `\w` ASCII-only, which is much faster and lets a Han character end an English word.
pub fn compile(source: &str) -> Regex {
    regex(&source.replace(r"\b", r"(?-u:\b)").replace(r"\w", r"(?-u:\w)"))
}

/// Compiles an expression as it is written.
pub fn regex(source: &str) -> Regex {
    RegexBuilder::new(source).dfa_size_limit(MAX_CACHE_BYTES).build().expect("the tests run every pattern")
}
