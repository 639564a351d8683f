//! Withdrawing turns that the user rewound, and reinstating them.
//!
//! A withdrawn turn stays in the archive, and its claims are deleted. A claim that is pinned, as shared ones are, is
//! withdrawn by an action instead.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::columns::Millis;
use super::{Reader, TurnRow, Writer};
use crate::base::clock;
use crate::base::id::Id;
use crate::domain::memory::{Action, Author, Change};
use crate::domain::turn::{InputMode, Turn, Withdrawal};

/// The last turn that has been judged.
pub const JUDGED_POSITION: &str = "distil_position";

/// In a query on `turns`, the condition of [`Turn::is_shown`].
pub(super) const SHOWN: &str = "(manner NOT IN ('scripted', 'withdrawn') OR client = 'api')";

/// The fields of a stored turn that are needed to change its input mode.
struct Marked {
    row: TurnRow,
    key: Id,
    manner: InputMode,
    time: i64,
}

impl Writer<'_> {
    /// Call it before adding the turns from the same reading.
    pub fn withdraw(&self, withdrawals: &[Withdrawal]) -> Result<()> {
        withdrawals.iter().try_for_each(|withdrawal| self.apply_withdrawal(withdrawal))
    }

    fn apply_withdrawal(&self, withdrawal: &Withdrawal) -> Result<()> {
        match withdrawal {
            Withdrawal::Period { session, period } => {
                // Kept for the turns that are in another file, and have yet to be read.
                let row = (Id::of([session]), period.start(), period.end());
                if self.run("INSERT OR IGNORE INTO withdrawals VALUES (?, ?, ?)", row)? > 0 {
                    let turns = self.marks_in(session)?;
                    let mut within = turns.iter().filter(|turn| period.contains(&turn.time));
                    within.try_for_each(|turn| self.mark(turn, session, InputMode::Withdrawn))?;
                }
            }
            Withdrawal::Copy { session, key, time } => {
                if let Some(turn) = self.marks_where("key = ? AND time = ?", (key, time))?.pop() {
                    self.mark(&turn, session, InputMode::Withdrawn)?;
                }
            }
            Withdrawal::AllBut { session, period, kept } => {
                let turns = self.marks_in(session)?;
                // An older export of the conversation must not undo what a newer one has said.
                let is_stale = |turn: &Marked| turn.time > *period.end() && !kept.contains_key(&turn.key);
                if turns.iter().any(|turn| turn.manner != InputMode::Withdrawn && is_stale(turn)) {
                    return Ok(());
                }
                for turn in &turns {
                    match kept.get(&turn.key) {
                        Some(&manner) => self.mark(turn, session, manner)?,
                        None if period.contains(&turn.time) => self.mark(turn, session, InputMode::Withdrawn)?,
                        None => (),
                    }
                }
            }
        }
        Ok(())
    }

    /// Updates the input mode of a stored turn that has been read again.
    pub(super) fn update_input_mode(&self, row: TurnRow, turn: &Turn) -> Result<()> {
        let Some(stored) = self.marks_where("turns.id = ? AND sessions.name = ?", (row, &turn.session))?.pop() else {
            return Ok(());
        };
        if stored.manner != InputMode::Withdrawn {
            let changes = stored.manner.counts() != turn.manner.counts();
            return if changes { self.mark(&stored, &turn.session, turn.manner) } else { Ok(()) };
        }
        // In formats whose keys are hashes of the text, a prompt that is taken back and sent again has its old key.
        if turn.time.as_millisecond() > stored.time && self.manner_of(turn)?.counts() {
            self.mark(&stored, &turn.session, turn.manner)?;
            self.run("UPDATE turns SET time = ? WHERE id = ?", (Millis(turn.time), row))?;
        }
        Ok(())
    }

    fn mark(&self, turn: &Marked, session: &str, manner: InputMode) -> Result<()> {
        if turn.manner == manner {
            return Ok(());
        }
        // The archive's lines hold the input mode too, and a lost database is rebuilt from them, so unseal the segment.
        if let Some(segment) = self.value("SELECT segment FROM turns WHERE id = ?", [turn.row])? {
            let sealed = self.turns_where("turns.segment = ?", [segment])?;
            if sealed.len() as u64 == self.count("SELECT count(*) FROM turns WHERE segment = ?", [segment])? {
                self.unseal(segment, &sealed)?;
            }
        }
        self.run("UPDATE turns SET manner = ? WHERE id = ?", (manner, turn.row))?;
        if manner.counts() {
            self.run("UPDATE marks SET value = min(value, ?) WHERE name = ?", (turn.row - 1, JUDGED_POSITION))?;
        } else {
            self.change_records("DELETE FROM claims WHERE turn = ? AND NOT pinned", [turn.key])?;
        }
        self.set_pinned_claims_withdrawn(turn.key, !manner.counts())?;
        self.redo_digest(session)?;
        self.renew_search_generation()
    }

    /// Withdraws the claims of a withdrawn turn that arrived later, from a backup or a remote.
    pub fn withdraw_pinned_claims(&self, turn: Id) -> Result<()> {
        if self.counts(turn)? { Ok(()) } else { self.set_pinned_claims_withdrawn(turn, true) }
    }

    fn set_pinned_claims_withdrawn(&self, turn: Id, withdrawn: bool) -> Result<()> {
        let pinned = self.rows("SELECT id FROM claims WHERE turn = ? AND pinned", [turn], |row| Ok(row.get(0)?))?;
        let actions = if pinned.is_empty() { Vec::new() } else { self.actions()? };
        for claim in pinned {
            let earlier = actions.iter().filter(|action| action.change.rewound_claim() == Some(claim));
            let last = earlier.max_by_key(|action| action.time);
            if last.is_some_and(|last| last.change == Change::Withdraw(claim)) != withdrawn {
                let time = last.map_or(Timestamp::MIN, |last| last.time + SignedDuration::from_millis(1));
                let change = if withdrawn { Change::Withdraw(claim) } else { Change::Reinstate(claim) };
                self.add_action(&Action {
                    id: Id::random(),
                    time: time.max(clock::now()),
                    author: Author::User,
                    change,
                })?;
            }
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// False for a stored turn that is scripted or withdrawn.
    pub fn counts(&self, turn: Id) -> Result<bool> {
        Ok(self.value("SELECT manner FROM turns WHERE key = ?", [turn])?.is_none_or(InputMode::counts))
    }

    /// A new turn's input mode, given the periods that were withdrawn before it arrived.
    pub(super) fn manner_of(&self, turn: &Turn) -> Result<InputMode> {
        let query = "SELECT count(*) FROM withdrawals WHERE session = ? AND ? BETWEEN since AND until";
        let is_withdrawn = self.count(query, (Id::of([&turn.session]), Millis(turn.time)))? > 0;
        Ok(if is_withdrawn { InputMode::Withdrawn } else { turn.manner })
    }

    fn marks_in(&self, session: &str) -> Result<Vec<Marked>> {
        self.marks_where("sessions.name = ?", [session])
    }

    fn marks_where(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<Marked>> {
        let query = format!(
            "SELECT turns.id, key, manner, time FROM turns JOIN sessions ON sessions.id = session WHERE {condition}"
        );
        self.rows(&query, parameters, |row| {
            Ok(Marked { row: row.get(0)?, key: row.get(1)?, manner: row.get(2)?, time: row.get(3)? })
        })
    }
}
