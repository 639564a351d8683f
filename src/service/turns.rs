//! Reading the archive of turns.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::domain::project::Scope;
use crate::domain::turn::{Speaker, Turn};
use crate::store::TurnRow;

const PAGE: u32 = 1000;

/// One page of turns, in the order of capture.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ExportTurns {
    #[serde(flatten)]
    pub scope: Scope,
    /// The `next` of the page before.
    pub after: TurnRow,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ExportedTurns {
    pub turns: Vec<Turn>,
    pub next: Option<TurnRow>,
    /// Archive files whose turns could not all be read.
    pub damaged: Vec<String>,
}

impl Operation for ExportTurns {
    const NAME: &str = "export_turns";
    type Reply = ExportedTurns;

    fn run(self, service: &Service) -> Result<ExportedTurns> {
        let store = &service.app.store;
        let (page, next) = store
            .read(|store| Ok((store.turns_after(self.after, PAGE)?, store.last_of_next_turns(self.after, PAGE)?)))?;
        let seen =
            |turn: &Turn| turn.speaker != Speaker::Tool && self.scope.sees(Some(&turn.project), turn.role.as_deref());
        let turns = page.into_iter().map(|stored| stored.turn).filter(seen).collect();
        Ok(ExportedTurns { turns, next, damaged: store.damaged_segments() })
    }
}
