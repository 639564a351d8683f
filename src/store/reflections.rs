//! Reflections, their queue of turns, outlines, and the tokens spent.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use super::columns::{JsonColumn, Millis};
use super::{Reader, TurnRow, Writer};
use crate::base::id::Id;
use crate::domain::memory::digest::Outline;
use crate::domain::memory::{Link, NoteFlaw, Reflection, Relation, Ruling};
use crate::domain::project::Project;

/// The SQL condition for the user's turns that no reflection has read.
const UNREFLECTED: &str =
    "speaker = 'user' AND manner NOT IN ('scripted', 'withdrawn') AND key NOT IN (SELECT turn FROM reflected_turns)";

/// A turn of the user's that no model has read.
#[derive(Clone, Debug)]
pub struct Unreflected {
    pub row: TurnRow,
    pub project: Project,
    pub time: Timestamp,
    pub client: String,
}

/// A project with turns in the queue.
#[derive(Clone, Debug)]
pub struct Waiting {
    pub project: Project,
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

impl AddAssign for Spent {
    fn add_assign(&mut self, more: Self) {
        self.requests += more.requests;
        self.input_tokens += more.input_tokens;
        self.output_tokens += more.output_tokens;
    }
}

/// Stores a reflection, or adds to it: each of its pages is stored under the same id.
pub(super) fn insert_reflection(sql: &Connection, reflection: &Reflection) -> Result<()> {
    let id = reflection.id;
    let before = sql.query_row("SELECT refused FROM reflections WHERE id = ?", [id], |row| row.get(0)).optional()?;
    let mut refused: BTreeMap<NoteFlaw, u32> = before.map(|JsonColumn(refused)| refused).unwrap_or_default();
    reflection.refused.iter().for_each(|(&flaw, count)| *refused.entry(flaw).or_default() += count);
    sql.execute(
        "INSERT INTO reflections VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET time = max(time, ?2), refused = ?4",
        (id, Millis(reflection.time), &reflection.by, JsonColumn(&refused)),
    )?;
    for turn in &reflection.turns {
        sql.prepare_cached("REPLACE INTO reflected_turns VALUES (?, ?)")?.execute((turn, id))?;
    }
    for record in &reflection.records {
        sql.prepare_cached("REPLACE INTO reflected_records VALUES (?, ?)")?.execute((id, record))?;
    }
    for Ruling { earlier, later, relation } in &reflection.rulings {
        let row = (earlier, later, relation, Link::CERTAIN, id);
        sql.prepare_cached("REPLACE INTO rulings VALUES (?, ?, ?, ?, ?)")?.execute(row)?;
    }
    Ok(())
}

impl Writer<'_> {
    pub fn add_reflection(&self, reflection: &Reflection) -> Result<()> {
        insert_reflection(self.sql, reflection)?;
        for turn in &reflection.turns {
            self.run("DELETE FROM reflection_queue WHERE turn = (SELECT id FROM turns WHERE key = ?)", [turn])?;
        }
        self.compare_guesses_again(reflection)
    }

    /// Deletes a reflection's record and outlines. The caller erases its claims and actions with a tombstone.
    pub fn delete_reflection(&self, reflection: &Reflection) -> Result<()> {
        let sessions = "SELECT sessions.name FROM reflected_turns JOIN turns ON key = turn
                        JOIN sessions ON sessions.id = session WHERE reflection = ?";
        self.run(&format!("DELETE FROM outlines WHERE session IN ({sessions})"), [reflection.id])?;
        self.run("DELETE FROM reflections WHERE id = ?", [reflection.id])?;
        self.compare_guesses_again(reflection)
    }

    /// Queues the claims of a reflection's turns for reconciling again, since [`Reader::is_overruled`] has changed for
    /// them.
    fn compare_guesses_again(&self, reflection: &Reflection) -> Result<()> {
        for turn in &reflection.turns {
            self.run("UPDATE claims SET compared = 0 WHERE turn = ? AND compared > 0", [turn])?;
        }
        self.count_revision()
    }

    /// Also gives a turn that was set aside another try.
    pub fn queue_for_reflection(&self, turn: TurnRow) -> Result<()> {
        self.run("REPLACE INTO reflection_queue SELECT id, false FROM turns WHERE id = ?", [turn]).map(drop)
    }

    pub fn set_turn_aside(&self, turn: TurnRow) -> Result<()> {
        self.run("UPDATE reflection_queue SET set_aside = true WHERE turn = ?", [turn]).map(drop)
    }

    pub fn retry_turns_set_aside(&self) -> Result<()> {
        self.run("UPDATE reflection_queue SET set_aside = false WHERE set_aside", []).map(drop)
    }

    /// Takes a project's turns up to a row out of the queue, and returns how many those were.
    pub fn unqueue(&self, project: &Project, upto: TurnRow) -> Result<usize> {
        self.run(
            "DELETE FROM reflection_queue WHERE NOT set_aside AND turn <= ?
             AND ? = (SELECT projects.name FROM turns JOIN projects ON projects.id = project WHERE turns.id = turn)",
            (upto, project),
        )
    }

    pub fn clear_queue_and_outlines(&self) -> Result<()> {
        self.run("DELETE FROM reflection_queue", [])?;
        self.run("DELETE FROM outlines", []).map(drop)
    }

    pub fn set_outline(&self, outline: &Outline) -> Result<()> {
        self.run("REPLACE INTO outlines VALUES (?, ?)", (&outline.session, JsonColumn(outline))).map(drop)
    }

    pub fn delete_outline(&self, session: &str) -> Result<()> {
        self.run("DELETE FROM outlines WHERE session = ?", [session]).map(drop)
    }

    /// Negative numbers correct an earlier estimate.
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
    /// Newest first.
    pub fn reflection_ids(&self) -> Result<Vec<Id>> {
        self.rows("SELECT id FROM reflections ORDER BY time DESC", [], |row| Ok(row.get(0)?))
    }

    pub fn reflection(&self, id: Id) -> Result<Option<Reflection>> {
        let ids = |query| self.rows(query, [id], |row| Ok(row.get(0)?));
        let found = self.rows("SELECT time, by, refused FROM reflections WHERE id = ?", [id], |row| {
            Ok(Reflection {
                id,
                time: row.get::<_, Millis>(0)?.0,
                by: row.get(1)?,
                refused: row.get::<_, JsonColumn<_>>(2)?.0,
                turns: ids("SELECT turn FROM reflected_turns WHERE reflection = ?")?,
                records: ids("SELECT record FROM reflected_records WHERE reflection = ?")?,
                rulings: self.rows(
                    "SELECT earlier, later, relation FROM rulings WHERE reflection = ?",
                    [id],
                    |row| Ok(Ruling { earlier: row.get(0)?, later: row.get(1)?, relation: row.get(2)? }),
                )?,
            })
        });
        Ok(found?.pop())
    }

    /// `None` once none of its turns is left.
    pub fn project_of_reflection(&self, id: Id) -> Result<Option<Project>> {
        let query = "SELECT projects.name FROM reflected_turns JOIN turns ON key = turn
                     JOIN projects ON projects.id = project WHERE reflection = ? LIMIT 1";
        self.value(query, [id])
    }

    pub fn reflected_count(&self) -> Result<u64> {
        self.count("SELECT count(*) FROM reflected_turns", [])
    }

    /// Whether a reflection has already decided the question that a local link answers.
    ///
    /// The model has said what each of its notes repeats or replaces in the project. It would also have closed a note
    /// that a turn it read had ended, so of such a turn's claims only an explicit request closes one.
    pub(super) fn is_overruled(&self, link: &Link) -> Result<bool> {
        let query = "SELECT CASE body ->> 'origin'
                         WHEN 'model' THEN body ->> 'project' IS NOT NULL
                         WHEN 'judge' THEN ?3 AND body ->> 'confidence' < 1 AND (
                             EXISTS (SELECT 1 FROM rulings WHERE (earlier = ?2 OR later = ?2) AND relation = 'repeats')
                             OR (SELECT body ->> 'origin' FROM claims WHERE id = ?2) = 'model')
                     END
                     FROM claims WHERE id = ?1 AND turn IN (SELECT turn FROM reflected_turns)";
        Ok(self.value(query, (link.later, link.earlier, link.relation != Relation::Repeats))?.unwrap_or(false))
    }

    /// Whether a model has linked this claim with another.
    pub(super) fn is_ruled_on(&self, claim: Id) -> Result<bool> {
        Ok(self.count("SELECT count(*) FROM rulings WHERE earlier = ?1 OR later = ?1", [claim])? > 0)
    }

    /// A project's unreflected turns up to a row, oldest first.
    pub fn unreflected(&self, project: &Project, upto: TurnRow, only_queued: bool) -> Result<Vec<Unreflected>> {
        let queued = "AND turns.id IN (SELECT turn FROM reflection_queue WHERE NOT set_aside)";
        let queued = if only_queued { queued } else { "" };
        self.unreflected_where(
            &format!("projects.name = ? AND turns.id <= ? {queued} ORDER BY time, 1"),
            (project, upto),
        )
    }

    /// The unreflected turns of every project in a range of rows, from a time on.
    pub fn unreflected_between(&self, after: TurnRow, upto: TurnRow, since: Timestamp) -> Result<Vec<Unreflected>> {
        self.unreflected_where("turns.id > ? AND turns.id <= ? AND time >= ?", (after, upto, Millis(since)))
    }

    fn unreflected_where(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<Unreflected>> {
        let query = format!(
            "SELECT turns.id, projects.name, time, client FROM turns JOIN projects ON projects.id = project
             WHERE {UNREFLECTED} AND {condition}"
        );
        self.rows(&query, parameters, |row| {
            let time = row.get::<_, Millis>(2)?.0;
            Ok(Unreflected { row: row.get(0)?, project: row.get(1)?, time, client: row.get(3)? })
        })
    }

    /// The rows of the user's turns in a project since a time, newest first.
    pub fn user_turns_since(&self, project: &Project, since: Timestamp) -> Result<Vec<TurnRow>> {
        let query = "SELECT turns.id FROM turns JOIN projects ON projects.id = project
                     WHERE speaker = 'user' AND projects.name = ? AND time >= ? ORDER BY time DESC";
        self.rows(query, (project, Millis(since)), |row| Ok(row.get(0)?))
    }

    /// The projects with queued turns, the most recently active first.
    pub fn waiting_for_reflection(&self) -> Result<Vec<Waiting>> {
        let query = "SELECT projects.name, count(*), max(time)
                     FROM reflection_queue CROSS JOIN turns ON turns.id = turn JOIN projects ON projects.id = project
                     WHERE NOT set_aside GROUP BY project ORDER BY max(time) DESC";
        self.rows(query, [], |row| {
            let last_time = row.get::<_, Millis>(2)?.0;
            Ok(Waiting { project: row.get(0)?, turns: row.get::<_, u32>(1)?.into(), last_time })
        })
    }

    /// How many turns wait, and how many are set aside.
    pub fn reflection_queue_counts(&self) -> Result<(u64, u64)> {
        let count = |set_aside| self.count("SELECT count(*) FROM reflection_queue WHERE set_aside = ?", [set_aside]);
        Ok((count(false)?, count(true)?))
    }

    pub fn outline(&self, session: &str) -> Result<Option<Outline>> {
        Ok(self.value::<JsonColumn<_>>("SELECT body FROM outlines WHERE session = ?", [session])?.map(|json| json.0))
    }

    pub fn outlines(&self) -> Result<Vec<Outline>> {
        self.rows("SELECT body FROM outlines", [], |row| Ok(row.get::<_, JsonColumn<_>>(0)?.0))
    }

    /// The tokens spent on one day, or with `None` on all.
    pub fn spent(&self, day: Option<Date>) -> Result<Spent> {
        let query = "SELECT sum(requests), sum(input), sum(output) FROM spending WHERE ?1 IS NULL OR day = ?1";
        let sums = self.rows(query, [day.map(|day| day.to_string())], |row| {
            let sum = |column| row.get::<_, Option<i64>>(column).map(Option::unwrap_or_default);
            Ok(Spent { requests: sum(0)?, input_tokens: sum(1)?, output_tokens: sum(2)? })
        })?;
        Ok(sums.first().copied().unwrap_or_default())
    }
}
