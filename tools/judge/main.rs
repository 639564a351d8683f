//! Trains and measures the judge: `cargo run --release --example judge -- train`.

mod cases;
mod corpus;
mod fit;
mod lessons;
mod tally;
mod validate;
mod variants;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use memtail::internals::network::Network;

/// Run it in the repository's top folder.
#[derive(Parser)]
enum Command {
    /// Fit the network to judge/corpus, and write judge/weights.bin
    Train,
    /// Cross-validate on judge/corpus
    Validate {
        /// List what was missed or wrongly kept
        #[arg(long)]
        misses: bool,
    },
    /// Score judge/weights.bin on cases that are kept apart from training
    Score {
        #[arg(default_value = "judge/cases/extract.jsonl")]
        cases: PathBuf,
        /// List what was missed or wrongly kept
        #[arg(long)]
        misses: bool,
    },
}

const CORPUS: &str = "judge/corpus";
const WEIGHTS: &str = "judge/weights.bin";

fn main() -> Result<()> {
    match Command::parse() {
        Command::Train => {
            let turns = corpus::read(CORPUS.as_ref())?;
            let weights = fit::fit(&turns.iter().collect::<Vec<_>>()).to_bytes();
            fs::write(WEIGHTS, &weights)?;
            println!("{WEIGHTS}: {} bytes from {} turns", weights.len(), turns.len());
        }
        Command::Validate { misses } => validate::validate(&corpus::read(CORPUS.as_ref())?, misses),
        Command::Score { cases, misses } => {
            let network = Network::from_bytes(&fs::read(WEIGHTS)?).context("the weights are stale: train again")?;
            cases::score(&network, &cases, misses)?;
        }
    }
    Ok(())
}
