//! Taking turns back.

use std::ops::RangeInclusive;

use super::Transcript;
use crate::base::id::Id;
use crate::domain::cursor::ParserState;
use crate::domain::turn::Withdrawal;

/// How many prompts back a rewind is followed.
const MAX_CHECKPOINTS: usize = 100;

impl Transcript {
    /// Notes that the conversation can be rewound to just before the record that was dated last.
    pub(crate) fn checkpoint(&mut self, mark: &str) {
        let ParserState { checkpoints, stated: Some(stated), given, .. } = &mut self.thread else { return };
        let earliest = given.filter(|_| !self.stated_anew).map_or(*stated, |given| (*stated).max(given + 1));
        // Clients repeat records, and some are read twice.
        if checkpoints.last().is_some_and(|&(_, last)| last > earliest) {
            return;
        }
        if checkpoints.len() == MAX_CHECKPOINTS {
            checkpoints.remove(0);
        }
        checkpoints.push((Id::of([mark]).0, earliest));
    }

    /// Withdraws every turn since the checkpoint with this mark.
    pub(crate) fn rewind_to(&mut self, mark: &str) {
        if let Some(place) = self.find_checkpoint(mark) {
            self.rewind_by(self.thread.checkpoints.len() - place);
        }
    }

    /// Withdraws every turn since the `count`th latest checkpoint.
    pub(crate) fn rewind_by(&mut self, count: usize) {
        let left = self.thread.checkpoints.len().saturating_sub(count);
        if let (Some(&(_, since)), Some(until)) = (self.thread.checkpoints.split_off(left).first(), self.thread.given) {
            self.withdraw(since..=until);
        }
    }

    /// For a prompt in a tree of records: it takes the place of any earlier one with the same parent.
    pub(crate) fn branch_from(&mut self, parent: &str) {
        self.leave_branch(parent);
        self.checkpoint(parent);
    }

    /// As [`Transcript::branch_from`], for a record that is no prompt, and so is no checkpoint.
    pub(crate) fn leave_branch(&mut self, parent: &str) {
        let earlier = self.find_checkpoint(parent).map(|place| self.thread.checkpoints[place].1);
        if earlier.is_some() && earlier < self.thread.stated {
            self.rewind_to(parent);
        }
    }

    pub(crate) fn withdraw(&mut self, period: RangeInclusive<i64>) {
        if !period.is_empty() {
            self.withdrawals.push(Withdrawal::Period { session: self.thread.session.clone(), period });
        }
    }

    fn find_checkpoint(&self, mark: &str) -> Option<usize> {
        let Id(mark) = Id::of([mark]);
        self.thread.checkpoints.iter().rposition(|&(known, _)| known == mark)
    }
}
