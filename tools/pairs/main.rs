//! Measures reconciling on labelled pairs: `cargo run --release --example pairs -- [-v] FILE…`
//!
//! It uses the embedding model if that is installed, and reports the figures with and without it.

mod labelled;

use std::collections::BTreeMap;

use anyhow::Result;
use labelled::Pair;
use memtail::internals::{Embedder, Paths, Relation};

fn main() -> Result<()> {
    let (flags, files): (Vec<String>, Vec<String>) = std::env::args().skip(1).partition(|word| word == "-v");
    let mut pairs = Vec::new();
    for file in files {
        pairs.extend(Pair::read_all(&std::fs::read_to_string(file)?)?);
    }
    let embedder = Embedder::load(&Default::default(), &Paths::find(None)?.models)?;
    let lists_misses = !flags.is_empty();
    measure("By words", &pairs, None, lists_misses && embedder.is_none())?;
    embedder.map_or(Ok(()), |embedder| measure("By words and meaning", &pairs, Some(&embedder), lists_misses))
}

fn measure(title: &str, pairs: &[Pair], embedder: Option<&Embedder>, lists_misses: bool) -> Result<()> {
    let name = |relation: Option<Relation>| relation.map_or("both", Relation::name);
    let mut by_label: BTreeMap<&str, (u32, u32)> = BTreeMap::new();
    let mut lost = 0;
    for pair in pairs {
        let [earlier, later] = pair.claims.each_ref().map(|claim| &*claim.text);
        let vectors = embedder.map(|embedder| embedder.passages(&[earlier, later])).transpose()?.unwrap_or_default();
        let cosine = vectors.first().zip(vectors.last()).map_or(0.0, |(one, other)| one.cosine(other));
        let verdict = pair.verdict([vectors.first().cloned(), vectors.last().cloned()]);
        let (right, all) = by_label.entry(name(pair.label)).or_default();
        (*right, *all) = (*right + u32::from(verdict == pair.label), *all + 1);
        lost += u32::from(pair.label.is_none() && verdict.is_some());
        if lists_misses && verdict != pair.label {
            println!("{} as {} {cosine:.2} | {earlier} | {later}", name(pair.label), name(verdict));
        }
    }
    let right: u32 = by_label.values().map(|(right, _)| right).sum();
    let labels: Vec<String> = by_label.iter().map(|(label, (right, all))| format!("{label} {right}/{all}")).collect();
    println!("{title}: {right} of {} right ({}); {lost} true statements lost", pairs.len(), labels.join(", "));
    Ok(())
}
