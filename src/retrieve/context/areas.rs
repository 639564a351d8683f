//! The broad areas that a text touches, by the word lists in `areas.txt`.
//!
//! The embedding model puts "add a discount" no nearer to "amounts are in cents" than to anything else. These lists
//! relate the two.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::keys;
use crate::language::text;

/// The confidence in an area that one word gives, if the word belongs to no other area.
const ONE_WORD: f32 = 0.8;

/// For each term or `#subject`, the hashes of its areas.
static AREAS: LazyLock<HashMap<String, Vec<u32>>> = LazyLock::new(|| {
    let mut areas: HashMap<String, Vec<u32>> = HashMap::new();
    for (area, words) in lines() {
        let area = keys::hash(&format!("area {area}"));
        for word in words.split(' ') {
            let is_english = word.is_ascii() && !word.starts_with('#');
            let term = if is_english { text::terms(word).concat() } else { word.to_owned() };
            let of_term = areas.entry(term).or_default();
            of_term.extend((of_term.last() != Some(&area)).then_some(area));
        }
    }
    areas
});

fn lines() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("areas.txt").lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "))
}

/// The hash of each area of a text, with a confidence from 0 to 1.
pub fn of<'a>(text: &str, tags: impl Iterator<Item = &'a str>) -> Vec<(u32, f32)> {
    let mut terms = text::terms(text);
    terms.extend(tags.map(|tag| format!("#{tag}")));
    terms.sort_unstable();
    terms.dedup();
    let mut doubts: Vec<(u32, f32)> = Vec::new();
    for areas in terms.iter().filter_map(|term| AREAS.get(term)) {
        let doubt = 1.0 - ONE_WORD / (areas.len() as f32).sqrt();
        for &area in areas {
            match doubts.iter_mut().find(|(known, _)| *known == area) {
                Some((_, known)) => *known *= doubt,
                None => doubts.push((area, doubt)),
            }
        }
    }
    doubts.into_iter().map(|(area, doubt)| (area, 1.0 - doubt)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_word_can_be_found() {
        let words = lines().flat_map(|(_, words)| words.split(' ')).filter(|word| !word.starts_with('#'));
        let lost: Vec<_> = words
            .filter(|word| {
                of(word, [].into_iter()).is_empty() || word.chars().filter(|&it| text::is_han(it)).count() > 2
            })
            .collect();
        assert!(lost.is_empty(), "{lost:?}");
    }
}
