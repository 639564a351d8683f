//! What is known about real conversations, and is poorly learned from a written corpus.
//!
//! Each rule multiplies the odds that the network gives.

use super::class::Class::{self, *};
use super::clauses::Clause;
use super::network::{Answers, answer};
use super::reading::Reading;
use super::words::Word;
use crate::turn::Manner;

/// Words by which a speaker says that something lasts.
const LASTING: &[Class] =
    &[Always, Onward, Ban, Usually, Norm, Decide, Like, NoLonger, Pending, Here, Everywhere, Remember];
/// Words that take a sentence away from what is so, or from the speaker.
const UNREAL: &[Class] = &[Ask, If, Suppose, Maybe, Someday, ForNow, Say, Other, They, Laugh, Emoji, Withdraw];

/// Beyond so many clauses a turn is likely a task's specification, whose "must" and "never" end with the task.
const MOST_CLAUSES_OF_A_REMARK: f32 = 14.0;

pub fn weigh(reading: &Reading, manner: Manner, answers: &mut [Answers]) {
    let by_manner = if manner == Manner::Scripted { 0.5 } else { 1.0 };
    let is_personal = reading.clauses.iter().filter(|clause| clause.has(&[I])).count() > 1;
    let by_length =
        (MOST_CLAUSES_OF_A_REMARK / reading.clauses.len() as f32).min(1.0).powi(if is_personal { 1 } else { 2 });
    let by_clause = reading.clauses.chunk_by(|a, b| a.sentence == b.sentence).flat_map(|sentence| {
        let has = |classes| sentence.iter().any(|clause| clause.has(classes));
        let (is_lasting, is_real) = (has(LASTING), !has(UNREAL) && !sentence[0].asks);
        sentence.iter().map(move |clause| by_wording(clause, is_lasting, is_real))
    });
    for (answers, by_clause) in answers.iter_mut().zip(by_clause) {
        answers[answer::KEEP] = with_odds_times(answers[answer::KEEP], by_clause);
        for chance in &mut answers[..answer::JOINS] {
            *chance = with_odds_times(*chance, by_manner * by_length);
        }
    }
}

fn by_wording(clause: &Clause, is_lasting: bool, is_real: bool) -> f32 {
    let leads_in = |word: &&Word| matches!(word.class, Lead | Yes | And | But | So | Then | Just);
    let opening: Vec<_> =
        clause.words.iter().skip_while(leads_in).take(3).map(|word| (word.class, word.ending)).collect();
    let is_order = matches!(opening[..], [(Task, 0), ..] | [(Lets | Please, _), (Task, 0), ..]);
    // "Log every failure" and "build output is in dist" open with the same verbs.
    let is_chore = is_order && !is_lasting && !clause.has(&[Every, When, Be, Use, Must, Change, Finish]);
    let speaks_for_itself = matches!(
        opening[..],
        [(We | Our, _), ..] | [(I, _), (Like, _), ..] | [(I, _), (Not | Ban, _), (Want | Like, _)]
    );
    let is_avowed = (speaks_for_itself || clause.has(&[Decide, Change]))
        && is_real
        && !clause.has(&[Trouble, Should, Pending, Moment]);
    if is_chore {
        0.2
    } else if is_avowed {
        5.0
    } else {
        // The trainer's added turns are mostly not memories, which makes the network a little too doubtful.
        1.3
    }
}

fn with_odds_times(chance: f32, factor: f32) -> f32 {
    chance * factor / (chance * factor + 1.0 - chance)
}
