//! What waits for the language model, what it has said, and what that cost.

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::columns::{JsonColumn, Millis};
use super::{Reader, TurnRow, Writer};
use crate::base::id::Id;
use crate::domain::memory::digest::Outline;
use crate::domain::memory::{Link, Review};
use crate::domain::project::Project;
use crate::domain::turn::Speaker;

/// A turn whose replies were of no use this often is set aside.
pub const MAX_FAILURES: u32 = 2;

const UNREVIEWED: &str = "speaker = ?1 AND key NOT IN (SELECT turn FROM reviews)";

/// A conversation with turns in the queue.
#[derive(Clone, Debug)]
pub struct Waiting {
    pub session: String,
    pub turns: u64,
    pub last_time: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub requests: i64,
    pub input_tokens: i64,
    pub output_tokens: i64,
}

impl Spent {
    pub fn tokens(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens).max(0) as u64
    }
}

impl Writer<'_> {
    /// Also gives a turn that was set aside another try.
    pub fn queue_for_review(&self, turn: TurnRow) -> Result<()> {
        self.run("REPLACE INTO review_queue SELECT id, 0 FROM turns WHERE id = ?", [turn]).map(drop)
    }

    pub fn unqueue(&self, turn: TurnRow) -> Result<()> {
        self.run("DELETE FROM review_queue WHERE turn = ?", [turn]).map(drop)
    }

    pub fn count_review_failures(&self, turn: TurnRow, failures: u32) -> Result<()> {
        self.run("UPDATE review_queue SET failures = failures + ? WHERE turn = ?", (failures, turn)).map(drop)
    }

    pub fn clear_review_failures(&self) -> Result<()> {
        self.run("UPDATE review_queue SET failures = 0 WHERE failures > 0", []).map(drop)
    }

    /// Keeps a review and applies it to the turn's claims, unless the turn has one already.
    pub fn add_review(&self, review: &Review) -> Result<()> {
        self.run("DELETE FROM review_queue WHERE turn = (SELECT id FROM turns WHERE key = ?)", [review.turn])?;
        let row = (review.turn, review.fingerprint, JsonColumn(review));
        if !self.change_records("INSERT OR IGNORE INTO reviews VALUES (?, ?, ?)", row)? {
            return Ok(());
        }
        for ruling in &review.rulings {
            let row = (ruling.earlier, ruling.later, ruling.relation, Link::CERTAIN, review.turn);
            self.run("REPLACE INTO rulings VALUES (?, ?, ?, ?, ?)", row)?;
        }
        self.set_judged(review.turn, &self.derived_claims(review.turn)?)
    }

    /// For taking text out of a review.
    pub fn revise_review(&self, review: &Review) -> Result<()> {
        let row = (review.fingerprint, JsonColumn(review), review.turn);
        self.run("UPDATE reviews SET fingerprint = ?, body = ? WHERE turn = ?", row).map(drop)
    }

    pub fn delete_review(&self, turn: Id) -> Result<()> {
        self.change_records("DELETE FROM reviews WHERE turn = ?", [turn]).map(drop)
    }

    pub fn set_outline(&self, outline: &Outline) -> Result<()> {
        self.run("REPLACE INTO outlines VALUES (?, ?)", (&outline.session, JsonColumn(outline))).map(drop)
    }

    pub fn delete_outline(&self, session: &str) -> Result<()> {
        self.run("DELETE FROM outlines WHERE session = ?", [session]).map(drop)
    }

    /// Leaves nothing that the model said, and nothing waiting for it. Its claims go as their turns are judged again.
    pub fn delete_reviews(&self) -> Result<()> {
        self.run("DELETE FROM review_queue", [])?;
        self.run("DELETE FROM outlines", [])?;
        self.change_records("DELETE FROM reviews", []).map(drop)
    }

    /// Negative numbers correct an earlier guess.
    pub fn add_spending(&self, day: Date, spent: Spent) -> Result<()> {
        self.run(
            "INSERT INTO spending VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET requests = requests + ?2, input = input + ?3, output = output + ?4",
            (day.to_string(), spent.requests, spent.input_tokens, spent.output_tokens),
        )
        .map(drop)
    }
}

impl Reader<'_> {
    /// The user's turns in a range of rows, from a time on, that have no review and don't wait for one.
    pub fn unreviewed(&self, after: TurnRow, upto: TurnRow, since: Timestamp) -> Result<Vec<(TurnRow, Project)>> {
        let query = format!(
            "SELECT turns.id, projects.name FROM turns JOIN projects ON projects.id = project
             WHERE {UNREVIEWED} AND turns.id > ?2 AND turns.id <= ?3 AND time >= ?4
               AND turns.id NOT IN (SELECT turn FROM review_queue WHERE failures < {MAX_FAILURES})
             ORDER BY turns.id"
        );
        self.rows(&query, (Speaker::User, after, upto, Millis(since)), |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Those since a time first, and otherwise in the order in which they were held.
    pub fn waiting_for_review(&self, first_since: Timestamp) -> Result<Vec<Waiting>> {
        let query = "SELECT sessions.name, count(*), max(time)
             FROM review_queue CROSS JOIN turns ON turns.id = turn JOIN sessions ON sessions.id = session
             WHERE failures < ? GROUP BY session ORDER BY max(time) < ?, min(time)";
        self.rows(query, (MAX_FAILURES, Millis(first_since)), |row| {
            Ok(Waiting {
                session: row.get(0)?,
                turns: row.get::<_, u32>(1)?.into(),
                last_time: row.get::<_, Millis>(2)?.0,
            })
        })
    }

    /// A conversation's first turns in the queue, with how often each has failed.
    pub fn queued_in(&self, session: &str, limit: u32) -> Result<Vec<(TurnRow, u32)>> {
        let query = "SELECT turn, failures FROM turns JOIN review_queue ON turn = turns.id
             WHERE session = (SELECT id FROM sessions WHERE name = ?) AND failures < ? ORDER BY turn LIMIT ?";
        self.rows(query, (session, MAX_FAILURES, limit), |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// How many turns wait, and how many are set aside.
    pub fn review_queue_counts(&self) -> Result<(u64, u64)> {
        let waiting = self.count("SELECT count(*) FROM review_queue WHERE failures < ?", [MAX_FAILURES])?;
        Ok((waiting, self.count("SELECT count(*) FROM review_queue", [])? - waiting))
    }

    pub fn review(&self, turn: Id) -> Result<Option<Review>> {
        Ok(self.value::<JsonColumn<_>>("SELECT body FROM reviews WHERE turn = ?", [turn])?.map(|json| json.0))
    }

    /// The latest of a turn with this fingerprint.
    pub fn review_like(&self, fingerprint: Id) -> Result<Option<Review>> {
        let query = "SELECT body FROM reviews WHERE fingerprint = ? ORDER BY body ->> 'time' DESC LIMIT 1";
        Ok(self.value::<JsonColumn<_>>(query, [fingerprint])?.map(|json| json.0))
    }

    pub fn reviews(&self) -> Result<Vec<Review>> {
        self.rows("SELECT body FROM reviews", [], |row| Ok(row.get::<_, JsonColumn<_>>(0)?.0))
    }

    pub fn review_count(&self) -> Result<u64> {
        self.count("SELECT count(*) FROM reviews", [])
    }

    pub fn outline(&self, session: &str) -> Result<Option<Outline>> {
        Ok(self.value::<JsonColumn<_>>("SELECT body FROM outlines WHERE session = ?", [session])?.map(|json| json.0))
    }

    pub fn outlines(&self) -> Result<Vec<Outline>> {
        self.rows("SELECT body FROM outlines", [], |row| Ok(row.get::<_, JsonColumn<_>>(0)?.0))
    }

    /// On one day, or on all.
    pub fn spent(&self, day: Option<Date>) -> Result<Spent> {
        let query = "SELECT sum(requests), sum(input), sum(output) FROM spending WHERE ?1 IS NULL OR day = ?1";
        let sums = self.rows(query, [day.map(|day| day.to_string())], |row| {
            let sum = |column| row.get::<_, Option<i64>>(column).map(Option::unwrap_or_default);
            Ok(Spent { requests: sum(0)?, input_tokens: sum(1)?, output_tokens: sum(2)? })
        })?;
        Ok(sums.first().copied().unwrap_or_default())
    }
}
