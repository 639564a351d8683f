//! What is known about real conversations, and is poorly learned from a written corpus.
//!
//! Each rule multiplies the odds that the network gives.

use super::class::WordClass::{
    *, {self},
};
use super::clauses::Clause;
use super::network::{Answers, answer};
use super::reading::ParsedTurn;
use super::words::Token;
use crate::domain::turn::InputMode;

/// Words by which a speaker says that something lasts.
const LASTING: &[WordClass] =
    &[Always, Onward, Ban, Usually, Norm, Decide, Like, NoLonger, Pending, Here, Everywhere, Remember];
/// Words that take a sentence away from what is so, or from the speaker.
const UNREAL: &[WordClass] = &[Ask, If, Suppose, Maybe, Someday, ForNow, Say, Other, They, Laugh, Emoji, Withdraw];

/// Beyond so many clauses a turn is likely a task's specification, whose "must" and "never" end with the task.
const MAX_CLAUSES_OF_A_REMARK: f32 = 14.0;

pub fn weigh(reading: &ParsedTurn, manner: InputMode, answers: &mut [Answers]) {
    let by_manner = if manner == InputMode::Scripted { 0.5 } else { 1.0 };
    let is_personal = reading.clauses.iter().filter(|clause| clause.has(&[I])).count() > 1;
    let brevity = (MAX_CLAUSES_OF_A_REMARK / reading.clauses.len() as f32).min(1.0);
    let by_length = if is_personal { brevity } else { brevity * brevity };

    // After "let's roleplay", "I" is someone else.
    let is_make_believe = reading
        .clauses
        .first()
        .is_some_and(|first| matches!(first.words[..], [Token { class: Lets, .. }, Token { class: Suppose, .. }, ..]));
    let by_setting = if is_make_believe { 0.02 } else { 1.0 };

    let sentences = reading.clauses.chunk_by(|a, b| a.sentence == b.sentence);
    for (answers, stance) in answers.iter_mut().zip(sentences.flat_map(stances)) {
        let by_stance = match stance {
            Mood::Open | Mood::Fragment => 0.05,
            Mood::Chore => 0.2,
            Mood::Remark => 1.4,
            Mood::Lasting => 2.0,
            Mood::Avowal => 6.0,
        };
        answers[answer::KEEP] = with_odds_times(answers[answer::KEEP], by_stance);
        for chance in &mut answers[..answer::JOINS] {
            *chance = with_odds_times(*chance, by_manner * by_length * by_setting);
        }
    }
}

enum Mood {
    /// A supposition, or the part of a question that asks. What comes before that part may well state something.
    Open,
    /// An order or a wish, with no word of how long it holds.
    Chore,
    /// A word or two, such as a shell command, that say nothing of anything.
    Fragment,
    Remark,
    Lasting,
    /// What the speaker plainly says that they are, like, chose, changed or always want.
    Avowal,
}

fn stances(sentence: &[Clause]) -> impl Iterator<Item = Mood> {
    let has = |classes| sentence.iter().any(|clause| clause.has(classes));
    let (is_lasting, is_real) = (has(LASTING), !has(UNREAL));
    let is_supposed = sentence[0].words[0].class == Suppose;
    (1..).zip(sentence).map(move |(count, clause)| {
        let leads_in = |word: &&Token| matches!(word.class, Lead | Yes | No | And | But | So | Then | Just | Laugh);
        let opening: Vec<_> =
            clause.words.iter().skip_while(leads_in).take(3).map(|word| (word.class, word.ending)).collect();
        let is_order = matches!(opening[..], [(Task, 0), ..] | [(Lets | Please, _), (Task, 0), ..]);
        let speaks_for_itself = matches!(
            opening[..],
            [(We | Our | Always, _), ..] | [(I, _), (Like, _), ..] | [(I, _), (Not | Ban, _), (Want | Like, _)]
        );
        // "Log every failure" and "build output is in dist" open with the same verbs as chores do.
        let is_chore = is_order && !clause.has(&[Every, When, Be, Use, Must, Change, Finish]);
        // With a date, "I need to" is a commitment.
        let is_errand = opening.iter().any(|&(class, _)| class == Seek) && !clause.has(&[Date, When, Every, Number]);
        if clause.asks && count == sentence.len() || is_supposed && !is_lasting {
            Mood::Open
        } else if (is_chore || is_errand) && !is_lasting {
            Mood::Chore
        } else if (speaks_for_itself || clause.has(&[Decide, Change]))
            && is_real
            && !clause.has(&[Trouble, Should, Pending, Moment])
        {
            Mood::Avowal
        } else if is_lasting {
            Mood::Lasting
        } else if sentence.len() == 1 && clause.words.len() <= 2 && !has(&[I]) {
            Mood::Fragment
        } else {
            Mood::Remark
        }
    })
}

fn with_odds_times(chance: f32, factor: f32) -> f32 {
    chance * factor / (chance * factor + 1.0 - chance)
}
