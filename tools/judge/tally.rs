//! Precision and recall, for each language.

use std::fmt;

#[derive(Clone, Copy, Default)]
pub struct Share {
    right: u32,
    all: u32,
}

impl Share {
    /// Counts one answer, and returns `is_right`.
    pub fn count(&mut self, is_right: bool) -> bool {
        self.right += u32::from(is_right);
        self.all += 1;
        is_right
    }

    fn percent(self) -> f64 {
        100.0 * f64::from(self.right) / f64::from(self.all.max(1))
    }
}

impl fmt::Display for Share {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:.1}% of {}", self.percent(), self.all)
    }
}

#[derive(Default)]
pub struct Rates {
    pub precision: Share,
    pub recall: Share,
}

#[derive(Default)]
pub struct Tally {
    english: Rates,
    chinese: Rates,
}

impl Tally {
    /// Whether both languages have at least this precision and recall, in percent.
    pub fn reaches(&self, [precision, recall]: [f64; 2]) -> bool {
        let reaches = |rates: &Rates| rates.precision.percent() >= precision && rates.recall.percent() >= recall;
        reaches(&self.english) && reaches(&self.chinese)
    }

    pub fn of(&mut self, is_chinese: bool) -> &mut Rates {
        if is_chinese { &mut self.chinese } else { &mut self.english }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (language, Rates { precision, recall }) in [("English", &self.english), ("Chinese", &self.chinese)] {
            writeln!(out, "{language}: precision {precision}, recall {recall}")?;
        }
        Ok(())
    }
}
