//! Trains and measures the judge: `cargo run --release --example judge -- train`.

mod cases;
mod corpus;
mod descent;
mod fit;
mod held_out;
mod lessons;
mod meaning;
#[path = "../share.rs"]
mod share;
mod tally;
mod variants;
mod vectors;

use std::fs;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use memtail::internals::network::Network;

/// Run it in the repository's top folder.
#[derive(Parser)]
enum Command {
    /// Fit the network to judge/corpus, and write judge/weights.bin
    Train,
    /// Fit the second opinion to judge/corpus, and write judge/meaning.bin. Needs the embedding model
    TrainMeaning,
    /// Score judge/weights.bin on the cases that are kept apart from training, and fail if it is below a floor
    Score {
        /// List what was missed or wrongly kept
        #[arg(long)]
        misses: bool,
    },
}

const CORPUS: &str = "judge/corpus";
const WEIGHTS: &str = "judge/weights.bin";
const MEANING: &str = "judge/meaning.bin";
const HELD_OUT: &str = "judge/cases/held-out";
const CONVERSATIONS: &str = "judge/cases/extract.jsonl";

/// The least precision and recall in each language, in percent. They stand a few points below the figures in
/// `docs/judge.md`, as much as another seed moves those.
const HELD_OUT_FLOORS: [f64; 2] = [80.0, 55.0];
const CONVERSATION_FLOORS: [f64; 2] = [80.0, 75.0];

fn main() -> Result<()> {
    match Command::parse() {
        Command::Train => {
            let turns = corpus::read(CORPUS.as_ref())?;
            let weights = fit::fit(&turns.iter().collect::<Vec<_>>()).to_bytes();
            fs::write(WEIGHTS, &weights)?;
            println!("{WEIGHTS}: {} bytes from {} turns", weights.len(), turns.len());
        }
        Command::TrainMeaning => fs::write(MEANING, meaning::fit(&corpus::read(CORPUS.as_ref())?)?.to_bytes())?,
        Command::Score { misses } => {
            let network =
                Network::from_bytes(fs::read(WEIGHTS)?.leak()).context("the weights are stale: train again")?;
            println!("{HELD_OUT}");
            let held_out = held_out::score(&network, &corpus::read(HELD_OUT.as_ref())?, misses);
            println!("\n{CONVERSATIONS}");
            let conversations = cases::score(&network, CONVERSATIONS.as_ref(), misses)?;
            for (tally, floors) in [(held_out, HELD_OUT_FLOORS), (conversations, CONVERSATION_FLOORS)] {
                ensure!(tally.reaches(floors), "precision and recall must reach {floors:?}, but are:\n{tally}");
            }
        }
    }
    Ok(())
}
