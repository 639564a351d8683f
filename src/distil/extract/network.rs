//! The learned part of the judge: a few small networks, whose answers are averaged.
//!
//! Each sums a vector for every feature of a clause, sets the clause beside its neighbours and the assistant's
//! proposal, and passes that through one hidden layer.

use std::ops::Range;

use super::features::Feature;
use super::words::Hashed;
use crate::memory::Kind;

pub const MEMBERS: usize = 3;
/// Numbers in a feature's vector, for each member.
pub const WIDTH: usize = 8;
pub const HIDDEN: usize = 32;
/// See [`views`].
pub const VIEWS: usize = 7;
pub const INPUTS: usize = VIEWS * WIDTH;

/// Where each answer is in an [`Answers`].
pub mod answer {
    use super::{Kind, Range};

    /// The clause is, or is part of, something worth remembering.
    pub const KEEP: usize = 0;
    pub const ACCEPT: usize = 1;
    pub const RETRACT: usize = 2;
    pub const FINISH: usize = 3;
    /// It belongs to the same statement as the clause before it.
    pub const JOINS: usize = 4;
    pub const EVERYWHERE: usize = 5;
    /// Long term, importance and usability, in tenths.
    pub const SCORES: Range<usize> = 6..9;
    /// In the order of [`Kind::ALL`].
    pub const KINDS: Range<usize> = 9..9 + Kind::ALL.len();
    pub const COUNT: usize = KINDS.end;
}

/// Each from 0 to 1.
pub type Answers = [f32; answer::COUNT];
pub type Vector = [f32; WIDTH];

/// A turn as the network sees it.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// The features of each clause, and then those of the assistant's proposal, which may be none.
    pub features: Vec<Vec<Feature>>,
    /// For each clause, the clauses of its sentence.
    pub sentences: Vec<Range<usize>>,
}

/// The groups of clauses that a clause is judged by: itself, the one before it, the two ends of its sentence, the
/// sentences on either side, and the proposal.
pub fn views(sentences: &[Range<usize>], at: usize) -> [Range<usize>; VIEWS] {
    const REACH: usize = 6;
    let (start, end, count) = (sentences[at].start, sentences[at].end, sentences.len());
    [
        at..at + 1,
        at.saturating_sub(1)..at,
        start.max(at.saturating_sub(REACH))..at,
        at + 1..end.min(at + 1 + REACH),
        start.saturating_sub(REACH)..start,
        end..count.min(end + REACH),
        count..count + 1,
    ]
}

/// For each view, the strongest of each number among its clauses, and zero at least.
pub fn pool(vectors: &[Vector], views: &[Range<usize>; VIEWS]) -> [f32; INPUTS] {
    let mut pooled = [0.0_f32; INPUTS];
    for (strongest, view) in pooled.chunks_exact_mut(WIDTH).zip(views) {
        for vector in &vectors[view.clone()] {
            strongest.iter_mut().zip(vector).for_each(|(strongest, &value)| *strongest = strongest.max(value));
        }
    }
    pooled
}

/// What the sum of so many vectors is multiplied by, so that a long clause is not louder than a short one.
pub fn damping(features: usize) -> f32 {
    1.0 / (features as f32 + 30.0).sqrt()
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// A row of weights for each input, and then one of biases.
#[derive(Clone, Debug)]
pub struct Layer<const OUTPUTS: usize>(pub Vec<[f32; OUTPUTS]>);

impl<const OUTPUTS: usize> Layer<OUTPUTS> {
    /// Inputs below zero count as zero, which is the network's only bend.
    pub fn apply(&self, inputs: &[f32]) -> [f32; OUTPUTS] {
        let mut outputs = self.0[inputs.len()];
        for (row, &input) in self.0.iter().zip(inputs).filter(|&(_, &input)| input > 0.0) {
            outputs.iter_mut().zip(row).for_each(|(output, weight)| *output += input * weight);
        }
        outputs
    }
}

#[derive(Clone, Debug)]
pub struct Member {
    /// What one step of its features' whole numbers stands for.
    pub step: f32,
    pub hidden: Layer<HIDDEN>,
    pub output: Layer<{ answer::COUNT }>,
}

#[derive(Clone, Debug)]
pub struct Network {
    pub members: Vec<Member>,
    pub vectors: Hashed<Feature, [[i8; WIDTH]; MEMBERS]>,
}

impl Network {
    /// The answers for each clause.
    pub fn judge(&self, input: &Input) -> Vec<Answers> {
        let sums: Vec<_> = input.features.iter().map(|features| self.sum(features)).collect();
        let mut logits = vec![[0.0; answer::COUNT]; input.sentences.len()];
        for (number, member) in self.members.iter().enumerate() {
            let vectors: Vec<Vector> = sums.iter().map(|sum| sum[number].map(|value| value * member.step)).collect();
            for (at, logits) in logits.iter_mut().enumerate() {
                let hidden = member.hidden.apply(&pool(&vectors, &views(&input.sentences, at)));
                logits.iter_mut().zip(member.output.apply(&hidden)).for_each(|(sum, logit)| *sum += logit);
            }
        }
        logits.into_iter().map(|sums| sums.map(|sum| sigmoid(sum / MEMBERS as f32))).collect()
    }

    fn sum(&self, features: &[Feature]) -> [Vector; MEMBERS] {
        let mut sums = [[0_i32; WIDTH]; MEMBERS];
        for vectors in features.iter().filter_map(|feature| self.vectors.get(feature)) {
            let pairs = sums.as_flattened_mut().iter_mut().zip(vectors.as_flattened());
            pairs.for_each(|(sum, &value)| *sum += i32::from(value));
        }
        let damping = damping(features.len());
        sums.map(|sum| sum.map(|value| value as f32 * damping))
    }

    /// A checksum, each member's numbers, and then each feature with its vectors. All little-endian.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for Member { step, hidden, output } in &self.members {
            let numbers = [step].into_iter().chain(hidden.0.as_flattened()).chain(output.0.as_flattened());
            bytes.extend(numbers.flat_map(|number| number.to_le_bytes()));
        }
        let mut vectors: Vec<_> = self.vectors.iter().collect();
        vectors.sort_unstable();
        for (feature, vectors) in vectors {
            bytes.extend(feature.to_le_bytes());
            bytes.extend(vectors.as_flattened().iter().map(|value| value.cast_unsigned()));
        }
        [&xxhash_rust::xxh3::xxh3_64(&bytes).to_le_bytes()[..], &bytes].concat()
    }

    /// `None` if the bytes were written for a network of another shape.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut rest = bytes.get(8..)?;
        let member = |_| {
            let step = read_rows::<1>(&mut rest, 1)?[0][0];
            let hidden = Layer(read_rows(&mut rest, INPUTS + 1)?);
            Some(Member { step, hidden, output: Layer(read_rows(&mut rest, HIDDEN + 1)?) })
        };
        let members = (0..MEMBERS).map(member).collect::<Option<_>>()?;
        let (entries, []) = rest.as_chunks::<{ 4 + WIDTH * MEMBERS }>() else { return None };
        let entry = |&[a, b, c, d, ref values @ ..]: &[u8; 4 + WIDTH * MEMBERS]| {
            let vector = |member: usize| std::array::from_fn(|at| values[member * WIDTH + at].cast_signed());
            (Feature::from_le_bytes([a, b, c, d]), std::array::from_fn(vector))
        };
        Some(Self { members, vectors: entries.iter().map(entry).collect() })
    }
}

fn read_rows<const LENGTH: usize>(bytes: &mut &[u8], count: usize) -> Option<Vec<[f32; LENGTH]>> {
    let (numbers, _) = bytes.split_off(..count * LENGTH * 4)?.as_chunks();
    Some(numbers.chunks_exact(LENGTH).map(|row| std::array::from_fn(|at| f32::from_le_bytes(row[at]))).collect())
}
