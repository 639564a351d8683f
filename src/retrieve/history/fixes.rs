//! What made a command work after it had failed with the same error.

use anyhow::Result;
use jiff::SignedDuration;

use super::{Lookup, passage};
use crate::domain::turn::Speaker;
use crate::domain::work::{self, CommandLine, Step};
use crate::language::text;
use crate::retrieve::context::Fix;
use crate::store::{StoredTurn, TurnRow};

const SEARCHED_TERMS: usize = 8;
const MAX_MATCHES: u32 = 200;
/// How many of the latest failures are followed up.
const MAX_FAILURES: usize = 12;
/// A success that comes later than this says nothing about the failure.
const MAX_STEPS: u32 = 40;
const MAX_WAIT: SignedDuration = SignedDuration::from_hours(3);
const EXPLANATION_BYTES: usize = 350;

impl Lookup<'_> {
    /// The latest fix in another conversation of the project.
    pub(super) fn fix_for(&self, error: &str) -> Result<Option<Fix>> {
        if !work::is_specific(error) {
            return Ok(None);
        }
        let signature = work::signature(error);
        let searched: Vec<String> =
            signature.iter().take(SEARCHED_TERMS).cloned().chain(text::terms("failed")).collect();
        let holders = self.store.latest_with_terms(&searched, MAX_MATCHES)?.into_iter();
        let steps = holders.filter(|it| {
            it.speaker == Speaker::Tool && it.project == self.project && Some(it.session) != self.own_session
        });
        let mut failures = self.store.turns_at(&steps.take(MAX_FAILURES).map(|it| it.row).collect::<Vec<TurnRow>>())?;
        failures.sort_by_key(|stored| std::cmp::Reverse((stored.turn.time, stored.row)));
        for failure in &failures {
            if let Some(Step::Failed { command, error }) = self.step(failure)
                && work::signature(&error) == signature
                && let Some(fix) = self.follow_up(failure, command, &signature)?
            {
                return Ok(Some(fix));
            }
        }
        Ok(None)
    }

    fn follow_up(&self, failure: &StoredTurn, failed: String, signature: &[String]) -> Result<Option<Fix>> {
        let (Some(line), turn) = (CommandLine::parse(&failed, ""), &failure.turn) else { return Ok(None) };
        let (mut ran, mut edited) = (Vec::new(), Vec::new());
        for later in self.store.steps_after(&turn.session, failure.row, MAX_STEPS)? {
            match self.step(&later) {
                _ if later.turn.time.duration_since(turn.time) > MAX_WAIT => break,
                // The same error again, so the steps since the failure didn't fix it.
                Some(Step::Failed { error, .. }) if work::signature(&error) == signature => break,
                Some(Step::Edited { path }) if !edited.contains(&path) => edited.push(path),
                Some(Step::Ran { command }) => match CommandLine::parse(&command, "") {
                    Some(again) if again.achieves(&line) => {
                        // It passed unchanged, for a reason that the record doesn't show.
                        if command == failed && ran.is_empty() && edited.is_empty() {
                            break;
                        }
                        let explanation = self.explanation(failure, &later)?;
                        let (key, session, time) = (turn.key, turn.session.clone(), turn.time);
                        return Ok(Some(Fix { key, session, time, failed, worked: command, ran, edited, explanation }));
                    }
                    Some(other) if other.may_repair() && !ran.contains(&command) => ran.push(command),
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(None)
    }

    /// The assistant's explanation, from its replies between the failure and the success.
    fn explanation(&self, failure: &StoredTurn, success: &StoredTurn) -> Result<Option<String>> {
        let replies = self.store.replies_between(&failure.turn.session, failure.turn.time, success.turn.time, 6)?;
        let texts = replies.iter().filter(|reply| self.may_tell(&reply.turn)).map(|reply| self.words(&reply.turn));
        let passages = texts.map(|text| passage::of(&text, &[], EXPLANATION_BYTES));
        Ok(passages.rev().find(|passage| passage::EXPLANATION.is_match(&text::fold(passage))))
    }

    fn step(&self, stored: &StoredTurn) -> Option<Step> {
        Step::parse(&self.words(&stored.turn)).filter(|_| self.may_tell(&stored.turn))
    }
}
