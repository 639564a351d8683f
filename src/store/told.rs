//! What each conversation was told, and the log of injections. Both keep only their latest rows.

use anyhow::Result;

use super::columns::JsonColumn;
use super::{Reader, Writer};
use crate::base::id::Id;
use crate::domain::memory::told::{InjectedSet, Injection};

/// A conversation that has been idle while this many others ran gets the whole block again.
const MAX_CONVERSATIONS: u32 = 2000;
const MAX_INJECTIONS: u32 = 500;

impl Writer<'_> {
    pub fn set_told(&self, session: &str, told: &InjectedSet) -> Result<()> {
        self.run("INSERT OR REPLACE INTO told (session, body) VALUES (?, ?)", (session, JsonColumn(told)))?;
        self.run(
            "DELETE FROM told WHERE id <= (SELECT id FROM told ORDER BY id DESC LIMIT 1 OFFSET ?)",
            [MAX_CONVERSATIONS],
        )
        .map(drop)
    }

    pub fn add_announced(&self, announcement: Id) -> Result<()> {
        self.set_meta(&announced(announcement), true)
    }

    pub fn add_injection(&self, injection: &Injection) -> Result<()> {
        self.run("INSERT INTO injections (body) VALUES (?)", [JsonColumn(injection)])?;
        self.run("DELETE FROM injections WHERE id <= last_insert_rowid() - ?", [MAX_INJECTIONS]).map(drop)
    }

    /// Deletes the entries that `goes` picks. Of the others, those that `loses_text` picks lose their context text and
    /// their notice.
    pub fn clear_injections(
        &self,
        goes: impl Fn(&Injection) -> bool,
        loses_text: impl Fn(&Injection) -> bool,
    ) -> Result<()> {
        for (number, injection) in self.injections(None, MAX_INJECTIONS)? {
            if goes(&injection) {
                self.run("DELETE FROM injections WHERE id = ?", [number])?;
            } else if injection.printed().next().is_some() && loses_text(&injection) {
                let cleared = Injection { text: None, notice: None, ..injection };
                self.run("UPDATE injections SET body = ? WHERE id = ?", (JsonColumn(&cleared), number))?;
            }
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// `None` if the conversation has had no prompt yet.
    pub fn told(&self, session: &str) -> Result<Option<InjectedSet>> {
        Ok(self
            .value::<JsonColumn<InjectedSet>>("SELECT body FROM told WHERE session = ?", [session])?
            .map(|told| told.0))
    }

    pub fn announced_among(&self, announcements: &[Id]) -> Result<Vec<Id>> {
        let made = announcements.iter().map(|&id| Ok(self.meta::<bool>(&announced(id))?.map(|_| id)));
        made.filter_map(Result::transpose).collect()
    }

    /// The memories that each conversation has been told.
    pub fn all_told(&self) -> Result<Vec<(String, InjectedSet)>> {
        self.rows("SELECT session, body FROM told", [], |row| Ok((row.get(0)?, row.get::<_, JsonColumn<_>>(1)?.0)))
    }

    /// Changes when an entry is added to the log or deleted from it.
    pub fn injections_revision(&self) -> Result<i64> {
        Ok(self.value("SELECT coalesce(sum(id), 0) FROM injections", [])?.unwrap_or(0))
    }

    /// The latest entries whose numbers are below `before`, newest first.
    pub fn injections(&self, before: Option<i64>, limit: u32) -> Result<Vec<(i64, Injection)>> {
        self.rows(
            "SELECT id, body FROM injections WHERE id < ? ORDER BY id DESC LIMIT ?",
            (before.unwrap_or(i64::MAX), limit),
            |row| Ok((row.get(0)?, row.get::<_, JsonColumn<_>>(1)?.0)),
        )
    }
}

fn announced(announcement: Id) -> String {
    format!("announced {announcement}")
}
