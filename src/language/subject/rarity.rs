//! How much it says that two texts share a word. `data/common.txt` has the counts, in place of a list of stop words.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::word::Word;

/// A word in two to the power of this many turns would say nothing at all.
const DOUBLINGS: f32 = 12.0;

static COMMON: LazyLock<HashMap<&str, f32>> = LazyLock::new(|| {
    let lines = include_str!("data/common.txt").lines().filter_map(|line| line.split_once(": "));
    let counted = lines.filter_map(|(turns, keys)| Some((turns.parse::<u32>().ok()?, keys)));
    counted
        .flat_map(|(turns, keys)| keys.split(", ").map(move |key| (key, 1.0 - turns.ilog2() as f32 / DOUBLINGS)))
        .collect()
});

/// From near 0 for a word that most texts hold, to 1 for a rare one, a number or a path.
pub fn rarity(word: &Word) -> f32 {
    COMMON.get(&*word.key()).copied().unwrap_or(1.0)
}
