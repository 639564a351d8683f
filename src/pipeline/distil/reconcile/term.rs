//! A word of a statement that is not grammar.

use crate::language::subject::{Class, Concept, Subject};

#[derive(Debug)]
pub struct Term {
    /// The same for every spelling, in either language.
    pub key: u64,
    /// As written, where a typo is possible.
    pub spelling: Option<Box<str>>,
    pub concept: Option<&'static Concept>,
    pub sort: TermKind,
    pub stance: Polarity,
    pub clause: u8,
    /// What a number measures, if it has a unit.
    pub measure: Option<&'static str>,
    /// Whether it seems to name a thing. Verbs and adverbs vary freely between two wordings of one fact.
    pub nominal: bool,
    /// Whether it stands where a value is given: after "is", "use" or "in".
    pub given: bool,
    /// Whether the next term follows at once, so that this one may describe it.
    pub joined: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TermKind {
    Word,
    /// A Chinese character of a word that the lexicon lacks.
    Character,
    /// A number that tells things apart: "server 2".
    Label,
    /// A value of a subject.
    Known,
    /// A name that the lexicon lacks.
    Name,
    /// An identifier, such as `eu-west-1`.
    Code,
    /// A path, a file name or an address.
    Path,
    Number,
    /// A day, month or period.
    Date,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Polarity {
    Held,
    /// "Never X", "Y rather than X".
    Denied,
    /// "No longer X", "from X to Y".
    Left,
}

impl Term {
    pub fn is_value(&self) -> bool {
        !matches!(self.sort, TermKind::Word | TermKind::Character | TermKind::Label)
    }

    /// A day, month or time of day.
    pub fn is_date(&self) -> bool {
        self.sort == TermKind::Date || matches!(self.measure, Some("clock" | "day-of-month" | "month"))
    }

    pub fn is_measured(&self) -> bool {
        matches!(self.sort, TermKind::Number | TermKind::Date)
    }

    /// Whether a thing has just one of what this word stands for: a name, an owner, a database.
    pub fn has_one_value(&self) -> bool {
        matches!(self.class(), Some(Class::Attribute | Class::Introduces | Class::Generic))
            || self.names().is_some_and(|subject| subject.exclusive)
    }

    /// Whether it is a word that another wording would do without.
    pub fn is_light(&self) -> bool {
        matches!(self.class(), Some(Class::Generic | Class::Verb | Class::Unit))
            || self.concept.is_some_and(|concept| matches!(concept.name, "live in" | "owner" | "contact"))
    }

    pub fn is_held(&self) -> bool {
        self.stance == Polarity::Held
    }

    /// How much it tells. Most Chinese words have two characters, and equal numbers are mostly a coincidence.
    pub fn weight(&self) -> f32 {
        match self.sort {
            TermKind::Number => 0.25,
            TermKind::Character | TermKind::Date => 0.5,
            _ if self.names().is_some_and(|subject| subject.personal) => 1.0,
            _ if self.is_light() || self.class() == Some(Class::Many) => 0.5,
            _ => 1.0,
        }
    }

    pub fn class(&self) -> Option<Class> {
        self.concept?.class
    }

    pub fn set(&self) -> Option<&'static str> {
        self.concept.filter(|concept| concept.class != Some(Class::Unit))?.set
    }

    pub fn value_of(&self) -> impl Iterator<Item = &'static Subject> {
        self.concept.into_iter().flat_map(Concept::value_of)
    }

    pub fn names(&self) -> Option<&'static Subject> {
        self.concept?.names()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.key == other.key || self.is_misspelling_of(other) || other.is_misspelling_of(self)
    }

    fn is_misspelling_of(&self, other: &Self) -> bool {
        let (None, Some(own), Some(right)) = (self.concept, &self.spelling, &other.spelling) else { return false };
        // Names of people differ by one letter on purpose.
        let may_differ = self.sort == TermKind::Word || other.concept.is_some();
        let is_close = own.len().max(right.len()) > 5
            && own.len().abs_diff(right.len()) < 2
            && own.as_bytes()[0] == right.as_bytes()[0];
        own == right || may_differ && is_close && strsim::osa_distance(own, right) == 1
    }
}
