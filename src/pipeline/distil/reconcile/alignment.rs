//! Which terms two statements share, and which each has alone.

use super::statement::{Sort, Stance, Statement, Term};
use crate::language::text::{is_han, runs};

/// How alike two terms are, short of being the same.
const MISSPELT: f32 = 0.9;
const PART_OF: f32 = 0.7;
/// From this likeness on, two terms count as one. Chinese words reach it with half of their characters in common.
const SHARED: f32 = 0.5;

/// The least lengths for a misspelling and for an abbreviation. Shorter words match by chance.
const MIN_MISSPELT: usize = 5;
const MIN_ABBREVIATION: usize = 3;

pub struct Alignment<'a> {
    pub earlier: Side<'a>,
    pub later: Side<'a>,
}

pub struct Side<'a> {
    pub statement: &'a Statement,
    /// For each term, the one on the other side that is most like it, and how much.
    closest: Vec<(Option<&'a Term>, f32)>,
    /// The clause that shares the most with the other side.
    pub main_clause: usize,
}

impl<'a> Alignment<'a> {
    pub fn of(earlier: &'a Statement, later: &'a Statement) -> Self {
        let side = |statement: &'a Statement| Side {
            statement,
            closest: vec![(None, 0.0); statement.terms.len()],
            main_clause: 0,
        };
        let mut alignment = Self { earlier: side(earlier), later: side(later) };
        for (old, old_best) in earlier.terms.iter().zip(&mut alignment.earlier.closest) {
            for (new, new_best) in later.terms.iter().zip(&mut alignment.later.closest) {
                let likeness = likeness(old, new);
                for (best, other) in [(&mut *old_best, new), (new_best, old)] {
                    if likeness > best.1 {
                        *best = (Some(other), likeness);
                    }
                }
            }
        }
        for side in [&mut alignment.earlier, &mut alignment.later] {
            side.main_clause = side.most_shared_clause();
        }
        alignment
    }

    /// Each pair of a term that only the earlier statement has and one that only the later has, if their stances agree.
    pub fn differences(&self) -> impl Iterator<Item = (&'a Term, &'a Term)> {
        let pairs = self.earlier.alone().flat_map(|old| self.later.alone().map(move |new| (old, new)));
        pairs.filter(|(old, new)| old.stance == new.stance && old.stance != Stance::Former)
    }
}

impl<'a> Side<'a> {
    /// Each term, with how nearly the other side has it.
    pub fn terms(&self) -> impl DoubleEndedIterator<Item = (&'a Term, f32)> + Clone {
        self.statement.terms.iter().zip(self.closest.iter().map(|&(_, likeness)| likeness))
    }

    /// Each shared term, with its counterpart.
    pub fn shared(&self) -> impl Iterator<Item = (&'a Term, &'a Term)> + Clone {
        let all = self.statement.terms.iter().zip(&self.closest);
        all.filter_map(|(term, &(other, likeness))| Some((term, other.filter(|_| is_shared(likeness))?)))
    }

    pub fn alone(&self) -> impl Iterator<Item = &'a Term> + Clone {
        self.terms().filter(|&(_, likeness)| !is_shared(likeness)).map(|(term, _)| term)
    }

    /// The share of these terms that the other side has, with rare ones counting more.
    pub fn coverage(&self, counts: impl Fn(&Term) -> bool) -> f32 {
        let terms = self.terms().filter(|(term, _)| counts(term));
        let all: f32 = terms.clone().map(|(term, _)| term.rarity).sum();
        terms.map(|(term, likeness)| term.rarity * likeness).sum::<f32>() / all.max(f32::MIN_POSITIVE)
    }

    fn most_shared_clause(&self) -> usize {
        let shared = |clause: usize| -> f32 {
            self.terms().filter(|(term, _)| term.clause == clause).map(|(term, likeness)| term.rarity * likeness).sum()
        };
        (0..self.statement.clauses.len()).rev().max_by(|&a, &b| shared(a).total_cmp(&shared(b))).unwrap_or(0)
    }
}

pub fn is_shared(likeness: f32) -> bool {
    likeness >= SHARED
}

fn likeness(one: &Term, other: &Term) -> f32 {
    if one.sort == Sort::Quantity || other.sort == Sort::Quantity {
        let both = one.quantity.as_ref().zip(other.quantity.as_ref());
        return both.is_some_and(|(one, other)| one.agrees_with(other)).into();
    }
    if one.key == other.key {
        return 1.0;
    }
    // 测试环境 and 生产环境 look alike, and are known to differ.
    let is_distinct = |term: &Term| term.concept.is_some() && term.sort <= Sort::Qualifier;
    if is_distinct(one) && is_distinct(other) || one.sort == Sort::Code && other.sort == Sort::Code {
        return 0.0;
    }
    let (short, long) = if one.spelling.len() <= other.spelling.len() { (one, other) } else { (other, one) };
    if short.spelling.starts_with(is_han) {
        if one.sort == Sort::Date || other.sort == Sort::Date {
            return 0.0;
        }
        let common = short.spelling.chars().filter(|&character| long.spelling.contains(character)).count();
        let all = short.spelling.chars().count() + long.spelling.chars().count();
        return (2.0 * common as f32 / all as f32).min(MISSPELT);
    }
    let (has_parts, is_known) =
        (long.sort == Sort::Code || long.spelling.contains(' '), one.concept.and(other.concept).is_some());
    let (short, long) = (&*short.spelling, &*long.spelling);
    match short.len() {
        ..MIN_ABBREVIATION => 0.0,
        _ if has_parts && runs(long).any(|part| &long[part] == short) => PART_OF,
        _ if is_known || short.as_bytes()[0] != long.as_bytes()[0] => 0.0,
        MIN_MISSPELT.. if long.len() - short.len() <= 1 && strsim::osa_distance(short, long) <= 1 => MISSPELT,
        _ if long.starts_with(short) => PART_OF,
        _ => 0.0,
    }
}
