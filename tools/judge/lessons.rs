//! Turns the corpus into what the network is fitted to: features in, wanted answers out.

use std::collections::HashMap;
use std::ops::Range;

use memtail::Kind;
use memtail::internals::network::{Answers, Input, answer};
use memtail::internals::{Exchange, ParsedTurn, is_chinese, shared_bytes};

use crate::corpus::{Label, Mark, Turn};

/// The most features that get a vector, commonest first. It decides the size of the weights.
const MAX_FEATURES: usize = 30_000;
/// In a lesson, a feature that is too rare to get a vector.
pub const UNKNOWN: u32 = u32::MAX;

/// The corpus doesn't score habits. They are taught as lasting, fairly important and usable as they stand.
const HABIT_SCORES: [f32; 3] = [0.8, 0.7, 0.7];

/// A clause's weight in the loss for `KEEP`. The varied turns bring subjects and wordings that the histories lack, but
/// they leave much unmarked that real people do have to repeat.
const SAY_OF_LIFELIKE: f32 = 1.3;
const SAY_OF_VARIED_MARKED: f32 = 1.1;
const SAY_OF_VARIED_UNMARKED: f32 = 0.4;

pub struct Course {
    pub vocabulary: Vec<u32>,
    pub lessons: Vec<Lesson>,
}

#[derive(Clone)]
pub struct Lesson {
    /// The input, with indices into the vocabulary in place of features.
    pub input: Input,
    pub targets: Vec<Target>,
    is_chinese: bool,
    has_proposal: bool,
    /// Whether it plainly accepts nothing, whatever was proposed before it.
    stands_alone: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Target {
    pub wanted: Answers,
    /// How much each answer matters. Zero where the corpus doesn't say.
    pub weight: Answers,
}

impl Course {
    pub fn of(turns: &[&Turn]) -> Self {
        let mut lessons: Vec<_> = turns
            .iter()
            .flat_map(|turn| {
                turn.exchange()
                    .parts()
                    .into_iter()
                    .map(|(range, part)| Lesson::of(turn, range.end - part.said.len(), &part))
            })
            .filter(|lesson| !lesson.targets.is_empty())
            .collect();
        let mut counts = HashMap::<u32, u32>::new();
        for feature in features(&mut lessons) {
            *counts.entry(*feature).or_default() += 1;
        }
        let mut vocabulary: Vec<u32> = counts.keys().copied().collect();
        vocabulary.sort_by_cached_key(|feature| (std::cmp::Reverse(counts[feature]), *feature));
        vocabulary.truncate(MAX_FEATURES);

        let places: HashMap<u32, u32> = vocabulary.iter().copied().zip(0..).collect();
        for feature in features(&mut lessons) {
            *feature = places.get(feature).copied().unwrap_or(UNKNOWN);
        }
        Self { vocabulary, lessons }
    }
}

fn features(lessons: &mut [Lesson]) -> impl Iterator<Item = &mut u32> {
    let clauses = lessons.iter_mut().flat_map(|lesson| &mut lesson.input).flatten();
    clauses.flat_map(|clause| clause.bag.iter_mut().chain(clause.words.as_flattened_mut()))
}

impl Lesson {
    /// `part` is what the turn holds from byte `start` on, or some of that.
    fn of(turn: &Turn, start: usize, part: &Exchange) -> Self {
        let reading = ParsedTurn::of(part);
        Self {
            input: reading.input(),
            targets: targets(turn, start, &reading),
            is_chinese: is_chinese(&turn.said),
            has_proposal: reading.proposal.is_some(),
            stands_alone: turn.reply.is_empty() && reading.clauses.first().is_some_and(|first| first.words.len() > 2),
        }
    }

    /// Augments a lesson with text that must not change its answers: a proposal that the user ignores, or an unrelated
    /// turn.
    pub fn mixed_with(&self, other: &Self, may_lengthen: bool) -> Option<Self> {
        let ((proposal, own), (other_proposal, others)) = (self.input.split_last()?, other.input.split_last()?);
        if other.has_proposal && self.stands_alone {
            Some(Self {
                input: own.iter().chain([other_proposal]).cloned().collect(),
                targets: self.targets.clone(),
                ..*self
            })
        } else if !other.has_proposal && other.is_chinese == self.is_chinese && may_lengthen {
            let input = own.iter().chain(others).chain([proposal]).cloned().collect();
            Some(Self { input, targets: [&self.targets[..], &other.targets].concat(), ..*self })
        } else {
            None
        }
    }
}

fn targets(turn: &Turn, start: usize, reading: &ParsedTurn) -> Vec<Target> {
    let marks: Vec<_> = reading
        .clauses
        .iter()
        .map(|clause| mark_of(&(start + clause.range.start..start + clause.range.end), &turn.marks))
        .collect();
    let target = |(at, mark): (usize, &Option<usize>)| {
        let mut target = Target::default();
        let mut set =
            |answer: usize, wanted: f32, weight: f32| (target.wanted[answer], target.weight[answer]) = (wanted, weight);
        (0..answer::JOINS).for_each(|answer| set(answer, 0.0, 1.0));
        if let Some(before) = at.checked_sub(1).map(|before| marks[before]).filter(|before| before.or(*mark).is_some())
        {
            set(answer::JOINS, f32::from(before == *mark), 0.5);
        }
        match mark.map(|mark| turn.marks[mark].label) {
            None => {}
            Some(Label::Accept) => {
                set(answer::ACCEPT, 1.0, f32::from(reading.proposal.is_some()));
                set(answer::KEEP, 0.0, 0.3);
            }
            Some(Label::Habit) => {
                set(answer::HABIT, 1.0, 2.0);
                set(answer::KEEP, 0.0, 0.0);
                answer::SCORES.zip(HABIT_SCORES).for_each(|(answer, score)| set(answer, score, 0.3));
            }
            Some(Label::Retract) => set(answer::RETRACT, 1.0, 1.5),
            Some(Label::Done) => set(answer::FINISH, 1.0, 1.5),
            Some(label @ Label::Memory { kind, everywhere, scores }) => {
                set(answer::KEEP, label.certainty(), 1.3);
                // A way of working reads like a habit, whether or not it is marked as one.
                set(answer::HABIT, 0.0, f32::from(!matches!(kind, Kind::Preference | Kind::Rule)));
                set(answer::EVERYWHERE, everywhere.into(), 0.7);
                answer::SCORES.zip(scores).for_each(|(answer, score)| set(answer, f32::from(score) / 10.0, 0.3));
                answer::KINDS.zip(Kind::ALL).for_each(|(answer, &other)| set(answer, f32::from(other == kind), 0.6));
            }
        }
        let say = match (turn.is_lifelike, mark) {
            (true, _) => SAY_OF_LIFELIKE,
            (false, Some(_)) => SAY_OF_VARIED_MARKED,
            (false, None) => SAY_OF_VARIED_UNMARKED,
        };
        target.weight[answer::KEEP] *= say;
        target.weight[answer::HABIT] *= say.min(1.0);
        target
    };
    marks.iter().enumerate().map(target).collect()
}

/// The mark that covers most of the clause, or lies mostly inside it.
fn mark_of(clause: &Range<usize>, marks: &[Mark]) -> Option<usize> {
    marks.iter().position(|mark| 2 * shared_bytes(clause, &mark.range) > clause.len().min(mark.range.len()))
}
