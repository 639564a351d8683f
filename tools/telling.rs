//! Prints the figures in docs/context.md: `cargo run --release --example telling [-- -v]`, where `-v` lists the misses.
//!
//! It uses the embedding model if memtail has downloaded it, and a scratch store.

mod share;

use std::collections::HashMap;

use anyhow::{Context as _, Result};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use memtail::internals::{
    Claim, Config, Context, ContextRequest, Embedder, InputMode, Ledger, Operation, Paths, Prompt, Reason, Records,
    Redactor, Scope, Service, Speaker, Turn, days, direct,
};
use memtail::{Id, Project};
use serde::Deserialize;
use share::Share;

fn main() -> Result<()> {
    let verbose = std::env::args().any(|argument| argument == "-v");
    let models = Paths::find(None)?.models;
    let embedder = Embedder::load(&Config::default().embedding, &models)?;
    let sets = [
        ("tuning", include_str!("../judge/cases/relevance-tuning.txt")),
        ("small stores", include_str!("../judge/cases/relevance-small.txt")),
        ("check", include_str!("../judge/cases/relevance-check.txt")),
    ];
    for (name, cases) in sets {
        if embedder.is_some() {
            println!("relevance, {name}: {}", relevance(cases, embedder.as_ref(), verbose)?);
        }
        println!("relevance, {name}, without the model: {}", relevance(cases, None, false)?);
    }
    println!("histories: {}", histories(&models, verbose)?);
    Ok(())
}

/// Each `= title` opens a set of `NAME KIND here|all: text` memories and `? prompt => WANTED ~ALLOWED` prompts.
fn relevance(cases: &str, embedder: Option<&Embedder>, verbose: bool) -> Result<String> {
    let (config, now, project) = (Config::default(), Timestamp::now(), Project::of_source("cases"));
    let scope = Scope::of(Some(project.clone()), None);
    let (mut found, mut wrongly, mut later_found, mut later_wrongly) = Default::default();
    for set in cases.split("\n= ").skip(1) {
        let (prompts, memories): (Vec<_>, Vec<_>) =
            set.lines().skip(1).filter(|line| !line.is_empty()).partition(|line| line.starts_with("? "));
        let (mut records, mut vectors, mut names) = (Records::default(), HashMap::new(), HashMap::new());
        for line in memories {
            let (head, text) = line.split_once(": ").context(line.to_owned())?;
            let [name, kind, reach] = head.split(' ').collect::<Vec<_>>()[..] else { anyhow::bail!("{line}") };
            let claim = direct::claim(Id::of([name]), Redactor::default().redact(text), None);
            let kind = kind.parse().map_err(anyhow::Error::msg)?;
            names.insert(claim.id, name);
            if let Some(embedder) = embedder {
                vectors.insert(claim.id, embedder.passages(&[text])?.remove(0));
            }
            records.claims.push(Claim { kind, project: (reach == "here").then(|| project.clone()), ..claim });
        }
        let ledger = &Ledger::default().replayed(&records, config.policy(), now, |claim| vectors.get(&claim).cloned());

        for line in prompts {
            let (text, labels) = line[2..].split_once(" =>").context(line.to_owned())?;
            let prompt = &Prompt { vector: embedder.map(|it| it.query(text)).transpose()?, ..Prompt::new(text) };
            let request = ContextRequest {
                instructions: &Default::default(),
                ledger,
                config: &config,
                scope: &scope,
                prompt,
                history: &Default::default(),
                now,
                zone: &TimeZone::UTC,
            };
            let tellings = [
                ("first", request.opening(), &mut found, &mut wrongly),
                ("later", request.later("", Vec::new()), &mut later_found, &mut later_wrongly),
            ];
            for (which, telling, found, wrongly) in tellings {
                let (mut missed, mut unwanted) = (Vec::new(), Vec::new());
                for candidate in &telling.explanation.candidates {
                    let name = names[&candidate.memory];
                    let label = labels.split(' ').find(|label| label.trim_start_matches('~') == name);
                    let described = format!("{name} {:.2}", candidate.relevance.score);
                    if label == Some(name) {
                        Share::count(found, candidate.told);
                        missed.extend((!candidate.told).then_some(described));
                    } else if label.is_none() && candidate.reason != Reason::Always {
                        Share::count(wrongly, candidate.told);
                        unwanted.extend(candidate.told.then_some(described));
                    }
                }
                if verbose && which == "first" && missed.len() + unwanted.len() > 0 {
                    println!("  {text}: missed {missed:?}, wrongly told {unwanted:?}");
                }
            }
        }
    }
    Ok(format!(
        "a first prompt gets {found} of what it needs and {wrongly} of the rest; a later one {later_found} and {later_wrongly}"
    ))
}

#[derive(Deserialize)]
struct History {
    id: String,
    steps: Vec<Step>,
    ask: Ask,
    want: Vec<String>,
    never: Vec<String>,
}

#[derive(Deserialize)]
struct Step {
    days_ago: u32,
    project: String,
    turns: Vec<Said>,
}

#[derive(Deserialize)]
struct Said {
    role: Speaker,
    text: String,
}

#[derive(Deserialize)]
struct Ask {
    project: String,
    query: String,
}

/// Whole histories, judged and reconciled as the daemon would, and then the context of one more conversation.
fn histories(models: &std::path::Path, verbose: bool) -> Result<String> {
    let (mut passed, mut wrongly) = <(Share, Share)>::default();
    let files = [include_str!("../judge/cases/inject.jsonl"), include_str!("../judge/cases/telling.jsonl")];
    for line in files.iter().flat_map(|file| file.lines()) {
        let case: History = serde_json::from_str(line)?;
        let folder = tempfile::tempdir()?;
        let at = |name| folder.path().join(name);
        let service =
            Service::open(Paths { user: at("user"), data: at("data"), settings: at("none"), models: models.into() })?;
        let turns: Vec<_> = case.steps.iter().enumerate().flat_map(turns_of).map(Into::into).collect();
        service.app.store.write(|store| store.add_turns(&turns))?;
        service.drain(&service.stages.distiller)?;
        service.drain(&service.stages.digester)?;

        let scope = Scope::of(Some(Project::of_source(&case.ask.project)), None);
        let told = Context { scope, prompt: case.ask.query, ..Context::default() }.run(&service)?.text.to_lowercase();
        let holds = |pattern: &&String| pattern.to_lowercase().split('|').any(|choice| told.contains(choice));
        let missed: Vec<_> = case.want.iter().filter(|pattern| !holds(pattern)).collect();
        let unwanted: Vec<_> = case.never.iter().filter(holds).collect();
        passed.count(missed.len() + unwanted.len() == 0);
        if !case.never.is_empty() {
            wrongly.count(!unwanted.is_empty());
        }
        if verbose && missed.len() + unwanted.len() > 0 {
            println!("  {}: missed {missed:?}, wrongly told {unwanted:?}", case.id);
        }
    }
    Ok(format!("{passed} passed; {wrongly} of those that test for it were told something stale, foreign or irrelevant"))
}

fn turns_of((session, step): (usize, &Step)) -> impl Iterator<Item = Turn> {
    let start = Timestamp::now() - days(step.days_ago) - jiff::SignedDuration::from_hours(1);
    step.turns.iter().zip(0..).map(move |(said, number)| Turn {
        name: format!("{session}-{number}"),
        key: Id::of([format!("{session}-{number}")]),
        session: session.to_string(),
        project: Project::of_source(&step.project),
        speaker: said.role,
        time: start + jiff::SignedDuration::from_secs(20 * number),
        text: Redactor::default().redact(&said.text),
        client: "cases".into(),
        manner: InputMode::Typed,
        role: None,
    })
}
