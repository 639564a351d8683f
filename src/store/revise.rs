//! Changing and deleting what is stored, so that nothing of the old text stays in any file.

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::columns::{JsonColumn, Millis};
use super::{Reader, Store, StoredTurn, TurnRow, Writer};
use crate::base::id::{Id, IdMap};
use crate::domain::memory::{Action, Claim, Origin};
use crate::domain::project::Project;
use crate::redact::Redacted;

const RECENT_TURNS_AT_ONCE: usize = 2000;

/// How long a reader may keep the write-ahead log from being emptied.
const MAX_WAIT: Duration = Duration::from_secs(30);

/// Turns that are rewritten together: those of one segment, or some that are not sealed.
pub struct Bundle {
    pub(super) segment: Option<i64>,
    pub rows: Vec<TurnRow>,
}

/// A turn, and the text that it is to have: `None` deletes it.
pub type Revision<'a> = (&'a StoredTurn, Option<Redacted>);

impl Reader<'_> {
    /// The bundles that these turns are in.
    pub fn bundles(&self, rows: &BTreeSet<TurnRow>) -> Result<Vec<Bundle>> {
        let query = "WITH named AS (SELECT segment, id FROM turns WHERE id IN (SELECT value FROM json_each(?)))
            SELECT segment, id FROM turns WHERE segment IN (SELECT segment FROM named)
            UNION SELECT segment, id FROM named ORDER BY segment, id";
        let rows: Vec<(Option<i64>, TurnRow)> =
            self.rows(query, [JsonColumn(rows)], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let together = rows.chunk_by(|a, b| a.0 == b.0);
        let bounded = together.flat_map(|rows| rows.chunks(rows[0].0.map_or(RECENT_TURNS_AT_ONCE, |_| rows.len())));
        Ok(bounded.map(|rows| Bundle { segment: rows[0].0, rows: rows.iter().map(|row| row.1).collect() }).collect())
    }

    /// Every turn of a conversation, of whatever speaker.
    pub fn conversation_rows(&self, session: &str) -> Result<Vec<TurnRow>> {
        let query = "SELECT id FROM turns WHERE session = (SELECT id FROM sessions WHERE name = ?)";
        self.rows(query, [session], |row| Ok(row.get(0)?))
    }

    /// The row and key of each turn of these projects, in the order of the archive.
    pub fn turns_of_projects(&self, projects: &[Project]) -> Result<Vec<(TurnRow, Id)>> {
        let query = "SELECT id, key FROM turns
            WHERE project IN (SELECT id FROM projects WHERE name IN (SELECT value FROM json_each(?)))
            ORDER BY segment, id";
        self.rows(query, [JsonColumn(projects)], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Those of these turns that are in a project.
    pub fn rows_in(&self, project: &Project, rows: &[TurnRow]) -> Result<Vec<TurnRow>> {
        let query = "SELECT turns.id FROM json_each(?) CROSS JOIN turns ON turns.id = value WHERE project = ?";
        self.rows(query, (JsonColumn(rows), self.project_number(project)?), |row| Ok(row.get(0)?))
    }

    /// The turns up to `row` that are from before a time.
    pub fn rows_older(&self, time: Timestamp, row: TurnRow) -> Result<BTreeSet<TurnRow>> {
        let query = "SELECT id FROM turns WHERE time < ? AND id <= ?";
        Ok(self.rows(query, (Millis(time), row), |row| Ok(row.get(0)?))?.into_iter().collect())
    }

    pub fn latest_turn_time(&self) -> Result<Option<Timestamp>> {
        Ok(self.value("SELECT max(time) FROM turns", [])?.map(|Millis(time)| time))
    }

    pub fn titles(&self) -> Result<Vec<(String, Redacted)>> {
        self.rows("SELECT name, title FROM sessions WHERE title IS NOT NULL", [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The claims that no rebuild would make again.
    pub fn pinned_claims(&self) -> Result<Vec<Claim>> {
        self.rows("SELECT body FROM claims WHERE pinned", [], |row| Ok(row.get::<_, JsonColumn<_>>(0)?.0))
    }

    pub fn actions(&self) -> Result<Vec<Action>> {
        self.rows("SELECT body FROM actions", [], |row| Ok(row.get::<_, JsonColumn<_>>(0)?.0))
    }
}

impl Writer<'_> {
    /// Takes a bundle's turns back out of their segment, if they are in one, and revises some of them.
    /// [`Store::seal_again`] writes them to a new segment.
    pub fn revise_turns(&self, bundle: &Bundle, turns: &[StoredTurn], revisions: &[Revision]) -> Result<()> {
        if let Some(segment) = bundle.segment {
            ensure!(turns.len() == bundle.rows.len(), "an archive file is damaged, and has to be mended first");
            self.unseal(segment, turns)?;
        }
        for (stored, text) in revisions {
            self.unindex_turn(stored.row, &stored.turn.text)?;
            match text {
                Some(text) => {
                    self.run("UPDATE recent SET text = ? WHERE turn = ?", (text, stored.row))?;
                    self.index_turn(stored.row, text)?;
                }
                None => _ = self.run("DELETE FROM turns WHERE id = ?", [stored.row])?,
            }
        }
        Ok(())
    }

    /// Drops a conversation's title and outline, and has its digest made again from the turns that are left.
    pub fn drop_title_and_summaries(&self, session: &str) -> Result<()> {
        self.run("UPDATE sessions SET title = NULL WHERE name = ?", [session])?;
        self.delete_outline(session)?;
        self.redo_digest(session)
    }

    /// Forgets the names of projects, and the titles of conversations, that have no turn left.
    pub fn drop_unused_names(&self) -> Result<()> {
        self.run("DELETE FROM projects WHERE id NOT IN (SELECT project FROM turns)", [])?;
        self.run(
            "UPDATE sessions SET title = NULL WHERE title IS NOT NULL AND id NOT IN (SELECT session FROM turns)",
            [],
        )
        .map(drop)
    }

    /// Pins a claim and replaces its contents, unless it has been deleted.
    pub fn pin_claim_as(&self, claim: &Claim) -> Result<()> {
        self.change_records("UPDATE claims SET pinned = true, body = ? WHERE id = ?", (JsonColumn(claim), claim.id))
            .map(drop)
    }

    pub fn add_pinned_claim(&self, claim: &Claim) -> Result<()> {
        self.add_claim(claim)?;
        self.pin_claim_as(claim)
    }

    fn unpin_claim(&self, claim: Id) -> Result<()> {
        self.run("UPDATE claims SET pinned = false, compared = 0 WHERE id = ?", [claim]).map(drop)
    }

    pub fn delete_claim(&self, claim: Id) -> Result<()> {
        self.change_records("DELETE FROM claims WHERE id = ?", [claim]).map(drop)
    }

    pub fn delete_action(&self, action: Id) -> Result<()> {
        self.change_records("DELETE FROM actions WHERE id = ?", [action]).map(drop)
    }

    /// Prepares for a restore: deletes the actions, and the pinned claims that are not among `coming`. A claim whose
    /// turn has expired or lost its words stays, since nothing could distil it again. The judge's other claims are only
    /// unpinned, so that they keep their vectors.
    ///
    /// Returns the keys of the turns to judge again. What the judge makes of a turn depends on the records only through
    /// the turn's pinned claims.
    pub fn delete_records(&self, coming: &[Claim]) -> Result<BTreeSet<Id>> {
        let pinned = self.pinned_claims()?;
        let affected = pinned.iter().chain(coming).filter_map(|claim| Some(claim.source.as_ref()?.key)).collect();
        let (coming, mut detached) = (IdMap::from_iter(coming.iter().map(|claim| (claim.id, claim))), Vec::new());
        for claim in pinned {
            let is_found = matches!(claim.origin, Origin::Judge | Origin::Model);
            let source = claim.source.as_ref().filter(|_| is_found);
            let turn = source.map(|source| self.turn(source.key)).transpose()?.flatten();
            if is_found && turn.is_none_or(|stored| !stored.turn.text.contains(claim.own_words())) {
                detached.push(claim.id.0.cast_signed());
            } else if coming.get(&claim.id) != Some(&&claim) {
                match claim.origin {
                    Origin::Judge => self.unpin_claim(claim.id)?,
                    _ => self.delete_claim(claim.id)?,
                }
            }
        }
        for claim in coming.values() {
            // A vector must not outlive the words that it was made from.
            let reworded = "DELETE FROM claims WHERE id = ? AND NOT pinned AND body ->> 'text' != ?";
            self.change_records(reworded, (claim.id, &claim.text))?;
        }
        // A reflection that loses its notes is deleted, so its turns are unreflected and the links it overruled count
        // again.
        self.run("UPDATE claims SET compared = 0 WHERE turn IN (SELECT turn FROM reflected_turns)", [])?;
        self.run(
            "DELETE FROM reflections WHERE id NOT IN
                 (SELECT reflection FROM reflected_records WHERE record IN (SELECT value FROM json_each(?)))",
            [JsonColumn(detached)],
        )?;
        self.change_records("DELETE FROM shared_links", [])?;
        self.change_records("DELETE FROM actions", [])?;
        Ok(affected)
    }
}

impl Store {
    /// Removes the last copies of what has been deleted: replaced segments, and old pages in the write-ahead log.
    pub fn drop_traces(&self) -> Result<()> {
        self.sweep_segments()?;
        let deadline = Instant::now() + MAX_WAIT;
        while !self.shrink()? {
            ensure!(
                Instant::now() < deadline,
                "another program is reading the database, so old text is still in its log"
            );
            thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }
}
