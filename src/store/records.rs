//! Claims, the links between them, and the user's actions.

use anyhow::Result;

use super::columns::Json;
use super::{Reader, Writer};
use crate::id::Id;
use crate::memory::{Action, Change, Claim, Link, Origin, Records};
use crate::vector::Vector;

/// Counts changes to the records, so that a reader knows when to play them again.
const REVISION: &str = "records_revision";

/// How thoroughly a claim has been compared with the others.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Compared {
    ByWords = 1,
    ByMeaning = 2,
}

#[derive(Clone, Debug)]
pub struct StoredClaim {
    /// Its number in the order of arrival.
    pub arrival: i64,
    pub claim: Claim,
    pub vector: Option<Vector>,
}

impl Writer<'_> {
    /// Adds a claim unless its id is known. True if it was new.
    pub fn add_claim(&self, claim: &Claim) -> Result<bool> {
        let derived = matches!(claim.origin, Origin::Judge | Origin::Model);
        self.change_records(
            "INSERT OR IGNORE INTO claims (id, pinned, body) VALUES (?, ?, ?)",
            (claim.id, !derived, Json(claim)),
        )
    }

    pub fn set_claim_vector(&self, claim: Id, vector: &Vector) -> Result<()> {
        self.admit(vector)?;
        self.change_records("UPDATE claims SET vector = ? WHERE id = ?", (vector, claim)).map(drop)
    }

    pub fn set_compared(&self, claim: Id, compared: Compared) -> Result<()> {
        self.run("UPDATE claims SET compared = ? WHERE id = ?", (compared as u8, claim)).map(drop)
    }

    /// Does nothing if either claim has been deleted since the two were compared.
    pub fn add_link(&self, link: &Link) -> Result<()> {
        self.change_records(
            "INSERT OR REPLACE INTO links SELECT a.id, b.id, ?, ? FROM claims a, claims b WHERE a.id = ? AND b.id = ?",
            (link.relation, link.strength, link.earlier, link.later),
        )
        .map(drop)
    }

    /// Logs an action, and pins the claim that it names so that no rebuild takes that away.
    pub fn add_action(&self, action: &Action) -> Result<()> {
        if let Change::Edit { memory, .. } = &action.change {
            self.run("UPDATE claims SET pinned = true WHERE id = ?", [memory])?;
        }
        self.change_records("INSERT OR IGNORE INTO actions VALUES (?, ?)", (action.id, Json(action))).map(drop)
    }

    pub fn add_records(&self, records: &Records) -> Result<()> {
        records.claims.iter().try_for_each(|claim| self.add_claim(claim).map(drop))?;
        records.links.iter().try_for_each(|link| self.add_link(link))?;
        records.actions.iter().try_for_each(|action| self.add_action(action))
    }

    /// Drops all that distilling can work out again.
    pub fn drop_derived_records(&self) -> Result<()> {
        self.change_records("DELETE FROM links", [])?;
        self.change_records("DELETE FROM claims WHERE NOT pinned", [])?;
        self.run("UPDATE claims SET compared = 0", []).map(drop)
    }

    pub(super) fn change_records(&self, statement: &str, parameters: impl rusqlite::Params) -> Result<bool> {
        let changed = self.run(statement, parameters)? > 0;
        if changed {
            self.run("INSERT INTO marks VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1", [REVISION])?;
        }
        Ok(changed)
    }
}

impl Reader<'_> {
    pub fn records_revision(&self) -> Result<i64> {
        Ok(self.mark(REVISION)?.unwrap_or(0))
    }

    pub fn records(&self) -> Result<Records> {
        Ok(Records {
            claims: self.rows("SELECT body FROM claims", [], |row| Ok(row.get::<_, Json<_>>(0)?.0))?,
            links: self.rows("SELECT earlier, later, relation, strength FROM links", [], |row| {
                Ok(Link { earlier: row.get(0)?, later: row.get(1)?, relation: row.get(2)?, strength: row.get(3)? })
            })?,
            actions: self.rows("SELECT body FROM actions", [], |row| Ok(row.get::<_, Json<_>>(0)?.0))?,
        })
    }

    pub fn claim_vectors(&self) -> Result<Vec<(Id, Vector)>> {
        self.rows("SELECT id, vector FROM claims WHERE vector IS NOT NULL", [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The next claims that have not been compared this thoroughly.
    pub fn claims_to_compare(&self, wanted: Compared, limit: u32) -> Result<Vec<StoredClaim>> {
        self.claims_where("compared < 2 AND compared < ? LIMIT ?", (wanted as u8, limit))
    }

    pub fn count_to_compare(&self, wanted: Compared) -> Result<u64> {
        self.count("SELECT count(*) FROM claims WHERE compared < 2 AND compared < ?", [wanted as u8])
    }

    pub fn claims_after(&self, arrival: i64) -> Result<Vec<StoredClaim>> {
        self.claims_where("arrival > ? ORDER BY arrival", [arrival])
    }

    fn claims_where(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<StoredClaim>> {
        self.rows(&format!("SELECT arrival, body, vector FROM claims WHERE {condition}"), parameters, |row| {
            Ok(StoredClaim { arrival: row.get(0)?, claim: row.get::<_, Json<_>>(1)?.0, vector: row.get(2)? })
        })
    }
}
