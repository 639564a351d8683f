//! The vectors of turns' passages, and the rule that all stored vectors come from one model.

use anyhow::{Result, ensure};

use super::{Reader, TurnRow, Writer};
use crate::base::id::Id;
use crate::domain::project::Project;
use crate::domain::vector::Vector;

const MODEL: &str = "vector_model";

/// A part of a turn that has a vector of its own.
#[derive(Clone, Debug)]
pub struct Passage {
    pub turn: TurnRow,
    /// Its offset in the turn's text.
    pub start: u32,
    pub vector: Vector,
}

impl Writer<'_> {
    /// Sets the model of all vectors. Another model's vectors are deleted, and made again in the background.
    pub fn adopt_model(&self, model: Id) -> Result<()> {
        if self.vector_model()?.is_some_and(|known| known != model) {
            self.drop_turn_vectors()?;
            self.change_records("UPDATE claims SET vector = NULL, compared = min(compared, 1)", [])?;
        }
        self.set_meta(MODEL, model)
    }

    fn drop_turn_vectors(&self) -> Result<()> {
        self.run("DELETE FROM passages", [])?;
        self.run("UPDATE turns SET embedded = false WHERE embedded AND speaker != 'tool'", [])?;
        self.renew_search_generation()
    }

    /// Stores these turns' passages. A turn may have none.
    pub fn add_passages(&self, turns: &[TurnRow], passages: &[Passage]) -> Result<()> {
        for &turn in turns {
            if self.run("UPDATE turns SET embedded = true WHERE id = ? AND NOT embedded", [turn])? == 0 {
                continue;
            }
            for Passage { start, vector, .. } in passages.iter().filter(|passage| passage.turn == turn) {
                self.admit(vector)?;
                self.run("INSERT INTO passages (turn, start, vector) VALUES (?, ?, ?)", (turn, start, vector))?;
            }
        }
        Ok(())
    }

    /// Refuses a vector that was being made while the model was changed.
    pub(super) fn admit(&self, vector: &Vector) -> Result<()> {
        match (vector.model(), self.vector_model()?) {
            (Some(its), Some(ours)) => ensure!(its == ours, "the embedding model has just changed"),
            (Some(its), None) => self.set_meta(MODEL, its)?,
            (None, _) => {}
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// The id of the embedder that made the stored vectors.
    pub fn vector_model(&self) -> Result<Option<Id>> {
        self.meta(MODEL)
    }

    /// How many turns wait for vectors, outside the `barred` projects.
    pub fn unembedded_count(&self, barred: &[Project]) -> Result<u64> {
        self.count(&format!("SELECT count(*) {UNEMBEDDED}"), [serde_json::to_string(barred)?])
    }

    /// The newest turns that wait for vectors, outside the `barred` projects.
    pub fn unembedded(&self, barred: &[Project], limit: u32) -> Result<Vec<TurnRow>> {
        let query = format!("SELECT id {UNEMBEDDED} ORDER BY time DESC LIMIT ?");
        self.rows(&query, (serde_json::to_string(barred)?, limit), |row| Ok(row.get(0)?))
    }

    pub fn passages_of(&self, turn: TurnRow) -> Result<Vec<Passage>> {
        self.rows("SELECT start, vector FROM passages WHERE turn = ?", [turn], |row| {
            Ok(Passage { turn, start: row.get(0)?, vector: row.get(1)? })
        })
    }

    pub fn last_passage(&self) -> Result<i64> {
        Ok(self.value("SELECT max(id) FROM passages", [])?.unwrap_or(0))
    }

    /// Visits the number, turn and vector of each passage that was added after number `after`.
    pub fn scan_passages(&self, after: i64, mut visit: impl FnMut(i64, TurnRow, &[u8])) -> Result<()> {
        self.rows("SELECT id, turn, vector FROM passages WHERE id > ? ORDER BY id", [after], |row| {
            visit(row.get(0)?, row.get(1)?, row.get_ref(2)?.as_blob()?);
            Ok(())
        })
        .map(drop)
    }
}

const UNEMBEDDED: &str = "FROM turns WHERE NOT embedded
    AND project NOT IN (SELECT id FROM projects WHERE name IN (SELECT value FROM json_each(?)))";
