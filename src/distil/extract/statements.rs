//! Joins judged clauses into statements, and says what each does and how sure that is.

use std::ops::Range;

use super::class::Class;
use super::clauses::Clause;
use super::network::{Answers, answer};
use super::proposal::is_question;
use super::reading::Reading;
use super::wording::leans_back;
use crate::memory::Claim;

/// Below this confidence a statement is dropped, unless its words speak of a change.
pub const NEAR_MISS: f32 = 0.08;
/// How sure a clause must be to go along with a surer one in its sentence, if the network joins them.
const COMPANION: f32 = 0.15;

#[derive(Clone, Debug)]
pub struct Statement {
    pub clauses: Range<usize>,
    /// The answer that it stands on: keep, accept, retract or finish.
    pub role: usize,
    pub confidence: f32,
}

/// Starts from the surest clause, takes in the neighbours that belong with it, and goes on with what is left.
pub fn statements(reading: &Reading, answers: &[Answers], max_length: usize) -> Vec<Statement> {
    let role = |at: usize| {
        let accepts = reading.proposal.as_ref().map(|_| answer::ACCEPT);
        let roles = [answer::KEEP, answer::RETRACT, answer::FINISH].into_iter().chain(accepts);
        roles.max_by(|&a, &b| answers[at][a].total_cmp(&answers[at][b])).unwrap_or(answer::KEEP)
    };
    let mut seeds: Vec<_> = (0..answers.len()).map(|at| (at, role(at))).collect();
    seeds.sort_by(|&(a, role_a), &(b, role_b)| answers[b][role_b].total_cmp(&answers[a][role_a]));

    let mut taken = vec![false; answers.len()];
    let mut statements = Vec::new();
    for (seed, role) in seeds {
        let confidence = answers[seed][role];
        if taken[seed] || confidence < Claim::DOUBTFUL && !may_bear_on_memories(reading, seed, confidence) {
            continue;
        }
        let joiner = Joiner { reading, answers, role, confidence };
        let mut clauses = seed..seed + 1;
        let fits = |first: usize, last: usize| {
            reading.said[reading.clauses[first].range.start..reading.clauses[last].range.end].chars().count()
                <= max_length
        };
        while let Some(at) =
            clauses.start.checked_sub(1).filter(|&at| !taken[at] && fits(at, seed) && joiner.takes(at, at + 1))
        {
            clauses.start = at;
        }
        while taken.get(clauses.end) == Some(&false)
            && fits(clauses.start, clauses.end)
            && joiner.takes(clauses.end, clauses.end)
        {
            clauses.end += 1;
        }
        taken[clauses.clone()].fill(true);
        statements.push(Statement { clauses, role, confidence });
    }
    statements.sort_by_key(|statement| statement.clauses.start);
    statements
}

/// Whether a clause that is no memory itself could still replace, withdraw or close one.
fn may_bear_on_memories(reading: &Reading, at: usize, confidence: f32) -> bool {
    use Class::*;
    let clause = &reading.clauses[at];
    let sentence = sentence_around(&reading.clauses, at);
    let is_plain = !is_question(&reading.said[clause.sentence.clone()])
        && !clause.has(&[Ask])
        && !sentence.iter().any(|clause| clause.has(&[ForNow, Suppose, If, Maybe, Someday]));
    let is_negated = clause.has(&[Not, Ban]) && clause.has(&[I, We, Use, Like]) && !clause.has(&[Trouble]);
    let speaks_of_change =
        clause.has(&[Change, NoLonger, Withdraw, Finish]) || clause.has(&[Now]) && clause.has(&[Be, Use, Stative]);
    is_plain && (confidence >= NEAR_MISS || (speaks_of_change || is_negated) && clause.words.len() > 1)
}

/// The nearby clauses of the same sentence, that one included.
fn sentence_around(clauses: &[Clause], at: usize) -> &[Clause] {
    let is_inside = |clause: &&Clause| clause.sentence == clauses[at].sentence;
    let before = clauses[..at].iter().rev().take(4).take_while(is_inside).count();
    &clauses[at - before..at + clauses[at..].iter().take(4).take_while(is_inside).count()]
}

struct Joiner<'a> {
    reading: &'a Reading<'a>,
    answers: &'a [Answers],
    role: usize,
    confidence: f32,
}

impl Joiner<'_> {
    /// Whether the statement takes in the clause `at`, across the joint just before the clause `later`.
    fn takes(&self, at: usize, later: usize) -> bool {
        let Reading { said, clauses, .. } = self.reading;
        let (joins, support) = (self.answers[later][answer::JOINS], self.answers[at][self.role] / self.confidence);
        let is_needed =
            at < later && leans_back(said, &clauses[later]) && !is_question(&said[clauses[at].sentence.clone()]);
        if clauses[later - 1].sentence == clauses[later].sentence {
            self.role == answer::RETRACT
                && !clauses[at].has(&[Class::Please, Class::Ask])
                && self.answers[at][answer::KEEP] < Claim::SURE
                || is_needed
                || support >= COMPANION && joins >= 0.3
                || joins >= 0.8 && support >= COMPANION / 3.0
        } else {
            let gap = &said[clauses[later - 1].range.end..clauses[later].range.start];
            !gap.contains('\n')
                && gap.len() <= 6
                && (is_needed || support >= 0.5 && (joins >= 0.6 || leans_back(said, &clauses[later])))
        }
    }
}
