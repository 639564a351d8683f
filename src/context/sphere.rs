//! Whether a text is about software or about the user's life. What is said in one rarely bears on the other.

use crate::subject::{self, Shape, Word};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sphere {
    Software,
    Life,
    /// It shows signs of both, or of neither.
    #[default]
    Unclear,
}

/// Personal subjects that come up in software work too.
const ALSO_AT_WORK: &[&str] = &[
    "answer-style",
    "name",
    "job",
    "employer",
    "experience",
    "study",
    "computer",
    "keyboard-layout",
    "phone",
    "home",
    "place",
    "age",
    "money",
    "body",
    "sleep",
];

/// Subjects that are not personal, and that come up outside software as much as in it.
const EVERYDAY: &[&str] = &[
    "layout",
    "tone",
    "spoken-language",
    "spelling",
    "units",
    "temperature",
    "currency",
    "time-zone",
    "writing",
    "documents",
    "citations",
    "slides",
    "notes",
    "meetings",
    "deadline",
    "team",
    "bank",
    "accounting",
    "colour",
    "theme",
    "font",
    "email",
    "chat",
    "notifications",
    "payments",
    "maps",
    "shop",
    "security",
    "licence",
    "release",
    "quotes",
    "machine-learning",
    "performance",
    "paths",
    "region",
    "charts",
    "identifiers",
    "timeout",
    "naming",
    "version",
];

/// Common words that mark a text as one about software.
const TRADE_WORDS: &[&str] = &[
    "function",
    "variable",
    "constant",
    "field",
    "column",
    "query",
    "script",
    "code",
    "library",
    "module",
    "component",
    "server",
    "bug",
    "debug",
    "handler",
    "middleware",
    "callback",
    "button",
    "dialog",
    "ui",
    "source file",
    "plugin",
    "feature",
    "footer",
    "sidebar",
    "hotfix",
    "frontend",
    "backend",
    "string",
    "config",
];

impl Sphere {
    pub fn of(words: &[Word]) -> Self {
        let subjects = subject::subjects(words);
        let of_the_trade =
            |word: &Word| word.shape == Shape::Code || word.concept.is_some_and(|it| TRADE_WORDS.contains(&it.name));
        let software =
            subjects.iter().any(|it| !it.personal && !EVERYDAY.contains(&it.name)) || words.iter().any(of_the_trade);
        let life = subjects.iter().any(|it| it.personal && !ALSO_AT_WORK.contains(&it.name));
        match (software, life) {
            (true, false) => Self::Software,
            (false, true) => Self::Life,
            _ => Self::Unclear,
        }
    }

    pub fn is_far_from(self, other: Self) -> bool {
        self != other && self != Self::Unclear && other != Self::Unclear
    }
}
