//! Shows what redaction masks in some texts, and how fast it is.
//!
//! `cargo run --release --example redaction < texts.jsonl` takes one JSON object a line, with a `text` and perhaps a
//! `session`, as `memtail export --turns` writes them. It prints each text that gained a mask, before and after.

use std::io;
use std::time::Instant;

use anyhow::Result;
use memtail::internals::Redactor;
use serde::Deserialize;

#[derive(Deserialize)]
struct Line {
    text: String,
    session: Option<String>,
}

fn main() -> Result<()> {
    let lines = io::stdin().lines().map(|line| Ok(serde_json::from_str(&line?)?)).collect::<Result<Vec<Line>>>()?;
    let (redactor, started) = (Redactor::default(), Instant::now());
    let redact = |(place, line): (usize, &Line)| {
        let previous =
            lines[..place].last().filter(|previous| previous.session.is_some() && previous.session == line.session);
        redactor.redact_turn(&line.text, previous.map_or("", |previous| &previous.text)).0
    };
    let redacted: Vec<_> = lines.iter().enumerate().map(redact).collect();
    let seconds = started.elapsed().as_secs_f64();

    let changed = lines.iter().zip(&redacted).filter(|(line, redacted)| line.text != ***redacted);
    for (line, redacted) in changed.clone() {
        println!("{}", serde_json::json!({"before": line.text, "after": redacted}));
    }
    let megabytes = lines.iter().map(|line| line.text.len()).sum::<usize>() as f64 / 1e6;
    eprintln!(
        "{} of {} texts changed; {megabytes:.1} MB at {:.0} MB/s",
        changed.count(),
        lines.len(),
        megabytes / seconds
    );
    Ok(())
}
