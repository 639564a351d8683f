//! One word of a text, with what the lexicon knows of it.

use rust_stemmers::{Algorithm, Stemmer};

use super::lexicon::{Concept, Cue};

#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    /// As it was written, but folded.
    pub text: String,
    pub shape: Shape,
    pub concept: Option<&'static Concept>,
}

/// What a word's spelling tells, whether or not the lexicon knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Plain,
    /// Chinese. Where the lexicon has no word, each character stands alone.
    Han,
    /// Has a capital that no sentence start explains, or is a Latin word in Chinese text.
    Name,
    /// Starts with a digit, however it was spelled: `8080`, `1.21.6`, `9:30`.
    Number,
    /// A path, an identifier or the like: `/srv/blobs`, `eu-west-1`, `t_biz_`.
    Code,
    /// Punctuation that ends a clause.
    Pause,
}

impl Word {
    pub fn cue(&self) -> Option<Cue> {
        self.concept?.cue
    }

    /// The same for every spelling and inflection of a word.
    pub fn key(&self) -> String {
        match (self.concept, self.shape) {
            (Some(concept), _) => concept.name.to_owned(),
            (None, Shape::Plain | Shape::Name) => Stemmer::create(Algorithm::English).stem(&self.text).into_owned(),
            (None, _) => self.text.clone(),
        }
    }
}
