//! What the model knows of each word that was said.

/// What the model expects of a word on one machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Kept,
    /// Said in an excluded project, and barred until that is included.
    HeldBack,
    Barred,
    /// The manual promises neither.
    Open,
}

#[derive(Debug)]
pub struct Word {
    pub text: String,
    pub machine: usize,
    pub project: &'static str,
    pub step: usize,
    /// By machine.
    pub fates: [Fate; 2],
    /// Whether it was added with `remember` or imported, and so has no turn.
    pub is_direct: bool,
    pub is_misdated: bool,
    pub was_read: bool,
    pub is_sealed: bool,
    pub has_transcript: bool,
    /// Whether it was barred from the start, and may not be in a remote's history either.
    pub is_private: bool,
    /// Whether a team may have it.
    pub is_approved: bool,
    /// The machine that has forgotten it, and whether the remote has heard of that.
    pub forgotten: Option<(usize, bool)>,
}

impl Word {
    pub fn bar_from_the_start(&mut self) {
        (self.fates, self.is_private) = ([Fate::Barred; 2], true);
    }

    pub fn may_be_lost(&mut self) {
        if self.fates[self.machine] == Fate::Kept {
            self.fates[self.machine] = Fate::Open;
        }
    }
}
