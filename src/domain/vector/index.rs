//! The claims that have a vector, arranged to find those that are nearest in meaning to a text.

use std::collections::BTreeMap;

use super::Vector;
use super::graph::{Graph, NodeId};
use crate::base::id::{Id, IdMap};
use crate::domain::project::Project;

/// Each project has its own graph, as do global claims, so that a search skips other projects.
#[derive(Default)]
pub struct VectorIndex {
    /// Each project's index in `partitions`.
    numbers: BTreeMap<Option<Project>, u32>,
    partitions: Vec<Partition>,
    places: IdMap<(u32, NodeId)>,
}

/// The claims that have one and the same vector, in the order in which they were added.
#[derive(Clone, Copy, Debug)]
pub struct NearClaims<'a> {
    pub cosine: f32,
    pub claims: &'a [Id],
}

#[derive(Default)]
struct Partition {
    graph: Graph,
    /// The claims of each node. A graph can't delete, so it is rebuilt once most of its nodes have lost their claims.
    claims: Vec<Vec<Id>>,
    emptied: usize,
    /// Nodes by a hash of their vector. HNSW can't find exact duplicates, so they share a node.
    nodes: IdMap<NodeId>,
}

impl VectorIndex {
    pub fn insert(&mut self, claim: Id, project: Option<Project>, vector: Vector) {
        let number = *self.numbers.entry(project).or_insert_with(|| {
            self.partitions.push(Partition::default());
            self.partitions.len() as u32 - 1
        });
        let is_there = |&(its, node): &(u32, NodeId)| {
            its == number && self.partitions[its as usize].graph.vector(node).values() == vector.values()
        };
        if !self.places.get(&claim).is_some_and(is_there) {
            self.remove(claim);
            self.places.insert(claim, (number, self.partitions[number as usize].add(claim, vector)));
        }
    }

    pub fn remove(&mut self, claim: Id) {
        let Some((number, node)) = self.places.remove(&claim) else { return };
        let partition = &mut self.partitions[number as usize];
        partition.claims[node as usize].retain(|&other| other != claim);
        partition.emptied += usize::from(partition.claims[node as usize].is_empty());
        if 2 * partition.emptied > partition.claims.len() {
            let old = std::mem::take(partition);
            for (node, claims) in (0..).zip(old.claims) {
                for claim in claims {
                    self.places.insert(claim, (number, partition.add(claim, old.graph.vector(node).clone())));
                }
            }
        }
    }

    pub fn claims(&self) -> impl Iterator<Item = Id> {
        self.places.keys().copied()
    }

    pub fn vector(&self, claim: Id) -> Option<&Vector> {
        self.places.get(&claim).map(|&(number, node)| self.partitions[number as usize].graph.vector(node))
    }

    /// Links up to this many vectors into their graphs. Until then each search scans them. False if none was left.
    pub fn link(&mut self, count: usize) -> bool {
        let mut left = count;
        for partition in &mut self.partitions {
            while left > 0 && partition.graph.link_next() {
                left -= 1;
            }
        }
        left < count
    }

    /// The nearest vectors of claims that pass `is_wanted`, in the projects that pass `picks`. The nearest is first.
    pub fn nearest(
        &self,
        query: &Vector,
        count: usize,
        picks: impl Fn(Option<&Project>) -> bool,
        is_wanted: impl Fn(Id) -> bool,
    ) -> Vec<NearClaims<'_>> {
        let mut found = Vec::new();
        for (_, &number) in self.numbers.iter().filter(|(project, _)| picks(project.as_ref())) {
            let Partition { graph, claims, .. } = &self.partitions[number as usize];
            let near = graph.nearest(query, count, |node| claims[node as usize].iter().any(|&claim| is_wanted(claim)));
            found.extend(near.iter().map(|it| NearClaims { cosine: it.cosine, claims: &claims[it.node as usize] }));
        }
        found.sort_by(|a, b| b.cosine.total_cmp(&a.cosine));
        found.truncate(count);
        found
    }
}

impl Partition {
    fn add(&mut self, claim: Id, vector: Vector) -> NodeId {
        let node = *self.nodes.entry(Id::of([vector.to_bytes()])).or_insert_with(|| self.graph.add(vector));
        match self.claims.get_mut(node as usize) {
            Some(claims) => {
                self.emptied -= usize::from(claims.is_empty());
                claims.push(claim);
            }
            None => self.claims.push(vec![claim]),
        }
        node
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Near one of a few centres, as the vectors of sentences on one subject are.
    fn clustered(random: &mut fastrand::Rng) -> Vector {
        let mut centre = fastrand::Rng::with_seed(random.u64(..12));
        Vector::quantize(&[(); 16].map(|()| centre.f32() - 0.5 + 0.6 * (random.f32() - 0.5)))
    }

    #[test]
    fn it_finds_what_a_scan_finds_while_claims_come_and_go() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut index, mut all) = (VectorIndex::default(), IdMap::<(Option<Project>, Vector)>::default());
        let (common, mut found, mut sought) = (clustered(&mut random), 0, 0);
        for step in 0..5000 {
            let claim = Id(random.u64(..1500));
            if random.u8(..10) < if (2500..4000).contains(&step) { 8 } else { 1 } {
                index.remove(claim);
                all.remove(&claim);
            } else {
                let project = (random.u8(..10) > 0).then(|| Project::of_source("a"));
                let vector = if random.u8(..10) == 0 { common.clone() } else { clustered(&mut random) };
                index.insert(claim, project.clone(), vector.clone());
                assert_eq!(index.vector(claim), Some(&vector));
                all.insert(claim, (project, vector));
            }
            index.link(random.usize(..3));
            if step % 50 == 49 {
                let (query, one_in) = (clustered(&mut random), random.u64(1..4));
                let is_wanted = |claim: Id| claim.0.is_multiple_of(one_in);
                let wanted = all.iter().filter(|&(&claim, (project, _))| project.is_some() && is_wanted(claim));
                let mut exact: Vec<f32> = wanted.map(|(_, (_, vector))| query.cosine(vector)).collect();
                exact.sort_by(|a, b| b.total_cmp(a));
                exact.dedup();
                let near = index.nearest(&query, 10, |project| project.is_some(), is_wanted);
                for NearClaims { cosine, claims } in &near {
                    assert!(claims.iter().all(|it| all[it].0.is_some() && query.cosine(&all[it].1) == *cosine));
                }
                found += exact.iter().take(10).filter(|&&cosine| near.iter().any(|it| it.cosine == cosine)).count();
                sought += exact.len().min(10);
            }
        }
        assert!(found * 100 >= sought * 99, "{found} of {sought}");
    }
}
