//! Every claim in memory, arranged to find the few that a given one may bear on.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::graph::Graph;
use super::{ParsedClaim, can_meet, relate};
use crate::base::id::Id;
use crate::domain::memory::{Act, Kind, Link};
use crate::domain::project::Project;
use crate::domain::vector::Vector;
use crate::language::subject::Cue;

/// How many claims are proposed by shared words, and how many by meaning from each graph.
const BY_WORDS: usize = 64;
const BY_MEANING: usize = 12;

/// Of one sentence, only this many copies on each side in time are proposed.
const MAX_COPIES: usize = 3;

/// Pairs that repeat, negate or change each other were all measured above this.
const MIN_COSINE: f32 = 0.45;

/// Of the claims that have a very common word, only this many of the last to arrive are looked at.
const MAX_LIST: usize = 2000;

#[derive(Default)]
pub struct Index {
    claims: Vec<ParsedClaim>,
    /// For each claim, see [`wording`].
    wordings: Vec<Id>,
    places: HashMap<Id, usize>,
    /// Under each project, or `None` for what holds everywhere.
    by_project: HashMap<Option<Project>, ProjectIndex>,
}

#[derive(Default)]
struct ProjectIndex {
    by_feature: HashMap<u64, Vec<u32>>,
    graph: Graph,
    /// A graph can't reach exact duplicates, so each wording goes in once.
    in_graph: HashSet<Id>,
}

impl Index {
    pub fn add(&mut self, mut said: ParsedClaim) {
        let (id, place, vector) = (said.id, self.claims.len(), said.vector.take());
        let project_index = self.by_project.entry(said.project.clone()).or_default();
        features(&said)
            .into_iter()
            .for_each(|feature| project_index.by_feature.entry(feature).or_default().push(place as u32));
        self.places.insert(id, place);
        self.wordings.push(wording(&said));
        self.claims.push(said);
        vector.into_iter().for_each(|vector| self.set_vector(id, vector));
    }

    pub fn set_vector(&mut self, claim: Id, vector: Vector) {
        let Some(&place) = self.places.get(&claim) else { return };
        let said = &mut self.claims[place];
        let project_index = self.by_project.entry(said.project.clone()).or_default();
        if !said.is_weak() && project_index.in_graph.insert(self.wordings[place]) {
            project_index.graph.add(place, vector.clone());
        }
        said.vector = Some(vector);
    }

    /// A claim's links with earlier and later ones. `partners`, which it is linked with now, are judged again.
    pub fn links(&mut self, claim: Id, partners: &[Id]) -> Vec<Link> {
        let Some(&place) = self.places.get(&claim) else { return Vec::new() };
        let mut candidates = self.by_words(place);
        candidates.extend(self.by_meaning(place));
        candidates.extend(partners.iter().filter_map(|partner| self.places.get(partner)));
        candidates.sort_unstable();
        candidates.dedup();
        let others = candidates.into_iter().filter(|&other| other != place);
        others.filter_map(|other| relate(&self.claims[place], &self.claims[other])).collect()
    }

    /// Those that share the most and the rarest features, and among equals the nearest in time.
    fn by_words(&self, place: usize) -> Vec<usize> {
        let said = &self.claims[place];
        let mut scores: HashMap<u32, u32, foldhash::fast::RandomState> = HashMap::default();
        // A global claim can be withdrawn or finished in any project.
        let by_project: Vec<&ProjectIndex> = match said.project {
            Some(_) => reach(said).iter().filter_map(|home| self.by_project.get(home)).collect(),
            None => self.by_project.values().collect(),
        };
        let features = features(said);
        for project_index in by_project {
            for list in features.iter().filter_map(|feature| project_index.by_feature.get(feature)) {
                let rarity = 20 - list.len().ilog2().min(19);
                list.iter().rev().take(MAX_LIST).for_each(|&other| *scores.entry(other).or_default() += rarity);
            }
        }
        // Thousands may share a common word, so equals are put in order only when their turn comes.
        let mut ranked: Vec<(u32, u32)> = scores.into_iter().collect();
        ranked.sort_unstable_by_key(|&(_, score)| Reverse(score));
        let ranked = ranked.chunk_by(|a, b| a.1 == b.1).flat_map(|equals| {
            let mut equals: Vec<_> =
                equals.iter().map(|&(other, _)| (&self.claims[other as usize], other as usize)).collect();
            equals.retain(|(other, _)| other.id != said.id && can_meet(said, other));
            equals.sort_by_cached_key(|(other, _)| (other.time.duration_since(said.time).abs(), other.id));
            equals
        });

        // A sentence said a thousand times must not crowd out the rest.
        let mut copies: HashMap<(Id, bool), usize> = HashMap::new();
        let varied = ranked.filter(|&(other, its_place)| {
            let seen = copies.entry((self.wordings[its_place], other.time < said.time)).or_default();
            *seen += 1;
            *seen <= MAX_COPIES
        });
        let sweeps = said.act == Act::Retract && said.has(Cue::Everything);
        varied.take(if sweeps { usize::MAX } else { BY_WORDS }).map(|(_, other)| other).collect()
    }

    fn by_meaning(&mut self, place: usize) -> Vec<usize> {
        let said = &self.claims[place];
        let mut found = Vec::new();
        for home in reach(said) {
            if let Some((vector, project_index)) = said.meaning().zip(self.by_project.get_mut(&home)) {
                found.extend(project_index.graph.nearest(vector, BY_MEANING, MIN_COSINE));
            }
        }
        found
    }
}

/// The by_project that hold most of what it may bear on.
fn reach(said: &ParsedClaim) -> Vec<Option<Project>> {
    said.said_in.iter().cloned().map(Some).chain([None]).collect()
}

/// Its words and subjects, and what links claims that share neither: a conversation, or being progress.
fn features(said: &ParsedClaim) -> Vec<u64> {
    let statement = &said.statement;
    let mut features: Vec<u64> = statement.terms.iter().map(|term| term.key).collect();
    let of_values = statement.terms.iter().flat_map(|term| term.value_of());
    features.extend(
        statement
            .subjects
            .iter()
            .chain(&statement.turns)
            .copied()
            .chain(of_values)
            .map(|subject| Id::of([subject.name]).0),
    );
    if said.act == Act::Retract {
        // "The framework" can mean Fastify.
        let near = statement.terms.iter().filter_map(|term| term.concept).flat_map(|concept| concept.near());
        features.extend(near.map(|subject| Id::of([subject.name]).0));
    }
    features.extend(said.source.map(|(session, _)| session.0));
    features.extend((said.kind == Kind::Progress).then_some(0));
    features.sort_unstable();
    features.dedup();
    features
}

/// The same for claims that would have the same links.
fn wording(said: &ParsedClaim) -> Id {
    let terms = said.statement.terms.iter().map(|term| term.key ^ term.stance as u64);
    let standing = [
        said.act as u64,
        said.kind as u64,
        said.is_weak().into(),
        said.project.is_some().into(),
        said.statement.cues().0,
    ];
    let place = Id::of(said.said_in.iter().map(Project::as_str).chain(said.role.as_deref()));
    Id::of(terms.chain(standing).chain([place.0]).map(u64::to_le_bytes))
}
