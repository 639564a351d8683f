//! The claims that have been read so far, arranged to find the few that a given one may bear on.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::statement::Statement;
use super::{ParsedClaim, can_meet, relate};
use crate::base::id::Id;
use crate::domain::memory::{Act, Link};
use crate::domain::project::Project;
use crate::domain::vector::{Vector, VectorIndex};
use crate::language::subject::{Concept, Cue};

/// How many claims are proposed by shared words, and how many by meaning in each project.
const BY_WORDS: usize = 32;
const BY_MEANING: usize = 8;

/// Of one sentence, only this many copies on each side in time are proposed.
const MAX_COPIES: usize = 3;

/// The least cosine of a proposed pair. All measured pairs that repeat, negate or change each other were above it.
const MIN_COSINE: f32 = 0.45;

/// Of the claims that have a very common word, only this many of the last to be read are looked at.
const MAX_LIST: usize = 1000;

#[derive(Default)]
pub struct Index {
    claims: Vec<ParsedClaim>,
    /// For each claim, see [`wording`].
    wordings: Vec<Id>,
    positions: HashMap<Id, usize>,
    by_key: HashMap<Id, Vec<u32>>,
}

impl Index {
    pub fn has(&self, claim: Id) -> bool {
        self.positions.contains_key(&claim)
    }

    pub fn add(&mut self, claim: ParsedClaim) {
        let (id, position) = (claim.id, self.claims.len());
        claim.filed_keys().into_iter().for_each(|key| self.by_key.entry(key).or_default().push(position as u32));
        self.positions.insert(id, position);
        self.wordings.push(wording(&claim));
        self.claims.push(claim);
    }

    pub fn set_vector(&mut self, id: Id, vector: Vector) {
        if let Some(&position) = self.positions.get(&id) {
            self.claims[position].vector = Some(vector);
        }
    }

    /// A claim's links with earlier and later claims. The candidates are those that share its words, and the
    /// `proposed`.
    pub fn links(&self, claim: Id, proposed: &[Id]) -> Vec<Link> {
        let Some(&position) = self.positions.get(&claim) else { return Vec::new() };
        let mut candidates = self.by_words(&self.claims[position]);
        candidates.extend(proposed.iter().filter_map(|other| self.positions.get(other)));
        candidates.sort_unstable();
        candidates.dedup();
        let others = candidates.into_iter().filter(|&other| other != position);
        others.filter_map(|other| relate(&self.claims[position], &self.claims[other])).collect()
    }

    /// The claims that share the most and the rarest keys, and among equals the nearest in time.
    fn by_words(&self, claim: &ParsedClaim) -> Vec<usize> {
        let mut scores: HashMap<u32, u32, foldhash::fast::RandomState> = HashMap::default();
        for list in claim.sought_keys().iter().filter_map(|key| self.by_key.get(key)) {
            let rarity = u32::BITS - list.len().ilog2();
            list.iter().rev().take(MAX_LIST).for_each(|&other| *scores.entry(other).or_default() += rarity);
        }
        // Thousands may share a common word, so each group of equal score is sorted only if it is reached.
        let mut ranked: Vec<(u32, u32)> = scores.into_iter().collect();
        ranked.sort_unstable_by_key(|&(_, score)| Reverse(score));
        let ranked = ranked.chunk_by(|a, b| a.1 == b.1).flat_map(|equals| {
            let mut equals: Vec<_> =
                equals.iter().map(|&(other, _)| (&self.claims[other as usize], other as usize)).collect();
            equals.retain(|(other, _)| other.id != claim.id && can_meet(claim, other));
            equals.sort_by_cached_key(|(other, _)| (other.time.duration_since(claim.time).abs(), other.id));
            equals
        });

        // Limit the copies of one sentence, and the weak claims, so that neither crowds out the rest.
        let mut copies: HashMap<(Id, bool), usize> = HashMap::new();
        let varied = ranked.filter(|&(other, position)| {
            let seen = copies.entry((self.wordings[position], other.time < claim.time)).or_default();
            *seen += 1;
            *seen <= MAX_COPIES
        });
        let (mut weak, mut others) = (Vec::new(), Vec::new());
        let wanted = if claim.act == Act::Retract && claim.has(Cue::Everything) { usize::MAX } else { BY_WORDS };
        for (other, position) in varied {
            match other.is_weak() {
                _ if others.len() == wanted => break,
                true => weak.extend((weak.len() < wanted).then_some(position)),
                false => others.push(position),
            }
        }
        [weak, others].concat()
    }
}

/// A key is a hash of a word and a project, or of a word alone for global claims. The store keeps the same keys.
impl ParsedClaim {
    /// The keys under which other claims find this one.
    pub fn filed_keys(&self) -> Vec<Id> {
        let reaches_far = self.project.is_none() || self.is_personal() || self.act != Act::State;
        self.keys(self.project.iter().map(Some).chain(reaches_far.then_some(None)))
    }

    /// The keys under which it looks for related claims.
    pub fn sought_keys(&self) -> Vec<Id> {
        self.keys(self.homes())
    }

    /// The claims that are nearest to it in meaning, of those that it may bear on.
    pub fn nearest_in(&self, index: &VectorIndex) -> Vec<Id> {
        let (Some(vector), mut found) = (self.meaning(), Vec::new()) else { return Vec::new() };
        for home in self.homes() {
            let near = index.nearest(vector, BY_MEANING, |project| project == home, |claim| claim != self.id);
            let near = near.into_iter().take_while(|near| near.cosine >= MIN_COSINE);
            found.extend(near.flat_map(|near| near.claims.iter().rev().take(MAX_COPIES)));
        }
        found
    }

    fn homes(&self) -> impl Iterator<Item = Option<&Project>> {
        self.project.iter().chain(&self.said_in).take(1).map(Some).chain([None])
    }

    /// The keys of its words and subjects, and of its conversation, in which "scratch that" may point to it.
    fn keys<'a>(&self, homes: impl Iterator<Item = Option<&'a Project>>) -> Vec<Id> {
        let Statement { terms, subjects, .. } = &self.statement;
        let concepts = || terms.iter().filter_map(|term| term.concept);
        // "The framework" can mean Fastify.
        let suggested = concepts().flat_map(Concept::near).filter(|_| self.act == Act::Retract);
        let subjects = subjects.iter().copied().chain(concepts().flat_map(Concept::value_of)).chain(suggested);
        let mut words: Vec<u64> = terms.iter().map(|term| term.key).collect();
        words.extend(subjects.map(|subject| Id::of([subject.name]).0));
        words.extend(self.source.map(|(session, _)| session.0));
        words.sort_unstable();
        words.dedup();
        let homes = homes.map(|home| Id::of([home.map_or("", Project::as_str)]).0);
        homes.flat_map(|home| words.iter().map(move |word| Id(word ^ home))).collect()
    }
}

/// A hash that is the same for claims that would have the same links.
fn wording(claim: &ParsedClaim) -> Id {
    let terms = claim.statement.terms.iter().map(|term| term.key ^ term.stance as u64);
    let standing = [
        claim.act as u64,
        claim.kind as u64,
        claim.is_weak().into(),
        claim.project.is_some().into(),
        claim.statement.cues.0,
    ];
    let place = Id::of(claim.said_in.iter().map(Project::as_str).chain(claim.role.as_deref()));
    Id::of(terms.chain(standing).chain([place.0]).map(u64::to_le_bytes))
}
