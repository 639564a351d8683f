//! Keeps a digest of each conversation, made from the user's requests and the assistant's final reports.

mod details;
mod prose;
mod summarise;

use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

pub use self::details::files as files_named;
pub use self::prose::{Form, Sentence, sentences_and_code};
pub use self::summarise::{is_filler, is_no_answer, is_small_talk};
use crate::app::App;
use crate::base::clock;
use crate::base::health::Task;
use crate::domain::memory::digest::Digest;
use crate::domain::privacy::Tombstones;
use crate::domain::project::{Checkout, Scope};
use crate::domain::work::{Step, Work};
use crate::pipeline::stage::{Next, Phase, Stage};
use crate::store::{Reader, StoredTurn, TurnRow, Undigested};

/// A conversation with no turn for this long has paused or ended.
const QUIET: Duration = Duration::from_secs(120);

/// The most turns that one step looks at.
const WINDOW: u32 = 1000;

/// A digest is made from the two ends of a conversation, so that a long one costs no more at each update.
const FIRST_TURNS: u32 = 30;
const LAST_TURNS: u32 = 150;

/// The most digests that are made while a caller waits.
const MAX_LIVE: usize = 4;

#[derive(Debug, Default)]
pub struct Digester {
    /// Whether to also digest conversations that are still active.
    hurried: AtomicBool,
}

impl Stage for Digester {
    fn task(&self) -> Task {
        Task::Digest
    }

    fn phase(&self) -> Phase {
        Phase::Distil
    }

    fn step(&self, app: &App) -> Result<Next> {
        let hurried = self.hurried.swap(false, Ordering::Relaxed);
        let behind = app.store.read(|store| store.undigested(WINDOW))?;
        let due = due(&behind, app, hurried);
        if due.is_empty() {
            let next_quiet = behind.iter().map(time_until_quiet).min();
            return Ok(Next::Idle(next_quiet.unwrap_or(Duration::from_secs(3600))));
        }
        self.hurried.fetch_or(hurried, Ordering::Relaxed);
        let made: Vec<_> =
            app.store.read(|store| due.iter().map(|it| make(app, store, &it.session)).collect::<Result<_>>())?;
        app.store.write(|store| {
            made.iter().flatten().try_for_each(|(digest, upto)| store.set_digest(digest, *upto))?;
            store.advance_digests()
        })?;
        Ok(Next::More)
    }

    fn pending(&self, app: &App) -> Result<u64> {
        app.store.read(|store| {
            let behind = store.undigested(WINDOW)?;
            if is_backlog(&behind) {
                return store.turn_count_after(store.digest_position()?);
            }
            Ok(due(&behind, app, false).iter().map(|conversation| conversation.turns).sum())
        })
    }

    fn run_soon(&self) {
        self.hurried.store(true, Ordering::Relaxed);
    }
}

fn due<'a>(behind: &'a [Undigested], app: &App, hurried: bool) -> Vec<&'a Undigested> {
    let (all, rounds) = (hurried || is_backlog(behind), app.config().summary.trigger_rounds.into());
    behind.iter().filter(|it| all || it.exchanges >= rounds || time_until_quiet(it).is_zero()).collect()
}

/// Whether the window is full. Waiting for a conversation to go quiet would then hold up those beyond the window.
fn is_backlog(behind: &[Undigested]) -> bool {
    behind.iter().map(|conversation| conversation.turns).sum::<u64>() >= WINDOW.into()
}

fn time_until_quiet(conversation: &Undigested) -> Duration {
    QUIET.saturating_sub(clock::now().duration_since(conversation.last_time).unsigned_abs())
}

/// The digest of a conversation as it stands now, even if the stage has not come to it yet.
pub fn current(app: &App, session: &str) -> Result<Option<Digest>> {
    app.store.read(|store| match store.digest(session)? {
        Some(stored) if store.undigested(WINDOW)?.iter().all(|it| it.session != session) => Ok(Some(stored)),
        _ => afresh(app, store, session),
    })
}

/// A page of the digests that a scope sees, the latest first. It begins with the conversations that are going on
/// or have just closed, which the stage still waits for.
pub fn latest(app: &App, scope: &Scope, skip: u32, limit: u32) -> Result<Vec<Digest>> {
    app.store.read(|store| {
        let mut live = store.undigested(WINDOW)?;
        live.retain(|it| scope.sees(Some(&it.project), it.role.as_deref()) && !time_until_quiet(it).is_zero());
        live.sort_by_key(|conversation| Reverse(conversation.last_time));
        let live: Vec<&str> = live.iter().take(MAX_LIVE).map(|conversation| &*conversation.session).collect();

        let mut page = Vec::new();
        for session in live.iter().skip(skip as usize).take(limit as usize) {
            page.extend(afresh(app, store, session)?.filter(|digest| digest.exchanges > 0 || digest.has_work()));
        }
        page.extend(store.digests(scope, &live, skip.saturating_sub(live.len() as u32), limit - page.len() as u32)?);
        // Keep the store's order if a digest is dated in the future, since the store has corrected for that.
        if page.iter().all(|digest| digest.ended <= clock::now()) {
            page.sort_by_key(|digest| Reverse(digest.ended));
        }
        Ok(page)
    })
}

/// The digests of the conversations in a period that pass `wanted`, the latest first.
pub fn within(
    app: &App,
    scope: &Scope,
    period: &Range<Timestamp>,
    wanted: impl Fn(&Digest) -> bool,
    limit: usize,
) -> Result<Vec<Digest>> {
    const PAGE: u32 = 100;
    let mut found = Vec::new();
    for skip in (0..).step_by(PAGE as usize) {
        let page = latest(app, scope, skip, PAGE)?;
        let is_last = page.last().is_none_or(|oldest| oldest.ended < period.start);
        found.extend(page.into_iter().filter(|it| it.ended >= period.start && it.started < period.end && wanted(it)));
        if is_last || found.len() >= limit {
            break;
        }
    }
    found.truncate(limit);
    Ok(found)
}

fn afresh(app: &App, store: &Reader, session: &str) -> Result<Option<Digest>> {
    make(app, store, session)?.map(|(digest, _)| store.outlined(digest)).transpose()
}

/// A conversation's digest and the last turn that it covers, or `None` if there is no such conversation.
fn make(app: &App, store: &Reader, session: &str) -> Result<Option<(Digest, TurnRow)>> {
    let Some((mut digest, upto)) = store.blank_digest(session)? else { return Ok(None) };
    let mut turns = store.conversation_after(session, 0, FIRST_TURNS)?;
    let read_to = turns.last().map_or(0, |last| last.row);
    if read_to < upto {
        let last = store.conversation_before(session, TurnRow::MAX, LAST_TURNS)?;
        turns.extend(last.into_iter().filter(|turn| turn.row > read_to));
    }
    turns.retain(|stored| stored.turn.is_shown());
    let tombstones = app.store.tombstones()?;
    turns.iter_mut().for_each(|stored| stored.turn.text = tombstones.text_for_summary(&stored.turn));
    digest.summary =
        summarise::summarise(&turns.iter().map(|stored| &stored.turn).collect::<Vec<_>>(), &app.redactor());
    digest.work = work_of(session, store, &tombstones)?;
    Ok(Some((digest, upto)))
}

/// A conversation's record of work. It continues from the stored digest, so that each step is read once.
fn work_of(session: &str, store: &Reader, tombstones: &Tombstones) -> Result<Work> {
    let (mut work, covered) = store.digested_work(session)?;
    let top_of = |folder: &str| Some(Checkout::of(Path::new(folder))?.top.to_string_lossy().into_owned());
    for StoredTurn { turn, .. } in store.steps_after(session, covered, u32::MAX)? {
        if let Some(step) = Step::parse(&tombstones.text_for_summary(&turn)).filter(|_| turn.is_shown()) {
            work.add(step, turn.key, top_of);
        }
    }
    Ok(work)
}
