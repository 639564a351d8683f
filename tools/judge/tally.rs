//! Precision and recall, for each language.

use std::fmt;

use crate::share::Share;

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
