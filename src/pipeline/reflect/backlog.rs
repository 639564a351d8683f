//! The user's turns that no model has read yet.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::id::Id;
use crate::domain::project::Project;
use crate::pipeline::gate::Gate;
use crate::store::{Reader, TurnRow, Unreflected};

/// The turns that one reflection is to read, in as many pages as they take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// The id that the reflection gets.
    pub reflection: Id,
    pub project: Project,
    /// Only the conversations that were held in this client.
    pub client: Option<String>,
    /// Only the turns that wait to be sent automatically.
    pub queued: bool,
    /// The last turn that may be sent, so that nothing imported after the user agreed is sent too.
    pub upto: TurnRow,
    /// How many of the oldest turns to pass over, because the model failed on each.
    pub skip: usize,
}

impl Selection {
    pub fn new(project: Project, upto: TurnRow) -> Self {
        Self { reflection: Id::random(), project, client: None, queued: false, upto, skip: 0 }
    }

    /// The selected turns that may leave the machine, oldest first.
    pub fn turns(&self, gate: &Gate, store: &Reader) -> Result<Vec<Unreflected>> {
        let wanted = |turn: &Unreflected| {
            self.client.as_ref().is_none_or(|client| *client == turn.client)
                && gate.may_send(Some(&self.project), turn.time)
        };
        let all = store.unreflected(&self.project, self.upto, self.queued)?;
        Ok(all.into_iter().filter(wanted).skip(self.skip).collect())
    }
}
