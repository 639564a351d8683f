//! A question in words.

use console::style;

use crate::config::Paths;
use crate::domain::memory::{Memory, State};
use crate::front::cli::history;
use crate::front::cli::output::{counted, date, one_line, shown_path};
use crate::language::text;
use crate::service::{ReviewAnswer, ReviewItem, ReviewReason, ReviewUndone};

pub fn title(item: &ReviewItem, paths: &Paths) -> String {
    let (memory, details) = (&item.memory, &item.details);
    let why = match item.reason {
        ReviewReason::Conflict => format!("{} has changed this", details.by.clone().unwrap_or_default()),
        ReviewReason::Contradiction => "These two may contradict each other".to_owned(),
        ReviewReason::OutdatedLine => {
            let place =
                details.line.iter().map(|line| format!("{}:{}", shown_path(&line.file, &paths.user), line.number));
            format!("{} may be out of date", place.collect::<String>())
        }
        ReviewReason::Unshared if details.looks_personal => "Waiting to be shared, and it looks personal".to_owned(),
        ReviewReason::Unshared => "Waiting to be shared".to_owned(),
        ReviewReason::Repeated => format!("Said in {}", counted(memory.times_said(), "conversation", "conversations")),
        ReviewReason::New => "New".to_owned(),
        ReviewReason::Doubtful => "Unsure, so not told".to_owned(),
    };
    let place = memory.project.as_ref().map_or("every project", |project| project.short_name());
    format!("{}  {}", style(one_line(&why)).bold(), style(format!("{} for {}", memory.kind, one_line(place))).cyan())
}

pub fn body(item: &ReviewItem, paths: &Paths) -> Vec<String> {
    let (memory, details) = (&item.memory, &item.details);
    let labelled = |label: &str, words: &str| format!("{} {}", style(format!("{label}:")).dim(), one_line(words));
    let mut lines = match (&details.earlier, &details.line) {
        (Some(earlier), _) => vec![labelled("Earlier", &dated(earlier)), labelled("Later", &dated(memory))],
        (_, Some(line)) if memory.state == State::Active => {
            vec![labelled("The file", &line.text), labelled("You said", &dated(memory))]
        }
        (_, Some(line)) => vec![labelled("The file", &line.text), labelled("You withdrew", &memory.text)],
        (None, None) => vec![one_line(&memory.text)],
    };
    if details.earlier.is_none() {
        lines.extend(item.replaced.iter().map(|old| labelled("It replaced", &old.text)));
    }
    lines.extend(details.remote.iter().map(|remote| labelled("The team", remote)));
    let offered = details.file.iter().filter(|_| item.answers.contains(&ReviewAnswer::AddToFile));
    lines.extend(offered.map(|file| labelled("The project's file", &shown_path(file, &paths.user))));
    if let Some(source) = &item.source {
        let place = match &source.turn {
            Some(turn) => format!("{} in {}", turn.client, turn.project.short_name()),
            None => history::place_of(source),
        };
        let words = history::words_of(source);
        let adds_something = text::fold(&words).trim_end_matches(['.', '。', '!', '！']) != text::fold(&memory.text);
        let quote = if adds_something { format!(": “{words}”") } else { String::new() };
        lines.push(style(one_line(&format!("{}, {place}{quote}", date(source.claim.time)))).dim().to_string());
    }
    lines
}

/// The rest of the sentence that starts with "Undone".
pub fn what_undoing_did(undone: &ReviewUndone, paths: &Paths) -> String {
    match &undone.file {
        Some(file) => format!(", and taken out of {}", shown_path(file, &paths.user)),
        None if undone.line_stays => ", but the file has changed since, so the line stays in it".to_owned(),
        None => String::new(),
    }
}

fn dated(memory: &Memory) -> String {
    let state = if memory.state.is_put_away() || memory.state == State::Done {
        format!(", {}", memory.state)
    } else {
        String::new()
    };
    format!("{} ({}{state})", &*memory.text, date(memory.first_seen))
}
