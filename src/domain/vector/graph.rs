//! Finds the vectors nearest to another while looking at few of them.
//!
//! A point of an HNSW graph takes four times the memory of its vector. So only some vectors are points, and every
//! vector is listed under the points that are nearest to it. A search asks the graph for points, and reads their lists.
//!
//! Adding a vector costs nothing: it is scanned until [`Graph::link_next`] has come to it. So a command that searches
//! once never pays for a graph.

use hnsw_rs::prelude::{Distance, Hnsw};

use super::Vector;

/// One vector in `VECTORS_PER_POINT` is a point, and each vector is listed under its `LISTINGS` nearest points.
const VECTORS_PER_POINT: usize = 16;
const LISTINGS: usize = 4;

/// The least number of points whose lists a search reads.
const SEARCH_WIDTH: usize = 96;

/// HNSW parameters: links per point, layers, and the search widths when inserting a point and when listing a node.
const LINKS: usize = 12;
const LAYERS: usize = 16;
const LINK_WIDTH: usize = 64;
const LISTING_WIDTH: usize = 24;

/// The position of a vector in the order of adding.
pub type NodeId = u32;

#[derive(Default)]
pub struct Graph {
    vectors: Vec<Vector>,
    points: Option<Hnsw<'static, Vector, Cosine>>,
    /// For each point, the nodes that are listed under it.
    lists: Vec<Vec<NodeId>>,
    /// How many nodes are in the lists, and how many points there were when listing last began.
    listed: usize,
    points_at_first: usize,
}

/// A node, with its cosine to the query.
#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    pub cosine: f32,
    pub node: NodeId,
}

impl Graph {
    pub fn add(&mut self, vector: Vector) -> NodeId {
        self.vectors.push(vector);
        (self.vectors.len() - 1) as NodeId
    }

    pub fn vector(&self, node: NodeId) -> &Vector {
        &self.vectors[node as usize]
    }

    /// The `count` nearest nodes that pass `is_wanted`, nearest first.
    pub fn nearest(&self, query: &Vector, count: usize, is_wanted: impl Fn(NodeId) -> bool) -> Vec<Neighbour> {
        let measure = |node: NodeId| Neighbour { cosine: query.cosine(self.vector(node)), node };
        let mut is_near = vec![false; self.listed];
        for point in self.nearest_points(query, count.max(SEARCH_WIDTH).min(self.lists.len()), SEARCH_WIDTH) {
            self.lists[point].iter().for_each(|&node| is_near[node as usize] = true);
        }
        let near: Vec<NodeId> = (0..).zip(is_near).filter_map(|(node, is_near)| is_near.then_some(node)).collect();
        let mut nodes: Vec<NodeId> = near.iter().copied().filter(|&node| is_wanted(node)).collect();
        let mut scanned_from = self.listed as NodeId;
        // If the filter rejects most nodes, the lists may miss the nearest that pass, so scan them all.
        if nodes.len() < count.max(near.len() / 8) {
            (nodes, scanned_from) = (Vec::new(), 0);
        }
        nodes.extend((scanned_from..self.vectors.len() as NodeId).filter(|&node| is_wanted(node)));

        let mut found: Vec<Neighbour> = nodes.into_iter().map(measure).collect();
        let nearest_first = |a: &Neighbour, b: &Neighbour| b.cosine.total_cmp(&a.cosine).then(b.node.cmp(&a.node));
        if count < found.len() {
            found.select_nth_unstable_by(count, nearest_first);
            found.truncate(count);
        }
        found.sort_unstable_by(nearest_first);
        found
    }

    /// Inserts the next point, or else lists the next unlisted node. False if there is nothing to do.
    pub fn link_next(&mut self) -> bool {
        let point = self.lists.len();
        if let Some(vector) = self.vectors.get(point * VECTORS_PER_POINT) {
            let points = self.points.get_or_insert_with(|| Hnsw::new(LINKS, 0, LAYERS, LINK_WIDTH, Cosine));
            points.insert((std::slice::from_ref(vector), point));
            self.lists.push(Vec::new());
            return true;
        }
        // Once the points have doubled, list every node again, since it may be nearer to a new point.
        if self.lists.len() > 2 * self.points_at_first {
            self.lists.fill(Vec::new());
            (self.listed, self.points_at_first) = (0, self.lists.len());
        }
        let Some(vector) = self.vectors.get(self.listed) else { return false };
        for point in self.nearest_points(vector, LISTINGS, LISTING_WIDTH) {
            self.lists[point].push(self.listed as NodeId);
        }
        self.listed += 1;
        true
    }

    fn nearest_points(&self, query: &Vector, count: usize, width: usize) -> impl Iterator<Item = usize> + use<> {
        let found = self.points.as_ref().map(|points| points.search(std::slice::from_ref(query), count, width));
        found.into_iter().flatten().map(|near| near.d_id)
    }
}

/// A point's data is one [`Vector`], which shares its numbers with the node's.
struct Cosine;

impl Distance<Vector> for Cosine {
    fn eval(&self, left: &[Vector], right: &[Vector]) -> f32 {
        // Rounding can give less than zero, on which the graph panics.
        (1.0 - left[0].cosine(&right[0])).max(0.0)
    }
}
