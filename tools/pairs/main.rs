//! Trains and measures the classifier of pairs. `judge/pairs/README.md` says how to run it.

mod alike;
#[path = "../judge/corpus.rs"]
#[allow(dead_code, reason = "the judge's trainer uses the rest")]
mod corpus;
#[path = "../judge/descent.rs"]
mod descent;
mod examples;
mod fit;
mod histories;
mod labelled;
#[path = "../judge/vectors.rs"]
mod vectors;
mod written;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use labelled::{Pair, Tally};
use memtail::internals::{ParsedClaim, Relation, relate, relate_by, words};
use vectors::Vectors;

#[derive(Parser)]
enum Command {
    /// Count the words of the judge's corpus. Build again before training.
    Words,
    /// Fit the weights, and report how each fold does on the pairs that it left out.
    Train {
        /// List the misses.
        #[arg(short)]
        verbose: bool,
    },
    /// Measure the built-in weights on files of pairs.
    Score {
        #[arg(short)]
        verbose: bool,
        files: Vec<PathBuf>,
    },
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Words => list_common_words(),
        Command::Train { verbose } => train(verbose),
        Command::Score { verbose, files } => {
            let (mut vectors, mut report) = (Vectors::open()?, Report::new(verbose));
            for file in files {
                for pair in Pair::read_all(&fs::read_to_string(&file)?)? {
                    report.add(&file.display().to_string(), &pair, &mut vectors, |one, other| {
                        relate(one, other).map(|link| link.relation)
                    })?;
                }
            }
            report.print();
            Ok(())
        }
    }
}

fn train(verbose: bool) -> Result<()> {
    let (mut vectors, mut report) = (Vectors::open()?, Report::new(verbose));
    let pairs = examples::labelled_pairs()?;
    let corpus = corpus::read(Path::new("judge/corpus"))?;
    let mut of_histories = histories::statements(&corpus)?;
    of_histories.extend(histories::requests(&corpus)?);
    let examples = examples::all(&pairs, &of_histories, &mut vectors)?;
    vectors.save()?;
    let folds = fit::folds(&examples);
    for examples::Filed { folder, fold, pair } in pairs.iter().chain(&of_histories) {
        report.add(folder, pair, &mut vectors, |one, other| {
            relate_by(&folds[*fold], one, other).map(|link| link.relation)
        })?;
    }
    report.print();
    fit::print_calibration(&folds, &examples);
    Ok(fs::write("judge/pairs/weights.bin", fit::joined(folds).to_bytes())?)
}

/// A line for each doubling of the number of turns that a word is in, commonest first.
fn list_common_words() -> Result<()> {
    const MIN_TURNS: u32 = 4;
    let mut turns: BTreeMap<String, u32> = BTreeMap::new();
    for turn in corpus::read(Path::new("judge/corpus"))? {
        let ordinary = words(&turn.said).into_iter().filter(|word| word.is_content() && word.is_ordinary());
        for key in ordinary.map(|word| word.key()).collect::<std::collections::BTreeSet<_>>() {
            *turns.entry(key).or_default() += 1;
        }
    }
    let mut lines: BTreeMap<u32, Vec<String>> = BTreeMap::new();
    for (key, count) in turns.into_iter().filter(|&(_, count)| count >= MIN_TURNS) {
        lines.entry(1 << count.ilog2()).or_default().push(key);
    }
    let lines: String = lines.iter().rev().map(|(count, keys)| format!("{count}: {}\n", keys.join(", "))).collect();
    let heading = "# Words by how many turns of the judge's corpus hold them. `tools/pairs` writes this file.\n";
    Ok(fs::write("src/language/subject/data/common.txt", [heading, &lines].concat())?)
}

struct Report {
    lists_misses: bool,
    tallies: BTreeMap<(String, &'static str), Tally>,
}

impl Report {
    fn new(lists_misses: bool) -> Self {
        Self { lists_misses, tallies: BTreeMap::new() }
    }

    fn add(
        &mut self,
        group: &str,
        pair: &Pair,
        vectors: &mut Vectors,
        relate: impl Fn(&ParsedClaim, &ParsedClaim) -> Option<Relation>,
    ) -> Result<()> {
        let with_vectors = vectors.of(pair.texts())?.into_iter().map(Some).collect();
        for (way, vectors) in [("words", vec![None, None]), ("meaning", with_vectors)] {
            let [earlier, later] = [0, 1].map(|at| ParsedClaim::new(&pair.claims[at], None, vectors[at].clone()));
            let verdict = relate(&earlier, &later);
            self.tallies.entry((group.to_owned(), way)).or_default().count(pair.label, verdict);
            if self.lists_misses && way == "meaning" && verdict != pair.label {
                let [label, verdict] = [pair.label, verdict].map(|it| it.map_or("both", Relation::name));
                println!("{group}: {label} as {verdict} | {} | {}", pair.claims[0].text, pair.claims[1].text);
            }
        }
        Ok(())
    }

    fn print(&self) {
        self.tallies.iter().for_each(|((group, way), tally)| println!("{group} by {way}: {tally}"));
    }
}
