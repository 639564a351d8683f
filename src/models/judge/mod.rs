//! The judge: finds what is worth remembering in one turn of the user's. `docs/judge.md` describes it.
//!
//! A turn is cut down to the user's own words and those into clauses ([`reading`]). A small [`network`] judges each
//! clause, the clauses are joined into statements, and each statement is worded to stand on its own.

mod class;
mod clauses;
mod complaint;
mod features;
mod foreign;
pub mod meaning;
pub mod network;
pub mod orders;
mod own_words;
mod pastes;
mod priors;
mod proposal;
mod reach;
pub mod reading;
mod reply;
mod statements;
mod table;
#[cfg(test)]
mod tests;
mod weights;
mod wording;
mod words;

use std::ops::Range;
use std::sync::LazyLock;

use self::network::{Answers, Network, answer};
use self::orders::Order;
pub use self::own_words::{own_sentences, unmarked};
use self::reading::ParsedTurn;
use self::reply::NumberedAnswer;
use self::statements::ClauseGroup;
use self::words::words_of;
use crate::domain::memory::{Act, Claim, Kind, Scores};
use crate::domain::turn::InputMode;
use crate::language::text::{excerpt, sentences, shared_bytes};
use crate::redact::MASK;

const WEIGHTS: &[u8] = include_bytes!("../../../judge/weights.bin");

static NETWORK: LazyLock<Network> =
    LazyLock::new(|| Network::from_bytes(WEIGHTS).expect("the weights were trained for this network"));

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

impl<'a> Exchange<'a> {
    /// The turn as the exchanges that are judged, each with its place in the turn. An answer to a numbered question
    /// is one of its own, as if it had been picked in a form.
    pub fn parts(&self) -> Vec<(Range<usize>, Self)> {
        let mut answers = reply::numbered_answers(self.said, self.reply_before);
        if !answers.is_empty() {
            let own = own_sentences(self.said, self.reply_before);
            answers.retain(|numbered| own.iter().any(|sentence| shared_bytes(sentence, &numbered.answer) > 0));
        }
        if answers.is_empty() || self.manner != InputMode::Typed {
            return vec![(0..self.said.len(), *self)];
        }
        let rest = |range: Range<usize>| (range.clone(), Self { said: &self.said[range], reply_before: "", ..*self });
        let (mut parts, mut end) = (Vec::new(), 0);
        for NumberedAnswer { labelled, answer, question } in answers {
            let picked = Self { said: &self.said[answer], manner: InputMode::Picked, reply_before: question, ..*self };
            parts.push(rest(std::mem::replace(&mut end, labelled.end)..labelled.start));
            parts.push((labelled, picked));
        }
        parts.push(rest(end..self.said.len()));
        parts
    }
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
    /// Whether it is a routine step of work, which is never sure by itself.
    pub is_habit: bool,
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
    let mut found = match orders::command(said) {
        Some(("remember" | "forget" | "recall" | "reflect", _)) => {
            orders::in_turn(said, &[]).iter().filter_map(|order| requested_finding(network, exchange, order)).collect()
        }
        _ => judge_parts(network, exchange),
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

fn judge_parts(network: &Network, exchange: &Exchange) -> Vec<Finding> {
    let mut found = Vec::new();
    for (range, part) in exchange.parts() {
        let mut of_part = judge(network, &part);
        // Quote the answer with its number: a claim's id is a hash of its quote, and only the number tells one "yes"
        // from another.
        if part.manner != exchange.manner {
            of_part.truncate(1);
            of_part.iter_mut().for_each(|finding| finding.quote = exchange.said[range.clone()].to_owned());
        }
        found.extend(of_part);
    }
    found
}

/// The findings in one exchange, the surest first.
fn judge(network: &Network, exchange: &Exchange) -> Vec<Finding> {
    let turn = ParsedTurn::of(exchange);
    let orders = orders::in_turn(turn.said, &turn.sentences);
    let foreign =
        foreign::foreign_sentences(turn.said, &turn.clauses, |word| network.knows(features::of_spelling(word)));
    let mut answers = network.judge(&turn.input());
    priors::weigh(&turn, exchange, &mut answers);
    let mut found: Vec<_> = orders.iter().filter_map(|order| requested_finding(network, exchange, order)).collect();
    found.extend(complaint::complaint(exchange, &turn));
    for statement in statements::statements(&turn, &answers, exchange.max_length) {
        let clauses = &turn.clauses[statement.clauses.clone()];
        let (first, last) = (&clauses[0], &clauses[clauses.len() - 1]);
        let mut left_out = orders.iter().map(|order| &order.range).chain(&foreign);
        let is_left_out = left_out.any(|range| shared_bytes(range, &(first.range.start..last.range.end)) > 0);
        if !is_left_out && !turn.said[first.sentence.start..last.sentence.end].contains(MASK) {
            found.extend(word(exchange, &turn, &statement, &answers[statement.clauses.clone()]));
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

fn word(exchange: &Exchange, reading: &ParsedTurn, statement: &ClauseGroup, answers: &[Answers]) -> Option<Finding> {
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
    let finding = finding_from(answers, quote, text, statement.confidence);
    Some(match statement.role {
        answer::RETRACT => Finding { act: Act::Retract, ..finding },
        answer::FINISH => Finding { act: Act::Finish, ..finding },
        answer::ACCEPT => Finding { kind: Kind::Decision, everywhere: false, ..finding },
        answer::HABIT => Finding { kind: Kind::Preference, everywhere: false, is_habit: true, ..finding },
        _ => finding,
    })
}

/// The finding for an explicit request. `None` if it points to the reply, and it is not clear to what in it.
fn requested_finding(network: &Network, exchange: &Exchange, order: &Order) -> Option<Finding> {
    let quote = &exchange.said[order.about.clone()];
    if !order.points_to_reply {
        let text = excerpt(&wording::tidy(quote), exchange.max_length);
        let assessed = assess_by(network, quote);
        let everywhere = assessed.everywhere || reach::is_said_to_hold_everywhere(&exchange.said[order.range.clone()]);
        return Some(Finding { act: order.act, text, everywhere, ..assessed });
    }
    let gist = reply::gist(exchange.reply_before, exchange.max_length)?;
    let request =
        own_sentences(exchange.request_before, "").first().map(|first| &exchange.request_before[first.clone()]);
    let text = wording::joined(&wording::tidy(request.unwrap_or_default()), &gist, exchange.max_length);
    Some(Finding { quote: quote.to_owned(), kind: Kind::Fact, everywhere: false, ..assess_by(network, &text) })
}

fn assess_by(network: &Network, text: &str) -> Finding {
    let opening = &text[..text.floor_char_boundary(MAX_ASSESSED)];
    let answers = network.judge(&ParsedTurn::of_sentences(opening, sentences(opening)).input());
    finding_from(&answers, text, text.to_owned(), 1.0)
}

/// Takes kind, reach and scores from the clauses' answers, weighted by how likely each clause is worth keeping.
fn finding_from(answers: &[Answers], quote: &str, text: String, confidence: f32) -> Finding {
    let say = |answers: &Answers| answers[answer::KEEP].max(answers[answer::HABIT]) + 0.01;
    let total = answers.iter().map(say).sum::<f32>().max(f32::MIN_POSITIVE);
    let mean = |at: usize| answers.iter().map(|answers| answers[at] * say(answers)).sum::<f32>() / total;
    let kinds = Kind::ALL.iter().zip(answer::KINDS.map(mean)).rev();
    let kind = kinds.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Kind::Fact, |(&kind, _)| kind);
    let [long_term, importance, usability] = [0, 1, 2].map(|at| (mean(answer::SCORES.start + at) * 10.0).round() as u8);
    let everywhere = reach::holds_everywhere(&text, mean(answer::EVERYWHERE));
    Finding {
        act: Act::State,
        quote: quote.to_owned(),
        text,
        kind,
        everywhere,
        scores: Scores { long_term, importance, usability },
        confidence,
        is_habit: false,
    }
}
