//! Problems that last until they are fixed. They are stored, so that `status` shows them without the daemon too.

use anyhow::Result;

use super::columns::JsonColumn;
use super::{Reader, Writer};
use crate::base::clock;
use crate::base::health::Problem;

const PREFIX: &str = "problems of ";

impl Reader<'_> {
    pub fn standing_problems(&self) -> Result<Vec<Problem>> {
        let query = "SELECT value FROM marks WHERE name GLOB ? || '*'";
        Ok(self.rows(query, [PREFIX], |row| Ok(row.get::<_, JsonColumn<Vec<Problem>>>(0)?.0))?.concat())
    }
}

impl Writer<'_> {
    /// Replaces the problems of one subject. The messages must hold no chat text.
    pub fn set_problems(&self, subject: &str, messages: impl IntoIterator<Item = String>) -> Result<()> {
        let mark = format!("{PREFIX}{subject}");
        let known: Vec<Problem> = self.meta(&mark)?.map(|JsonColumn(known)| known).unwrap_or_default();
        let since = |message: String| {
            let earlier = known.iter().find(|problem| problem.message == message).cloned();
            earlier.unwrap_or_else(|| Problem { time: clock::now(), message })
        };
        let problems: Vec<Problem> = messages.into_iter().map(since).collect();
        if problems == known { Ok(()) } else { self.set_meta(&mark, JsonColumn(&problems)) }
    }
}
