//! What it takes for a statement to be told, and for how long.

use jiff::SignedDuration;

use super::Claim;
use crate::base::named::named_enum;

/// The settings that decide a memory's state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    pub min_score_sum: u8,
    pub min_importance: u8,
    pub archive_progress_after: SignedDuration,
}

named_enum! {
    /// The threshold that a claim misses, which keeps it from being told.
    pub enum Shortfall {
        Confidence = "confidence",
        Importance = "importance",
        ScoreSum = "score_sum",
    }
}

impl Policy {
    pub fn shortfall(&self, claim: &Claim) -> Option<Shortfall> {
        let tests = [
            (claim.confidence >= Claim::SURE, Shortfall::Confidence),
            (claim.scores.importance >= self.min_importance, Shortfall::Importance),
            (claim.scores.sum() >= self.min_score_sum, Shortfall::ScoreSum),
        ];
        tests.into_iter().find(|(passed, _)| !passed).map(|(_, shortfall)| shortfall)
    }
}
