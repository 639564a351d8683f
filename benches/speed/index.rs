//! The index of vectors against an exact scan, on the model's own vectors.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memtail::internals::{Config, Embedder, Paths, Vector, VectorIndex, read_file};
use memtail::{Id, Project};

use crate::report::{figure, heading, once, seconds, spread};
use crate::talk::Talk;

const MEMORIES: usize = 50_000;
const QUERIES: usize = 500;
const NEAREST: usize = 10;
const MIN_RECALL: f64 = 0.97;

/// The queries are sentences of the same kind that are not in the index.
pub fn measure(file: Option<&Path>) -> Result<()> {
    let mut talk = Talk::new(8);
    let sentences: Vec<String> = match file {
        Some(file) => read_file(file)?.lines().map(str::to_owned).collect(),
        None => (0..2 * MEMORIES).map(|number| generated(&mut talk, number)).collect(),
    };
    let mut seen = HashSet::new();
    let mut sentences: Vec<&str> = sentences.iter().map(String::as_str).filter(|&it| seen.insert(it)).collect();
    talk.random.shuffle(&mut sentences);
    let sentences = sentences.get(..MEMORIES + QUERIES).context("there are too few different sentences")?;
    let embedder = Embedder::load(&Config::default().embedding, &Paths::find(None)?.models)?;
    let embedder = embedder.context("the model is not installed; `memtail run --once` fetches it")?;
    let vectors = once("embed the sentences", || embedder.passages(sentences))?;

    let (queries, memories) = vectors.split_at(QUERIES);
    for projects in [1, 24] {
        heading(format!("{MEMORIES} memories in {projects} projects"));
        let mut index = VectorIndex::default();
        for (number, vector) in (0..).zip(memories) {
            let project = Project::of_source(&talk.skewed(projects.into()).to_string());
            index.insert(Id(number), Some(project), vector.clone());
        }
        let exact = search("exact scan", &index, queries)?;
        once("link the index", || Ok(index.link(usize::MAX)))?;
        let found = search("search", &index, queries)?;
        let pairs = exact.iter().zip(&found);
        let hits: usize = pairs.map(|(exact, found)| found.iter().filter(|id| exact.contains(id)).count()).sum();
        let recall = hits as f64 / (QUERIES * NEAREST) as f64;
        figure(&format!("recall@{NEAREST}"), format!("{recall:.3}"));
        ensure!(recall >= MIN_RECALL, "the index misses too much");
    }
    Ok(())
}

fn generated(talk: &mut Talk, number: usize) -> String {
    talk.pick_language();
    talk.say(["lasting", "lasting", "personal", "prompt", "finding"][number % 5])
}

fn search(name: &str, index: &VectorIndex, queries: &[Vector]) -> Result<Vec<Vec<Id>>> {
    let nearest = |query| index.nearest(query, NEAREST, |_| true, |_| true).iter().map(|near| near.claims[0]).collect();
    let timed = queries.iter().map(|query| seconds(|| Ok(nearest(query))));
    let (times, found) = timed.collect::<Result<(Vec<f64>, Vec<Vec<Id>>)>>()?;
    spread(name, times);
    Ok(found)
}
