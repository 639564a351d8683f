//! Reads a complaint that names nothing, such as "never do that again", with what the assistant had just done.

use super::class::WordClass::*;
use super::clauses::Clause;
use super::reading::ParsedTurn;
use super::{Exchange, Finding, reply};
use crate::domain::memory::{Act, Claim, Kind, Scores};
use crate::language::text::{excerpt, is_chinese};

const SCORES: Scores = Scores { long_term: 8, importance: 8, usability: 6 };

pub fn complaint(exchange: &Exchange, turn: &ParsedTurn) -> Option<Finding> {
    // If the turn has any content word, it says for itself what was wrong.
    let words = || turn.clauses.iter().flat_map(|clause| &clause.words);
    if words().any(|word| word.class.is_content()) {
        return None;
    }
    let has = |classes| turn.clauses.iter().any(|clause: &Clause| clause.has(classes));
    let objects = if has(&[Ask]) {
        ["you", "你"].iter().any(|you| exchange.said.contains(you))
    } else {
        has(&[Ban, Not, NoLonger]) && has(&[Do, It])
    };
    let confidence = match has(&[Again, Always, Onward, NoLonger]) {
        true if objects && !has(&[I, Will]) => Claim::SURE,
        true if has(&[Again]) && !has(&[Do, Please, Lets, Yes, Can]) && words().count() > 1 => Claim::DOUBTFUL,
        _ => return None,
    };
    let deed = reply::reported_action(exchange.reply_before)?;
    let quote = &exchange.said[turn.sentences.first()?.start..turn.sentences.last()?.end];
    let text =
        if is_chinese(quote) { format!("别再这样做：{deed}") } else { format!("Don't do this again: {deed}") };
    Some(Finding {
        act: Act::State,
        quote: quote.to_owned(),
        text: excerpt(&text, exchange.max_length),
        kind: Kind::Rule,
        everywhere: false,
        scores: SCORES,
        confidence,
        is_habit: false,
    })
}
