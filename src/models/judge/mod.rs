//! The judge: finds what is worth remembering in one turn of the user's. `docs/judge.md` describes it.
//!
//! A turn is cut down to the user's own words and those into clauses ([`reading`]). A small [`network`] judges each
//! clause, the clauses are joined into statements, and each statement is worded to stand on its own.

mod class;
mod clauses;
mod features;
pub mod network;
pub mod orders;
mod own_words;
mod priors;
mod proposal;
pub mod reading;
mod statements;
#[cfg(test)]
mod tests;
mod weights;
mod wording;
mod words;

use std::ops::Range;
use std::sync::LazyLock;

use self::class::WordClass;
use self::network::{Answers, Network, answer};
use self::orders::Order;
pub use self::own_words::own_sentences;
use self::reading::ParsedTurn;
use self::statements::Statement;
use self::words::{has, words_of};
use crate::domain::memory::{Act, Claim, Kind, Scores};
use crate::domain::turn::InputMode;
use crate::language::text::{excerpt, sentences, trimmed};
use crate::redact::MASK;

const WEIGHTS: &[u8] = include_bytes!("../../../judge/weights.bin");

static NETWORK: LazyLock<Network> =
    LazyLock::new(|| Network::from_bytes(WEIGHTS).expect("the weights were trained for this network"));

/// How sure the network must be that a statement holds everywhere. A project's rule that leaks into another does
/// more harm than a taste that has to be said twice.
const SURE_OF_EVERYWHERE: f32 = 0.65;

/// So many bytes are enough to tell a text's kind and reach.
const MAX_ASSESSED: usize = 1000;

/// A user's turn, with what is needed to understand it.
#[derive(Clone, Copy, Debug)]
pub struct Exchange<'a> {
    pub said: &'a str,
    pub manner: InputMode,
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

/// The statements in the turn. Those below [`Claim::DOUBTFUL`] are no memories, but may replace or close one.
pub fn findings(exchange: &Exchange) -> Vec<Finding> {
    findings_by(&NETWORK, exchange)
}

/// Judges the kind and reach of a text that the user asked to have remembered.
pub fn assess(text: &str) -> Finding {
    assess_by(&NETWORK, text)
}

/// [`findings`] with other weights than the built-in ones, for the trainer.
pub fn findings_by(network: &Network, exchange: &Exchange) -> Vec<Finding> {
    let said = exchange.said;
    let commanded = |act, start| {
        let about = trimmed(said, start..said.len());
        about.map(|about| obey(network, exchange, &Order { act, range: about.clone(), about })).into_iter().collect()
    };
    let mut found = match orders::command(said) {
        Some(("recall", _)) => Vec::new(),
        Some(("remember", start)) => commanded(Act::State, start),
        Some(("forget", start)) => commanded(Act::Retract, start),
        _ => judge(network, exchange),
    };
    for finding in found.iter_mut().filter(|finding| finding.act == Act::Retract) {
        name_what_is_withdrawn(network, exchange, finding);
    }
    found.retain(|finding| !finding.text.is_empty() && !finding.text.contains(MASK) && !finding.quote.contains(MASK));
    for finding in &mut found {
        finding.everywhere &= exchange.manner != InputMode::RolePlay;
    }
    found
}

fn judge(network: &Network, exchange: &Exchange) -> Vec<Finding> {
    let reading = ParsedTurn::of(exchange);
    let orders = orders::orders(reading.said, &reading.sentences);
    let mut answers = network.judge(&reading.input());
    priors::weigh(&reading, exchange.manner, &mut answers);
    let mut found: Vec<_> = orders.iter().map(|order| obey(network, exchange, order)).collect();
    for statement in statements::statements(&reading, &answers, exchange.max_length) {
        let clauses = &reading.clauses[statement.clauses.clone()];
        let (first, last) = (&clauses[0], &clauses[clauses.len() - 1]);
        let is_ordered = orders.iter().any(|order| overlap(&order.range, &(first.range.start..last.range.end)));
        if !is_ordered && !reading.said[first.sentence.start..last.sentence.end].contains(MASK) {
            found.extend(word(exchange, &reading, &statement, &answers[statement.clauses.clone()]));
        }
    }
    // "Yes. Do that." accepts one proposal twice.
    found.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    let mut seen = std::collections::HashSet::new();
    found.retain(|finding| seen.insert(finding.text.clone()));
    found
}

/// A bare "scratch that" withdraws what the user stated in their previous turn.
fn name_what_is_withdrawn(network: &Network, exchange: &Exchange, retraction: &mut Finding) {
    if words_of(&retraction.text).iter().any(|word| word.class.is_content()) {
        return;
    }
    let before = Exchange { said: exchange.request_before, reply_before: "", request_before: "", ..*exchange };
    let is_memory = |finding: &Finding| finding.act == Act::State && finding.confidence >= Claim::DOUBTFUL;
    if let Some(stated) = judge(network, &before).into_iter().find(is_memory) {
        retraction.text = wording::joined(&retraction.text, &stated.text, exchange.max_length);
    }
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

fn word(exchange: &Exchange, reading: &ParsedTurn, statement: &Statement, answers: &[Answers]) -> Option<Finding> {
    let clauses = &reading.clauses[statement.clauses.clone()];
    let (quote, text) = match &reading.proposal {
        Some(proposal) if statement.role == answer::ACCEPT || exchange.manner == InputMode::Picked => {
            let quote = &reading.said[clauses[0].range.start..clauses[clauses.len() - 1].range.end];
            (quote, proposal.wording(exchange.max_length))
        }
        _ => {
            let quote = &reading.said[wording::core(reading.said, clauses)?];
            (quote, excerpt(quote, exchange.max_length))
        }
    };
    let finding = described(answers, quote, text, statement.confidence);
    Some(match statement.role {
        answer::RETRACT => Finding { act: Act::Retract, ..finding },
        answer::FINISH => Finding { act: Act::Finish, ..finding },
        answer::ACCEPT => Finding { kind: Kind::Decision, everywhere: false, ..finding },
        _ => finding,
    })
}

fn obey(network: &Network, exchange: &Exchange, order: &Order) -> Finding {
    let quote = &exchange.said[order.about.clone()];
    let text = excerpt(&wording::tidy(quote), exchange.max_length);
    Finding { act: order.act, text, ..assess_by(network, quote) }
}

fn assess_by(network: &Network, text: &str) -> Finding {
    let opening = &text[..text.floor_char_boundary(MAX_ASSESSED)];
    let answers = network.judge(&ParsedTurn::of_sentences(opening, sentences(opening)).input());
    described(&answers, text, text.to_owned(), 1.0)
}

/// Takes kind, reach and scores from the clauses' answers, giving most say to those most worth keeping.
fn described(answers: &[Answers], quote: &str, text: String, confidence: f32) -> Finding {
    let say = |answers: &Answers| answers[answer::KEEP] + 0.01;
    let total = answers.iter().map(say).sum::<f32>().max(f32::MIN_POSITIVE);
    let mean = |at: usize| answers.iter().map(|answers| answers[at] * say(answers)).sum::<f32>() / total;
    let kinds = Kind::ALL.iter().zip(answer::KINDS.map(mean)).rev();
    let kind = kinds.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Kind::Fact, |(&kind, _)| kind);
    let [long_term, importance, usability] = [0, 1, 2].map(|at| (mean(answer::SCORES.start + at) * 10.0).round() as u8);
    let scores = Scores { long_term, importance, usability };
    let words = words_of(&text);
    let names_this_project = has(&words, &[WordClass::Here]) && !has(&words, &[WordClass::Everywhere]);
    Finding {
        act: Act::State,
        quote: quote.to_owned(),
        text,
        kind,
        everywhere: mean(answer::EVERYWHERE) >= SURE_OF_EVERYWHERE && !names_this_project,
        scores: if confidence >= Claim::SURE { at_least_passing(scores) } else { scores },
        confidence,
    }
}

/// Confidence already weighs the three scores, so the default thresholds are not to turn a sure statement away.
fn at_least_passing(scores: Scores) -> Scores {
    let (importance, usability) = (scores.importance.max(7), scores.usability.max(8));
    Scores { long_term: scores.long_term.max(22 - importance - usability), importance, usability }
}
