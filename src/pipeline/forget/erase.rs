//! Makes every file agree with the tombstones and the secret patterns.
//!
//! The database notes which of those it has been cleaned for. A new tombstone, a new pattern, a restore and a
//! crash half way all leave that note out of date, and the same pass mends each.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;

use crate::app::Workspace;
use crate::base::health::Unit;
use crate::base::id::Id;
use crate::domain::memory::Review;
use crate::domain::memory::digest::Outline;
use crate::pipeline::gate::{ClaimsByTurn, ErasureFilter};
use crate::pipeline::maintain::recovery;
use crate::pipeline::markdown::Mirror;
use crate::pipeline::stage::{Next, Phase, Stage};
use crate::redact::Redacted;
use crate::store::backup::{
    Record, {self},
};
use crate::store::{Revision, StoredTurn};

const TOMBSTONES: &str = "cleaned_for_tombstones";
const PATTERNS: &str = "cleaned_for_patterns";

pub struct Erasing {
    pub mirror: Arc<Mirror>,
}

impl Stage for Erasing {
    fn name(&self) -> &'static str {
        "erasing"
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn runs_alone(&self) -> bool {
        true
    }

    fn pending(&self, workspace: &Workspace) -> Result<u64> {
        Ok(outdated_marks(workspace)?.len() as u64)
    }

    fn step(&self, workspace: &Workspace) -> Result<Next> {
        let (store, marks) = (&workspace.store, outdated_marks(workspace)?);
        let mut sieve = ErasureFilter::new(workspace)?;
        if marks.iter().all(|&(mark, _)| mark != PATTERNS) {
            sieve.redactor = None;
        }
        store.check_segments()?;
        recovery::recover(workspace)?;

        workspace.injections.save(store)?;
        revise_records(workspace, &sieve)?;
        revise_reviews(workspace, &sieve)?;
        // During a catch-up, prompts would otherwise go on for a moment with the snapshot that they had.
        workspace.shelf()?;
        revise_turns(workspace, |stored| sieve.turn(stored.turn.clone()).map(|turn| turn.text))?;
        store.write(|store| {
            for (session, title) in store.titles()? {
                if sieve.title(&session, &title).as_ref() != Some(&title) {
                    store.drop_what_quotes(&session)?;
                }
            }
            store.clear_injections(|injection| !sieve.keeps(injection))?;
            store.drop_unused_names()
        })?;

        self.mirror.distrust();
        // A Markdown file that fails keeps this pending, but must not leave the text in the other files.
        let mirrored = self.mirror.pass(workspace);
        filter_backups(workspace, |record| sieve.record(record))?;
        store.drop_drafts()?;
        store.drop_traces()?;
        mirrored?;
        store.write(|store| marks.iter().try_for_each(|&(mark, value)| store.set_mark(mark, value)))?;
        Ok(Next::More)
    }
}

/// Whether the database has taken in what was there before it, and holds nothing that is to be erased.
pub fn is_in_order(workspace: &Workspace) -> Result<bool> {
    Ok(recovery::has_begun(workspace)? && outdated_marks(workspace)?.is_empty())
}

/// The marks that differ from what they have to be, with the new values.
fn outdated_marks(workspace: &Workspace) -> Result<Vec<(&'static str, Id)>> {
    let tombstones = Id::of(workspace.store.tombstones()?.all().iter().map(|tombstone| tombstone.id.0.to_le_bytes()));
    let secrets: Vec<String> = workspace.store.tombstones()?.secrets().map(|secret| secret.id().into()).collect();
    let patterns = Id::of(workspace.config().privacy.patterns.iter().chain(&secrets));
    let none = Id::of::<&str>([]);
    workspace.store.read(|store| {
        let mut outdated = Vec::new();
        for (mark, wanted) in [(TOMBSTONES, tombstones), (PATTERNS, patterns)] {
            outdated.extend((store.mark(mark)?.unwrap_or(none) != wanted).then_some((mark, wanted)));
        }
        Ok(outdated)
    })
}

fn revise_records(workspace: &Workspace, sieve: &ErasureFilter) -> Result<()> {
    workspace.store.write(|store| {
        let records = store.records()?;
        for claim in records.claims {
            let kept = sieve.claim(claim.clone());
            if kept.as_ref() != Some(&claim) {
                store.delete_claim(claim.id)?;
                kept.map_or(Ok(()), |kept| store.add_pinned_claim(&kept))?;
            }
        }
        let closing = sieve.tombstones.all().iter().flat_map(|tombstone| &tombstone.actions);
        for action in records.actions.iter().chain(closing) {
            if sieve.tombstones.buries_action(action) {
                store.delete_action(action.id)
            } else {
                store.add_action(action)
            }?;
        }
        Ok(())
    })
}

fn revise_reviews(workspace: &Workspace, sieve: &ErasureFilter) -> Result<()> {
    workspace.store.write(|store| {
        for review in store.reviews()? {
            match sieve.review(review.clone()) {
                Some(kept) if kept == review => {}
                Some(kept) => store.revise_review(&kept)?,
                None => store.delete_review(review.turn)?,
            }
        }
        let outlines = store.outlines()?.into_iter();
        outlines
            .filter(|outline| !sieve.keeps_outline(outline))
            .try_for_each(|gone| store.delete_outline(&gone.session))
    })
}

/// Gives each turn the text that `revised` returns for it, or deletes it.
pub(super) fn revise_turns(workspace: &Workspace, revised: impl Fn(&StoredTurn) -> Option<Redacted>) -> Result<()> {
    let claims = ClaimsByTurn::new(workspace)?;
    let bundles = workspace.store.read(|store| store.bundles())?;
    for (done, bundle) in bundles.iter().enumerate() {
        let turns = workspace.store.read(|store| store.turns_at(&bundle.rows))?;
        let revisions = turns.iter().map(|stored| (stored, revised(stored)));
        let revisions: Vec<Revision> =
            revisions.filter(|(stored, text)| text.as_ref() != Some(&stored.turn.text)).collect();
        if !revisions.is_empty() {
            workspace.store.write_durably(|store| {
                for (stored, text) in &revisions {
                    claims.detach(store, stored.turn.key, text.as_deref().unwrap_or(""))?;
                }
                let sessions: BTreeSet<&String> = revisions.iter().map(|(stored, _)| &stored.turn.session).collect();
                sessions.iter().try_for_each(|session| store.drop_what_quotes(session))?;
                store.clear_injections(|injection| sessions.contains(&injection.session))?;
                store.revise_turns(bundle, &turns, &revisions)
            })?;
        }
        workspace.health.progress("erasing", done as u64 + 1, bundles.len() as u64, Unit::Items);
    }
    Ok(())
}

/// What a language model wrote can't be checked without its turns, so each backup gets it as the store has it now.
pub fn filter_backups(workspace: &Workspace, filter: impl Fn(Record) -> Option<Record>) -> Result<()> {
    let (reviews, outlines) = workspace.store.read(|store| Ok((store.reviews()?, store.outlines()?)))?;
    let reviews: HashMap<Id, &Review> = reviews.iter().map(|review| (review.turn, review)).collect();
    let outlines: HashMap<&str, &Outline> = outlines.iter().map(|outline| (&*outline.session, outline)).collect();
    let filter = |record| match record {
        Record::Review(old) => reviews.get(&old.turn).map(|&review| Record::Review(review.clone())),
        Record::Outline(old) => outlines.get(&*old.session).map(|&outline| Record::Outline(outline.clone())),
        other => filter(other),
    };
    for (_, path) in workspace.store.automatic_backups() {
        if let Err(error) = backup::read(&path, |_| Ok(())) {
            workspace.health.problem(format!("{error:#}; it was set aside"));
            workspace.store.set_aside(&path, &path.file_name().unwrap_or_default().to_string_lossy())?;
        } else {
            backup::filter(&path, filter)?;
        }
    }
    Ok(())
}
