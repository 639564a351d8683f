//! Files that are read whole, and conversations that are saved whole.
//!
//! Such a conversation doesn't mark edits, so a stored turn that is missing from it counts as withdrawn.

use std::io::{self, BufRead};

use jiff::Timestamp;

use super::Transcript;
use crate::base::id::IdMap;
use crate::domain::cursor::Flaw;
use crate::domain::turn::{InputMode, Withdrawal};
use crate::pipeline::formats::{Format, Piece, Splitter};

/// The turns that a conversation has in this reading.
#[derive(Debug, Default)]
pub(super) struct Contents {
    turns: IdMap<InputMode>,
    /// It is known to be complete up to this millisecond. Later turns may be in a newer copy.
    until: Option<i64>,
}

impl Contents {
    pub fn add(&mut self, message: &super::Message) {
        self.turns.insert(message.key, message.manner);
        self.until = self.until.max(Some(message.time.as_millisecond()));
    }
}

impl Transcript {
    /// Declares that the whole conversation follows. Call it before its first turn.
    pub(crate) fn expect_whole(&mut self) {
        self.contents = Some(Contents::default());
    }

    /// Declares that the conversation is complete up to this time.
    pub(crate) fn saved_at(&mut self, time: Timestamp) {
        if let Some(contents) = &mut self.contents {
            contents.until = contents.until.max(Some(time.as_millisecond()));
        }
    }

    /// Call it at the end of a file that had no flaw. True if its conversation is one that is saved whole.
    pub fn end_conversation(&mut self) -> bool {
        let Some(Contents { turns: kept, until: Some(until) }) = self.contents.take() else { return false };
        let session = self.thread.session.clone();
        self.withdrawals.push(Withdrawal::AllBut { session, period: i64::MIN..=until, kept });
        true
    }

    /// Reads all of a file whose layout is [`Layout::Text`](crate::pipeline::formats::Layout::Text), and says what
    /// was wrong with it.
    pub fn read_text(
        &mut self,
        format: &'static Format,
        input: &mut Splitter<impl BufRead>,
    ) -> io::Result<Option<Flaw>> {
        let (mut outcome, mut flaw) = (Ok(()), None);
        let pieces = std::iter::from_fn(|| {
            let read = match input.next_piece().transpose()? {
                Ok(Piece::Record(line)) => str::from_utf8(line).map_err(|_| Flaw::NotUtf8),
                Ok(Piece::Flawed(flaw)) => Err(flaw),
                Ok(_) => Ok(""),
                Err(error) => {
                    outcome = Err(error);
                    return None;
                }
            };
            flaw = flaw.or(read.err());
            let line = read.unwrap_or_default().trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
            Some(line.split('\r').map(str::to_owned).collect::<Vec<_>>())
        });
        self.adopt(format);
        let mut lines = pieces.flatten();
        format.text.into_iter().for_each(|text| (text.read)(&mut lines, self));
        outcome.map(|()| flaw.or(self.flaw.take()))
    }
}
