//! Fits the size of a page to what the model can handle.

/// The most turns in the next page. There is no limit until the model fails on a page.
#[derive(Clone, Copy, Default)]
pub struct PageLimit(Option<usize>);

impl PageLimit {
    pub fn max_turns(self) -> Option<usize> {
        self.0
    }

    /// Call it after a good reply.
    pub fn grow(&mut self) {
        self.0 = self.0.map(|turns| turns.saturating_mul(2));
    }

    /// Call it after the model failed on a page of `turns` turns. False if that was a single turn, which the caller has
    /// to skip.
    pub fn shrink(&mut self, turns: usize) -> bool {
        self.0 = Some(turns.div_ceil(4));
        turns > 1
    }
}
