//! Stands in for the index, which proposes the pairs that share words.

use std::collections::HashSet;

use memtail::internals::terms;

pub fn term_set(text: &str) -> HashSet<String> {
    terms(text).into_iter().filter(|term| term.chars().count() > 1).collect()
}

pub fn most_alike<'a, T>(text: &str, others: impl Iterator<Item = (T, &'a HashSet<String>)>, count: usize) -> Vec<T> {
    let own = term_set(text);
    let likeness = |terms: &HashSet<String>| own.intersection(terms).count() as f32 / (terms.len() + 2) as f32;
    let mut alike: Vec<_> = others.map(|(other, terms)| (likeness(terms), other)).filter(|it| it.0 > 0.0).collect();
    alike.sort_by(|a, b| b.0.total_cmp(&a.0));
    alike.into_iter().take(count).map(|(_, other)| other).collect()
}
