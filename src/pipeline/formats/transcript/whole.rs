//! Files that are read whole, and conversations that are saved whole.
//!
//! Such a conversation has no mark for an edit. What it had before and has no more was taken back.

use std::io::{self, BufRead};

use jiff::Timestamp;

use super::Transcript;
use crate::base::id::IdMap;
use crate::domain::turn::{InputMode, Withdrawal};
use crate::pipeline::formats::{Format, Piece, Splitter};

/// What a conversation has in this reading.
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
    /// Says that all of the conversation follows. Call it before its first turn.
    pub(crate) fn expect_whole(&mut self) {
        self.contents = Some(Contents::default());
    }

    /// Says that the conversation has had no other turns up to this time.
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

    /// Reads all of a file whose layout is [`Layout::Text`](crate::pipeline::formats::Layout::Text).
    pub fn read_text(&mut self, format: &'static Format, input: &mut Splitter<impl BufRead>) -> io::Result<()> {
        let mut outcome = Ok(());
        let mut lines = std::iter::from_fn(|| match input.next_piece() {
            Ok(Some(Piece::Record(line))) => Some(
                String::from_utf8_lossy(line).trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned(),
            ),
            Ok(other) => other.map(|_| String::new()),
            Err(error) => {
                outcome = Err(error);
                None
            }
        });
        self.adopt(format);
        format.text.into_iter().for_each(|text| (text.read)(&mut lines, self));
        outcome
    }
}
