//! How rare a word is, and so how much it means that two texts share it. The counts in `data/common.txt` serve in place
//! of a list of stop words.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::word::Word;

/// A word that occurs in 2^`DOUBLINGS` of the counted turns has a rarity of zero.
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
