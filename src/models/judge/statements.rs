//! Joins judged clauses into statements, and says what each does and how sure that is.

use std::ops::Range;

use super::class::WordClass;
use super::clauses::Clause;
use super::network::{Answers, answer};
use super::reading::ParsedTurn;
use super::wording::leans_back;
use crate::domain::memory::Claim;

/// Below this confidence a statement is dropped, unless its words speak of a change.
const NEAR_MISS: f32 = 0.08;
/// The share of its chance that a step of work has as its confidence. Asked for once, it is only a candidate.
pub const HABIT_SHARE: f32 = 0.49;

#[derive(Clone, Debug)]
pub struct ClauseGroup {
    pub clauses: Range<usize>,
    /// The index in [`answer`] that it was chosen for: keep, accept, retract, finish or habit.
    pub role: usize,
    pub confidence: f32,
}

/// Starts from the surest clause, takes in the neighbours that belong with it, and goes on with what is left.
pub fn statements(reading: &ParsedTurn, answers: &[Answers], max_length: usize) -> Vec<ClauseGroup> {
    let turn = Judged { reading, answers, max_length };
    let mut seeds: Vec<_> = (0..answers.len()).map(|at| turn.seed(at)).collect();
    seeds.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));

    let mut taken = vec![false; answers.len()];
    let mut statements = Vec::new();
    for mut statement in seeds {
        if taken[statement.clauses.start] || !turn.is_worth_reporting(&statement) {
            continue;
        }
        while let Some(at) =
            statement.clauses.start.checked_sub(1).filter(|&at| !taken[at] && turn.takes(&statement, at))
        {
            statement.clauses.start = at;
        }
        while taken.get(statement.clauses.end) == Some(&false) && turn.takes(&statement, statement.clauses.end) {
            statement.clauses.end += 1;
        }
        if !matches!(statement.role, answer::KEEP | answer::HABIT) || turn.stands_alone(&statement) {
            taken[statement.clauses.clone()].fill(true);
            statements.push(statement);
        }
    }
    statements
}

struct Judged<'a> {
    reading: &'a ParsedTurn<'a>,
    answers: &'a [Answers],
    max_length: usize,
}

impl Judged<'_> {
    /// The clause as a statement of its own, in its likeliest role.
    fn seed(&self, at: usize) -> ClauseGroup {
        let ParsedTurn { sentences, clauses, proposal, .. } = self.reading;
        let answers = &self.answers[at];
        let may_accept =
            proposal.is_some() && sentences.iter().take(2).any(|sentence| *sentence == clauses[at].sentence);
        // "Don't forget" withdraws nothing, and nor does "list the cancelled orders".
        let clause = &clauses[at];
        let mut governed = clause.words.iter().skip_while(|word| word.class != WordClass::Ban && !clause.is_an_order());
        let may_retract =
            !clause.has(&[WordClass::Remember]) && !governed.any(|word| word.class == WordClass::Withdraw);
        let roles = [(answer::FINISH, true), (answer::RETRACT, may_retract), (answer::ACCEPT, may_accept)];
        let roles = roles.into_iter().filter_map(|(role, is_possible)| is_possible.then_some(role));
        let role = roles.fold(answer::KEEP, |best, role| if answers[role] > answers[best] { role } else { best });
        let as_habit = HABIT_SHARE * answers[answer::HABIT];
        match answers[role] {
            confidence if confidence < Claim::SURE && as_habit >= Claim::DOUBTFUL => {
                ClauseGroup { clauses: at..at + 1, role: answer::HABIT, confidence: as_habit }
            }
            confidence => ClauseGroup { clauses: at..at + 1, role, confidence },
        }
    }

    /// Whether to report a clause. One that is too weak to be a memory could still replace, withdraw or close one.
    fn is_worth_reporting(&self, seed: &ClauseGroup) -> bool {
        use WordClass::*;
        if seed.confidence >= Claim::DOUBTFUL {
            return true;
        }
        let (clauses, at) = (&self.reading.clauses, seed.clauses.start);
        let clause = &clauses[at];
        let mut nearby =
            clauses[at.saturating_sub(3)..].iter().take(7).filter(|other| other.sentence == clause.sentence);
        let is_plain = !clause.asks
            && !clause.has(&[Ask])
            && !nearby.any(|other| other.has(&[ForNow, Suppose, If, Maybe, Someday]));
        let is_negated = clause.has(&[Not, Ban]) && clause.has(&[I, We, Use, Like]) && !clause.has(&[Trouble]);
        let is_changed =
            clause.has(&[Change, NoLonger, Withdraw, Finish]) || clause.has(&[Now]) && clause.has(&[Be, Use, Stative]);
        is_plain && seed.role != answer::ACCEPT && (seed.confidence >= NEAR_MISS || is_changed || is_negated)
    }

    /// Whether the clause just before or after the statement belongs to it.
    fn takes(&self, statement: &ClauseGroup, at: usize) -> bool {
        let ParsedTurn { said, clauses, .. } = self.reading;
        let (first, last) = (at.min(statement.clauses.start), at.max(statement.clauses.end - 1));
        if said[clauses[first].range.start..clauses[last].range.end].chars().count() > self.max_length {
            return false;
        }
        let joint = if at == first { at + 1 } else { at };
        let (earlier, later) = (&clauses[joint - 1], &clauses[joint]);
        let joins = self.answers[joint][answer::JOINS];
        let support = self.answers[at][statement.role] / statement.confidence;
        // In "you used npm again. pnpm.", the complaint says what the correction is about.
        let corrects = later.words.len() <= 3 && earlier.has(&[WordClass::Again]);
        let is_needed = at == first && (corrects || leans_back(said, later) && !earlier.asks)
            || at == last
                && statement.clauses.len() == 1
                && earlier.sentence == later.sentence
                && earlier.is_subordinate();
        let gap = &said[earlier.range.end..later.range.start];
        if earlier.sentence != later.sentence {
            return !gap.contains('\n') && gap.len() <= 6 && (is_needed || support >= 0.5 && joins >= 0.6);
        }
        let is_request = clauses[at].has(&[WordClass::Please, WordClass::Ask]);
        // The rest of a sentence mostly says what the statement is about, unless it asks for something else.
        let gives_context = statement.role == answer::KEEP
            && statement.confidence >= Claim::DOUBTFUL
            && !(is_request || clauses[at].is_an_order() || clauses[at].asks && at == last);
        // "Forget that" is matched to a memory by the words around it.
        let names_the_subject = statement.role == answer::RETRACT && self.answers[at][answer::KEEP] < Claim::SURE;
        let is_label = gap.contains([':', '：']) && earlier.words.len() <= 5 && earlier.has(&[WordClass::Pending]);
        let completes = at == last && later.has(&[WordClass::Instead]);
        // Without "in this repo" or "when you are unsure", what follows would claim too much.
        let opening = earlier.words.iter().map(|word| word.class).find(|&class| class != WordClass::Lead);
        let limits = at == first
            && (earlier.is_subordinate()
                || matches!(opening, Some(WordClass::In | WordClass::Here | WordClass::Everywhere)));
        is_needed
            || gives_context
            || limits
            || is_label
            || support >= 0.15 && joins >= 0.25
            || !is_request && (joins >= 0.55 || names_the_subject || completes)
    }

    /// "It should be blue", "for both of them" and "two things:" say nothing without their conversation.
    fn stands_alone(&self, statement: &ClauseGroup) -> bool {
        use WordClass::*;
        let ParsedTurn { said, clauses, proposal, .. } = self.reading;
        let own: &[Clause] = &clauses[statement.clauses.clone()];
        let words = || own.iter().flat_map(|clause| &clause.words);
        let (first, last) = (&own[0], &own[own.len() - 1]);
        let only_introduces = said[last.range.end..].starts_with([':', '：'])
            && (words().count() <= 5 || matches!(last.words[last.words.len() - 1].class, Be | Should | Shown | It));
        let names_something = words().any(|word| word.class.is_specific());
        let lacks_its_subject = leans_back(said, first) && !names_something && proposal.is_none();
        let is_a_phrase = own.len() == 1
            && first.opens_with(&[Of])
            && !first.has(&[Be, Use, Must, Should, Task, Manner, Ban, I, We, Stative, Always]);
        let says_something = words().any(|word| word.class.is_content()) && (words().count() > 1 || proposal.is_some());
        let goes_on = clauses.get(statement.clauses.end).is_some_and(|next| next.sentence == last.sentence);
        let is_a_condition = own.len() == 1 && first.is_subordinate() && goes_on;
        says_something && !is_a_condition && !only_introduces && !lacks_its_subject && !is_a_phrase
    }
}
