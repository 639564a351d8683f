//! Format 1 kept a language model's review of each turn, in the database and in backups. They become one reflection.
//!
//! That reflection marks no turn as read, since a review saw each conversation alone and missed what runs across them.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Connection;
use serde::Deserialize;

use crate::base::id::Id;
use crate::domain::memory::{Action, Claim, Reflection, Ruling};
use crate::store::columns::JsonColumn;
use crate::store::reflections::insert_reflection;

#[derive(Deserialize)]
pub struct Review {
    time: Timestamp,
    claims: Vec<Claim>,
    /// The judge's claims that were reworded, under the same id, or rejected.
    overruled: BTreeSet<Id>,
    rulings: Vec<Ruling>,
}

impl Review {
    pub fn into_records(self) -> (Vec<Claim>, Vec<Action>, Reflection) {
        let rejected = self.overruled.iter().filter(|&&id| self.claims.iter().all(|claim| claim.id != id));
        let dropping = |&id: &Id| Action::dropping(id, Id::of(["rejected", &id.to_string()]), self.time);
        let drops: Vec<Action> = rejected.map(dropping).collect();
        let reflection = Reflection {
            id: Id::of(["reviews"]),
            time: self.time,
            by: "reviews by memtail 0.1".to_owned(),
            records: self.claims.iter().map(|claim| claim.id).chain(drops.iter().map(|drop| drop.id)).collect(),
            rulings: self.rulings,
            ..Reflection::default()
        };
        (self.claims, drops, reflection)
    }
}

/// Converts the `reviews` table. Its claims are in `claims` already, and only need pinning.
pub fn convert(sql: &Connection) -> Result<()> {
    let mut reviews = sql.prepare("SELECT body FROM reviews")?;
    for review in reviews.query_map([], |row| row.get::<_, JsonColumn<Review>>(0))? {
        let (claims, drops, reflection) = review?.0.into_records();
        for claim in claims {
            sql.execute("UPDATE claims SET pinned = true WHERE id = ?", [claim.id])?;
        }
        for drop in drops {
            sql.execute("INSERT OR IGNORE INTO actions VALUES (?, ?)", (drop.id, JsonColumn(&drop)))?;
        }
        insert_reflection(sql, &reflection)?;
    }
    drop(reviews);
    Ok(sql.execute_batch("DROP TABLE reviews")?)
}
