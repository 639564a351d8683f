//! Scores a network on files in the corpus's format that it was not trained on.

use memtail::internals::network::Network;
use memtail::internals::{Act, Claim, Finding, findings_by, is_chinese, shared_bytes};

use crate::corpus::{Label, Mark, Turn};
use crate::share::Share;
use crate::tally::Tally;

pub fn score(network: &Network, turns: &[Turn], list_misses: bool) -> Tally {
    let mut figures = Figures::default();
    for turn in turns {
        for miss in figures.count(turn, &findings_by(network, &turn.exchange())) {
            if list_misses {
                println!("{miss}\t{:?}", turn.said);
            }
        }
    }
    let Figures { tally, kind, told_everywhere, kept_here, withdrawn, habits, bands } = figures;
    print!("{tally}");
    println!(
        "right kind {kind}, personal and told everywhere {told_everywhere}, a project's and kept there {kept_here}"
    );
    println!("retractions and finished tasks found {withdrawn}, habits {habits}");
    println!("right, by quarter of confidence: {}", bands.map(|band| band.to_string()).join(", "));
    tally
}

#[derive(Default)]
struct Figures {
    tally: Tally,
    kind: Share,
    told_everywhere: Share,
    kept_here: Share,
    withdrawn: Share,
    habits: Share,
    bands: [Share; 4],
}

impl Figures {
    /// Returns the misses.
    fn count(&mut self, turn: &Turn, findings: &[Finding]) -> Vec<String> {
        let covers = |finding: &Finding, mark: &Mark| {
            let start = turn.said.find(&finding.quote).unwrap_or_default();
            2 * shared_bytes(&(start..start + finding.quote.len()), &mark.range)
                >= mark.range.len().min(finding.quote.len())
        };
        let is_memory = |mark: &&Mark| matches!(mark.label, Label::Memory { .. } | Label::Accept);
        let stated = || findings.iter().filter(|finding| finding.act == Act::State);
        let rates = self.tally.of(is_chinese(&turn.said));
        let mut misses = Vec::new();
        for finding in stated() {
            let mut lasting = turn.marks.iter().filter(|mark| is_memory(mark) || mark.label == Label::Habit);
            let is_right = lasting.any(|mark| covers(finding, mark));
            self.bands[((finding.confidence * 4.0) as usize).min(3)].count(is_right);
            if finding.confidence >= Claim::SURE && !rates.precision.count(is_right) {
                misses.push(format!("junk {:.2} {}", finding.confidence, finding.text));
            }
        }
        for mark in &turn.marks {
            if mark.label == Label::Habit {
                self.habits
                    .count(stated().any(|finding| finding.confidence >= Claim::DOUBTFUL && covers(finding, mark)));
                continue;
            }
            if !is_memory(&mark) {
                self.withdrawn.count(findings.iter().any(|finding| covers(finding, mark)));
                continue;
            }
            let found = stated().find(|finding| finding.confidence >= Claim::SURE && covers(finding, mark));
            if mark.label.certainty() == 1.0 && !rates.recall.count(found.is_some()) {
                misses.push(format!("missed {}", &turn.said[mark.range.clone()]));
            }
            if let (Some(found), Label::Memory { kind, everywhere, .. }) = (found, mark.label) {
                self.kind.count(found.kind == kind);
                let reach = if everywhere { &mut self.told_everywhere } else { &mut self.kept_here };
                reach.count(found.everywhere == everywhere);
            }
        }
        misses
    }
}
