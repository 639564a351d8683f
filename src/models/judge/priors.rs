//! Corrects the network for what a written corpus teaches poorly. It is too sure of itself on real talk, and plain
//! words such as "should" and "don't" count for more there. `docs/judge.md` says how the numbers were chosen.

use super::Exchange;
use super::class::WordClass::{self, *};
use super::clauses::Clause;
use super::network::{Answers, answer, sigmoid};
use super::proposal::MAX_PROPOSAL;
use super::reading::ParsedTurn;

/// Words by which a speaker says how things are to be.
const PRESCRIBING: &[WordClass] = &[Ban, Want, Should, Must, Always, Onward, Only, Remember, Use, Decide];
/// Words that take a sentence away from what is so, or from the speaker.
const UNREAL: &[WordClass] = &[Ask, If, Suppose, Maybe, Someday, ForNow, Say, Other, They, Laugh, Emoji, Withdraw];

/// Beyond so many clauses a turn is likely a task's specification, whose "must" and "never" end with the task.
const MAX_CLAUSES_OF_A_REMARK: f32 = 14.0;
/// A sentence of so many words is as likely to last as the network thinks. Longer ones say more.
const USUAL_WORDS: f32 = 10.0;
const MOST_WORDS: usize = 25;

/// Every number here is added to the logarithm of the odds.
pub fn weigh(turn: &ParsedTurn, exchange: &Exchange, answers: &mut [Answers]) {
    let of_turn = of_turn(turn);
    let of_reply = if exchange.reply_before.len() > MAX_PROPOSAL { -3.0 } else { 0.0 };
    let sentences = turn.clauses.chunk_by(|a, b| a.sentence == b.sentence);
    let of_clauses = sentences.flat_map(|sentence| sentence.iter().map(|clause| of_clause(clause, sentence)));
    for (answers, of_clause) in answers.iter_mut().zip(of_clauses) {
        let mut correct = |at: usize, trust: f32, prior: f32| {
            let log_odds = (answers[at] / (1.0 - answers[at])).ln();
            answers[at] = sigmoid(trust * log_odds + prior + of_turn);
        };
        correct(answer::KEEP, 0.6, of_clause);
        correct(answer::HABIT, 1.0, 0.0);
        correct(answer::ACCEPT, 1.0, of_reply);
        correct(answer::RETRACT, 1.0, 0.0);
        correct(answer::FINISH, 1.0, 0.0);
    }
}

fn of_turn(turn: &ParsedTurn) -> f32 {
    // After "let's roleplay", "I" is someone else.
    let is_make_believe = turn.clauses.first().is_some_and(|first| first.opens_with(&[Lets, Suppose]));
    let brevity = (MAX_CLAUSES_OF_A_REMARK / turn.clauses.len() as f32).min(1.0);
    if is_make_believe { -5.0 } else { brevity.ln() }
}

fn of_clause(clause: &Clause, sentence: &[Clause]) -> f32 {
    let sentence_has = |classes| sentence.iter().any(|clause| clause.has(classes));
    let prescribes = clause.has(PRESCRIBING) || clause.opens_with(&[Not]);
    let ends_a_question = clause.asks && clause.range == sentence[sentence.len() - 1].range;
    let speaks_for_itself = [&[We][..], &[Our], &[Always], &[I, Like], &[I, Not, Want], &[I, Not, Like]]
        .iter()
        .any(|it| clause.opens_with(it));
    let avows = (speaks_for_itself || clause.has(&[Decide, Change]))
        && !clause.asks
        && !sentence_has(UNREAL)
        && !clause.has(&[Trouble, Pending, Moment]);
    let signs = [
        (true, -0.3),
        (prescribes, 1.0),
        (avows, 0.7),
        (clause.is_an_order() && !prescribes, -0.5),
        (ends_a_question, -1.0),
        (clause.has(&[Ask]), -1.0),
        (sentence_has(&[Trouble]), -0.7),
        (sentence[0].opens_with(&[Suppose]) || clause.has(&[ForNow]), -2.0),
    ];
    let words = sentence.iter().map(|clause| clause.words.len()).sum::<usize>().min(MOST_WORDS);
    let by_length = 0.7 * (words as f32 / USUAL_WORDS).ln();
    by_length + signs.into_iter().filter_map(|(holds, weight)| holds.then_some(weight)).sum::<f32>()
}
