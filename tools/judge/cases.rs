//! Scores a network on written conversations that it was not trained on.

use std::path::Path;

use anyhow::{Context, Result};
use memtail::internals::network::Network;
use memtail::internals::{Act, Claim, Exchange, Finding, InputMode, Speaker, findings_by};
use serde::Deserialize;

use crate::tally::Tally;

#[derive(Deserialize)]
struct Case {
    id: String,
    lang: String,
    turns: Vec<Turn>,
    keep: Vec<Wanted>,
    /// Borderline memories, which are neither required nor junk.
    #[serde(default)]
    may: Vec<Vec<String>>,
}

#[derive(Deserialize)]
struct Turn {
    role: Speaker,
    text: String,
    manner: Option<InputMode>,
}

#[derive(Deserialize)]
struct Wanted {
    has: Vec<String>,
}

pub fn score(network: &Network, path: &Path, list_misses: bool) -> Result<Tally> {
    let mut tally = Tally::default();
    for line in memtail::internals::read_file(path).with_context(|| format!("can't read {}", path.display()))?.lines() {
        let case: Case = serde_json::from_str(line)?;
        let memories = memories(network, &case.turns);
        let rates = tally.of(case.lang == "zh");
        for Wanted { has } in &case.keep {
            if !rates.recall.count(memories.iter().any(|memory| says(memory, has))) && list_misses {
                println!("{} missed {has:?}", case.id);
            }
        }
        for memory in &memories {
            let mut allowed = case.keep.iter().map(|wanted| &wanted.has).chain(&case.may);
            if !rates.precision.count(allowed.any(|patterns| says(memory, patterns))) && list_misses {
                println!("{} junk {:.2} {}", case.id, memory.confidence, memory.text);
            }
        }
    }
    print!("{tally}");
    Ok(tally)
}

fn memories(network: &Network, turns: &[Turn]) -> Vec<Finding> {
    let (mut found, mut reply, mut request) = (Vec::new(), String::new(), "");
    for Turn { role, text, manner } in turns {
        if *role == Speaker::Assistant {
            reply = format!("{reply}\n{text}");
            continue;
        }
        let manner = manner.unwrap_or(InputMode::Typed);
        let exchange = Exchange { said: text, manner, reply_before: &reply, request_before: request, max_length: 200 };
        found.extend(findings_by(network, &exchange));
        (reply, request) = (String::new(), text);
    }
    found.retain(|finding| finding.act == Act::State && finding.confidence >= Claim::SURE);
    found
}

/// Each pattern must occur, in any letter case. `a|b` means either.
fn says(memory: &Finding, patterns: &[String]) -> bool {
    let text = memory.text.to_lowercase();
    patterns.iter().all(|pattern| pattern.to_lowercase().split('|').any(|choice| text.contains(choice)))
}
