//! Turns and the conversations that they belong to.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Params;

use super::archive::{ArchivePosition, Unsealer};
use super::columns::Millis;
use super::keywords::{Keywords, is_last_reply};
use super::{Reader, Writer};
use crate::base::id::Id;
use crate::domain::project::Project;
use crate::domain::turn::{Speaker, Turn};
use crate::redact::Redacted;

/// The condition that leaves out the steps of work.
pub(super) const SPOKEN: &str = "speaker != 'tool'";

/// A turn's number in the order of capture.
pub type TurnRow = i64;

#[derive(Clone, Debug)]
pub struct StoredTurn {
    pub row: TurnRow,
    pub turn: Turn,
}

/// A turn with its keyword entries, which are worked out before the transaction to keep that short.
#[derive(Clone, Debug)]
pub struct NewTurn {
    pub turn: Turn,
    keywords: Keywords,
}

impl From<Turn> for NewTurn {
    fn from(turn: Turn) -> Self {
        Self { keywords: Keywords::of(&turn.text), turn }
    }
}

impl Writer<'_> {
    /// Adds the turns whose keys are new, and returns how many those were, not counting steps of work.
    pub fn add_turns(&self, turns: &[NewTurn]) -> Result<u64> {
        let (mut added, mut spoken) = (Vec::new(), 0);
        for NewTurn { turn, keywords } in turns {
            if let Some(row) = self.turn_row(turn.key)? {
                self.update_input_mode(row, turn)?;
                continue;
            }
            if turn.sums_up() && self.meta::<bool>(&untitled(&turn.session))?.is_some() {
                continue;
            }
            let session = self.session_row(&turn.session, turn.role.as_deref())?;
            let project = self.project_row(&turn.project)?;
            self.run(
                "INSERT INTO turns (key, name, session, project, client, speaker, manner, time, terms, asks, embedded)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    turn.key,
                    &turn.name,
                    session,
                    project,
                    &turn.client,
                    turn.speaker,
                    self.manner_of(turn)?,
                    Millis(turn.time),
                    keywords.count,
                    keywords.asks,
                    // Commands and paths are found by their words.
                    turn.speaker == Speaker::Tool,
                ),
            )?;
            let row = self.sql.last_insert_rowid();
            self.run("INSERT INTO recent VALUES (?, ?)", (row, &turn.text))?;
            added.push((row, keywords));
            spoken += u64::from(turn.speaker != Speaker::Tool);
        }
        // Last and together: other writes in between can make the index flush each entry on its own.
        added.iter().try_for_each(|&(row, keywords)| self.add_keywords(row, keywords))?;
        Ok(spoken)
    }

    /// Keeps the client's own title for a conversation, unless all of its turns were kept out.
    pub fn set_title(&self, session: &str, title: &Redacted) -> Result<()> {
        if self.meta::<bool>(&untitled(session))?.is_some() {
            return Ok(());
        }
        let has_turns = "EXISTS (SELECT 1 FROM turns WHERE turns.session = sessions.id)";
        self.run(&format!("UPDATE sessions SET title = ? WHERE name = ? AND {has_turns}"), (title, session)).map(drop)
    }

    /// Blocks any title or compaction summary for a conversation from now on.
    pub fn refuse_titles(&self, session: &str) -> Result<()> {
        self.set_meta(&untitled(session), true)
    }

    /// Puts a conversation in a role, whether or not any of it has been read yet.
    pub fn set_role(&self, session: &str, role: &str) -> Result<()> {
        self.run(
            "INSERT INTO sessions (name, role) VALUES (?, ?) ON CONFLICT DO UPDATE SET role = excluded.role",
            (session, role),
        )
        .map(drop)
    }

    /// A role that the conversation already has outranks `role`.
    fn session_row(&self, name: &str, role: Option<&str>) -> Result<i64> {
        if let Some(row) = self.value("SELECT id FROM sessions WHERE name = ?", [name])? {
            if role.is_some() {
                self.run("UPDATE sessions SET role = ? WHERE id = ? AND role IS NULL", (role, row))?;
            }
            return Ok(row);
        }
        self.run("INSERT INTO sessions (name, role) VALUES (?, ?)", (name, role))?;
        Ok(self.sql.last_insert_rowid())
    }

    fn project_row(&self, project: &Project) -> Result<i64> {
        if let Some(row) = self.project_number(project)? {
            return Ok(row);
        }
        self.run("INSERT INTO projects (name) VALUES (?)", [project])?;
        Ok(self.sql.last_insert_rowid())
    }
}

impl Reader<'_> {
    /// Without the steps of work.
    pub fn turn_count(&self) -> Result<u64> {
        self.count("SELECT (SELECT count(*) FROM turns) - (SELECT count(*) FROM turns WHERE speaker = 'tool')", [])
    }

    /// For each project and client, how many conversations and turns the user has had. The latest come first.
    pub fn counts_by_place(&self) -> Result<Vec<(Project, String, u64, u64)>> {
        let query = "SELECT projects.name, client, count(DISTINCT session), count(*)
                     FROM turns JOIN projects ON projects.id = project
                     WHERE speaker = 'user' GROUP BY project, client ORDER BY max(time) DESC";
        let count = |row: &rusqlite::Row, column| row.get::<_, u32>(column).map(u64::from);
        self.rows(query, [], |row| Ok((row.get(0)?, row.get(1)?, count(row, 2)?, count(row, 3)?)))
    }

    pub fn turn_count_after(&self, row: TurnRow) -> Result<u64> {
        self.count("SELECT count(*) FROM turns WHERE id > ?", [row])
    }

    pub fn last_turn_row(&self) -> Result<TurnRow> {
        Ok(self.value("SELECT max(id) FROM turns", [])?.unwrap_or(0))
    }

    /// How many turns up to `row` are from before a time.
    pub fn count_older(&self, time: Timestamp, row: TurnRow) -> Result<u64> {
        self.count("SELECT count(*) FROM turns WHERE time < ? AND id <= ?", (Millis(time), row))
    }

    pub fn turn_row(&self, key: Id) -> Result<Option<TurnRow>> {
        self.value("SELECT id FROM turns WHERE key = ?", [key])
    }

    pub fn title(&self, session: &str) -> Result<Option<Redacted>> {
        self.value("SELECT title FROM sessions WHERE name = ?", [session])
    }

    pub fn projects(&self) -> Result<Vec<Project>> {
        self.rows("SELECT name FROM projects ORDER BY name", [], |row| Ok(row.get(0)?))
    }

    /// The next turns in the order of capture.
    pub fn turns_after(&self, row: TurnRow, limit: u32) -> Result<Vec<StoredTurn>> {
        self.turns_where("turns.id > ? ORDER BY turns.id LIMIT ?", (row, limit))
    }

    /// The last row of the batch that [`Reader::turns_after`] returns, counting turns whose text can't be read.
    pub fn last_of_next_turns(&self, row: TurnRow, limit: u32) -> Result<Option<TurnRow>> {
        self.value("SELECT max(id) FROM (SELECT id FROM turns WHERE id > ? ORDER BY id LIMIT ?)", (row, limit))
    }

    /// In the order of capture, whatever the order of `rows`.
    pub fn turns_at(&self, rows: &[TurnRow]) -> Result<Vec<StoredTurn>> {
        self.turns_where(
            "turns.id IN (SELECT value FROM json_each(?)) ORDER BY turns.id",
            [serde_json::to_string(rows)?],
        )
    }

    pub fn turn(&self, key: Id) -> Result<Option<StoredTurn>> {
        Ok(self.turns_where("turns.key = ?", [key])?.pop())
    }

    /// Up to `limit` turns of a conversation that come just before `row`, oldest first.
    pub fn conversation_before(&self, session: &str, row: TurnRow, limit: u32) -> Result<Vec<StoredTurn>> {
        let mut turns = self.turns_where(
            &format!("sessions.name = ? AND turns.id < ? AND {SPOKEN} ORDER BY turns.id DESC LIMIT ?"),
            (session, row, limit),
        )?;
        turns.reverse();
        Ok(turns)
    }

    /// Up to `limit` turns of a conversation that come just after `row`, oldest first.
    pub fn conversation_after(&self, session: &str, row: TurnRow, limit: u32) -> Result<Vec<StoredTurn>> {
        self.turns_where(
            &format!("sessions.name = ? AND turns.id > ? AND {SPOKEN} ORDER BY turns.id LIMIT ?"),
            (session, row, limit),
        )
    }

    /// The first `limit` of the assistant's turns between two times.
    pub fn replies_between(
        &self,
        session: &str,
        start: Timestamp,
        end: Timestamp,
        limit: u32,
    ) -> Result<Vec<StoredTurn>> {
        let condition =
            "sessions.name = ? AND speaker = 'assistant' AND time BETWEEN ? AND ? ORDER BY turns.id LIMIT ?";
        self.turns_where(condition, (session, Millis(start), Millis(end), limit))
    }

    /// The last turn of a conversation that was said by this time, or 0.
    pub fn last_spoken_by(&self, session: &str, time: Timestamp) -> Result<TurnRow> {
        let query = format!(
            "SELECT max(id) FROM turns WHERE session = (SELECT id FROM sessions WHERE name = ?) AND {SPOKEN} AND time <= ?"
        );
        Ok(self.value(&query, (session, Millis(time)))?.unwrap_or(0))
    }

    pub fn last_reply_time(&self, session: &str) -> Result<Option<Timestamp>> {
        let query =
            "SELECT time FROM turns WHERE session = (SELECT id FROM sessions WHERE name = ?) AND speaker = 'assistant'
                     ORDER BY id DESC LIMIT 1";
        Ok(self.value(query, [session])?.map(|Millis(time)| time))
    }

    /// Up to `limit` of a conversation's steps of work that come after `row`, oldest first.
    pub fn steps_after(&self, session: &str, row: TurnRow, limit: u32) -> Result<Vec<StoredTurn>> {
        self.turns_where(
            "sessions.name = ? AND speaker = 'tool' AND turns.id > ? ORDER BY turns.id LIMIT ?",
            (session, row, limit),
        )
    }

    /// The assistant's last turn before the user's next one.
    pub fn last_reply_to(&self, prompt: TurnRow) -> Result<Option<StoredTurn>> {
        Ok(self.turns_where(&is_last_reply(), (prompt, TurnRow::MAX))?.pop())
    }

    /// Whether this turn and the next of its conversation are both the assistant's.
    pub fn is_interim_reply(&self, row: TurnRow) -> Result<bool> {
        let query = format!(
            "SELECT speaker = 'assistant' FROM turns
             WHERE session = (SELECT session FROM turns WHERE id = ?1 AND speaker = 'assistant') AND id > ?1 AND {SPOKEN}
             ORDER BY id LIMIT 1"
        );
        Ok(self.value(&query, [row])?.unwrap_or(false))
    }

    /// How many turns the user has had in a conversation.
    pub fn exchange_count(&self, session: &str) -> Result<u64> {
        self.count(
            "SELECT count(*) FROM turns WHERE session = (SELECT id FROM sessions WHERE name = ?) AND speaker = ?",
            (session, Speaker::User),
        )
    }

    /// Leaves out turns whose archive file is damaged.
    pub(super) fn turns_where(&self, condition: &str, parameters: impl Params) -> Result<Vec<StoredTurn>> {
        let query = format!(
            "SELECT turns.id, key, turns.name, sessions.name, role, projects.name, client, speaker, manner, time,
                    recent.text, segments.name, member, line
             FROM turns
             JOIN sessions ON sessions.id = turns.session
             JOIN projects ON projects.id = turns.project
             LEFT JOIN recent ON recent.turn = turns.id
             LEFT JOIN segments ON segments.id = turns.segment
             WHERE {condition}"
        );
        let mut unsealer = Unsealer::new(self.store);
        let turns = self.rows(&query, parameters, |row| {
            let text = match row.get(10)? {
                Some(recent) => Some(recent),
                None => unsealer.text(ArchivePosition { segment: row.get(11)?, member: row.get(12)? }, row.get(13)?)?,
            };
            let Some(text) = text else { return Ok(None) };
            let turn = Turn {
                key: row.get(1)?,
                name: row.get(2)?,
                session: row.get(3)?,
                role: row.get(4)?,
                project: row.get(5)?,
                client: row.get(6)?,
                speaker: row.get(7)?,
                manner: row.get(8)?,
                time: row.get::<_, Millis>(9)?.0,
                text,
            };
            Ok(Some(StoredTurn { row: row.get(0)?, turn }))
        })?;
        Ok(turns.into_iter().flatten().collect())
    }
}

fn untitled(session: &str) -> String {
    format!("untitled {}", Id::of([session]))
}
