//! Finds what a turn takes back or corrects. The judge may skip that, as it is nothing to remember.

use jiff::SignedDuration;

use crate::domain::memory::{Act, Claim};
use crate::language::subject::{self, Cue};
use crate::language::text;
use crate::models::judge::{self, Finding};

/// A weak finding for each sentence such as "the offsite is off" or "sorry, 3001" that the judge made nothing of.
pub fn passed_over(said: &str, found: &[Finding], max_length: usize) -> Vec<Finding> {
    // A longer turn may be a paste, which only the judge can tell.
    if said.contains('\n') || said.chars().count() > max_length {
        return Vec::new();
    }
    let is_news = |sentence: &&str| {
        let words = subject::words(sentence);
        !sentence.ends_with(['?', '？'])
            && !found.iter().any(|finding| finding.quote.contains(sentence.trim_end_matches(['.', '。'])))
            && !found.iter().any(|finding| finding.confidence >= Claim::DOUBTFUL && sentence.contains(&*finding.quote))
            && words
                .iter()
                .any(|word| matches!(word.cue(), Some(Cue::CalledOff | Cue::Correction | Cue::NoLonger | Cue::Now)))
    };
    let sentences = text::sentences(said).into_iter().map(|range| &said[range]).filter(is_news);
    sentences.map(|it| Finding { act: Act::State, everywhere: false, confidence: 0.0, ..judge::assess(it) }).collect()
}

/// Orders a turn's claims. They all have one time, except that those after a "sorry" or 不对 are made a moment later.
pub fn put_in_order(claims: &mut [Claim], said: &str) {
    if claims.len() < 2 {
        return;
    }
    let corrections: Vec<usize> = subject::words(said)
        .iter()
        .filter(|word| word.cue() == Some(Cue::Correction))
        .map(|word| word.range.end)
        .collect();
    for claim in claims {
        let end = said.rfind(claim.own_words()).map_or(0, |start| start + claim.own_words().len());
        let delay = SignedDuration::from_micros(corrections.partition_point(|&correction| correction <= end) as i64);
        claim.time = claim.time.checked_add(delay).unwrap_or(claim.time);
    }
}
