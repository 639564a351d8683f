//! Data augmentation: variants of the corpus's turns that remove shortcuts which the network would otherwise learn.

use fastrand::Rng;
use memtail::internals::is_chinese;

use crate::corpus::{Label, Mark, Turn};

const FRAMES: &str = include_str!("../../judge/frames.txt");
/// The share of memories that are put into a frame.
const FRAMED: f32 = 0.6;
/// The chance that a name is put in at each place where one would fit.
const NAMED: f32 = 0.5;

pub fn variants(turns: &[&Turn]) -> Vec<Turn> {
    framed(turns).into_iter().chain(named(turns)).chain(turns.iter().filter_map(|turn| run_on(turn))).collect()
}

/// The turn as it is typed in a hurry: Chinese with nothing between its clauses, and questions without their mark.
fn run_on(turn: &Turn) -> Option<Turn> {
    let is_han = |character: char| is_chinese(&character.to_string());
    let is_dropped = |at: usize, mark: char| match mark {
        '?' | '？' => at + mark.len_utf8() == turn.said.len(),
        ' ' | '，' | '。' => {
            turn.said[..at].ends_with(is_han) && turn.said[at + mark.len_utf8()..].starts_with(is_han)
        }
        _ => false,
    };
    let up_to = |end: usize| -> String {
        turn.said[..end].char_indices().filter(|&(at, mark)| !is_dropped(at, mark)).map(|(_, kept)| kept).collect()
    };
    let moved = |mark: &Mark| Mark { range: up_to(mark.range.start).len()..up_to(mark.range.end).len(), ..*mark };
    let said = up_to(turn.said.len());
    (said != turn.said && turn.is_lifelike).then(|| Turn {
        said,
        reply: turn.reply.clone(),
        marks: turn.marks.iter().map(moved).collect(),
        ..*turn
    })
}

/// Memories name more tools, paths and numbers than other turns do, yet a name makes no memory. So these are turns
/// with nothing to keep, into which names from memories are put: "fix the header" becomes "fix the Kafka header".
fn named(turns: &[&Turn]) -> Vec<Turn> {
    let is_name = |word: &&str| {
        word.is_ascii() && word.len() > 2 && word.contains(|c: char| c.is_uppercase() || c.is_numeric() || c == '/')
    };
    let memories = turns.iter().flat_map(|turn| turn.marks.iter().map(|mark| &turn.said[mark.range.clone()]));
    let words: Vec<_> = memories.flat_map(|memory| memory.split([' ', ',']).skip(1)).collect();
    let is_long = |word: &&str| word.is_ascii() && word.len() > 7;
    // Spelled backwards, a word is as good as any that the judge has never seen.
    let unknown =
        words.iter().copied().filter(is_long).step_by(2).map(|word| word.to_lowercase().chars().rev().collect());
    let names: Vec<String> = words.iter().copied().filter(is_name).map(str::to_owned).chain(unknown).collect();
    let mut random = Rng::with_seed(0);
    let mut made = Vec::new();
    for turn in turns.iter().filter(|turn| turn.marks.is_empty() && turn.reply.is_empty()) {
        let mut said = turn.said.clone();
        let joints = ["the ", " a ", " in ", " on ", " for ", " with ", " to ", "这个", "那个", "一下", "把", "的"];
        let mut places: Vec<_> = joints
            .iter()
            .flat_map(|joint| turn.said.match_indices(joint))
            .map(|(at, joint)| at + joint.len())
            .collect();
        places.sort_unstable();
        for &place in places.iter().rev() {
            if let Some(name) = random.choice(&names).filter(|_| random.f32() < NAMED) {
                said.insert_str(place, &format!("{name} "));
            }
        }
        made.extend((said != turn.said).then(|| Turn {
            file: 0,
            is_lifelike: false,
            said,
            reply: String::new(),
            marks: Vec::new(),
        }));
    }
    made
}

/// Memories put into the frames of `judge/frames.txt`. The same words then occur both as a memory and as hearsay, a
/// question or a joke, so that the network has to learn what tells those apart.
fn framed(turns: &[&Turn]) -> Vec<Turn> {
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
    let mark = Mark { range: before.len()..before.len() + statement.len(), label, topic: None };
    let marks = slot.starts_with('[').then_some(mark).into_iter().collect();
    // A capital in the middle of a sentence would pass for a name.
    let mut statement = statement.to_owned();
    if let Some(first) = statement.get_mut(..1) {
        first.make_ascii_lowercase();
    }
    Some(Turn { file: 0, is_lifelike: false, said: format!("{before}{statement}{after}"), reply: String::new(), marks })
}
