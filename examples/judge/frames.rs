//! Makes more turns by putting the corpus's memories into the frames of `judge/frames.txt`.
//!
//! The same words then occur both as a memory and as hearsay, a question or a joke, so that the network has to learn
//! what tells those apart.

use fastrand::Rng;
use memtail::text::is_chinese;

use crate::corpus::{Label, Mark, Turn};

const FRAMES: &str = include_str!("../../judge/frames.txt");
/// The share of memories that are put into a frame.
const FRAMED: f32 = 0.6;

pub fn framed(turns: &[&Turn]) -> Vec<Turn> {
    let frames = FRAMES.lines().filter(|line| line.contains('{'));
    let (chinese, english): (Vec<_>, Vec<_>) = frames.partition(|frame| is_chinese(frame));
    let mut random = Rng::with_seed(0);
    let mut made = Vec::new();
    for (turn, mark) in turns.iter().flat_map(|turn| turn.marks.iter().map(move |mark| (turn, mark))) {
        let statement = &turn.said[mark.range.clone()];
        let frames = if is_chinese(statement) { &chinese } else { &english };
        if matches!(mark.label, Label::Memory { .. })
            && !statement.contains(['。', '\n'])
            && !statement.contains(". ")
            && random.f32() < FRAMED
        {
            made.extend((0..3).find_map(|_| fill(frames[random.usize(..frames.len())], statement, mark.label)));
        }
    }
    made
}

fn fill(frame: &str, statement: &str, label: Label) -> Option<Turn> {
    let slot = ["[[{}]]", "{}", "{~}"].into_iter().find(|slot| frame.contains(slot))?;
    let (before, after) = frame.split_once(slot)?;
    let statement = match slot {
        "{~}" => ["I ", "We ", "i ", "we ", "我们", "咱们", "我"]
            .iter()
            .find_map(|subject| statement.strip_prefix(subject))?,
        _ => statement,
    };
    let mark = Mark { range: before.len()..before.len() + statement.len(), label };
    let marks = slot.starts_with('[').then_some(mark).into_iter().collect();
    // A capital in the middle of a sentence would pass for a name.
    let mut statement = statement.to_owned();
    if let Some(first) = statement.get_mut(..1) {
        first.make_ascii_lowercase();
    }
    Some(Turn { file: 0, said: format!("{before}{statement}{after}"), reply: String::new(), marks })
}
