//! Looks up a project's history for one prompt or one failed command. `context` turns the result into text.

mod answers;
mod findings;
mod fixes;
mod inquiry;
mod passage;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

pub use self::inquiry::Inquiry;
use super::context::{Fix, History, WorkingCopy};
use super::search;
use crate::app::App;
use crate::base::clock;
use crate::base::pattern::Pattern;
use crate::domain::memory::digest::Digest;
use crate::domain::memory::told::conversation_of;
use crate::domain::privacy::Tombstones;
use crate::domain::project::{Checkout, Scope};
use crate::domain::turn::Turn;
use crate::domain::vector::Vector;
use crate::language::text;
use crate::pipeline::digest;
use crate::redact::Redacted;
use crate::store::Reader;

/// How many of a project's latest conversations are considered for a prompt, and how many more from its branch.
const RECENT: u32 = 12;
const ON_BRANCH: u32 = 4;
/// The most conversations that are read for a recap.
const MAX_RECAP: usize = 200;
/// A conversation whose last reply is this old is taken to be resumed, even where the client doesn't say so.
const IDLE: SignedDuration = SignedDuration::from_mins(30);

static RECAP: Pattern = Pattern::new(&[
    r"\bwhat (?:did|have|was|were|had) (?:i|we)(?: been)? (?:do|doing|done|get done|work(?:ing|ed)? on|ship(?:ped)?|finish(?:ed)?|accomplish(?:ed)?|up to)\b",
    r"\b(?:recap|stand-?up|summar(?:y of|i[sz]e) (?:my|our) (?:work|week|day))\b",
    "(?:做|干|完成|忙)了?(?:些|点|哪些)?(?:什么|啥)|(?:做|干|完成)了哪些|[周日月]报|(?:总结|回顾).{0,8}工作",
]);

/// One prompt, and the conversation that it was put in.
#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    pub scope: &'a Scope,
    /// Empty for a conversation that has no id.
    pub session: &'a str,
    /// The working folder, if that is known.
    pub folder: Option<&'a Path>,
    pub prompt: &'a Redacted,
    /// The settings exclude its transcript, so no endpoint gets the prompt.
    pub is_excluded: bool,
    pub moment: Trigger,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    FirstPrompt,
    LaterPrompt,
    Compacted,
    Resumed,
}

/// Looks up the history for a prompt. `meaning` gives the prompt's vector, and may block.
pub fn gather(
    app: &App,
    occasion: Occasion,
    inquiry: Option<&Inquiry>,
    meaning: impl FnOnce() -> Option<Vector>,
) -> Result<History> {
    let Occasion { scope, moment, .. } = occasion;
    let session = conversation_of(occasion.session);
    let is_compacted = session != occasion.session;
    let folder = occasion.folder.or_else(|| scope.project.as_ref()?.folder());
    let checkout = folder.and_then(Checkout::of);
    let here =
        checkout.as_ref().map(|it| WorkingCopy { top: it.top.to_string_lossy().into_owned(), branch: it.branch() });
    let mut history = History { here, ..History::default() };

    let is_opening = matches!(moment, Trigger::FirstPrompt | Trigger::Compacted);
    history.is_compacted = moment == Trigger::Compacted || is_opening && is_compacted;
    let is_away = |last: &Timestamp| moment == Trigger::Resumed || clock::now().duration_since(*last) > IDLE;
    history.away_since = app.store.read(|store| store.last_reply_time(session))?.filter(is_away);
    if history.is_compacted || history.away_since.is_some() {
        history.own = digest::current(app, session)?;
    }
    if is_opening || history.away_since.is_some() {
        history.recent = recent(app, scope, history.here.as_ref().and_then(|here| here.branch.as_deref()))?;
        history.recent.retain(|digest| digest.session != session);
    }
    if let Some(period) = recap_period(occasion.prompt) {
        history.recap = Some(digest::within(app, scope, &period, |digest| digest.session != session, MAX_RECAP)?);
    } else if let Some(inquiry) = inquiry {
        let top = checkout.as_ref().map(|checkout| &*checkout.top).or(folder);
        look_up(app, scope, session, top, |lookup| {
            history.fix = inquiry.error.as_ref().map(|error| lookup.fix_for(error)).transpose()?.flatten();
            history.answers = lookup.past_answers(inquiry, meaning, is_opening, &history.recent)?;
            Ok(())
        })?;
    }
    Ok(history)
}

/// What fixed a command that failed with this error, in another conversation of the scope's project.
pub fn fix_for(app: &App, scope: &Scope, session: &str, error: &str) -> Result<Option<Fix>> {
    look_up(app, scope, session, None, |lookup| lookup.fix_for(error))
}

fn recent(app: &App, scope: &Scope, branch: Option<&str>) -> Result<Vec<Digest>> {
    let mut recent = digest::latest(app, scope, 0, RECENT)?;
    if let Some((project, branch)) = scope.project.as_ref().zip(branch) {
        let mut older = app.store.read(|store| store.digests_on_branch(project, branch, ON_BRANCH))?;
        older.retain(|digest| recent.iter().all(|known| known.session != digest.session));
        recent.append(&mut older);
    }
    Ok(recent)
}

/// The days that a prompt such as "what did I do this week?" asks about.
fn recap_period(prompt: &str) -> Option<Range<Timestamp>> {
    let asks = prompt.len() <= 200 && RECAP.is_match(&text::fold(prompt));
    asks.then(|| search::period_in(prompt, &ZonedDateTime::now())).flatten()
}

/// A view of one project's history from one of its conversations.
struct Lookup<'a> {
    app: &'a App,
    store: &'a Reader<'a>,
    scope: &'a Scope,
    tombstones: Arc<Tombstones>,
    project: i64,
    own_session: Option<i64>,
    /// The top of the checkout.
    folder: Option<&'a Path>,
}

/// Runs `find` on the scope's project. Returns the default if the project has no turns.
fn look_up<T: Default>(
    app: &App,
    scope: &Scope,
    session: &str,
    folder: Option<&Path>,
    find: impl FnOnce(&Lookup) -> Result<T>,
) -> Result<T> {
    let tombstones = app.store.tombstones()?;
    app.store.read(|store| {
        let project = scope.project.as_ref().map(|project| store.project_number(project)).transpose()?.flatten();
        let Some(project) = project else { return Ok(T::default()) };
        find(&Lookup { app, store, scope, tombstones, project, own_session: store.session_number(session)?, folder })
    })
}

impl Lookup<'_> {
    fn may_tell(&self, turn: &Turn) -> bool {
        let role = turn.role.as_deref();
        turn.is_shown() && self.scope.sees(Some(&turn.project), role) && (role.is_none() || self.scope.role.is_some())
    }

    fn words(&self, turn: &Turn) -> Redacted {
        self.tombstones.text_for_summary(turn)
    }
}
