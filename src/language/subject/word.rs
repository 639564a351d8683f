//! One word of a text, with what the lexicon knows of it.

use std::ops::Range;

use super::lexicon::{Class, Concept, Cue};
use crate::language::text::stem;
use crate::language::tokens::Shape;

#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub range: Range<usize>,
    /// As it was written, but folded, and with a number in digits. A pause has none.
    pub text: String,
    /// Never `Quotation`, since a quotation's words are given one by one. A Latin word in Chinese text is a `Name`.
    pub shape: Shape,
    pub concept: Option<&'static Concept>,
}

impl Word {
    pub fn cue(&self) -> Option<Cue> {
        self.concept?.cue
    }

    pub fn class(&self) -> Option<Class> {
        self.concept?.class
    }

    /// Whether it is a content word, as opposed to grammar or punctuation.
    pub fn is_content(&self) -> bool {
        self.cue().is_none() && !matches!(self.shape, Shape::Pause | Shape::Emoji)
    }

    /// Whether it is a word of the language, rather than a number or something from code.
    pub fn is_ordinary(&self) -> bool {
        self.shape != Shape::Number && !self.shape.is_code()
    }

    /// Whether it is a regular verb in the past, or ends in 了.
    pub fn is_past(&self) -> bool {
        self.text.ends_with('了') || self.text.ends_with("ed") && !self.text.ends_with("eed")
    }

    /// The same for every spelling and inflection of a word.
    pub fn key(&self) -> String {
        match (self.concept, self.shape) {
            (Some(concept), _) => concept.name.to_owned(),
            (None, Shape::Plain | Shape::Name | Shape::Capitals) => stem(&self.text),
            (None, _) => self.text.clone(),
        }
    }
}
