//! Corrects the network for what a written corpus teaches poorly. The network is overconfident on real conversations,
//! where plain words such as "should" and "don't" count for more. `docs/judge.md` says how the numbers were chosen.

use super::Exchange;
use super::class::WordClass::{self, *};
use super::clauses::Clause;
use super::network::{Answers, answer, log_odds, sigmoid};
use super::proposal::MAX_PROPOSAL;
use super::reading::ParsedTurn;
use crate::domain::memory::Kind;

/// Words by which a speaker says how things are to be.
const PRESCRIBING: &[WordClass] = &[Ban, Want, Should, Must, Always, Onward, Only, Remember, Use, Decide];
/// Words by which a speaker says how things stand with them or their project.
const DESCRIBING: &[WordClass] = &[Our, Here, Norm, Like, Stative, Usually, Instead, NoLonger];
/// Words that make a sentence someone else's, a joke or a supposition.
const DISTANCING: &[WordClass] = &[Say, Other, Suppose, Laugh];
/// Words that leave it open whether something is so.
const HEDGING: &[WordClass] = &[Ask, If, Maybe, Someday, ForNow, They, Emoji, Withdraw];

/// The sentence length that gets no correction. Longer sentences are likelier to last.
const TYPICAL_WORDS: f32 = 10.0;
const MIN_WORDS: usize = 7;
const MAX_WORDS: usize = 25;

/// The factor on the network's log-odds that a clause is worth keeping.
const TRUST: f32 = 0.7;

/// Adjusts the answers. Every number below is added to the log-odds.
pub fn weigh(turn: &ParsedTurn, exchange: &Exchange, answers: &mut [Answers]) {
    // After "let's roleplay", "I" is someone else.
    let of_turn = if turn.clauses.first().is_some_and(|first| first.opens_with(&[Lets, Suppose])) { -5.0 } else { 0.0 };
    let of_reply = if exchange.reply_before.len() > MAX_PROPOSAL { -9.0 } else { 0.0 };
    let complains = |clause: &Clause| clause.has(&[Again]) && clause.has(&[You]) && !clause.has(&[Can, Please]);
    let of_complaint = if turn.clauses.first().is_some_and(complains) { 3.0 } else { 0.0 };
    let sentences = turn.clauses.chunk_by(|a, b| a.sentence == b.sentence);
    let clauses = sentences.flat_map(|sentence| sentence.iter().map(move |clause| (clause, sentence)));
    for (answers, (clause, sentence)) in answers.iter_mut().zip(clauses) {
        let of_clause = of_clause(clause, sentence, answers) + of_complaint;
        let mut correct = |at: usize, trust: f32, prior: f32| {
            answers[at] = sigmoid(trust * log_odds(answers[at]) + prior + of_turn);
        };
        correct(answer::KEEP, TRUST, of_clause);
        correct(answer::ACCEPT, 1.0, of_reply);
        correct(answer::HABIT, 1.0, 0.5);
        [answer::RETRACT, answer::FINISH].into_iter().for_each(|at| correct(at, 1.0, 0.0));
    }
}

fn of_clause(clause: &Clause, sentence: &[Clause], answers: &Answers) -> f32 {
    let sentence_has = |classes| sentence.iter().any(|clause| clause.has(classes));
    let is_own = !sentence_has(DISTANCING);
    let speaks_for_itself = [&[We][..], &[Our], &[Always], &[Like], &[I, Like], &[I, Not, Want], &[I, Not, Like]];
    let avows = (speaks_for_itself.iter().any(|opening| clause.opens_with(opening)) || clause.has(&[Decide, Change]))
        && !clause.asks
        && !sentence_has(HEDGING)
        && !clause.has(&[Trouble, Pending, Moment]);
    let ends_in_a_value = clause.words.last().is_some_and(|last| last.class.is_specific());
    let gives_a_value = clause.has(&[Be]) && ends_in_a_value && clause.words.len() <= MIN_WORDS;
    // The most heavily weighted training data has few personal facts, milestones and todos, so those get a bonus.
    let is_personal = answers[answer::EVERYWHERE] > 0.9 && !sentence_has(&[Trouble, Moment]);
    let mut kinds = Kind::ALL.iter().zip(&answers[answer::KINDS]);
    let is_news = kinds.any(|(kind, &chance)| !kind.lasts() && chance > 0.5);
    let signs = [
        (true, -1.5),
        (clause.words.iter().any(|word| word.class.is_specific()), 0.4),
        (sentence_has(&[Moment]), -0.7),
        (is_own && clause.has(PRESCRIBING), 1.3),
        (is_own && (clause.has(DESCRIBING) || gives_a_value), 0.8),
        (is_own && avows, 1.5),
        (is_own && (is_personal || is_news), 1.0),
        (clause.asks && clause.range == sentence[sentence.len() - 1].range, -1.0),
        (clause.has(&[Ask]), -1.0),
        (sentence[0].opens_with(&[Suppose]) || clause.has(&[ForNow]), -2.0),
    ];
    let words = sentence.iter().map(|clause| clause.words.len()).sum::<usize>().clamp(MIN_WORDS, MAX_WORDS);
    let by_length = 0.7 * (words as f32 / TYPICAL_WORDS).ln();
    by_length + signs.into_iter().filter_map(|(holds, weight)| holds.then_some(weight)).sum::<f32>()
}
