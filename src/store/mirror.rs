//! Hashes of what each Markdown file held at each revision. They tell a user's edit from the saving of a stale buffer.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::columns::JsonColumn;
use super::{Reader, Writer};
use crate::base::id::Id;
use crate::domain::memory::{Kind, State};
use crate::domain::project::Project;

const PROJECTS: &str = "mirrored_projects";

/// Revisions kept for each file. No editor's buffer stays open over so many.
const MAX_REVISIONS: u32 = 1000;

/// The parts of an entry that can be edited.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Written {
    pub text: Id,
    pub tags: Id,
    pub kind: Kind,
    pub state: State,
}

impl Reader<'_> {
    /// The projects that may have Markdown files.
    pub fn mirrored_projects(&self) -> Result<BTreeSet<Project>> {
        Ok(self.meta(PROJECTS)?.map(|JsonColumn(projects)| projects).unwrap_or_default())
    }

    /// A file's entries at a revision, or `None` if this database never wrote that revision.
    pub fn mirrored(&self, file: Id, revision: Id) -> Result<Option<HashMap<Id, Written>>> {
        let query = "SELECT number FROM mirror_revisions WHERE id = ? AND file = ?";
        self.value(query, (revision, file))?.map(|number| self.mirrored_at(file, number)).transpose()
    }

    fn mirrored_at(&self, file: Id, number: i64) -> Result<HashMap<Id, Written>> {
        let query = "SELECT memory, written FROM mirror_entries WHERE file = ?1 AND since <= ?2 AND (until IS NULL OR until > ?2)";
        let entries = self.rows(query, (file, number), |row| Ok((row.get(0)?, row.get::<_, JsonColumn<_>>(1)?.0)))?;
        Ok(entries.into_iter().collect())
    }
}

impl Writer<'_> {
    pub fn set_mirrored_projects(&self, projects: &BTreeSet<Project>) -> Result<()> {
        self.set_meta(PROJECTS, JsonColumn(projects))
    }

    /// Drops the hashes of these memories' texts, which could confirm a guess at a forgotten text.
    pub fn drop_mirrored(&self, memories: &HashSet<Id>) -> Result<()> {
        memories
            .iter()
            .try_for_each(|memory| self.run("DELETE FROM mirror_entries WHERE memory = ?", [memory]).map(drop))
    }

    /// Notes what a file is about to hold, and returns the revision for its header.
    pub fn add_mirror_revision(&self, file: Id, entries: &HashMap<Id, Written>) -> Result<Id> {
        let revision = Id::random();
        self.run("INSERT INTO mirror_revisions (id, file) VALUES (?, ?)", (revision, file))?;
        let number = self.sql.last_insert_rowid();
        let before = self.mirrored_at(file, number)?;
        for (memory, _) in before.iter().filter(|&(memory, old)| entries.get(memory) != Some(old)) {
            let close = "UPDATE mirror_entries SET until = ? WHERE file = ? AND memory = ? AND until IS NULL";
            self.run(close, (number, file, memory))?;
        }
        for (memory, written) in entries.iter().filter(|&(memory, new)| before.get(memory) != Some(new)) {
            self.run(
                "INSERT INTO mirror_entries VALUES (?, ?, ?, NULL, ?)",
                (file, memory, number, JsonColumn(written)),
            )?;
        }
        let query = "SELECT number FROM mirror_revisions WHERE file = ? ORDER BY number DESC LIMIT 1 OFFSET ?";
        if let Some(too_old) = self.value::<i64>(query, (file, MAX_REVISIONS))? {
            self.run("DELETE FROM mirror_revisions WHERE file = ? AND number <= ?", (file, too_old))?;
            self.run("DELETE FROM mirror_entries WHERE file = ? AND until <= ?", (file, too_old))?;
        }
        Ok(revision)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Store;

    #[test]
    fn only_the_latest_revisions_of_a_file_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let written = |text| Written { text: Id(text), tags: Id(0), kind: Kind::Fact, state: State::Active };
        let entries = |number: u32| HashMap::from([(Id(1), written(0)), (Id(2), written(number.into()))]);
        let check = |store: &Writer| {
            let quiet = store.add_mirror_revision(Id(8), &entries(0))?;
            let revisions = (0..MAX_REVISIONS + 50).map(|number| store.add_mirror_revision(Id(9), &entries(number)));
            let revisions: Vec<Id> = revisions.collect::<Result<_>>()?;
            assert_eq!(store.mirrored(Id(8), quiet)?, Some(entries(0)));
            assert_eq!(store.mirrored(Id(9), revisions[49])?, None);
            assert_eq!(store.mirrored(Id(9), revisions[50])?, Some(entries(50)));
            assert!(store.count("SELECT count(*) FROM mirror_entries", [])? < u64::from(MAX_REVISIONS) + 5);
            Ok(())
        };
        Store::new(folder.path()).write(check).unwrap();
    }
}
