//! What has been read and learned so far, for someone who has just installed memtail.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{GetNotes, List, Operation, Service};
use crate::domain::memory::{Kind, Memory};
use crate::domain::project::{Project, Scope};

/// How many projects are tried for an example, and how many notes make a good one.
const MAX_TRIED: usize = 8;
const ENOUGH_NOTES: usize = 3;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GetOverview {
    /// The project that the user is in, which makes the best example.
    pub project: Option<Project>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Overview {
    /// The number of the user's turns.
    pub turns: u64,
    pub conversations: u64,
    pub projects: usize,
    pub clients: BTreeSet<String>,
    /// How many active memories there are of each kind.
    pub kinds: BTreeMap<Kind, usize>,
    /// The global memories, newest first.
    pub everywhere: Vec<Memory>,
    /// A project, and the block that its next conversation gets.
    pub example: Option<(Project, String)>,
}

impl Operation for GetOverview {
    const NAME: &str = "overview";
    type Reply = Overview;

    fn run(self, service: &Service) -> Result<Overview> {
        let (mut overview, mut projects) = (Overview::default(), Vec::new());
        for (project, client, conversations, turns) in service.app.store.read(|store| store.counts_by_place())? {
            (overview.conversations, overview.turns) = (overview.conversations + conversations, overview.turns + turns);
            overview.clients.insert(client);
            projects.extend((!projects.contains(&project)).then_some(project));
        }
        overview.projects = projects.len();
        for memory in List::default().run(service)? {
            *overview.kinds.entry(memory.kind).or_default() += 1;
            overview.everywhere.extend(memory.project.is_none().then_some(memory));
        }

        projects.sort_by_key(|project| Some(project) != self.project.as_ref());
        let mut most_notes = None;
        for project in projects.into_iter().take(MAX_TRIED) {
            let told = GetNotes { scope: Scope::of(Some(project.clone()), None) }.run(service)?;
            let own_notes = told.notes.iter().filter(|note| note.memory.project.is_some()).count().min(ENOUGH_NOTES);
            if !told.text.is_empty() && Some(own_notes) > most_notes {
                (most_notes, overview.example) = (Some(own_notes), Some((project, told.text)));
            }
        }
        Ok(overview)
    }
}
