//! The log of changed records, and reading single records, for the snapshot and the vector index.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;

use super::Reader;
use super::columns::JsonColumn;
use crate::base::id::{Id, IdMap};
use crate::domain::memory::{Action, Claim, Link, RecordSource};
use crate::domain::project::Project;
use crate::domain::vector::Vector;

/// A position in the log of changes. It has the record's id too, since a replaced database reuses the numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ChangeCursor(i64, Id);

impl Reader<'_> {
    pub fn last_change(&self) -> Result<ChangeCursor> {
        let query = "SELECT number, record FROM record_changes ORDER BY number DESC LIMIT 1";
        Ok(self.rows(query, [], |row| Ok(ChangeCursor(row.get(0)?, row.get(1)?)))?.pop().unwrap_or_default())
    }

    /// The ids of the claims and actions that have changed. `None` if the log doesn't reach back that far.
    pub fn changed_since(&self, ChangeCursor(number, record): ChangeCursor) -> Result<Option<HashSet<Id>>> {
        if self.value("SELECT record FROM record_changes WHERE number = ?", [number])? != Some(record) {
            return Ok(None);
        }
        let changed = self.rows("SELECT record FROM record_changes WHERE number > ?", [number], |row| Ok(row.get(0)?));
        Ok(Some(changed?.into_iter().collect()))
    }

    /// Visits the id, project and vector of each claim that has a vector, of all or only of these.
    pub fn scan_claim_vectors(
        &self,
        only: Option<&HashSet<Id>>,
        mut visit: impl FnMut(Id, Option<Project>, Vector),
    ) -> Result<()> {
        const ALL: &str = "SELECT id, body ->> 'project', vector FROM claims WHERE vector IS NOT NULL";
        let mut read = |row: &rusqlite::Row| {
            visit(row.get(0)?, row.get(1)?, row.get(2)?);
            Ok(())
        };
        let Some(only) = only else { return self.rows(ALL, [], read).map(drop) };
        let one = format!("{ALL} AND id = ?");
        only.iter().try_for_each(|id| self.rows(&one, [id], &mut read).map(drop))
    }

    /// The claims with these ids. Missing ones are skipped.
    pub fn claims(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Claim>> {
        ids.into_iter().filter_map(|id| self.claim(id).transpose()).collect()
    }
}

impl RecordSource for Reader<'_> {
    fn claim(&self, id: Id) -> Result<Option<Claim>> {
        Ok(self.value("SELECT body FROM claims WHERE id = ?", [id])?.map(|JsonColumn(claim)| claim))
    }

    fn action(&self, id: Id) -> Result<Option<Action>> {
        Ok(self.value("SELECT body FROM actions WHERE id = ?", [id])?.map(|JsonColumn(action)| action))
    }

    fn links_to_earlier(&self, later: Id) -> Result<Vec<Link>> {
        self.links_from("links_in_force WHERE later = ?", [later])
    }

    fn linked_later(&self, earlier: Id) -> Result<Vec<Id>> {
        self.rows("SELECT later FROM links_in_force WHERE earlier = ?", [earlier], |row| Ok(row.get(0)?))
    }

    fn redated(&self) -> Result<IdMap<Timestamp>> {
        Reader::redated(self)
    }
}
