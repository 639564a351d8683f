//! Times the real binary on a generated history, on Linux. `docs/performance.md` has the figures.

mod baselines;
mod history;
mod home;
mod index;
mod live;
mod report;
mod requests;
mod talk;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use memtail::internals::{Passage, Store, Vector, passages_of};
use walkdir::WalkDir;

use self::history::History;
use self::home::Home;
use self::report::{figure, heading, once, seconds};
use self::requests::Requests;
use self::talk::Talk;

#[derive(Parser)]
struct Options {
    #[arg(default_value = "small")]
    runs: Vec<Run>,
    /// At the small size, have the model embed every turn, which takes minutes. Otherwise random vectors stand in
    #[arg(long)]
    vectors: bool,
    /// Time only these parts, after taking the history in
    #[arg(long, value_delimiter = ',', default_value = "baselines,direct,daemon,long,catch-up")]
    parts: Vec<Part>,
    /// For the index, a file of sentences, one a line, in place of generated ones
    #[arg(long)]
    sentences: Option<PathBuf>,
    /// Time another build
    #[arg(long, default_value = env!("CARGO_BIN_EXE_memtail"))]
    bin: PathBuf,
    /// Leave the home folder in place, to profile in
    #[arg(long)]
    keep: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Run {
    /// 300 MB of history
    Small,
    /// 3 GB
    Large,
    /// 100,000 appends
    Soak,
    /// The index of vectors, with 50,000 memories
    Index,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Baselines,
    Direct,
    Daemon,
    Long,
    CatchUp,
}

fn main() -> Result<()> {
    let options = Options::parse();
    // `cargo test --all-targets` runs this too, on a build that is not worth timing.
    for run in options.runs.iter().filter(|_| options.bench) {
        let home = Home::new(std::path::absolute(&options.bin)?, options.keep)?;
        heading(format!("In {}", home.path.display()));
        match run {
            Run::Small => measure(&home, 1, options.vectors, &options.parts),
            Run::Large => measure(&home, 10, false, &options.parts),
            Run::Soak => live::soak(&home),
            Run::Index => index::measure(options.sentences.as_deref()),
        }?;
    }
    Ok(())
}

fn measure(home: &Home, scale: usize, real_vectors: bool, parts: &[Part]) -> Result<()> {
    let history = history::write(&home.path, scale)?;
    rustix::fs::sync();
    let mut talk = Talk::new(2);
    let query = |_| {
        talk.pick_language();
        talk.say("query")
    };
    let queries: Vec<String> = (0..100).map(query).collect();
    load_backup(home, &history, real_vectors)?;
    if parts.contains(&Part::Baselines) {
        heading("Baselines");
        baselines::parse_lines(&history)?;
        baselines::plain_fts5(&history, &home.path, &queries)?;
    }
    let mut requests = Requests::new(home, &queries)?;
    if parts.contains(&Part::Direct) {
        heading("With no daemon");
        requests.commands()?;
        requests.servers()?;
    }
    if parts.contains(&Part::Daemon) {
        heading("With the daemon");
        let daemon = home.start_daemon()?;
        home.wait_until_done(&["capture", "distil", "embed", "upkeep"])?;
        requests.first_changes()?;
        requests.commands()?;
        requests.servers()?;
        live::append_to_searchable(home)?;
        live::idle(home, &daemon)?;
    }
    if parts.contains(&Part::Long) {
        heading("Long commands, with the daemon");
        let _daemon = home.start_daemon()?;
        requests.long_commands()?;
    }
    if parts.contains(&Part::CatchUp) {
        heading("A daemon that starts with an empty store");
        live::catch_up(home, &queries)?;
    }
    Ok(())
}

fn load_backup(home: &Home, history: &History, real_vectors: bool) -> Result<()> {
    let (megabytes, text) = (history.bytes as f64 / 1e6, history.said.iter().map(String::len).sum::<usize>());
    figure("history", format!("{megabytes:.0} MB in {} files", history.files.len()));
    figure("turns", format!("{}, with {:.1} MB of text", history.said.len(), text as f64 / 1e6));

    let capture = ["run", "--once", "--until", "capture"];
    let (time, peak) = seconds(|| home.run_for_peak(&capture))?;
    figure("capture", format!("{time:.2} s, {:.0} MB/s, at most {peak:.0} MB resident", megabytes / time));
    report::repeatedly("capture, with nothing new", |_| home.run(&capture))?;
    let (time, peak) = seconds(|| home.run_for_peak(&["run", "--once", "--until", "distil"]))?;
    figure("distil, and embed the claims", format!("{time:.2} s, at most {peak:.0} MB resident"));
    if real_vectors {
        once("embed the turns, seal, write Markdown", || home.run(&["run", "--once"]))?;
    } else {
        add_random_vectors(home)?;
        figure("turn vectors", "random ones stand in");
        once("seal, write Markdown", || home.run(&["run", "--once"]))?;
    }

    let status = home.json(&["status", "--json"])?;
    ensure!(status["turns"] == history.said.len(), "memtail found {} turns", status["turns"]);
    ensure!(status["model"]["installed"] == true, "the embedding model could not be downloaded");
    figure("memories", format!("{} active, {} candidates", status["memories"], status["candidates"]));
    let files = WalkDir::new(home.data()).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
    figure("store", format!("{:.1} MB", files.map(|file| file.len()).sum::<u64>() as f64 / 1e6));
    Ok(())
}

/// Random vectors take the same room as the model's, and a search spends the same time on them.
fn add_random_vectors(home: &Home) -> Result<()> {
    const DIMENSIONS: usize = 384;
    let (store, mut random) = (Store::new(&home.data()), fastrand::Rng::with_seed(7));
    store.write(|store| {
        for rows in store.unembedded(&[], u32::MAX)?.chunks(64) {
            let mut made = Vec::new();
            for (turn, start, _) in passages_of(rows, store)? {
                let vector = Vector::quantize(&[(); DIMENSIONS].map(|()| random.f32() - 0.5));
                made.push(Passage { turn, start, vector });
            }
            store.add_passages(rows, &made)?;
        }
        Ok(())
    })
}
