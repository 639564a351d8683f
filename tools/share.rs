//! Counts how often something held, for the figures that the tools print.

use std::fmt;

#[derive(Clone, Copy, Default)]
pub struct Share {
    held: u32,
    all: u32,
}

impl Share {
    /// Counts one case, and returns `holds`.
    pub fn count(&mut self, holds: bool) -> bool {
        self.held += u32::from(holds);
        self.all += 1;
        holds
    }

    pub fn percent(self) -> f64 {
        100.0 * f64::from(self.held) / f64::from(self.all.max(1))
    }
}

impl fmt::Display for Share {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:.1}% of {}", self.percent(), self.all)
    }
}
