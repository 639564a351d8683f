//! The digests of conversations, and which conversations have gone on since theirs was made.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use rusqlite::Params;

use super::columns::{JsonColumn, Millis};
use super::turns::SPOKEN;
use super::withdrawals::SHOWN;
use super::{Reader, TurnRow, Writer};
use crate::base::clock;
use crate::domain::memory::digest::{Digest, Summary};
use crate::domain::project::{Project, Scope};
use crate::domain::turn::Speaker;
use crate::domain::work::Work;

/// Every turn up to this one is covered by a digest.
const POSITION: &str = "digest_position";

/// The `FROM` and `WHERE` of the turns that no digest covers. `?1` is the value of [`POSITION`].
const UNCOVERED: &str =
    "turns LEFT JOIN digests ON digests.session = turns.session WHERE turns.id > ?1 AND turns.id > coalesce(upto, 0)";

/// A conversation with turns that its digest doesn't cover.
#[derive(Clone, Debug)]
pub struct Undigested {
    pub session: String,
    pub project: Project,
    pub role: Option<String>,
    pub turns: u64,
    /// How many of those turns are the user's.
    pub exchanges: u64,
    pub last_time: Timestamp,
}

impl Writer<'_> {
    /// Stores a digest that covers its conversation as far as the turn `upto`.
    pub fn set_digest(&self, digest: &Digest, upto: TurnRow) -> Result<()> {
        // Digests dated in the future would sort as the latest for ever. Move their sort keys to yesterday, keeping
        // their order: 100 seconds ahead become one millisecond.
        let now = clock::now();
        let yesterday = now - SignedDuration::from_hours(24);
        self.run(
            "UPDATE digests SET ended = ?1 + (ended - ?2) / 100000 WHERE ended > ?2",
            (Millis(yesterday), Millis(now)),
        )?;
        self.run(
            "INSERT OR REPLACE INTO digests SELECT id, ?, ?, ?, ? FROM sessions WHERE name = ?",
            (&digest.project, Millis(digest.ended.min(now)), upto, JsonColumn(digest), &digest.session),
        )
        .map(drop)
    }

    /// Moves the position up to the first turn that is not covered.
    pub fn advance_digests(&self) -> Result<()> {
        let query = format!(
            "SELECT coalesce((SELECT turns.id - 1 FROM {UNCOVERED} AND {SHOWN} ORDER BY turns.id LIMIT 1), (SELECT max(id) FROM turns))"
        );
        let position: Option<TurnRow> = self.value(&query, [self.digest_position()?])?;
        self.set_meta(POSITION, position.unwrap_or(0))
    }

    /// Drops a conversation's digest. It is made again from the turns that are left.
    pub fn redo_digest(&self, session: &str) -> Result<()> {
        const SESSION: &str = "session = (SELECT id FROM sessions WHERE name = ?)";
        self.run(&format!("DELETE FROM digests WHERE {SESSION}"), [session])?;
        let first: Option<TurnRow> = self.value(&format!("SELECT min(id) FROM turns WHERE {SESSION}"), [session])?;
        self.set_meta(POSITION, self.digest_position()?.min(first.unwrap_or(TurnRow::MAX) - 1))
    }

    pub fn redo_all_digests(&self) -> Result<()> {
        self.run("DELETE FROM digests", [])?;
        self.set_meta(POSITION, 0)
    }
}

impl Reader<'_> {
    pub fn digest(&self, session: &str) -> Result<Option<Digest>> {
        Ok(self.digests_where("sessions.name = ?", [session])?.pop())
    }

    /// A conversation's digest with no summary yet, and its last turn.
    pub fn blank_digest(&self, session: &str) -> Result<Option<(Digest, TurnRow)>> {
        let query = format!(
            "SELECT projects.name, role, client, started, ended, exchanges, title, upto
             FROM (SELECT coalesce(min(time) FILTER (WHERE {SPOKEN}), min(time)) AS started,
                           max(time) AS ended, sum(speaker = ?2) AS exchanges, max(id) AS upto
                   FROM turns WHERE session = (SELECT id FROM sessions WHERE name = ?1) AND {SHOWN})
             JOIN turns ON turns.id = upto
             JOIN sessions ON sessions.id = turns.session JOIN projects ON projects.id = turns.project"
        );
        let mut found = self.rows(&query, (session, Speaker::User), |row| {
            let digest = Digest {
                session: session.to_owned(),
                project: row.get(0)?,
                role: row.get(1)?,
                client: row.get(2)?,
                started: row.get::<_, Millis>(3)?.0,
                ended: row.get::<_, Millis>(4)?.0,
                exchanges: row.get::<_, u32>(5)?.into(),
                title: row.get(6)?,
                summary: Summary::default(),
                work: Work::default(),
            };
            Ok((digest, row.get(7)?))
        })?;
        Ok(found.pop())
    }

    /// The digests that a scope sees, the latest first.
    pub fn digests(&self, scope: &Scope, except: &[&str], skip: u32, limit: u32) -> Result<Vec<Digest>> {
        // SQLite folds the case of ASCII letters alone.
        let roles = scope.role.as_ref().map(|_| {
            let all = self.session_roles()?.into_iter().map(|(_, role)| role);
            anyhow::Ok(all.filter(|role| scope.sees(None, Some(role))).collect::<BTreeSet<_>>())
        });
        let project = if scope.project.is_some() { "project = ?1" } else { "?1 IS NULL" };
        self.digests_where(
            &format!(
                "{project} AND (?2 IS NULL OR role IS NULL OR role IN (SELECT value FROM json_each(?2)))
                 AND name NOT IN (SELECT value FROM json_each(?5))
                 AND EXISTS (SELECT 1 FROM turns WHERE turns.session = sessions.id AND {SPOKEN} AND {SHOWN})
                 ORDER BY ended DESC, digests.session DESC LIMIT ?3 OFFSET ?4"
            ),
            (&scope.project, roles.transpose()?.map(JsonColumn), limit, skip, JsonColumn(except)),
        )
    }

    /// The latest digests of conversations that ended on a branch.
    pub fn digests_on_branch(&self, project: &Project, branch: &str, limit: u32) -> Result<Vec<Digest>> {
        let condition = "project = ? AND body ->> '$.work.branch' = ? ORDER BY ended DESC LIMIT ?";
        self.digests_where(condition, (project, branch, limit))
    }

    /// The work that a conversation's stored digest sums up, and the last turn that it covers.
    pub fn digested_work(&self, session: &str) -> Result<(Work, TurnRow)> {
        let query = "SELECT body -> 'work', upto FROM digests JOIN sessions ON sessions.id = session WHERE name = ?";
        let mut found = self.rows(query, [session], |row| Ok((row.get::<_, JsonColumn<Work>>(0)?.0, row.get(1)?)))?;
        Ok(found.pop().unwrap_or_default())
    }

    /// The first few conversations whose ids start this way.
    pub fn sessions_starting(&self, prefix: &str, limit: u32) -> Result<Vec<String>> {
        let query = "SELECT name FROM sessions WHERE name >= ?1 AND name <= ?1 || char(1114111) ORDER BY name LIMIT ?2";
        self.rows(query, (prefix, limit), |row| Ok(row.get(0)?))
    }

    /// The conversations of the first `most_turns` turns that are not covered, in the order of capture.
    pub fn undigested(&self, most_turns: u32) -> Result<Vec<Undigested>> {
        let query = format!(
            "SELECT sessions.name, projects.name, count(*), sum(speaker = ?3), max(time), role
             FROM (SELECT turns.* FROM {UNCOVERED} AND {SHOWN} ORDER BY turns.id LIMIT ?2) AS fresh
             JOIN sessions ON sessions.id = fresh.session JOIN projects ON projects.id = fresh.project
             GROUP BY fresh.session ORDER BY fresh.session"
        );
        self.rows(&query, (self.digest_position()?, most_turns, Speaker::User), |row| {
            Ok(Undigested {
                session: row.get(0)?,
                project: row.get(1)?,
                role: row.get(5)?,
                turns: row.get::<_, u32>(2)?.into(),
                exchanges: row.get::<_, u32>(3)?.into(),
                last_time: row.get::<_, Millis>(4)?.0,
            })
        })
    }

    /// Merges in the model's outline of the conversation, if that is of the same project.
    pub fn outlined(&self, digest: Digest) -> Result<Digest> {
        let outline = self.outline(&digest.session)?.filter(|outline| outline.project == digest.project);
        Ok(outline.into_iter().fold(digest, Digest::with))
    }

    pub fn digest_position(&self) -> Result<TurnRow> {
        Ok(self.meta(POSITION)?.unwrap_or(0))
    }

    /// The role and the title can change without a new turn, so they are read from the conversation itself.
    fn digests_where(&self, condition: &str, parameters: impl Params) -> Result<Vec<Digest>> {
        let query =
            format!("SELECT body, role, title FROM digests JOIN sessions ON sessions.id = session WHERE {condition}");
        self.rows(&query, parameters, |row| {
            self.outlined(Digest { role: row.get(1)?, title: row.get(2)?, ..row.get::<_, JsonColumn<Digest>>(0)?.0 })
        })
    }
}
