//! Finds what is worth remembering in one turn of the user's.

use crate::memory::{Act, Kind, Scores};
use crate::turn::Manner;

/// Changes whenever the weights or the rules do.
pub const VERSION: u64 = 0;

/// A user's turn, with what is needed to understand it.
#[derive(Clone, Copy, Debug)]
pub struct Exchange<'a> {
    pub said: &'a str,
    pub manner: Manner,
    /// The assistant's turns just before it.
    pub reply_before: &'a str,
    /// The user's previous turn.
    pub request_before: &'a str,
    /// The most characters in a finding's text.
    pub max_length: usize,
}

/// One statement, as it was judged.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub act: Act,
    /// The user's exact words.
    pub quote: String,
    /// A wording that stands on its own.
    pub text: String,
    pub kind: Kind,
    /// Whether it is true of the person, whatever the project.
    pub everywhere: bool,
    pub scores: Scores,
    pub confidence: f32,
}

/// Until the judge has its weights, only what the user asks to have remembered is found.
pub fn findings(exchange: &Exchange) -> Vec<Finding> {
    let asked = ["/remember ", "Remember that ", "记住，"].iter().find_map(|cue| exchange.said.strip_prefix(cue));
    asked.map(assess).into_iter().collect()
}

/// Judges the kind and reach of a text that the user asked to have remembered.
pub fn assess(text: &str) -> Finding {
    let (quote, text) = (text.to_owned(), text.to_owned());
    Finding { act: Act::State, quote, text, kind: Kind::Fact, everywhere: false, scores: Scores::FULL, confidence: 1.0 }
}
