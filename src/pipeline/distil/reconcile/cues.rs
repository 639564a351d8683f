//! The words of grammar that a clause holds, as a set.

use crate::language::subject::{Cue, Word};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ClauseCues(pub u64);

impl ClauseCues {
    pub fn of(words: &[Word]) -> Self {
        let is_past =
            |word: &Word| word.text.ends_with('了') || word.text.ends_with("ed") && !word.text.ends_with("eed");
        let cues = words.iter().filter_map(Word::cue).chain(words.iter().any(is_past).then_some(Cue::Past));
        let cues = Self(cues.fold(0, |bits, cue| bits | 1 << cue as u8));
        // 不…了 is "not any more".
        let has_stopped = cues.has(Cue::Not) && words.last().is_some_and(|last| last.text == "了");
        Self(cues.0 | u64::from(has_stopped) << Cue::Now as u8)
    }

    pub fn has(self, cue: Cue) -> bool {
        self.0 & 1 << cue as u8 != 0
    }

    /// Whether they say that something is different from before.
    pub fn tell_of_change(self) -> bool {
        self.has_any(&[Cue::Switch, Cue::Now, Cue::NoLonger, Cue::Formerly, Cue::CalledOff])
    }

    pub fn has_any(self, cues: &[Cue]) -> bool {
        cues.iter().any(|&cue| self.has(cue))
    }
}
