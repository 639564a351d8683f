//! Erases from every file what the tombstones and the secret patterns cover.
//!
//! The database records which tombstones and patterns it has been cleaned for. A new tombstone, a new pattern, a
//! restore or a crash half way leaves that record out of date, and the same pass handles each. It applies only the new
//! tombstones, and reads only the turns that they name, unless a tombstone was made for another database.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;

use super::main_store;
use super::plan::{self, Target};
use crate::app::App;
use crate::base::health::{Task, Unit};
use crate::base::id::Id;
use crate::base::{clock, fail_point};
use crate::domain::memory::digest::Outline;
use crate::domain::memory::{Author, Claim};
use crate::domain::privacy::{Tombstone, Tombstones};
use crate::pipeline::gate::ErasureFilter;
use crate::pipeline::maintain::recovery;
use crate::pipeline::maintain::recovery::detach_claims;
use crate::pipeline::markdown::Mirror;
use crate::pipeline::stage::{Next, Phase, Scheduling, Stage};
use crate::redact::Redacted;
use crate::store::backup::{self, Record};
use crate::store::{Reader, Revision, StoredTurn, TurnRow};

const TOMBSTONES: &str = "cleaned_for_tombstones";
const PATTERNS: &str = "cleaned_for_patterns";

pub struct Erasing {
    pub mirror: Arc<Mirror>,
}

impl Stage for Erasing {
    fn task(&self) -> Task {
        Task::Erasing
    }

    fn phase(&self) -> Phase {
        Phase::Upkeep
    }

    fn scheduling(&self, _: &App) -> Scheduling {
        Scheduling::Exclusive
    }

    fn pending(&self, app: &App) -> Result<u64> {
        Ok(outdated_marks(app)?.len() as u64 + u64::from(main_store::is_behind(app)?))
    }

    fn step(&self, app: &App) -> Result<Next> {
        let store = &app.store;
        store.check_segments()?;
        recovery::recover(app)?;
        if main_store::is_behind(app)? {
            return main_store::follow(app).map(|()| Next::More);
        }
        let marks = outdated_marks(app)?;
        let is_new_pattern = marks.iter().any(|&(mark, _)| mark == PATTERNS);
        if is_new_pattern && name_claims_with_secrets(app)? {
            return Ok(Next::More);
        }
        let tombstones = Arc::new(unapplied_tombstones(app)?);
        let filter = ErasureFilter { tombstones, redactor: is_new_pattern.then(|| app.redactor()) };

        fail_point::reach("erase-decided");
        revise_injections(app, &filter)?;
        revise_records(app, &filter)?;
        revise_reflections(app, &filter)?;
        fail_point::reach("erase-records-revised");
        // Refresh the snapshot now, or during a catch-up prompts would use the old one for a moment.
        app.snapshot()?;
        let rows = store.read(|store| rows_to_check(store, &filter))?;
        revise_turns(app, &rows, |stored| filter.turn(stored.turn.clone()).map(|turn| turn.text))?;
        // Again, since prompts have been answered meanwhile.
        revise_injections(app, &filter)?;
        store.write(|store| {
            for (session, title) in store.titles()? {
                if filter.title(&session, &title).as_ref() != Some(&title) {
                    store.drop_title_and_summaries(&session)?;
                }
            }
            store.drop_mirrored(filter.tombstones.claims())?;
            store.drop_unused_names()
        })?;

        if store.approvals()?.approved.keys().any(|memory| filter.tombstones.claims().contains(memory)) {
            store.change_approvals(|approvals| filter.approvals(approvals))?;
        }

        self.mirror.recheck_unread_lines();
        // A Markdown file that fails keeps this pending, but must not leave the text in the other files.
        let mirrored = self.mirror.pass(app);
        fail_point::reach("erase-markdown-written");
        filter_backups(app, |record| filter.record(record))?;
        fail_point::reach("erase-backups-filtered");
        store.drop_drafts()?;
        store.drop_traces()?;
        mirrored?;
        store.write(|store| {
            filter.tombstones.all().iter().try_for_each(|tombstone| store.set_meta(&applied(tombstone.id), true))?;
            marks.iter().try_for_each(|&(mark, value)| store.set_meta(mark, value))
        })?;
        Ok(Next::More)
    }
}

/// Whether recovery has run, and nothing is waiting to be erased.
pub fn is_up_to_date(app: &App) -> Result<bool> {
    Ok(recovery::has_begun(app)? && outdated_marks(app)?.is_empty() && !main_store::is_behind(app)?)
}

/// Writes a tombstone for the user's claims that turn out to hold a secret, so that remotes erase them too and what
/// they had replaced stays replaced. False if there are none.
fn name_claims_with_secrets(app: &App) -> Result<bool> {
    let (snapshot, filter) = (app.full_snapshot()?, ErasureFilter::new(app)?);
    let is_named = |claim: &&Claim| {
        snapshot.ledger.outcome(claim.id).is_some()
            && claim.author == Author::User
            && filter.gives_secret_away(claim)
            && !filter.tombstones.claims().contains(&claim.id)
    };
    let claims: BTreeSet<Id> = snapshot.records.claims().filter(is_named).map(|claim| claim.id).collect();
    if claims.is_empty() { Ok(false) } else { plan::decide(app, Target::ClaimsAlone(claims)).map(|_| true) }
}

fn applied(tombstone: Id) -> String {
    format!("applied {tombstone}")
}

fn unapplied_tombstones(app: &App) -> Result<Tombstones> {
    let (all, mut unapplied) = (app.store.tombstones()?, Tombstones::default());
    app.store.read(|store| {
        for tombstone in all.all() {
            if store.meta::<bool>(&applied(tombstone.id))?.is_none() {
                unapplied.add(tombstone.clone());
            }
        }
        Ok(unapplied)
    })
}

/// Whether it covers more than the records that it names, as a topic or a purge does.
fn covers_unnamed(tombstone: &Tombstone) -> bool {
    tombstone.topic.is_some() || tombstone.is_purge()
}

/// The turns that the filter may change.
fn rows_to_check(store: &Reader, filter: &ErasureFilter) -> Result<BTreeSet<TurnRow>> {
    let mut rows = BTreeSet::new();
    let mut planned_until = if filter.redactor.is_some() { 0 } else { TurnRow::MAX };
    for tombstone in filter.tombstones.all() {
        for key in tombstone.named_turns() {
            rows.extend(store.turn_row(key)?);
        }
        if covers_unnamed(tombstone) {
            planned_until = planned_until.min(plan::planned_until(store, tombstone.id)?);
        }
    }
    store.scan_turns(planned_until, |turn| _ = rows.insert(turn.row))?;
    Ok(rows)
}

/// The store's marks that are out of date, with their new values.
fn outdated_marks(app: &App) -> Result<Vec<(&'static str, Id)>> {
    let tombstones = Id::of(app.store.tombstones()?.all().iter().map(|tombstone| tombstone.id.0.to_le_bytes()));
    let mut secrets: Vec<String> = app.store.tombstones()?.secrets().map(|secret| secret.id().into()).collect();
    secrets
        .extend(Some(app.store.known_secrets()?.found_late).filter(|&count| count > 0).map(|count| count.to_string()));
    let patterns = Id::of(app.config().privacy.patterns.iter().chain(&secrets));
    let none = Id::of::<&str>([]);
    app.store.read(|store| {
        let mut outdated = Vec::new();
        for (mark, wanted) in [(TOMBSTONES, tombstones), (PATTERNS, patterns)] {
            outdated.extend((store.meta(mark)?.unwrap_or(none) != wanted).then_some((mark, wanted)));
        }
        Ok(outdated)
    })
}

fn revise_injections(app: &App, filter: &ErasureFilter) -> Result<()> {
    app.injections.save(&app.store)?;
    app.store.write(|store| store.clear_injections(|it| !filter.keeps(it), |it| !filter.keeps_printed(it)))
}

fn revise_records(app: &App, filter: &ErasureFilter) -> Result<()> {
    let snapshot = app.snapshot()?;
    let goes_by_words = filter.redactor.is_some() || filter.tombstones.all().iter().any(covers_unnamed);
    app.store.write(|store| {
        let named = filter.tombstones.claims().iter().copied();
        for claim in &if goes_by_words { store.all_claims()? } else { store.claims(named)? } {
            let kept = filter.claim(claim.clone());
            if kept.as_ref() != Some(claim) {
                store.delete_claim(claim.id)?;
                kept.map_or(Ok(()), |kept| store.add_pinned_claim(&kept))?;
            }
        }
        let closing = filter.tombstones.all().iter().flat_map(|tombstone| &tombstone.actions);
        closing
            .filter(|action| !filter.tombstones.covers_action(action))
            .try_for_each(|action| store.add_action(action))?;
        for action in snapshot.ledger.actions() {
            let kept = filter.action(action.clone());
            if kept.as_ref() != Some(action) {
                store.delete_action(action.id)?;
                kept.map_or(Ok(()), |kept| store.add_action(&kept))?;
            }
        }
        Ok(())
    })
}

fn revise_reflections(app: &App, filter: &ErasureFilter) -> Result<()> {
    app.store.write(|store| {
        for undone in store.reflection_ids()?.into_iter().filter(|id| filter.tombstones.claims().contains(id)) {
            store.reflection(undone)?.iter().try_for_each(|reflection| store.delete_reflection(reflection))?;
        }
        let outlines = store.outlines()?.into_iter();
        outlines
            .filter(|outline| !filter.keeps_outline(outline))
            .try_for_each(|gone| store.delete_outline(&gone.session))
    })
}

/// Gives each of these turns the text that `revised` returns for it, or deletes it.
pub(super) fn revise_turns(
    app: &App,
    rows: &BTreeSet<TurnRow>,
    revised: impl Fn(&StoredTurn) -> Option<Redacted>,
) -> Result<()> {
    let (snapshot, bundles) = (app.snapshot()?, app.store.read(|store| store.bundles(rows))?);
    for (done, bundle) in bundles.iter().enumerate() {
        let turns = app.store.read(|store| store.turns_at(&bundle.rows))?;
        let revisions =
            turns.iter().filter(|stored| rows.contains(&stored.row)).map(|stored| (stored, revised(stored)));
        let revisions: Vec<Revision> =
            revisions.filter(|(stored, text)| text.as_ref() != Some(&stored.turn.text)).collect();
        if !revisions.is_empty() {
            app.store.write_durably(|store| {
                for (stored, text) in &revisions {
                    detach_claims(store, &snapshot.ledger, stored.turn.key, text.as_deref().unwrap_or(""))?;
                }
                let sessions: BTreeSet<&str> = revisions.iter().map(|(stored, _)| &*stored.turn.session).collect();
                sessions.iter().try_for_each(|session| store.drop_title_and_summaries(session))?;
                store.clear_injections(
                    |it| it.is_in_any(&sessions),
                    |it| it.explanation.conversations.iter().any(|from| sessions.contains(&**from)),
                )?;
                store.revise_turns(bundle, &turns, &revisions)
            })?;
            fail_point::reach("erase-turns-revised");
            // Until they are in a new archive file, the database has the only copy of the other turns.
            app.store.seal_again(bundle, clock::now())?;
        }
        app.health.progress(Task::Erasing, done as u64 + 1, bundles.len() as u64, Unit::Items);
    }
    Ok(())
}

/// A title, or a digest that a model wrote, can't be checked without its turns, so each backup gets it as the store
/// has it now.
pub fn filter_backups(app: &App, filter: impl Fn(Record) -> Option<Record>) -> Result<()> {
    let outlines = app.store.read(|store| store.outlines())?;
    let outlines: HashMap<&str, &Outline> = outlines.iter().map(|outline| (&*outline.session, outline)).collect();
    let titles: HashMap<String, Redacted> = app.store.read(|store| store.titles())?.into_iter().collect();
    let filter = |record| match record {
        Record::Title { session, .. } => titles.get(&session).cloned().map(|title| Record::Title { session, title }),
        Record::Outline(old) => outlines.get(&*old.session).map(|&outline| Record::Outline(outline.clone())),
        other => filter(other),
    };
    for (_, path) in app.store.automatic_backups() {
        if let Err(error) = backup::read(&path, |_| Ok(())) {
            app.health.problem(format!("{error:#}; it was set aside"));
            app.store.set_aside(&path, &path.file_name().unwrap_or_default().to_string_lossy())?;
        } else {
            backup::filter(&path, filter)?;
        }
    }
    Ok(())
}
