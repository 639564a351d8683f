//! Makes every file agree with the tombstones and the secret patterns.
//!
//! The database notes which of those it has been cleaned for. A new tombstone, a new pattern, a restore and a
//! crash half way all leave that note out of date, and the same pass mends each.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use super::briefing::Briefing;
use super::markdown::Mirror;
use super::recovery;
use crate::health::Unit;
use crate::id::Id;
use crate::memory::digest::Outline;
use crate::memory::told::Injection;
use crate::memory::{Claim, Origin, Review};
use crate::privacy::Tombstones;
use crate::redact::{Redacted, Redactor};
use crate::store::backup::{self, Record};
use crate::store::{Revision, StoredTurn, Writer};
use crate::turn::Turn;
use crate::workspace::stage::{Phase, Stage};
use crate::workspace::{Next, Workspace};

const TOMBSTONES: &str = "cleaned_for_tombstones";
const PATTERNS: &str = "cleaned_for_patterns";

pub struct Erasing {
    pub(super) mirror: Arc<Mirror>,
    pub(super) briefing: Arc<Briefing>,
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
        let mut sieve = Sieve::new(workspace)?;
        if marks.iter().all(|&(mark, _)| mark != PATTERNS) {
            sieve.redactor = None;
        }
        store.check_segments()?;
        recovery::recover(workspace)?;

        self.briefing.save(store)?;
        revise_records(workspace, &sieve)?;
        revise_reviews(workspace, &sieve)?;
        // During a catch-up, prompts would otherwise go on for a moment with the catalog that they had.
        self.briefing.catalog(workspace.shelf()?);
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

/// The marks that differ from what they have to be, with the new values.
pub(super) fn outdated_marks(workspace: &Workspace) -> Result<Vec<(&'static str, Id)>> {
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

/// Decides what may stay of each thing that was stored before.
pub struct Sieve {
    tombstones: Arc<Tombstones>,
    /// Left out when the patterns are those that everything has been through already.
    redactor: Option<Arc<Redactor>>,
}

impl Sieve {
    pub fn new(workspace: &Workspace) -> Result<Self> {
        Ok(Self { tombstones: workspace.store.tombstones()?, redactor: Some(workspace.redactor()) })
    }

    pub fn record(&self, record: Record) -> Option<Record> {
        match record {
            Record::Turn(turn) => self.turn(turn).map(Record::Turn),
            Record::Title { session, title } => {
                self.title(&session, &title).map(|title| Record::Title { session, title })
            }
            Record::Claim(mut claim) => {
                // With no turn at hand, a quote can't be told from the sentence that another memory took with it.
                let is_blanked = claim.source.as_ref().is_some_and(|source| self.tombstones.names_turn(source.key));
                claim.quote.take_if(|_| is_blanked);
                self.claim(claim).map(Record::Claim)
            }
            Record::Action(action) => (!self.tombstones.buries_action(&action)).then_some(Record::Action(action)),
            Record::Review(review) => self.review(review).map(Record::Review),
            Record::Outline(outline) => self.keeps_outline(&outline).then_some(Record::Outline(outline)),
            Record::Boundaries(_) | Record::Tombstone(_) => Some(record),
        }
    }

    pub fn turn(&self, turn: Turn) -> Option<Turn> {
        self.tombstones.blank(turn).map(|turn| Turn { text: self.redact(&turn.text), ..turn })
    }

    pub fn review(&self, mut review: Review) -> Option<Review> {
        let whole = review.claims.len();
        review.claims.retain(|claim| self.claim(claim.clone()).as_ref() == Some(claim));
        // The user may say it again, and that must not get what is left of this answer.
        review.fingerprint.take_if(|_| review.claims.len() < whole);
        (!self.tombstones.reach("", Some(&review.project), review.time)).then_some(review)
    }

    pub fn keeps_outline(&self, outline: &Outline) -> bool {
        // Any line may be from the conversation's start, so a topic counts whenever it was forgotten.
        let (project, claims) = (Some(&outline.project), self.tombstones.claims());
        let stays =
            |line: &Redacted| !self.tombstones.mention(line, project, Timestamp::MIN) && self.redact(line) == *line;
        !self.tombstones.reach("", project, outline.until)
            && outline.summary.lines().all(stays)
            && !outline.shown.iter().any(|memory| claims.contains(memory))
    }

    fn title(&self, session: &str, title: &Redacted) -> Option<Redacted> {
        (!self.tombstones.buries_title(session, title)).then(|| self.redact(title))
    }

    fn keeps(&self, injection: &Injection) -> bool {
        let Injection { prompt, project, time, .. } = injection;
        !self.tombstones.reach(prompt, project.as_ref(), *time) && self.redact(prompt) == *prompt
    }

    /// A statement that held a secret is no memory. One that the user wrote down on purpose only loses the secret.
    fn claim(&self, claim: Claim) -> Option<Claim> {
        let (text, quote) = (self.redact(&claim.text), claim.quote.as_ref().map(|quote| self.redact(quote)));
        let derived = matches!(claim.origin, Origin::Judge | Origin::Model);
        let goes = self.tombstones.buries(&claim) || (derived && text != claim.text);
        (!goes).then_some(Claim { text, quote, ..claim })
    }

    fn redact(&self, text: &Redacted) -> Redacted {
        self.redactor.as_ref().map_or_else(|| text.clone(), |redactor| redactor.redact(text))
    }
}

fn revise_records(workspace: &Workspace, sieve: &Sieve) -> Result<()> {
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

fn revise_reviews(workspace: &Workspace, sieve: &Sieve) -> Result<()> {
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

/// For each turn, its claims, and whether each has any effect on the memories.
pub(super) struct ClaimsByTurn(HashMap<Id, Vec<(Claim, bool)>>);

impl ClaimsByTurn {
    pub fn new(workspace: &Workspace) -> Result<Self> {
        let (shelf, mut by_turn) = (workspace.shelf()?, HashMap::<Id, Vec<_>>::new());
        for claim in shelf.records.claims() {
            let matters = shelf
                .ledger
                .outcome(claim.id)
                .is_some_and(|outcome| outcome.memory.is_some() || !outcome.closed.is_empty());
            if let Some(source) = &claim.source {
                by_turn.entry(source.key).or_default().push((claim.clone(), matters));
            }
        }
        Ok(Self(by_turn))
    }

    /// No rebuild would find a claim whose words have left its turn, so it becomes primary data, or goes with them.
    pub fn detach(&self, store: &Writer, turn: Id, text_left: &str) -> Result<()> {
        for (claim, matters) in
            self.0.get(&turn).into_iter().flatten().filter(|(claim, _)| !text_left.contains(claim.own_words()))
        {
            let quoteless = Claim { quote: None, ..claim.clone() };
            if *matters { store.pin_claim(&quoteless) } else { store.delete_claim(claim.id) }?;
        }
        Ok(())
    }
}
