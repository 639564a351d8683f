//! The lexicon, read from the text files in `data/` on first use.
//!
//! A file holds `[sections]` of `key: item, item` lines. An item is one concept, with `=` between its spellings;
//! the first is its name, and stands for the whole concept in any other line. Spellings are in lower case and
//! Simplified characters, with spaces for hyphens and no apostrophes. Regular English endings need no spelling of
//! their own. A `?` marks a name that is also an ordinary word (`go?`).
//!
//! | Section | Keys |
//! |---|---|
//! | A subject, perhaps marked `one` (exclusive), `sole`, `each` (per thing), `personal` and `everyday` | `words` name it, each line of `values` lists choices that stand in for one another, `near` words suggest it (or, if they are `switch` cues, tell of a change in it), and texts about the subjects under `with` bear on it |
//! | `sets` | Any name for a set of words that tell things apart |
//! | `measures` | Any name for what some units measure |
//! | `calendar`, `words` | A [`Class`] |
//! | `senses` | `several`: words that often mean something other than their subject |
//! | `grammar` | A [`Cue`] |

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::base::named::named_enum;

const FILES: [&str; 4] = [
    include_str!("data/grammar.txt"),
    include_str!("data/software.txt"),
    include_str!("data/life.txt"),
    include_str!("data/glossary.txt"),
];

pub(super) static LEXICON: LazyLock<Lexicon> = LazyLock::new(Lexicon::read);

/// What a statement can be about. Its name is a tag.
#[derive(Debug, Default)]
pub struct Subject {
    pub name: &'static str,
    /// Whether one thing has one value at a time, as with databases, and unlike foods.
    pub exclusive: bool,
    /// Whether a whole project mostly has just one value, as with its CI. Such a subject is exclusive too.
    pub sole: bool,
    /// Whether the things near it each have their own value, as files and variables have their own naming.
    pub per_thing: bool,
    /// Whether it is about a person, and so the same in every project.
    pub personal: bool,
    /// Whether it comes up both in software work and outside it.
    pub everyday: bool,
    bears_on: Vec<usize>,
}

/// One meaning, however it is spelled.
#[derive(Debug, Default, PartialEq)]
pub struct Concept {
    pub name: &'static str,
    pub cue: Option<Cue>,
    pub class: Option<Class>,
    /// The set of words that it is told apart from: `environment` for staging. For a unit, what it measures.
    pub set: Option<&'static str>,
    /// Whether it often means something other than its subject, as "map" and "seed" do.
    pub is_ambiguous: bool,
    names: Option<usize>,
    value_of: Vec<usize>,
    /// The lines that list it among the values of an exclusive subject.
    choices: Vec<usize>,
    near: Vec<usize>,
}

named_enum! {
    /// What a word of grammar does. `data/grammar.txt` lists the words of each.
    pub enum Cue {
        Not = "not",
        NoLonger = "no-longer",
        Formerly = "formerly",
        Instead = "instead",
        Over = "over",
        From = "from",
        To = "to",
        Switch = "switch",
        Now = "now",
        Correction = "correction",
        May = "may",
        Also = "also",
        Only = "only",
        Prefer = "prefer",
        Is = "is",
        Use = "use",
        Done = "done",
        Unfinished = "unfinished",
        Position = "position",
        Withdraw = "withdraw",
        Everything = "everything",
        ADecision = "a-decision",
        ARule = "a-rule",
        ATodo = "a-todo",
        APreference = "a-preference",
        Me = "me",
        Break = "break",
        Because = "because",
        And = "and",
        CalledOff = "called-off",
        Past = "past",
        Owed = "owed",
        Must = "must",
        Always = "always",
        Have = "have",
        We = "we",
        Unless = "unless",
        Without = "without",
        Here = "here",
        Everywhere = "everywhere",
        Article = "article",
        Preposition = "preposition",
        Filler = "filler",
    }
}

named_enum! {
    /// How a common word behaves. `data/glossary.txt` explains each.
    pub enum Class {
        Day = "day",
        Month = "month",
        Period = "period",
        Unit = "unit",
        Many = "many",
        Attribute = "attribute",
        Introduces = "introduces",
        Generic = "generic",
        Verb = "verb",
    }
}

impl PartialEq for Subject {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Subject {
    /// The subjects that a text about this one bears on, as cooking does on allergies.
    pub fn bears_on(&self) -> impl Iterator<Item = &'static Subject> {
        subjects(&self.bears_on)
    }
}

impl Concept {
    /// The subject that this is a word for.
    pub fn names(&self) -> Option<&'static Subject> {
        self.names.map(|place| &LEXICON.subjects[place])
    }

    pub fn value_of(&self) -> impl Iterator<Item = &'static Subject> {
        subjects(&self.value_of)
    }

    /// The subjects that it names or is a value of.
    pub fn subjects(&self) -> impl Iterator<Item = &'static Subject> {
        self.names().into_iter().chain(self.value_of())
    }

    /// The subjects that it suggests.
    pub fn near(&self) -> impl Iterator<Item = &'static Subject> {
        subjects(&self.near)
    }

    /// Whether both are choices for one purpose, as Jest and Vitest are, and Jest and pytest are not.
    pub fn excludes(&self, other: &Self) -> bool {
        self.choices.iter().any(|line| other.choices.contains(line))
    }

    /// Whether it is one of several values that stand in for one another.
    pub fn is_choice(&self) -> bool {
        !self.choices.is_empty()
    }

    pub fn is_value(&self) -> bool {
        !self.value_of.is_empty()
    }
}

fn subjects(places: &[usize]) -> impl Iterator<Item = &'static Subject> {
    places.iter().map(|&place| &LEXICON.subjects[place])
}

#[derive(Default)]
pub(super) struct Lexicon {
    subjects: Vec<Subject>,
    concepts: Vec<Concept>,
    spellings: HashMap<&'static str, usize>,
}

/// One `key: items` line.
struct Line {
    section: &'static str,
    key: &'static str,
    items: &'static str,
}

impl Lexicon {
    pub fn concept(&self, spelling: &str) -> Option<&Concept> {
        self.spellings.get(spelling).map(|&place| &self.concepts[place])
    }

    fn read() -> Self {
        let mut lexicon = Self::default();
        let lines = lexicon.read_lines();
        // Items that give several spellings go first, so that a bare one finds its concept wherever that is.
        for item in lines.iter().flat_map(Line::items).filter(|item| item.contains('=')) {
            lexicon.define(item);
        }
        for (number, line) in lines.iter().enumerate() {
            lexicon.learn(line, number);
        }
        lexicon
    }

    fn read_lines(&mut self) -> Vec<Line> {
        let (mut lines, mut section) = (Vec::new(), "");
        for line in FILES.iter().flat_map(|file| file.lines()).filter(|line| !line.starts_with('#')) {
            if let Some((name, marks)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
                section = name;
                if !matches!(name, "grammar" | "sets" | "measures" | "calendar" | "words" | "senses") {
                    let [one, sole, per_thing, personal, everyday] =
                        ["one", "sole", "each", "personal", "everyday"].map(|mark| marks.contains(mark));
                    self.subjects.push(Subject {
                        name,
                        exclusive: one || sole,
                        sole,
                        per_thing,
                        personal,
                        everyday,
                        bears_on: Vec::new(),
                    });
                }
            } else if let Some((key, items)) = line.split_once(": ") {
                lines.push(Line { section, key, items });
            }
        }
        lines
    }

    fn learn(&mut self, line: &Line, number: usize) {
        let subject = self.subject(line.section);
        for item in line.items() {
            if line.key == "with" {
                let other = self.subject(item).expect("`with` lists subjects");
                self.subjects[other].bears_on.extend(subject);
                continue;
            }
            let place = self.define(item);
            let concept = &mut self.concepts[place];
            match (line.section, line.key) {
                ("grammar", cue) => concept.cue = Some(cue.parse().expect("grammar is listed by cue")),
                ("sets", set) => concept.set = Some(set),
                ("measures", what) => (concept.class, concept.set) = (Some(Class::Unit), Some(what)),
                ("senses", "several") => concept.is_ambiguous = true,
                ("words", "other") => {}
                ("calendar" | "words", class) => {
                    concept.class = Some(class.parse().expect("words are listed by class"))
                }
                (_, "words") => concept.names = concept.names.or(subject),
                (_, "values") => {
                    concept.value_of.extend(subject);
                    concept.choices.extend(subject.filter(|&subject| self.subjects[subject].exclusive).map(|_| number));
                }
                (_, "near") => concept.near.extend(subject),
                (section, key) => panic!("[{section}] has the unknown key {key}"),
            }
        }
    }

    fn subject(&self, name: &str) -> Option<usize> {
        self.subjects.iter().position(|subject| subject.name == name)
    }

    /// The place of an item's concept, which is added if its first spelling is new.
    fn define(&mut self, item: &'static str) -> usize {
        let mut spellings = item.split('=');
        let first = spellings.next().unwrap_or(item);
        let place = *self.spellings.entry(first).or_insert(self.concepts.len());
        if place == self.concepts.len() {
            self.concepts.push(Concept { name: first.trim_end_matches('?'), ..Concept::default() });
        }
        for spelling in spellings {
            self.spellings.entry(spelling).or_insert(place);
        }
        place
    }
}

impl Line {
    fn items(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.items.split(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::subject::words;

    #[test]
    fn every_spelling_is_found_and_has_one_meaning() {
        let mut faults = Vec::new();
        for line in Lexicon::default().read_lines().iter().filter(|line| line.key != "with") {
            for item in line.items() {
                let meant = item.split('=').next().and_then(|first| LEXICON.concept(first)).unwrap();
                if meant.cue.is_some_and(|cue| cue != Cue::Switch || line.key != "near") && line.section != "grammar" {
                    faults.push(format!("{item} in [{}] is grammar", line.section));
                }
                for spelling in item.split('=').filter(|spelling| !spelling.ends_with('?')) {
                    let found: Vec<_> = words(spelling).iter().map(|word| word.concept.map(|it| it.name)).collect();
                    if found != [Some(meant.name)] {
                        faults.push(format!("{spelling} ({}) reads as {found:?}", meant.name));
                    }
                }
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}
