//! Finds the vectors nearest to another, through an HNSW graph that is built a little at a time.

use hnsw_rs::prelude::{Distance, Hnsw};

use crate::domain::vector::{Vector, dot};

const LINKS_PER_POINT: usize = 8;
const LAYERS: usize = 6;
const SEARCH_WIDTH: usize = 48;

/// How many waiting vectors each search moves into the graph. A command that makes one search so pays for no
/// whole graph, while a catch-up soon has one.
const GROWTH_PER_SEARCH: usize = 2;

pub struct Graph {
    graph: Hnsw<'static, i8, Cosine>,
    /// Not in the graph yet, and so scanned one by one.
    waiting: Vec<(usize, Vector)>,
}

impl Default for Graph {
    fn default() -> Self {
        Self { graph: Hnsw::new(LINKS_PER_POINT, 0, LAYERS, SEARCH_WIDTH, Cosine), waiting: Vec::new() }
    }
}

impl Graph {
    pub fn add(&mut self, number: usize, vector: Vector) {
        self.waiting.push((number, vector));
    }

    /// The numbers of up to `count` vectors with at least this cosine, nearest first.
    pub fn nearest(&mut self, vector: &Vector, count: usize, least_cosine: f32) -> Vec<usize> {
        for (number, vector) in self.waiting.drain(self.waiting.len().saturating_sub(GROWTH_PER_SEARCH)..) {
            self.graph.insert((vector.values(), number));
        }
        let in_graph = self.graph.search(vector.values(), count, SEARCH_WIDTH);
        let mut found: Vec<(usize, f32)> = in_graph.iter().map(|near| (near.d_id, 1.0 - near.distance)).collect();
        found.extend(self.waiting.iter().map(|(number, other)| (*number, vector.cosine(other))));
        found.retain(|&(_, cosine)| cosine >= least_cosine);
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        found.into_iter().take(count).map(|(number, _)| number).collect()
    }
}

struct Cosine;

impl Distance<i8> for Cosine {
    fn eval(&self, left: &[i8], right: &[i8]) -> f32 {
        let lengths = (dot(left, left).max(1) as f32 * dot(right, right).max(1) as f32).sqrt();
        // Rounding can give less than zero, on which the graph panics.
        (1.0 - dot(left, right) as f32 / lengths).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vector_is_found_whether_or_not_it_is_in_the_graph_yet() {
        let mut random = fastrand::Rng::with_seed(7);
        let vectors: Vec<Vector> =
            (0..8).map(|_| Vector::quantize(&(0..32).map(|_| random.f32() - 0.5).collect::<Vec<_>>())).collect();
        let mut graph = Graph::default();
        vectors.iter().enumerate().for_each(|(number, vector)| graph.add(number, vector.clone()));
        assert_eq!(graph.nearest(&vectors[0], 3, 0.9), [0]);
        let found = (0..8).filter(|&number| graph.nearest(&vectors[number], 3, 0.9) == [number]).count();
        // The graph draws its layers at random, and now and then leaves a point out of reach.
        assert!(graph.waiting.is_empty() && found >= 4);
    }
}
