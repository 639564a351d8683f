//! Pairs that are put together from `frames.txt` and `habits.txt`. Each comes with the number of its row.

use std::fs;

use anyhow::Result;
use fastrand::Rng;
use memtail::internals::Relation;

use crate::labelled::{Pair, claim};

/// How many pairs a frame gives for each wording of its later statement.
const FILLINGS: usize = 7;

pub fn from_frames(random: &mut Rng) -> Result<Vec<(Pair, usize)>> {
    let mut pairs = Vec::new();
    for section in fs::read_to_string("judge/pairs/frames.txt")?.split("\n== ").skip(1) {
        let rows: Vec<Vec<&str>> =
            section.lines().filter_map(|line| Some(line.strip_prefix("= ")?.split("; ").collect())).collect();
        for line in section.lines() {
            let [label, earlier, later] = line.split(" | ").collect::<Vec<_>>()[..] else { continue };
            let earlier: Vec<&str> = earlier.split(" / ").collect();
            for later in later.split(" / ").flat_map(|later| [later; FILLINGS]) {
                let row = random.usize(..rows.len());
                let other = (row + random.usize(1..rows.len())) % rows.len();
                let mut filled = format!("{label} | {} | {later}", earlier[random.usize(..earlier.len())]);
                for (slot, (own, others)) in (1..).zip(rows[row].iter().zip(&rows[other])) {
                    filled = filled.replace(&format!("{{{slot}}}"), own).replace(&format!("{{{slot}'}}"), others);
                }
                pairs.push((Pair::read(&filled)?, row));
            }
        }
    }
    Ok(pairs)
}

/// Any two wordings of one habit repeat each other. Each is also set against a few of other habits.
pub fn from_habits(random: &mut Rng) -> Result<Vec<(Pair, usize)>> {
    const OTHERS: usize = 6;
    let file = fs::read_to_string("judge/pairs/habits.txt")?;
    let lines = file.lines().filter(|line| !line.starts_with("# ")).enumerate();
    let wordings: Vec<(usize, &str)> =
        lines.flat_map(|(row, line)| line.split(" | ").map(move |it| (row, it))).collect();
    let pair = |label, earlier, later| -> Result<Pair> {
        Ok(Pair { label, claims: [claim(&format!("[habit] {earlier}"), 1)?, claim(&format!("[habit] {later}"), 2)?] })
    };
    let mut pairs = Vec::new();
    for (index, &(row, wording)) in wordings.iter().enumerate() {
        for &(_, again) in wordings[index + 1..].iter().take_while(|(its_row, _)| *its_row == row) {
            let [earlier, later] = if random.bool() { [wording, again] } else { [again, wording] };
            pairs.push((pair(Some(Relation::Repeats), earlier, later)?, row));
        }
        // The two languages have the same habits on different lines.
        let others =
            wordings.iter().filter(|(its_row, other)| *its_row != row && other.is_ascii() == wording.is_ascii());
        for &(_, other) in random.choose_multiple(others, OTHERS) {
            pairs.push((pair(None, other, wording)?, row));
        }
    }
    Ok(pairs)
}
