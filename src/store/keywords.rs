//! The keyword index, and the facts about each turn that ranking needs.
//!
//! The index holds no copy of the text, so taking a turn out of it needs the text that was put in.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Params;

use super::columns::Millis;
use super::withdrawals::SHOWN;
use super::{Reader, TurnRow, Writer};
use crate::base::id::Id;
use crate::domain::project::Project;
use crate::domain::turn::Speaker;
use crate::language::text;

/// Changes whenever turns or vectors change other than by being added. Triggers in the schema set it too.
const GENERATION: &str = "search_generation";

/// A migration sets this when the index was built with different rules for terms.
const OUTDATED: &str = "keywords_outdated";

/// What is indexed of a text.
#[derive(Clone, Debug)]
pub(super) struct Keywords {
    terms: String,
    pub count: u32,
    pub asks: bool,
}

impl Keywords {
    pub fn of(text: &str) -> Self {
        let terms = text::index_terms(text);
        Self { count: terms.len() as u32, terms: terms.join(" "), asks: text.trim_end().ends_with(['?', '？']) }
    }
}

/// A turn without its text.
#[derive(Clone, Copy, Debug)]
pub struct TurnFacts<'a> {
    pub row: TurnRow,
    pub session: i64,
    pub project: i64,
    pub client: &'a str,
    pub speaker: Speaker,
    pub time: Timestamp,
    pub terms: u32,
    /// Whether it ends in a question.
    pub asks: bool,
    pub is_shown: bool,
}

/// A turn that has some terms, without its text.
#[derive(Clone, Copy, Debug)]
pub struct TermHolder {
    pub row: TurnRow,
    pub session: i64,
    pub project: i64,
    pub speaker: Speaker,
    pub terms: u32,
}

impl Writer<'_> {
    /// Erases a turn's keyword entries and vectors. `text` is the text that it had until now.
    pub fn unindex_turn(&self, row: TurnRow, text: &str) -> Result<()> {
        let terms = Keywords::of(text).terms;
        self.run("INSERT INTO turn_terms (turn_terms, rowid, terms) VALUES ('delete', ?, ?)", (row, terms))?;
        self.run("DELETE FROM passages WHERE turn = ?", [row])?;
        self.run("UPDATE turns SET embedded = (speaker = 'tool'), terms = 0 WHERE id = ?", [row])?;
        self.renew_search_generation()
    }

    /// Indexes the new text of a turn that is not in the index. Its vectors follow in the background.
    pub fn index_turn(&self, row: TurnRow, text: &str) -> Result<()> {
        let keywords = Keywords::of(text);
        self.run("UPDATE turns SET terms = ?, asks = ? WHERE id = ?", (keywords.count, keywords.asks, row))?;
        self.add_keywords(row, &keywords)?;
        self.renew_search_generation()
    }

    /// Rebuilds the index if it is [`OUTDATED`]. Call it before any other write: removing a turn needs the same terms.
    pub(super) fn renew_outdated_keywords(&self) -> Result<()> {
        if self.meta(OUTDATED)? == Some(true) {
            self.rebuild_keyword_index()?;
            self.set_meta(OUTDATED, false)?;
        }
        Ok(())
    }

    /// Indexes every turn afresh.
    pub fn rebuild_keyword_index(&self) -> Result<()> {
        self.run("INSERT INTO turn_terms (turn_terms) VALUES ('delete-all')", [])?;
        let rows: Vec<TurnRow> = self.rows("SELECT id FROM turns ORDER BY id", [], |row| Ok(row.get(0)?))?;
        for rows in rows.chunks(1000) {
            let turns = self.turns_at(rows)?;
            // Any other write between two entries would make the index flush each on its own.
            let keywords: Vec<_> = turns.iter().map(|stored| (stored.row, Keywords::of(&stored.turn.text))).collect();
            for (row, Keywords { count, asks, .. }) in &keywords {
                self.run("UPDATE turns SET terms = ?, asks = ? WHERE id = ?", (count, asks, row))?;
            }
            keywords.iter().try_for_each(|(row, keywords)| self.add_keywords(*row, keywords))?;
        }
        self.renew_search_generation()
    }

    /// Tells every process to drop what it keeps in memory for search.
    pub(super) fn renew_search_generation(&self) -> Result<()> {
        self.set_meta(GENERATION, Id::random())
    }

    pub(super) fn add_keywords(&self, row: TurnRow, keywords: &Keywords) -> Result<()> {
        self.run("INSERT INTO turn_terms (rowid, terms) VALUES (?, ?)", (row, &keywords.terms)).map(drop)
    }
}

impl Reader<'_> {
    pub fn search_generation(&self) -> Result<Option<Id>> {
        self.meta(GENERATION)
    }

    /// Visits each turn after `row`, in the order of capture.
    pub fn scan_turns(&self, row: TurnRow, mut visit: impl FnMut(TurnFacts)) -> Result<()> {
        let query = format!(
            "SELECT id, session, project, client, speaker, time, terms, asks, {SHOWN} FROM turns WHERE id > ? ORDER BY id"
        );
        self.rows(&query, [row], |row| {
            visit(TurnFacts {
                row: row.get(0)?,
                session: row.get(1)?,
                project: row.get(2)?,
                client: row.get_ref(3)?.as_str()?,
                speaker: row.get(4)?,
                time: row.get::<_, Millis>(5)?.0,
                terms: row.get(6)?,
                asks: row.get(7)?,
                is_shown: row.get(8)?,
            });
            Ok(())
        })
        .map(drop)
    }

    /// The turn of each occurrence of a term, up to `limit`.
    pub fn occurrences(&self, term: &str, limit: u32) -> Result<Vec<TurnRow>> {
        self.rows("SELECT doc FROM turn_term_places WHERE term = ? LIMIT ?", (term, limit), |row| Ok(row.get(0)?))
    }

    /// As [`Reader::occurrences`], for all terms with this prefix.
    pub fn occurrences_starting(&self, prefix: &str, limit: u32) -> Result<Vec<TurnRow>> {
        let range = (prefix, format!("{prefix}{}", char::MAX), limit);
        self.rows(
            "SELECT doc FROM turn_term_places WHERE term >= ? AND term <= ? LIMIT ?",
            range,
            |row| Ok(row.get(0)?),
        )
    }

    /// The turns that have these terms side by side.
    pub fn turns_with_phrase(&self, terms: &[String]) -> Result<Vec<TurnRow>> {
        let phrase = format!("\"{}\"", terms.join(" ").replace('"', " "));
        self.rows("SELECT rowid FROM turn_terms WHERE turn_terms MATCH ?", [phrase], |row| Ok(row.get(0)?))
    }

    /// Whether a turn's entry in the index has exactly this text's terms.
    pub(super) fn is_indexed_as(&self, row: TurnRow, text: &str) -> Result<bool> {
        let Keywords { terms, count, .. } = Keywords::of(text);
        let query = "SELECT count(*) FROM turn_terms WHERE turn_terms MATCH ? AND rowid = ?";
        Ok(self.value("SELECT terms FROM turns WHERE id = ?", [row])? == Some(count)
            && (count == 0 || self.count(query, (format!("\"{terms}\""), row))? > 0))
    }

    /// The latest turns that have all of these terms, the latest first.
    pub fn latest_with_terms(&self, terms: &[String], limit: u32) -> Result<Vec<TermHolder>> {
        let all: Vec<String> = terms.iter().map(|term| format!("\"{}\"", term.replace('"', " "))).collect();
        let latest = "SELECT rowid FROM turn_terms WHERE turn_terms MATCH ? ORDER BY rowid DESC LIMIT ?";
        self.holders_where(&format!("id IN ({latest}) ORDER BY id DESC"), (all.join(" "), limit))
    }

    /// The user's last turn before this one.
    pub fn prompt_of(&self, reply: &TermHolder) -> Result<Option<TermHolder>> {
        let condition = "session = ? AND id < ? AND speaker = 'user' ORDER BY id DESC LIMIT 1";
        Ok(self.holders_where(condition, (reply.session, reply.row))?.pop())
    }

    /// As [`Reader::last_reply_to`], without the text.
    pub fn last_reply_holder(&self, prompt: &TermHolder) -> Result<Option<TermHolder>> {
        Ok(self.holders_where(&is_last_reply(), (prompt.row, TurnRow::MAX))?.pop())
    }

    fn holders_where(&self, condition: &str, parameters: impl Params) -> Result<Vec<TermHolder>> {
        self.rows(
            &format!("SELECT id, session, project, speaker, terms FROM turns WHERE {condition}"),
            parameters,
            |row| {
                Ok(TermHolder {
                    row: row.get(0)?,
                    session: row.get(1)?,
                    project: row.get(2)?,
                    speaker: row.get(3)?,
                    terms: row.get(4)?,
                })
            },
        )
    }

    /// How many turns were said in a project, counting no further than `most`.
    pub fn count_turns_of(&self, project: i64, most: u32) -> Result<u64> {
        self.count(
            "SELECT count(*) FROM (SELECT 1 FROM turns WHERE project = ? AND speaker != 'tool' LIMIT ?)",
            (project, most),
        )
    }

    pub fn session_number(&self, session: &str) -> Result<Option<i64>> {
        self.value("SELECT id FROM sessions WHERE name = ?", [session])
    }

    /// The number by which [`TurnFacts`] names a project.
    pub fn project_number(&self, project: &Project) -> Result<Option<i64>> {
        self.value("SELECT id FROM projects WHERE name = ?", [project])
    }

    /// The number and role of each conversation that has a role.
    pub fn session_roles(&self) -> Result<Vec<(i64, String)>> {
        self.rows("SELECT id, role FROM sessions WHERE role IS NOT NULL", [], |row| Ok((row.get(0)?, row.get(1)?)))
    }
}

/// The SQL condition for the assistant's last turn between the prompt in row `?1` and the user's next turn. `?2` is the
/// highest row.
pub(super) fn is_last_reply() -> String {
    const LATER: &str = "FROM turns WHERE session = (SELECT session FROM turns WHERE id = ?1) AND id > ?1";
    let next = format!("SELECT id {LATER} AND speaker = 'user' ORDER BY id LIMIT 1");
    format!("turns.id = (SELECT max(id) {LATER} AND speaker = 'assistant' AND id < coalesce(({next}), ?2))")
}
