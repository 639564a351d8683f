//! Which projects' conversations capture would read, found without storing anything.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::reading::FileReader;
use super::roots;
use crate::app::App;
use crate::domain::cursor::Cursor;
use crate::domain::project::Project;
use crate::pipeline::formats::{Format, Message};
use crate::pipeline::gate::Gate;

/// A conversation's first turn is nearly always within this much of its file.
const GLANCE_BYTES: u64 = 16 << 10;

/// How many chat files each project has, going by each file's first turn.
pub fn histories(app: &App) -> Result<BTreeMap<Project, u32>> {
    let (gate, mut counts) = (Gate::new(app)?, BTreeMap::new());
    for root in roots::existing(app, &[]) {
        for (file, _) in root.files(&root.path, app) {
            if let Some(first) = first_message(&file, root.format())
                && let Some(project) = gate.project(&first.place, first.time)?
            {
                *counts.entry(project).or_default() += 1;
            }
        }
    }
    Ok(counts)
}

fn first_message(file: &Path, format: Option<&'static Format>) -> Option<Message> {
    let mut reading = FileReader::new(file, format, Cursor::default());
    reading.portion_bytes = GLANCE_BYTES;
    loop {
        let portion = reading.next_portion();
        if portion.is_last || portion.cursor.thread.ignored || !portion.messages.is_empty() {
            return portion.messages.into_iter().next();
        }
    }
}
